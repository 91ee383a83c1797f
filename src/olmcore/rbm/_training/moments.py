"""The two halves of the gradient of the log-likelihood, <x s>_data - <x s>_machine."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore.rbm._exact.enumeration import hidden_log_weights, padded, subset_sums
from olmcore.rbm._kernels import _moments
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.matrix import Matrix, VisibleLayer
from olmcore.rbm._training.settings import n_states

Array = NDArray[np.float64]

# The least work, in rows x weights, that repays a task. Single precision limits a task's rows.
_WORK_PER_TASK, _FEWEST_ROWS, _MOST_ROWS = 2**25, 256, 8192
# So many rows in a task repay a table of the sums of every four bits' weights, which _FOURS makes.
_ROWS_FOR_FOURS = 1000
_FOURS = subset_sums(np.eye(4)).astype(np.float32)
# Up to this many states x indicators, the plain sum is done before the kernels' tables would be.
# A letter counts twice.
_PLAIN_TERMS = 2**14
# The gradient skips the least likely states, which together have no more than this probability.
_NEGLECTED = 3e-5
# Single precision holds e^60 times anything that matters beside it.
_LARGEST_LOW_FIELD = 60


def row_moments(
    layer: VisibleLayer,
    matrix: Matrix,
    packed: NDArray[np.uint8],
    shares: Array | None,
    threads: int = 1,
) -> tuple[Array, Matrix]:
    """Return ln Z p(x) of each of the `packed` rows, and their sum of `shares` x p(s|x) x."""
    path, columns, n_letters = cpu.path_index(), matrix.shape[1], layer.n_letters
    step = min(max(_WORK_PER_TASK // matrix.size, _FEWEST_ROWS), _MOST_ROWS)
    by_fours = not n_letters and min(step, len(packed)) >= _ROWS_FOR_FOURS
    table = _aligned(4 * math.ceil((len(matrix) - 1) / 4) + 1, columns)
    table[: len(matrix) - 1, :columns], table[-1, :columns] = matrix[:-1], matrix[-1]
    if by_fours:
        table = _regrouped(_FOURS, table)

    def add_up(start: int) -> tuple[Array, NDArray[np.float32] | None]:
        rows, part = packed[start : start + step], slice(start, start + step)
        own, sums = (None, None) if shares is None else (shares[part], _aligned(*table.shape))
        logs = _moments.sum_rows(path, table, columns - 1, n_letters, by_fours, rows, own, sums)
        return logs, _regrouped(_FOURS.T, sums) if by_fours and sums is not None else sums

    log_weights, moments = [], np.zeros_like(matrix)
    starts = range(0, len(packed), step)
    for logs, sums in ordered_map(add_up, starts, min(threads, len(starts))):
        log_weights.append(logs)
        if sums is not None:
            moments[:-1] += sums[: len(matrix) - 1, :columns]
            moments[-1] += sums[-1, :columns]
    return np.concatenate(log_weights), moments


def _regrouped(mixing: NDArray[np.float32], table: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return `table` with each group of rows multiplied by `mixing`. The last row stays."""
    groups = table[:-1].reshape(-1, mixing.shape[1], table.shape[1])
    result = _aligned(len(groups) * len(mixing) + 1, table.shape[1])
    np.matmul(mixing, groups, out=result[:-1].reshape(len(groups), len(mixing), -1))
    result[-1] = table[-1]
    return result


def machine_moments(layer: VisibleLayer, matrix: Matrix, threads: int = 1) -> tuple[float, Matrix]:
    """Return ln Z and its gradient, <x s>_machine, by a sum over the layer with fewer states."""
    n_hidden = matrix.shape[1] - 1
    if n_states(n_hidden, *layer.shape) == 2**n_hidden:
        if layer.present.size * len(layer.shape) << n_hidden <= _PLAIN_TERMS:
            return _plain_moments(layer, matrix)
        model = layer.model(matrix)
        log_z, shares = normalise(hidden_log_weights(model, threads))
        return log_z, state_moments(model, shares, threads)
    if not layer.n_letters:
        log_z, moments = machine_moments(VisibleLayer((n_hidden,)), matrix.T, threads)
        return log_z, moments.T
    every = all_states(layer.sizes)
    log_z, shares = normalise(row_moments(layer, matrix, every, None, threads)[0])
    return log_z - matrix[-1, -1], row_moments(layer, matrix, every, shares, threads)[1]


def _plain_moments(layer: VisibleLayer, matrix: Matrix) -> tuple[float, Matrix]:
    states = _hidden_states(matrix.shape[1] - 1)
    fields = states @ matrix.T
    logs, fields[:, :-1] = layer.sum_out(fields[:, :-1])
    log_z, shares = normalise(logs + (fields[:, -1] - matrix[-1, -1]))
    fields[:, -1] = 1
    return log_z, (fields.T * shares) @ states


@cache
def _hidden_states(n_hidden: int) -> Array:
    """Return a row for each state, with a last unit that is always on."""
    return subset_sums(np.eye(n_hidden + 1)[:-1]) + np.eye(n_hidden + 1)[-1]


def all_states(sizes: NDArray[np.intp]) -> NDArray[np.uint8]:
    """Return a row for each state of units that take these numbers of values."""
    return np.indices(sizes.tolist(), np.uint8).reshape(len(sizes), -1).T.copy()


def normalise(log_weights: Array) -> tuple[float, Array]:
    """Return the logarithm of the sum of the weights, and their shares of it."""
    top = log_weights.max()
    shares = log_weights - top
    np.exp(shares, out=shares)
    total = shares.sum()
    shares /= total
    return float(top) + math.log(total), shares


def state_moments(model: RBMParameters, shares: Array, threads: int = 1) -> Matrix:
    """Return the sum over all hidden states of `shares` x p(x|s) s. No share may be negative."""
    n_hidden, n_sites = model.n_hidden, model.n_visible
    fields = np.concatenate([model.weights, model.visible_bias[None]])
    fields = fields.reshape(n_hidden + 1, n_sites, -1).swapaxes(1, 2)
    fields = padded(fields, -n_sites % _moments.PADDING)
    low = fields[: min(n_hidden, _moments.MOST_LOW_BITS)]
    reach = np.cumsum(np.ptp(low, axis=1) if model.is_potts else np.abs(low[:, 0]), axis=0)
    n_low = int((reach.max(axis=1) <= _LARGEST_LOW_FIELD).sum())

    low = subset_sums(low[:n_low].astype(np.float32)).astype(np.float32)
    odds = np.exp(low - low.max(axis=1, keepdims=True) if model.is_potts else -low)
    odds = odds.reshape(*low.shape[:2], -1, _moments.PADDING).transpose(2, 0, 1, 3).copy()
    high, blocks = fields[n_low:].astype(np.float32, order="C"), shares.reshape(-1, 2**n_low)
    path, negligible = cpu.path_index(), _NEGLECTED * shares.sum() / len(shares)
    step = max(1, _WORK_PER_TASK // odds.size)
    starts = range(0, len(blocks), step)

    def add_up(start: int) -> tuple[Matrix, Matrix]:
        return _moments.sum_states(path, odds, high, start, blocks[start:][:step], negligible)

    by_state, by_bit = np.zeros(odds.shape), np.zeros(high.shape)
    for low_sums, high_sums in ordered_map(add_up, starts, min(threads, len(starts))):
        by_state += low_sums
        by_bit += high_sums
    by_state = by_state.transpose(1, 2, 0, 3).reshape(low.shape)
    sums = np.concatenate([np.reshape(_sums_where_on(by_state), (-1, *high.shape[1:])), by_bit])
    on = [*_sums_where_on(blocks.sum(axis=0)), *_sums_where_on(blocks.sum(axis=1)), shares.sum()]
    return np.vstack([sums[..., :n_sites].T.reshape(-1, n_hidden + 1), on])


def _sums_where_on(values: Array) -> list[Array]:
    """Return, for each bit of the first index, the sum of the entries that have it on."""
    sums = []
    while len(values) > 1:
        sums.append(values[1::2].sum(axis=0))
        values = values[::2] + values[1::2]
    return sums


def _aligned(n_rows: int, n_columns: int) -> NDArray[np.float32]:
    """Return zeros whose rows are padded to whole vectors, and start on cache lines."""
    size = n_rows * (n_columns + -n_columns % _moments.PADDING)
    memory = np.zeros(size + _moments.PADDING, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(n_rows, -1)
