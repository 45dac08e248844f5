"""The two error models, each a normal error of mean 0 with the Jeffreys prior on its σ.

Linear: heard − tone, in Hz. Logarithmic: ln(heard / tone), shown in cents.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from tonebox_shared.notes import CENTS_PER_OCTAVE

INTERVAL = 0.95
_TAIL = (1 - INTERVAL) / 2
_CENTS_PER_NEPER = CENTS_PER_OCTAVE / math.log(2)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_t(cls, value: float, standard_error: float, degrees_of_freedom: float) -> "Estimate":
        margin = float(special.stdtrit(degrees_of_freedom, 1 - _TAIL) * standard_error)
        return cls(float(value), float(value) - margin, float(value) + margin)

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies wholly to that side of 0, else 0."""
        return int(self.low > 0) - int(self.high < 0)


@dataclass(frozen=True)
class SigmaPosterior:
    """σ² follows InvGamma(n/2, sum_of_squares/2). σ has the unit of the errors."""

    n: int
    sum_of_squares: float

    def quantile(self, probability: float) -> float:
        return math.sqrt(self.sum_of_squares / 2 / special.gammainccinv(self.n / 2, probability))

    def estimate(self) -> Estimate:
        """The median and the central interval."""
        return Estimate(self.quantile(0.5), self.quantile(_TAIL), self.quantile(1 - _TAIL))

    def density(self, sigma: np.ndarray) -> np.ndarray:
        scaled = self.sum_of_squares / (2 * sigma**2)
        return 2 / sigma * np.exp(self.n / 2 * np.log(scaled) - scaled - math.lgamma(self.n / 2))


def log10_bayes_factor(error_hz: np.ndarray, error_cents: np.ndarray, heard_hz: np.ndarray) -> float:
    """The logarithmic model over the linear. NaN if every answer is exact."""
    sums = (np.sum(term) for term in _terms(error_hz, error_cents, heard_hz))
    return float(_from_sums(len(heard_hz), *sums))


def log10_bayes_factors_without_each(
    error_hz: np.ndarray, error_cents: np.ndarray, heard_hz: np.ndarray
) -> np.ndarray:
    """The factor with each answer left out in turn, in linear time."""
    return _from_sums(len(heard_hz) - 1, *map(_sums_of_others, _terms(error_hz, error_cents, heard_hz)))


def _terms(error_hz: np.ndarray, error_cents: np.ndarray, heard_hz: np.ndarray) -> list[np.ndarray]:
    # The last is the Jacobian, which turns a density in log Hz into one in Hz.
    return [error_hz**2, (error_cents / _CENTS_PER_NEPER) ** 2, np.log10(heard_hz)]


def _from_sums(n: int, linear: np.ndarray, logarithmic: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return n / 2 * np.log10(linear / logarithmic) - jacobian


def _sums_of_others(terms: np.ndarray) -> np.ndarray:
    """Added up from both ends: taking a huge slip off the total would leave only rounding error."""
    before = np.concatenate([[0], np.cumsum(terms[:-1])])
    after = np.concatenate([np.cumsum(terms[:0:-1])[::-1], [0]])
    return before + after
