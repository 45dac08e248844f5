"""The report of a loudness test."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from tonebox.loudness import charts, wording
from tonebox.loudness.fits import Fit
from tonebox.loudness.norms import NormalRange, shipped_normal_range
from tonebox.loudness.results import Growth, growths
from tonebox.reports import Block, Chart, Facts, Heading, Paragraph, Report, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_FOR_CONTOURS = 3
_METHODS = {
    "bayes": "a Bayesian model that starts from other people's results and shares what it learns across "
    "frequencies",
    "catalog": "the most likely entry of a catalog of listeners (Trevino, Jesteadt and Neely, 2016)",
    "median": "the median level of each rating",
    "mcpf": "ten logistic curves fitted to this listener alone",
}
_TERMS = (
    "The threshold is the level that is heard half of the time. The comfortable level is the one rated "
    "“medium”, and the uncomfortable level is where “very loud” turns into “too loud”. The dynamic range "
    "runs from the threshold to that turn. The normal range is two standard deviations either side of the "
    "mean of people with normal thresholds, who were tested with other earphones."
)


def loudness_report(
    fit: Fit, normal: NormalRange | None = None, *, name_ears: bool = True, brief: bool = False
) -> Report:
    """normal: None is the range that ships with tonebox. brief: without the detail."""
    normal = normal or shipped_normal_range()
    by_ear = [growths(fit, ear) for ear in fit.ears]
    every = [growth for ear in by_ear for growth in ear]
    is_profile = _is_profile(by_ear)
    blocks: list[Block] = [] if brief and len(every) > 1 else [Facts(wording.headlines(every))]
    caption = (
        "Equal-loudness contours: the level at which each frequency sounds soft, medium or loud."
        if is_profile
        else "How loudness grows with level."
    )
    blocks.append(Chart(main_chart(fit, normal, name_ears), caption))
    if not brief:
        blocks.append(Heading("What it means"))
    if fit.warnings:
        blocks.append(Paragraph("Read this with the warnings in mind: the test may need to be repeated."))
    for ear in by_ear:
        blocks.append(
            Paragraph(f"{ear[0].ear.capitalize()} ear. " * name_ears + wording.findings(ear, normal))
        )
    if len(every) > 1:
        blocks.append(Table(*table(fit, name_ears), wording.TABLE_NOTE))
    if not brief:
        blocks += [Heading("In detail"), *_details(fit, by_ear, normal, name_ears)]
        method = f"From {len(fit.trials)} ratings on the scale of ISO 16832, by {_METHODS[fit.method]}."
        blocks.append(Paragraph(f"{_TERMS} {method}", note=True))
    return Report("Loudness profile" if is_profile else "Loudness growth", blocks, fit.warnings)


def main_chart(fit: Fit | None, normal: NormalRange | None = None, name_ears: bool = True) -> Figure:
    """Contours for three frequencies or more, and else the CLS function. Empty axes without a fit."""
    normal = normal or shipped_normal_range()
    by_ear = [growths(fit, ear) for ear in fit.ears] if fit else []
    if _is_profile(by_ear):
        return charts.contour_chart(by_ear, normal, name_ears)
    return charts.growth_chart([growth for ear in by_ear for growth in ear], normal, name_ears)


def table(fit: Fit, name_ears: bool = True) -> tuple[list[str], list[list[str]]]:
    """Column names and rows: the named levels of each ear and frequency."""
    names_ear = name_ears and len(fit.ears) > 1
    rows = [
        [f"{ear}, " * names_ear + f"{growth.frequency_hz} Hz", *wording.cells(growth)]
        for ear in fit.ears
        for growth in growths(fit, ear)
    ]
    return ["Ear, frequency" if names_ear else "Frequency", *wording.COLUMNS], rows


def _is_profile(by_ear: list[list[Growth]]) -> bool:
    return any(len(ear) >= _FEWEST_FOR_CONTOURS for ear in by_ear)


def _details(fit: Fit, by_ear: list[list[Growth]], normal: NormalRange, name_ears: bool) -> list[Block]:
    blocks: list[Block] = []
    if _is_profile(by_ear):
        every = [growth for ear in by_ear for growth in ear]
        blocks += [
            Chart(
                charts.range_chart(by_ear, normal, name_ears),
                "The room between just heard and too loud. The filled part is what the tones covered.",
            ),
            Chart(charts.growth_chart(every, normal, name_ears), "How loudness grows at each frequency."),
        ]
    if fit.method == "median":
        return blocks
    shown = by_ear[0]
    if len(by_ear) > 1 or _is_profile(by_ear):
        shown = [min(ear, key=lambda growth: abs(math.log(growth.frequency_hz / 1000))) for ear in by_ear]
    caption = (
        "The multi-category psychometric function (MCPF): how likely each rating is at each level. Steep "
        "edges mean consistent ratings. No tone was played in the pale parts."
    )
    return [*blocks, Chart(charts.mcpf_chart(fit, shown, name_ears), caption)]
