"""The two halves of the gradient of the log-likelihood, <x s>_data - <x s>_machine."""

import math
from functools import cache, reduce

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
_WORK_PER_TASK, _FEWEST_ROWS, _MOST_ROWS = 2**26, 256, 8192
# The same for the blocks of hidden states in a task.
_FEWEST_BLOCKS, _MOST_BLOCKS = 1024, 4096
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
    size = len(matrix) - 1
    table = _aligned(size + -size % 32 + 1, columns)
    table[:size, :columns], table[-1, :columns] = matrix[:-1], matrix[-1]

    def add_up(start: int) -> tuple[Array, NDArray[np.float32] | None]:
        rows, part = packed[start : start + step], slice(start, start + step)
        own, sums = (None, None) if shares is None else (shares[part], _aligned(*table.shape))
        return _moments.sum_rows(path, table, size, columns - 1, n_letters, rows, own, sums), sums

    log_weights, moments = [], np.zeros_like(matrix)
    starts = range(0, len(packed), step)
    for logs, sums in ordered_map(add_up, starts, min(threads, len(starts))):
        log_weights.append(logs)
        if sums is not None:
            moments[:-1] += sums[:size, :columns]
            moments[-1] += sums[-1, :columns]
    return np.concatenate(log_weights), moments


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
    fields = padded(fields, -n_sites % _moments.PADDING).astype(np.float32, order="C")
    low = fields[: min(n_hidden, _moments.MOST_LOW_BITS)]
    reach = np.cumsum(np.ptp(low, axis=1) if model.is_potts else np.abs(low[:, 0]), axis=0)
    blocks = shares.reshape(-1, 2 ** int((reach.max(axis=1) <= _LARGEST_LOW_FIELD).sum()))
    path, negligible = cpu.path_index(), _NEGLECTED * shares.sum() / len(shares)
    step = _WORK_PER_TASK // (fields[0].size * blocks.shape[1])
    starts = range(0, len(blocks), min(max(step, _FEWEST_BLOCKS), _MOST_BLOCKS))

    def add_up(start: int) -> Array:
        return _moments.sum_states(path, fields, start, blocks[start:][: starts.step], negligible)

    sums = reduce(np.add, ordered_map(add_up, starts, min(threads, len(starts))))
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
