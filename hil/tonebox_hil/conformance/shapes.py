"""Checks of what changes with time: ramps, pulses, warble and the masker."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tonebox_calibration.envelopes import Envelope, Span
from tonebox_calibration.measure import fit_tone
from tonebox_calibration.spectra import band_edges_hz, spectrum
from tonebox_hil.conformance.probe import Probe, Trace, at, bursts, measures
from tonebox_hil.conformance.results import IEC, Limit, Reading, WrongSound
from tonebox_shared.presentation import MASKER_LEAD_MS, other_ear

RISE = Limit("rise time", "20 to 50 ms", "ms", 20, 50, IEC)
FALL = replace(RISE, name="fall time")
PULSE_ON = Limit("pulse on", "225 ± 40 ms", "ms", 185, 265, IEC)
PULSE_OFF = replace(PULSE_ON, name="pulse off")
PLATEAU = Limit("pulse plateau", "≥ 150 ms", "ms", low=150, source=IEC)
WARBLE_RATE = Limit("warble rate", "5 ± 0.5 Hz", "Hz", 4.5, 5.5, IEC)
WARBLE_DEPTH = Limit("warble depth", "5 ± 0.5 %", "%", 4.5, 5.5, IEC)
BANDWIDTH = Limit("masker bandwidth", "1/3 to 1/2 octave", "octave", 1 / 3, 1 / 2, IEC)
MASKER_STRENGTH = Limit("masker against tone", "±3 dB", "dB", -3, 3)

_PULSES, _PULSED_MS = 3, 1300
_NOISE_CYCLES = 2500  # enough to find the band's edges to about 0.01 octave


def rise_and_fall_ms(shape: Envelope, burst: Span) -> tuple[float, float]:
    """Between -20 and -1 dB."""
    foot, top = shape.span_at(burst, -20), shape.span_at(burst, -1)
    return top[0] - foot[0], foot[1] - top[1]


def _trace(shape: Envelope, start_ms: float, end_ms: float) -> Trace:
    rms = shape.within(start_ms, end_ms)
    return shape.times_ms[: len(rms)], rms / shape.plateau


@measures(RISE, FALL)
def ramps(probe: Probe) -> Iterator[Reading]:
    for hz in sorted({probe.near_hz(4000), probe.near_hz(1000)}, reverse=True):
        sound = probe.sound(hz)
        shape = probe.envelope(probe.tone(hz).take, sound)
        (burst,) = bursts(shape, 1)
        for limit, time_ms in zip((RISE, FALL), rise_and_fall_ms(shape, burst), strict=True):
            yield Reading(limit, time_ms, at(hz))
        probe.traces["tone envelope"] = _trace(shape, burst[0] - 75, burst[1] + 75)


@measures(PULSE_ON, PULSE_OFF, PLATEAU, RISE, FALL)
def pulses(probe: Probe) -> Iterator[Reading]:
    sound = probe.sound(probe.near_hz(1000), signal="pulsed", duration_ms=_PULSED_MS)
    shape = probe.envelope(probe.play(sound), sound)
    found = bursts(shape, _PULSES)
    probe.traces["pulses"] = _trace(shape, found[0][0] - 75, found[-1][1] + 75)
    for start_ms, end_ms in found:
        top = shape.span_at((start_ms, end_ms), -1)
        yield Reading(PULSE_ON, end_ms - start_ms)
        yield Reading(PLATEAU, top[1] - top[0])
        for limit, time_ms in zip((RISE, FALL), rise_and_fall_ms(shape, (start_ms, end_ms)), strict=True):
            yield Reading(limit, time_ms, "pulsed")
    for before, after in pairwise(found):
        yield Reading(PULSE_OFF, after[0] - before[1])


@measures(WARBLE_RATE, WARBLE_DEPTH)
def warble(probe: Probe) -> Iterator[Reading]:
    sound = probe.sound(probe.near_hz(1000), signal="warble", duration_ms=1200)
    shape = probe.envelope(probe.play(sound), sound)
    ((start_ms, end_ms),) = bursts(shape, 1)
    track_hz = shape.frequency_hz(start_ms + sound.ramp_ms, end_ms - sound.ramp_ms)
    track_percent = 100 * (track_hz / np.median(track_hz) - 1)
    probe.traces["warble"] = shape.times_ms[: len(track_hz)], track_percent
    swing = fit_tone(track_percent, shape.rate_hz)
    yield Reading(WARBLE_RATE, swing.frequency_hz)
    yield Reading(WARBLE_DEPTH, swing.amplitude)


@measures(BANDWIDTH, MASKER_STRENGTH)
def masker(probe: Probe) -> Iterator[Reading]:
    """The noise in this ear, while a tone plays in the other."""
    other = other_ear(probe.channel)
    for hz in sorted({probe.near_hz(4000), probe.near_hz(1000)}, reverse=True):
        tone = probe.tone(hz)
        tone_ms = min(9000, max(1000, round(1000 * _NOISE_CYCLES / hz)))
        level_db_spl = probe.working_db_spl(hz, other) - 20
        take = probe.play(
            probe.sound(
                hz, ear=other, level_db_spl=level_db_spl, masker_db_spl=tone.asked_db_spl, duration_ms=tone_ms
            )
        )
        shape = probe.envelope(take, probe.sound(hz))
        loud_ms = shape.times_ms[shape.rms > shape.plateau / 2]
        start_ms, end_ms = loud_ms[0] + MASKER_LEAD_MS / 2, loud_ms[-1] - MASKER_LEAD_MS / 2
        if end_ms - start_ms < tone_ms:
            raise WrongSound("the masker did not last as long as the tone")
        noise = take.samples[round(start_ms * take.rate_hz / 1000) : round(end_ms * take.rate_hz / 1000)]
        low_hz, high_hz = band_edges_hz(noise, take.rate_hz, tone.frequency_hz)
        yield Reading(BANDWIDTH, math.log2(high_hz / low_hz), at(hz))
        noise_db = probe.level_db(np.sqrt(np.mean(shape.within(start_ms, end_ms) ** 2)))
        yield Reading(MASKER_STRENGTH, noise_db - tone.level_db, at(hz))
        frequencies_hz, power = spectrum(noise, take.rate_hz, hz / 100)
        levels_db = probe.level_db(np.sqrt(power))
        probe.traces["masker spectrum"] = frequencies_hz, levels_db - levels_db.max()
