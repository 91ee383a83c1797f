"""Small matrices of signs: their packed form, and their gauges."""

import numpy as np
from numpy.typing import NDArray


def link_ends(n_spins: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the spins 0 < i < j of each bit of a packed matrix: (1, 2), (1, 3), (2, 3), ..."""
    j, i = np.tril_indices(n_spins - 1, -1)
    return i + 1, j + 1


def from_links(n_spins: int, links: int) -> NDArray[np.int8]:
    """Return the symmetric matrix whose negative couplings are the set bits of `links`."""
    i, j = link_ends(n_spins)
    couplings = 1 - np.eye(n_spins, dtype=np.int8)
    couplings[i, j] = couplings[j, i] = [1 - 2 * (links >> bit & 1) for bit in range(len(i))]
    return couplings


def all_states(n_spins: int) -> NDArray[np.int64]:
    """Return the states whose first spin is +1, a row each."""
    return 1 - 2 * (2 * np.arange(2 ** (n_spins - 1))[:, None] >> np.arange(n_spins) & 1)


def ferromagnetic_gauge(couplings: NDArray[np.int8]) -> NDArray[np.int8]:
    """Return the same model with the fewest negative links, so that all spins up is a ground state.

    Among such gauges, one that leaves the most spins without a negative link is chosen. Spins are
    then ordered by their number of negative links, fewest first.
    """
    states = all_states(len(couplings))
    degrees = (len(couplings) - 1 - (states @ couplings) * states) // 2
    best = np.lexsort((np.count_nonzero(degrees, axis=1), degrees.sum(axis=1)))[0]
    order = np.argsort(degrees[best], kind="stable")
    gauged = couplings * np.outer(states[best], states[best])
    return gauged[np.ix_(order, order)].astype(np.int8)


def negative_links(couplings: NDArray[np.int8]) -> str:
    """List the negative couplings as text, with spins numbered from 1: `(1,2) (1,3)`."""
    return " ".join(f"({i},{j})" for i, j in np.argwhere(np.triu(couplings) < 0) + 1)
