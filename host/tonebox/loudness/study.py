"""Fitting every listener and run of a file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tonebox import loudness
from tonebox.loudness.files import Sitting
from tonebox.loudness.norms import Norms
from tonebox.loudness.report import loudness_report, table
from tonebox.loudness.results import ear_summary
from tonebox.loudness.wording import TABLE_NOTE
from tonebox.reports import Block, Heading, Paragraph, Report, Table

_MOST_CHARTED = 6


@dataclass
class Study:
    sittings: Sequence[Sitting]
    method: str
    norms: Norms

    def fits(self) -> Iterator[tuple[Sitting, loudness.Fit]]:
        return ((sitting, self._fit(sitting.trials)) for sitting in self.sittings)

    def summaries(self) -> list[dict[str, Any]]:
        """JSON values for each listener, run and ear."""
        summaries = []
        for sitting in self.sittings:
            for ear in dict.fromkeys(trial.ear for trial in sitting.trials):
                fit = self._fit([trial for trial in sitting.trials if trial.ear == ear])
                summaries.append(
                    {"listener": sitting.listener, "run": sitting.run, **ear_summary(fit, ear)}
                    | {"ear": ear if sitting.ears_known else None}
                    | {"simulated": sitting.simulated, "warnings": fit.warnings}
                )
        return summaries

    def report(self, source: str) -> Report:
        """In full for one listener and run; with the main chart for up to six; and else tables alone."""
        about, blocks = {"File": source}, list[Block]()
        for sitting, fit in self.fits():
            warnings = [*sitting.notices, *fit.warnings]
            if len(self.sittings) == 1:
                whole = loudness_report(fit, self.norms.normal, name_ears=sitting.ears_known)
                labels = {"Listener": sitting.listener, "Run": sitting.run}
                return Report(
                    whole.title, whole.blocks, warnings, about | {k: v for k, v in labels.items() if v}
                )
            blocks += [Heading(sitting.name), *(Paragraph(f"Warning. {warning}") for warning in warnings)]
            if len(self.sittings) <= _MOST_CHARTED:
                blocks += loudness_report(
                    fit, self.norms.normal, name_ears=sitting.ears_known, brief=True
                ).blocks
            else:
                blocks.append(Table(*table(fit, sitting.ears_known), TABLE_NOTE))
        hint = "For the full report of one listener and run, fit the file with --listener and --run."
        return Report("Loudness growth", [*blocks, Paragraph(hint, note=True)], about=about)

    def _fit(self, trials: Sequence[loudness.Trial]) -> loudness.Fit:
        return loudness.fit(trials, self.method, catalog=self.norms.catalog, population=self.norms.population)
