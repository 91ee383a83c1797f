"""The one reader for all tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._source import open_source, parsing, peek

Columns = str | int | Sequence[str | int] | None
Missing = Literal["error", "drop", "keep"]


@dataclass(frozen=True, eq=False)
class Table:
    """What was read from a file: `values` has a row for each sample."""

    values: NDArray[Any]
    names: tuple[str, ...] | None
    description: str


def read_binary(
    path: StrPath,
    *,
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Missing = "error",
    threshold: float | None = None,
) -> Table:
    """Read an .npy file, or text without a header, of 0/1 or +-1 as uint8 0/1."""
    name = os.fspath(path)
    if header or missing != "error" or any((columns, drop, array, separator, decimal)):
        raise InputError(f"{name}: only whole tables without a header can be read.")
    with open_source(path) as source, parsing(name, "table"):
        if peek(source, 6) == b"\x93NUMPY":
            values = np.load(source, allow_pickle=False)
        else:
            lines = source.read().decode().replace(",", " ").splitlines()
            rows = [line.split() if " " in line else list(line) for line in lines if line]
            values = np.array(rows, dtype=float)
    if threshold is None and not any(np.isin(values, (low, 1)).all() for low in (0, -1)):
        raise InputError(f"{name} is not binary. Give --threshold.")
    bits = (values > (threshold or 0)).view(np.uint8).reshape(len(values), -1)
    return Table(bits, None, f"{len(bits):,} rows, {bits.shape[1]:,} columns, no header")
