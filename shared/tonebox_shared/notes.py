"""Musical intervals and note names, in equal temperament with A4 at 440 Hz."""

import math

from tonebox_shared.errors import InputError

CENTS_PER_OCTAVE = 1200
_A4_HZ = 440
_A4_SEMITONES = 57  # above C0
_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_ACCIDENTALS = {"": 0, "#": 1, "\u266f": 1, "b": -1, "\u266d": -1}


def cents(heard_hz: float, tone_hz: float) -> float:
    """How far `heard_hz` lies above `tone_hz`; 100 cents are a semitone. Both must be above 0."""
    return CENTS_PER_OCTAVE * math.log(heard_hz / tone_hz) / math.log(2)


def note_name(frequency_hz: float) -> str:
    """The nearest note, such as "A4" or "C#3"."""
    octave, step = divmod(_A4_SEMITONES + round(cents(frequency_hz, _A4_HZ) / 100), 12)
    return "%s%d" % (_NAMES[step], octave)


def note_hz(name: str) -> float:
    """The frequency of a note such as "A4", "c#3" or "Bb2", in octaves 0 to 9."""
    name = name.strip()
    letter, accidental, octave = name[:1].upper(), name[1:-1].lower(), name[-1:]
    if letter not in _NAMES or accidental not in _ACCIDENTALS or octave not in "0123456789":
        raise InputError("a note is a letter from A to G, then # or b if needed, then the octave: A4, C#3")
    semitones = 12 * int(octave) + _NAMES.index(letter) + _ACCIDENTALS[accidental]
    return _A4_HZ * 2 ** ((semitones - _A4_SEMITONES) / 12)
