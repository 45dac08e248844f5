"""What every fit of loudness ratings offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from tonebox.loudness.rules import lowest_meant_db_spl
from tonebox.loudness.trials import (
    TOO_LOUD_CU,
    Trial,
    by_ear_and_frequency,
    checked_frequency_hz,
    checked_level_db_spl,
)
from tonebox_shared.errors import InputError


class Fit(ABC):
    """A listener's loudness growth. `ear` may be left out when the trials are of one ear.

    warnings: reasons to distrust the result, as sentences; empty when there are none.
    """

    method: str

    def __init__(self, trials: Iterable[Trial]) -> None:
        self.trials = list(trials)
        if not self.trials:
            raise InputError("there are no ratings to fit")
        self.groups = by_ear_and_frequency(self.trials)
        self.ears = tuple(sorted({ear for ear, _ in self.groups}, reverse=True))
        self.warnings: list[str] = []

    def frequencies_hz(self, ear: str | None = None) -> list[float]:
        """Those at which this ear rated a tone, rising."""
        ear = self._ear(ear)
        return sorted(f for rated_ear, f in self.groups if rated_ear == ear)

    def boundaries(self, frequency_hz: float, ear: str | None = None) -> np.ndarray:
        """Ten levels in dB SPL, at 2.5, 7.5 ... 47.5 CU."""
        return self._boundaries(self._ear(ear), checked_frequency_hz(frequency_hz))

    def interval(self, frequency_hz: float, ear: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The lows and the highs of the boundaries' 90 % intervals, in dB SPL."""
        return self._interval(self._ear(ear), checked_frequency_hz(frequency_hz))

    def probabilities(self, frequency_hz: float, level_db_spl: float, ear: str | None = None) -> np.ndarray:
        """The chance of each of the eleven ratings of this tone."""
        level_db_spl = checked_level_db_spl(level_db_spl)
        return self._probabilities(self._ear(ear), checked_frequency_hz(frequency_hz), level_db_spl)

    def extrapolated(self, frequency_hz: float, ear: str | None = None) -> np.ndarray:
        """For each boundary, whether it lies outside the levels played to this ear at this frequency.

        The last one also counts as extrapolated unless a tone there was rated "too loud".
        """
        trials = self.groups.get((self._ear(ear), frequency_hz), [])
        levels = [trial.level_db_spl for trial in trials]
        boundaries = self.boundaries(frequency_hz, ear)
        within = (boundaries >= min(levels, default=np.inf)) & (boundaries <= max(levels, default=-np.inf))
        within[-1] &= self.too_loud_db_spl(frequency_hz, ear) is not None
        return ~within

    def too_loud_db_spl(self, frequency_hz: float, ear: str | None = None) -> float | None:
        """The softest tone that was rated "too loud", slips apart; None if there is none."""
        trials = self.groups.get((self._ear(ear), frequency_hz), [])
        borne_db_spl = max((t.level_db_spl for t in trials if t.cu < TOO_LOUD_CU), default=-np.inf)
        return lowest_meant_db_spl((t.level_db_spl for t in trials if t.cu == TOO_LOUD_CU), borne_db_spl)

    def _ear(self, ear: str | None) -> str:
        if ear is None and len(self.ears) == 1:
            return self.ears[0]
        if ear not in self.ears:
            raise InputError(f"name an ear that was tested: {' or '.join(self.ears)}")
        return str(ear)

    @abstractmethod
    def _boundaries(self, ear: str, frequency_hz: float) -> np.ndarray: ...

    def _interval(self, ear: str, frequency_hz: float) -> tuple[np.ndarray, np.ndarray]:
        raise InputError(f'the "{self.method}" method gives no intervals: use "bayes"')

    def _probabilities(self, ear: str, frequency_hz: float, level_db_spl: float) -> np.ndarray:
        raise InputError(f'the "{self.method}" method gives no probabilities: use "bayes" or "catalog"')
