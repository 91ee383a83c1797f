"""What the measures of a sample accept: real numbers to cut, sparse matrices and counts."""

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import check_real, labels_of, row_weights
from olmcore._errors import InputError, require_integer
from olmcore._montecarlo.numbering import numbering_columns, without_numbering
from olmcore.measures._states import Block, States, as_samples, is_sparse, sample_blocks

Bins = int | Sequence[float] | None
Counts = NDArray[np.int64]


_MAX_BINS = 2**16


def as_states(samples: ArrayLike, threshold: float | None = None, bins: Bins = None) -> States:
    """Return `samples`, with real numbers cut as the commands cut them. Sparse stays sparse.

    A column that only numbers the rows would make each a state of its own, so it is ignored.
    """
    states: States = as_csr(samples) if is_sparse(samples) else as_samples(samples)
    numbering = numbering_columns(states, labels_of(samples, "columns"))
    if len(numbering) not in (0, states.shape[-1]):
        states = without_numbering(states, "The table", numbering)
        if not is_sparse(states) and bins is not None:
            # Zeros in their place would stretch the bins.
            states[:, numbering] = np.delete(states[0], numbering)[0]
    if threshold is None and bins is None:
        return states
    if is_sparse(states):
        is_full = states.nnz == math.prod(states.shape)
        zero = np.zeros(0 if is_full else 1, states.dtype)
        cut, _ = _cutter([states.data, zero], states.dtype, threshold, bins)
        # Any numbering of the bins will do, so that of the cells that are not stored gets 0.
        states.data = cut(states.data).astype(np.int32) - (0 if is_full else int(cut(zero)[0]))
        states.eliminate_zeros()
        return states
    if states.dtype.kind == "O":
        states = check_real("samples", states.reshape(len(states), -1), 2)
    blocks = (block for _, block in sample_blocks(states))
    cut, n_codes = _cutter(blocks, states.dtype, threshold, bins)
    codes = np.empty((len(states), states.size // len(states)), np.min_scalar_type(n_codes - 1))
    for start, block in sample_blocks(states):
        codes[start : start + len(block)] = cut(block)
    return codes


def uncut(samples: ArrayLike, threshold: float | None, bins: Bins) -> ArrayLike | None:
    """Return the `source` for `arrange_rows`: the samples, if they are to be cut."""
    return None if threshold is None and bins is None else samples


def as_counts(weights: ArrayLike | None, n_rows: int) -> Counts | None:
    """Return how often each row was seen, or None if each was seen once."""
    return None if weights is None else row_weights(weights, n_rows, whole=True).astype(np.int64)


def as_csr(matrix: Any) -> States:
    """Return a copy of a sparse matrix, in the form that `States` says."""
    from scipy.sparse import csr_array

    if 0 in matrix.shape:
        raise InputError(f"The samples must have rows and columns, but have shape {matrix.shape}.")
    rows = csr_array(matrix.reshape(matrix.shape[0], -1), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _cutter(
    blocks: Iterable[Block], dtype: np.dtype[Any], threshold: float | None, bins: Bins
) -> tuple[Callable[[Block], Block], int]:
    """Return the function that codes the numbers of `blocks`, and how many codes it has."""
    if threshold is not None and bins is not None:
        raise InputError("Give either threshold or bins, not both.")
    if dtype.kind not in "biuf":
        raise InputError(f"threshold and bins cut real numbers, but these have type {dtype}.")
    ends = np.array([(block.min(), block.max()) for block in blocks if block.size], np.float64)
    low, high = float(ends.min()), float(ends.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError("The samples hold NaN or infinity. Drop those rows, or fill the cells.")
    if bins is None:
        if not isinstance(threshold, numbers.Real) or not math.isfinite(threshold):
            raise InputError(f"threshold must be a finite number, not {threshold!r}.")
        return lambda block: block > float(threshold), 2
    if np.ndim(bins) == 0:
        if not math.isfinite(high - low):
            raise InputError("The samples' range is too wide to divide. Give the bins' edges.")
        edges = np.linspace(low, high, require_integer("bins", bins, 2, _MAX_BINS) + 1)
    else:
        edges = _given_edges(bins, dtype)
        if low < edges[0] or high > edges[-1]:
            raise InputError(
                f"The samples run from {low:g} to {high:g}, outside the bins. Widen their first "
                "or last edge."
            )
    return lambda block: np.searchsorted(edges[1:-1], block, side="right"), len(edges) - 1


def _given_edges(bins: Any, dtype: np.dtype[Any]) -> NDArray[np.float64]:
    edges = np.asarray(bins)
    numeric = edges.dtype.kind in "iuf" and edges.ndim == 1
    if not (numeric and len(edges) > 2 and (edges[1:] > edges[:-1]).all()):
        raise InputError("bins must be a number of bins, or three or more rising edges.")
    # In the data's precision: float32 0.7 lies on the edge 0.7, not below it.
    with np.errstate(over="ignore"):
        return edges.astype(dtype if dtype.kind == "f" else np.float64).astype(np.float64)
