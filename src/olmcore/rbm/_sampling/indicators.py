"""How the units of an RBM lie in the Gibbs kernel's row of indicators.

A binary unit is one indicator, and a Potts site has one for each letter. So the weights of either
kind are a matrix, and only this module tells the kinds apart. A chain's row holds the visible
layer and then the hidden one, each padded to whole vectors.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import Array as Array
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._model.parameters import ABSENT_BIAS, RBMParameters

Bits = NDArray[np.uint8]

_WORD, _SITES_IN_A_VECTOR = 32, 16


@dataclass(frozen=True)
class Layer:
    """Units from place `first` of the row. Potts units lie letter by letter; bits have one."""

    first: int
    n_units: int
    n_letters: int

    @property
    def n_sites(self) -> int:
        """The units, with those that only fill up a vector."""
        return self.n_units + -self.n_units % _SITES_IN_A_VECTOR

    @property
    def width(self) -> int:
        """The number of indicators, with the padding."""
        return -(-self.n_sites * self.n_letters // _WORD) * _WORD

    @property
    def place(self) -> slice:
        """The layer's part of the row."""
        return slice(self.first, self.first + self.width)

    def by_letter(self, flat: NDArray[Any]) -> NDArray[Any]:
        """Return a view of the layer's indicators as letters x sites."""
        used = flat[..., : self.n_letters * self.n_sites]
        return used.reshape(*flat.shape[:-1], self.n_letters, self.n_sites)

    def flatten(self, values: NDArray[Any], padding: float = 0) -> NDArray[Any]:
        """Lay out values whose last axis is units, or whose last two are sites x letters."""
        letters = values[..., None, :] if self.n_letters == 1 else values.swapaxes(-1, -2)
        flat = np.full((*letters.shape[:-2], self.width), padding, values.dtype)
        self.by_letter(flat)[..., : self.n_units] = letters
        return flat

    def unflatten(self, flat: NDArray[Any]) -> NDArray[Any]:
        """Undo `flatten`."""
        letters = self.by_letter(flat)[..., : self.n_units]
        return letters[..., 0, :] if self.n_letters == 1 else letters.swapaxes(-1, -2)

    def encode(self, states: Bits) -> Bits:
        """Return the indicators of rows of bits or of codes."""
        states = np.asarray(states, np.uint8)
        if self.n_letters > 1:
            states = (states[..., None] == np.arange(self.n_letters)).view(np.uint8)
        return self.flatten(states)

    def decode(self, indicators: Bits) -> Bits:
        """Undo `encode`."""
        states = self.unflatten(indicators)
        if self.n_letters == 1:
            return np.ascontiguousarray(states)
        return as_codes(states.argmax(axis=-1).astype(np.uint8))

    def bias_row(self, bias: Array) -> Array:
        """Lay out biases. Padding is never on, but for the first letter of a padded site."""
        flat = self.flatten(bias, ABSENT_BIAS)
        if self.n_letters > 1:
            flat[self.n_units : self.n_sites] = 0
        return flat

    def bias_for(self, means: Array) -> Array:
        """Return the biases with which independent units have these mean indicators."""
        return np.log(means / (1 - means) if self.n_letters == 1 else means)

    def independent_log_z(self, bias: Array) -> float:
        """Return ln Z of independent units with these biases."""
        each = np.logaddexp.reduce(self.by_letter(bias), axis=0)
        return float((np.logaddexp(0, each) if self.n_letters == 1 else each).sum())

    def largest_field(self, weights: NDArray[np.float32]) -> float:
        """Return the greatest size of a sum along a row, over the indicators of one state."""
        letters = self.by_letter(weights)
        if self.n_letters == 1:
            return float((np.abs(weights).sum(axis=1) + np.abs(weights.sum(axis=1))).max() / 2)
        highest, lowest = letters.max(axis=1).clip(min=0), letters.min(axis=1).clip(max=0)
        return float(max(highest.sum(axis=1).max(), -lowest.sum(axis=1).min()))


@dataclass(frozen=True)
class Layers:
    """Both layers of a machine."""

    visible: Layer
    hidden: Layer

    @classmethod
    def of(cls, model: RBMParameters) -> Self:
        """Return the layout of this model."""
        visible = Layer(0, model.n_visible, model.n_letters if model.is_potts else 1)
        return cls(visible, Layer(visible.width, model.n_hidden, 1))

    @property
    def both(self) -> tuple[Layer, Layer]:
        """The layers in the order of the row."""
        return self.visible, self.hidden

    @property
    def width(self) -> int:
        """The length of the row."""
        return self.visible.width + self.hidden.width

    def hidden_of(self, indicators: Bits) -> Bits:
        """Return the hidden states in whole rows of indicators."""
        return self.hidden.decode(indicators[:, self.hidden.place])

    def biases(self, model: RBMParameters) -> Array:
        """Return the model's biases as one row."""
        rows = self.visible.bias_row(model.visible_bias), self.hidden.bias_row(model.hidden_bias)
        return np.concatenate(rows)

    def matrix(self, model: RBMParameters) -> NDArray[np.float32]:
        """Return the model's weights as hidden x visible indicators."""
        matrix = np.zeros((self.hidden.width, self.visible.width), np.float32)
        self.visible.unflatten(matrix[: model.n_hidden])[:] = model.weights
        return matrix


def pack(states: NDArray[np.bool_] | Bits) -> Bits:
    """Return 0/1 states in the kernel's order, where unit i is bit i % 8 of byte i // 8."""
    return np.packbits(states, axis=-1, bitorder="little")


def unpack(packed: Bits, n_units: int) -> Bits:
    """Undo `pack`."""
    return np.unpackbits(packed, axis=-1, count=n_units, bitorder="little")
