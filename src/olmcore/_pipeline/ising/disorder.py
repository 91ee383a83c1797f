"""Machines with random signs, and means over them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.tables import Row, as_rows
from olmcore.ising._model import Array

# c = J sqrt(n), whose critical value is 1.
SCALED_COUPLINGS = np.concatenate([np.arange(60) / 20, np.arange(12, 41) / 4])


def random_signs(n_spins: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Return an upper triangle of couplings +-1."""
    return np.triu(rng.choice([-1, 1], (n_spins, n_spins)), 1)


def mean_rows(n_spins: int, scaled: Array, samples: Sequence[Mapping[str, Array]]) -> list[Row]:
    """Return a row for each scaled coupling, with each quantity's mean and its standard error."""
    columns = {"scaled_coupling": scaled}
    for name in samples[0]:
        values = [sample[name] for sample in samples]
        columns[name] = np.mean(values, axis=0)
        columns[f"{name}_error"] = np.std(values, axis=0, ddof=1) / math.sqrt(len(values))
    return as_rows({"n_spins": n_spins, "n_samples": len(samples)}, **columns)
