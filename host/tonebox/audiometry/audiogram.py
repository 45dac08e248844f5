"""The result of a test, whichever procedure ran it."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tonebox.audiometry import masking
from tonebox.audiometry.plan import Plan, Point, Trial
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import other_ear

RETEST_TOLERANCE_DB = 5


@dataclass(frozen=True)
class Threshold:
    """One point of an audiogram, on the clinical scale.

    level_db_hl: the threshold or, with `no_response`, the loudest level that was tried.
    interval_db_hl: 90 %, from "bayes" only.
    settled: False if the test stopped early or the answers never agreed.
    masker_db_hl: what the other ear got with the tone nearest to this level, or None.
    masking_doubts: "weak" if the other ear may have answered, "strong" if the masker may have crossed back.
    """

    ear: str
    frequency_hz: float
    level_db_hl: float
    no_response: bool = False
    interval_db_hl: tuple[float, float] | None = None
    settled: bool = True
    masker_db_hl: float | None = None
    masking_doubts: tuple[str, ...] = ()

    @property
    def point(self) -> Point:
        return self.ear, self.frequency_hz


@dataclass(frozen=True)
class Retest:
    """The check of the 1 kHz threshold. shift_db: second minus first, if it was measured in full."""

    ear: str
    frequency_hz: float
    agrees: bool
    shift_db: float | None = None


class Audiogram:
    """thresholds: a `Threshold` by (ear, Hz), for each point measured so far."""

    def __init__(
        self, plan: Plan, thresholds: Iterable[Threshold], trials: Sequence[Trial], retest: Retest | None
    ) -> None:
        self.ears, self.frequencies_hz, self.retest = plan.ears, plan.frequencies_hz, retest
        found = {threshold.point: threshold for threshold in thresholds}
        self.thresholds = {p: _with_masking(plan, found, p, trials) for p in plan.points if p in found}
        self.complete = len(found) == len(plan.points)

    def settled_part(self) -> "Audiogram":
        part = copy.copy(self)
        part.thresholds = {point: found for point, found in self.thresholds.items() if found.settled}
        return part

    def threshold(self, ear: str, frequency_hz: float) -> float | None:
        """dB HL, or None for no response. A point that was not measured is an error."""
        found = self._at(ear, frequency_hz)
        return None if found.no_response else found.level_db_hl

    def interval(self, ear: str, frequency_hz: float) -> tuple[float, float] | None:
        """The 90 % interval in dB HL; None for no response, and for procedures other than "bayes"."""
        return self._at(ear, frequency_hz).interval_db_hl

    def _at(self, ear: str, frequency_hz: float) -> Threshold:
        if (ear, frequency_hz) not in self.thresholds:
            raise InputError(f"the {ear} ear has not been measured at {frequency_hz} Hz")
        return self.thresholds[ear, frequency_hz]


def _with_masking(
    plan: Plan, found: dict[Point, Threshold], point: Point, trials: Sequence[Trial]
) -> Threshold:
    threshold = found[point]
    level_db_hl = threshold.level_db_hl
    latest_first = [trial for trial in reversed(trials) if trial.point == point]
    nearest = min(latest_first, key=lambda trial: abs(trial.level_db_hl - level_db_hl), default=None)
    masker_db_hl = nearest.masker_db_hl if nearest else None
    tone_db_hl = nearest.level_db_hl if nearest else level_db_hl
    other = found.get((other_ear(point[0]), point[1]))
    other_db_hl = other.level_db_hl if other else None
    doubts = []
    if not threshold.no_response and masking.may_be_too_weak(plan, tone_db_hl, masker_db_hl, other_db_hl):
        doubts.append("weak")
    if masking.may_be_too_strong(plan, tone_db_hl, masker_db_hl):
        doubts.append("strong")
    return replace(threshold, masker_db_hl=masker_db_hl, masking_doubts=tuple(doubts))
