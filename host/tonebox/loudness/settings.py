"""The settings of a loudness test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tonebox.loudness.trials import DEFAULT_EAR, checked_frequency_hz, checked_level_db_spl, plain
from tonebox_shared.checks import number, one_of, whole
from tonebox_shared.errors import InputError
from tonebox_shared.levels import DEFAULT_CEILING_DB_SPL, HIGHEST_CEILING_DB_SPL
from tonebox_shared.presentation import EARS

if TYPE_CHECKING:
    from tonebox.loudness.bayes import Population

PROFILE_FREQUENCIES_HZ = (250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000)
LOWEST_LEVEL_DB_SPL = -10.0  # the softest tone whose level the bench checks
OPEN_LEVEL_DB_SPL = 65.0
MOST_FREQUENCIES = 32
MOST_TONES = 20_000

Audiogram = dict[str, dict[float, float]]  # clinical thresholds in dB SPL, by ear and frequency


@dataclass
class Settings:
    """Checked on creation.

    frequencies_hz: up to 32, from 125 to 8000. They are sorted.
    ears: "left", "right", "both", or a list of ears.
    tones: the most to play in all, over every ear and frequency; None is the procedure's own length.
    max_level_db_spl: up to 120. A number, one per frequency (a list, or a mapping from frequency), or a
        mapping from ear to either. It becomes {ear: {frequency: level}}.
    start_level_db_spl: the level that is open before any answer, up to 65.
    seed: for the order of the tones; None gives a new order each time.
    audiogram_db_spl: thresholds as {ear: {frequency: dB SPL}}, at any frequencies, to start from.
    population: what "bayes" starts from; None is the one that ships with tonebox.
    repeats: of each level in "fixed", 1 to 100.
    """

    frequencies_hz: Sequence[float] = (1000,)
    ears: Sequence[str] = (DEFAULT_EAR,)
    tones: int | None = None
    max_level_db_spl: Any = DEFAULT_CEILING_DB_SPL
    start_level_db_spl: float = OPEN_LEVEL_DB_SPL
    seed: int | None = None
    audiogram_db_spl: Audiogram | None = None
    population: Population | None = None
    repeats: int = 20

    def __post_init__(self) -> None:
        given_hz = _frequencies_hz(self.frequencies_hz)
        self.frequencies_hz = tuple(sorted(given_hz))
        self.ears = _ears(self.ears)
        self.max_level_db_spl = {ear: _maxima(self.max_level_db_spl, ear, given_hz) for ear in self.ears}
        self.start_level_db_spl = _level("start level", self.start_level_db_spl, OPEN_LEVEL_DB_SPL)
        self.audiogram_db_spl = checked_audiogram(self.audiogram_db_spl)
        self.repeats = whole("repeats", plain(self.repeats), 1, 100)
        if self.tones is not None:
            self.tones = whole("tones", plain(self.tones), 1, MOST_TONES)
        if self.seed is not None:
            self.seed = whole("seed", plain(self.seed), 0, 2**128)


def checked_audiogram(audiogram_db_spl: Any) -> Audiogram | None:
    """Frequencies may be text, as JSON keeps them."""
    if audiogram_db_spl is None:
        return None
    if not isinstance(audiogram_db_spl, Mapping) or not all(
        isinstance(thresholds, Mapping) for thresholds in audiogram_db_spl.values()
    ):
        raise InputError("give the audiogram as {ear: {frequency in Hz: threshold in dB SPL}}")
    return {
        one_of("ear", ear, EARS): {_key_hz(f): checked_level_db_spl(level) for f, level in thresholds.items()}
        for ear, thresholds in audiogram_db_spl.items()
        if thresholds
    }


def _frequencies_hz(given: Any) -> list[float]:
    given = plain(given)
    listed = given if isinstance(given, list | tuple | range) else [given]
    frequencies_hz = [checked_frequency_hz(f) for f in listed]
    if not 1 <= len(frequencies_hz) <= MOST_FREQUENCIES or len(set(frequencies_hz)) < len(frequencies_hz):
        raise InputError(f"give 1 to {MOST_FREQUENCIES} frequencies, each once")
    return frequencies_hz


def _ears(given: Any) -> tuple[str, ...]:
    if given == "both":
        return ("right", "left")
    ears = tuple(one_of("ear", ear, EARS) for ear in (given if isinstance(given, list | tuple) else [given]))
    if not ears or len(set(ears)) < len(ears):
        raise InputError("give one ear or both, each once")
    return ears


def _maxima(given: Any, ear: str, frequencies_hz: list[float]) -> dict[float, float]:
    if isinstance(given, Mapping) and any(key in EARS for key in given):
        given = given.get(ear, ())
    given = plain(given)
    if isinstance(given, Mapping):
        known = {_key_hz(f): level for f, level in given.items()}
        given = [known[f] for f in frequencies_hz if f in known]
    elif not isinstance(given, list | tuple):
        given = [given] * len(frequencies_hz)
    if len(given) != len(frequencies_hz):
        raise InputError("give one maximum level, or one for each frequency of each ear")
    levels = [_level("maximum level", level, HIGHEST_CEILING_DB_SPL) for level in given]
    return dict(sorted(zip(frequencies_hz, levels, strict=True)))


def _level(name: str, level_db_spl: Any, highest_db_spl: float) -> float:
    return float(number(name, plain(level_db_spl), 0, round(highest_db_spl), "dB SPL"))


def _key_hz(key: Any) -> float:
    is_digits = isinstance(key, str) and key.replace(".", "", 1).isdecimal()
    return checked_frequency_hz(float(key) if is_digits else key)
