"""Categorical loudness scaling: procedures that choose tones, and fits of the ratings."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tonebox.loudness.fits import Fit
from tonebox.loudness.norms import shipped
from tonebox.loudness.paper.catalog import Catalog
from tonebox.loudness.paper.fits import CatalogFit, McpfFit, MedianFit
from tonebox.loudness.paper.procedures import FixedProcedure, IsoProcedure
from tonebox.loudness.procedure import Procedure
from tonebox.loudness.settings import Audiogram, Settings, checked_audiogram
from tonebox.loudness.trials import Tone, Trial
from tonebox_shared.checks import one_of

if TYPE_CHECKING:
    from tonebox.loudness.bayes import Population

__all__ = ["METHODS", "PROCEDURES", "Fit", "Procedure", "Settings", "Tone", "Trial", "fit", "start"]

PROCEDURES = ("bayes", "iso", "fixed")
METHODS = ("bayes", "catalog", "median", "mcpf")


def start(procedure: str = "bayes", **settings: Any) -> Procedure:
    """Begin a test. The keywords are those of `Settings`.

    procedure: "bayes" plays the most useful tone next; "iso" three rounds of ten levels; "fixed" every
        5 dB, 20 times.
    """
    if one_of("procedure", procedure, PROCEDURES) == "bayes":
        from tonebox.loudness.bayes import BayesProcedure

        return BayesProcedure(Settings(**settings))
    return (IsoProcedure if procedure == "iso" else FixedProcedure)(Settings(**settings))


def fit(
    trials: Iterable[Trial],
    method: str = "bayes",
    *,
    catalog: Catalog | None = None,
    population: Population | None = None,
    audiogram_db_spl: Audiogram | None = None,
) -> Fit:
    """Estimate loudness growth from one listener's trials, of any procedure.

    method: "bayes" uses `population` and `audiogram_db_spl`; "catalog" searches `catalog`; "median" takes
        the median level of each rating; "mcpf" fits all ten curves freely, to fixed-level data.
    catalog, population: None is the one that ships with tonebox.
    """
    if one_of("method", method, METHODS) == "bayes":
        from tonebox.loudness.bayes import BayesFit

        return BayesFit(trials, population, checked_audiogram(audiogram_db_spl))
    if method == "catalog":
        return CatalogFit(trials, catalog or shipped().catalog)
    return MedianFit(trials) if method == "median" else McpfFit(trials)
