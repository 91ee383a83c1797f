"""The log-likelihood of binary data under an Ising learning machine (Eq. 25), and its ascent.

With h_j(s) = b_j + sum_i s_i w_ij, the machine has p(x_j = 1 | s) = sigmoid(h_j(s)) and

    L = sum_x f(x) ln sum_s p(s) p(x|s),      dL/dh_j(s) = sum_x f(x) p(s|x) [x_j - p(x_j = 1 | s)],

over the distinct patterns x, of frequency f(x). Unlike an RBM's, p(s) does not depend on w and b.
A point is w with b as one more row. The kernel tabulates p(x|s) for each half of x, so that a
pattern costs one multiplication for each state.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_binary
from olmcore._errors import InputError
from olmcore._native.cpu import path_index
from olmcore.ising._kernels._ascend import ascend
from olmcore.ising._model import Array, spin_states

MAX_VISIBLE = 16


@dataclass(frozen=True, eq=False)
class Patterns:
    """The distinct rows of a binary table as ascending codes, whose bit j is x_j."""

    codes: NDArray[np.uint32]
    frequencies: Array
    n_visible: int

    @classmethod
    def of(cls, data: ArrayLike) -> Self:
        """Count the rows of `data`."""
        bits = as_binary(data)
        n_visible = bits.shape[1]
        if n_visible > MAX_VISIBLE:
            raise InputError(
                f"The data have {n_visible:,} columns, but an Ising machine is fitted to at most "
                f"{MAX_VISIBLE}. Choose some of them, or train an RBM."
            )
        codes, counts = np.unique(bits @ (1 << np.arange(n_visible)), return_counts=True)
        return cls(codes.astype(np.uint32), counts / len(bits), n_visible)


class Ascents(NamedTuple):
    """Where each ascent ended, with L in nats per sample and its gradient there."""

    points: Array
    values: Array
    gradients: Array
    iterations: NDArray[np.int64]


class Likelihood:
    """L for one data set and one p(s), given in the order of `spin_states`."""

    def __init__(self, patterns: Patterns, prior: Array) -> None:
        self._patterns, self._prior, self._path = patterns, prior, path_index()
        self._design = np.vstack([spin_states(len(prior).bit_length() - 1).T, np.ones(len(prior))])
        self.shape = (len(self._design), patterns.n_visible)

    def climb(self, starts: Array, max_iterations: int, tolerance: float) -> Ascents:
        """Run BFGS from each start, until ten iterations together gain less than `tolerance`."""
        if starts.shape[1:] != self.shape or not len(starts):
            raise ValueError(f"Each start must have the shape {self.shape}.")
        table = (self._patterns.codes, self._patterns.frequencies)
        return Ascents(
            *ascend(
                self._path, self._prior, self._design, *table, starts, max_iterations, tolerance
            )
        )
