"""The rules of screening, for the box and the host alike. docs/screening.md explains them."""

from tonebox_shared import safety
from tonebox_shared.chance import Chance
from tonebox_shared.checks import one_of, whole
from tonebox_shared.errors import InputError
from tonebox_shared.presentation import AUDIOMETRY_RAMP_MS, HIGHEST_HZ, LOWEST_HZ, Presentation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Sequence  # noqa: UP035

    from tonebox_shared.calibration import Calibration
    from tonebox_shared.presentation import Response

PASS, REFER, COULD_NOT_TEST = "pass", "refer", "could not test"
STANDARD_LEVELS_DB_HL = {"child": 20, "adult": 25}
STANDARD_HZ = (1000, 2000, 4000)
PRACTICE_DB_HL = (40, 60)  # the second only in an ear that left the first unanswered
EAR_ORDER = ("right", "left")
CHECK_BELOW_DB = 10
REFERRALS_BEFORE_CHECK = 3  # in a row

_MOST_FREQUENCIES = 6
_DECIDING = 2  # answers, or misses, out of up to three tones
# With these three, blind pressing passes less than 1 time in 100, whatever its rate.
_QUIET_CATCHES = 4
_CATCHES_PER_FALSE_ALARM = 2
_TOO_MANY_FALSE_ALARMS = 4
_TONE_MS = 1000
_WINDOW_MS = 2500
_SHORTEST_GAP_MS, _GAP_RANGE_MS = 600, 1300


class Protocol:
    """Checked on creation. Only "custom" takes a level (0 to 40 dB HL) and 1 to 6 frequencies."""

    def __init__(
        self,
        protocol: str = "child",
        level_db_hl: "int | None" = None,
        frequencies_hz: "Sequence[int]" = STANDARD_HZ,
    ) -> None:
        self.protocol = one_of("protocol", protocol, ("child", "adult", "custom"))
        standard_db_hl = STANDARD_LEVELS_DB_HL.get(protocol)
        level_db_hl = standard_db_hl if level_db_hl is None else level_db_hl
        self.level_db_hl = whole("the screening level", level_db_hl, 0, PRACTICE_DB_HL[0], "dB HL")
        self.frequencies_hz = sorted(
            {whole("frequency", f, LOWEST_HZ, HIGHEST_HZ, "Hz") for f in frequencies_hz}
        )
        if not 1 <= len(self.frequencies_hz) <= _MOST_FREQUENCIES:
            raise InputError("a screening has 1 to %d frequencies" % _MOST_FREQUENCIES)
        standard = self.level_db_hl == standard_db_hl and tuple(self.frequencies_hz) == STANDARD_HZ
        if protocol != "custom" and not standard:
            raise InputError("the %s protocol is fixed: use custom for other levels or tones" % protocol)

    def fields(self) -> "dict[str, Any]":
        return dict(self.__dict__)

    def practice_hz(self) -> int:
        return 1000 if 1000 in self.frequencies_hz else self.frequencies_hz[0]

    def require_playable(self, calibration: "Calibration | None") -> None:
        loudest = [(f, self.level_db_hl) for f in self.frequencies_hz]
        for frequency_hz, level_db_hl in loudest + [(self.practice_hz(), PRACTICE_DB_HL[-1])]:
            for ear in EAR_ORDER:
                tone = Tone("tone", ear, frequency_hz, level_db_hl)
                safety.plan(tone.presentation(calibration, 0), calibration)


class Tone:
    """role: "practice", "tone", or "catch", which is silent and has no level."""

    def __init__(
        self, role: str, ear: str, frequency_hz: int, level_db_hl: "int | None", rescreen: bool = False
    ) -> None:
        self.role = role
        self.ear = ear
        self.frequency_hz = frequency_hz
        self.level_db_hl = level_db_hl
        self.rescreen = rescreen

    def presentation(self, calibration: "Calibration | None", gap: float) -> Presentation:
        """`gap`, from 0 to 1, picks the silence before it."""
        if calibration is None:
            raise InputError("screening needs a calibrated box: run `tonebox calibrate`")
        return Presentation(
            "silence" if self.role == "catch" else "tone",
            self.ear,
            self.frequency_hz,
            calibration.reference_at(self.frequency_hz) + (self.level_db_hl or 0),
            duration_ms=_TONE_MS,
            ramp_ms=AUDIOMETRY_RAMP_MS,
            delay_ms=_SHORTEST_GAP_MS + int(gap * _GAP_RANGE_MS),
            listen="button",
            window_ms=_WINDOW_MS,
        )


def answer_in(response: "Response") -> "dict[str, Any]":
    """Whether the button was pressed in the window, and how often outside it."""
    return {"pressed": response.outcome == "answered", "strays": response.stray_presses}


class Sweep:
    """One go through the tones: `wanted` lists (ear, frequency), and `practice` (ear, level)."""

    def __init__(self, wanted: "list[tuple[str, int]]", practice: "list[tuple[str, int]]") -> None:
        self.wanted, self.practice = list(wanted), list(practice)
        self.missed: "list[tuple[str, int]]" = []
        self.understood = not practice
        self.false_alarms = 0
        self.catches_left = _QUIET_CATCHES
        self.after_catch = False
        self.heard = self._unheard = 0  # at the first of `wanted`

    def note(self, role: str, pressed: bool, strays: int) -> None:
        self.after_catch = role == "catch"
        if role == "practice":
            self.understood, self.practice = pressed, [] if pressed else self.practice[1:]
            return
        if strays or (pressed and role == "catch"):
            self.false_alarms += 1
            self.catches_left += _CATCHES_PER_FALSE_ALARM
        if role == "catch":
            self.catches_left -= not pressed
            return
        self.heard, self._unheard = self.heard + pressed, self._unheard + (not pressed)
        if _DECIDING in (self.heard, self._unheard):
            decided = self.wanted.pop(0)
            if self._unheard == _DECIDING:
                self.missed.append(decided)
            self.heard = self._unheard = 0

    def guessing(self) -> bool:
        return self.false_alarms >= _TOO_MANY_FALSE_ALARMS

    def complete(self) -> bool:
        return not (self.wanted or self.catches_left or self.guessing())


class Screening:
    """One person's screening: `ask` until it gives None; then, if `rescreen_reason`, `rescreen` and go on.

    With `check`, it is the operator's listening check: 10 dB lower, with no practice and no rescreen.
    """

    def __init__(self, protocol: Protocol, seed: int, check: bool = False) -> None:
        self.protocol, self._chance, self._check = protocol, Chance(seed), check
        self.level_db_hl = protocol.level_db_hl - CHECK_BELOW_DB * check
        self._everything = [(ear, f) for ear in EAR_ORDER for f in protocol.frequencies_hz]
        self._practice = [] if check else [(ear, level) for level in PRACTICE_DB_HL for ear in EAR_ORDER]
        self.sweeps = [Sweep(self._everything, self._practice)]
        self._asked: "Tone | None" = None

    def ask(self) -> "Tone | None":
        if self._asked is None and not self._sweep_over():
            self._asked = self._choose(self.sweeps[-1], len(self.sweeps) > 1)
        return self._asked

    def _choose(self, sweep: Sweep, rescreen: bool) -> Tone:
        if sweep.practice:
            ear, level_db_hl = sweep.practice[0]
            return Tone("practice", ear, self.protocol.practice_hz(), level_db_hl, rescreen)
        ear, frequency_hz = (sweep.wanted or self._everything)[0]
        # Silences are spread among the tones, since a guesser could sit out a long one.
        if not sweep.wanted or (
            not sweep.after_catch and self._chance.below(self._sounds_left()) < sweep.catches_left
        ):
            return Tone("catch", ear, frequency_hz, None, rescreen)
        return Tone("tone", ear, frequency_hz, self.level_db_hl, rescreen)

    def tell(self, role: str, pressed: bool, strays: int) -> None:
        """It needs no `ask`, so stored answers can be judged again without the seed."""
        self.sweeps[-1].note(role, pressed, strays)
        self._asked = None

    def _sounds_left(self) -> int:
        return _DECIDING * len(self.sweeps[-1].wanted) - self.sweeps[-1].heard

    def tones_left(self) -> int:
        sweep = self.sweeps[-1]
        return 0 if self._sweep_over() else bool(sweep.practice) + self._sounds_left() + sweep.catches_left

    def _sweep_over(self) -> bool:
        sweep = self.sweeps[-1]
        # The second time, silence at the practice tones is taken for a loss, and the tones go on.
        needs_teaching = len(self.sweeps) == 1 and not (sweep.practice or sweep.understood)
        return needs_teaching or sweep.guessing() or sweep.complete()

    def rescreen_reason(self) -> "str | None":
        """Why the operator must now refit and explain again: "missed", "guessing" or "practice"."""
        first = self.sweeps[0]
        if self._check or len(self.sweeps) > 1 or not self._sweep_over():
            return None
        if first.complete():
            return "missed" if first.missed else None
        return "guessing" if first.guessing() else "practice"

    def rescreen(self) -> None:
        """Only what was missed, if the rest of the first sweep can be trusted."""
        if not self.rescreen_reason():
            raise InputError("no rescreen is due")
        first = self.sweeps[0]
        self.sweeps.append(Sweep(first.missed if first.complete() else self._everything, self._practice))

    def finished(self) -> bool:
        return self._sweep_over() and not self.rescreen_reason()

    def missed(self) -> "list[tuple[str, int]]":
        """The (ear, frequency) pairs that the last trustworthy sweep missed."""
        trusted = [sweep for sweep in self.sweeps if sweep.complete()]
        return trusted[-1].missed if trusted else []

    def result(self) -> str:
        if not (self.finished() and any(sweep.complete() for sweep in self.sweeps)):
            return COULD_NOT_TEST
        return REFER if self.missed() else PASS

    def check_fields(self) -> "dict[str, Any]":
        """A listening check, as it is kept with each screening that follows it."""
        missed = [list(pair) for pair in self.missed()]
        return {"level_db_hl": self.level_db_hl, "passed": self.result() == PASS, "missed": missed}
