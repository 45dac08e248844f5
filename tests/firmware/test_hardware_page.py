"""The hardware page says what the code does."""

import re
from pathlib import Path

from tonebox.loudness.trials import LABELS
from tonebox_firmware import pins
from tonebox_shared.keypad import BUTTON, NAMES

PAGE = (Path(__file__).parents[2] / "docs" / "hardware.md").read_text(encoding="utf-8")
WIRES = {
    "I2S_BIT_CLOCK": "DAC BCK",
    "I2S_WORD_CLOCK": "DAC LCK",
    "I2S_DATA": "DAC DIN",
    "UNMUTE": "DAC XSMT",
    "DISPLAY_DATA": "display SDA",
    "DISPLAY_CLOCK": "display SCL",
}


def test_the_diagram_shows_every_pin_and_no_other():
    left = re.findall(r"^ *(.+) ───┤ +\d+ GP(\d+)", PAGE, re.M)
    right = re.findall(r"GP(\d+) +\d+ ├─── (.+)", PAGE)
    drawn = {label: int(pin) for label, pin in left} | {label: int(pin) for pin, label in right}
    keys = [f"key {name}" for name in NAMES[:BUTTON]] + [NAMES[BUTTON]]
    wired = {label: getattr(pins, name) for name, label in WIRES.items()}
    assert drawn == wired | dict(zip(keys, pins.KEYS, strict=True))
    assert {name for name in vars(pins) if name.isupper()} == {*WIRES, "KEYS", "DISPLAY_I2C"}


def test_the_legend_has_the_loudness_labels():
    assert {
        5 * int(key): label for key, label in re.findall(r"^\| (\d+) \| ([a-z' ]+) \|", PAGE, re.M)
    } == LABELS
