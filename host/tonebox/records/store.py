"""Storing tests as they run, and reading them back."""

import datetime
import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tonebox.files import json_text
from tonebox.records.model import (
    TEST_STATUSES,
    FinishedTest,
    Listing,
    Record,
    Trial,
    checked_day,
    checked_id,
    checked_text,
)
from tonebox.records.people import People
from tonebox_shared.calibration import Calibration
from tonebox_shared.checks import one_of
from tonebox_shared.errors import InputError

if TYPE_CHECKING:
    import filelock

_OUTWAIT_A_LISTING_S = 0.2  # `is_claimed` holds a test's lock for an instant
_DAY = "substr(started_at, 1, 10)"  # as in the index
_LARGEST_ID = 2**63 - 1
_json = partial(json_text, indent=None)


class Records(People):
    """The records at `path`, by default in `home_folder()`. Use it in a `with` block, one per thread.

    Every change is on the disk when its method returns.
    """

    def begin_test(
        self,
        kind: str,
        settings: dict[str, Any],
        box: dict[str, Any],
        calibration: dict[str, Any] | None,
        simulated: bool,
        person: str | None = None,
    ) -> int:
        """Start a "running" test and give its number. A new person's ID is added."""
        now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
        with self._transaction():
            return self._insert_test(
                FinishedTest("", kind, settings, [], box, calibration, simulated, person, "running"), now, ""
            )

    def add_trial(self, test_id: int, tone: int, stimulus: dict[str, Any]) -> int:
        """Store a sound as "presented", before it plays, and give the trial's ID."""
        with self._changing(test_id):
            return self._insert_trial(test_id, Trial(stimulus, status="presented", tone=tone))

    def add_action(self, test_id: int, action: dict[str, Any]) -> int:
        """Store a choice of the operator's in a manual test."""
        with self._changing(test_id):
            return self._insert_trial(test_id, Trial(action, status="action"))

    def settle_trial(
        self, trial_id: int, status: str, answer: Any = None, response: dict[str, Any] | None = None
    ) -> None:
        """Make a presented trial "answered" or "void"; "presented" again only stores the response.

        Without `response`, one that was stored before is kept.
        """
        one_of("a trial's status", status, ("answered", "void", "presented"))
        with self._transaction() as connection:
            changed = connection.execute(
                "UPDATE trials SET status = ?, answer = ?, response = coalesce(?, response)"
                " WHERE id = ? AND status = 'presented'",
                (status, _json(answer), None if response is None else _json(response), trial_id),
            ).rowcount
        if not changed:
            raise InputError(f"trial {trial_id} is not waiting for an answer: it was settled or deleted")

    def undo_last(self, test_id: int) -> bool:
        """Mark the last answer, and the actions after it, "undone". False if there is no answer."""
        with self._changing(test_id) as connection:
            undone = connection.execute(
                "UPDATE trials SET status = 'undone' WHERE test = ?1 AND status IN ('answered', 'action')"
                " AND id >= (SELECT max(id) FROM trials WHERE test = ?1 AND status = 'answered')",
                [test_id],
            )
            return undone.rowcount > 0

    def set_status(self, test_id: int, status: str) -> None:
        one_of("a test's status", status, TEST_STATUSES)
        with self._changing(test_id) as connection:
            connection.execute("UPDATE tests SET status = ? WHERE id = ?", (status, test_id))

    @contextmanager
    def claim(self, test_id: int) -> Iterator[None]:
        """Hold this while running a test, so that nobody else does. A crash lets go of it."""
        if not (lock := self._lock(test_id, _OUTWAIT_A_LISTING_S)):
            raise InputError(f"test {test_id} is being run by another program: stop it there first")
        try:
            yield
        finally:
            lock.release()
        # Removing a lock that another program is about to take is harmless only once the test is over.
        with suppress(OSError, InputError):
            if self.test(test_id).status == "finished":
                self._lock_path(test_id).unlink()

    def is_claimed(self, test_id: int) -> bool:
        if not self._lock_path(test_id).exists():
            return False
        if lock := self._lock(test_id, 0):
            lock.release()
        return not lock

    def _lock_path(self, test_id: int) -> Path:
        return Path(f"{self.path}.test-{test_id}.lock")

    def _lock(self, test_id: int, wait_s: float) -> "filelock.BaseFileLock | None":
        import filelock

        lock = filelock.FileLock(self._lock_path(test_id), mode=0o600, thread_local=False)
        with suppress(filelock.Timeout):
            lock.acquire(wait_s)
        return lock if lock.is_locked else None

    def import_tests(self, tests: Iterable[FinishedTest], day: str, place: str = "") -> list[int]:
        """Store a box's batch, all or nothing, and give the numbers of the tests that were new.

        day: YYYY-MM-DD. A test whose source key was ever imported is passed over.
        """
        day, place = checked_day("the day", day), checked_text("a place", place, 200)
        test_ids = []
        with self._transaction() as connection:
            for test in tests:
                if connection.execute(
                    "INSERT OR IGNORE INTO imported VALUES (?)", [_digest(test.source_key)]
                ).rowcount:
                    test_ids.append(self._insert_test(test, day, place))
        return test_ids

    def is_imported(self, source_key: str) -> bool:
        return bool(self._query("SELECT 1 FROM imported WHERE digest = ?", [_digest(source_key)]))

    def test(self, test_id: int) -> Record:
        kind, person, started_at, status, settings, box, calibration, simulated, place = self._row(test_id)
        rows = self._query(
            "SELECT stimulus, answer, response, status, tone, id FROM trials WHERE test = ? ORDER BY id",
            [test_id],
        )
        fields = json.loads(calibration)
        return Record(
            id=test_id,
            kind=kind,
            settings=json.loads(settings),
            trials=[Trial(*json.loads(f"[{row[0]},{row[1]},{row[2]}]"), *row[3:]) for row in rows],
            started_at=started_at,
            status=status,
            person=person,
            box=json.loads(box),
            calibration=None if fields is None else Calibration.from_fields(fields),
            simulated=bool(simulated),
            place=place,
            person_details=person and self.find_person(person),
            load_earlier=partial(_earlier, self.path, test_id),
        )

    def tests(
        self,
        person: str | None = None,
        kind: str | None = None,
        day: str | None = None,
        limit: int | None = None,
    ) -> list[Listing]:
        """The tests that match, newest first. `day` is YYYY-MM-DD. One whose program died is "paused"."""
        filters = {
            "person": person and checked_id(person),
            "kind": kind,
            _DAY: day and checked_day("day", day),
        }
        filters = {column: value for column, value in filters.items() if value is not None}
        rows = self._query(
            "SELECT tests.id, kind, person, coalesce(name, ''), started_at, status, place,"
            " (SELECT count(*) FROM trials WHERE test = tests.id AND trials.status = 'answered'), simulated"
            " FROM tests LEFT JOIN people ON people.id = person"
            f" WHERE {' AND '.join(f'{column} = ?' for column in filters) or 1}"
            f" ORDER BY {_DAY} DESC, tests.id DESC LIMIT ?",
            [*filters.values(), -1 if limit is None else limit],
        )
        rows = [[*fields, bool(simulated)] for *fields, simulated in rows]
        return [
            replace(test, status="paused")
            if test.status == "running" and not self.is_claimed(test.id)
            else test
            for test in starmap(Listing, rows)
        ]

    def _row(self, test_id: int) -> Any:
        columns = "kind, person, started_at, status, settings, box, calibration, simulated, place"
        if 0 < test_id <= _LARGEST_ID:
            for row in self._query(f"SELECT {columns} FROM tests WHERE id = ?", [test_id]):
                return row
        raise InputError(f"there is no test {test_id}: see `tonebox tests`")

    @contextmanager
    def _changing(self, test_id: int) -> Iterator[sqlite3.Connection]:
        with self._transaction() as connection:
            self._row(test_id)
            yield connection

    def _insert_test(self, test: FinishedTest, started_at: str, place: str) -> int:
        status = one_of("a test's status", test.status, TEST_STATUSES)
        stored = map(_json, (test.settings, test.box, test.calibration))
        values = (test.kind, self._known(test.person), started_at, status, *stored, test.simulated, place)
        test_id = self._insert("INSERT INTO tests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
        for trial in test.trials:
            self._insert_trial(test_id, trial)
        return test_id

    def _insert_trial(self, test_id: int, trial: Trial) -> int:
        stored = map(_json, (trial.stimulus, trial.answer, trial.response))
        values = (test_id, trial.tone, *stored, trial.status)
        return self._insert("INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)

    def _insert(self, sql: str, values: tuple[Any, ...]) -> int:
        row_id = self._connection.execute(sql, values).lastrowid
        assert row_id is not None
        return row_id


def _digest(source_key: str) -> bytes:
    return hashlib.sha256(source_key.encode()).digest()


def _earlier(path: Path, test_id: int) -> list[Record]:
    """On a connection of its own, since a Record may outlive the one that read it, or change threads."""
    with Records(path) as records:
        kind, person, started_at, *_, simulated, _ = records._row(test_id)
        history = records.tests(person, kind) if person else []
        return [
            records.test(test.id)
            for test in reversed(history)
            if test.simulated == simulated and (test.started_at[:10], test.id) < (started_at[:10], test_id)
        ]
