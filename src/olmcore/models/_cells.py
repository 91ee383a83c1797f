"""Tables of bits or letters in which some cells may be missing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import labels_of


class Cells(NamedTuple):
    """Bits, or places in an alphabet. Where a cell is `missing`, its code means nothing."""

    codes: NDArray[np.uint8]
    missing: NDArray[np.bool_]

    def take(self, rows: ArrayLike | slice) -> "Cells":
        """Return some of the rows."""
        chosen = rows if isinstance(rows, slice) else np.asarray(rows)
        return Cells(self.codes[chosen], self.missing[chosen])


def without_gaps(data: ArrayLike) -> tuple[ArrayLike, NDArray[np.bool_] | None]:
    """Return `data` with a stand-in for each masked, NaN or None cell, and where those were.

    The stand-in is a value of the same column, so that it adds no letter to the alphabet.
    """
    missing = _gaps(data)
    if missing is None or missing.ndim != 2 or not missing.any():
        return (data.data if isinstance(data, np.ma.MaskedArray) else data), None
    table = np.array(data, dtype=object if isinstance(data, list | tuple) else None)
    stand_in = table[missing.argmin(axis=0), np.arange(table.shape[1])]
    stand_in[missing.all(axis=0)] = 1 if missing.all() else table[~missing][0]
    return np.where(missing, stand_in, table), missing


def row_names(data: object) -> tuple[str, ...] | None:
    """Return the labels of a frame's rows, unless they only count from 0."""
    names = labels_of(data, "index")
    return None if names is None or names == tuple(map(str, range(len(names)))) else names


def _gaps(data: Any) -> NDArray[np.bool_] | None:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.getmaskarray(data)
    if hasattr(data, "isna"):
        return np.asarray(data.isna())
    table = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if table.ndim != 2 or table.dtype.kind not in "fO":
        return None
    import pandas as pd

    return np.asarray(pd.isna(table))
