"""The file of a prepared data set: rows of bits, packed."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.seeds import stream
from olmcore._storage.arrays import load_arrays, save_arrays

FORMAT_VERSION = 1

Bits = NDArray[np.uint8]


def save_prepared(path: Path, bits: Bits) -> None:
    """Write a table of 0s and 1s."""
    arrays = {"packed": np.packbits(bits, axis=1), "n_columns": np.array(bits.shape[1])}
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_prepared(path: Path) -> Bits:
    """Read what `save_prepared` wrote."""
    arrays = load_arrays(
        path, kind="a prepared data set", version=FORMAT_VERSION, required=("packed", "n_columns")
    )
    return np.unpackbits(arrays["packed"], axis=1, count=int(arrays["n_columns"]))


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
