"""The resolution H[s] and the relevance H[k] of a sample."""

import math
from collections import Counter

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import require_same_order
from olmcore._result import Nats, Result
from olmcore.measures._inputs import Bins, Counts, as_counts, as_states
from olmcore.measures._states import States, number_states, pack_states

_BLOCK_WORDS = 2**18


class SampleRelevance(Result):
    """What the repeats in a sample say. Entropies are in nats, and a frame has one row.

    A state is a distinct row. Its frequency k is the number of times that it was seen.

    Attributes
    ----------
    n_samples, n_variables, n_states : int
        The numbers of rows, of columns and of distinct rows.
    resolution : float
        H[s], the entropy of the states: how finely they tell the rows apart.
    relevance : float
        H[k], the entropy of their frequencies: how much those vary from row to row.
    frequencies, multiplicities : ndarray
        Each k that occurs, rising, and the number m_k of states that were seen k times.

    Examples
    --------
    >>> from olmcore.measures import sample_relevance
    >>> result = sample_relevance(list("aaabbccd"))
    >>> result
    SampleRelevance(n_samples=8, resolution=1.3209, relevance=0.97431)
    >>> result.frequencies.tolist(), result.multiplicities.tolist()
    ([1, 2, 3], [1, 2, 1])
    """

    n_samples: int
    n_variables: int
    n_states: int
    resolution: Nats
    relevance: Nats
    frequencies: NDArray[np.int64]
    multiplicities: NDArray[np.int64]

    _shown = ("n_samples", "resolution", "relevance")


def sample_relevance(
    samples: ArrayLike,
    *,
    threshold: float | None = None,
    bins: Bins = None,
    weights: ArrayLike | None = None,
) -> SampleRelevance:
    """Return the resolution and the relevance of N samples, in nats.

    A state is a distinct row. The resolution H[s] is the entropy of the states, and the relevance
    H[k] that of their frequencies. With m_k states seen k times, and q_k = k m_k / N, they are
    Eqs. 33 and 32 of the relevance paper::

        H[s] = -sum_k q_k ln(k / N)        H[k] = -sum_k q_k ln q_k

    Parameters
    ----------
    samples : array, data frame or sparse matrix
        A row for each sample, or a vector of labels: bits, +-1, whole numbers or words. Other real
        numbers need `threshold` or `bins`. States are compared in full, whatever their width. The
        first axis counts the samples, so an N x 28 x 28 array holds images.
    threshold : float, optional
        Read numbers above it as 1, and the others as 0.
    bins : int or sequence of float, optional
        Cut numbers into this many equal bins over the whole table's range, or at these edges.
    weights : array of whole numbers, optional
        How often each row was seen, under 10^9 in all.

    Returns
    -------
    SampleRelevance
        Both entropies, and the frequencies behind them.

    Examples
    --------
    >>> from olmcore.measures import sample_relevance
    >>> result = sample_relevance([0.1, 0.2, 0.9], threshold=0.5, weights=[1, 1, 2])
    >>> round(result.resolution, 3), result.relevance
    (0.693, 0.0)
    """
    states = as_states(samples, threshold, bins)
    require_same_order(samples, weights=weights)
    return count_states(states, as_counts(weights, states.shape[0]))


def count_states(states: States, counts: Counts | None = None) -> SampleRelevance:
    """Do as `sample_relevance` does, on input that has been checked."""
    if counts is None:
        frequencies, multiplicities = _count_repeats(pack_states(states))
    else:
        seen = np.bincount(number_states(states), counts).astype(np.int64)
        frequencies, multiplicities = np.unique(seen[seen > 0], return_counts=True)
    resolution, relevance = frequency_entropies(frequencies, multiplicities)
    return SampleRelevance(
        n_samples=int(frequencies @ multiplicities),
        n_variables=math.prod(states.shape[1:]),
        n_states=int(multiplicities.sum()),
        resolution=resolution,
        relevance=relevance,
        frequencies=frequencies,
        multiplicities=multiplicities,
    )


def frequency_entropies(
    frequencies: NDArray[np.int64], multiplicities: NDArray[np.int64]
) -> tuple[float, float]:
    """Return H[s] and H[k] in nats, given the positive k and m_k."""
    points = frequencies * multiplicities
    total = points.sum()
    shares = points / total
    resolution = (shares * np.log(total / frequencies)).sum()
    relevance = (shares * np.log(total / points)).sum()
    return float(resolution), float(relevance)


def _count_repeats(keys: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Sort `keys` in place, and return k and m_k from the lengths of the runs."""
    n_samples, words = keys.shape
    (keys if words == 1 else keys.view(f"S{8 * words}")).reshape(-1).sort()

    runs: Counter[int] = Counter()
    run_start = 0
    rows = max(1, _BLOCK_WORDS // words)
    for first in range(1, n_samples, rows):
        block = keys[first - 1 : first + rows]
        starts = first + np.flatnonzero((block[1:] != block[:-1]).any(axis=1))
        if starts.size:
            lengths, counts = np.unique(np.diff(starts, prepend=run_start), return_counts=True)
            runs.update(dict(zip(lengths.tolist(), counts.tolist(), strict=True)))
            run_start = int(starts[-1])
    runs[n_samples - run_start] += 1

    table = np.array(sorted(runs.items()), dtype=np.int64).T.copy()
    table.flags.writeable = False
    return table[0], table[1]
