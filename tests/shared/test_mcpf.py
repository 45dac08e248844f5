import subprocess
from pathlib import Path

import numpy as np
import pytest

import tonebox_shared
from tonebox_shared.mcpf import at_or_below, slope_for


def test_the_curve_falls_between_the_papers_asymptotes():
    low, middle, high = at_or_below(np.array([-60.0, -5, 140]), 3, -40, -5)
    assert (low, middle, high) == pytest.approx((0.92, 0.475, 0.03))


def test_the_slope_matches_a_logistic_at_the_inflection():
    below, above = (at_or_below(60 + step, 5, slope_for(4, 60), 60, lapse=0) for step in (-0.01, 0.01))
    assert (below - above) / 0.02 == pytest.approx(1 / (4 * 4), rel=1e-4)


def test_micropython_gives_the_same_curve(micropython):
    code = "from tonebox_shared.mcpf import at_or_below; print(at_or_below(-3, 1, -60.0, -2))"
    folder = Path(tonebox_shared.__file__).parents[1]
    printed = subprocess.run([micropython, "-c", code], cwd=folder, capture_output=True, check=True).stdout
    assert float(printed) == pytest.approx(at_or_below(-3, 1, -60.0, -2), rel=1e-4)
