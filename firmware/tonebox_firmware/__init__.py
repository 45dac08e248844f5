"""The MicroPython program on the box."""
