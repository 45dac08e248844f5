"""Telling the header from whatever stands above it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tonebox.tables.table import column_name
from tonebox_shared.errors import InputError

_MOST_SHAPES = 1000


class Wanted:
    """The columns that a caller asks for, under every name that they may have."""

    def __init__(
        self, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, Sequence[str]]
    ) -> None:
        self.required = required
        self._own = {_key(name): name for name in [*required, *optional]}
        self._aliases = {_key(alias): name for name, others in aliases.items() for alias in others}
        self._patterns = [
            re.compile(
                "|".join(r"[\W_]{0,4}".join(filter(str.isalnum, key)) for key in map(_key, spellings)), re.I
            )
            for spellings in ([name, *aliases.get(name, ())] for name in required)
        ]

    def candidates(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        """The lines that look like the header at a glance, with their row numbers.

        A script may print many thousand lines of dialogue first, but those differ only in their numbers.
        """
        shapes = set()
        for row_number, line in enumerate(lines, 1):
            shape = line.encode().translate(None, b"0123456789")
            if shape not in shapes:
                shapes.add(shape)
                if all(pattern.search(line) for pattern in self._patterns):
                    yield row_number, line
                if len(shapes) > _MOST_SHAPES:
                    return

    def names(self, headings: Sequence[str]) -> list[str]:
        """The name of each column. An alias counts only where the column's own name is absent."""
        keys = [_key(heading) for heading in headings]
        present = {self._own[key] for key in keys if key in self._own}
        known = {key: name for key, name in self._aliases.items() if name not in present} | self._own
        return [known.get(key) or column_name(heading) for key, heading in zip(keys, headings, strict=True)]

    def score(self, headings: Sequence[str]) -> tuple[int, int, int]:
        """Higher for a likelier header: its required columns, its wanted ones, and its named ones."""
        names = set(self.names(headings)) - {""}
        return len(names.intersection(self.required)), len(names & set(self._own.values())), len(names)

    def is_header(self, headings: Sequence[str]) -> bool:
        required, _, named = self.score(headings)
        return required == len(self.required) and named > 0

    def not_found(self, source: str, rows: Iterable[Sequence[str]]) -> InputError:
        """What the likeliest header among `rows` lacks."""
        best = max(rows, key=self.score, default=[])
        needed = ", ".join(self.required)
        if not any(map(str.strip, best)):
            return InputError(f"{source} is empty: it needs a header with {needed}, then rows")
        if not self.score(best)[0]:
            return InputError(f"{source} has no header row with the columns {needed}: add one")
        names = self.names(best)
        missing = ", ".join(name for name in self.required if name not in names)
        found = ", ".join(filter(None, names))[:200]
        return InputError(f"{source} has no column {missing}: it needs {needed}, and has {found}")


def _key(heading: str) -> str:
    return column_name(heading).replace("_", "")
