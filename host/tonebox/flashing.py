"""Installing the firmware with mpremote, through MicroPython's raw REPL.

While the box holds the maintenance file it boots muted to the REPL, with no watchdog. That file is written
first and removed last, so a box is never left running half of two firmwares.
"""

import io
import re
import struct
import subprocess
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

import mpy_cross
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from tonebox.box import Box
from tonebox.firmware_files import firmware_files
from tonebox.link import Link
from tonebox.ports import READ_TIMEOUT_S, BoxError, open_port
from tonebox_shared.errors import InputError
from tonebox_shared.protocol import MAINTENANCE_FILE

OLDEST_MICROPYTHON = (1, 28)
UPDATE_MICROPYTHON = "install MicroPython {}.{} or later from micropython.org".format(*OLDEST_MICROPYTHON)

# By their number in sys.implementation._mpy, as in MicroPython's "mpyfiles" reference.
_ARCHITECTURES = {0: None, 2: "x64", 4: "armv6m", 5: "armv7m", 6: "armv7em", 7: "armv7emsp", 11: "rv32imc"}
_PACKAGES = ("tonebox_shared", "tonebox_firmware")
_MAIN, _STARTUP_FILES = "main.py", ("boot.py", "main.py")
_CHUNK_BYTES = 1024
_SPARE_BLOCKS = 2
_RETURN_S = 15  # for USB to come back after a reset
_SURVEY = """
import binascii, os
def survey(path):
    if os.stat(path)[0] & 0x4000:
        found = [(path, None, 0)]
        for name in os.listdir(path):
            found += survey(path + "/" + name)
        return found
    checksum = 0
    with open(path, "rb") as file:
        while data := file.read(1024):
            checksum = binascii.crc32(data, checksum)
    return [(path, checksum, os.stat(path)[6])]
"""


@dataclass(frozen=True)
class Flashed:
    """architecture: None where the sources were installed. The lists hold paths on the box."""

    firmware: str
    simulated: bool
    calibrated: bool
    architecture: str | None
    written: list[str]
    removed: list[str]
    set_aside: list[str]


def flash(
    port: str | None = None, replace: bool = False, progress: Callable[[int, int], object] | None = None
) -> Flashed:
    """Install this package's firmware, and see it answer. The calibration and stored results stay.

    replace: go on even if the Pico holds another program, whose main.py and boot.py are then renamed.
    progress: called with the number of files written, and of files to write.
    """
    with closing(_Pico(port)) as pico:
        rebooted = pico.ask_to_reboot()
        try:
            stopped, set_aside = _stop_program(pico, replace)
        except BoxError:  # a program that is interrupted may have left a watchdog running
            pico.await_restart()
            rebooted = pico.ask_to_reboot() or rebooted
            stopped, set_aside = _stop_program(pico, replace)
        with pico.repl() as repl:
            try:
                plan = _Plan(repl)
            except InputError:
                if rebooted or stopped:  # a box that was found half flashed stays in maintenance
                    _leave_maintenance(pico, repl)
                raise
            plan.carry_out(progress or (lambda done, total: None))
            _leave_maintenance(pico, repl)
        pico.close()
        with Box(pico.port.name) as box:
            state = box.identity["firmware"], box.simulated, box.calibration is not None
    return Flashed(*state, plan.architecture, plan.to_write, plan.to_remove, set_aside)


def architecture_of(mpy: int) -> str | None:
    """What to compile for, from sys.implementation._mpy. None if the interpreter loads no native code."""
    number = mpy >> 10 & 0x0F
    if number not in _ARCHITECTURES:
        raise InputError("this board's processor is not supported: use a Raspberry Pi Pico or Pico 2")
    wanted, made = (mpy & 0xFF, mpy >> 8 & 3), _compiler_format()
    if number and wanted != made:
        remedy = UPDATE_MICROPYTHON if wanted < made else "upgrade the package mpy-cross"
        raise InputError(
            "the board's MicroPython loads .mpy {}.{} and mpy-cross makes {}.{}: {}".format(
                *wanted, *made, remedy
            )
        )
    return _ARCHITECTURES[number]


def _compiler_format() -> tuple[int, ...]:
    text = mpy_cross.run("--version", stdout=subprocess.PIPE, text=True).communicate()[0]
    return tuple(map(int, re.findall(r"mpy v(\d+)\.(\d+)", text)[0]))


class _Pico:
    """The serial port, across resets, and lent to mpremote."""

    def __init__(self, port: str | None) -> None:
        self._by_usb_id = port is None
        self.port = open_port(port)

    def close(self) -> None:
        self.port.close()

    def ask_to_reboot(self) -> bool:
        """Whether the firmware was running and has rebooted for maintenance."""
        try:
            self.port.write(b"\r\x02\n")  # Ctrl-B: a REPL shows its prompt, and the firmware ignores it
            if any(self.port.read_until(b">>> ").endswith(b">>> ") for _ in range(4)):
                return False
            Link(self.port).request("reboot")
        except OSError:
            return False  # another program, or another protocol: Ctrl-C will stop it
        self.await_restart()
        return True

    def await_restart(self) -> None:
        # Reopening at once could catch the port that is about to vanish.
        with suppress(OSError):
            for _ in range(round(1 / READ_TIMEOUT_S)):
                self.port.read(4096)
        self._reopen()

    def _reopen(self) -> None:
        self.port.close()
        deadline_s = time.monotonic() + _RETURN_S
        while True:
            try:
                self.port = open_port(None if self._by_usb_id else self.port)
                return
            except BoxError:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.2)

    @contextmanager
    def repl(self) -> Iterator[SerialTransport]:
        self.port.close()
        try:
            # mpremote prints what it did not expect.
            with redirect_stdout(io.StringIO()):
                transport = SerialTransport(self.port.name, timeout=5)
                with closing(transport.serial):
                    transport.enter_raw_repl(soft_reset=False, timeout_overall=5)
                    transport.exec("import os, sys")
                    yield transport
        except (TransportError, struct.error, OSError) as error:
            cause = (str(error).strip().splitlines() or [type(error).__name__])[-1]
            raise BoxError(
                f"flashing was interrupted ({cause}): see that the Pico has MicroPython, plug it in again, "
                "and run `tonebox flash` again"
            ) from error

    def reset(self, repl: SerialTransport) -> None:
        """Restart the Pico, which ends the REPL, and wait for it."""
        repl.exec_raw_no_follow("import machine, time; time.sleep_ms(200); machine.reset()")
        repl.serial.close()
        with suppress(BoxError):  # it may have gone already
            open_port(self.port)
        self.await_restart()


def _stop_program(pico: _Pico, replace: bool) -> tuple[bool, list[str]]:
    """Bring a Pico into maintenance. Returns whether that was needed, and the new names of others' files."""
    with pico.repl() as repl:
        names = repl.eval("os.listdir()")
        others = [name for name in _STARTUP_FILES if name in names and not _is_ours(repl, name)]
        if MAINTENANCE_FILE in names and not others:
            return False, []
        try:
            _board_architecture(repl)
            if others and not replace:
                raise InputError(
                    f"this Pico holds another program ({', '.join(others)}): to rename that and install "
                    "tonebox, add --replace"
                )
        except InputError:
            pico.reset(repl)  # so that what was interrupted runs again
            raise
        set_aside = []
        for name in others:
            new_name = name + ".old"
            while new_name in names:
                new_name += ".old"
            repl.exec(f"os.rename({name!r}, {new_name!r})")
            set_aside.append(new_name)
        repl.fs_writefile(MAINTENANCE_FILE, b"")
        pico.reset(repl)  # nothing else stops a watchdog
    return True, set_aside


def _is_ours(repl: SerialTransport, name: str) -> bool:
    return name == _MAIN and b"tonebox_firmware" in repl.fs_readfile(name, _CHUNK_BYTES)


def _board_architecture(repl: SerialTransport) -> str | None:
    platform, interpreter, mpy = repl.eval(
        "(sys.platform, sys.implementation.name, getattr(sys.implementation, '_mpy', 0))"
    )
    if platform != "rp2":
        raise InputError(f"this board is no Pico ({platform}): use a Raspberry Pi Pico or Pico 2")
    if interpreter == "micropython" and not mpy:
        raise InputError(f"the board's MicroPython is too old: {UPDATE_MICROPYTHON}")
    return architecture_of(mpy)


def _leave_maintenance(pico: _Pico, repl: SerialTransport) -> None:
    repl.exec(f"os.remove({MAINTENANCE_FILE!r})")
    pico.reset(repl)


class _Plan:
    """What must change on the box. Making it changes nothing, and raises InputError if it cannot be done."""

    def __init__(self, repl: SerialTransport) -> None:
        self._repl = repl
        self.architecture = _board_architecture(repl)
        self._files = firmware_files(self.architecture)
        folders = {str(folder) for name in self._files for folder in PurePosixPath(name).parents} - {"."}
        self._wanted = dict.fromkeys(sorted(folders)) | {
            name: zlib.crc32(content) for name, content in self._files.items()
        }
        repl.exec(_SURVEY)
        self._found, sizes = self._survey()
        # Backwards, so that a folder is empty when its turn comes. A stale .py would shadow its .mpy.
        self.to_remove = sorted(self._found.keys() - self._wanted.keys(), reverse=True)
        self.to_write = [name for name in self._files if self._found.get(name) != self._wanted[name]]
        self._new_folders = sorted(folders - self._found.keys())
        self._check_room([sizes.get(name, 0) for name in [*self.to_remove, *self.to_write]])

    def _survey(self) -> tuple[dict[str, int | None], dict[str, int]]:
        """The checksum of each of the firmware's files (None for a folder), and its size."""
        tops = [name for name in self._repl.eval("os.listdir()") if name in (*_PACKAGES, _MAIN)]
        entries = [entry for name in tops for entry in self._repl.eval(f"survey({name!r})")]
        return {name: checksum for name, checksum, _ in entries}, {name: size for name, _, size in entries}

    def _check_room(self, freed_bytes: list[int]) -> None:
        block_bytes, _, _, free_blocks, *_ = self._repl.eval("os.statvfs('/')")
        needed_bytes = [len(self._files[name]) for name in self.to_write]
        needed, freed = (
            sum(-(-size // block_bytes) for size in sizes) for sizes in (needed_bytes, freed_bytes)
        )
        short = needed + 2 * len(self._new_folders) + _SPARE_BLOCKS - freed - free_blocks
        if self.to_write and short > 0:
            raise InputError(
                f"the box's flash lacks {short * block_bytes // 1024} KB: sync its stored results, or remove "
                "other files with mpremote"
            )

    def carry_out(self, progress: Callable[[int, int], object]) -> None:
        repl = self._repl
        for name in self.to_remove:
            repl.exec(f"os.{'rmdir' if self._found[name] is None else 'remove'}({name!r})")
        for name in self._new_folders:
            repl.fs_mkdir(name)
        for done, name in enumerate(self.to_write):
            progress(done, len(self.to_write))
            # Half a main.py would pass for someone else's, and would not heed the maintenance file.
            draft = name + ".new" if name == _MAIN else name
            repl.fs_writefile(draft, self._files[name], _CHUNK_BYTES)
            if draft != name:
                repl.exec(f"os.rename({draft!r}, {name!r})")
        if self._survey()[0] != self._wanted:
            raise TransportError("the files on the box differ from those sent")
