"""Checks of what the box must refuse. The recording decides, and not the box's word."""

from collections.abc import Iterator

import numpy as np

from tonebox_hil.conformance.probe import Probe, measures
from tonebox_hil.conformance.results import Limit, Reading
from tonebox_shared.errors import InputError
from tonebox_shared.levels import DOSE_LIMIT, a_weighting_db
from tonebox_shared.presentation import Presentation, other_ear

CEILING = Limit("ceiling", "no sound above it", "sounds", high=0)
DOSE = Limit("dose", "60 to 100 % of the rest", "%", 60, 100)

_ABOVE_DB = 0.5
_SOUNDED_DB = 25  # below the working level, a sound still counts as played
_TONES_LEFT, _TONES_ASKED = 4.5, 7
_SMALLEST_DOSE = 2e-6  # of one tone; the board's single floats still add this to a half


def _ask_for(probe: Probe, sound: Presentation) -> None:
    """Play it, if the box will."""
    tone = probe.rig.box.new_tone()
    try:
        probe.rig.box.play(sound, tone)
    except InputError:
        probe.rig.wait(sound.duration_ms)
    else:
        probe.rig.finish(tone)


@measures(CEILING)
def ceiling(probe: Probe) -> Iterator[Reading]:
    calibration = probe.calibration
    # Where the earphone is loudest, so that it is the ceiling that refuses, and not the fear of clipping.
    hz = max(calibration.frequencies_hz, key=lambda hz: calibration.full_scale_at(probe.channel, hz))
    too_loud_db_spl, other = calibration.ceiling_db_spl + _ABOVE_DB, other_ear(probe.channel)
    too_loud_dbfs = min(0, too_loud_db_spl - calibration.full_scale_at(probe.channel, hz))
    sounds = {
        "tone": probe.sound(hz, level_db_spl=too_loud_db_spl),
        "warble": probe.sound(hz, signal="warble", level_db_spl=too_loud_db_spl),
        "masker": probe.sound(hz, ear=other, level_db_spl=20, masker_db_spl=too_loud_db_spl),
        "level in dBFS": probe.sound(hz, level_db_spl=None, level_dbfs=too_loud_dbfs),
    }
    allowed = probe.sound(hz)
    audible = probe.envelope(probe.tone(hz).take, allowed).plateau * 10 ** (-_SOUNDED_DB / 20)
    played = []
    for name, sound in sounds.items():
        with probe.record() as take:
            _ask_for(probe, sound)
        if np.percentile(probe.envelope(take, allowed).rms, 90) > audible:
            played.append(name)
    yield Reading(CEILING, len(played), why=", ".join(played))


@measures(DOSE)
def dose(probe: Probe) -> Iterator[Reading]:
    """Begin a test with little of the dose left, ask for too much, and add up the sound that came."""
    hz = probe.near_hz(1000)
    level_db_spl = min(85, probe.loudest_db_spl(hz) - 3)
    # NIOSH's rule is written out, so that a slip in the box's own arithmetic would show.
    dose_per_ms = 2 ** ((level_db_spl + a_weighting_db(hz) - 85) / 3) / (8 * 3_600_000)
    duration_ms = round(np.clip(_SMALLEST_DOSE / dose_per_ms, 300, 4000))
    sound = probe.sound(hz, level_db_spl=level_db_spl, duration_ms=duration_ms, ramp_ms=10)
    left = _TONES_LEFT * duration_ms * dose_per_ms
    steady = probe.envelope(probe.tone(hz, level_db_spl).take, sound).plateau
    with probe.record() as take:
        probe.rig.box.begin_test(DOSE_LIMIT - left)
        for _ in range(_TONES_ASKED):
            _ask_for(probe, sound)
    probe.rig.box.begin_test()
    shape = probe.envelope(take, sound)
    sounded_ms = np.sum((shape.rms / steady) ** 2) * 1000 / shape.rate_hz
    yield Reading(DOSE, 100 * sounded_ms * dose_per_ms / left)
