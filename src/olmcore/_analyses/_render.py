"""A report's values as text: tables for a terminal, cells for a page, and a sentence."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from olmcore._analyses._console import printable
from olmcore._analyses._report import Measured, Row, is_table, plain, scalars

_MOST_DIGITS = 6
_BESIDE = ("_error", "_lower", "_upper")


class Cell(NamedTuple):
    """A value with its error, or else its range, in words."""

    text: str
    unit: str = ""
    is_number: bool = True

    def __str__(self) -> str:
        return f"{self.text} {self.unit}".rstrip()


def cells(
    row: Row, unit: str | None, hidden: Sequence[str] = (), digits: int = _MOST_DIGITS
) -> dict[str, Cell]:
    """Return a cell for each value of `row` that there is something to say about."""
    values, found = dict(scalars(row)), {}
    for name, value in values.items():
        is_beside = name.endswith(_BESIDE) and name.rpartition("_")[0] in values
        if is_beside or any(fnmatchcase(name, pattern) for pattern in hidden):
            continue
        error, lower, upper = (values.get(name + end) for end in _BESIDE)
        # An error that is rounded to nothing would claim too much.
        shown = next(
            (n for n in range(digits, _MOST_DIGITS) if _size(error) >= 10**-n), _MOST_DIGITS
        )
        if (text := _text(value, unit, shown)) and plain(error):
            text += f" +- {_text(error, unit, shown)}"
        elif not text and any(ends := [_text(end, unit, digits) for end in (lower, upper)]):
            low, high = ends
            text = f"{low} to {high}" if all(ends) else f"above {low}" if low else f"below {high}"
        if text:
            found[name] = Cell(text, _unit(value, unit), not isinstance(value, str | Path))
    return found


def tables(
    values: Row, unit: str | None, hidden: Sequence[str], digits: int = _MOST_DIGITS
) -> dict[str, list[dict[str, Cell]]]:
    """Return the cells of each table among `values`."""
    return {
        name: [cells(row, unit, hidden, digits) for row in rows]
        for name, rows in values.items()
        if is_table(rows) and name not in hidden
    }


def headings(rows: Sequence[dict[str, Cell]]) -> dict[str, str]:
    """Return each column's name with its unit, in the order of the fullest row."""
    named = {
        name: cell for row in sorted(rows, key=len, reverse=True) for name, cell in row.items()
    }
    return {
        name: printable(name) + (f" ({cell.unit})" if cell.unit else "")
        for name, cell in named.items()
    }


def as_text(values: Row, unit: str | None, hidden: Sequence[str]) -> str:
    """Return the values, and then each table. A warning has given any `reason` already."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    summary = Table.grid(padding=(0, 2))
    for name, cell in cells(values, unit, (*hidden, "reason")).items():
        summary.add_row(name, str(cell))
    parts = [summary] if summary.rows else []
    for rows in tables(values, unit, hidden).values():
        parts.append(table := Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False))
        for name, heading in (columns := headings(rows)).items():
            words = (row[name] for row in rows if name in row and row[name].text != "...")
            is_number = all(cell.is_number for cell in words)
            table.add_column(heading, justify="right" if is_number else "left")
        for row in rows:
            table.add_row(*(row[name].text if name in row else "-" for name in columns))

    # Rich would cut numbers short to fit a narrow terminal, which can wrap lines by itself.
    console = Console(markup=False, emoji=False, highlight=False, width=100_000)
    with console.capture() as capture:
        for index, table in enumerate(parts):
            if index:
                console.print()
            console.print(table)
    text = "\n".join(line.rstrip() for line in capture.get().splitlines())
    return text.encode(console.encoding, "backslashreplace").decode(console.encoding)


def as_sentence(pattern: str, values: Row, unit: str | None) -> str:
    """Fill in each {name} of `pattern`."""
    found = {name: str(cell) for name, cell in cells(values, unit, digits=3).items()}
    found |= {name: f"{plain(x):,}" for name, x in scalars(values) if type(plain(x)) is int}
    return pattern.format_map(defaultdict(lambda: "unknown", found))


def _size(error: object) -> float:
    bare = plain(error)
    return bare if isinstance(bare, float) and bare else 1


def _unit(value: object, unit: str | None) -> str:
    if not isinstance(value, Measured):
        return ""
    return unit or "nats" if value.unit.scales else value.unit.name


def _text(value: Any, unit: str | None, digits: int) -> str:
    bare = plain(value, unit)
    if isinstance(bare, list):
        return ", ".join(_text(each, unit, digits) or "-" for each in bare)
    if isinstance(bare, bool):
        return "yes" if bare else "no"
    if isinstance(bare, float):
        fixed = isinstance(value, Measured) and value.unit.fixed
        return f"{bare:.{digits}f}" if fixed else f"{bare:.{digits + 1}g}"
    return "" if bare is None else printable(str(bare)).replace("\n", "\\n")
