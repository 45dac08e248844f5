"""Stored tests on the command line: choosing them, and listing them."""

from collections.abc import Sequence

from tonebox.cli.output import print_table
from tonebox.records import Listing, Records
from tonebox_shared.errors import InputError


def matching_ids(
    records: Records,
    person: str | None = None,
    kind: str | None = None,
    day: str | None = None,
    newest_only: bool = False,
) -> list[int]:
    """Oldest first, and at least one."""
    tests = records.tests(person, kind, day, 1 if newest_only else None)
    if not tests:
        raise InputError("no stored test matches: see `tonebox tests`")
    return [test.id for test in reversed(tests)]


def print_tests(tests: Sequence[Listing]) -> None:
    print_table(
        ["Test", "When", "Kind", "Person", "Answers", "Status"],
        [
            [
                test.id,
                test.when,
                test.kind,
                f"{test.name} ({test.person})" if test.name else test.person,
                test.answers,
                f"{test.status}, simulated" if test.simulated else test.status,
            ]
            for test in tests
        ],
    )
