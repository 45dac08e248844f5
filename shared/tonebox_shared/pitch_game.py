"""The rules of the pitch game, for the box and the host alike."""

from tonebox_shared import safety
from tonebox_shared.chance import Chance
from tonebox_shared.checks import number, one_of, whole
from tonebox_shared.errors import InputError
from tonebox_shared.levels import a_weighting_db
from tonebox_shared.notes import cents, note_name
from tonebox_shared.presentation import HARMONICS, HIGHEST_HZ, LOWEST_HZ, Presentation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tonebox_shared.calibration import Calibration

SPACINGS = ("hz", "log")
TIMBRES = ("sine", "harmonic")
MOST_TONES = 100
LOUDEST_VOLUME = 5

_VOLUME_STEP_DB = 3
# A-weighted, at volume 1. The weighting adds up to 16.2 dB, so volume 5 stays under -40 dBFS.
_SOFTEST_DB = {"level_db_spl": 49, "level_dbfs": -72.5}
_ROVE_DB = 4  # either way
_HARMONIC_CENTRE = 1.7  # a harmonic tone weighs as much as a sine this many times as high
_GAP_MS = 600
_WINDOW_MS = 300_000


class Options:
    """Checked on creation.

    spacing: tones are drawn evenly in "hz" or in "log" frequency.
    feedback: without it, a round is a test and shows nothing until its end.
    volume: 1 to 5, 3 dB apart.
    """

    def __init__(
        self,
        lowest_hz: int = 131,
        highest_hz: int = 494,
        tones: int = 20,
        spacing: str = "hz",
        feedback: bool = True,
        timbre: str = "sine",
        volume: int = 1,
    ) -> None:
        self.timbre = one_of("timbre", timbre, TIMBRES)
        top_hz = HIGHEST_HZ if timbre == "sine" else HIGHEST_HZ // HARMONICS
        self.highest_hz = whole("the highest %s tone" % timbre, highest_hz, LOWEST_HZ + 1, top_hz, "Hz")
        self.lowest_hz = whole("the lowest tone", lowest_hz, LOWEST_HZ, self.highest_hz - 1, "Hz")
        self.tones = whole("round length", tones, 1, MOST_TONES, "tones")
        self.spacing = one_of("spacing", spacing, SPACINGS)
        self.feedback = bool(feedback)
        self.volume = whole("volume", volume, 1, LOUDEST_VOLUME)

    def fields(self) -> "dict[str, Any]":
        return dict(self.__dict__)

    def league(self) -> str:
        """The same for rounds whose scores can be compared."""
        rules = (self.lowest_hz, self.highest_hz, self.tones, self.spacing, self.feedback, self.timbre)
        return "%d-%d %d %s %d %s" % rules

    def level_db(self, scale: str, frequency_hz: float, rove_db: float) -> float:
        """Low tones get more, so that all are about as loud and loudness gives no hint."""
        weight_db = a_weighting_db(frequency_hz * (1 if self.timbre == "sine" else _HARMONIC_CENTRE))
        return round(_SOFTEST_DB[scale] + _VOLUME_STEP_DB * (self.volume - 1) - weight_db + rove_db, 1)

    def scale(self, calibration: "Calibration | None") -> str:
        """Levels are in "level_db_spl" if the calibration covers the round, and otherwise "level_dbfs"."""
        try:
            for frequency_hz in (self.lowest_hz, self.highest_hz):
                level_db = self.level_db("level_db_spl", frequency_hz, _ROVE_DB)
                safety.plan(presentation(frequency_hz, self.timbre, level_db_spl=level_db), calibration)
        except InputError:
            return "level_dbfs"
        return "level_db_spl"


def first_volume(calibration: "Calibration | None") -> int:
    """Unknown earphones may be sensitive, so they start at the bottom."""
    return 3 if calibration else 1


def presentation(
    frequency_hz: float,
    timbre: str,
    level_db_spl: "float | None" = None,
    level_dbfs: "float | None" = None,
    listen: str = "digits",
) -> Presentation:
    signal = "tone" if timbre == "sine" else "harmonic"
    return Presentation(
        signal, "both", frequency_hz, level_db_spl, level_dbfs, None, 1000, 25, _GAP_MS, listen, _WINDOW_MS
    )


def checked_guess(heard_hz: float) -> float:
    return number("a guess of", heard_hz, 20, 20_000, "Hz")


def points(tone_hz: float, heard_hz: float) -> float:
    """An exact guess earns 100, and each semitone off halves it. A score is the mean, rounded."""
    return 100 * 0.5 ** (abs(cents(heard_hz, tone_hz)) / 100)


class Round:
    """scale: as `Options.scale` gives it."""

    def __init__(self, options: Options, scale: str, seed: int) -> None:
        self.options, self._scale, self._chance = options, scale, Chance(seed)
        self.answered, self._points = 0, 0.0  # and no list of answers, which would scatter over a Pico's heap
        self._last_hz = 0.0, 0.0  # tone and guess
        self._tone = self._draw()

    def _draw(self) -> "dict[str, Any]":
        options, share = self.options, self._chance.random()
        low_hz, high_hz = options.lowest_hz, options.highest_hz
        if options.spacing == "log":
            frequency_hz = round(low_hz * (high_hz / low_hz) ** share, 1)
        else:
            frequency_hz = round(low_hz + (high_hz - low_hz) * share, 1)
        level_db = options.level_db(self._scale, frequency_hz, _ROVE_DB * (2 * self._chance.random() - 1))
        return {"frequency_hz": frequency_hz, "timbre": options.timbre, self._scale: level_db}

    def ask(self) -> "dict[str, Any] | None":
        """The arguments of `presentation` for the next tone, or None at the end."""
        return self._tone if self.tones_left() else None

    def tell(self, heard_hz: float) -> None:
        self._last_hz = self._tone["frequency_hz"], checked_guess(heard_hz)
        self.answered, self._points = self.answered + 1, self._points + points(*self._last_hz)
        self._tone = self._draw()

    def tones_left(self) -> int:
        return self.options.tones - self.answered

    def score(self) -> int:
        return round(self._points / self.answered)

    def heading(self) -> str:
        return "Tone %d of %d" % (self.answered + 1, self.options.tones)

    def feedback(self) -> "list[str]":
        """What the player may be told of the last answer, in rows of up to 16 characters."""
        if not (self.options.feedback and self.answered):
            return []
        tone_hz, heard_hz = self._last_hz
        return [
            "%.1f Hz, %s" % (tone_hz, note_name(tone_hz)),
            "You: %g Hz" % heard_hz,
            "%+d cents" % round(cents(heard_hz, tone_hz)),
            "Score %d of 100" % self.score(),
        ]
