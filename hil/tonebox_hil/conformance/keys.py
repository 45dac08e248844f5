"""Checks of the keys, timed against the recorded sound. They need a rig that can press them."""

from collections.abc import Iterator

from tonebox_hil.conformance.probe import Probe, bursts, measures
from tonebox_hil.conformance.results import Limit, Reading, WrongSound
from tonebox_hil.conformance.shapes import rise_and_fall_ms
from tonebox_shared.keypad import BUTTON, ENTER, STOP
from tonebox_shared.presentation import MASKER_LEAD_MS, other_ear

STOP_LATENCY = Limit("stop-key latency", "≤ 50 ms", "ms", high=50)
STOP_RAMP = Limit("stop ramp", "5 to 10 ms", "ms", 5, 10)
REACTION = Limit("reaction-time error", "±2 ms", "ms", -2, 2)
DEBOUNCE = Limit("debounce", "none lost or doubled", "presses", high=0)

_PRESSES_MS = (301.0, 352.3, 403.6, 454.9)  # each at another point of the box's blocks of samples
_SILENT_DB = -40
_FALL_SHARE = 0.581  # of a raised cosine, between -1 and -20 dB
_TYPED = ("011234", "567899")
_BUTTON_PRESSES = 4
_PRESS_EVERY_MS = 150


@measures(STOP_LATENCY, STOP_RAMP)
def stop_key(probe: Probe) -> Iterator[Reading]:
    hz, box = probe.near_hz(4000), probe.rig.box
    masker_db_spl = probe.working_db_spl(hz, other_ear(probe.channel)) - 20
    sound = probe.sound(hz, duration_ms=1000, masker_db_spl=masker_db_spl)
    for after_ms in _PRESSES_MS:
        with probe.record() as take:
            contact_ms = probe.rig.press(STOP, MASKER_LEAD_MS + after_ms)
            box.present(sound)
        shape = probe.envelope(take, sound)
        (burst,) = bursts(shape, 1)
        yield Reading(STOP_LATENCY, shape.span_at(burst, _SILENT_DB)[1] - contact_ms)
        yield Reading(STOP_RAMP, rise_and_fall_ms(shape, burst)[1] / _FALL_SHARE)


@measures(REACTION)
def reaction_time(probe: Probe) -> Iterator[Reading]:
    for delay_ms, after_ms in enumerate(_PRESSES_MS, start=50):
        sound = probe.sound(probe.near_hz(1000), listen="button", window_ms=600, delay_ms=delay_ms)
        with probe.record() as take:
            contact_ms = probe.rig.press(BUTTON, after_ms)
            reaction_ms = probe.rig.present(sound).reaction_ms
        ((half_way_ms, _),) = bursts(probe.envelope(take, sound), 1)
        if reaction_ms is None:
            raise WrongSound("the box did not notice the response button")
        yield Reading(REACTION, reaction_ms - (contact_ms - (half_way_ms - sound.ramp_ms / 2)))


@measures(DEBOUNCE)
def debounce(probe: Probe) -> Iterator[Reading]:
    hz, rig = probe.near_hz(1000), probe.rig
    for digits in _TYPED:
        with probe.record():
            for place, key in enumerate([*map(int, digits), ENTER], start=1):
                rig.press(key, place * _PRESS_EVERY_MS)
            typed = rig.present(probe.sound(hz, listen="digits", window_ms=1500)).digits or ""
        wrong = sum(got != meant for got, meant in zip(typed.ljust(len(digits)), digits, strict=False))
        yield Reading(DEBOUNCE, wrong, why=f"{digits} was read as {typed}" if wrong else "")
    with probe.record():
        for place in range(1, _BUTTON_PRESSES + 1):
            rig.press(BUTTON, place * _PRESS_EVERY_MS)
        # All come before the tone, so the box counts each as a stray.
        early = probe.sound(
            hz, listen="button", window_ms=200, delay_ms=(_BUTTON_PRESSES + 2) * _PRESS_EVERY_MS
        )
        counted = rig.present(early).stray_presses
    yield Reading(DEBOUNCE, abs(counted - _BUTTON_PRESSES), "response button")
