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
