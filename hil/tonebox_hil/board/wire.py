"""The pipe between the board's process and the emulator.

This folder is the fake board. It runs in a process of its own, on CPython or on MicroPython.
"""

import json
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_input, _output = sys.stdin.buffer, sys.stdout.buffer
_BUFFERED = sys.implementation.name != "micropython"


def emit(kind: str, value: int = 0, payload: "bytes | bytearray | memoryview" = b"") -> None:
    """Send a record. The emulator's `BoardProcess` lists the kinds."""
    _output.write(struct.pack("<BqI", ord(kind), value, len(payload)))
    if payload:
        _output.write(payload)


def receive() -> "dict[str, Any]":
    """Wait for the emulator's next order."""
    if _BUFFERED:
        _output.flush()
    header = _input.read(4)
    if not header:
        raise SystemExit
    return json.loads(_input.read(struct.unpack("<I", header)[0]))


CONFIG = receive()
