"""The buffer for what the host sends in chunks: a clip, or a file to store."""

import os
from struct import unpack

from tonebox_firmware import kernels
from tonebox_shared.checks import whole
from tonebox_shared.clips import ClipLevels
from tonebox_shared.errors import InputError
from tonebox_shared.protocol import CHUNK_BYTES

_CAPACITY_BYTES_RP2350 = 216_000  # 4.5 s at 24 kHz
_CAPACITY_BYTES_RP2040 = 32_000  # 1 s at 16 kHz
_MARGIN_BYTES = kernels.TAPS  # of silence at each end, for the upsampling filter to run into


class Upload:
    FIRST_SOURCE = 1  # puts the first sample under the filter's middle tap

    def __init__(self) -> None:
        self.capacity_bytes = (
            _CAPACITY_BYTES_RP2350 if "RP2350" in os.uname().machine else _CAPACITY_BYTES_RP2040
        )
        self.buffer = bytearray(self.capacity_bytes + 2 * _MARGIN_BYTES)
        self._size = self._received = 0
        self._levels: "ClipLevels | None" = None
        self._sums = bytearray(8)

    def open(self, size_bytes: int, rate_hz: "int | None") -> None:
        """Expect a clip at `rate_hz`, or without it a file."""
        size_bytes = whole("upload size", size_bytes, 2, self.capacity_bytes, "bytes")
        if rate_hz is not None and size_bytes % 2:
            raise InputError("a clip has two bytes a sample")
        self._levels = None if rate_hz is None else ClipLevels(rate_hz)
        self._size, self._received = size_bytes, 0
        end = _MARGIN_BYTES + size_bytes
        self.buffer[end : end + _MARGIN_BYTES] = bytes(_MARGIN_BYTES)

    def add(self, at: int, chunk: bytes) -> None:
        if at != self._received or not chunk or len(chunk) != min(CHUNK_BYTES, self._size - at):
            raise InputError("a chunk of the upload is out of place")
        start = _MARGIN_BYTES + self._received
        self.buffer[start : start + len(chunk)] = chunk
        self._received += len(chunk)
        if self._levels:
            # Measured as it arrives: all at once would starve the DAC.
            peak = kernels.measure(len(chunk) // 2, chunk, self._sums)
            high, low = unpack("<2i", self._sums)
            self._levels.add(len(chunk) // 2, (high << 15) + low, peak)

    def under_way(self) -> bool:
        return self._received < self._size

    def abandon(self) -> None:
        if self.under_way():
            self._size, self._received, self._levels = 0, 0, None

    def clip(self) -> "ClipLevels | None":
        return None if self.under_way() else self._levels

    def file(self) -> bytes:
        if self.under_way() or self._levels or not 0 < self._size <= 4096:
            raise InputError("upload a file of up to 4096 bytes first")
        return bytes(self.buffer[_MARGIN_BYTES : _MARGIN_BYTES + self._size])
