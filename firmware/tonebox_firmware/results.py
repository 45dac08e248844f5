"""The results of standalone tests: a log that only grows, until a host has stored all of it."""

import os
from binascii import b2a_base64, crc32, hexlify

from micropython import const

from tonebox_firmware import VERSION, storage
from tonebox_shared.checks import one_of, whole
from tonebox_shared.errors import InputError
from tonebox_shared.protocol import LARGEST_NUMBER, seal, to_json
from tonebox_shared.screening import Protocol
from tonebox_shared.stored import FOLDER, FORMAT, LOG, TORN_MARK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tonebox_firmware.box import Box

_PROTOCOL_FILE = "protocol"
_RESERVE_BYTES = const(65_536)  # for the test about to begin, a new calibration and a firmware update
_READ_BYTES = const(384)  # small enough for the gaps in a Pico's heap


def random_name(size_bytes: int) -> str:
    return hexlify(os.urandom(size_bytes)).decode()


def has_room(box: "Box") -> bool:
    # Muted, because counting the free blocks outlasts the DAC's ring.
    status = box.flash_write(os.statvfs, "/")
    return status[0] * status[4] >= _RESERVE_BYTES


def save(box: "Box", entry: "dict[str, Any]", trials: bytearray) -> bool:
    """Whether the test is now on the flash. `entry` has kind, batch, person, status and settings."""
    try:
        box.flash_write(_append, box, entry, trials)
    except OSError:
        return False
    return True


def _append(box: "Box", entry: "dict[str, Any]", trials: bytearray) -> None:
    if FOLDER not in os.listdir():
        os.mkdir(FOLDER)
    context = {"firmware": VERSION, "calibration": box.calibration and box.calibration.fields()}
    name, sizes = "%08x" % crc32(to_json(context)), _sizes()
    if name not in sizes:
        storage.save(_path(name), context)
    # With no clock, only chance can tell this test from an equal one before a sync or a new firmware.
    more = {"format": FORMAT, "id": random_name(8), "context": name}
    line = seal(to_json(dict(entry, trials=b2a_base64(trials).decode().strip(), **more)))
    torn = sizes.get(LOG) and _read(LOG, sizes[LOG] - 1) != b"\n"
    with open(_path(LOG), "ab") as file:
        if torn:
            file.write(TORN_MARK + b"\n")
        file.write(line)
        file.write(b"\n")


def _path(name: str) -> str:
    return FOLDER + "/" + name


def _sizes() -> "dict[str, int]":
    names = os.listdir(FOLDER) if FOLDER in os.listdir() else []
    return {name: os.stat(_path(name))[6] for name in names}


def _read(name: str, at: int) -> bytes:
    with open(_path(name), "rb") as file:
        file.seek(at)
        return file.read(_READ_BYTES)


def custom_protocol() -> "Protocol | None":
    fields = storage.load(_PROTOCOL_FILE)
    if fields and fields.pop("format") != FORMAT:
        raise InputError("the box's protocol is in a newer format: update the firmware")
    return Protocol(**fields) if fields else None


class ResultCommands:
    """The commands of the protocol that serve the standalone programs."""

    _box: "Box"

    def do_stored(self) -> "dict[str, Any]":
        self._box.require_silence()
        return {"sizes": _sizes()}

    def do_read(self, name: str, at: int) -> "dict[str, Any]":
        self._box.require_silence()
        data = _read(one_of("name", name, tuple(_sizes())), whole("at", at, 0, LARGEST_NUMBER))
        return {"data": b2a_base64(data).decode().strip()}

    def do_free(self, size: int) -> None:
        sizes = _sizes()
        if size != sizes.get(LOG, 0):
            raise InputError("the box has results that were not read: run `tonebox sync` again")
        # The log goes first, so that a power cut leaves no result without its calibration.
        for name in sorted(sizes, key=lambda name: name != LOG):
            self._box.flash_write(os.remove, _path(name))

    def do_protocol(self) -> "dict[str, Any]":
        self._box.require_silence()
        protocol = custom_protocol()
        return {"protocol": protocol and protocol.fields()}

    def do_set_protocol(self, level_db_hl: int, frequencies_hz: "list[int]") -> None:
        self._box.require_silence()
        protocol = Protocol("custom", level_db_hl, frequencies_hz)
        protocol.require_playable(self._box.calibration)
        self._box.flash_write(storage.save, _PROTOCOL_FILE, dict(protocol.fields(), format=FORMAT))
