"""`tonebox speech`: tests of speech in noise, and their analysis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tonebox.cli import options

if TYPE_CHECKING:
    from tonebox.reports import Table
    from tonebox.speech import Scores

_factors_option = click.option(
    "--factors", metavar="A,B", help="The columns to compare. Without it, those that every subject meets."
)


def _analysis_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        options.json_option,
        options.report_option,
        click.option("--stored", is_flag=True, help="Analyse all finished speech tests in the records."),
        click.option(
            "--test", "tests", type=int, multiple=True, help="Analyse this stored test; repeatable."
        ),
        click.argument("file", type=options.INPUT_FILE, required=False),
    ):
        function = option(function)
    return function


@click.group("speech")
def command() -> None:
    """Test speech in noise, and analyse the scores."""


@command.command()
@click.argument("material", type=click.Path(exists=True, file_okay=False), required=False)
@click.option(
    "--noise",
    type=click.Path(exists=True, dir_okay=False),
    help="A WAV file. Without it, noise is shaped to the speech.",
)
@click.option(
    "--scoring",
    type=click.Choice(["words", "morphemes", "digits"]),
    help="Without it, digits if the texts are digits, or else words.",
)
@click.option(
    "--list", "lists", multiple=True, help="Play this list in order; repeatable. Without it, a random draw."
)
@click.option(
    "--rule", type=click.Choice(["adaptive", "study-two", "fixed", "interleaved"]), help="[default: adaptive]"
)
@click.option("--sentences", type=int, help="In each track.  [default: 20]")
@click.option(
    "--snr", "snr_db", type=float, help="dB, of the first sentence, or of all if fixed.  [default: 8]"
)
@click.option("--min-snr", "min_snr_db", type=float, help="dB; it bounds the noise.  [default: -20]")
@click.option("--max-snr", "max_snr_db", type=float, help="dB  [default: 30]")
@click.option("--level", "level_db_spl", type=float, help="Of the speech, in dB SPL.  [default: 65]")
@click.option(
    "--keep-levels", is_flag=True, default=None, help="Keep the differences in level between recordings."
)
@click.option("--ear", type=click.Choice(["left", "right", "both"]), help="[default: both]")
@click.option(
    "--rate", "rate_hz", type=click.Choice(["16000", "24000"]), help="Hz, of the clips.  [default: 16000]"
)
@click.option(
    "--condition",
    "labels",
    multiple=True,
    metavar="[FACTOR=]LEVEL",
    help="A label for the analysis; repeatable.",
)
@options.running_options
def run(
    labels: tuple[str, ...], lists: tuple[str, ...], port: str | None, resume: int | None, **settings: Any
) -> None:
    """Find an SRT on the box. MATERIAL is a folder of WAV files with a table of their texts."""
    from tonebox.cli.operate import run_test

    condition = {name or "condition": level for name, _, level in (label.rpartition("=") for label in labels)}
    if len(condition) < len(labels):
        raise click.UsageError("give each factor one level, as in --condition algorithm=A")
    if not settings["material"] and resume is None:
        raise click.UsageError("name the folder of the speech material")
    settings |= {"lists": list(lists) or None, "condition": condition or None}
    with ExitStack() as stack:
        if port == "emulator":
            port = stack.enter_context(_emulator_with_listener(settings, resume))
        run_test("speech", port=port, resume=resume, **settings)


@contextmanager
def _emulator_with_listener(settings: dict[str, Any], resume: int | None) -> Iterator[str]:
    """Gives its URL. The usual simulated listener knows no digits; sentences are the operator's to score."""
    from tonebox.records import Records
    from tonebox.speech.material import Material
    from tonebox_hil.emulator import Emulator
    from tonebox_hil.speech_listener import SpeechListener

    if resume is not None:
        with Records() as records:
            settings = records.test(resume).settings
    material = Material(Path(settings["material"]), settings["scoring"]) if "material" in settings else None
    with Emulator(seed=settings.get("seed")) as emulator:
        if material and material.scoring == "digits":
            SpeechListener(emulator, material, seed=settings["seed"])
        yield emulator.url


@command.command()
@_analysis_options
@_factors_option
def srt(factors: str | None, report: Path | None, as_json: bool, **source: Any) -> None:
    """The SRT of each track: by its last 16 SNRs, by its turns, and by a psychometric fit."""
    from tonebox import speech
    from tonebox.speech.result_tables import srt_table

    scores = _scores(**source)
    tracks = speech.srt(scores, _names(factors))
    fields = {
        "tracks": [t.fields() for t in tracks],
        "simulated": scores.simulated,
        "warnings": scores.warnings,
    }
    _show(fields, [srt_table(tracks)], as_json)
    _write(report, scores, tracks=tracks)


@command.command()
@_analysis_options
@_factors_option
@click.option(
    "--method",
    type=click.Choice(["last16", "turns", "fit"]),
    help="For each SRT. Without it last16, or fit if the SNRs were not adaptive.",
)
@click.option(
    "--unit",
    type=click.Choice(["subject", "paper-tracks"]),
    default="subject",
    help="paper-tracks repeats the paper's error.",
)
def anova(
    factors: str | None, method: str | None, unit: str, report: Path | None, as_json: bool, **source: Any
) -> None:
    """Repeated-measures ANOVA of the SRTs, with up to three factors."""
    from tonebox import speech
    from tonebox.speech.result_tables import anova_tables

    scores = _scores(**source)
    result = speech.anova(scores, _names(factors), method=method, unit=unit)
    _show(result.fields(), anova_tables(result), as_json)
    _write(report, scores, anova=result)


@command.command()
@_analysis_options
@click.option(
    "--terms", help='For mu, nu and tau, such as "snr + gender * algorithm". Without it, snr and each factor.'
)
@click.option("--mu", help="The formula of the mean partial score.")
@click.option("--sigma", default="1", help="The formula of the spread of partial scores.")
@click.option("--nu", help="The formula of the odds of nothing right.")
@click.option("--tau", help="The formula of the odds of everything right.")
@click.option("--subject-effects/--no-subject-effects", default=True, help="On mu, nu and tau.")
@click.option("--select", is_flag=True, help="Drop terms for as long as GAIC falls.")
@click.option("--penalty", type=float, default=2.0, help="Of GAIC, for each degree of freedom.")
@click.option(
    "--bands",
    type=click.Choice(["jackknife", "paper-bootstrap"]),
    default="jackknife",
    help="The paper's are too narrow.",
)
@click.option("--samples", type=int, default=500, help="Of the bootstrap.")
@click.option(
    "--at-snr",
    "at_snr_db",
    type=float,
    help="dB, where scores are compared. Without it, midway between two SRTs.",
)
@options.seed_option
def model(
    file: Path | None,
    tests: tuple[int, ...],
    stored: bool,
    seed: int | None,
    report: Path | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Psychometric curves, by zero-and-one inflated beta regression of every sentence's score."""
    from tonebox import speech
    from tonebox.speech.result_tables import headlines, model_tables

    scores = _scores(file, tests, stored)
    result = speech.model(scores, seed=seed or 0, progress=_with_bar, **choices)
    _show(result.fields(), model_tables(result), as_json, *headlines(result))
    _write(report, scores, model=result)


def _names(factors: str | None) -> list[str] | None:
    return factors.split(",") if factors else None


def _with_bar(samples: range) -> Iterator[int]:
    from tonebox.cli.output import progress

    with progress("Bootstrap", len(samples)) as update:
        for sample in samples:
            yield sample
            update(sample + 1)


def _scores(file: Path | None, tests: tuple[int, ...], stored: bool) -> Scores:
    from tonebox import speech

    if [bool(file), bool(tests), stored].count(True) != 1:
        raise click.UsageError("give a file of scores, or --test, or --stored")
    if file:
        return speech.read_scores(file)
    from tonebox.records import Records

    with Records() as records:
        if stored:
            finished = [test for test in records.tests(kind="speech")[::-1] if test.status == "finished"]
            tests = tuple(test.id for test in [t for t in finished if not t.simulated] or finished)
        return speech.scores_of([records.test(test) for test in tests])


def _show(fields: dict[str, Any], tables: list[Table], as_json: bool, *sentences: str) -> None:
    from tonebox.cli.output import print_json, print_table, print_text, say
    from tonebox.speech.result_tables import SIMULATED

    if as_json:
        print_json(fields)
        return
    for table in tables:
        print_table(table.columns, table.cells(), table.caption)
        print_text()
    for sentence in sentences:
        print_text(sentence)
    for warning in [SIMULATED] * fields["simulated"] + fields["warnings"]:
        say(f"Warning: {warning}")


def _write(path: Path | None, scores: Scores, **results: Any) -> None:
    if path:
        from tonebox.cli.output import say
        from tonebox.reports import write_report
        from tonebox.speech.report import study_report

        write_report(study_report(scores, **results), path)
        say(f"Report: {path}")
