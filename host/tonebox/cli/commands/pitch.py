from pathlib import Path
from typing import Any

import click

from tonebox.cli.options import (
    INPUT_FILE,
    OUTPUT_FILE,
    json_option,
    report_option,
    running_options,
)


@click.group("pitch")
def command() -> None:
    """The pitch game: name the frequency of a tone, then study your errors."""


@command.command()
@click.option("--lowest", "lowest_hz", type=int, default=131, metavar="HZ", help="From 125.")
@click.option(
    "--highest", "highest_hz", type=int, default=494, metavar="HZ", help="Up to 8000; harmonic, 1600."
)
@click.option("--tones", type=int, default=20, help="In the round, up to 100.")
@click.option("--spacing", type=click.Choice(["hz", "log"]), default="hz", help="Draw evenly on this scale.")
@click.option("--feedback/--no-feedback", default=True, help="Without it, the round is a test.")
@click.option("--timbre", type=click.Choice(["sine", "harmonic"]), default="sine")
@click.option("--volume", type=int, help="1 to 5. Without it, 3 on a calibrated box and otherwise 1.")
@click.option("--speakers", is_flag=True, help="Use the computer's speakers, and no box.")
@click.option("--csv", "csv_path", type=OUTPUT_FILE, help="Write the round here, as `tone,heard`.")
@running_options
def play(
    speakers: bool,
    csv_path: Path | None,
    port: str | None,
    person: str | None,
    resume: int | None,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Play a round. Answer in Hz or with a note name such as A4; r replays and q quits."""
    from tonebox.box import Box
    from tonebox.cli.operate import run_on, show_result
    from tonebox.cli.output import say
    from tonebox.files import write_csv
    from tonebox.pitch.speakers import Speakers
    from tonebox.records import Records

    if speakers and port:
        raise click.UsageError("give --speakers or --port, not both")
    # Nobody can hear an emulator that this command starts, or reach its keys.
    unseen = (port or "").partition("?")[0] in ("emulator", "emulator://")
    with Speakers() if speakers else Box(port) as box, Records() as records:
        if unseen:
            say("The emulator makes no sound here. To hear the tones, use --speakers or `tonebox console`.")
        settings["keys"] = not (speakers or unseen)
        record = run_on(box, records, "pitch", settings, person, resume, leaving_stops=True)
    if csv_path:
        mark = {"simulated": True} if record.simulated else {}
        rows = [
            {"tone": trial.stimulus["frequency_hz"], "heard": trial.answer} | mark
            for trial in record.answered
        ]
        write_csv(csv_path, rows, ["tone", "heard"])
    show_result(record, report, as_json)


@command.command()
@click.argument("file", type=INPUT_FILE, required=False)
@click.option("--person", metavar="ID", help="Every stored round of this person.")
@click.option("--test", "test_ids", type=int, multiple=True, help="This stored round; may be repeated.")
@report_option
@json_option
def analyse(
    file: Path | None, person: str | None, test_ids: tuple[int, ...], report: Path | None, as_json: bool
) -> None:
    """Find whether errors are steady in Hz or in cents, and any bias.

    FILE has the columns `tone` and `heard` in Hz, and may have `timbre` and `round`. Without it, the stored
    rounds of whoever played last are analysed.
    """
    from tonebox import pitch
    from tonebox.cli.output import print_json, print_text, say
    from tonebox.pitch.words import findings
    from tonebox.records import Records
    from tonebox.reports import write_report

    if sum(map(bool, [file, person, test_ids])) > 1:
        raise click.UsageError("give one of FILE, --person and --test")
    if file:
        answers = pitch.read_answers(file)
    else:
        with Records() as records:
            rounds = [records.test(test_id) for test_id in sorted(set(test_ids))]
            answers = pitch.answers_of(rounds or pitch.stored_rounds(records, person))
    analysis = pitch.analyse(answers)
    if report:
        from tonebox.pitch.report import pitch_report

        write_report(pitch_report(answers, standalone=True), report)
    if as_json:
        print_json(analysis.summary() | ({"report": report} if report else {}))
        return
    print_text(f"{answers.source}: {analysis.n} answers")
    for label, sentence in findings(analysis).items():
        print_text(click.wrap_text(sentence, 100, f"{label:10}", " " * 10))
    for warning in answers.notices + analysis.warnings:
        say(f"Warning: {warning}")
    if report:
        say(f"Wrote the report to {report}")
