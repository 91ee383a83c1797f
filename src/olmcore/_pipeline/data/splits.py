"""The rows of a prepared data set that train a machine, and those that score it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.seeds import stream
from olmcore._pipeline.data.prepared import (
    Bits,
    load_alphabet,
    load_prepared,
    load_source,
    load_stored,
)
from olmcore.rbm._model.columns import training_order
from olmcore.rbm._model.letters import encode, spell
from olmcore.rbm._training.rows import Epochs

# Weighted rows are scored through a resample of at least this many.
_FEWEST_RESAMPLED = 20_000


def load_split(
    path: Path, held_out: float, seed: int, test: Path | None = None
) -> tuple[Bits, Bits | None]:
    """Return the rows to score: those of training, and those of `test` or the fraction `held_out`.

    The split depends on no machine, so held-out likelihoods compare across sizes and repeats.
    Weighted rows are repeated in proportion to their weights.
    """
    bits, weights = load_prepared(path), load_stored(path).get("weights")
    kept_out = _kept_out(path, len(bits), held_out, seed)
    training = _part(bits, weights, ~kept_out)
    if test is None:
        return training, _part(bits, weights, kept_out) if held_out else None
    try:
        other = _like(path, bits.shape[1], test)
    except InputError as error:
        raise InputError(f"The test set {test.stem} does not fit {path.stem}. {error}") from error
    return training, _part(other, load_stored(test).get("weights"), np.ones(len(other), bool))


def _part(bits: Bits, weights: NDArray[np.float64] | None, rows: NDArray[np.bool_]) -> Bits:
    if weights is None:
        return bits if rows.all() else bits[rows]
    scaled = weights[rows] * (max(len(bits), _FEWEST_RESAMPLED) / weights[rows].sum())
    return bits[rows][Epochs(len(scaled), scaled).order(0)]


def _like(training: Path, n_columns: int, test: Path) -> Bits:
    """Return the rows of `test`, with the order of columns and the codes that `training` has."""
    rows, alphabet = spell(load_prepared(test), load_alphabet(test)), load_alphabet(training)
    if (order := training_order(load_source(test)[0], load_source(training)[0])) is not None:
        rows = rows.take(order, axis=1)
    if rows.shape[1] != n_columns:
        raise InputError(f"It has {rows.shape[1]:,} columns, and not {n_columns:,}.")
    return rows if alphabet is None else encode(rows, alphabet)


def load_training(
    path: Path, held_out: float, seed: int
) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    """Return the training rows of `load_split` as they were read, and their weights."""
    arrays = load_stored(path)
    values = arrays["probabilities"] if "probabilities" in arrays else load_prepared(path)
    rows = ~_kept_out(path, len(values), held_out, seed)
    return values[rows], arrays["weights"][rows] if "weights" in arrays else None


def _kept_out(path: Path, n_rows: int, held_out: float, seed: int) -> NDArray[np.bool_]:
    count = round(held_out * n_rows)
    if held_out and not 0 < count < n_rows:
        raise InputError(
            f"held_out = {held_out:g} keeps {count:,} of the {n_rows:,} rows of {path.stem} out "
            "of training. Choose a fraction that leaves rows on both sides."
        )
    return stream(seed, "held out").permutation(n_rows) < count
