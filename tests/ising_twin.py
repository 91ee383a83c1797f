"""Ising models by their definition, a state at a time."""

from collections import Counter

import numpy as np


def energies(couplings, fields=None, coding="spin"):
    n = len(couplings)
    bits = np.arange(2**n)[:, None] >> np.arange(n) & 1
    states = bits if coding == "binary" else 2 * bits - 1
    energy = -((states @ np.triu(couplings, 1)) * states).sum(axis=1)
    return energy if fields is None else energy - states @ fields


def degeneracies(*model):
    return dict(Counter(energies(*model).tolist()))


def levels_of(spectrum):
    return dict(zip(spectrum.energy.tolist(), spectrum.degeneracy, strict=True))


def binned(energy, coupling, delta):
    """Return H[s], H_Delta[E] and the number of states in each occupied bin."""
    surprise = coupling * energy + np.logaddexp.reduce(-coupling * energy)
    _, bins, counts = np.unique(np.round(surprise / delta), return_inverse=True, return_counts=True)
    p = np.bincount(bins, np.exp(-surprise))
    return np.exp(-surprise) @ surprise, -p[p > 0] @ np.log(p[p > 0]), tuple(counts)


def lattice(n_rows, n_columns):
    """The ferromagnet on a torus."""
    rows, columns = (np.roll(np.eye(n), 1, axis=0) for n in (n_rows, n_columns))
    links = np.kron(rows, np.eye(n_columns)) + np.kron(np.eye(n_rows), columns)
    return links + links.T


def disguised(couplings):
    """The same machine, with its spins shuffled and some of them flipped."""
    rng, upper = np.random.default_rng(0), np.triu(couplings, 1)
    order, signs = rng.permutation(len(upper)), rng.choice([-1, 1], len(upper))
    return ((upper + upper.T) * np.outer(signs, signs))[np.ix_(order, order)]
