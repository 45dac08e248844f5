import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonebox_shared.errors import InputError
from tonebox_shared.screening import COULD_NOT_TEST, PASS, REFER, Protocol, Screening


def screen(presses, seed=1, strays=lambda tone: 0, **more):
    screening, tones = Screening(Protocol("child"), seed, **more), []
    while not screening.finished():
        if screening.rescreen_reason():
            screening.rescreen()
        tones.append(tone := screening.ask())
        screening.tell(tone.role, presses(tone), strays(tone))
    return screening, tones


def hears(tone):
    return tone.role != "catch"


def test_a_good_listener_gets_a_practice_tone_each_tone_twice_and_four_silences():
    screening, tones = screen(hears)
    assert screening.result() == PASS
    assert (tones[0].role, tones[0].level_db_hl) == ("practice", 40)
    assert [(t.ear, t.frequency_hz, t.level_db_hl) for t in tones if t.role == "tone"] == [
        (ear, hz, 20) for ear in ("right", "left") for hz in (1000, 2000, 4000) for _ in range(2)
    ]
    assert sum(tone.role == "catch" for tone in tones) == 4
    assert len({tuple(tone.role for tone in screen(hears, seed)[1]) for seed in range(10)}) > 5


def test_only_the_missed_tone_is_rescreened_and_a_refit_can_mend_it():
    def notch(tone):
        return hears(tone) and (tone.ear, tone.frequency_hz) != ("left", 4000)

    screening, tones = screen(notch)
    assert (screening.result(), screening.missed()) == (REFER, [("left", 4000)])
    assert {(t.ear, t.frequency_hz) for t in tones if t.rescreen and t.role == "tone"} == {("left", 4000)}
    assert screen(lambda tone: notch(tone) or (tone.rescreen and hears(tone)))[0].result() == PASS


def test_someone_who_hears_nothing_is_referred_after_a_safe_climb():
    screening, tones = screen(lambda tone: False)
    assert (screening.result(), len(screening.missed())) == (REFER, 6)
    assert [(t.ear, t.level_db_hl) for t in tones[:4]] == [
        ("right", 40),
        ("left", 40),
        ("right", 60),
        ("left", 60),
    ]


def test_pressing_all_the_time_cannot_be_tested():
    assert screen(lambda tone: True)[0].result() == COULD_NOT_TEST
    assert screen(hears, strays=lambda tone: 1)[0].result() == COULD_NOT_TEST


def test_guessing_in_the_rescreen_does_not_cancel_a_miss():
    screening, _ = screen(lambda tone: tone.rescreen or (hears(tone) and tone.ear == "right"))
    assert screening.result() == REFER


@pytest.mark.parametrize("share", [0.45, 0.55, 0.7])
def test_a_guesser_who_presses_only_in_the_windows_passes_under_once_in_100(share):
    rng = random.Random(1)
    results = [screen(lambda tone: rng.random() < share, seed)[0].result() for seed in range(4000)]
    assert results.count(PASS) < 40


@given(st.randoms(use_true_random=True), st.floats(0, 1), st.floats(0, 0.3))
def test_any_answers_end_soon_and_a_pass_has_two_answers_at_every_tone(rng, share, stray_share):
    answered = []

    def presses(tone):
        pressed = rng.random() < (share if hears(tone) else stray_share)
        answered.extend([(tone.ear, tone.frequency_hz)] * (pressed and tone.role == "tone"))
        return pressed

    screening, tones = screen(presses, rng.getrandbits(24), lambda tone: rng.random() < stray_share)
    assert len(tones) <= 70
    if screening.result() == PASS:
        assert len({pair for pair in answered if answered.count(pair) >= 2}) == 6


def test_the_listening_check_is_10_db_lower_with_no_practice_or_rescreen():
    screening, tones = screen(lambda tone: hears(tone) and tone.frequency_hz > 1000, check=True)
    assert {tone.level_db_hl for tone in tones} == {10, None}
    assert not any(tone.rescreen for tone in tones)
    missed = [["right", 1000], ["left", 1000]]
    assert screening.check_fields() == {"level_db_hl": 10, "passed": False, "missed": missed}


@pytest.mark.parametrize(
    "arguments",
    [
        ("baby",),
        ("child", 30),
        ("custom",),
        ("custom", 45),
        ("custom", 20, []),
        ("custom", 20, range(500, 507)),
    ],
)
def test_a_bad_protocol_is_refused(arguments):
    with pytest.raises(InputError):
        Protocol(*arguments)
