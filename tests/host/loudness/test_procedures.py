from collections import Counter

import numpy as np
import pytest

from tonebox import loudness
from tonebox_shared.errors import InputError


def steady(threshold, too_loud=200):
    def rate(tone):
        level = tone.level_db_spl
        return 0 if level < threshold else 50 if level >= too_loud else 5 * int(np.clip(level // 12, 1, 9))

    return rate


def levels(trials):
    return [trial.level_db_spl for trial in trials]


def test_range_finding_interleaves_a_run_up_and_a_run_down(rated):
    assert levels(rated(steady(12), "iso"))[:12] == [65, 75, 50, 85, 35, 95, 20, 100, 5, 105, 10, 15]


def test_an_audiogram_starts_the_lower_run_under_the_threshold(rated):
    trials = rated(steady(38), "iso", audiogram_db_spl={"right": {1000: 40}})
    assert levels(trials)[2:11:2] == [20, 25, 30, 35, 40]


def test_fixed_plays_every_five_decibels_twenty_times_without_repeats_or_jumps(rated):
    trials = rated(steady(3), "fixed")
    main = levels(trials)[-440:]
    assert Counter(main) == dict.fromkeys(range(0, 106, 5), 20)
    jumps = abs(np.diff(levels(trials)[-441:]))
    assert jumps.min() > 0 and jumps.max() <= 45
    assert main[:22] != main[22:44]


@pytest.mark.parametrize("seed", range(5))
def test_too_loud_trims_what_is_left_and_leaves_no_jump(rated, seed):
    count = iter(range(10_000))
    trials = rated(lambda tone: steady(3, 200 if next(count) < 100 else 90)(tone), "fixed", seed)
    last = max(n for n, trial in enumerate(trials) if trial.cu == 50)
    assert trials[last].level_db_spl == 90 and max(levels(trials[last + 1 :])) == 85
    assert Counter(levels(trials[13:]))[45] >= 20
    jumps = abs(np.diff(levels(trials[13:])))
    assert jumps.min() > 0 and jumps.max() <= 45


def test_iso_plays_three_even_rounds_that_close_in_on_the_threshold(rated):
    shifted = iter([12] * 12 + [45] * 40)  # the listener's threshold rises after range finding
    trials = rated(lambda tone: steady(next(shifted))(tone), "iso")
    rounds = np.sort(np.reshape(levels(trials)[12:], (3, 10)))
    assert np.ptp(np.diff(rounds), axis=1).max() < 0.21
    assert rounds[0, 0] == 10 and 40 <= rounds[2, 0] < 45 and set(rounds[:, -1]) == {105}


@pytest.mark.parametrize("procedure", ["iso", "fixed"])
def test_a_stray_cant_hear_does_not_cut_off_the_soft_levels(rated, procedure):
    count = iter(range(10_000))
    trials = rated(lambda tone: 0 if next(count) == 4 else steady(12)(tone), procedure)
    assert trials[4].level_db_spl == 35 and min(levels(trials)) <= 20


@pytest.mark.parametrize("procedure", ["iso", "fixed"])
@pytest.mark.parametrize("cu", [0, 50])
def test_a_listener_without_a_range_is_let_go_quickly(rated, procedure, cu):
    assert len(rated(lambda tone: cu, procedure)) < 15


def test_tones_are_shared_between_ears_and_frequencies(rated):
    trials = rated("normal", "iso", frequencies_hz=[500, 4000], ears="both", tones=240)
    assert list(Counter((trial.ear, trial.frequency_hz) for trial in trials).values()) == [60] * 4


@pytest.mark.parametrize("procedure", loudness.PROCEDURES)
def test_the_same_seed_and_answers_replay_the_test(rated, procedure):
    trials = rated("sloping", procedure, seed=5, repeats=2)
    again = loudness.start(procedure, seed=5, repeats=2)
    for trial in trials:
        again.tell(trial.cu)
    assert again.trials == trials != rated("sloping", procedure, seed=6, repeats=2)
    with pytest.raises(InputError, match="over"):
        again.tell(25)
