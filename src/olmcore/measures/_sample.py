"""The resolution H[s] and the relevance H[k] of a sample."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore.measures._states import as_samples, pack_states

_BLOCK_WORDS = 2**18


@dataclass(frozen=True, eq=False)
class SampleRelevance:
    """What a sample's repeats say. Entropies are in nats.

    `multiplicities[i]` states, m_k, were each seen `frequencies[i]` times, k. Frequencies rise,
    and only those that occur are listed. `n_states` counts the distinct states.
    """

    n_samples: int
    n_variables: int
    n_states: int
    resolution: float
    relevance: float
    frequencies: NDArray[np.int64]
    multiplicities: NDArray[np.int64]


def sample_relevance(samples: ArrayLike) -> SampleRelevance:
    """Return the resolution and the relevance of N samples, in nats.

    With m_k states seen k times, and q_k = k m_k / N:

        H[s] = -sum_k q_k ln(k / N)        H[k] = -sum_k q_k ln q_k

    A row is a sample, and a vector holds a label for each. Values may be bits, +-1, whole numbers
    or words; other real numbers are refused. States are compared in full, whatever their width.
    """
    array = as_samples(samples)
    frequencies, multiplicities = _count_repeats(pack_states(array))
    resolution, relevance = frequency_entropies(frequencies, multiplicities)
    return SampleRelevance(
        n_samples=len(array),
        n_variables=array.size // len(array),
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
