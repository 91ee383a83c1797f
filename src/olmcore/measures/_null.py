"""The null model of independent variables."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore.measures._states import as_samples


def shuffle_columns(samples: ArrayLike, rng: np.random.Generator | int = 0) -> NDArray[Any]:
    """Return a copy of `samples` with each column permuted on its own, by a generator or a seed.

    Every variable keeps its values, and loses its dependence on the others.
    """
    array = as_samples(samples)
    rng = np.random.default_rng(rng)
    shuffled = np.array(array, order="C")
    for column in shuffled.reshape(len(array), -1).T:
        # A contiguous copy shuffles in cache, where a column of a long table would not.
        column[:] = rng.permutation(column.copy())
    return shuffled
