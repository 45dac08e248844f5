"""What the runner, the records and the front ends need to know about a kind of test."""

from __future__ import annotations

import enum
import importlib
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from tonebox_shared.checks import one_of
from tonebox_shared.errors import InputError

if TYPE_CHECKING:
    from random import Random

    from matplotlib.figure import Figure

    from tonebox.box import Box
    from tonebox.records import Record
    from tonebox.reports import Report
    from tonebox_shared.calibration import Calibration
    from tonebox_shared.presentation import Presentation, Response

Settings = dict[str, Any]  # plain JSON values, stored with the test

_PACKAGES = {
    "loudness": "tonebox.loudness",
    "audiogram": "tonebox.audiometry",
    "screening": "tonebox.screening",
    "listening-check": "tonebox.screening.room",
    "pitch": "tonebox.pitch",
    "speech": "tonebox.speech",
}


class Cue(enum.Enum):
    """What a procedure or kind returns in place of a stimulus or an answer."""

    WAIT = enum.auto()  # the operator chooses the next tone, or scores this one
    AGAIN = enum.auto()  # present the same stimulus again
    PAUSE = enum.auto()  # no usable answer came


class Procedure(Protocol):
    """Pure: the same settings and the same answers give the same stimuli. Undo and resume rely on it."""

    def ask(self) -> Any:
        """The next stimulus as a dataclass of JSON values, the same until `tell`; None at the end."""

    def tell(self, answer: Any) -> None:
        """Take the answer, a JSON value, or raise InputError and change nothing."""

    def tones_left(self) -> int:
        """An estimate, for showing progress."""


class Kind(ABC):
    """Joins one family of procedures to the box and to the reports. It holds no state of a test."""

    instructions: str  # read to the listener before the test
    seconds_per_tone: float  # with its gap and answer, for showing the time left
    stop_answer: Any = None  # what Stop means during a sound or just after it, if anything
    answer_column: str = "answer"  # its name in an exported table
    go_on: ClassVar[dict[str, Any]] = {}  # the action that ends a Cue.WAIT, if it has only one

    @abstractmethod
    def prepare(self, settings: Settings, calibration: Calibration | None) -> Settings:
        """Check the user's settings, and add defaults and the box's limits.

        The runner has put in "seed" and "clip_capacity".
        """

    @abstractmethod
    def start(self, settings: Settings) -> Procedure:
        """A new procedure from prepared settings."""

    @abstractmethod
    def present(self, stimulus: Any, settings: Settings, box: Box, rng: Random) -> Presentation:
        """How the box plays a stimulus. Upload a clip here; `rng` is for irregular gaps."""

    @abstractmethod
    def read(self, response: Response) -> Any:
        """The answer, or a Cue, in a response whose outcome is "answered" or "unanswered"."""

    def prompt(self, stimulus: Any) -> str:
        """What the operator needs in order to answer or score a stimulus, if anything."""
        return ""

    def parse(self, text: str) -> Any:
        """The answer, or Cue.AGAIN, in what was typed at a terminal or sent by a page."""
        raise InputError("this test is answered on the box")

    def act(self, procedure: Procedure, action: dict[str, Any]) -> None:
        """Hand an operator's choice to a manual procedure, or raise InputError and change nothing."""
        raise InputError("this test chooses its own tones")

    @abstractmethod
    def summary(self, record: Record) -> dict[str, Any]:
        """The result as JSON values, computed from the record alone. The test may be unfinished."""

    @abstractmethod
    def chart(self, record: Record) -> Figure:
        """The main figure of the report, for any number of answers."""

    @abstractmethod
    def report(self, record: Record) -> Report:
        """The body of the report. `tonebox.reports` adds who, when, which box, and the notices."""

    def rows(self, record: Record) -> list[dict[str, Any]]:
        """One row for each answered trial, for a CSV export. `tonebox.exports` adds who and when."""
        return [
            {
                **trial.stimulus,
                self.answer_column: trial.answer,
                "reaction_ms": trial.response.get("reaction_ms"),
            }
            for trial in record.answered
        ]


def kind_named(name: str) -> Kind:
    """Each package has a module `kind` that holds its KIND."""
    package = _PACKAGES[one_of("kind of test", name, tuple(_PACKAGES))]
    return importlib.import_module(f"{package}.kind").KIND
