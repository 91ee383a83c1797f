"""The file of a prepared data set: a plain table of bits or of letters' codes."""

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.seeds import stream
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore.data._tables.levels import Levels, as_levels
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._model.parameters import Alphabet

# Version 2 adds the alphabet of Potts units, row weights and probabilities.
FORMAT_VERSION = 2

Bits = NDArray[np.uint8]


def save_prepared(
    path: Path,
    bits: NDArray[Any],
    columns: Sequence[str] | None = None,
    description: str = "",
    alphabet: Alphabet | None = None,
    weights: NDArray[np.float64] | None = None,
    rows: Rows | None = None,
    levels: Levels | None = None,
) -> None:
    """Write bits, probabilities or codes in `alphabet`, with their names and how they were read.

    Beside probabilities goes one draw from them, on which machines are scored. `rows` says which
    rows depend on each other.
    """
    more: dict[str, NDArray[Any]] = {} if weights is None else {"weights": weights}
    if bits.dtype.kind == "f" and (bits % 1).any():
        more["probabilities"] = bits.astype(np.float32)
        bits = stream(0, "scored bits").random(bits.shape, dtype=np.float32) < bits
    # One text, so that the reader of tables finds a single array. Compressing would slow each job.
    letters: dict[str, Any] = {} if alphabet is None else {"alphabet": alphabet}
    letters |= {} if levels is None else {"levels": levels}
    arranged = {each.name: getattr(rows, each.name) for each in fields(rows)} if rows else {}
    arranged.pop("weights", None)
    more |= {
        f"rows_{key}": arranged.pop(key)
        for key, x in [*arranged.items()]
        if isinstance(x, np.ndarray)
    }
    source = json.dumps(
        {"columns": columns, "description": description, "rows": arranged, **letters}
    )
    arrays = {"bits": np.ascontiguousarray(bits, np.uint8), "source": np.array(source)}
    save_arrays(path, arrays | more, version=FORMAT_VERSION)


def load_prepared(path: Path) -> Bits:
    """Read the table that `save_prepared` wrote."""
    arrays = load_stored(path)
    is_potts = "alphabet" in json.loads(str(arrays["source"]))
    return as_codes(arrays["bits"]) if is_potts else arrays["bits"]


def load_alphabet(path: Path) -> Alphabet | None:
    """Read the letters of each site, or None for bits."""
    alphabet = json.loads(str(load_stored(path)["source"])).get("alphabet")
    return None if alphabet is None else tuple(map(tuple, alphabet))


def load_levels(path: Path) -> Levels | None:
    """Read which values became 0 and 1, or None if a threshold or nothing on record made them."""
    levels = json.loads(str(load_stored(path)["source"])).get("levels")
    return None if levels is None else as_levels(levels)


def load_source(path: Path) -> tuple[tuple[str, ...] | None, str]:
    """Read the column names and the description that `save_prepared` wrote."""
    source = json.loads(str(load_stored(path)["source"]))
    return tuple(source["columns"] or ()) or None, source["description"]


def load_rows(path: Path) -> Rows:
    """Read which rows depend on each other. If that was not stored, none do."""
    arrays = load_stored(path)
    weights, arranged = arrays.get("weights"), json.loads(str(arrays["source"])).get("rows")
    if not arranged:
        return arrange_rows(arrays["bits"], weights=weights, independent=True)
    arranged |= {key[5:]: array for key, array in arrays.items() if key.startswith("rows_")}
    return Rows(**arranged, weights=weights)


def load_stored(path: Path) -> dict[str, NDArray[Any]]:
    """Read every array of the file."""
    required = ("bits", "source")
    return load_arrays(path, kind="a prepared data set", version=FORMAT_VERSION, required=required)
