"""Dates as they are written in different countries. Nothing is guessed."""

import datetime
import re
from collections.abc import Iterable

from tonebox_shared.checks import one_of
from tonebox_shared.errors import InputError

ORDERS = ("dmy", "mdy")

_TIME = re.compile(r"[T ] *[0-9]{1,2}:[0-9]{2}.*")
_PART = re.compile(r"([0-9]+)(?:st|nd|rd|th)?|([^\W\d_]+)")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)


def order_of(cells: Iterable[str]) -> str | None:
    """The order of day and month, if the dates show one and only one."""
    orders = set()
    for cell in cells:
        parts = _parts(cell)
        if len(parts) == 3 and all(part.isdecimal() for part in parts) and len(parts[0]) <= 2:
            if int(parts[0]) > 12 or "." in _TIME.sub("", cell):  # dots never follow a leading month
                orders.add("dmy")
            if int(parts[1]) > 12:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def parse(cell: str, order: str | None) -> datetime.date:
    """Raises an InputError whose message goes on from the cell's name and content."""
    parts = _parts(cell)
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    try:
        if len(parts[0]) == 4 and parts[0].isdecimal():
            year, month, day = parts
        else:
            day, month, year = parts
            if len(year) != 4:
                raise InputError("needs a year of four digits: write it as YYYY-MM-DD")
            if day.isalpha() or (month.isdecimal() and _month_first(int(day), int(month), order)):
                day, month = month, day
        return datetime.date(int(year), _month(month), int(day))
    except InputError:
        raise
    except (IndexError, OverflowError, ValueError):
        raise InputError("is not a date: write it as YYYY-MM-DD") from None


def _parts(cell: str) -> list[str]:
    return [digits or word for digits, word in _PART.findall(_TIME.sub("", cell[:60]).casefold())]


def _month_first(first: int, second: int, order: str | None) -> bool:
    if order:
        return one_of("date order", order, ORDERS) == "mdy"
    if first != second and max(first, second) <= 12:
        raise InputError("is ambiguous: write it as YYYY-MM-DD, or give the date order (dmy or mdy)")
    return second > 12


def _month(part: str) -> int:
    if part.isdecimal():
        return int(part)
    (number,) = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(part))
    return number
