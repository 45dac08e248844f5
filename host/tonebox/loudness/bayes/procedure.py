"""The adaptive test: each tone is one of the most useful that the level rules allow."""

from __future__ import annotations

import numpy as np

from tonebox.loudness.bayes.choice import Outlook
from tonebox.loudness.bayes.posterior import Posterior
from tonebox.loudness.bayes.prior import Prior
from tonebox.loudness.procedure import Procedure
from tonebox.loudness.rules import STEP_UP_DB, LevelRules
from tonebox.loudness.settings import LOWEST_LEVEL_DB_SPL, Settings
from tonebox.loudness.trials import NOT_HEARD_CU, Tone, Trial, levels_and_categories

_PRECISE_ENOUGH_DB = 3.2  # expected rms error of the boundaries
_LEVEL_STEP_DB = 4
_TRIES_AT_MAXIMUM = 2  # before a frequency is given up; one may be a slip
_CLIMB_DB = STEP_UP_DB * np.arange(1, 5)
_LEAST_GAIN = 1e-9
_CROWDED = 0.3  # for each tone that a frequency has had beyond a generous share
_RETREAT_DB = 3  # after "too loud"; more than doubled by each further one in a row at that frequency

# Many tones are nearly as useful as the best, so these keep the sequence unpredictable at little cost.
_CHANCE = 0.04  # random spread of a tone's log gain
_SAME_FREQUENCY = 0.7
_SAME_LEVEL = 0.6
_SAME_LEVEL_DB = 6
_SAME_DIRECTION = 0.7  # for each step that the level has already made that way, after the second


class _Ear:
    """One ear's part of a test. `gains` belongs to `levels_db_spl`; both are indexed [frequency, level]."""

    def __init__(self, name: str, settings: Settings, rules: LevelRules, rng: np.random.Generator) -> None:
        self._settings, self._rules, self._rng = settings, rules, rng
        self._max_levels_db_spl = np.array(list(settings.max_level_db_spl[name].values()))
        prior = Prior(settings.population, (settings.audiogram_db_spl or {}).get(name))
        self._posterior = Posterior(prior, settings.frequencies_hz)
        count = len(settings.frequencies_hz)
        self._unheard = np.ones(count, bool)
        self._unheard_at_maximum = np.zeros(count, int)
        self._retreat_db = np.zeros(count)
        self._played = np.zeros(count)
        self._fewest, self._most = 12 + round(2.8 * count), 15 + 4 * count
        self._plan()

    def learn(self, trial: Trial) -> None:
        place = self._settings.frequencies_hz.index(trial.frequency_hz)
        if trial.cu != NOT_HEARD_CU:
            self._unheard[place] = False
        elif trial.level_db_spl > self._max_levels_db_spl[place] - _LEVEL_STEP_DB:
            self._unheard_at_maximum[place] += 1
        refused = trial.level_db_spl > self._rules.reachable_db_spl[place]
        self._retreat_db[place] = (2 * self._retreat_db[place] + _RETREAT_DB) * refused
        self._played[place] += 1
        self._posterior.add(np.array([place]), *levels_and_categories([trial]), np.ones(1))
        self._posterior.sweep()
        self._plan()

    def most_tones_left(self) -> int:
        return 0 if self.done else self._most - self._posterior.answers

    def _plan(self) -> None:
        deaf, answers = self._posterior.deaf, self._posterior.answers
        reachable = np.floor(self._rules.reachable_db_spl)
        reachable = np.minimum(reachable, np.maximum(reachable - self._retreat_db, LOWEST_LEVEL_DB_SPL))
        highest = np.minimum(np.floor(self._rules.highest_db_spl), reachable)
        beyond_reach = (deaf | self._unheard) & (self._unheard_at_maximum >= _TRIES_AT_MAXIMUM)
        wanted = ~beyond_reach & (highest >= LOWEST_LEVEL_DB_SPL)
        self.done = not wanted.any()
        if self.done:
            return
        outlook = Outlook(self._posterior, self._max_levels_db_spl, wanted)
        length = self._fewest if outlook.error_db <= _PRECISE_ENOUGH_DB else self._most
        self.done = self._settings.tones is None and answers >= length

        below = np.arange(0, highest.max() - LOWEST_LEVEL_DB_SPL + 1, _LEVEL_STEP_DB)
        below[1:] -= self._rng.integers(_LEVEL_STEP_DB)
        self.levels_db_spl = highest[:, None] - below
        climb_db_spl = np.minimum(highest[:, None] + _CLIMB_DB, reachable[:, None])
        gains = np.maximum(outlook.gains(np.hstack([climb_db_spl, self.levels_db_spl])), _LEAST_GAIN)
        above, self.gains = np.hsplit(gains, [len(_CLIMB_DB)])
        if answers:  # the first tone should not always be the loudest
            # The loudest tone allowed opens those above it, so it is worth the mean gain of the best climb.
            climbs = (self.gains[:, :1] + above.cumsum(axis=1)) / np.arange(2, len(_CLIMB_DB) + 2)
            self.gains[:, 0] = np.maximum(self.gains[:, 0], climbs.max(axis=1) * (highest < reachable))
        self.gains[(self.levels_db_spl < LOWEST_LEVEL_DB_SPL) | ~wanted[:, None]] = 0
        # Where a narrow range lets boundaries cross, the expected gain is too high and never comes.
        excess = np.maximum(self._played - 1.5 * self._played.mean() - 3, 0) * ~self._unheard
        self.gains *= _CROWDED ** excess[:, None]
        self.gains[deaf, 1:] = 0  # softer tones would only put off the verdict
        # Its neighbours cannot show that a frequency is deaf, so one not yet heard grows more urgent.
        self.gains[self._unheard] *= 1 + (answers / len(highest)) ** 2 / 4


class BayesProcedure(Procedure):
    """With `tones=None`, each ear gets 15 to 19 tones for one frequency and 40 to 55 for ten."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._ears = {name: _Ear(name, settings, self.rules[name], self.rng) for name in settings.ears}

    def _choose(self) -> Tone | None:
        best, chosen = 0.0, None
        for name, ear in self._ears.items():
            if ear.done:
                continue
            scores = ear.gains * self._novelty(ear.levels_db_spl)
            place, step = np.unravel_index(scores.argmax(), scores.shape)
            if scores[place, step] > best:
                best = scores[place, step]
                chosen = Tone(
                    name, self.settings.frequencies_hz[place], float(ear.levels_db_spl[place, step])
                )
        return chosen

    def _novelty(self, levels_db_spl: np.ndarray) -> np.ndarray:
        """A factor for each tone, smaller for one that the listener could expect."""
        factors = np.exp(_CHANCE * self.rng.standard_normal(levels_db_spl.shape))
        if self.trials:
            last = self.trials[-1]
            factors[self.settings.frequencies_hz.index(last.frequency_hz)] *= _SAME_FREQUENCY
            factors[abs(levels_db_spl - last.level_db_spl) < _SAME_LEVEL_DB] *= _SAME_LEVEL
            directions = np.sign(np.diff([trial.level_db_spl for trial in self.trials[-8:]]))[::-1]
            run = np.cumprod(directions == directions[:1]).sum()
            if run > 2:
                onward = np.sign(levels_db_spl - last.level_db_spl) == directions[0]
                factors[onward] *= _SAME_DIRECTION ** (run - 2)
        return factors

    def _learn(self, trial: Trial) -> None:
        self._ears[trial.ear].learn(trial)

    def _expected_tones_left(self) -> int:
        if self.settings.tones:
            return self.settings.tones - len(self.trials)
        return sum(ear.most_tones_left() for ear in self._ears.values())
