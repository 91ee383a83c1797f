"""Excel's .xlsx sheets, rewritten as text so that one set of rules finds titles and headers."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from operator import itemgetter
from typing import IO, Any

from olmcore._errors import InputError, argument
from olmcore.data._limits import MAX_SHEET_CELLS, require_size
from olmcore.data._source import EmptyTableError
from olmcore.data._tables.cells import readings
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request
from olmcore.data._tables.rows import read_text

Place = tuple[int, int]

_EXCEL_PRECISION = 1e15


def sheet_names(name: str, source: IO[bytes]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names of the visible sheets that hold anything, and of the hidden ones."""
    with _workbook(source, values=False) as book:
        hidden = tuple(sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible")
        shown = (sheet for sheet in book.worksheets if sheet.title not in hidden)
        return tuple(sheet.title for sheet in shown if any(_rows(name, sheet))), hidden


def read_sheet(request: Request, source: IO[bytes], title: str) -> Grid:
    """Read a sheet. A formula gives the value that was saved with it, and must have one."""
    formulas: set[Place] = set()
    with _workbook(source, values=False) as book:
        filled = dict(_rows(request.name, book[title], formulas, request.decimal))
    if formulas:
        with _workbook(source, values=True) as book:
            written = set(formulas)
            filled = dict(_rows(request.name, book[title], formulas, request.decimal))
        if _awaits_computing(source):
            # XlsxWriter, and so pandas, saves 0 for each formula that it is given no value for.
            valued = {j for row, j in written - formulas if filled.get(row, [])[j : j + 1] != ["0"]}
            formulas |= {(row, j) for row, j in written if j not in valued}
    if not filled:
        raise EmptyTableError(f"{request.name} holds no rows of data. Save it again.")
    width = max(map(len, filled.values()))
    rows = (filled.get(number, []) for number in range(1, max(filled) + 1))
    text = io.StringIO()
    if width == 1:
        # A CSV opened under another locale lands in column A, so its separator is still sought.
        text.writelines("".join(row) + "\n" for row in rows)
        separator = request.separator
    else:
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerows(row + [""] * (width - len(row)) for row in rows)
        separator = "tab"
    grid = read_text(replace(request, separator=separator), text.getvalue(), unit="row")
    columns = set(grid.columns)
    if lost := [(row, j) for row, j in formulas if j in columns or width == 1]:
        row, column = min(lost)
        raise InputError(
            f"{request.name}, row {row:,}, column {column + 1}: a formula was saved without its "
            f"value. Recalculate and save the workbook in Excel or LibreOffice, or "
            f"{argument('drop')} the column."
        )
    return grid


def _awaits_computing(source: IO[bytes]) -> bool:
    # openpyxl reports this flag as set wherever a file does not mention it.
    workbook = zipfile.ZipFile(source).read("xl/workbook.xml")
    return re.search(rb"fullCalcOnLoad=.(1|true)", workbook) is not None


@contextmanager
def _workbook(source: IO[bytes], *, values: bool) -> Iterator[Any]:
    import openpyxl

    with warnings.catch_warnings():
        # Its warnings concern styles and extensions, which hold no data.
        warnings.filterwarnings("ignore", module="openpyxl")
        with closing(openpyxl.load_workbook(source, read_only=True, data_only=values)) as book:
            yield book


def _rows(
    name: str, sheet: Any, formulas: set[Place] | None = None, decimal: str | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that hold anything. A formula joins `formulas`, and leaves with a value."""
    formulas = set() if formulas is None else formulas
    # Some programs record a wrong extent, which would cut the sheet short.
    sheet.reset_dimensions()
    width = size = n_visited = 0
    for number, cells in filter(itemgetter(1), enumerate(sheet.iter_rows(), 1)):
        row = [_text(cell, decimal or ".") for cell in cells]
        for j, cell in enumerate(cells):
            if cell.data_type == "f":
                formulas.add((number, j))
            elif formulas and (number, j) in formulas:
                # A formula that gave empty text has the type "str".
                if row[j] or cell.data_type != "n":
                    formulas.remove((number, j))
                else:
                    row[j] = "#N/A"
        while row and not row[-1]:
            row.pop()
        width, n_visited = max(width, len(row)), n_visited + len(cells)
        if max(n_visited, number * width * bool(row)) > MAX_SHEET_CELLS:
            raise InputError(
                f"{name}, row {number:,}: the sheet spans more than the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Clear what lies outside the table, or save it as CSV."
            )
        size += sum(map(len, row))
        require_size(name, size)
        if row:
            yield number, row


def _text(cell: Any, decimal: str) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return " ".join(str(value).splitlines()).strip()
    if abs(value) >= _EXCEL_PRECISION:
        # Excel keeps 15 digits, so this must not pass for a string of bits or an identifier.
        return f"{value:.16E}".replace(".", decimal)
    if value == int(value):
        shown = cell.number_format
        return str(int(value)).zfill(len(shown) if set(shown) == {"0"} else 0)
    # A stored 1.234 is never a thousand and more, whatever the sheet's text cells suggest.
    return repr(value).replace(".", decimal) + ("" if readings(repr(value)).comma is None else "0")
