"""The people in the records."""

import sqlite3
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tonebox.records.damaged import erase_damaged
from tonebox.records.database import Database, kept_copies
from tonebox.records.model import Person, checked_id, checked_text
from tonebox_shared.errors import InputError

_COLUMNS = "id, name, birth_date, group_name, notes"
_MOST_SEARCH_WORDS = 10
# Letters that Unicode does not take apart into a base and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _store(connection: sqlite3.Connection, person: Person) -> None:
    search_text = _folded(f"{person.name} {person.id} {person.group}".strip())
    connection.execute(
        "INSERT INTO people VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE"
        " SET name = ?2, birth_date = ?3, group_name = ?4, notes = ?5, search_text = ?6",
        (person.id, person.name, person.birth_date, person.group, person.notes, search_text),
    )


class People(Database):
    def find_person(self, person_id: str) -> Person | None:
        rows = self._query(f"SELECT {_COLUMNS} FROM people WHERE id = ?", [checked_id(person_id)])
        return Person(*rows[0]) if rows else None

    def person(self, person_id: str) -> Person:
        if person := self.find_person(person_id):
            return person
        raise InputError(f"there is no person with the ID {person_id}: see `tonebox people list`")

    def people(self, search: str = "", limit: int | None = None) -> list[Person]:
        """Those whose ID, name or group hold every word of `search`, whatever the case and accents.

        In order of name, but someone whose ID is `search` itself comes first.
        """
        search = checked_text("a search", search, 200)
        words = _folded(search).replace(",", " ").split()[:_MOST_SEARCH_WORDS]
        rows = self._query(f"SELECT {_COLUMNS} FROM people WHERE id = ?", [search])
        rows += self._query(
            f"SELECT {_COLUMNS} FROM people WHERE id != ? {'AND instr(search_text, ?) ' * len(words)}"
            "ORDER BY search_text LIMIT ?",
            [search, *words, -1 if limit is None else limit],
        )
        return [Person(*row) for row in rows[:limit]]

    def add_person(self, person: Person) -> None:
        """Refuses an ID that is in use."""
        with self._transaction() as connection:
            if self.find_person(person.id):
                raise InputError(f"the ID {person.id} is in use: choose another, or edit that person")
            _store(connection, person)

    def edit_person(self, person_id: str, **changes: str) -> Person:
        """Change `name`, `birth_date`, `group` or `notes`. An empty text clears one."""
        with self._transaction() as connection:
            known = self.person(person_id)
            person = replace(known, id=known.id, **changes)
            _store(connection, person)
        return person

    def import_people(self, people: Iterable[Person]) -> tuple[int, int]:
        """Add new people and update known ones, all or nothing. Gives how many were added, and changed.

        An empty field changes nothing. A known ID under another name or birth date is refused, since it
        would hand one person's tests to another.
        """
        added = changed = 0
        with self._transaction() as connection:
            for person in people:
                known = self.find_person(person.id)
                merged = _merged(known, person) if known else person
                if merged != known:
                    _store(connection, merged)
                    added, changed = added + (known is None), changed + (known is not None)
        return added, changed

    def delete_person(self, person_id: str) -> list[Path]:
        """Erase a person and their tests for good, here and in what a restore or a sync set aside.

        Gives the files that may still hold them: damaged ones, and those with someone else under this ID.
        """
        person = self.person(person_id)
        left = erase_damaged(self.path.parent, person.id)
        for path in kept_copies(self.path):
            try:
                with People(path) as copy:
                    if known := copy.find_person(person.id):
                        _merged(known, person)  # refuses another name or birth date
                        copy._erase(person.id)
            except InputError:
                left.append(path)
        self._erase(person.id)
        return left

    def _erase(self, person_id: str) -> None:
        with self._transaction() as connection:
            connection.execute("DELETE FROM people WHERE id = ?", [person_id])  # their tests cascade
        self._query("VACUUM")  # rebuilds the file, so that no stale copy lingers in a half-empty page

    def _known(self, person_id: str | None) -> str | None:
        """Inside a transaction: the ID as it is stored, after adding it if it is new."""
        if person_id is None:
            return None
        if not self.find_person(person_id):
            _store(self._connection, Person(person_id))
        return checked_id(person_id)


def _merged(known: Person, listed: Person) -> Person:
    for label, old, new in [
        ("name", known.name, listed.name),
        ("birth date", known.birth_date, listed.birth_date),
    ]:
        if old and new and _words(old) != _words(new):
            raise InputError(
                f"the ID {known.id} has the {label} {old} in the records but {new} in the list: "
                "correct one of them, or use another ID; nobody was imported"
            )
    return replace(known, **{name: value for name, value in vars(listed).items() if value})


def _words(text: str) -> list[str]:
    return sorted(_folded(text).replace(",", " ").split())
