"""Training data for binary visible units: bits, or the probabilities that they are on."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_binary, check_real
from olmcore._errors import InputError
from olmcore._native import cpu, seeds
from olmcore._numerics import sigmoid
from olmcore.rbm._exact.enumeration import enumeration_cost
from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._kernels import _descend
from olmcore.rbm._model.columns import Names, training_order
from olmcore.rbm._model.observables import clamp
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.checkpoint import TrainingState
from olmcore.rbm._training.rows import CLEAR_NATS, CLEAR_SHARE, INSTANT_SUM
from olmcore.rbm._training.settings import TrainingSettings

# The kernel's short cut serves plain training while both copies of the weights fit in the cache.
_MOST_TILED_HIDDEN, _MOST_TILED_WEIGHTS = 256, 2**18
# Weights x states in an update that repay another thread: some tens of microseconds.
_WORK_PER_THREAD = 2**21
_MEAN_FIELD_STARTS, _MEAN_FIELD_SWEEPS = 7, 10
# Within this many nats of a warning, the exact ln Z replaces its bound if it can.
_MEAN_FIELD_SLACK = 3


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


class BinaryRows:
    """The `Rows` of binary units. Probabilities are drawn into bits anew at every visit."""

    kernel = "_kernels/_descend.pyx"

    def __init__(self, data: ArrayLike) -> None:
        self._table = as_activities(data)
        self._drawn = self._table.dtype != np.uint8
        self.values: NDArray[Any] = (
            self._table if self._drawn else np.packbits(self._table, axis=1, bitorder="little")
        )

    def independent_units(
        self, weights: NDArray[np.float64] | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the log-odds of the columns, and their means."""
        if weights is None:
            total, ones = float(len(self._table)), _column_sums(self._table)
        else:
            total, ones = weights.sum(), np.einsum("i,ij->j", weights, self._table)
        # Half a count on each side keeps a constant column's bias finite.
        return np.log((ones + 0.5) / (total - ones + 0.5)), ones / total

    def descend(
        self,
        state: TrainingState,
        chosen: NDArray[np.int64],
        rates: NDArray[np.float64],
        batch_size: int,
        settings: TrainingSettings,
        threads: int,
    ) -> None:
        """Update `state` once for each batch of `chosen`."""
        n_weights = state.weights.size
        plain = not (self._drawn or settings.centred or settings.l2)
        plain = plain and settings.chains in (None, batch_size)
        small = settings.n_hidden <= _MOST_TILED_HIDDEN and n_weights <= _MOST_TILED_WEIGHTS
        workers = min(threads, 1 + n_weights * (batch_size + 16) // _WORK_PER_THREAD)
        path, by_panels = cpu.path_index(), not (plain and small)
        _descend.descend(
            path, state, self.values, chosen, rates, batch_size, settings, by_panels, workers
        )

    def model(self, state: TrainingState) -> RBMParameters:
        """Return a copy of the current parameters."""
        return RBMParameters(state.weights, state.hidden_bias, state.visible_bias)

    def log_weights(self, model: RBMParameters, chosen: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return ln Z p(x) of each chosen row."""
        return clamp(model, self.bits(chosen)).log_weights

    def pseudo_likelihood(self, model: RBMParameters, chosen: NDArray[np.int64]) -> float:
        """Flip one unit of each row, taking the units in turn."""
        bits = self.bits(np.resize(chosen, max(len(chosen), model.n_visible)))
        before, rows = clamp(model, bits).log_weights, np.arange(len(bits))
        units = rows % model.n_visible
        bits[rows, units] ^= 1
        losses = np.logaddexp(0, clamp(model, bits).log_weights - before)
        return -float((np.bincount(units, losses) / np.bincount(units)).sum())

    def log_z(self, model: RBMParameters) -> float:
        """Return ln Z if it takes a fraction of a second, and otherwise NaN."""
        return (
            log_partition(model, threads=1) if enumeration_cost(model) <= INSTANT_SUM else math.nan
        )

    def shortfall(self, model: RBMParameters, chosen: NDArray[np.int64]) -> float:
        """Return the nats a row by which `model` is clearly worse than independent units, or 0."""
        bits = self.bits(chosen)
        means = (_column_sums(bits) + 0.5) / (len(bits) + 1)
        independent = bits @ np.log(means / (1 - means)) + np.log1p(-means).sum()
        # A row's shortfall is ln Z less its level.
        levels = clamp(model, bits).log_weights - independent
        margin = CLEAR_NATS - CLEAR_SHARE * independent.mean()
        if self._drawn or len(chosen) < len(self._table):
            # A part of the rows is noisy, and flatters the units that were fitted to it.
            margin += 3 * levels.std() / math.sqrt(len(bits)) + model.n_visible / len(bits)
        level = levels.mean()
        log_z = _mean_field_log_z(model, bits[:: -(-len(bits) // _MEAN_FIELD_STARTS)])
        if log_z < level + margin < log_z + _MEAN_FIELD_SLACK:
            log_z = np.fmax(log_z, self.log_z(model))
        return float(log_z - level) if log_z > level + margin else 0.0

    def bits(self, chosen: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Return the chosen rows as bits; for probabilities, always the same draw."""
        rows = self._table[chosen]
        if self._drawn:
            rows = seeds.stream(0, "scored bits").random(rows.shape, dtype=np.float32) < rows
        return rows.astype(np.uint8, copy=False)


def _column_sums(table: NDArray[Any]) -> NDArray[np.float64]:
    """Sum bits 255 rows at a time in bytes, which is quicker than in wider numbers."""
    if table.dtype == np.uint8:
        whole, rest = np.split(table, [len(table) // 255 * 255])
        blocks = whole.reshape(-1, 255, table.shape[1]).sum(axis=1, dtype=np.uint8)
        table = np.concatenate([blocks, rest])
    sums: NDArray[np.float64] = table.sum(axis=0, dtype=np.float64)
    return sums


def _mean_field_log_z(model: RBMParameters, rows: NDArray[np.uint8]) -> float:
    """Return a lower bound on ln Z: the best that mean-field sweeps reach from several starts.

    Training fails by leaving a deep mode far from the data, so the starts are not all near them.
    """
    starts = [rows, 1 - rows, 0 * rows[:1], 0 * rows[:1] + 1]
    visible: NDArray[Any] = np.vstack(starts, dtype=np.float32)
    w, b, c = (x.astype(np.float32) for x in (model.weights, model.hidden_bias, model.visible_bias))
    for _ in range(_MEAN_FIELD_SWEEPS):
        up = visible @ w.T + b
        hidden = sigmoid(up)
        down = hidden @ w + c
        visible = sigmoid(down)
    # The hidden units' entropy and bias term, and the visible layer summed out.
    bounds = (np.logaddexp(0, up) - hidden * (up - b)).sum(axis=1) + np.logaddexp(0, down).sum(
        axis=1
    )
    return float(bounds.max())
