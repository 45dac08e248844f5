"""One presentation in progress: it gathers the presses, and decides what came of it."""

from time import ticks_diff, ticks_us

from micropython import const

from tonebox_shared.keypad import BUTTON, ENTER, STOP
from tonebox_shared.presentation import Response

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tonebox_firmware.box import Box
    from tonebox_shared.presentation import Presentation
    from tonebox_shared.safety import Part

PROMPT_ROW = const(6)  # a trial that takes keys uses the last two rows of the display
_QUICKEST_REACTION_MS = const(100)  # an earlier press cannot be an answer to this tone
_SETTLED_MS = const(25)  # by when a press at the very end of the window has been debounced
_MOST_DIGITS = const(6)


class Trial:
    def __init__(self, box: "Box", tone: int, presentation: "Presentation", parts: "list[Part]") -> None:
        self._box, self.parts = box, parts
        self.stage = "playing"  # then "waiting" for an answer in silence, then "over"
        self.changed = False  # the stage, since the host was last told
        self._listen, self._window_ms = presentation.listen, presentation.window_ms
        self._outcome: "str | None" = None
        self._prompted = False
        self._held = bool(box.keys.down[BUTTON])
        self._begun = False
        self.response = Response(tone, "unanswered", digits="" if self._listen == "digits" else None)
        self._prompt(("Listen",))

    def _prompt(self, rows: "tuple[str, ...]") -> None:
        # With the button, nothing may betray when a tone plays.
        if self._listen in ("key", "digits"):
            self._box.display.show(rows, PROMPT_ROW)

    def _since_onset_us(self, tick_us: "Any") -> int:
        onset_us = self._box.player.onset_us
        return -1 if onset_us is None else ticks_diff(tick_us, onset_us) - self.parts[0].start_ms * 1000

    def end(self, outcome: str) -> None:
        """Cut the sound short. Stop outranks an answer, but an answer outlives a cancellation."""
        self._box.player.cut()
        if outcome == "stopped" or self._outcome is None:
            self._outcome = outcome
            if outcome == "stopped":
                self.response.reaction_ms = max(0, self._since_onset_us(ticks_us())) // 1000

    def press(self, key: int, tick_us: "Any") -> None:
        response, after_us = self.response, self._since_onset_us(tick_us)
        in_window = 0 <= after_us <= self._window_ms * 1000
        if key == STOP:
            if response.digits and self._outcome is None and not self._box.player.busy():
                response.digits, self._prompted = response.digits[:-1], False
            else:
                self.end("stopped")
        elif key == BUTTON:
            self._held = False
            if self._listen != "button":
                return
            if in_window and after_us >= _QUICKEST_REACTION_MS * 1000:
                self._answer(after_us)
            else:
                response.stray_presses += 1
        elif in_window and self._outcome is None:
            if self._listen == "key":
                response.key = key
                self._answer(after_us)
            elif response.digits is not None:
                self._type(key, response.digits, after_us)

    def _type(self, key: int, digits: str, after_us: int) -> None:
        if self.response.reaction_ms is None:
            self.response.reaction_ms = after_us // 100 / 10
        if key == ENTER:
            self._outcome = "answered"
        elif len(digits) < _MOST_DIGITS:
            self.response.digits, self._prompted = digits + str(key), False

    def _answer(self, after_us: int) -> None:
        if self._outcome is None:
            self._outcome, self.response.reaction_ms = "answered", after_us // 100 / 10

    def over(self) -> bool:
        """Whether the sound has ended and `response` is final."""
        box, response = self._box, self.response
        if not self._begun and box.player.onset_us is not None:
            self._begun = True
            if self._listen == "button" and self._held and box.keys.down[BUTTON]:
                response.stray_presses += 1
        if box.player.busy():
            return False
        if box.player.underrun and self._outcome != "stopped":
            self._outcome = "underrun"
        waited_ms = self._since_onset_us(ticks_us()) // 1000
        if self._outcome is None and self._listen != "none" and waited_ms < self._window_ms + _SETTLED_MS:
            self._ask()
            return False
        response.outcome = self._outcome or "unanswered"
        if self._listen == "button" and self._held and box.keys.down[BUTTON]:
            response.held = True
        response.sounded, response.dose = self._begun, box.dose.highest()
        self._prompt(())
        self.stage, self.changed = "over", True
        return True

    def _ask(self) -> None:
        if self.stage == "playing":
            self.stage, self.changed = "waiting", True
        if not self._prompted:
            self._prompted = True
            digits = self.response.digits
            self._prompt(
                ("How loud?", "Keys 0 to 10") if digits is None else ("Type, then Enter", digits + "_")
            )
