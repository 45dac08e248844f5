"""What the records hold."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tonebox_shared.calibration import Calibration
from tonebox_shared.errors import InputError

TEST_STATUSES = ("running", "paused", "finished", "stopped")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
_OLDEST_BIRTH = "1890-01-01"


def checked_text(name: str, text: str, longest: int) -> str:
    """Without control codes or spaces around it, and with accents composed, so that like equals like."""
    if not isinstance(text, str) or len(text) > longest:
        raise InputError(f"{name} must be text of up to {longest} characters")
    return unicodedata.normalize("NFC", _NOT_TEXT.sub("", text).strip())


def checked_id(person_id: str) -> str:
    person_id = checked_text("a person's ID", person_id, 64)
    if not person_id or not person_id.isprintable():
        raise InputError("a person's ID must be 1 to 64 printable characters")
    return person_id


def checked_day(name: str, day: str) -> str:
    try:
        return datetime.date.fromisoformat(day.strip()).isoformat()
    except (AttributeError, ValueError):
        raise InputError(f"{name} {day!r} is not a date: write it as YYYY-MM-DD") from None


@dataclass
class Person:
    """Checked on creation. The ID is text, so 007 and 7 are two people. `birth_date` is YYYY-MM-DD."""

    id: str
    name: str = ""
    birth_date: str | None = None
    group: str = ""
    notes: str = ""

    def __post_init__(self) -> None:
        self.id = checked_id(self.id)
        self.name = " ".join(checked_text("a name", self.name, 200).split())
        self.group = " ".join(checked_text("a group", self.group, 200).split())
        self.notes = checked_text("notes", self.notes, 10_000)
        self.birth_date = checked_day("birth date", self.birth_date) if self.birth_date else None
        if self.birth_date and not _OLDEST_BIRTH <= self.birth_date <= datetime.date.today().isoformat():
            raise InputError(f"birth date {self.birth_date} is out of range: use {_OLDEST_BIRTH} to today")


@dataclass(frozen=True)
class Trial:
    """One sound, or one choice of the operator's.

    tone: the box's number for the presentation; None for an action.
    response: what the box reported, such as "reaction_ms"; empty until it has.
    status: "presented", "answered", "void", "action" or "undone".
    """

    stimulus: dict[str, Any]
    answer: Any = None
    response: dict[str, Any] = field(default_factory=dict)
    status: str = "answered"
    tone: int | None = None
    id: int = 0


@dataclass(frozen=True)
class FinishedTest:
    """A test that a box ran by itself. `source_key` is the same whenever that very test is offered."""

    source_key: str
    kind: str
    settings: dict[str, Any]
    trials: Sequence[Trial]
    box: dict[str, Any]
    calibration: dict[str, Any] | None
    simulated: bool
    person: str | None = None
    status: str = "finished"


def _when(started_at: str) -> str:
    return started_at[:16].replace("T", " ")


@dataclass(frozen=True)
class Listing:
    """A test without its trials. `name` is the person's, and `answers` counts the answered trials."""

    id: int
    kind: str
    person: str | None
    name: str
    started_at: str
    status: str
    place: str
    answers: int
    simulated: bool

    @property
    def when(self) -> str:
        return _when(self.started_at)


@dataclass(frozen=True)
class Record:
    """A test, with all that is needed to compute its result again.

    person: an ID or None; `person_details` has the rest.
    started_at: local time with its offset (ISO 8601), or a bare date for a result synced from a box.
    trials: every row in order, with the void and the undone.
    """

    id: int
    kind: str
    settings: dict[str, Any]
    trials: Sequence[Trial]
    started_at: str
    status: str = "finished"
    person: str | None = None
    box: dict[str, Any] = field(default_factory=dict)
    calibration: Calibration | None = None
    simulated: bool = False
    place: str = ""
    person_details: Person | None = None
    load_earlier: Callable[[], Sequence[Record]] = field(default=list, repr=False, compare=False)

    @property
    def when(self) -> str:
        """To the minute, for showing."""
        return _when(self.started_at)

    @cached_property
    def answered(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "answered"]

    @cached_property
    def earlier(self) -> Sequence[Record]:
        """The person's earlier tests of this kind, oldest first, finished or not. Read on first use.

        Simulated and real tests never meet here.
        """
        return self.load_earlier()
