"""A simulated screening day: an operator with no computer, and the people in the earphones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tonebox_calibration.transducers import CLINICAL_OFFSET_DB
from tonebox_hil.ears import Percept
from tonebox_hil.emulator import Emulator
from tonebox_hil.listener import Listener
from tonebox_hil.panel import Panel
from tonebox_shared.calibration import Calibration
from tonebox_shared.keypad import BUTTON, ENTER
from tonebox_shared.screening import COULD_NOT_TEST, PASS, REFER

_LONGEST_SWEEP_S = 300
_RESULTS = tuple(result.upper() for result in (PASS, REFER, COULD_NOT_TEST))


@dataclass(frozen=True)
class Audiogram:
    """Clinical thresholds by (ear, Hz). Any that is left out is `elsewhere_db_hl`."""

    calibration: Calibration
    thresholds_db_hl: Mapping[tuple[str, int], float]
    elsewhere_db_hl: float = 0

    def threshold_db_spl(self, ear: str, frequency_hz: float) -> float:
        nearest_hz = round(min(self.calibration.frequencies_hz, key=lambda hz: abs(hz - frequency_hz)))
        level_db_hl = self.thresholds_db_hl.get((ear, nearest_hz), self.elsewhere_db_hl)
        return level_db_hl - CLINICAL_OFFSET_DB + self.calibration.reference_at(nearest_hz)


class Patient(Listener):
    """Holds the response button until `leave`.

    lapse_rate: the share of heard tones that get no press.
    presses_per_s: made at random, whatever plays. With `rhythmic`, they are evenly spaced.
    """

    def __init__(
        self,
        emulator: Emulator,
        thresholds_db_hl: Mapping[tuple[str, int], float] | None = None,
        elsewhere_db_hl: float = 0,
        *,
        lapse_rate: float = 0,
        presses_per_s: float = 0,
        rhythmic: bool = False,
        seed: int | None = None,
    ) -> None:
        hearing = Audiogram(emulator.earphone.calibration(), thresholds_db_hl or {}, elsewhere_db_hl)
        super().__init__(emulator, hearing, seed)
        self._lapse_rate, self._presses_per_s, self._rhythmic = lapse_rate, presses_per_s, rhythmic
        self._next_press_us = emulator.now_us + self._pause_us()

    def _pause_us(self) -> float:
        share = 1 if self._rhythmic else self._rng.exponential()
        return share * 1e6 / self._presses_per_s if self._presses_per_s else np.inf

    def __call__(self, start_us: int, frames: np.ndarray) -> None:
        super().__call__(start_us, frames)
        if self._emulator.now_us >= self._next_press_us:
            self._emulator.press(BUTTON)
            self._next_press_us += self._pause_us()

    def _hears(self, ear: str, tone: Percept) -> bool:
        return super()._hears(ear, tone) and self._rng.random() >= self._lapse_rate

    def leave(self) -> None:
        self._emulator.taps.remove(self)


class Nurse(Panel):
    """Works the box by its display alone. Takes the listening check whenever the box asks."""

    def __init__(self, emulator: Emulator, threshold_db_hl: float = -5, seed: int | None = None) -> None:
        """threshold_db_hl: the nurse's own, in this room."""
        super().__init__(emulator)
        self.threshold_db_hl, self._seed = threshold_db_hl, seed
        self.checks = 0
        self.seconds = 0.0  # that the last person took, from the first Enter to the result

    def begin(self, protocol: str = "child") -> None:
        """From the box's first menu, in a new room."""
        self.pick("Screening")
        self.pick(protocol.capitalize())
        if self.shows("Same room"):
            self.pick("No")
        self.check_if_asked()

    def check_if_asked(self) -> None:
        if self.wait_for("Listening check", "Person's number") == "Person's number":
            return
        own_ears = Patient(self.emulator, elsewhere_db_hl=self.threshold_db_hl, seed=self._seed)
        self.press(ENTER)
        if self.wait_for("Check passed", "Check FAILED", seconds=_LONGEST_SWEEP_S) == "Check passed":
            self.press(ENTER)
        else:
            self.pick("Screen anyway")
        own_ears.leave()
        self.checks += 1

    def start(self, person: str) -> None:
        self.wait_for("Person's number")
        self.enter(person)
        self.wait_for("Enter: start")
        self.press(ENTER)

    def screen(self, person: str, patient: Patient | None = None) -> str:
        """The result that the box shows for whoever listens. `patient` leaves afterwards."""
        self.start(person)
        start_us = self.emulator.now_us
        while (
            shown := self.wait_for("Enter: rescreen", *_RESULTS, seconds=_LONGEST_SWEEP_S)
        ) not in _RESULTS:
            self.press(ENTER)
        self.seconds = (self.emulator.now_us - start_us) / 1e6
        if patient:
            patient.leave()
        self.press(ENTER)
        self.check_if_asked()
        return shown.lower()
