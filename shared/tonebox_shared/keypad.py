"""The keys of the box. Keys 0 to 10 are the loudness categories, and double as the digits and Enter."""

ENTER = 10
STOP = 11
BUTTON = 12  # the hand-held response button
NAMES = ("0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "Enter", "Stop", "response button")
