"""Samples of discrete states as packed keys, which are equal exactly when the states are."""

import math
import numbers
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._numerics import number_rows
from olmcore._storage.mapped import release_pages

# Blocks of this many cells stay in cache, so a memory-mapped file is never copied whole.
_BLOCK_CELLS = 2**18
_BLOCKS_HELD = 8
_STRIP_BYTES = 2**24
# Above this every double is a whole number, so a real value could pass for a label.
_LARGEST_EXACT = 2.0**53

Block = NDArray[Any]
# A NumPy array, or a SciPy CSR array whose stored cells are sorted, distinct and not zero.
States = Any


def as_samples(samples: ArrayLike) -> NDArray[Any]:
    """Return `samples` as an array whose first axis counts them, copying only if need be."""
    if np.ma.is_masked(samples):
        raise InputError("The samples have masked cells. Drop those rows, or fill the cells.")
    try:
        array = np.asarray(samples.toarray() if hasattr(samples, "toarray") else samples)
    except ValueError as error:
        raise InputError("The rows of the samples differ in length.") from error
    if array.dtype.kind in "SU" and isinstance(samples, list | tuple):
        # NumPy would spell out any NaN or fraction among the words, which then passes for a label.
        array = np.array(samples, dtype=object)
    if array.ndim == 0 or array.size == 0:
        raise InputError(
            f"The samples must be labels or a table with a row for each, but have shape "
            f"{array.shape}."
        )
    return array


def is_sparse(samples: object) -> bool:
    """Tell a SciPy sparse matrix, without the time that importing SciPy takes."""
    return hasattr(type(samples), "tocsr")


def number_states(samples: States) -> NDArray[np.intp]:
    """Return each row's state as a number from 0."""
    return number_rows(pack_states(samples))


def check_states(samples: States) -> None:
    """Refuse cells that are no states, as `pack_states` would."""
    if is_sparse(samples):
        if (wrong := np.flatnonzero(~_is_whole(samples.data))).size:
            row = int(np.searchsorted(samples.indptr, wrong[0], side="right")) - 1
            _refuse(samples.data[wrong[0]], row, samples.indices[wrong[0]])
    elif samples.dtype.kind not in "OT":
        _choose_encoding(samples)


def each_column(samples: States) -> Iterator[NDArray[Any]]:
    """Yield the columns, copying only a few at a time."""
    n_rows, width = samples.shape[0], math.prod(samples.shape[1:])
    if is_sparse(samples):
        by_column = samples.tocsc()
        for start, stop in pairwise(by_column.indptr):
            column = np.zeros(n_rows, samples.dtype)
            column[by_column.indices[start:stop]] = by_column.data[start:stop]
            yield column
        return
    if samples.dtype.kind in "OT":
        samples = _number_labels(samples.reshape(n_rows, -1))
    step = max(1, _STRIP_BYTES // (n_rows * samples.itemsize))
    for first in range(0, width, step):
        strip = np.empty((min(step, width - first), n_rows), samples.dtype)
        for start, block in sample_blocks(samples):
            strip[:, start : start + len(block)] = block[:, first : first + step].T
        yield from strip


def pack_states(samples: States) -> NDArray[np.uint64]:
    """Return a row of 64-bit words for each sample. The packing loses nothing: it is no hash."""
    if is_sparse(samples):
        return _number_sparse_rows(samples)[:, None]
    if samples.dtype.kind in "OT":
        samples = _number_labels(samples.reshape(len(samples), -1))
    encode = _choose_encoding(samples)
    keys = None
    for start, block in sample_blocks(samples):
        packed = np.ascontiguousarray(encode(block)).view(np.uint8)
        if keys is None:
            keys = np.zeros((len(samples), math.ceil(packed.shape[1] / 8)), np.uint64)
        keys.view(np.uint8)[start : start + len(block), : packed.shape[1]] = packed
    assert keys is not None
    return keys


def sample_blocks(samples: NDArray[Any]) -> Iterator[tuple[int, Block]]:
    """Yield a few rows at a time, flattened, with the index of the first."""
    rows = max(1, _BLOCK_CELLS // (samples.size // len(samples)))
    for start in range(0, len(samples), rows):
        block = samples[start : start + rows]
        yield start, block.reshape(len(block), -1)
        if start // rows % _BLOCKS_HELD == _BLOCKS_HELD - 1:
            release_pages(samples)
    release_pages(samples)


def _number_sparse_rows(matrix: Any) -> NDArray[np.uint64]:
    """Number the rows by their stored cells. Only rows with as many of them can be equal."""
    check_states(matrix)
    levels, values = np.unique(matrix.data, return_inverse=True)
    cells = matrix.indices.astype(np.uint64) * np.uint64(len(levels)) + values.astype(np.uint64)
    lengths = np.diff(matrix.indptr)
    numbers = np.zeros(len(lengths), np.uint64)
    order = np.argsort(lengths)
    n_states = 1  # the empty row's
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        if length := lengths[rows[0]]:
            found = number_rows(cells[matrix.indptr[rows, None] + np.arange(length)])
            numbers[rows] = n_states + found
            n_states += found.max() + 1
    return numbers


def _is_whole(block: Block) -> NDArray[np.bool_]:
    if block.dtype.kind != "f":
        return np.full(block.shape, block.dtype.kind in "biu")
    return (np.rint(block) == block) & (np.abs(block) <= np.float64(_LARGEST_EXACT))


def _choose_encoding(samples: NDArray[Any]) -> Callable[[Block], Block]:
    """Return the narrowest lossless encoding: a bit a cell if there are only two values."""
    kind = samples.dtype.kind
    if kind in "SU":
        return lambda block: block
    if kind == "b":
        return lambda block: np.packbits(block, axis=1)
    if kind not in "iuf":
        raise InputError(
            f"States must be bits, whole numbers or words, but these have type {samples.dtype}."
        )

    low, high = _extremes(samples)
    if high - low <= 1 or all(
        ((block == low) | (block == high)).all() for _, block in sample_blocks(samples)
    ):
        return lambda block: np.packbits(block != low, axis=1)
    # Wrapping around keeps values apart as long as their range fits the narrow type.
    narrow = np.min_scalar_type(high - low)
    if kind == "f":
        return lambda block: block.astype(np.int64).astype(narrow)
    return lambda block: block.astype(narrow)


def _extremes(samples: NDArray[Any]) -> tuple[int, int]:
    """Return the least and the greatest value, having checked that all are whole numbers."""
    found = []
    for start, block in sample_blocks(samples):
        if block.dtype.kind == "f" and not (whole := _is_whole(block)).all():
            row, column = np.argwhere(~whole)[0]
            _refuse(block[row, column], start + row, column)
        found += [int(block.min()), int(block.max())]
    return min(found), max(found)


def _number_labels(table: NDArray[Any]) -> NDArray[np.int64]:
    """Number the distinct Python objects of each column, such as those of a mixed data frame."""
    codes = np.empty(table.shape, np.int64)
    for column in range(table.shape[1]):
        labels = table[:, column].tolist()
        numbering: dict[object, int] = {}
        for row, label in enumerate(labels):
            if not _is_label(label):
                _refuse(label, row, column)
            codes[row, column] = numbering.setdefault(label, len(numbering))
    return codes


def _is_label(value: object) -> bool:
    if isinstance(value, str | int | bytes | np.integer | np.bool_):
        return True
    if not isinstance(value, numbers.Real):
        return False
    return float(value).is_integer() and abs(float(value)) <= _LARGEST_EXACT


def _refuse(value: object, row: int, column: int) -> NoReturn:
    if isinstance(value, numbers.Real) and not math.isnan(value):
        remedy = "Threshold or bin real values first: give `threshold` or `bins`."
    else:
        remedy = "If the cell is missing, drop its row or give it a label of its own."
    raise InputError(
        f"States must be bits, whole numbers or words, but row {row + 1}, column {column + 1} "
        f"holds {value!s:.40}. {remedy}"
    )
