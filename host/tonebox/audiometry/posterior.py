"""What the answers say about every threshold.

A threshold is a draw from the population's mixture of Gaussians and, now and then, a departure of its own
that nothing else predicts, such as a notch. The answers at one point enter exactly, on a grid of levels.
Points inform each other by expectation propagation (EP) within each Gaussian. The listener's slope, false
alarms and lapses are learnt along the way.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from tonebox.audiometry.plan import Point, Trial
from tonebox.audiometry.prior import prior_over
from tonebox_calibration.transducers import CLINICAL_OFFSET_DB

GRID_DB_HL = np.arange(-40.0, 172, 2)

_SCALES_DB = {1.6: 0.3, 2.3: 0.45, 3.4: 0.2, 5.0: 0.05}  # of the logistic, with their prior weights
_FALSE_ALARMS = {0.015: 0.75, 0.06: 0.2, 0.2: 0.05}
_LAPSES = {0.015: 0.8, 0.08: 0.2}
_DEPARTURE_SHARE = 0.015
_DAMPING = 0.7

_LISTENERS = np.array(list(itertools.product(_SCALES_DB, _FALSE_ALARMS, _LAPSES)))
_LISTENER_WEIGHTS = np.prod(
    list(itertools.product(_SCALES_DB.values(), _FALSE_ALARMS.values(), _LAPSES.values())), axis=1
)


def chance_heard(above_db: np.ndarray) -> np.ndarray:
    """By [kind of listener, level of the tone above the clinical threshold]."""
    scale_db, false_alarms, lapses = _LISTENERS.T[..., None]
    audible = 1 / (1 + np.exp(-(above_db + CLINICAL_OFFSET_DB) / scale_db))
    return false_alarms + (1 - false_alarms - lapses) * audible


def _departures() -> np.ndarray:
    """The chance of each threshold [column], given what the population predicts [row]. Most are losses."""
    change_db = GRID_DB_HL - GRID_DB_HL[:, None]
    far = np.exp(-np.square(change_db / np.where(change_db > 0, 40, 12)) / 2)
    return (1 - _DEPARTURE_SHARE) * np.eye(len(GRID_DB_HL)) + _DEPARTURE_SHARE * _normalised(far)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


_DEPARTURES = _departures()
_POWERS = GRID_DB_HL[:, None] ** np.arange(3)


class Posterior:
    """After `refine`: `thresholds` holds chances by [point, level on the grid], `listener` by kind."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._index = {point: n for n, point in enumerate(points)}
        log_weights, means, covariances = prior_over(points)
        self._precisions = np.linalg.inv(covariances)
        self._pulls = (self._precisions @ means[..., None])[..., 0]
        self._log_weights = (
            log_weights - (np.linalg.slogdet(covariances)[1] + (self._pulls * means).sum(axis=1)) / 2
        )
        # EP's Gaussian stand-in for the answers at each point, in natural parameters.
        self._site_precisions, self._site_pulls = np.zeros_like(means), np.zeros_like(means)
        self._likelihoods = np.ones((len(points), len(_LISTENERS), len(GRID_DB_HL)))
        self._listener_elsewhere = np.tile(_LISTENER_WEIGHTS, (len(points), 1))
        self.refine(1)

    def add(self, trial: Trial) -> None:
        heard = chance_heard(trial.level_db_hl - GRID_DB_HL)
        likelihood = self._likelihoods[self._index[trial.point]]
        likelihood *= heard if trial.heard else 1 - heard
        likelihood /= likelihood.max()

    def refine(self, sweeps: int) -> None:
        for _ in range(sweeps):
            likelihoods = (self._listener_elsewhere[:, None] @ self._likelihoods)[:, 0]
            expected = self._propagate(likelihoods @ _DEPARTURES.T) @ _DEPARTURES
            evidence = _normalised((self._likelihoods @ expected[..., None])[..., 0])
            log_listener = np.log(_LISTENER_WEIGHTS) + np.log(evidence).sum(axis=0)
            self.listener = _normalised(np.exp(log_listener - log_listener.max()))
            self._listener_elsewhere = _normalised(self.listener / evidence)
            self.thresholds = _normalised(expected * likelihoods)

    def _propagate(self, likelihoods: np.ndarray) -> np.ndarray:
        """One EP sweep. Gives what the other points lead one to expect, by [point, level on the grid]."""
        precisions = self._precisions + self._site_precisions[..., None] * np.eye(len(self._index))
        covariances = np.linalg.inv(precisions)
        pulls = self._pulls + self._site_pulls
        means = (covariances @ pulls[..., None])[..., 0]
        variances = np.diagonal(covariances, axis1=1, axis2=2)

        cavity_precisions = 1 / variances - self._site_precisions
        cavity_pulls = means / variances - self._site_pulls
        cavity_means = cavity_pulls / cavity_precisions
        exponents = np.square(GRID_DB_HL - cavity_means[..., None]) * (-cavity_precisions[..., None] / 2)
        cavities = _normalised(np.exp(np.maximum(exponents, -100)))
        mass, first, second = np.moveaxis((cavities * likelihoods) @ _POWERS, -1, 0)

        overlaps = np.log(variances * cavity_precisions) + means**2 / variances - cavity_pulls * cavity_means
        joint = (pulls * means).sum(axis=1) - np.linalg.slogdet(precisions)[1]
        log_weights = self._log_weights + np.log(mass).sum(axis=1) + (joint - overlaps.sum(axis=1)) / 2
        weights_elsewhere = _normalised(np.exp(log_weights - log_weights.max()) / mass.T)

        tilted_means = first / mass
        tilted_variances = np.maximum(second / mass - tilted_means**2, 1)
        # Answers that suggest a departure widen the belief. They may not widen it for the other points.
        site_precisions = np.maximum(1 / tilted_variances - cavity_precisions, 0)
        site_pulls = tilted_means * (site_precisions + cavity_precisions) - cavity_pulls
        self._site_precisions += _DAMPING * (site_precisions - self._site_precisions)
        self._site_pulls += _DAMPING * (site_pulls - self._site_pulls)
        return np.einsum("pc,cpg->pg", weights_elsewhere, cavities)

    def quantiles_db_hl(self, point: Point, shares: Sequence[float]) -> list[float]:
        upper_edges = GRID_DB_HL + (GRID_DB_HL[1] - GRID_DB_HL[0]) / 2
        return np.interp(shares, self.thresholds[self._index[point]].cumsum(), upper_edges).tolist()
