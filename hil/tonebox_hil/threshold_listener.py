"""A simulated person who answers an audiometric procedure directly, for studies of thousands of tests."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tonebox.audiometry import Audiogram, Tone
from tonebox.audiometry.plan import Point
from tonebox.audiometry.procedure import Procedure
from tonebox_calibration.transducers import CLINICAL_OFFSET_DB
from tonebox_shared.presentation import other_ear


@dataclass
class ThresholdListener:
    """thresholds_db_hl: clinical thresholds by (ear, Hz), for both ears.

    noise_db: standard deviation of the threshold from tone to tone.
    false_alarms, lapses: the share of inaudible tones that are answered, and of audible ones that are not.
    interaural_db: what a sound loses on its way to the other inner ear.
    gaps_db: by ear, the part of the loss that is conductive.
    """

    thresholds_db_hl: Mapping[Point, float]
    noise_db: float = 3.5
    false_alarms: float = 0.02
    lapses: float = 0.02
    interaural_db: float = 55
    gaps_db: Mapping[str, float] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(self.seed)

    def hears(self, tone: Tone) -> bool:
        masker_db_hl = -np.inf if tone.masker_db_hl is None else tone.masker_db_hl
        margins_db = []
        for ear in (tone.ear, other_ear(tone.ear)):
            gap_db = self.gaps_db.get(ear, 0)
            losses_db = gap_db, self.interaural_db
            tone_loss_db, masker_loss_db = losses_db if ear == tone.ear else losses_db[::-1]
            quiet_db_hl = self.thresholds_db_hl[ear, tone.frequency_hz] - CLINICAL_OFFSET_DB - gap_db
            margins_db.append(
                tone.level_db_hl - tone_loss_db - max(quiet_db_hl, masker_db_hl - masker_loss_db)
            )
        audible = max(margins_db) > self._rng.normal(0, self.noise_db)
        return bool(self._rng.random() < (1 - self.lapses if audible else self.false_alarms))

    def take(self, test: Procedure) -> Audiogram:
        """Answer every tone of a test."""
        while (tone := test.ask()) is not None:
            test.tell(self.hears(tone))
        return test.result()
