"""A 128 x 64 SSD1306 on I2C (Solomon Systech datasheet, rev. 1.1), as eight rows of text."""

import framebuf
from machine import I2C, Pin
from micropython import const

from tonebox_firmware import pins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Sequence  # noqa: UP035

ROWS = const(8)
COLUMNS = const(16)
_ADDRESS = const(0x3C)
_COMMANDS = b"\x00"
_PIXELS = b"\x40"
# Off, 64 rows, page addressing, both axes flipped (pins on top), alternate COM pins, charge pump, on.
_SET_UP = b"\xae\xa8\x3f\x20\x02\xa1\xc8\xda\x12\x8d\x14\xaf"


class Display:
    def __init__(self) -> None:
        self._bus = I2C(
            pins.DISPLAY_I2C, scl=Pin(pins.DISPLAY_CLOCK), sda=Pin(pins.DISPLAY_DATA), freq=400_000
        )
        self._pixels = bytearray(8 * COLUMNS)
        self._canvas = framebuf.FrameBuffer(self._pixels, 8 * COLUMNS, 8, framebuf.MONO_VLSB)
        self._rows = [""] * ROWS
        self._stale = list(range(ROWS))
        self.working = True
        self._send(_COMMANDS, _SET_UP)

    def show(self, rows: "Sequence[str]", first_row: int = 0) -> None:
        """Replace the text from `first_row` down. It appears as `refresh` is called."""
        for row in range(first_row, ROWS):
            text = rows[row - first_row][:COLUMNS] if row - first_row < len(rows) else ""
            if text != self._rows[row]:
                self._rows[row] = text
                if row not in self._stale:
                    self._stale.append(row)

    def refresh(self) -> None:
        """Send one changed row. All eight at once would outlast the DAC's ring."""
        if self._stale:
            row = self._stale.pop(0)
            self._canvas.fill(0)
            self._canvas.text(self._rows[row], 0, 0, 1)
            self._send(_COMMANDS, bytes((0xB0 + row, 0x00, 0x10)))
            self._send(_PIXELS, self._pixels)

    def _send(self, control: bytes, data: "bytes | bytearray") -> None:
        # A host can still run tests on a box whose display is broken.
        if self.working:
            try:
                self._bus.writevto(_ADDRESS, (control, data))
            except OSError:
                self.working = False
