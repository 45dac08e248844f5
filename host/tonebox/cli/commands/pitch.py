from pathlib import Path

import click

from tonebox.cli.options import INPUT_FILE, json_option, report_option


@click.group("pitch")
def command() -> None:
    """The pitch game: name the frequency of a tone, then study your errors."""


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
    from tonebox.reports import check_report_path, write_report

    if sum(map(bool, [file, person, test_ids])) > 1:
        raise click.UsageError("give one of FILE, --person and --test")
    if report:
        check_report_path(report)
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
