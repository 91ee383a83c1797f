"""What analyses that count states read: --bins and --labels."""

from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._console import note
from olmcore._analyses._settings import Settings, option
from olmcore._analyses._tables import TableReader, announce
from olmcore._analyses._weights import is_one_hot, kept_rows, upright
from olmcore._arrays import match_labels
from olmcore._errors import InputError
from olmcore.data import Table, list_arrays, read_table
from olmcore.data._tables.coding import Bins
from olmcore.data._tables.request import Spelling


def _parse_bins(text: str) -> Bins:
    try:
        return [float(edge) for edge in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise InputError("give a number of bins, or edges such as 0,0.5,1.") from None


class Binned(Settings):
    """The setting of an analysis that counts the states of real numbers."""

    bins: Bins = option(
        None,
        "Cut real numbers into N equal bins over the table's range, or at edges like 0,0.5,1.",
        metavar="N|EDGES",
        parse=_parse_bins,
    )


def read_label_file(
    path: str, n_rows: int, flag: str = "--labels", spelling: Spelling = "exact"
) -> Table:
    """Return the labels in a file of their own, of which `n_rows` are expected."""
    if Path(path).is_file() and len(list_arrays(path)) > 1:
        raise InputError(f"{path}: holds several arrays. Save the labels in a file of their own.")
    read = partial(read_table, path, missing="keep", spelling=spelling)
    try:
        table = read()
    except InputError:
        # A first word that is not repeated may be a header or a label. The count tells which.
        table = read(header=False)
        if len(table.values) == n_rows + 1:
            table = read(header=True)
    table = upright(announce(path, table))
    if (width := table.values.shape[1]) > 1 and not is_one_hot(table):
        raise InputError(f"{path}: has {width} columns, but {flag} takes one, or one-hot rows.")
    return table


def match_rows(
    labels: Table, data: Table, reader: TableReader, path: Path
) -> tuple[NDArray[Any], NDArray[np.bool_] | slice]:
    """Return the labels of the rows of `data` that have one, and which of its rows those are."""
    kept = kept_rows(data)
    if len(labels.values) != len(kept):
        hint = " If the first is a header, remove it." * (len(labels.values) == len(kept) + 1)
        raise InputError(
            f"--labels gives {len(labels.values):,} labels, but {path} has {len(kept):,} rows."
            + hint
        )
    names = labels.row_names and tuple(compress(labels.row_names, kept))
    if match_labels(names, data.row_names, "the rows of --labels") is not None:
        raise InputError(f"--labels and {path} list their rows in different orders. Sort both.")
    cells = labels.values[kept]
    missing = reader.settings.get("missing")
    if labels.gaps is None or not (gaps := labels.gaps[kept].sum(axis=1) > 0).any():
        return cells, slice(None)
    if missing == "keep":
        return np.where(gaps[:, None], "", cells.astype(object)), slice(None)
    if missing != "drop":
        raise InputError(
            f"--labels has none for row {gaps.argmax() + 1:,}. Give --missing drop to leave such "
            "rows out, or --missing keep."
        )
    note(f"Rows without a label dropped: {gaps.sum():,}.")
    return cells[~gaps], ~gaps
