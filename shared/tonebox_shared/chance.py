"""Seeded random numbers that are the same on every interpreter (SplitMix64: Steele, Lea and Flood 2014)."""

_WORD = (1 << 64) - 1
_FRACTION_BITS = 24  # all that a single float holds


class Chance:
    def __init__(self, seed: int) -> None:
        self._state = seed

    def random(self) -> float:
        """From 0 up to, but not including, 1."""
        self._state = mixed = self._state + 0x9E3779B97F4A7C15 & _WORD
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _WORD
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _WORD
        return (mixed >> 64 - _FRACTION_BITS) / (1 << _FRACTION_BITS)

    def below(self, count: int) -> int:
        return int(self.random() * (1 << _FRACTION_BITS)) * count >> _FRACTION_BITS
