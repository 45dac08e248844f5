"""The cells of a workbook, as text."""

import datetime
import io
import re
from itertools import chain
from typing import Any

from tonebox_shared.errors import InputError

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_UNPACKED_BYTES = 400_000_000
MOST_CELLS = 20_000_000
_STYLES = "xl/styles.xml"
_ZEROS = re.compile("00+")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,7})"')


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def read_sheets(content: bytes, source: str) -> dict[str, list[list[str]]]:
    """Each sheet's rows, from row 1. A number has a decimal point, and a date is ISO 8601."""
    import zipfile
    import zlib

    from python_calamine import CalamineError, CalamineWorkbook

    padded = False
    try:
        if content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _check_size(archive, source)
                padded = _STYLES in archive.namelist() and b'formatCode="00' in archive.read(_STYLES)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        texts = {
            sheet.name: [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            for sheet in sheets
        }
    except (zipfile.BadZipFile, zlib.error, CalamineError):
        raise InputError(f"{source} is damaged, locked or not a workbook: save it as xlsx or CSV") from None
    try:
        if padded:
            _restore_zeros(content, texts)
    except (LookupError, SyntaxError, TypeError, ValueError):  # openpyxl is the stricter of the two
        raise InputError(f"{source} has cell formats that cannot be read: save it as CSV") from None
    return texts


def _restore_zeros(content: bytes, texts: dict[str, list[list[str]]]) -> None:
    """A cell that shows 007 may hold 7 with the format 000. The quicker library does not see formats."""
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs write wrong ones
        for cell in chain.from_iterable(sheet.iter_rows()):
            if type(cell.value) in (int, float) and _ZEROS.fullmatch(cell.number_format):
                row = texts[sheet.title][cell.row - 1]
                row[cell.column - 1] = row[cell.column - 1].zfill(len(cell.number_format))


def _check_size(archive: Any, source: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away would take all the memory."""
    if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
        raise InputError(f"{source} unpacks to more than {_MOST_UNPACKED_BYTES // 10**6} MB: split it")
    for name in archive.namelist():
        with archive.open(name) as member:
            last = _LAST_CELL.search(member.read(4096))
        if last:
            columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last[1])))
            if columns * int(last[2]) > MOST_CELLS:
                raise InputError(
                    f"{source} reaches cell {(last[1] + last[2]).decode()}, which makes more than "
                    f"{MOST_CELLS:,} cells: delete the unused rows and columns"
                )


def _text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
