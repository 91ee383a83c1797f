"""All of a machine's parameters as one matrix, so that a gradient or a step is one too.

Each layer gains a last unit that is always on, whose weights are the other layer's biases. The
matrix has a row for each visible indicator (a bit, or one letter of one site), and a column for
each hidden unit. Its corner is zero.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from olmcore.rbm._model.parameters import ABSENT_BIAS, Alphabet, RBMParameters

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

    @property
    def sizes(self) -> NDArray[np.intp]:
        """The number of values that each unit takes."""
        return self.present.sum(axis=1) if self.n_letters else np.full(self.shape, 2)

    def only(self, sites: NDArray[np.bool_]) -> "VisibleLayer":
        """Return the layer of some of the sites."""
        alphabet = self.alphabet and tuple(itertools.compress(self.alphabet, sites))
        return VisibleLayer((int(sites.sum()), *self.shape[1:]), alphabet)

    def model(self, matrix: Matrix) -> RBMParameters:
        """Return the machine that `matrix` holds, without the names of its letters."""
        return RBMParameters(*self._arrays(matrix))

    def _arrays(self, matrix: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        bias = np.where(self.present, matrix[:-1, -1].reshape(self.shape), ABSENT_BIAS)
        return matrix[:-1, :-1].T.reshape(-1, *self.shape), matrix[-1, :-1], bias

    def stored(self, matrix: Matrix, origin: Matrix | None = None) -> RBMParameters:
        """Return the machine with its alphabet, and a mean of zero over each site's letters.

        A number added to all the letters of a site changes no probability, if for a weight the
        hidden bias makes up for it. Choosing the mean makes the weights comparable.
        """
        if self.n_letters:
            matrix = matrix.astype(np.float64, order="C")
            sites = matrix[:-1].reshape(*self.shape, -1)
            shift = sites.mean(axis=1, keepdims=True, where=self.present[..., None])
            matrix[-1] += shift.sum(axis=(0, 1))
            sites -= shift
        small = None if origin is None else self.stored(origin)
        return RBMParameters(*self._arrays(matrix), self.alphabet, origin=small)

    def matrix(self, model: RBMParameters) -> Matrix:
        """Undo `model`. A letter that a site lacks has a row of zeros."""
        weights = model.weights.reshape(model.n_hidden, -1).T
        bias = np.where(self.present, model.visible_bias, 0).reshape(-1, 1)
        return np.block([[weights, bias], [model.hidden_bias, 0]])

    def log_chances(self, bias: Matrix) -> Matrix:
        """Return ln p of each value of each column, if they are independent with these biases."""
        if self.n_letters:
            fields = np.where(self.present, bias.reshape(self.shape), ABSENT_BIAS)
        else:
            fields = np.column_stack([np.zeros_like(bias), bias])
        return fields - np.logaddexp.reduce(fields, axis=1, keepdims=True)

    def sum_out(self, fields: Matrix) -> tuple[Matrix, Matrix]:
        """Return, for each row of `fields`, ln of the sum over the layer, and its means."""
        if not self.n_letters:
            logs = np.maximum(fields, 0) + np.log1p(np.exp(-np.abs(fields).clip(max=30)))
            return logs.sum(axis=1), np.exp((fields - logs).clip(min=-30))
        sites = np.where(self.present, fields.reshape(-1, *self.shape), ABSENT_BIAS)
        logs = np.logaddexp.reduce(sites, axis=2, keepdims=True)
        return logs.sum(axis=(1, 2)), np.exp((sites - logs).clip(min=-30)).reshape(fields.shape)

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
