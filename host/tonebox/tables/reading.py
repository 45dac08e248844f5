"""From a file's bytes to a Table."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from tonebox.tables.header import Wanted
from tonebox.tables.table import Table
from tonebox.tables.workbooks import MOST_CELLS, is_workbook, read_sheets
from tonebox_shared.errors import InputError

MOST_BYTES = 100_000_000
MOST_ROWS = 2_000_000
MOST_COLUMNS = 1000
_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # unless a byte-order mark names another
_LONGEST_HEADER = 100_000
_ROWS_TO_DIAGNOSE = 50
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.I)


def read_table(
    path: str | Path,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """Read delimited text or a workbook, with at least one row under its header.

    The header is the first row that holds every `required` column. Letter case, spaces and punctuation
    in it do not matter. `aliases` gives other names for a required or optional column.
    """
    with Path(path).open("rb") as file:
        return parse_table(file.read(MOST_BYTES + 1), Path(path).name, required, optional, aliases)


def parse_table(
    content: bytes,
    source: str,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Table:
    """As `read_table`, for a file that is already in memory. `source` names it in messages."""
    if len(content) > MOST_BYTES:
        raise InputError(f"{source} is larger than {MOST_BYTES // 10**6} MB: split it")
    wanted = Wanted(required, optional, aliases or {})
    read = _read_workbook if is_workbook(content) else _read_text
    return read(content, source, wanted)


def _read_text(content: bytes, source: str, wanted: Wanted) -> Table:
    from bs4.dammit import UnicodeDammit

    if max(content.count(b"\n"), content.count(b"\r")) > MOST_ROWS:
        raise InputError(f"{source} has more than {MOST_ROWS:,} rows: split it")
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text[:16]:  # where a binary format has its signature
        raise InputError(f"{source} is not a table: save it as CSV (UTF-8) or xlsx")
    lines = io.StringIO(text, newline="")
    for row_number, line in wanted.candidates(lines):
        delimiter = max(_DELIMITERS, key=lambda mark: wanted.score(_split(line, mark)))
        if wanted.is_header(_split(line, delimiter)):
            # Strict, or one stray quotation mark would swallow the rows after it without a word.
            rows = csv.reader(chain([line], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
            return _table(source, wanted, rows, row_number, delimiter)
    lines.seek(0)
    top = islice(filter(str.strip, lines), _ROWS_TO_DIAGNOSE)
    raise wanted.not_found(source, [_split(line, mark) for line in top for mark in _DELIMITERS])


def _split(line: str, delimiter: str) -> list[str]:
    """Enough of a line to tell whether it is the header."""
    return next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True))[
        :MOST_COLUMNS
    ]


def _read_workbook(content: bytes, source: str, wanted: Wanted) -> Table:
    found = {}
    top: list[list[str]] = []
    for sheet, rows in read_sheets(content, source).items():
        top += rows[:_ROWS_TO_DIAGNOSE]
        for row_number, _ in wanted.candidates(map(" ".join, rows)):
            if wanted.is_header(rows[row_number - 1]):
                found[sheet] = rows[row_number - 1 :], row_number
                break
    if not found:
        raise wanted.not_found(source, top)
    if len(found) > 1:
        raise InputError(f"{source} has such a table on sheets {list(found)}: keep one sheet in the file")
    ((rows, row_number),) = found.values()
    return _table(source, wanted, rows, row_number, None)


def _table(
    source: str, wanted: Wanted, rows: Iterable[list[str]], header_row: int, delimiter: str | None
) -> Table:
    """`rows` begin with the header."""
    cells: list[str] = []  # row after row in one list, which is far quicker than a list of lists
    row_numbers = []
    rows, row_number = iter(rows), header_row - 1
    try:
        headings, row_number = next(rows), header_row
        width = len(headings)
        if width > MOST_COLUMNS:
            raise InputError(f"{source} has more than {MOST_COLUMNS} columns: remove the needless ones")
        header = wanted.names(headings)
        # Empty cells at the end are often left off, but one cell alone is more likely a footnote.
        least_width = max([min(2, width), *(header.index(name) + 1 for name in wanted.required)])
        last_row = header_row + MOST_CELLS // width
        for row_number, row in enumerate(rows, header_row + 1):
            if not "".join(row).strip():
                continue
            # Files joined end to end repeat their header, perhaps after a byte-order mark.
            if row[-1] == headings[-1] and [row[0].lstrip("\ufeff").strip('"'), *row[1:]] == headings:
                continue
            if row_number > last_row:
                raise InputError(f"{source} has more than {MOST_CELLS:,} cells: split it")
            if len(row) != width:
                if row[0].startswith("# "):
                    continue
                row = _fitted(row, least_width, width, f"{source}, row {row_number}")
            cells += row
            row_numbers.append(row_number)
    except csv.Error:
        raise InputError(
            f"{source}, row {row_number + 1}: a quotation mark is unmatched: remove it"
        ) from None
    if not cells:
        raise InputError(f"{source} has a header in row {header_row} but no rows under it")
    table = Table(source, header, cells, row_numbers, delimiter)
    label = cells[-width]
    if len(table) > 1 and _SUMMARY.fullmatch(label.strip()) and label not in cells[:-width:width]:
        raise table.error(-1, f"{label!r} looks like a summary of the other rows: drop that row")
    return table


def _fitted(row: list[str], least_width: int, width: int, place: str) -> list[str]:
    if len(row) < least_width or "".join(row[width:]).strip():
        remedy = "quote cells that hold the separator" if len(row) > width else "complete or drop it"
        raise InputError(f"{place}: the header has {width} cells and this row {len(row)}: {remedy}")
    return (row + [""] * width)[:width]
