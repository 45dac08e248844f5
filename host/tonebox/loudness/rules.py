"""The level rules that every loudness procedure obeys, for one ear."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from tonebox.loudness.trials import TOO_LOUD_CU, Trial

STEP_UP_DB = 10  # the most that a tone may lie above one that was borne
SLIP_DB = 20  # a "too loud" this far below a tone that was borne is a slip of the finger
BELOW_TOO_LOUD_DB = 1
_CLEARLY_HEARD_CU = 20  # a tone that was barely heard says nothing about other frequencies


def lowest_meant_db_spl(too_loud_db_spl: Iterable[float], borne_db_spl: float) -> float | None:
    """The lowest of the levels rated "too loud" that is no slip, given the loudest level rated lower."""
    return min((level for level in too_loud_db_spl if level + SLIP_DB > borne_db_spl), default=None)


class LevelRules:
    """`highest_db_spl` holds the highest level allowed now at each of `frequencies_hz`.

    `reachable_db_spl` holds the highest that further steps up could open.
    """

    def __init__(self, max_level_db_spl: Mapping[float, float], start_level_db_spl: float) -> None:
        self.frequencies_hz = tuple(max_level_db_spl)
        self._maximum_db_spl = np.array(list(max_level_db_spl.values()), float)
        self._opened_db_spl = np.full(len(self.frequencies_hz), float(start_level_db_spl))
        self._borne_db_spl = np.full(len(self.frequencies_hz), -np.inf)
        self._too_loud_db_spl: list[set[float]] = [set() for _ in self.frequencies_hz]
        self._barred_db_spl = np.full(len(self.frequencies_hz), np.inf)
        self._update()

    def highest_at(self, frequency_hz: float) -> float:
        """In dB SPL. After "too loud" at the softest level it lies below every level that can be played."""
        return float(self.highest_db_spl[self.frequencies_hz.index(frequency_hz)])

    def add(self, trial: Trial) -> None:
        here, level = self.frequencies_hz.index(trial.frequency_hz), trial.level_db_spl
        if trial.cu == TOO_LOUD_CU:
            self._too_loud_db_spl[here].add(level)
        else:
            self._borne_db_spl[here] = max(self._borne_db_spl[here], level)
            ratio = np.array(self.frequencies_hz) / trial.frequency_hz
            opens = (ratio >= 0.5) & (ratio <= 2) if trial.cu >= _CLEARLY_HEARD_CU else ratio == 1
            self._opened_db_spl[opens] = np.maximum(self._opened_db_spl[opens], level + STEP_UP_DB)
        barred_db_spl = lowest_meant_db_spl(self._too_loud_db_spl[here], self._borne_db_spl[here])
        self._barred_db_spl[here] = np.inf if barred_db_spl is None else barred_db_spl
        self._update()

    def _update(self) -> None:
        unbarred_db_spl = self._barred_db_spl - BELOW_TOO_LOUD_DB
        self.reachable_db_spl: np.ndarray = np.minimum(self._maximum_db_spl, unbarred_db_spl)
        self.highest_db_spl: np.ndarray = np.minimum(self.reachable_db_spl, self._opened_db_spl)
