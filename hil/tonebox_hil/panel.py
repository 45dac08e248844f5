"""Someone at the front of an emulated box, who reads its display and presses its keys."""

from tonebox_hil.emulator import Emulator
from tonebox_shared.keypad import ENTER

_KEYSTROKE_MS = 200
_DRAWING_MS = 80  # the rows change one by one


class Panel:
    """Its methods let the emulator's time pass."""

    def __init__(self, emulator: Emulator) -> None:
        self.emulator = emulator

    def shows(self, text: str) -> bool:
        return any(text in row for row in self.emulator.display)

    def wait_for(self, *texts: str, seconds: float = 5) -> str:
        """The first of `texts` that the display comes to show."""
        self.emulator.advance(1000 * seconds, until=lambda: any(map(self.shows, texts)))
        self.emulator.advance(_DRAWING_MS)
        for text in filter(self.shows, texts):
            return text
        raise TimeoutError(f"the display shows {self.emulator.display}, and none of {texts}")

    def press(self, *keys: int) -> None:
        for key in keys:
            self.emulator.press(key)
            self.emulator.advance(_KEYSTROKE_MS)

    def enter(self, digits: str) -> None:
        self.press(*map(int, digits), ENTER)

    def pick(self, label: str) -> None:
        """Press the number that a menu gives to `label`."""
        self.wait_for(f" {label}")
        self.press(next(int(row[0]) for row in self.emulator.display if row[1:].startswith(f" {label}")))
