"""What annealing needs to know of a layer, be its units binary or Potts.

A layer is a row of indicators: one for a binary unit, and one for each letter of a Potts site.
So the weights of either kind are a matrix, and only the functions here tell the kinds apart.
An array of biases or of mean indicators has the shape (units,) or (sites, letters).
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def letters_of(bias: Array) -> int:
    """Return the number of indicators for each unit."""
    return bias.shape[1] if bias.ndim == 2 else 1


def smoothed_means(states: NDArray[np.uint8], bias: Array) -> Array:
    """Return how often each indicator is on in the rows `states`, with half a count added."""
    if bias.ndim == 1:
        return np.asarray((states.sum(axis=0) + 0.5) / (len(states) + 1))
    counts = np.stack([(states == letter).sum(axis=0) for letter in range(bias.shape[1])], axis=1)
    return np.asarray((counts + 0.5) / (len(states) + bias.shape[1] / 2))


def bias_for(means: Array) -> Array:
    """Return the biases with which independent units have these means."""
    return np.log(means / (1 - means) if means.ndim == 1 else means)


def independent_log_z(bias: Array) -> float:
    """Return ln Z of independent units with these biases."""
    each = np.logaddexp(0, bias) if bias.ndim == 1 else np.logaddexp.reduce(bias, axis=1)
    return float(each.sum())


def largest_field(rows: Array, letters: int) -> float:
    """Return the greatest size of a sum of `rows`, which takes at most one row of each unit."""
    units = rows.reshape(-1, letters, rows.shape[1])
    highest, lowest = units.max(axis=1).clip(min=0), units.min(axis=1).clip(max=0)
    return float(max(highest.sum(axis=0).max(), -lowest.sum(axis=0).min()))
