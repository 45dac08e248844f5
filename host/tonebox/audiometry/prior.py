"""What audiograms look like before any tone is played: a mixture of Gaussians over both ears.

prior.json is fitted by fit_prior.py to the audiograms of NHANES, 1999 to 2020 (US CDC).
"""

import functools
import json
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple

import numpy as np

from tonebox.audiometry.plan import Point

_TEMPER = 0.5  # a clinic sees more loss than a survey does, so rare kinds of audiogram get more weight
_UNSURVEYED_DB2_PER_OCTAVE = 9**2
_UNUSUAL_WEIGHT = 0.02


class Mixture(NamedTuple):
    log_weights: np.ndarray  # [component]
    means_db_hl: np.ndarray  # [component, point]
    covariances_db2: np.ndarray  # [component, point, point]


def prior_over(points: Sequence[Point]) -> Mixture:
    octaves = np.log2([frequency_hz for _, frequency_hz in points])
    right = np.array([ear == "right" for ear, _ in points])
    weights, means, covariances = _surveyed(octaves, right)
    unusual_means, unusual_covariances = zip(*_unusual(octaves, right), strict=True)
    return Mixture(
        np.log([*weights, *[_UNUSUAL_WEIGHT] * len(unusual_means)]),
        np.array([*means, *unusual_means]),
        np.array([*covariances, *unusual_covariances]),
    )


def _surveyed(octaves: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fitted mixture, carried to these frequencies: less sure the further they lie from the survey's."""
    fitted = _fitted()
    known = np.log2(fitted["frequencies_hz"])
    carry = np.array([np.interp(octaves, known, row) for row in np.eye(len(known))]).T
    same_ear = right[:, None] == right
    within, between = (carry @ fitted[name] @ carry.T for name in ("within_ear_db2", "between_ears_db2"))
    spread_db = np.sqrt(_UNSURVEYED_DB2_PER_OCTAVE * np.abs(octaves[:, None] - known).min(axis=1))
    unsurveyed = np.outer(spread_db, spread_db) * np.exp(-np.abs(octaves[:, None] - octaves))
    covariances = np.where(same_ear, within + unsurveyed, between + unsurveyed / 2) + np.eye(len(octaves))
    weights = fitted["weights"] ** _TEMPER
    return weights / weights.sum(), fitted["means_db_hl"] @ carry.T, covariances


def _unusual(octaves: np.ndarray, right: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Audiograms that the survey hardly holds, since it left out every ear with a "no response"."""
    same_ear = right[:, None] == right
    smooth = np.exp(-np.square((octaves[:, None] - octaves) / 1.2) / 2)
    rough = 5**2 * np.eye(len(octaves))
    any_shape = 15**2 + 20**2 * smooth
    shapes = [
        (np.full(len(octaves), 55.0), any_shape * np.where(same_ear, 1, 0.9) + rough),
        (np.full(len(octaves), 40.0), any_shape * same_ear + rough),
    ]
    # One ear far worse than the other, up to dead.
    slope_db = 4 * np.maximum(octaves - np.log2(1000), 0)
    for worse in (right, ~right):
        covariance = 8**2 + 8**2 * smooth + np.outer(worse, worse) * (20**2 + 6**2 * smooth) + rough
        shapes.append((10 + slope_db + 75 * worse, covariance))
    return shapes


@functools.cache
def _fitted() -> dict[str, np.ndarray]:
    text = resources.files(__package__).joinpath("prior.json").read_text(encoding="utf-8")
    return {name: np.array(value) for name, value in json.loads(text).items()}
