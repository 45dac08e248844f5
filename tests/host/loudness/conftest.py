import numpy as np
import pytest

from tonebox import loudness
from tonebox_hil.loudness_models import MODELS


@pytest.fixture(scope="session")
def rated():
    """The trials of a whole test of a model, a model's name, or a function from tone to CU."""

    def run(listener, procedure, seed=1, **settings):
        rng = np.random.default_rng(seed)
        model = MODELS[listener] if isinstance(listener, str) else listener
        test = loudness.start(procedure, seed=seed, **settings)
        while (tone := test.ask()) is not None:
            assert test.tones_left() > 0
            test.tell(model(tone) if callable(model) else model.rate(**vars(tone), rng=rng))
        assert test.tones_left() == 0
        return test.trials

    return run
