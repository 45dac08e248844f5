import click

from tonebox.cli.options import json_option


@click.command("tests")
@click.option("--person", metavar="ID", help="Only this person's.")
@click.option("--kind", help="Only this kind, such as audiogram or loudness.")
@click.option("--day", metavar="YYYY-MM-DD", help="Only this day's.")
@click.option("--limit", type=click.IntRange(0, 10**9), default=50, help="Show this many; 0 shows all.")
@json_option
def command(person: str | None, kind: str | None, day: str | None, limit: int, as_json: bool) -> None:
    """List the stored tests, newest first."""
    from tonebox.cli.listings import print_tests
    from tonebox.cli.output import print_json, say
    from tonebox.records import Records

    with Records() as records:
        tests = records.tests(person, kind, day, limit + 1 if limit else None)
    shown = tests[: limit or None]
    if as_json:
        print_json([vars(test) for test in shown])
    elif shown:
        print_tests(shown)
    else:
        say("No test matches." if person or kind or day else "No tests are stored yet.")
    if len(tests) > len(shown):
        say(f"These are the newest {limit}; --limit 0 shows all.")
