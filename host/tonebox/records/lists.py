"""A class or staff list, as people for the records."""

from pathlib import Path

from tonebox.records.model import Person
from tonebox.tables import Table, parse_table, read_table
from tonebox_shared.errors import InputError

_HOLDERS = ("person", "student", "pupil", "employee", "staff", "patient", "subject")
_ALIASES = {
    "id": [*(f"{holder} {word}" for holder in _HOLDERS for word in ("id", "number", "no")), "id number"],
    "name": ["full name", *(f"{holder} name" for holder in _HOLDERS)],
    "first_name": ["given name", "given names", "forename", "first"],
    "last_name": ["family name", "surname", "last"],
    "birth_date": ["date of birth", "dob", "born", "birthday"],
    "group": ["class", "department", "form", "team"],
    "notes": ["note", "comment", "comments", "remarks"],
}
_REQUIRED, _OPTIONAL = ["id"], list(_ALIASES)[1:]


def read_people(path: str | Path, date_order: str | None = None) -> list[Person]:
    """A table with `id`, and any of `name` (or `first_name` and `last_name`), `birth_date`, `group`, `notes`.

    date_order: "dmy" or "mdy", for a list whose dates do not show it.
    """
    return _people(read_table(path, _REQUIRED, _OPTIONAL, _ALIASES), date_order)


def parse_people(content: bytes, source: str, date_order: str | None = None) -> list[Person]:
    """As `read_people`, for a file that is already in memory."""
    return _people(parse_table(content, source, _REQUIRED, _OPTIONAL, _ALIASES), date_order)


def _people(table: Table, date_order: str | None) -> list[Person]:
    if not any(name in table for name in _OPTIONAL) and len(table.columns) > 1:
        raise InputError(f"{table.source} has no column name: it has {', '.join(table.columns)}; rename one")
    ids, names, first_names, last_names, groups, notes = (
        table.texts(name) if name in table else [""] * len(table)
        for name in ("id", "name", "first_name", "last_name", "group", "notes")
    )
    if "last_name" in table and "first_name" not in table:
        names, first_names = first_names, names  # beside a surname, "name" is the given name
    elif "first_name" in table and "last_name" not in table:
        names, last_names = last_names, names
    births = table.dates("birth_date", date_order) if "birth_date" in table else [None] * len(table)
    people: dict[str, tuple[int, Person]] = {}
    for index, born in enumerate(births):
        name = names[index] or _joined(first_names[index], last_names[index])
        try:
            person = Person(ids[index], name, born.isoformat() if born else None, groups[index], notes[index])
        except InputError as error:
            raise table.error(index, str(error)) from None
        if " " in person.id and person == Person(person.id) and len(table.columns) > 1:
            raise table.error(index, f"{person.id!r} looks like a title or a footnote: drop that row")
        first_index, first = people.setdefault(person.id, (index, person))
        if first != person:
            first_row = table.row_number(first_index)
            raise table.error(index, f"the ID {person.id} is also in row {first_row}: give each their own")
    return [person for _, person in people.values()]


def _joined(first: str, last: str) -> str:
    """Either may already be the full name."""
    if set(first.split()) < set(last.replace(",", " ").split()):
        return last
    return first if set(last.split()) < set(first.replace(",", " ").split()) else f"{first} {last}"
