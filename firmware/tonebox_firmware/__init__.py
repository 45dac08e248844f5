"""The MicroPython program on the box."""

VERSION = "0.1.0"
