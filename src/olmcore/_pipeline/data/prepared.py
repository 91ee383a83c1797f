"""The file of a prepared data set: a plain table of bits or of letters' codes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.seeds import stream
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore.rbm._letters import as_codes
from olmcore.rbm._parameters import Alphabet

# Version 2 adds the alphabet of Potts units. Bits are still written as version 1.
FORMAT_VERSION = 2

Bits = NDArray[np.uint8]


def save_prepared(
    path: Path,
    bits: Bits,
    columns: Sequence[str] | None = None,
    description: str = "",
    alphabet: Alphabet | None = None,
) -> None:
    """Write bits, or codes in `alphabet`, with the columns' names and how they were read."""
    # One text, so that the reader of tables finds a single array. Compressing would slow each job.
    letters = {} if alphabet is None else {"alphabet": alphabet}
    source = json.dumps({"columns": columns, "description": description, **letters})
    arrays = {"bits": np.ascontiguousarray(bits, np.uint8), "source": np.array(source)}
    save_arrays(path, arrays, version=FORMAT_VERSION if letters else 1)


def load_prepared(path: Path) -> Bits:
    """Read the table that `save_prepared` wrote."""
    arrays = _load(path)
    is_potts = "alphabet" in json.loads(str(arrays["source"]))
    return as_codes(arrays["bits"]) if is_potts else arrays["bits"]


def load_alphabet(path: Path) -> Alphabet | None:
    """Read the letters of each site, or None for bits."""
    alphabet = json.loads(str(_load(path)["source"])).get("alphabet")
    return None if alphabet is None else tuple(map(tuple, alphabet))


def load_source(path: Path) -> tuple[tuple[str, ...] | None, str]:
    """Read the column names and the description that `save_prepared` wrote."""
    source = json.loads(str(_load(path)["source"]))
    return tuple(source["columns"] or ()) or None, source["description"]


def _load(path: Path) -> dict[str, NDArray[Any]]:
    required = ("bits", "source")
    return load_arrays(path, kind="a prepared data set", version=FORMAT_VERSION, required=required)


def load_split(path: Path, held_out: float, seed: int) -> tuple[Bits, Bits | None]:
    """Return the training rows and, unless the fraction `held_out` is 0, the other rows.

    The split depends on no machine, so held-out likelihoods compare across sizes and repeats.
    """
    bits = load_prepared(path)
    if held_out == 0:
        return bits, None
    count = round(held_out * len(bits))
    if not 0 < count < len(bits):
        raise InputError(
            f"held_out = {held_out:g} keeps {count:,} of the {len(bits):,} rows of {path.stem} out "
            "of training. Choose a fraction that leaves rows on both sides."
        )
    kept_out = stream(seed, "held out").permutation(len(bits)) < count
    return bits[~kept_out], bits[kept_out]
