"""The sets of matrices that share a spectrum, and how they hang together (Table 1)."""

from collections import Counter
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from olmcore.ising._census.switching import link_ends
from olmcore.ising._census.table import Census

Words = NDArray[np.int64]


def labelled_matrices(census: Census, index: int) -> Words:
    """Return, packed and sorted, each matrix of spectrum `index` with J_1j = +1."""
    orders = np.array(list(permutations(range(census.n_spins))))
    first, (i, j) = orders[:, :1], (orders[:, ends] for ends in link_ends(census.n_spins))
    words = []
    for member in census.classes_of(index).tolist():
        signs = census.couplings(member)
        negative = signs[i, j] * signs[first, i] * signs[first, j] < 0
        words.append(negative @ (1 << np.arange(negative.shape[1])))
    # On this many words, the hash table of np.unique is several times slower than a sort.
    ordered = np.sort(words, axis=None)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def neighbours(first: Words, second: Words, n_spins: int) -> tuple[Words, Words]:
    """Return the places in `first` and `second` of the pairs that differ in one or two links."""
    bits = [1 << bit for bit in range(len(link_ends(n_spins)[0]))]
    present = np.zeros(2 * bits[-1], bool)
    present[second] = True
    here, there = [], []
    for change in sorted({a | b for a in bits for b in bits}):
        here.append(np.flatnonzero(present[first ^ change]))
        there.append(np.searchsorted(second, first[here[-1]] ^ change))
    return np.concatenate(here), np.concatenate(there)


def component_sizes(words: Words, n_spins: int) -> list[int]:
    """Return the sizes of the connected sets, largest first."""
    pairs = neighbours(words, words, n_spins)
    graph = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(words), len(words)))
    return sorted(np.bincount(connected_components(graph)[1]).tolist(), reverse=True)


def as_printed(sizes: list[int]) -> str:
    """Write the sizes as the paper does: size x number + ..."""
    return " + ".join(f"{size} x {count}" for size, count in Counter(sizes).items())
