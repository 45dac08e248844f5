"""From a file's bytes to a Table."""

import csv
import datetime
import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tonebox.tables.header import Wanted
from tonebox.tables.table import Table
from tonebox_shared.errors import InputError

MOST_BYTES = 100_000_000
MOST_ROWS = 2_000_000
MOST_COLUMNS = 1000
_MOST_UNPACKED_BYTES = 400_000_000
_DELIMITERS = ",;\t|"
_ROWS_TO_DIAGNOSE = 50
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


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
    read = _read_workbook if content.startswith((_ZIP, _OLD_EXCEL)) else _read_text
    return read(content, source, wanted)


def _read_text(content: bytes, source: str, wanted: Wanted) -> Table:
    from charset_normalizer import from_bytes

    if max(content.count(b"\n"), content.count(b"\r")) > MOST_ROWS:
        raise _too_long(source)
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None:
        raise InputError(f"{source} is not a table: save it as CSV (UTF-8) or xlsx")
    lines = io.StringIO(str(decoded), newline="")
    try:
        for row_number, line in enumerate(lines, 1):
            if wanted.may_be_in(line):
                delimiter = max(_DELIMITERS, key=lambda mark: wanted.score(_split(line, mark)))
                if wanted.is_header(_split(line, delimiter)):
                    rows = csv.reader(chain([line], lines), delimiter=delimiter, skipinitialspace=True)
                    return _table(source, wanted, rows, row_number, delimiter)
        lines.seek(0)
        top = islice(filter(str.strip, lines), _ROWS_TO_DIAGNOSE)
        raise wanted.not_found(source, [_split(line, mark) for line in top for mark in _DELIMITERS])
    except csv.Error:
        raise InputError(f"{source} has a cell that never ends: look for a stray quotation mark") from None


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _read_workbook(content: bytes, source: str, wanted: Wanted) -> Table:
    found = {}
    top: list[list[str]] = []
    for sheet, rows in _sheets(content, source).items():
        top += rows[:_ROWS_TO_DIAGNOSE]
        for index, row in enumerate(rows):
            if wanted.may_be_in(" ".join(row)) and wanted.is_header(row):
                found[sheet] = rows[index:], index + 1
                break
    if not found:
        raise wanted.not_found(source, top)
    if len(found) > 1:
        raise InputError(f"{source} has such a table on sheets {list(found)}: keep one sheet in the file")
    ((rows, row_number),) = found.values()
    return _table(source, wanted, rows, row_number, None)


def _sheets(content: bytes, source: str) -> dict[str, list[list[str]]]:
    from zipfile import BadZipFile, ZipFile

    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            with ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
                    raise InputError(f"{source} unpacks to over {_MOST_UNPACKED_BYTES // 10**6} MB: split it")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            name: [
                list(map(_cell_text, row))
                for row in workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            ]
            for name in workbook.sheet_names
        }
    except (BadZipFile, CalamineError):
        raise InputError(f"{source} is damaged, locked or not a workbook: save it as xlsx or CSV") from None


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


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
    least_width = max((header.index(name) + 1 for name in wanted.required), default=1)
    kept, row_numbers = [], []
    for row_number, row in enumerate(rows, header_row + 1):
        # Files that were joined end to end repeat their header.
        if row == headings or not "".join(row).strip():
            continue
        if len(row) != width:
            if len(row) < width and row[0].startswith("# "):
                continue
            if len(row) < least_width or "".join(row[width:]).strip():
                remedy = "quote cells that hold the separator" if len(row) > width else "complete or drop it"
                raise InputError(
                    f"{source}, row {row_number}: {len(row)} cells under a header of {width}: {remedy}"
                )
            row = (row + [""] * width)[:width]
        kept.append(tuple(row))  # the garbage collector soon stops visiting tuples
        row_numbers.append(row_number)
    if not kept:
        raise InputError(f"{source} has a header in row {header_row} but no rows under it")
    return Table(source, header, kept, row_numbers, delimiter)


def _too_long(source: str) -> InputError:
    return InputError(f"{source} has more than {MOST_ROWS:,} rows: split it")
