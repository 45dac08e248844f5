"""The fits that treat each ear and frequency by itself: median, catalog search, and a free MCPF."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tonebox.loudness.fits import Fit
from tonebox.loudness.paper.catalog import Catalog
from tonebox.loudness.paper.mcpf import Mcpf, fit_mcpf
from tonebox.loudness.trials import CATEGORIES_CU, Trial, levels_and_categories, uses_only_labelled_keys
from tonebox_shared.errors import InputError

FEWEST_FOR_MCPF = 30
_FEWEST_RATINGS = 10
_LEAST_CORRELATION = 0.45
_POOR_MISFIT = 2.8
_MISSED_DISCOMFORT_DB = 15


class _SeparateFit(Fit):
    def __init__(self, trials: Iterable[Trial], fewest: int = _FEWEST_RATINGS) -> None:
        super().__init__(trials)
        few = f'The "{self.method}" fit needs {fewest} ratings of a frequency, and has fewer'
        self._warn([place for place, group in self.groups.items() if len(group) < fewest], few)
        for is_doubtful, reason in (
            (_looks_random, "The ratings hardly rise with level, as if they were random,"),
            (uses_only_labelled_keys, "The keys between the labelled ones were hardly used"),
        ):
            self._warn([place for place, group in self.groups.items() if is_doubtful(group)], reason)

    def _warn(self, places: list[tuple[str, float]], reason: str) -> None:
        """One warning for all the ears and frequencies in `places`, if there are any."""
        where = [
            f"{', '.join(map(str, frequencies_hz))} Hz" + f" in the {ear} ear" * (len(self.ears) > 1)
            for ear in self.ears
            if (frequencies_hz := sorted(f for place_ear, f in places if place_ear == ear))
        ]
        if where:
            self.warnings.append(f"{reason} at {' and '.join(where)}.")


def _looks_random(trials: Sequence[Trial]) -> bool:
    levels, categories = levels_and_categories(trials)
    if len(trials) < _FEWEST_RATINGS or not levels.std() or categories.std() < 1:
        return False
    return bool(np.corrcoef(levels, categories)[0, 1] < _LEAST_CORRELATION)


class MedianFit(_SeparateFit):
    """Each boundary lies midway between the median levels of its two ratings; NaN if one was never given."""

    method = "median"

    def _boundaries(self, ear: str, frequency_hz: float) -> np.ndarray:
        levels, categories = levels_and_categories(self.groups.get((ear, frequency_hz), []))
        medians = np.full(len(CATEGORIES_CU), np.nan)
        for category in np.unique(categories):
            medians[category] = np.median(levels[categories == category])
        return (medians[:-1] + medians[1:]) / 2


class _CurveFit(_SeparateFit):
    def __init__(self, trials: Iterable[Trial], find: Callable[[Sequence[Trial]], Mcpf], fewest: int) -> None:
        super().__init__(trials, fewest)
        self._mcpfs = {place: find(group) for place, group in self.groups.items()}

    def mcpf(self, frequency_hz: float, ear: str | None = None) -> Mcpf:
        """The ten curves: `inflections_db_spl`, `slopes` and `lapse`."""
        if (place := (self._ear(ear), frequency_hz)) not in self._mcpfs:
            raise InputError(
                f'{frequency_hz} Hz was not tested: only the "bayes" fit reaches other frequencies'
            )
        return self._mcpfs[place]

    def misfit(self, frequency_hz: float, ear: str | None = None) -> float:
        """Goodness of fit, in standard deviations: about 1 if the curves describe the ratings."""
        return self.mcpf(frequency_hz, ear).misfit(self.groups[self._ear(ear), frequency_hz])

    def _boundaries(self, ear: str, frequency_hz: float) -> np.ndarray:
        return self.mcpf(frequency_hz, ear).inflections_db_spl.copy()

    def _probabilities(self, ear: str, frequency_hz: float, level_db_spl: float) -> np.ndarray:
        return self.mcpf(frequency_hz, ear).probabilities(np.array(level_db_spl))[0]


class CatalogFit(_CurveFit):
    """The maximum-likelihood search of the paper."""

    method = "catalog"

    def __init__(self, trials: Iterable[Trial], catalog: Catalog) -> None:
        super().__init__(trials, catalog.search, _FEWEST_RATINGS)
        self._warn(
            [(ear, f) for ear, f in self.groups if self._is_poor(ear, f)],
            "Poor fit: no entry of the catalog describes this listener",
        )

    def _is_poor(self, ear: str, frequency_hz: float) -> bool:
        # A procedure plays few tones that are "too loud", so the misfit alone can overlook hyperacusis.
        too_loud_db_spl = self.too_loud_db_spl(frequency_hz, ear)
        missed_db = (
            0 if too_loud_db_spl is None else self._boundaries(ear, frequency_hz)[-1] - too_loud_db_spl
        )
        return missed_db > _MISSED_DISCOMFORT_DB or self.misfit(frequency_hz, ear) > _POOR_MISFIT


class McpfFit(_CurveFit):
    """All of an MCPF's parameters, for fixed-level data."""

    method = "mcpf"

    def __init__(self, trials: Iterable[Trial]) -> None:
        super().__init__(trials, fit_mcpf, FEWEST_FOR_MCPF)
