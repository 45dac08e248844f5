"""The words on the listener's screen, which a clinic can translate."""

from pathlib import Path

from tonebox.tables import read_table

Words = dict[str, str]

ENGLISH = Path(__file__).with_name("words.csv")


def read_words(path: Path | None = None) -> Words:
    """A table of `key` and `text`. What it leaves out stays in English."""
    english = read_table(ENGLISH, ["key", "text"])
    words = dict(zip(english.texts("key"), english.texts("text"), strict=True))
    if path:
        table = read_table(path, ["key", "text"])
        for index, (key, text) in enumerate(zip(table.texts("key"), table.texts("text"), strict=True)):
            if key.lower() not in words:
                raise table.error(index, f"there is no key {key!r}: use {', '.join(words)}")
            words[key.lower()] = text or words[key.lower()]
    return words
