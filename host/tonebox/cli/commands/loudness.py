from pathlib import Path
from typing import Any

import click

from tonebox.cli import options

_PROCEDURE = click.Choice(["bayes", "iso", "fixed"])
_METHOD = click.Choice(["bayes", "catalog", "median", "mcpf"])
_method_option = click.option(
    "--method",
    type=_METHOD,
    default="bayes",
    help="How to fit: `catalog` is the paper's search, and `mcpf` is for fixed-level data.",
)
_catalog_option = click.option(
    "--catalog", type=options.INPUT_FILE, help="A lab's own catalog, from `tonebox catalog build`."
)
_frequency_option = click.option(
    "--frequency",
    "frequencies_hz",
    type=float,
    multiple=True,
    metavar="HZ",
    help="Repeat it for each frequency. Without it, 1000 Hz.",
)
_profile_option = click.option("--profile", is_flag=True, help="Test ten frequencies, from 250 to 8000 Hz.")


@click.group("loudness")
def command() -> None:
    """Measure how loudness grows with level."""


@command.command()
@_frequency_option
@_profile_option
@click.option("--ear", type=click.Choice(["right", "left", "both"]), default="right")
@click.option(
    "--procedure",
    type=_PROCEDURE,
    default="bayes",
    help="Tones for one frequency: about 15 with bayes, 41 with iso, 450 with fixed.",
)
@_method_option
@click.option("--tones", type=int, help="In all. Without it, the procedure's own length.")
@click.option("--repeats", type=int, default=20, help="Of each level, with --procedure fixed.")
@click.option("--start-level", type=float, default=65, metavar="DB_SPL", help="Lower it for a sensitive ear.")
@click.option("--max-level", type=float, metavar="DB_SPL", help="Without it, the most that the box plays.")
@click.option(
    "--audiogram",
    metavar="FILE|latest",
    help="Start from thresholds: a table (ear, frequency_hz, threshold_db_hl), or the person's latest test.",
)
@_catalog_option
@options.running_options
def run(
    frequencies_hz: tuple[float, ...],
    profile: bool,
    ear: str,
    start_level: float,
    max_level: float | None,
    audiogram: str | None,
    catalog: Path | None,
    person: str | None,
    port: str | None,
    **settings: Any,
) -> None:
    """Test a listener, who rates tones on the keys of the box."""
    from tonebox.cli.operate import run_test
    from tonebox.loudness.files import read_audiogram_db_hl, read_catalog
    from tonebox.loudness.kind import latest_audiogram_db_hl
    from tonebox.records import Records

    if audiogram == "latest":
        with Records() as records:
            simulated = (port or "").startswith("emulator")
            settings["audiogram_db_hl"] = latest_audiogram_db_hl(records, person, simulated)
    elif audiogram:
        settings["audiogram_db_hl"] = read_audiogram_db_hl(audiogram)
    settings |= {
        "frequencies_hz": _chosen_hz(frequencies_hz, profile),
        "ears": ear,
        "start_level_db_spl": start_level,
        "max_level_db_spl": max_level,
        "catalog": read_catalog(catalog).fields() if catalog else None,
    }
    run_test("loudness", port=port, person=person, **settings)


@command.command()
@click.argument("file", type=options.INPUT_FILE)
@_method_option
@_catalog_option
@click.option("--listener", help="Fit only this listener of the file.")
@click.option("--run", "run_label", help="Fit only this run.")
@options.report_option
@options.json_option
def fit(
    file: Path,
    method: str,
    catalog: Path | None,
    listener: str | None,
    run_label: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Fit the ratings in a table.

    FILE has the columns frequency_hz, level_db_spl and cu, and optionally listener, ear and run.
    """
    from tonebox.cli.output import print_json, print_table, print_text, say
    from tonebox.loudness import wording
    from tonebox.loudness.files import read_catalog, read_trials
    from tonebox.loudness.norms import shipped
    from tonebox.loudness.report import table
    from tonebox.loudness.study import Study
    from tonebox.reports import write_report

    study = Study(
        read_trials(file, listener, run_label), method, read_catalog(catalog) if catalog else shipped()
    )
    if report:
        write_report(study.report(file.name), report)
        say(f"Report: {report}")
    if as_json:
        print_json(study.summaries())
        return
    for sitting, fitted in study.fits():
        print_table(*table(fitted, sitting.ears_known), title=sitting.name)
        print_text("".join(f"! {warning}\n" for warning in [*sitting.notices, *fitted.warnings]))
    print_text(wording.TABLE_NOTE)


@command.command()
@_frequency_option
@_profile_option
@click.option("--procedure", "procedures", type=_PROCEDURE, multiple=True, default=["bayes", "iso"])
@click.option("--method", type=_METHOD, help="Without it, bayes for bayes, and catalog for the others.")
@click.option(
    "--tones",
    "lengths",
    type=click.IntRange(min=0),
    multiple=True,
    help="Repeat it for each length; 0 is the procedure's own. Without it, its own and a few others.",
)
@click.option("--listeners", type=click.IntRange(2, 1000), default=24)
@click.option(
    "--hearing",
    type=click.Choice(["normal", "sloping", "recruitment", "hyperacusis"]),
    multiple=True,
    help="Repeat it for each kind of listener. Without it, all four.",
)
@click.option("--max-level", type=float, default=105, metavar="DB_SPL")
@_catalog_option
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option(
    "--report", "--plot", "report", type=options.REPORT_FILE, help="Write the plot here (.html or .pdf)."
)
@options.json_option
def simulate(
    frequencies_hz: tuple[float, ...],
    profile: bool,
    procedures: tuple[str, ...],
    method: str | None,
    lengths: tuple[int, ...],
    listeners: int,
    hearing: tuple[str, ...],
    max_level: float,
    catalog: Path | None,
    seed: int,
    report: Path | None,
    as_json: bool,
) -> None:
    """Compare procedures and lengths on simulated listeners."""
    from tonebox.cli.output import print_json, print_table, print_text, progress, say
    from tonebox.loudness import simulation
    from tonebox.loudness.files import read_catalog
    from tonebox.loudness.norms import shipped
    from tonebox.reports import write_report
    from tonebox_hil.loudness_models import varied_models

    chosen_hz = _chosen_hz(frequencies_hz, profile)
    designs = simulation.designs(procedures, method, lengths, len(chosen_hz))
    people = varied_models(listeners, seed, hearing)
    norms = read_catalog(catalog) if catalog else shipped()
    outcomes = []
    with progress("Designs", len(designs)) as update:
        for design in designs:
            outcomes.append(simulation.simulate(design, people, chosen_hz, max_level, norms, seed))
            update(len(outcomes))
    if report:
        write_report(simulation.report(outcomes, listeners, chosen_hz), report)
        say(f"Report: {report}")
    if as_json:
        print_json({"simulated": True, "listeners": listeners, "outcomes": [vars(o) for o in outcomes]})
    else:
        print_table(*simulation.table(outcomes))
        print_text(simulation.NOTE)


def _chosen_hz(frequencies_hz: tuple[float, ...], profile: bool) -> list[float]:
    from tonebox.loudness.settings import PROFILE_FREQUENCIES_HZ

    return sorted({*frequencies_hz, *(PROFILE_FREQUENCIES_HZ if profile else ())}) or [1000]
