"""From a file's bytes to a Table."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from tonebox.tables.header import Wanted
from tonebox.tables.table import Table
from tonebox.tables.workbooks import is_workbook, read_sheets
from tonebox_shared.errors import InputError

MOST_BYTES = 100_000_000
MOST_ROWS = 2_000_000
MOST_COLUMNS = 1000
_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LONGEST_HEADER = 100_000
_MOST_CANDIDATES = 200  # rows that look like the header at a glance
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
    from charset_normalizer import from_bytes

    if max(content.count(b"\n"), content.count(b"\r")) > MOST_ROWS:
        raise InputError(f"{source} has more than {MOST_ROWS:,} rows: split it")
    # Ranked by us: on a table of numbers, the library would often take good UTF-8 for cp1252.
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"{source} is not a table: save it as CSV (UTF-8) or xlsx")
    lines = io.StringIO(str(min(readings, key=lambda one: _ENCODINGS.index(one.encoding))), newline="")
    candidates = ((number, line) for number, line in enumerate(lines, 1) if wanted.may_be_in(line))
    for row_number, line in islice(candidates, _MOST_CANDIDATES):
        delimiter = max(_DELIMITERS, key=lambda mark: wanted.score(_split(line, mark)))
        if wanted.is_header(_split(line, delimiter)):
            rows = _rows(chain([line], lines), delimiter, source, row_number)
            return _table(source, wanted, rows, row_number, delimiter)
    lines.seek(0)
    top = islice(filter(str.strip, lines), _ROWS_TO_DIAGNOSE)
    raise wanted.not_found(source, [_split(line, mark) for line in top for mark in _DELIMITERS])


def _split(line: str, delimiter: str) -> list[str]:
    """Enough of a line to tell whether it is the header."""
    return next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True))[
        :MOST_COLUMNS
    ]


def _rows(lines: Iterable[str], delimiter: str, source: str, row_number: int) -> Iterator[list[str]]:
    try:
        # Strict, or one stray quotation mark would swallow the rows after it without a word.
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield row
            row_number += 1
    except csv.Error:
        raise InputError(f"{source}, row {row_number}: a quotation mark is unmatched: remove it") from None


def _read_workbook(content: bytes, source: str, wanted: Wanted) -> Table:
    found = {}
    top: list[list[str]] = []
    for sheet, rows in read_sheets(content, source).items():
        top += rows[:_ROWS_TO_DIAGNOSE]
        candidates = (index for index, row in enumerate(rows) if wanted.may_be_in(" ".join(row)))
        for index in islice(candidates, _MOST_CANDIDATES):
            if wanted.is_header(rows[index]):
                found[sheet] = rows[index:], index + 1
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
    rows = iter(rows)
    headings = next(rows)
    width = len(headings)
    if width > MOST_COLUMNS:
        raise InputError(f"{source} has more than {MOST_COLUMNS} columns: remove those that are not needed")
    header = wanted.names(headings)
    least_width = max([2, *(header.index(name) + 1 for name in wanted.required)])
    kept, row_numbers = [], []
    for row_number, row in enumerate(rows, header_row + 1):
        # Files that were joined end to end repeat their header.
        if row == headings or not "".join(row).strip():
            continue
        if len(row) != width:
            if len(row) < width and row[0].startswith("# "):
                continue
            if len(row) < min(least_width, width) or "".join(row[width:]).strip():
                remedy = "quote cells that hold the separator" if len(row) > width else "complete or drop it"
                problem = f"the header has {width} cells and this row {len(row)}"
                raise InputError(f"{source}, row {row_number}: {problem}: {remedy}")
        kept.append(tuple(row))  # the garbage collector soon stops visiting tuples
        row_numbers.append(row_number)
    if not kept:
        raise InputError(f"{source} has a header in row {header_row} but no rows under it")
    table = Table(source, header, kept, row_numbers, delimiter)
    label = kept[-1][0].strip()
    if len(kept) > 1 and _SUMMARY.fullmatch(label) and not any(row[0].strip() == label for row in kept[:-1]):
        raise table.error(-1, f"{label!r} looks like a summary of the other rows: drop that row")
    return table
