"""`machine.I2C`, with the emulator's display on it, and `framebuf`."""

import clock
from wire import CONFIG, emit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gpio import Pin


class I2C:
    def __init__(self, bus: int, *, scl: "Pin", sda: "Pin", freq: int = 400_000) -> None:
        if sda.number % 4 != 2 * bus or scl.number % 4 != 2 * bus + 1:
            raise ValueError("bad SCL or SDA pin")
        self._frequency_hz = freq

    def writevto(self, address: int, vector: "tuple[bytes, ...]") -> int:
        if address != 0x3C or not CONFIG["display"]:
            raise OSError(5)
        data = b"".join(bytes(part) for part in vector)
        emit("I", clock.now_us, data)
        clock.spend((len(data) + 1) * 9_000_000 // self._frequency_hz)
        return len(data)


class framebuf:
    """The `framebuf` module. A character is drawn as its code and not its shape, so it can be read back."""

    MONO_VLSB = 0

    class FrameBuffer:
        def __init__(self, pixels: bytearray, width: int, height: int, layout: int) -> None:
            self._pixels, self._width = pixels, width

        def fill(self, colour: int) -> None:
            self._pixels[:] = bytes((255 * colour,)) * len(self._pixels)

        def text(self, text: str, x: int, y: int, colour: int = 1) -> None:
            for code in text.encode():
                if x < self._width:
                    self._pixels[y // 8 * self._width + x] = code if 32 <= code < 127 else 127
                x += 8
