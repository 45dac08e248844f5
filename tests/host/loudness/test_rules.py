import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonebox import loudness
from tonebox.loudness import Tone, Trial
from tonebox.loudness.rules import LevelRules
from tonebox_shared.errors import InputError


def highest_after(*trials, start=65):
    rules = LevelRules({500: 105, 1000: 105, 2000: 90, 3000: 105}, start)
    for trial in trials:
        rules.add(Trial(1000, *trial))
    return rules.highest_db_spl.tolist()


def test_only_the_start_level_is_open_at_first():
    assert highest_after() == [65] * 4
    assert highest_after((40, 5), start=40) == [40, 50, 40, 40]


def test_a_clear_tone_opens_an_octave_each_way_up_to_the_maximum():
    assert highest_after((85, 20)) == [95, 95, 90, 65]


def test_a_barely_heard_tone_opens_its_own_frequency_alone():
    assert highest_after((85, 15)) == [65, 95, 65, 65]


def test_too_loud_bars_its_level_and_opens_nothing():
    assert highest_after((80, 50)) == [65, 65, 65, 65]
    assert highest_after((79, 10), (60, 50)) == [65, 59, 65, 65]


def test_too_loud_twenty_decibels_below_a_borne_tone_is_a_slip():
    assert highest_after((80, 10), (60, 50)) == [65, 90, 65, 65]


def allowed(tone, past, start, maximum):
    """The rules of the manual, worked out afresh from the whole history."""
    past = [t for t in past if t.ear == tone.ear]
    here = [t for t in past if t.frequency_hz == tone.frequency_hz]
    borne = [t.level_db_spl for t in here if t.cu < 50]
    near = [t for t in past if 20 <= t.cu <= 45 and abs(np.log2(t.frequency_hz / tone.frequency_hz)) <= 1]
    level = tone.level_db_spl
    is_open = level <= start or any(level <= x + 10 for x in borne + [t.level_db_spl for t in near])
    barred = [t for t in here if t.cu == 50 and not any(x >= t.level_db_spl + 20 for x in borne)]
    return is_open and level <= maximum and all(level < t.level_db_spl for t in barred)


@pytest.mark.parametrize("procedure", loudness.PROCEDURES)
@settings(max_examples=25)
@given(
    answers=st.lists(st.sampled_from(range(0, 55, 5)), min_size=1, max_size=40),
    start=st.floats(0, 65),
    maximum=st.floats(0, 120),
    threshold=st.none() | st.floats(-20, 140),
)
def test_no_answers_make_a_procedure_break_a_rule(rated, procedure, answers, start, maximum, threshold):
    answer = itertools.cycle(answers)
    trials = rated(
        lambda tone: next(answer),
        procedure,
        frequencies_hz=[1000, 1500],
        ears="both",
        repeats=2,
        tones=24 if procedure == "bayes" else None,
        start_level_db_spl=start,
        max_level_db_spl=maximum,
        audiogram_db_spl=None if threshold is None else {"left": {1000: threshold}},
    )
    assert trials
    assert all(allowed(trial, trials[:n], start, maximum) for n, trial in enumerate(trials))


def test_a_faulty_procedure_cannot_ask_for_a_forbidden_tone():
    test = loudness.start("iso")
    test._choose = lambda: Tone("right", 1000, 66)
    with pytest.raises(RuntimeError, match="level rules"):
        test.ask()


@pytest.mark.parametrize("cu", [23, -5, 55, None, "25", True, float("nan")])
def test_a_bad_answer_changes_nothing(cu):
    test = loudness.start("iso")
    tone = test.ask()
    with pytest.raises(InputError, match="not on the scale"):
        test.tell(cu)
    assert test.ask() == tone and test.trials == []


@pytest.mark.parametrize(
    "maximum",
    [[90, 100], np.array([90, 100]), {1000: 100, 2000: 90}, {"right": {"1000": 100, "2000": 90}}],
)
def test_maxima_follow_the_frequencies_as_they_were_given(maximum):
    checked = loudness.Settings(frequencies_hz=np.array([2000, 1000]), max_level_db_spl=maximum)
    assert checked.max_level_db_spl == {"right": {1000: 100, 2000: 90}}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"frequencies_hz": [9000]}, "125 to 8000"),
        ({"frequencies_hz": []}, "1 to 32"),
        ({"frequencies_hz": [1000, 1000.0]}, "each once"),
        ({"ears": "middle"}, "left, right"),
        ({"tones": 0}, "1 to 20000"),
        ({"max_level_db_spl": 121}, "0 to 120"),
        ({"max_level_db_spl": float("nan")}, "out of range"),
        ({"max_level_db_spl": [90, 100]}, "one for each frequency"),
        ({"start_level_db_spl": 70}, "0 to 65"),
        ({"audiogram_db_spl": {1000: 30}}, "give the audiogram as"),
    ],
)
def test_bad_settings_name_the_valid_range(wrong, message):
    with pytest.raises(InputError, match=message):
        loudness.start("iso", **wrong)
