"""All of a machine's parameters as one matrix, so that a gradient or a step is one too.

Each layer gains a last unit that is always on, whose weights are the other layer's biases. The
matrix has a row for each visible indicator (a bit, or one letter of one site), and a column for
each hidden unit. Its corner is zero.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._model.parameters import Alphabet, RBMParameters

Matrix = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class VisibleLayer:
    """The shape of the visible biases, (units,) or (sites, letters), and the letters' names."""

    shape: tuple[int, ...]
    alphabet: Alphabet | None = None

    @classmethod
    def of(cls, model: RBMParameters) -> Self:
        """Return the visible layer of `model`."""
        return cls(model.visible_bias.shape, model.alphabet)

    @property
    def n_letters(self) -> int:
        """The letters of a site, or 0 for bits."""
        return self.shape[1] if len(self.shape) == 2 else 0

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Which indicators can be on: a site may have fewer letters than the others."""
        if self.alphabet is None:
            return np.ones(self.shape, bool)
        return np.arange(self.n_letters) < np.array([[len(site)] for site in self.alphabet])

    def model(self, matrix: Matrix) -> RBMParameters:
        """Return the machine that `matrix` holds."""
        weights = matrix[:-1, :-1].T.reshape(-1, *self.shape)
        bias = matrix[:-1, -1].reshape(self.shape)
        return RBMParameters(weights, matrix[-1, :-1], bias, self.alphabet)

    def matrix(self, model: RBMParameters) -> Matrix:
        """Undo `model`. A letter that a site lacks has a row of zeros."""
        weights = model.weights.reshape(model.n_hidden, -1).T
        bias = np.where(self.present, model.visible_bias, 0).reshape(-1, 1)
        return np.block([[weights, bias], [model.hidden_bias, 0]])

    def indicators(self, states: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return a row of indicators for each row of bits or codes."""
        states = np.asarray(states)
        if self.n_letters:
            states = (states[..., None] == np.arange(self.n_letters)).reshape(len(states), -1)
        return states.astype(np.float32)

    def packed(self, states: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return rows as the kernel reads them: codes, or bits in whole words of 64."""
        if self.n_letters:
            return np.ascontiguousarray(states)
        packed = np.packbits(states, axis=1, bitorder="little")
        return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))
