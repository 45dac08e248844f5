"""What a fit says about one ear and frequency, as the summary, the tables and the charts need it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tonebox.loudness.fits import Fit
from tonebox.loudness.paper.fits import CatalogFit
from tonebox.loudness.trials import BOUNDARIES_CU, NOT_HEARD_CU, Trial

THRESHOLD_CU, COMFORTABLE_CU, DISCOMFORT_CU = BOUNDARIES_CU[0], 25, BOUNDARIES_CU[-1]


def level_at(boundaries_db_spl: np.ndarray, cu: float) -> float:
    """The level of the CLS function at a loudness."""
    return float(np.interp(cu, BOUNDARIES_CU, boundaries_db_spl))


@dataclass(frozen=True)
class Growth:
    """The CLS function. `interval_db_spl` is None for a method that has none."""

    ear: str
    frequency_hz: float
    trials: list[Trial]
    boundaries_db_spl: np.ndarray
    extrapolated: np.ndarray
    interval_db_spl: tuple[np.ndarray, np.ndarray] | None
    too_loud_db_spl: float | None

    @property
    def loudest_db_spl(self) -> float:
        return max(trial.level_db_spl for trial in self.trials)

    @property
    def softest_db_spl(self) -> float:
        return min(trial.level_db_spl for trial in self.trials)

    @property
    def heard(self) -> bool:
        return any(trial.cu != NOT_HEARD_CU for trial in self.trials)

    @property
    def dynamic_range_db(self) -> float:
        return float(self.boundaries_db_spl[-1] - self.boundaries_db_spl[0])

    @property
    def is_range_measured(self) -> bool:
        return self.is_measured(THRESHOLD_CU) and self.is_measured(DISCOMFORT_CU)

    def level_db_spl(self, cu: float) -> float:
        return level_at(self.boundaries_db_spl, cu)

    def is_measured(self, cu: float) -> bool:
        if cu in BOUNDARIES_CU:
            return not self.extrapolated[BOUNDARIES_CU.index(cu)]
        return self.softest_db_spl <= self.level_db_spl(cu) <= self.loudest_db_spl

    def measured_db_spl(self, cu: float) -> float | None:
        return round(self.level_db_spl(cu), 1) if self.is_measured(cu) else None


def growths(fit: Fit, ear: str) -> list[Growth]:
    return [
        Growth(
            ear,
            f,
            fit.groups[ear, f],
            fit.boundaries(f, ear),
            fit.extrapolated(f, ear),
            fit.interval(f, ear) if fit.method == "bayes" else None,
            fit.too_loud_db_spl(f, ear),
        )
        for f in fit.frequencies_hz(ear)
    ]


def ear_summary(fit: Fit, ear: str) -> dict[str, Any]:
    """JSON values by frequency. A named level, or a range, is None unless it was measured."""
    by_name: dict[str, dict[str, Any]] = {}
    for growth in growths(fit, ear):
        values = {
            "boundaries_db_spl": _listed(growth.boundaries_db_spl),
            "extrapolated": growth.extrapolated.tolist(),
            "threshold_db_spl": growth.measured_db_spl(THRESHOLD_CU),
            "comfortable_db_spl": growth.measured_db_spl(COMFORTABLE_CU),
            "discomfort_db_spl": growth.measured_db_spl(DISCOMFORT_CU),
            "dynamic_range_db": round(growth.dynamic_range_db, 1) if growth.is_range_measured else None,
            "too_loud_db_spl": growth.too_loud_db_spl,
            "loudest_played_db_spl": growth.loudest_db_spl,
        }
        if growth.interval_db_spl:
            values["low_db_spl"], values["high_db_spl"] = map(_listed, growth.interval_db_spl)
        if isinstance(fit, CatalogFit):
            values["misfit"] = round(fit.misfit(growth.frequency_hz, ear), 2)
        for name, value in values.items():
            by_name.setdefault(name, {})[str(growth.frequency_hz)] = value
    return {"ear": ear, "method": fit.method, "tones": sum(t.ear == ear for t in fit.trials), **by_name}


def _listed(levels_db: np.ndarray) -> list[float | None]:
    return [None if np.isnan(level) else round(level, 2) for level in levels_db.tolist()]
