"""Installing the firmware on a Pico."""

from tonebox.flashing.installing import Flashed, flash

__all__ = ["Flashed", "flash"]
