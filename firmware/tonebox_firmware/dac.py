"""A PCM5102A on I2S (TI datasheet SLAS859), and the clock of what it plays."""

import select
from time import sleep_ms, ticks_add, ticks_diff, ticks_us

from machine import I2S, Pin
from micropython import const

from tonebox_firmware import pins

RATE_HZ = const(48_000)
WORDS_PER_MS = const(96)
BYTES_PER_MS = const(384)  # a multiple of 128, so whole milliseconds leave no tail in the ring
# The DAC mutes, with a click, after 1024 frames of zeros. One step of a 24-bit word keeps it awake.
IDLE = const(256)

_RING_BYTES = const(8192)
_DMA_US = const(500)  # the two DMA buffers hold 128 to 256 bytes
_FULL_US = const(_RING_BYTES * 1000 // BYTES_PER_MS + _DMA_US)
_MUTE_MS = const(4)  # XSMT ramps over 104 samples


class Dac:
    def __init__(self) -> None:
        self._unmute = Pin(pins.UNMUTE, Pin.OUT, value=0)
        self._i2s: "I2S | None" = None
        self.next_byte_us = ticks_us()  # the tick at which the next byte written will sound

    def start(self) -> None:
        self._i2s = I2S(
            0,
            sck=Pin(pins.I2S_BIT_CLOCK),
            ws=Pin(pins.I2S_WORD_CLOCK),
            sd=Pin(pins.I2S_DATA),
            mode=I2S.TX,
            bits=32,
            format=I2S.STEREO,
            rate=RATE_HZ,
            ibuf=_RING_BYTES,
        )
        # One poll makes writes non-blocking. irq() mode would too, but it puts samples in the wrong ear.
        poller = select.poll()
        poller.register(self._i2s, select.POLLOUT)
        poller.poll(0)
        self.next_byte_us = ticks_us()
        self._unmute.value(1)

    def stop(self) -> None:
        self._unmute.value(0)
        if self._i2s:
            sleep_ms(_MUTE_MS)
            self._i2s.deinit()
            self._i2s = None

    def ran_dry(self) -> bool:
        """Whether the ring has emptied since the last write. The driver does not tell."""
        earliest_us = ticks_add(ticks_us(), _DMA_US + 250)
        if ticks_diff(self.next_byte_us, earliest_us) >= 0:
            return False
        self.next_byte_us = earliest_us
        return True

    def write(self, block: bytearray, start: int, count: int) -> int:
        """Queue what fits, which may end in the middle of a frame, and say how many bytes that was."""
        # Every stream takes an offset and a length. A slice would allocate.
        written = self._i2s.write(block, start, count)  # type: ignore[union-attr, call-arg]
        if written < count:
            self.next_byte_us = ticks_add(ticks_us(), _FULL_US)
        else:
            self.next_byte_us = ticks_add(self.next_byte_us, written * 1000 // BYTES_PER_MS)
        return written
