"""What all loudness procedures share: asking, telling, and the level rules."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from tonebox.loudness.rules import LevelRules
from tonebox.loudness.settings import LOWEST_LEVEL_DB_SPL, Settings
from tonebox.loudness.trials import Tone, Trial
from tonebox_shared.errors import InputError


class Procedure(ABC):
    """A loudness test in progress. A subclass only chooses tones, within `rules[ear]`, using `rng`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.trials: list[Trial] = []
        self.rng = np.random.default_rng(settings.seed)
        self.rules = {
            ear: LevelRules(settings.max_level_db_spl[ear], settings.start_level_db_spl)
            for ear in settings.ears
        }
        self._asked: Tone | None = None
        self._finished = False

    def ask(self) -> Tone | None:
        """The next tone, the same until `tell`; None at the end."""
        if self._asked is None and not self._finished:
            tone = None if len(self.trials) == self.settings.tones else self._choose()
            self._asked = tone and self._checked(tone)
            self._finished = tone is None
        return self._asked

    def tell(self, cu: int) -> None:
        """Rate the tone that `ask` gives: 0, 5 ... 50 CU."""
        tone = self.ask()
        if tone is None:
            raise InputError("the test is over: there is no tone to rate")
        trial = Trial(tone.frequency_hz, tone.level_db_spl, cu, tone.ear)
        self.trials.append(trial)
        self.rules[trial.ear].add(trial)
        self._asked = None
        self._learn(trial)

    def tones_left(self) -> int:
        """An estimate, for showing progress."""
        if self.ask() is None:
            return 0
        expected = max(1, self._expected_tones_left())
        return min(expected, self.settings.tones - len(self.trials)) if self.settings.tones else expected

    def _checked(self, tone: Tone) -> Tone:
        if not LOWEST_LEVEL_DB_SPL <= tone.level_db_spl <= self.rules[tone.ear].highest_at(tone.frequency_hz):
            raise RuntimeError(f"{type(self).__name__} chose {tone}, which the level rules forbid")
        frequency_hz = self.settings.frequencies_hz[self.settings.frequencies_hz.index(tone.frequency_hz)]
        return Tone(str(tone.ear), frequency_hz, float(tone.level_db_spl))

    @abstractmethod
    def _choose(self) -> Tone | None:
        """The next tone, or None to end. Called once for each tone."""

    @abstractmethod
    def _learn(self, trial: Trial) -> None:
        """Take an answer, which `trials` and `rules` already hold."""

    @abstractmethod
    def _expected_tones_left(self) -> int:
        """With the tone that has been asked for."""
