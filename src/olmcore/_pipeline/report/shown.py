"""Small tables that the page shows in full."""

import re
from pathlib import Path
from typing import Any

from olmcore._engine.tables import read_rows
from olmcore._storage.tables import unprotect

_MOST_ROWS = 60
# Settings are shown as given: rounding would turn a rate of 0.0001 into 0.
_SETTINGS = ("learning_rate", "l2", "identity", "reward", "target_resolution")
_TEXT_COLUMNS = ("experiment", "dataset", "name", "read", *_SETTINGS)
_REAL = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?")


def shown_table(title: str, path: Path) -> dict[str, Any]:
    """Read a CSV for people: numbers rounded, `x_sd` beside `x`, and no empty column."""
    rows = read_rows(path)
    names = [n for n in rows[0] if not n.endswith("_sd") and any(row[n] for row in rows)]
    cells = [[_cell(row, name) for name in names] for row in rows[:_MOST_ROWS]]
    header = [name.replace("_", " ") for name in names]
    return {"title": title, "path": path, "header": header, "rows": cells, "n_rows": len(rows)}


def _cell(row: dict[str, str], name: str) -> str:
    text = row[name]
    if name in _TEXT_COLUMNS:
        return unprotect(text)
    if not _REAL.fullmatch(text):
        return {"True": "yes", "False": "no"}.get(text, text)
    if name == "used_l2":
        return f"{float(text):.2g}"
    if sd := row.get(f"{name}_sd"):
        return f"{float(text):.3f}\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{float(sd):.3f}"
    return f"{float(text):,.3f}".rstrip("0").removesuffix(".")
