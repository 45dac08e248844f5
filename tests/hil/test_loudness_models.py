import numpy as np
import pytest

from tonebox_hil.loudness_models import MODELS, varied_models


@pytest.mark.parametrize("name", MODELS)
def test_ratings_cross_each_true_boundary_half_of_the_time(name):
    model, rng = MODELS[name], np.random.default_rng(1)
    boundaries = model.boundaries_db_spl("left", 3000)
    assert boundaries[0] == model.threshold_db_spl("left", 3000)
    for index, level in enumerate(boundaries):
        above = [model.rate("left", 3000, level, rng) > 5 * index for _ in range(300)]
        assert np.mean(above) == pytest.approx(0.5, abs=0.1)


def test_varied_people_differ_and_keep_their_boundaries_in_order():
    people = varied_models(100, seed=1)
    boundaries = np.array(
        [[model.boundaries_db_spl("left", f) for f in (125, 700, 8000)] for model in people]
    )
    assert (np.diff(boundaries) > 0).all() and len(set(boundaries[:, 0, 0])) == 100
