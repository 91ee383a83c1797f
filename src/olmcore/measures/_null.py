"""The null model of independent variables."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import require_integer
from olmcore.measures._inputs import as_csr
from olmcore.measures._states import as_samples, is_sparse, sample_blocks


def shuffle_columns(
    samples: ArrayLike, seed: int | np.random.Generator = 0, *, keep_sparse: bool = False
) -> NDArray[Any]:
    """Return a copy of `samples` with each column permuted on its own.

    Every variable keeps its values, and loses its dependence on the others.

    Parameters
    ----------
    samples : array, data frame or sparse matrix
        A row for each sample.
    seed : int or numpy.random.Generator
        Fixes the random numbers, so that a call can be repeated.
    keep_sparse : bool
        Return a sparse matrix as a SciPy CSR array, without ever making it dense.

    Returns
    -------
    ndarray
        The shuffled copy.

    Examples
    --------
    >>> from olmcore.measures import shuffle_columns
    >>> shuffle_columns([[0, 0], [0, 1], [1, 1]]).sum(axis=0).tolist()
    [1, 2]
    """
    given = isinstance(seed, np.random.Generator)
    rng = np.random.default_rng(seed if given else require_integer("seed", seed))
    if keep_sparse and is_sparse(samples):
        by_column = as_csr(samples).tocsc()
        for start, stop in pairwise(by_column.indptr):
            by_column.indices[start:stop] = rng.choice(by_column.shape[0], stop - start, False)
        return by_column.tocsr()
    array = as_samples(samples)
    shuffled = np.array(array, order="C")
    for column in shuffled.reshape(len(array), -1).T:
        # A contiguous copy shuffles in cache, where a column of a long table would not.
        column[:] = rng.permutation(column.copy())
    return shuffled


def count_ones(samples: NDArray[Any]) -> NDArray[np.int64] | None:
    """Return how often each column holds the higher of two values, or None if there are more."""
    if samples.dtype.kind not in "biuf":
        return None
    ends = [end for _, block in sample_blocks(samples) for end in (block.min(), block.max())]
    low, high = min(ends), max(ends)
    ones = np.zeros(samples.size // len(samples), np.int64)
    for _, block in sample_blocks(samples):
        is_high = block == high
        if not (is_high | (block == low)).all():
            return None
        ones += is_high.sum(axis=0, dtype=np.int32)
    return ones


def shuffled_bits(
    ones: NDArray[np.int64], n_samples: int, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Return what `shuffle_columns` draws for columns with this many ones, packed eight to a byte.

    Independent bits are drawn first, and then some chosen at random are flipped to mend the count.
    No row is treated unlike another, so every arrangement is as likely as under a permutation.
    """
    planes = np.zeros((-(-len(ones) // 8), n_samples), np.uint8)
    for column, wanted in enumerate(ones.tolist()):
        noise = rng.bit_generator.random_raw(-(-n_samples // 8)).view(np.uint8)[:n_samples]
        bits = noise < round(256 * wanted / n_samples)
        if surplus := int(np.count_nonzero(bits)) - wanted:
            candidates = np.flatnonzero(bits if surplus > 0 else ~bits)
            bits[rng.choice(candidates, abs(surplus), replace=False, shuffle=False)] = surplus < 0
        planes[column // 8] |= bits.view(np.uint8) * np.uint8(1 << column % 8)
    return planes.T
