"""The signals, before their ramps. Creating one may allocate; `render` may not."""

from struct import pack

from tonebox_firmware import kernels, tables
from tonebox_firmware.dac import RATE_HZ, WORDS_PER_MS
from tonebox_shared.levels import amplitude_q60
from tonebox_shared.presentation import HARMONICS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tonebox_firmware.upload import Upload
    from tonebox_shared.clips import ClipLevels
    from tonebox_shared.safety import Part

_WARBLE_PERIOD_MS = 200
_WARBLE_DEPTH = 20  # one part in this many, either way
_NOISE_WIDTHS_PERCENT = (28, 26)  # about 0.36 octave; two rates, so that the loop is not heard


def _step(frequency_hz: float) -> int:
    whole_hz = int(frequency_hz)  # split off, since a single float cannot hold 8000 Hz to the millihertz
    return (whole_hz * 1000 + round((frequency_hz - whole_hz) * 1000) << 30) // (RATE_HZ * 1000)


def _mantissa_and_shift(part: "Part", full_scale: int) -> "tuple[int, int]":
    """The level as a factor, which is `full_scale` at 0 dBFS, and the largest right shift that fits."""
    peak, shift = amplitude_q60(part.level_dbfs + part.headroom_db), 0
    while peak << shift + 1 <= 1 << 60 and shift < 31:
        shift += 1
    return (amplitude_q60(part.level_dbfs) << shift) * full_scale + (1 << 59) >> 60, shift


class Wave:
    """A sine, a warble or a harmonic tone. `table` is the scratch table of its ear."""

    def __init__(self, part: "Part", frequency_hz: float, table: bytearray) -> None:
        self._table, self._phase, self._step = table, 0, _step(frequency_hz)
        self._deviation = self._step // _WARBLE_DEPTH >> 8 if part.signal == "warble" else 0
        harmonics = range(1, (HARMONICS if part.signal == "harmonic" else 1) + 1)
        full_scale = round(32768 / sum(1 / (n * n) for n in harmonics) ** 0.5)
        mantissa, self._shift = _mantissa_and_shift(part, full_scale)
        for harmonic in harmonics:
            kernels.add_partial(harmonic, mantissa // harmonic, tables.SINE, table)

    def render(self, block: bytearray, at: int, from_ms: int, length_ms: int) -> None:
        words, step, sweep = length_ms * WORDS_PER_MS, self._step, 0
        if self._deviation:
            step = self._step_at(from_ms)
            sweep = (self._step_at(from_ms + length_ms) - step) * 2 // words
        self._phase = kernels.wave(self._phase, at, step, at + words, sweep, self._shift, self._table, block)

    def _step_at(self, time_ms: int) -> int:
        return self._step + (self._deviation * tables.sine_q12(time_ms, _WARBLE_PERIOD_MS) >> 4)


class Noise:
    """A narrow band of noise."""

    def __init__(self, part: "Part", frequency_hz: float) -> None:
        step, chips = _step(frequency_hz), kernels.BASEBAND_POINTS // 8
        first, second = (step * percent // (100 * chips) for percent in _NOISE_WIDTHS_PERCENT)
        self._oscillators = bytearray(pack("<6i", 0, 1 << 27, 5 << 27, step, first, second))
        # The kernel doubles the table's rms, and a full-scale sine has an rms of 2**30.5.
        self._mantissa, self._shift = _mantissa_and_shift(part, 759_250_125 // tables.BASEBAND_RMS)

    def render(self, block: bytearray, at: int, from_ms: int, length_ms: int) -> None:
        end = at + length_ms * WORDS_PER_MS
        kernels.noise(
            at, end, self._mantissa, self._shift, self._oscillators, tables.BASEBAND, tables.SINE, block
        )


class Clip:
    """The uploaded sound."""

    def __init__(self, part: "Part", upload: "Upload", levels: "ClipLevels") -> None:
        self._samples, self._source = upload.buffer, upload.FIRST_SOURCE
        self._factor = RATE_HZ // levels.rate_hz
        self._taps = tables.upsampling_taps(self._factor)
        full_scale = (1 << 76) // amplitude_q60(levels.rms_dbfs() - 6) * amplitude_q60(-6) >> 60
        self._mantissa, self._shift = _mantissa_and_shift(part, full_scale)

    def render(self, block: bytearray, at: int, from_ms: int, length_ms: int) -> None:
        end = at + length_ms * WORDS_PER_MS
        self._source = kernels.upsample(
            self._source, at, end, self._factor, self._mantissa, self._shift, self._taps, self._samples, block
        )
