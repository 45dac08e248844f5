import sys
from pathlib import Path

import click

from tonebox.cli.options import OUTPUT_FILE, json_option


@click.command("export")
@click.argument("test_ids", metavar="[TEST]...", type=int, nargs=-1)
@click.option("--person", metavar="ID", help="Every test of this person.")
@click.option("--kind", help="Every test of this kind, such as audiogram or loudness.")
@click.option("--day", metavar="YYYY-MM-DD", help="Every test of this day.")
@click.option("--all", "everything", is_flag=True, help="Every test.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["csv", "json", "fhir"], case_sensitive=False),
    help="By default json for a .json file, and otherwise csv.",
)
@click.option("--out", "-o", type=OUTPUT_FILE, help="Write to this file instead of standard output.")
@json_option
def command(
    test_ids: tuple[int, ...],
    person: str | None,
    kind: str | None,
    day: str | None,
    everything: bool,
    format_name: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Export stored tests as CSV, JSON or FHIR; by default the newest."""
    from tonebox.cli.listings import matching_ids
    from tonebox.cli.output import print_json, print_text, say
    from tonebox.exports import export_text
    from tonebox.files import write_file
    from tonebox.records import Records

    several = bool(person or kind or day or everything)
    suffix = out.suffix.lower() if out else ".json" if as_json else ".csv"
    if test_ids and several:
        raise click.UsageError("give test numbers or --person, --kind, --day and --all, not both")
    if as_json and not out and format_name == "csv":
        raise click.UsageError("--json prints JSON alone: give --out for the CSV")
    if suffix in (".xlsx", ".xls", ".pdf", ".html", ".sqlite"):
        raise click.UsageError(f"an export is not a {suffix} file: end the name with .csv or .json")
    with Records() as records:
        chosen = dict.fromkeys(test_ids) or matching_ids(records, person, kind, day, newest_only=not several)
        tests = [records.test(test_id) for test_id in chosen]
    text = export_text(tests, format_name or ("json" if suffix == ".json" else "csv"))
    if not out:
        if sys.stdout.isatty():
            print_text(text.replace("\r\n", "\n").rstrip())
        else:
            click.echo(text.encode(), nl=False)
        return
    write_file(out, text)
    if as_json:
        print_json({"export": out, "tests": list(chosen)})
    else:
        say(f"Wrote {f'test {tests[0].id}' if len(tests) == 1 else f'{len(tests)} tests'} to {out}")
