"""The sample loops, in viper. They allocate nothing.

The board's words have 32 bits, a desktop's 64 and CPython's no limit. All three give the same samples
because table words are never negative and no intermediate reaches 2**31. A block is interleaved stereo; `at`
and `end` index its words. Viper keeps its first three variables in registers, so the busiest come first.
"""

# Viper knows buffers and None only as `object`.
# mypy: disable-error-code="arg-type, return"

import micropython
from micropython import const

WAVE_POINTS = const(2048)  # one cycle; a table has one more, to interpolate to
WAVE_ZERO = const(1 << 25)  # added to each point
PHASE_MASK = const((1 << 30) - 1)  # the top 11 bits index a table and the next 12 interpolate
BASEBAND_POINTS = const(4096)
BASEBAND_ZERO = const(1 << 14)
TAPS = const(12)
TAP_ONE = const(1 << 13)  # also added to each tap


@micropython.viper
def fill(at: int, end: int, value: int, block: object) -> object:
    out = ptr32(block)
    while at < end:
        out[at] = value
        at += 2


@micropython.viper
def add_partial(harmonic: int, mantissa: int, sine_table: object, wave_table: object) -> object:
    """Add a harmonic, scaled by mantissa / 2**15. The first one replaces what was there."""
    sine = ptr32(sine_table)
    table = ptr32(wave_table)
    index = 0
    while index <= WAVE_POINTS:
        point = sine[index * harmonic & WAVE_POINTS - 1] - WAVE_ZERO
        point = ((point >> 12) * mantissa + ((point & 4095) * mantissa >> 12)) >> 3
        table[index] = point + (WAVE_ZERO if harmonic == 1 else table[index])
        index += 1


@micropython.viper
def wave(
    phase: int, at: int, step: int, end: int, sweep: int, shift: int, wave_table: object, block: object
) -> int:
    """Play a table that already holds the gain's mantissa. Returns the next phase."""
    table = ptr32(wave_table)
    out = ptr32(block)
    while at < end:
        low = table[phase >> 19]
        out[at] = (
            (low - WAVE_ZERO << 6) + ((table[(phase >> 19) + 1] - low) * (phase >> 7 & 4095) >> 6)
        ) >> shift
        phase = phase + step & PHASE_MASK
        step += sweep
        at += 2
    return phase


@micropython.viper
def ramp(phase: int, at: int, step: int, end: int, sine_table: object, block: object) -> object:
    """Multiply by (1 + sin(phase)) / 2."""
    sine = ptr32(sine_table)
    out = ptr32(block)
    while at < end:
        gain = sine[phase >> 19]
        gain = gain + ((sine[(phase >> 19) + 1] - gain) * (phase >> 7 & 4095) >> 12) >> 11
        word = out[at]
        out[at] = (((word >> 16 & 65535 ^ 32768) - 32768) * gain << 1) + ((word & 65535) * gain >> 15)
        phase += step
        at += 2


@micropython.viper
def noise(
    at: int,
    end: int,
    mantissa: int,
    shift: int,
    oscillators: object,
    baseband_table: object,
    sine_table: object,
    block: object,
) -> object:
    """Move two low-pass noises up to a carrier. `oscillators` holds three phases, then their steps."""
    state = ptr32(oscillators)
    baseband = ptr16(baseband_table)
    sine = ptr32(sine_table)
    out = ptr32(block)
    carrier = state[0]
    first = state[1]
    second = state[2]
    while at < end:
        low = baseband[first >> 18]
        low += ((baseband[(first >> 18) + 1] - low) * (first >> 6 & 4095) >> 12) - BASEBAND_ZERO
        mixed = low * (sine[carrier >> 19] - WAVE_ZERO >> 10)
        low = baseband[second >> 18]
        low += ((baseband[(second >> 18) + 1] - low) * (second >> 6 & 4095) >> 12) - BASEBAND_ZERO
        mixed += low * (sine[(carrier >> 19) + 512 & WAVE_POINTS - 1] - WAVE_ZERO >> 10)
        out[at] = (mixed >> 14) * mantissa >> shift
        carrier = carrier + state[3] & PHASE_MASK
        first = first + state[4] & PHASE_MASK
        second = second + state[5] & PHASE_MASK
        at += 2
    state[0] = carrier
    state[1] = first
    state[2] = second


@micropython.viper
def upsample(
    source: int,
    at: int,
    end: int,
    factor: int,
    mantissa: int,
    shift: int,
    tap_table: object,
    clip: object,
    block: object,
) -> int:
    """Play 16-bit samples, each followed by `factor` - 1 interpolated ones. Returns the next source."""
    samples = ptr16(clip)
    taps = ptr16(tap_table)
    out = ptr32(block)
    while at < end:
        out[at] = ((samples[source + TAPS // 2 - 1] ^ 32768) - 32768) * mantissa >> shift
        at += 2
        tap = 0
        while tap < (factor - 1) * TAPS:
            total = 0
            index = source
            while index < source + TAPS:
                total += ((samples[index] ^ 32768) - 32768) * (taps[tap] - TAP_ONE)
                index += 1
                tap += 1
            out[at] = (total >> 13) * mantissa >> shift
            at += 2
        source += 1
    return source


@micropython.viper
def measure(count: int, chunk: object, sums: object) -> int:
    """The largest magnitude in 16-bit samples. `sums` gets their sum of squares, split at 15 bits."""
    samples = ptr16(chunk)
    high = 0
    low = 0
    peak = 0
    while count:
        count -= 1
        size = samples[count]
        if size > 32768:
            size = 65536 - size
        if size > peak:
            peak = size
        high += size * size >> 15
        low += size * size & 32767
    out = ptr32(sums)
    out[0] = high
    out[1] = low
    return peak
