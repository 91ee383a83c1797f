"""The tables that steps hand to each other."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


def read_tidy(path: Path) -> "pd.DataFrame":
    """Read a tidy table. Only an empty cell is missing."""
    import pandas as pd

    return pd.read_csv(
        path, dtype={"experiment": str, "dataset": str}, keep_default_na=False, na_values=[""]
    )


def read_rows(*paths: Path) -> list[Row]:
    """Read the rows of these files as text, which spares a job the wait for pandas."""
    rows: list[Row] = []
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    return rows


def as_rows(keys: Mapping[str, object], **columns: Iterable[object]) -> list[Row]:
    """Turn columns of one length into rows, each of which begins with the cells `keys`."""
    cells = zip(*columns.values(), strict=True)
    return [{**keys, **dict(zip(columns, row, strict=True))} for row in cells]
