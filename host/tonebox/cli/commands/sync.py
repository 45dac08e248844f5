import sys

import click

from tonebox.cli.options import json_option, port_option

_ONCE_OR_EACH = "Give it once for all, or once for each batch."


@click.command("sync")
@click.option("--date", "days", multiple=True, metavar="YYYY-MM-DD", help=f"Or `today`. {_ONCE_OR_EACH}")
@click.option("--place", "places", multiple=True, help=_ONCE_OR_EACH)
@click.option(
    "--prefix",
    "prefixes",
    multiple=True,
    help=f"Goes before each person's number, where schools share numbers. {_ONCE_OR_EACH}",
)
@port_option
@json_option
def command(
    days: tuple[str, ...], places: tuple[str, ...], prefixes: tuple[str, ...], port: str | None, as_json: bool
) -> None:
    """Bring home the results that a box made by itself, then free its store.

    The box has no clock, so without --date this asks for the date and place of each batch: one room's
    screenings, or one sitting's pitch rounds. It is safe to interrupt, and to run again.
    """
    from tonebox.box import Box
    from tonebox.cli.output import print_json, print_text, progress, say
    from tonebox.records import Records
    from tonebox.sync import Sync, past_day

    days = tuple(map(past_day, days))
    imported = []
    with Box(port) as box, Records() as records:
        with progress("Reading the box") as update:
            sync = Sync(box, records, update)
        count = len(sync.batches)
        if count and any(len(given) not in (0, 1, count) for given in (days, places, prefixes)):
            listed = "; ".join(batch.description for batch in sync.batches)
            raise click.UsageError(f"give each option once, or once for each batch: {listed}")
        day = place = ""
        for index, batch in enumerate(sync.batches):
            say(f"Batch {index + 1} of {count}: {batch.description}")
            day = _nth(days, index) or _ask_day(day)
            place = _nth(places, index) if places or days else _ask("Place", place)
            tests = sync.store(batch, day, place, _nth(prefixes, index))
            imported.append({"kind": batch.kind, "day": day, "place": place, "tests": tests})
        sync.free()
    total = sum(len(batch["tests"]) for batch in imported)
    if as_json:
        counts = {"imported": total, "already_imported": sync.already_imported}
        print_json(counts | {"batches": imported, "simulated": box.simulated, "warnings": sync.warnings})
        return
    for warning in sync.warnings:
        say(f"Warning: {warning}")
    news = f"Imported {total} result{'s' * (total != 1)}." if total else "No new results."
    print_text(f"{news} The box's store is empty.")
    for day in dict.fromkeys(str(batch["day"]) for batch in imported if batch["kind"] == "screening"):
        print_text(f"For the referral list: tonebox screen day {day}")


def _nth(given: tuple[str, ...], index: int) -> str:
    return given[index % len(given)] if given else ""


def _ask(question: str, default: str) -> str:
    from tonebox.cli.output import printable

    # Not click.prompt, which writes to standard output even when told not to.
    click.echo(f"  {question}{f' [{printable(default)}]' * bool(default)}: ", err=True, nl=False)
    line = sys.stdin.readline()
    if not line:
        click.echo(err=True)
        raise click.UsageError("the input ended, so the box keeps its results: give --date and --place")
    return line.strip() or default


def _ask_day(default: str) -> str:
    from tonebox.cli.output import say
    from tonebox.sync import past_day
    from tonebox_shared.errors import InputError

    while True:
        try:
            return past_day(_ask("Date (YYYY-MM-DD or today)", default))
        except InputError as error:
            say(f"  {error}")
