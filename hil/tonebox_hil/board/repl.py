"""MicroPython's raw REPL, with raw paste, as mpremote uses it (shared/runtime/pyexec.c).

The friendly prompt only echoes.
"""

import clock
from usb import Interruptible, stdin, stdout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RAW, _FRIENDLY, _INTERRUPT, _END = b"\x01", b"\x02", b"\x03", b"\x04"
_RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n>"
_FRIENDLY_BANNER = b'\r\nType "help()" for more information.\r\n>>> '
_SOFT_REBOOT = b"\r\nMPY: soft reboot\r\n"
_WINDOW_BYTES = 128

_raw = False  # it outlasts a soft reboot


def serve() -> bool:
    """Run until a soft reboot, and say whether main.py is to follow it."""
    global _raw
    names: "dict[str, Any]" = {"__name__": "__main__"}
    line = bytearray()
    _send(_RAW_BANNER if _raw else _FRIENDLY_BANNER)
    while True:
        byte = stdin.read(1)
        if byte == _RAW and line == b"\x05A":
            _paste(names)
        elif byte in (_RAW, _FRIENDLY):
            _raw = byte == _RAW
            _send(_RAW_BANNER if _raw else _FRIENDLY_BANNER)
        elif byte == _END and not line:
            _send(b"OK" + _SOFT_REBOOT if _raw else _SOFT_REBOOT)
            return not _raw
        elif not _raw:
            _send(b"\r\n>>> " if byte in (b"\r", _INTERRUPT) else byte)
        elif byte == _END:
            _send(b"OK")
            _execute(line, names)
        elif byte != _INTERRUPT:
            line.extend(byte)
            continue
        line = bytearray()


def _send(data: bytes) -> None:
    stdout.buffer.write(data)
    clock.hand_over()


def _paste(names: "dict[str, Any]") -> None:
    _send(b"R\x01" + bytes((_WINDOW_BYTES, 0)) + b"\x01")
    code = bytearray()
    while True:
        byte = stdin.read(1)
        if byte in (_END, _INTERRUPT):
            _send(_END)
            _execute(code if byte == _END else bytearray(b"raise KeyboardInterrupt"), names)
            return
        code.extend(byte)
        if len(code) % _WINDOW_BYTES == 0:
            _send(b"\x01")


def _execute(code: bytearray, names: "dict[str, Any]") -> None:
    failure = ""
    try:
        with Interruptible():
            exec(bytes(code).decode(), names)
    except SystemExit:
        pass
    except OSError as error:
        failure = "OSError: %s" % (error.args or ("",))[0]
    except (Exception, KeyboardInterrupt) as error:
        failure = "%s: %s" % (type(error).__name__, error)
    traceback = failure and "Traceback (most recent call last):\r\n%s\r\n" % failure
    _send(_END + traceback.encode() + _END + b">")
