"""The adaptive test: each tone is one of the most useful that the level rules allow."""

from __future__ import annotations

import numpy as np

from tonebox.loudness.bayes.choice import Outlook
from tonebox.loudness.bayes.posterior import Posterior
from tonebox.loudness.bayes.prior import Prior
from tonebox.loudness.procedure import Procedure
from tonebox.loudness.settings import LOWEST_LEVEL_DB_SPL, Settings
from tonebox.loudness.trials import Tone, Trial, levels_and_categories

PRECISE_ENOUGH_DB = 3.2  # expected rms error of the boundaries
_LEVEL_STEP_DB = 4
_CHANCE = 0.08  # random spread of a tone's log gain
_SAME_FREQUENCY = 0.7
_SAME_LEVEL = 0.6
_SAME_LEVEL_DB = 6


class BayesProcedure(Procedure):
    """With `tones=None`, each ear gets 14 to 19 tones for one frequency and 40 to 55 for ten."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        audiogram = settings.audiogram_db_spl or {}
        self._posteriors = {
            ear: Posterior(Prior(settings.population, audiogram.get(ear)), settings.frequencies_hz)
            for ear in settings.ears
        }
        count = len(settings.frequencies_hz)
        self._played = {ear: np.zeros(count, int) for ear in settings.ears}
        self._fewest, self._most = round(11 + 2.9 * count), 15 + 4 * count
        self._offers = {ear: self._offer(ear) for ear in settings.ears}

    def _offer(self, ear: str) -> tuple[np.ndarray, np.ndarray] | None:
        """Levels and their gains, indexed [frequency, level]; None when this ear is done."""
        maxima = np.array(list(self.settings.max_level_db_spl[ear].values()))
        outlook = Outlook(self._posteriors[ear], maxima)
        highest = self.rules[ear].highest_db_spl
        played = self._played[ear]
        done = played.sum() >= (self._fewest if outlook.error_db <= PRECISE_ENOUGH_DB else self._most)
        if highest.max() < LOWEST_LEVEL_DB_SPL or (done and self.settings.tones is None):
            return None
        below = np.arange(0, highest.max() - LOWEST_LEVEL_DB_SPL + 1, _LEVEL_STEP_DB)
        below[1:] -= self.rng.integers(_LEVEL_STEP_DB)
        levels = np.floor(highest)[:, None] - below
        return levels, np.where(levels >= LOWEST_LEVEL_DB_SPL, np.maximum(outlook.gains(levels), 1e-9), 0)

    def _choose(self) -> Tone | None:
        best, chosen = 0.0, None
        for ear, offer in self._offers.items():
            if offer is None:
                continue
            levels, gains = offer
            scores = gains * np.exp(_CHANCE * self.rng.standard_normal(gains.shape))
            if self.trials:
                last = self.trials[-1]
                scores[self.settings.frequencies_hz.index(last.frequency_hz)] *= _SAME_FREQUENCY
                scores[abs(levels - last.level_db_spl) < _SAME_LEVEL_DB] *= _SAME_LEVEL
            place, step = np.unravel_index(scores.argmax(), scores.shape)
            if scores[place, step] > best:
                best = scores[place, step]
                chosen = Tone(ear, self.settings.frequencies_hz[place], levels[place, step])
        return chosen

    def _learn(self, trial: Trial) -> None:
        place = self.settings.frequencies_hz.index(trial.frequency_hz)
        posterior = self._posteriors[trial.ear]
        posterior.add(np.array([place]), *levels_and_categories([trial]), np.ones(1))
        posterior.sweep()
        self._played[trial.ear][place] += 1
        self._offers[trial.ear] = self._offer(trial.ear)

    def _expected_tones_left(self) -> int:
        if self.settings.tones:
            return self.settings.tones - len(self.trials)
        return sum(self._most - int(self._played[ear].sum()) for ear, offer in self._offers.items() if offer)
