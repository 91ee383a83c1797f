"""The mean and the covariance of a table, which are all that a Gaussian machine sees of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import Labels, check_real, labels_of
from olmcore._errors import InputError

Array = NDArray[np.float64]

MAX_VISIBLE = 10_000
# A machine stores an eigenvalue as 1 - 1/eigenvalue, which keeps few digits of a larger one.
MAX_VARIANCE = 1e10
_BLOCK_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Moments:
    """The covariance divides by N, as maximum likelihood does."""

    mean: Array
    covariance: Array
    names: Labels = None

    @classmethod
    def of(cls, data: ArrayLike) -> Self:
        """Measure a table with a row for each sample, a block of rows at a time."""
        table = check_real("data", data, 2)
        n_samples, n_visible = table.shape
        if n_visible > MAX_VISIBLE:
            raise InputError(
                f"The data have {n_visible:,} columns, but the limit is {MAX_VISIBLE:,}. "
                "Each row must be a sample: is the table transposed?"
            )
        covariance, rows = np.zeros((n_visible, n_visible)), _BLOCK_CELLS // n_visible
        with np.errstate(over="ignore", invalid="ignore"):
            mean = table.mean(axis=0, dtype=np.float64)
            for start in range(0, n_samples, rows):
                centred = table[start : start + rows] - mean
                covariance += centred.T @ centred
        covariance /= n_samples
        if not np.trace(covariance) <= MAX_VARIANCE:
            raise InputError(
                f"The data's total variance is above {MAX_VARIANCE:g}. The machine's noise has "
                "variance 1, so divide the data by the size of their own noise."
            )
        return cls(mean, covariance, labels_of(data, "columns"))

    @cached_property
    def components(self) -> tuple[Array, Array]:
        """The covariance's eigenvalues, largest first, and its eigenvectors as columns."""
        values, vectors = np.linalg.eigh(self.covariance)
        # Fixing each sign makes a fitted machine the same with any linear algebra library.
        signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
        return values[::-1], (vectors * signs)[:, ::-1]
