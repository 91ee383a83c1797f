"""Excel's .xlsx sheets, rewritten as text so that one set of rules finds titles and headers."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import IO, Any

from olmcore._errors import InputError
from olmcore.data._limits import MAX_SHEET_CELLS, require_size
from olmcore.data._source import EmptyTableError
from olmcore.data._tables.cells import readings
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request
from olmcore.data._tables.rows import read_text

_EXCEL_PRECISION = 1e15


def sheet_names(name: str, source: IO[bytes]) -> list[str]:
    """Return the names of the visible sheets that hold anything."""
    with _workbook(source) as book:
        return [
            sheet.title
            for sheet in book.worksheets
            if sheet.sheet_state == "visible" and any(map(any, _rows(name, sheet)))
        ]


def read_sheet(request: Request, source: IO[bytes], title: str) -> Grid:
    """Read a sheet. A formula gives the value that was saved with it."""
    with _workbook(source) as book:
        rows = list(_rows(request.name, book[title]))
    width = max(map(len, rows), default=0)
    if width == 0:
        raise EmptyTableError(f"{request.name} holds no rows of data. Save it again.")
    text = io.StringIO()
    if width == 1:
        # A CSV opened under another locale lands in column A, so its separator is still sought.
        text.writelines("".join(row) + "\n" for row in rows)
        separator = request.separator
    else:
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerows(row + [""] * (width - len(row)) for row in rows)
        separator = "tab"
    return read_text(replace(request, separator=separator), text.getvalue(), unit="row")


@contextmanager
def _workbook(source: IO[bytes]) -> Iterator[Any]:
    import openpyxl

    with warnings.catch_warnings():
        # Its warnings concern styles and extensions, which hold no data.
        warnings.filterwarnings("ignore", module="openpyxl")
        with closing(openpyxl.load_workbook(source, read_only=True, data_only=True)) as book:
            yield book


def _rows(name: str, sheet: Any) -> Iterator[list[str]]:
    # Some programs record a wrong extent, which would cut the sheet short.
    sheet.reset_dimensions()
    width = size = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        width = max(width, len(cells), 1)
        if number * width > MAX_SHEET_CELLS:
            raise InputError(
                f"{name}, row {number:,}: the sheet spans more than the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Clear what lies outside the table, or save it as CSV."
            )
        row = [_text(cell) for cell in cells]
        size += sum(map(len, row))
        require_size(name, size)
        while row and not row[-1]:
            row.pop()
        yield row


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return " ".join(str(value).splitlines()).strip()
    if abs(value) >= _EXCEL_PRECISION:
        # Excel keeps 15 digits, so this must not pass for a string of bits or an identifier.
        return f"{value:.16E}"
    if value == int(value):
        shown = cell.number_format
        return str(int(value)).zfill(len(shown) if set(shown) == {"0"} else 0)
    # A stored 1.234 is never a thousand and more, whatever the sheet's text cells suggest.
    return repr(value) + ("" if readings(repr(value)).comma is None else "0")
