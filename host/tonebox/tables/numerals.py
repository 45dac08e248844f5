"""Numbers as they are written in different countries."""

import math
import re
from collections.abc import Iterable

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "none", "null", "-", "–", "—"])

_TIDY = str.maketrans({"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": " ", "'": " "})
_EITHER_WAY = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_UNGROUPED = re.compile(r"[-+]?(?:[0-9]+([.,])?[0-9]*|([.,])[0-9]+)(?:[eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([., ])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)([.,])[0-9]+)?")


def tidy(cell: str) -> str:
    return cell.translate(_TIDY).strip()


def doubtful_mark(cell: str) -> str | None:
    """The mark in a number such as 1,234 or 1.234, which may set off either decimals or thousands."""
    match = _EITHER_WAY.fullmatch(cell)
    return match[1] if match else None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that are numbers and leave no doubt."""
    marks = set()
    for cell in map(tidy, cells):
        if doubtful_mark(cell):
            continue
        if match := _UNGROUPED.fullmatch(cell):
            marks.add(match[1] or match[2])
        elif match := _GROUPED.fullmatch(cell):
            marks.add(match[2])
    return marks & {".", ","}


def value_of(cell: str, decimal_mark: str) -> float | None:
    """A tidy cell's finite value, or None. `decimal_mark` settles a doubtful one."""
    if _UNGROUPED.fullmatch(cell) and doubtful_mark(cell) in (None, decimal_mark):
        value = float(cell.replace(",", "."))
    elif match := _GROUPED.fullmatch(cell):
        value = float(cell.replace(match[1], "").replace(",", "."))
    else:
        return None
    return value if math.isfinite(value) else None
