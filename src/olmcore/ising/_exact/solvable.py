"""The +-J machines whose W(E) can be counted without visiting their states.

In a nested machine each spin has one sign towards all earlier spins. In a hub machine a few spins
touch every negative link. The family is that of a hub machine with nested spins added to it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._native.cpu import path_index
from olmcore.ising._kernels._design import MAX_SPINS, Workspace
from olmcore.measures._spectrum import Spectrum

Signs = NDArray[np.int8]

# In the kernel's units of work: a few seconds.
_MAX_COST = 4e9
# Up to this size a double holds every count exactly.
_MAX_COUNTED_SPINS = 53


def solvable_spectrum(couplings: NDArray[Any]) -> Spectrum | None:
    """Return the exact spectrum of a symmetric matrix of the family, or None for any other.

    The spins may be in any order. They may be in any gauge too, unless no spin is nested.
    """
    n = len(couplings)
    if not 2 <= n <= MAX_SPINS or (np.abs(couplings) != 1 - np.eye(n)).any():
        return None
    workspace = Workspace(path_index(), n)
    matrix = cheapest_gauge(np.ascontiguousarray(couplings, np.int8), workspace)
    if workspace.cost(matrix) > _MAX_COST:
        return None
    counts = workspace.count(matrix)
    broken = np.flatnonzero(counts)
    exact = tuple(map(int, counts[broken])) if n <= _MAX_COUNTED_SPINS else None
    return Spectrum(2.0 * broken - n * (n - 1) // 2, np.log(counts[broken]), exact)


def cheapest_gauge(couplings: Signs, workspace: Workspace) -> Signs:
    """Return the quickest to count of this gauge, and those that leave one spin all positive."""
    states = [np.ones(len(couplings), np.int8), *pivot_states(couplings)]
    return min((couplings * np.outer(state, state) for state in states), key=workspace.cost)


def pivot_states(couplings: Signs) -> Signs:
    """Return, for each spin, the state in which it is up and all of its links are satisfied."""
    return couplings + np.eye(len(couplings), dtype=np.int8)


def nested_couplings(signs: Signs) -> Signs:
    """Return the matrix in which spin k has the sign `signs[k]` towards every earlier spin."""
    upper = np.triu(np.tile(signs, (len(signs), 1)), 1)
    return np.asarray(upper + upper.T)


def aligned_gauge(couplings: Signs) -> Signs:
    """Return the same machine with few negative links, and its spins in the order of their number.

    Spins are flipped while that lowers the energy, from each of `pivot_states`. The lowest state
    that this reaches becomes all up.
    """
    matrix, states = couplings.astype(np.int64), pivot_states(couplings).astype(np.int64)
    fields, starts = states @ matrix, np.arange(len(matrix))
    while True:
        support = states * fields
        worst = support.argmin(axis=1)
        moving = starts[support[starts, worst] < 0]
        if not len(moving):
            break
        states[moving, worst[moving]] *= -1
        fields[moving] += 2 * states[moving, worst[moving], None] * matrix[worst[moving]]
    best = support.sum(axis=1).argmax()
    order = np.argsort(-support[best], kind="stable")
    return (matrix * np.outer(states[best], states[best]))[np.ix_(order, order)].astype(np.int8)
