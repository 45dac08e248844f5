"""The Bayesian procedure: always the tone that is expected to remove the most error, until none is left."""

import functools
from collections.abc import Sequence

import numpy as np

from tonebox.audiometry.audiogram import RETEST_TOLERANCE_DB, Audiogram, Retest, Threshold
from tonebox.audiometry.plan import HIGHEST_DB_HL, LOWEST_DB_HL, OPEN_DB_HL, Plan, Point, Tone, Trial
from tonebox.audiometry.posterior import CLINICAL_OFFSET_DB, GRID_DB_HL, Posterior, chance_heard
from tonebox.audiometry.procedure import Procedure

_PRECISE_DB = 3.5  # the standard deviation at which a threshold is left alone
_SETTLED_DB = 5  # and above which it is reported as uncertain
_MOST_TONES = 20  # at one point
_LEVELS_DB_HL = np.arange(LOWEST_DB_HL, HIGHEST_DB_HL + 1)


class Bayes(Procedure):
    def __init__(self, plan: Plan, seed: int | None) -> None:
        super().__init__(plan, seed)
        self._posterior = Posterior(plan.points)
        self._at: dict[Point, list[Trial]] = {point: [] for point in plan.points}
        self._retest_db_hl: float | None = None

    def tell(self, heard: bool) -> None:
        super().tell(heard)
        trial = self.trials[-1]
        self._at[trial.point].append(trial)
        self._posterior.add(trial)
        self._posterior.refine(2)

    def tones_left(self) -> int:
        if self.ask() is None:
            return 0
        return 2 + sum(max(2, 5 - len(self._at[self.plan.points[n]])) for n in self._open_points())

    def _choose(self) -> Tone | None:
        if not self.trials:  # a tone that most people hear clearly shows what to listen for
            return self._tone((self.plan.ears[0], self.plan.retest_hz), OPEN_DB_HL)
        if open_points := self._open_points():
            return self._most_useful(open_points)
        return self._retest_tone()

    def _known_db_hl(self, point: Point) -> float | None:
        # The low end, so that a guess never puts a loud masker into a good ear.
        return round(self._posterior.quantiles_db_hl(point, [0.1])[0]) if self._at.get(point) else None

    def _open_points(self) -> list[int]:
        spreads_db = _spreads_db(self.plan, self._posterior)
        return [
            n
            for n, (point, trials) in enumerate(self._at.items())
            if len(trials) < _MOST_TONES and (spreads_db[n] > _PRECISE_DB or self._proof(point) is not None)
        ]

    def _proof(self, point: Point) -> float | None:
        """The level that must still be tried before this threshold rests on answers, not on the prior."""
        (median_db_hl,) = self._posterior.quantiles_db_hl(point, [0.5])
        top_db_hl = self.plan.max_level_db_hl[point]
        trials = self._at[point]
        if _no_response(median_db_hl, top_db_hl, trials) and _misses(trials, top_db_hl) >= 2:
            return None
        if median_db_hl - CLINICAL_OFFSET_DB > top_db_hl:
            return top_db_hl
        if any(trial.heard for trial in trials):
            return None
        return max([round(median_db_hl), LOWEST_DB_HL, *(trial.level_db_hl + 5 for trial in trials)])

    def _most_useful(self, open_points: list[int]) -> Tone:
        """The tone that is expected to shrink the variance of its threshold most."""
        chances = self._posterior.thresholds[open_points]
        errors_db = _errors_db(self.plan, self._posterior)[open_points]
        heard = np.tensordot(self._posterior.listener, _chances_heard(), 1)
        expected = chances @ heard
        gains_db2 = np.square((chances * errors_db) @ heard) / (expected * (1 - expected))
        points = [self.plan.points[n] for n in open_points]
        allowed_db_hl = np.array([self.plan.allowed_db_hl(point, self.trials) for point in points])
        gains_db2[allowed_db_hl[:, None] < _LEVELS_DB_HL] = -1
        # Chance breaks the ties between ears, and keeps the listener from foreseeing the next tone.
        best = np.argmax(gains_db2.max(axis=1) * self._rng.uniform(0.8, 1, len(points)))
        point = points[best]
        precise = chances[best] @ np.square(errors_db[best]) <= _PRECISE_DB**2
        proof_db_hl = self._proof(point) if precise else None
        if proof_db_hl is not None:
            return self._tone(point, proof_db_hl)
        return self._tone(point, int(_LEVELS_DB_HL[gains_db2[best].argmax()]))

    def _retest_tone(self) -> Tone | None:
        """Tones either side of the first threshold, outside the 5 dB within which a retest must agree."""
        point = self.plan.ears[0], self.plan.retest_hz
        if self._retest_db_hl is None:
            self._retest_db_hl = self._posterior.quantiles_db_hl(point, [0.5])[0] - CLINICAL_OFFSET_DB
        reach_db = RETEST_TOLERANCE_DB + CLINICAL_OFFSET_DB
        for stage, sign in (("retest above", 1), ("retest below", -1)):
            level_db_hl = round(self._retest_db_hl + sign * reach_db)
            if sign > 0:
                level_db_hl = max(level_db_hl, LOWEST_DB_HL)
            playable = LOWEST_DB_HL <= level_db_hl <= self.plan.allowed_db_hl(point, self.trials)
            if playable and _passed(self.trials, stage) is None:
                return self._tone(point, level_db_hl, stage)
        return None

    @staticmethod
    def read(plan: Plan, trials: Sequence[Trial]) -> Audiogram:
        posterior = Posterior(plan.points)
        for trial in trials:
            posterior.add(trial)
        posterior.refine(20)
        thresholds = []
        for point, spread_db in zip(plan.points, _spreads_db(plan, posterior), strict=True):
            here = [trial for trial in trials if trial.point == point]
            low, median, high = posterior.quantiles_db_hl(point, [0.05, 0.5, 0.95])
            top_db_hl = plan.max_level_db_hl[point]
            settled = bool(spread_db <= _SETTLED_DB)
            if not _no_response(median, top_db_hl, here):
                low, median, high = (max(round(level), LOWEST_DB_HL) for level in (low, median, high))
                median = min(median, top_db_hl)
                thresholds.append(Threshold(*point, median, False, (min(low, median), high), settled))
            elif _misses(here, top_db_hl):
                thresholds.append(Threshold(*point, top_db_hl, True, settled=settled))
        return Audiogram(plan, thresholds, trials, _retest(plan, trials))


def _no_response(median_db_hl: float, top_db_hl: float, trials: Sequence[Trial]) -> bool:
    """Whether, so far, the loudest tone is heard less than half of the time, or none was heard at all."""
    return median_db_hl - CLINICAL_OFFSET_DB > top_db_hl or not any(trial.heard for trial in trials)


def _misses(trials: Sequence[Trial], level_db_hl: float) -> int:
    return sum(trial.level_db_hl >= level_db_hl and not trial.heard for trial in trials)


def _errors_db(plan: Plan, posterior: Posterior) -> np.ndarray:
    """From the mean to each level on the grid. Levels that the test cannot tell apart count as one."""
    beyond_db_hl = np.array([plan.max_level_db_hl[point] for point in plan.points]) + 5
    levels_db_hl = np.clip(GRID_DB_HL, LOWEST_DB_HL, beyond_db_hl[:, None])
    return levels_db_hl - (posterior.thresholds * levels_db_hl).sum(axis=1, keepdims=True)


def _spreads_db(plan: Plan, posterior: Posterior) -> np.ndarray:
    return np.sqrt((posterior.thresholds * np.square(_errors_db(plan, posterior))).sum(axis=1))


@functools.cache
def _chances_heard() -> np.ndarray:
    """By [kind of listener, threshold on the grid, level of the tone]."""
    return np.stack([chance_heard(level_db_hl) for level_db_hl in _LEVELS_DB_HL.tolist()], axis=-1)


def _passed(trials: Sequence[Trial], stage: str) -> bool | None:
    """A side of the retest passes at once, or on 2 of 3 tones. None while that is open."""
    as_expected = [trial.heard == (stage == "retest above") for trial in trials if trial.stage == stage]
    if as_expected.count(True) > as_expected.count(False):
        return True
    return False if as_expected.count(False) >= 2 else None


def _retest(plan: Plan, trials: Sequence[Trial]) -> Retest | None:
    sides = [_passed(trials, stage) for stage in {trial.stage for trial in trials} - {"search"}]
    return Retest(plan.ears[0], plan.retest_hz, all(sides)) if sides and None not in sides else None
