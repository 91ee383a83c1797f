"""The tables from which the Gibbs kernel draws one layer of an RBM, given the other."""

import math
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

_Number = TypeVar("_Number", np.float32, np.int16)

_WIDEST_VECTOR = 32
_SITES_IN_A_VECTOR = 16
_CACHED_TABLE_BYTES = 4 << 20
# As in _screen.h.
_FINEST_UNITS_PER_NAT = 4096
# Past this error of a rounded field, in nats, the units in doubt cost more than rounding saves.
_MAX_ROUNDING = 0.12


@dataclass(frozen=True)
class Layer:
    """Rows are padded with zeros to whole vectors.

    `table` (groups, patterns, units) holds a group of inputs' share of the field. `rounded` is the
    same in units of `coarseness` / 4096 nats, or None if that would be too coarse to be of use.
    `reference` is the bias at beta = 0, and `slope` is what a unit that is on adds to U, besides a
    hidden unit's field. `n_letters` is 0 for bits; Potts units are laid out by `by_letter`.
    """

    n_units: int
    table: NDArray[np.float32]
    reference: NDArray[np.float32]
    slope: NDArray[np.float32]
    rounded: NDArray[np.int16] | None = None
    coarseness: int = 0
    n_letters: int = 0

    @classmethod
    def of(
        cls, weights: NDArray[np.float64], bias: NDArray[np.float64], slope: NDArray[np.float64]
    ) -> Self:
        """The layer with a column of `weights` for each unit, and fair coins for a reference."""
        zeros = _padded(np.zeros(len(bias)))
        return cls(len(bias), _field_table(weights, bias), zeros, _padded(slope))._with_rounding()

    @classmethod
    def of_sites(cls, weights: NDArray[np.float64], bias: NDArray[np.float64]) -> Self:
        """The layer of Potts units, whose reference is still to be given."""
        flat = by_letter(bias)
        table, zeros = _field_table(by_letter(weights), flat), _padded(np.zeros(len(flat)))
        return cls(len(flat), table, zeros, zeros, n_letters=bias.shape[1])

    def referred_to(self, reference: NDArray[np.float64], slope: NDArray[np.float64]) -> Self:
        """The same layer with another reference."""
        return replace(self, reference=_padded(reference), slope=_padded(slope))._with_rounding()

    def _with_rounding(self) -> Self:
        """Choose the finest unit in which every field, at every beta, fits 16 bits."""
        if self.n_letters:
            return self
        extremes = self.table.min(axis=1).sum(axis=0), self.table.max(axis=1).sum(axis=0)
        reach = float(np.abs([*extremes, self.reference]).max())
        error = len(self.table) / 2 + 3
        coarseness = math.ceil(max(reach, 1) * _FINEST_UNITS_PER_NAT / max(32760 - error, 1))
        if error * coarseness > _MAX_ROUNDING * _FINEST_UNITS_PER_NAT:
            return replace(self, rounded=None, coarseness=0)
        rounded = aligned_zeros(np.int16, *self.table.shape)
        # One entry may wrap around, as sums do on their way to a field.
        rounded[:] = np.rint(self.table * np.float32(_FINEST_UNITS_PER_NAT / coarseness)).astype(
            int
        )
        # Units that only pad the layer are then seldom in doubt.
        rounded[0, :, self.n_units :] = -32760
        return replace(self, rounded=rounded, coarseness=coarseness)


def aligned_zeros(dtype: type[_Number], *shape: int) -> NDArray[_Number]:
    """Zeros whose rows are whole vectors and start on cache lines."""
    shape = (*shape[:-1], -(-shape[-1] // _WIDEST_VECTOR) * _WIDEST_VECTOR)
    size = math.prod(shape)
    memory = np.zeros(size + _WIDEST_VECTOR, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(shape)


def _padded(values: NDArray[np.float64]) -> NDArray[np.float32]:
    row = aligned_zeros(np.float32, len(values))
    row[: len(values)] = values
    return row


def _field_table(weights: NDArray[np.float64], bias: NDArray[np.float64]) -> NDArray[np.float32]:
    """For each group of 8 rows of `weights` (4 if that outgrows the cache), every partial sum."""
    n_inputs, n_units = weights.shape
    bits = 8 if 128 * weights.size <= _CACHED_TABLE_BYTES else 4
    table = aligned_zeros(np.float32, -(-n_inputs // bits), 1 << bits, n_units)
    for group, start in enumerate(range(0, n_inputs, bits)):
        sums = (bias if group == 0 else np.zeros(n_units))[None]
        for row in weights[start : start + bits]:
            sums = np.concatenate([sums, sums + row])
        table[group, : len(sums), :n_units] = sums
    return table


def by_letter(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Flatten sites x letters, so that a vector holds one letter of several sites."""
    padding = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-2] % _SITES_IN_A_VECTOR)]
    return np.pad(values.swapaxes(-1, -2), padding).reshape(*values.shape[:-2], -1)
