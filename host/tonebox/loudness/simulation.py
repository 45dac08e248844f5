"""Comparing procedures and lengths on simulated listeners, before a study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tonebox import loudness
from tonebox.loudness.norms import Norms
from tonebox.reports import PALETTE, Chart, Report, Table, new_figure
from tonebox_shared.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOTE = (
    "Simulated listeners are more consistent than real ones, so compare the errors with each other. "
    "Each is the rms over the boundaries up to the maximum level."
)
_USUAL_LENGTHS = {"bayes": (10, 25, 40), "iso": (21, 31), "fixed": (55, 120)}  # for one frequency


class Listener(Protocol):
    def boundaries_db_spl(self, ear: str, frequency_hz: float) -> np.ndarray: ...

    def rate(self, ear: str, frequency_hz: float, level_db_spl: float, rng: np.random.Generator) -> int: ...


@dataclass(frozen=True)
class Design:
    """`tones` is None for the procedure's own length."""

    procedure: str
    method: str
    tones: int | None


@dataclass(frozen=True)
class Outcome:
    """Means over the listeners. Errors are of the true boundaries up to the maximum level.

    worst_tenth_db: the RMSE that one listener in ten exceeds.
    """

    procedure: str
    method: str
    tones: int | None
    mean_tones: float
    rmse_db: float
    standard_error_db: float
    worst_tenth_db: float


def designs(
    procedures: Sequence[str], method: str | None, lengths: Sequence[int], frequencies: int
) -> list[Design]:
    """Each procedure at each length, where 0 is its own. Without lengths, its own and a few usual ones."""
    if any(0 < tones < frequencies for tones in lengths):
        raise InputError(f"{frequencies} frequencies need at least {frequencies} tones")
    chosen = []
    for procedure in dict.fromkeys(procedures):
        is_bayes = procedure == "bayes"
        scale = frequencies**0.4 if is_bayes else frequencies  # only bayes shares across frequencies
        usual = [*(round(tones * scale) for tones in _USUAL_LENGTHS[procedure]), 0]
        fitted_by = method or ("bayes" if is_bayes else "catalog")
        chosen += [Design(procedure, fitted_by, tones or None) for tones in lengths or usual]
    return chosen


def simulate(
    design: Design,
    listeners: Sequence[Listener],
    frequencies_hz: Sequence[float],
    max_level_db_spl: float,
    norms: Norms,
    seed: int,
) -> Outcome:
    """Test the right ear of each listener."""
    lengths, errors_db = [], []
    for number, listener in enumerate(listeners):
        rng = np.random.default_rng([seed, number])
        test = loudness.start(
            design.procedure,
            frequencies_hz=frequencies_hz,
            tones=design.tones,
            max_level_db_spl=max_level_db_spl,
            population=norms.population,
            seed=seed + number,
        )
        while (tone := test.ask()) is not None:
            test.tell(listener.rate(tone.ear, tone.frequency_hz, tone.level_db_spl, rng))
        fit = loudness.fit(test.trials, design.method, catalog=norms.catalog, population=norms.population)
        truth = np.array([listener.boundaries_db_spl(fit.ears[0], f) for f in frequencies_hz])
        error_db = np.array([fit.boundaries(f) for f in frequencies_hz]) - truth
        scored = error_db[(truth <= max_level_db_spl) & np.isfinite(error_db)]
        if len(scored):
            errors_db.append(np.sqrt(np.mean(scored**2)))
        lengths.append(len(test.trials))
    if len(errors_db) < 2:
        raise InputError(f'"{design.method}" found no boundary to score: raise the maximum or the tones')
    spread_db = np.std(errors_db, ddof=1) / np.sqrt(len(errors_db))
    figures = (np.mean(lengths), np.mean(errors_db), spread_db, np.quantile(errors_db, 0.9))
    return Outcome(
        design.procedure, design.method, design.tones, *(round(float(figure), 2) for figure in figures)
    )


def table(outcomes: Sequence[Outcome]) -> tuple[list[str], list[list[str]]]:
    """Column names and rows."""
    rows = [
        [o.procedure, o.method, str(o.tones or "own"), f"{o.mean_tones:.0f}"]
        + [f"{error_db:.1f}" for error_db in (o.rmse_db, o.worst_tenth_db)]
        for o in sorted(outcomes, key=lambda outcome: (outcome.procedure, outcome.mean_tones))
    ]
    return ["Procedure", "Fit", "Length", "Tones", "Mean error (dB)", "Worst tenth (dB)"], rows


def report(outcomes: Sequence[Outcome], listeners: int, frequencies_hz: Sequence[float]) -> Report:
    about = {
        "Simulated listeners": str(listeners),
        "Frequencies (Hz)": ", ".join(f"{f:g}" for f in frequencies_hz),
    }
    chart = Chart(_chart(outcomes), "Mean error over the listeners, with its standard error.")
    return Report("Loudness procedures compared", [chart, Table(*table(outcomes), NOTE)], about=about)


def _chart(outcomes: Sequence[Outcome]) -> Figure:
    """Error over length, a line for each procedure and method."""
    figure = new_figure()
    axes = figure.subplots()
    lines: dict[str, list[Outcome]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.mean_tones):
        lines.setdefault(f"{outcome.procedure} tones, {outcome.method} fit", []).append(outcome)
    for colour, (name, line) in zip(PALETTE, sorted(lines.items()), strict=False):
        tones, rmse_db = [o.mean_tones for o in line], [o.rmse_db for o in line]
        axes.errorbar(
            tones, rmse_db, [o.standard_error_db for o in line], color=colour, marker="o", label=name
        )
    axes.set(xlabel="Tones", ylabel="Error of the boundaries (dB rms)", xlim=(0, None), ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=len(lines))
    return figure
