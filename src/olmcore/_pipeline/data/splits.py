"""The rows of a prepared data set that train a machine, and those that score it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._montecarlo.rows import Rows
from olmcore._montecarlo.splits import Split
from olmcore._pipeline.data.prepared import (
    Bits,
    load_alphabet,
    load_levels,
    load_prepared,
    load_rows,
    load_source,
    load_stored,
)
from olmcore.data._tables.two_valued import require_same_levels
from olmcore.rbm._model.columns import training_order
from olmcore.rbm._model.letters import encode, spell
from olmcore.rbm._training.epochs import Epochs

# Weighted rows are scored through a resample of at least this many.
_FEWEST_RESAMPLED = 20_000


def load_split(
    path: Path, held_out: float, seed: int, test: Path | None = None
) -> tuple[Bits, Bits | None]:
    """Return the rows to score: those of training, and those of `test` or the fraction `held_out`.

    The split depends on no machine, so held-out likelihoods compare across sizes and repeats.
    Weighted rows are repeated in proportion to their weights.
    """
    bits, split = load_prepared(path), split_of(path, held_out, seed)
    training = _scored(bits[split.train] if held_out else bits, split.train_weights)
    if test is None:
        return training, _scored(bits[split.held_out], split.held_out_weights) if held_out else None
    try:
        other = _like(path, bits.shape[1], test)
    except InputError as error:
        raise InputError(f"The test set {test.stem} does not fit {path.stem}. {error}") from error
    return training, _scored(other, load_stored(test).get("weights"))


def scored_rows(job: Job) -> tuple[Bits, Bits | None]:
    """Return the training rows, and those of the input `test` or of the share `held_out`."""
    test = job.input("test") if job.inputs.get("test") else None
    return load_split(job.input("data"), job.params["held_out"], job.params["seed"], test)


def _scored(bits: Bits, weights: NDArray[np.float64] | None) -> Bits:
    if weights is None:
        return bits
    if (weights % 1).any():
        weights = weights * (max(len(bits), _FEWEST_RESAMPLED) / weights.sum())
    return bits[Epochs(len(bits), weights).order(0)]


def _like(training: Path, n_columns: int, test: Path) -> Bits:
    """Return the rows of `test`, with the order of columns and the codes that `training` has."""
    rows, alphabet = spell(load_prepared(test), load_alphabet(test)), load_alphabet(training)
    if (order := training_order(load_source(test)[0], load_source(training)[0])) is not None:
        rows = rows.take(order, axis=1)
    if rows.shape[1] != n_columns:
        raise InputError(f"It has {rows.shape[1]:,} columns, and not {n_columns:,}.")
    require_same_levels(load_levels(test), load_source(test)[0], load_levels(training), n_columns)
    return rows if alphabet is None else encode(rows, alphabet)


def load_training(
    path: Path, held_out: float, seed: int
) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    """Return the training rows of `load_split` as they were read, and their weights."""
    arrays = load_stored(path)
    values = arrays["probabilities"] if "probabilities" in arrays else load_prepared(path)
    split = split_of(path, held_out, seed)
    return values[split.train], split.train_weights


def training_rows(path: Path, held_out: float, seed: int) -> Rows:
    """Return which of the rows of `load_training` depend on each other."""
    split = split_of(path, held_out, seed)
    return load_rows(path).take(split.train, split.train_weights)


def split_of(path: Path, held_out: float, seed: int) -> Split:
    """Hold out this share of the observations, as every command does."""
    rows = load_rows(path)
    if not held_out:
        return Split(np.arange(rows.n_rows), np.arange(0), rows.weights, None)
    size = max(rows.n_rows, rows.n_units)
    if not 0 < (count := round(held_out * size)) < size:
        raise InputError(
            f"held_out = {held_out:g} keeps {count:,} of the {size:,} rows of {path.stem} out "
            "of training. Choose a fraction that leaves rows on both sides."
        )
    return rows.split(held_out, seed)
