"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence

from olmcore._storage.atomic import StrPath, write_text

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and protect(text[1:]) == text else text


def write_csv(
    path: StrPath, rows: Iterable[Mapping[str, object]], columns: Sequence[str] | None = None
) -> None:
    """Write `rows` atomically, floats in full. None, NaN and absent keys give empty cells.

    The columns default to every key, in order of appearance.
    """
    rows = list(rows)
    if columns is None:
        columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    write_text(path, text.getvalue())


def write_columns(path: StrPath, columns: Mapping[str, Iterable[object]]) -> None:
    """Do as `write_csv` does, given columns of one length."""
    rows = zip(*columns.values(), strict=True)
    write_csv(path, (dict(zip(columns, row, strict=True)) for row in rows), list(columns))


def _cell(value: object) -> str:
    if type(value) is int or (type(value) is float and not math.isnan(value)):
        return str(value)
    if hasattr(value, "item"):
        value = value.item()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, int | float):
        return str(value)
    # The csv module quotes a line feed but not a lone carriage return, which would start a row.
    return protect(str(value).replace("\r\n", "\n").replace("\r", "\n"))
