"""Screening with no host. The operator has the box, and the person only the response button."""

from micropython import const

from tonebox_firmware import dialogs, results
from tonebox_shared import stored
from tonebox_shared.chance import Chance
from tonebox_shared.errors import InputError
from tonebox_shared.keypad import ENTER, STOP
from tonebox_shared.screening import (
    COULD_NOT_TEST,
    EAR_ORDER,
    PASS,
    REFER,
    REFERRALS_BEFORE_CHECK,
    Protocol,
    Screening,
    answer_in,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generator  # noqa: UP035

    from tonebox_firmware.box import Box

_MOST_UNDERRUNS = const(3)
_BEFORE_RESCREEN = {
    "missed": "Missed a tone.",
    "guessing": "Stray presses.",
    "practice": "No answer yet.",
}


class ScreeningProgram:
    """It remembers the room until the power goes or a host calls."""

    def __init__(self, box: "Box") -> None:
        self._box = box
        self._batch = ""
        self._checked: "dict[str, Any] | None" = None  # the protocol that `_check` was made for
        self._check: "dict[str, Any]" = {}
        self._referrals = 0  # in a row
        self._last = ["", ""]

    def run(self) -> "Generator[None, None, None]":
        protocol = yield from self._choose_protocol()
        if protocol is None or not (yield from self._choose_room()):
            return
        while True:
            draft = results.Draft(self._box)
            due = self._checked != protocol.fields() or self._referrals >= REFERRALS_BEFORE_CHECK
            if due and not (yield from self._listening_check(protocol)):
                return
            person = yield from dialogs.type_digits(
                self._box, self._last + ["", "Person's number"], dialogs.ID_DIGITS
            )
            if person is None:
                return
            yield from self._screen(protocol, person, draft)

    def _choose_protocol(self) -> "Generator[None, None, Protocol | None]":
        protocols = [Protocol("child"), Protocol("adult")]
        try:
            custom = results.custom_protocol()
            protocols += [custom] if custom else []
        except InputError as error:
            yield from dialogs.explain(self._box, str(error))
        labels = ["%s%s %ddBHL" % (p.protocol[0].upper(), p.protocol[1:], p.level_db_hl) for p in protocols]
        key = yield from dialogs.choose(self._box, ["Screening", ""], labels)
        if key == STOP:
            return None
        protocols[key - 1].require_playable(self._box.calibration)
        return protocols[key - 1]

    def _choose_room(self) -> "Generator[None, None, bool]":
        """A batch is what `tonebox sync` gives one date and place."""
        key = 2
        if self._batch:
            key = yield from dialogs.choose(self._box, ["Same room and", "same day?", ""], ["Yes", "No"])
        if key == 2:
            self._batch, self._checked, self._referrals = results.random_name(3), None, 0
        return key != STOP

    def _listening_check(self, protocol: Protocol) -> "Generator[None, None, bool]":
        box = self._box
        why = "%d referrals!" % self._referrals if self._referrals >= REFERRALS_BEFORE_CHECK else ""
        rows = ["Listening check", why]
        rows += ["Put on the", "earphones, and", "press the button", "at each tone."]
        while (yield from dialogs.choose(box, rows, enter="start")) == ENTER:
            check = Screening(protocol, dialogs.new_seed(), check=True)
            box.begin_test()
            if not (yield from self._sweep(check, "Listening check", bytearray())):
                continue
            if check.result() == PASS:
                top = ["Check passed", "", "The room is", "quiet enough."]
                key = yield from dialogs.choose(box, top, enter="go on", stop="")
            else:
                top = ["Check FAILED"] + (_missed_rows(check) if check.missed() else ["Stray presses."])
                choices = ["Check again", "Screen anyway"]
                key = yield from dialogs.choose(box, top + ["Room too noisy?"], choices, stop="")
            if key != 1:
                self._checked, self._check, self._referrals = protocol.fields(), check.check_fields(), 0
                return True
        return False

    def _screen(self, protocol: Protocol, person: str, draft: results.Draft) -> "Generator[None, None, None]":
        box, title, seed = self._box, "Person " + person, dialogs.new_seed()
        rows = [title, "", "Red earphone on", "the right ear.", "Button in hand."]
        if (yield from dialogs.choose(box, rows, enter="start")) == STOP:
            return
        box.begin_test()
        screening = Screening(protocol, seed)
        if (yield from self._sweep(screening, title, draft.trials)) and (
            yield from self._refit(screening, title)
        ):
            yield from self._sweep(screening, title, draft.trials)
        # Saved before the next yield, at which a host could end this program.
        entry = {
            "kind": "screening",
            "batch": self._batch,
            "person": person,
            "status": "finished" if screening.finished() else "stopped",
            "settings": dict(protocol.fields(), seed=seed, listening_check=self._check),
        }
        saved, result = draft.save(entry), screening.result()
        if result != COULD_NOT_TEST:
            self._referrals = self._referrals + 1 if result == REFER else 0
        self._last = ["Last: " + person, result]
        rows = [title, "", result.upper()] + _missed_rows(screening) + ["", dialogs.SAVED[saved]]
        yield from dialogs.choose(box, rows, enter="next", stop="")

    def _refit(self, screening: Screening, title: str) -> "Generator[None, None, bool]":
        reason = screening.rescreen_reason()
        if reason is None:
            return False
        rows = [title, _BEFORE_RESCREEN[reason], "", "Refit earphones,", "explain again."]
        while (yield from dialogs.choose(self._box, rows, enter="rescreen", stop="pause")) == STOP:
            if not (yield from dialogs.pause(self._box)):
                return False
        screening.rescreen()
        return True

    def _sweep(self, screening: Screening, title: str, trials: bytearray) -> "Generator[None, None, bool]":
        """Whether it reached its end. The display stands still, so that it betrays no tone."""
        box, gaps, underruns = self._box, Chance(dialogs.new_seed()), 0
        while tone := screening.ask():
            dialogs.show(box, [title, "", "Testing ..."], ["Stop: pause"])
            response = yield from box.present(tone.presentation(box.calibration, gaps.random()))
            underruns = underruns + 1 if response.outcome == "underrun" else 0
            if response.outcome in ("answered", "unanswered"):
                screening.tell(tone.role, **answer_in(response))
                trials += stored.screening_trial(screening.protocol, tone, response)
            elif not 0 < underruns < _MOST_UNDERRUNS and not (yield from dialogs.pause(box, bool(underruns))):
                return False
        return True


def _missed_rows(screening: Screening) -> "list[str]":
    """Such as "R 2k 4k", for each ear."""
    rows = []
    for ear in EAR_ORDER:
        missed = ["%gk" % (f / 1000) for side, f in screening.missed() if side == ear]
        shown = " ".join(missed) if len(" ".join(missed)) <= 14 else "%d tones" % len(missed)
        rows.append(shown and "%s %s" % (ear[0].upper(), shown))
    return rows
