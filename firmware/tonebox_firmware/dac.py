"""A PCM5102A on I2S (TI datasheet SLAS859), and the clock of what it plays."""

import gc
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
_EMPTY_US = const(_DMA_US + 250)
_SLEW_US = const(50)
_MUTE_MS = const(4)  # XSMT ramps over 104 samples


class Dac:
    def __init__(self) -> None:
        self._unmute = Pin(pins.UNMUTE, Pin.OUT, value=0)
        self._i2s: "I2S | None" = None
        self._ring_place: "bytearray | None" = None
        self.next_byte_us = ticks_us()  # the tick at which the next byte written will sound
        self.ran_dry = False  # whether the ring may have emptied before the last write

    def start(self) -> None:
        self._ring_place = None
        gc.collect()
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
            # The driver frees its ring, and needs it again in one piece. Small objects would split the gap.
            try:
                self._ring_place = bytearray(_RING_BYTES)
            except MemoryError:
                pass  # stopping must never fail

    def write(self, block: bytearray, start: int, count: int) -> int:
        """Queue what fits, which may end in the middle of a frame, and say how many bytes that was."""
        # Every stream takes an offset and a length. A slice would allocate.
        written = self._i2s.write(block, start, count)  # type: ignore[union-attr, call-arg]
        # The driver reports no underrun. Judging it after the write catches a hold-up at any point.
        now_us = ticks_us()
        queued_us = ticks_diff(self.next_byte_us, now_us)
        self.ran_dry = queued_us < _EMPTY_US
        queued_us = max(queued_us, _EMPTY_US) + written * 1000 // BYTES_PER_MS
        if written < count:
            # The ring was full, though a hold-up may have drained it since: so catch up only slowly.
            queued_us = min(_FULL_US, queued_us + _SLEW_US)
        self.next_byte_us = ticks_add(now_us, queued_us)
        return written
