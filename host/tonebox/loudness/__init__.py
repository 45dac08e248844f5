"""Categorical loudness scaling: procedures that choose tones, and fits of the ratings."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import Any

from tonebox.loudness.fits import Fit
from tonebox.loudness.procedure import Procedure
from tonebox.loudness.settings import Settings
from tonebox.loudness.trials import Tone, Trial
from tonebox_shared.checks import one_of

__all__ = ["Fit", "Procedure", "Settings", "Tone", "Trial", "fit", "start"]


def start(procedure: str = "bayes", **settings: Any) -> Procedure:
    one_of("procedure", procedure, ("bayes",))
    return importlib.import_module("tonebox.loudness.bayes").BayesProcedure(Settings(**settings))


def fit(
    trials: Iterable[Trial], method: str = "bayes", *, population: Any = None, audiogram_db_spl: Any = None
) -> Fit:
    one_of("method", method, ("bayes",))
    return importlib.import_module("tonebox.loudness.bayes").BayesFit(trials, population, audiogram_db_spl)
