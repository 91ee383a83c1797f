"""Rows that depend on each other, with known means."""

import numpy as np
from scipy.signal import lfilter


def wandering(rng, n_rows, width, memory):
    """Unrelated standard normal series, whose neighbours correlate by `memory`."""
    start = memory * rng.normal(size=(1, width))
    noise = rng.normal(0, (1 - memory**2) ** 0.5, (n_rows, width))
    return lfilter([1], [1, -memory], noise, axis=0, zi=start)[0]


def switching(rng, n_rows, width, chance):
    """Unrelated fair bits, each of which flips with this chance at every step."""
    return (
        np.cumsum(rng.random((n_rows, width)) < chance, axis=0) + rng.integers(2, size=width)
    ) % 2
