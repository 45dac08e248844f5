"""What every audiometric procedure shares: asking, telling, and the level rules."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from tonebox.audiometry.audiogram import Audiogram
from tonebox.audiometry.masking import masker_db_hl
from tonebox.audiometry.plan import Plan, Point, Tone, Trial
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import other_ear


class Procedure(ABC):
    """trials: every tone so far, with its answer."""

    def __init__(self, plan: Plan, seed: int | None) -> None:
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise InputError("the seed must be a whole number from 0 up")
        self.plan = plan
        self.trials: list[Trial] = []
        self._rng = np.random.default_rng(seed)
        self._pending: Tone | None = None

    def ask(self) -> Any:
        """The next `Tone`, the same until `tell`; None at the end."""
        if self._pending is None:
            self._pending = self._choose()
        return self._pending

    def tell(self, heard: bool) -> None:
        """Whether the listener answered the tone."""
        if heard not in (True, False):
            raise InputError("the answer to a tone is True (heard) or False")
        tone = self.ask()
        if not isinstance(tone, Tone):
            raise InputError("no tone is waiting for an answer")
        self.trials.append(Trial(**vars(tone), heard=bool(heard)))
        self._pending = None

    def result(self) -> Audiogram:
        """The audiogram so far."""
        return self.read(self.plan, self.trials)

    @staticmethod
    @abstractmethod
    def read(plan: Plan, trials: Sequence[Trial]) -> Audiogram:
        """The audiogram in these trials, however their tones were chosen."""

    @abstractmethod
    def tones_left(self) -> int:
        """An estimate, for showing progress."""

    @abstractmethod
    def _choose(self) -> Tone | None: ...

    @abstractmethod
    def _known_db_hl(self, point: Point) -> float | None:
        """The threshold at a point, if it has been measured well enough to set a masker by."""

    def _tone(self, point: Point, level_db_hl: float, stage: str = "search") -> Tone:
        """The tone at this level, or as near to it as the level rules allow, with its masker."""
        level_db_hl = min(level_db_hl, self.plan.allowed_db_hl(point, self.trials))
        other_db_hl = self._known_db_hl((other_ear(point[0]), point[1]))
        return Tone(*point, level_db_hl, masker_db_hl(self.plan, point, level_db_hl, other_db_hl), stage)
