"""A listener's ten boundary curves, and fitting them to plentiful ratings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tonebox.loudness.trials import Trial, levels_and_categories
from tonebox_shared.mcpf import BOUNDARIES, LAPSE_PER_CATEGORY, at_or_below, slope_for

THRESHOLD_SCALE_DB = 1.5  # the first curve falls by about 75 % within 5 dB
SCALE_PER_WIDTH = 0.6  # the others are shallower where their categories are wider
NARROWEST_DB = 1.0
_SPANS = 5
_HARMLESS_RANK = 0.06  # without this allowance, enough ratings would fault every MCPF


@dataclass(frozen=True)
class Mcpf:
    """One MCPF, or many: the last axis is the boundary. Slopes are the paper's B."""

    inflections_db_spl: np.ndarray
    slopes: np.ndarray
    lapse: float | np.ndarray = LAPSE_PER_CATEGORY

    @classmethod
    def from_boundaries(cls, boundaries_db_spl: np.ndarray) -> Mcpf:
        """With usual slopes. Boundaries that cross are put in order."""
        least_db = NARROWEST_DB * np.arange(BOUNDARIES)
        inflections = np.maximum.accumulate(np.sort(boundaries_db_spl) - least_db, axis=-1) + least_db
        return cls(inflections, slope_for(_usual_scales_db(inflections), inflections))

    def probabilities(self, levels_db_spl: np.ndarray) -> np.ndarray:
        """The chance of each rating, indexed [level, ..., category]."""
        # With the boundary first, the long axes stay innermost, which numpy runs through much faster.
        inflections, slopes = (
            np.moveaxis(x, -1, 0)[:, None].copy() for x in (self.inflections_db_spl, self.slopes)
        )
        lapse = np.reshape(self.lapse, np.shape(self.lapse)[:-1]).astype(slopes.dtype)
        levels = np.reshape(levels_db_spl, (-1,) + (1,) * (self.slopes.ndim - 1)).astype(slopes.dtype)
        chances = np.empty((BOUNDARIES + 1, len(levels), *self.slopes.shape[:-1]), slopes.dtype)
        below = np.zeros_like(chances[0])
        with np.errstate(over="ignore"):  # far from a steep curve, infinity gives the asymptote
            for index in range(BOUNDARIES):
                curve = at_or_below(levels, index + 1, slopes[index], inflections[index], lapse)
                # Curves of unlike slope cross in their tails. There the softer holds: unheard is unrated.
                np.maximum(curve - below, lapse, out=chances[index])
                below += chances[index]
        chances[-1] = 1 - below
        return np.moveaxis(chances, 0, -1)

    def misfit(self, trials: Sequence[Trial]) -> float:
        """How far the ratings stray from this MCPF, in standard deviations of chance.

        The larger of two: how unlikely they are, and how much too high or too low over a span of levels.
        """
        levels, categories = levels_and_categories(sorted(trials, key=lambda trial: trial.level_db_spl))
        chances = self.probabilities(levels)

        def deviations(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            centred = scores - (chances * scores).sum(axis=1, keepdims=True)
            return centred[np.arange(len(levels)), categories], (chances * centred**2).sum(axis=1)

        surprise, variance = deviations(-np.log(chances))
        misfits = [surprise.sum() / np.sqrt(variance.sum())]
        rank, variance = deviations(chances.cumsum(axis=1) - chances / 2)
        for span in np.array_split(np.arange(len(levels)), min(_SPANS, len(levels))):
            misfits.append(
                abs(rank[span].sum()) / np.sqrt(variance[span].sum() + (_HARMLESS_RANK * len(span)) ** 2)
            )
        return float(max(misfits))


def fit_mcpf(trials: Sequence[Trial]) -> Mcpf:
    """The most likely MCPF for one ear and frequency: ten inflections, ten slopes, and the asymptotes.

    A weak penalty makes neighbouring categories alike, which settles those that were never used.
    """
    from scipy.optimize import minimize

    levels, categories = levels_and_categories(trials)
    distinct, index = np.unique(levels.round(1), return_inverse=True)
    counts = np.zeros((len(distinct), BOUNDARIES + 1))
    np.add.at(counts, (index, categories), 1)

    # Where ratings rise with level, a boundary has as many tones below it as there are ratings below it.
    shares = np.cumsum(counts.sum(axis=0))[:-1] / len(levels)
    guess = Mcpf.from_boundaries(np.quantile(levels, shares)).inflections_db_spl
    start = np.concatenate([[guess[0] / 10], np.log(np.diff(guess)), np.zeros(BOUNDARIES), [np.log(0.003)]])
    bounds = [(-4, 14)] + [(np.log(NARROWEST_DB / 2), np.log(70))] * 9 + [(-2, 2)] * 10 + [(-8, np.log(0.08))]
    step = 1e-6
    nudges = np.vstack([np.zeros(len(start)), step * np.eye(len(start))])

    def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        nudged = parameters + nudges
        costs = _penalty(nudged) - np.einsum(
            "lc,lnc->n", counts, np.log(_unpacked(nudged).probabilities(distinct))
        )
        return costs[0], (costs[1:] - costs[0]) / step

    best = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    return _unpacked(best.x)


def _usual_scales_db(inflections_db_spl: np.ndarray) -> np.ndarray:
    scales_db = SCALE_PER_WIDTH * np.gradient(inflections_db_spl, axis=-1)
    scales_db[..., 0] = THRESHOLD_SCALE_DB
    return scales_db


def _unpacked(parameters: np.ndarray) -> Mcpf:
    """From the threshold in bels, and the logs of nine widths, ten scales over the usual, and the lapse."""
    threshold, widths, scales, lapse = np.split(parameters, [1, 10, 20], axis=-1)
    inflections = np.cumsum(np.concatenate([10 * threshold, np.exp(widths)], axis=-1), axis=-1)
    slopes = slope_for(np.exp(scales) * _usual_scales_db(inflections), inflections)
    return Mcpf(inflections, slopes, np.exp(lapse))


def _penalty(parameters: np.ndarray) -> np.ndarray:
    widths, scales = parameters[:, 1:10], parameters[:, 10:20]
    deviates = [np.diff(widths) / 0.5, (widths - np.log(7)) / 2, np.diff(scales[:, 1:]) / 0.3, scales / 1.0]
    return (np.hstack(deviates) ** 2).sum(axis=1) / 2
