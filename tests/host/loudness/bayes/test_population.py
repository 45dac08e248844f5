import json

import numpy as np
import pytest

from tonebox import loudness
from tonebox.loudness.bayes import Population
from tonebox.loudness.files import read_profiles
from tonebox.loudness.profiles import Profiles
from tonebox_shared.errors import InputError

MEAN_DB_SPL = np.linspace(10, 73, 10)


def profiles(ears, sd_db=8):
    shifts = np.random.default_rng(0).normal(0, sd_db, (ears, 1, 1))
    return Profiles((500, 2000), MEAN_DB_SPL + np.array([[0], [10]]) + shifts)


def test_fit_recovers_mean_and_spread_despite_gaps():
    people = profiles(400)
    people.boundaries_db_spl[::2, 1] = np.nan
    mean, components = Population.fit(people).at([250, 1000, 2000])
    assert mean == pytest.approx(MEAN_DB_SPL + np.array([[0], [5], [10]]), abs=1.2)
    assert np.sqrt((components**2).sum(axis=0)) == pytest.approx(8, abs=0.8)


def test_too_few_ears_are_refused():
    with pytest.raises(InputError, match="5 or more"):
        Population.fit(profiles(4))


@pytest.mark.parametrize("sd_db", [0, 8])
def test_a_labs_population_is_where_the_fit_starts(sd_db):
    stored = json.dumps(Population.fit(profiles(10, sd_db)).fields())
    population = Population.from_fields(json.loads(stored))
    fit = loudness.fit([loudness.Trial(500, 41, 25)], population=population)
    assert fit.boundaries(500) == pytest.approx(MEAN_DB_SPL, abs=3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "mean_db_spl": "new"}, "newer"),
        ({"version": None}, "damaged"),
        ({"mean_db_spl": [[1, 2]]}, "damaged"),
        ({"mean_db_spl": [[None] * 10] * 10}, "damaged"),
        ({"components_db": []}, "damaged"),
        ({"frequencies_hz": [1000] * 10}, "damaged"),
    ],
)
def test_unusable_fields_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Population.from_fields(Population.default().fields() | change)


def test_the_shipped_population_is_the_fit_of_its_source(reference_dir):
    fitted = Population.fit(read_profiles(reference_dir / "data" / "loudness_profiles.csv"))
    assert fitted.mean_db_spl == pytest.approx(Population.default().mean_db_spl, abs=0.011)
    assert fitted.components_db == pytest.approx(Population.default().components_db, abs=0.011)
