"""The rows to learn from: bits, the probabilities that they are on, or letters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_binary, check_real, is_masked
from olmcore._errors import InputError
from olmcore._numerics import Array
from olmcore.rbm._model.columns import Names, column_names, letters_in_order, training_order
from olmcore.rbm._model.letters import as_codes, encode, learn_letters
from olmcore.rbm._model.parameters import ABSENT_BIAS, Alphabet
from olmcore.rbm._training.matrix import VisibleLayer


def as_activities(data: ArrayLike) -> NDArray[Any]:
    """Return a table of bits as bytes, and one of probabilities in single precision."""
    if type(data) is np.ndarray and data.dtype == bool:
        data = data.view(np.uint8)  # A copy would cost as much as a dozen large updates.
    try:
        return as_binary(data)
    except InputError as not_bits:
        try:
            numbers = check_real("data", data.toarray() if hasattr(data, "toarray") else data, 2)
        except InputError:
            raise not_bits from None
    check_probabilities(numbers)
    return np.ascontiguousarray(numbers, dtype=np.float32)


def check_probabilities(numbers: NDArray[Any]) -> None:
    """Refuse a table with a number outside [0, 1]."""
    if not 0 <= numbers.min() <= numbers.max() <= 1:
        row, column = np.argwhere(~((numbers >= 0) & (numbers <= 1)))[0]
        raise InputError(
            f"The data must be 0 or 1, or probabilities between them, but row {row + 1}, column "
            f"{column + 1} holds {numbers[row, column]:g}. Binarise them first, for example with "
            "`data > threshold`, or divide grey levels by the largest."
        )


def as_activities_of(
    data: ArrayLike, names: Names, trained: Names, n_visible: int | None = None
) -> NDArray[Any]:
    """Return `as_activities` of `data`, whose columns are `names`, in the order of `trained`."""
    table, order = as_activities(data), training_order(names, trained)
    if n_visible not in (None, table.shape[1]):
        raise InputError(
            f"The data have {table.shape[1]} columns, but the model has {n_visible} visible units."
        )
    return table if order is None else table.take(order, axis=1)


@dataclass(frozen=True)
class TrainingTable:
    """Checked rows. A cell that is `missing` holds another value of its column."""

    values: NDArray[Any]
    layer: VisibleLayer
    missing: NDArray[np.bool_] | None = None

    @classmethod
    def of(cls, data: ArrayLike, units: str, alphabet: Alphabet | None = None) -> Self:
        """Check `data` for binary or Potts `units`. Without an `alphabet`, it is learnt."""
        missing = None
        if is_masked(data) and np.ndim(data) == 2:
            masked: Any = np.ma.asarray(data)
            missing, cells = np.ma.getmaskarray(masked), masked.data
            if (empty := missing.all(axis=0)).any():
                raise InputError(f"Every cell of column {empty.argmax() + 1} is missing. Drop it.")
            data = np.where(missing, cells[missing.argmin(axis=0), range(cells.shape[1])], cells)
        if units != "potts":
            values = as_activities(data)
            return cls(values, VisibleLayer(values.shape[1:]), missing)
        codes, alphabet = (encode(data, alphabet), alphabet) if alphabet else learn_letters(data)
        shape = len(alphabet), max(map(len, alphabet))
        return cls(np.asarray(codes), VisibleLayer(shape, alphabet), missing)

    def like(self, data: ArrayLike, columns: Names = None) -> Self:
        """Return held-out `data` as rows of the same units and letters, and in any `columns`."""
        names = column_names(data)
        if self.layer.n_letters:
            other = self.of(letters_in_order(data, names, columns), "potts", self.layer.alphabet)
        else:
            other = self.of(as_activities_of(data, names, columns), "binary")
        if other.layer != self.layer:
            raise InputError(
                f"The held-out data have {other.layer.shape[0]} columns, but the training data "
                f"have {self.layer.shape[0]}."
            )
        return other

    def __len__(self) -> int:
        return len(self.values)

    def take(self, chosen: NDArray[np.intp]) -> Self:
        """Return the table of these rows."""
        missing = None if self.missing is None else self.missing[chosen]
        return replace(self, values=self.values[chosen], missing=missing)

    @property
    def is_drawn(self) -> bool:
        """Whether the values are probabilities, from which bits are drawn."""
        return bool(self.values.dtype != np.uint8)

    @cached_property
    def compact(self) -> NDArray[Any]:
        """The values as the kernels of CD and PCD read them, with eight bits to a byte."""
        is_bits = not (self.is_drawn or self.layer.n_letters)
        return np.packbits(self.values, axis=1, bitorder="little") if is_bits else self.values

    def shelved(self) -> Callable[[], "TrainingTable"]:
        """Return a function that gives this table back, whatever becomes of the caller's array."""
        kept, layer, is_packed = self.compact.copy(), self.layer, self.compact is not self.values
        return lambda: TrainingTable(
            np.unpackbits(kept, 1, layer.shape[0], "little") if is_packed else kept, layer
        )

    def states(self, chosen: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.uint8]:
        """Return these rows as bits or codes."""
        rows = self.values[chosen]
        return (rng.random(rows.shape, np.float32) < rows).view(np.uint8) if self.is_drawn else rows

    def marked(self, states: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return `states` so that codes are not taken for letters."""
        return as_codes(states) if self.layer.n_letters else states

    def counts(self, weights: Array | None) -> Array:
        """Return how often each column takes each value, as columns x values."""
        n_letters = self.layer.n_letters or 2
        if self.layer.n_letters:
            places = self.values.T
            if self.missing is not None:
                places = np.where(self.missing.T, np.intp(n_letters), places)
            found = [np.bincount(each, weights, n_letters)[:n_letters] for each in places]
            return np.array(found, np.float64)
        if self.missing is not None:
            mass = np.ones(len(self)) if weights is None else weights
            known = ~self.missing
            total, ones = (np.einsum("i,ij->j", mass, x) for x in (known, known * self.values))
        elif weights is None:
            total, ones = float(len(self)), self._column_sums
        else:
            total, ones = weights.sum(), np.einsum("i,ij->j", weights, self.values)
        return np.column_stack([(total - ones).clip(min=0), ones])

    def independent_units(self, weights: Array | None) -> tuple[Array, Array]:
        """Return the biases of independent units, and the mean of each indicator.

        One more count, shared among a column's values, keeps the bias of an unseen one finite.
        """
        counts = self.counts(weights)
        totals = counts.sum(axis=1, keepdims=True)
        means = counts / np.maximum(totals, 1e-300)
        if not self.layer.n_letters:
            return np.log((counts[:, 1] + 0.5) / (counts[:, 0] + 0.5)), means[:, 1]
        present = self.layer.present
        smoothed = (counts + 1 / present.sum(axis=1, keepdims=True)) / (totals + 1)
        return np.where(present, np.log(smoothed), ABSENT_BIAS), means

    @cached_property
    def _column_sums(self) -> Array:
        """Bits are summed 255 rows at a time in bytes, which is quicker than in wider numbers."""
        rows = self.values
        if not self.is_drawn:
            whole, rest = np.split(rows, [len(rows) // 255 * 255])
            blocks = whole.reshape(255, -1, rows.shape[1]).sum(axis=0, dtype=np.uint8)
            rows = np.concatenate([blocks, rest])
        return np.asarray(rows.sum(axis=0, dtype=np.float64))
