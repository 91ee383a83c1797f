"""What an RBM says of given states or data, with no sum over a layer's states."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore.rbm._kernels import _enumerate
from olmcore.rbm._parameters import Model, RBMParameters, as_binary, as_parameters

# Rows are taken a few at a time, so that their doubles stay in the cache.
_CHUNK_VALUES = 2**16
# Rows x weights in one call of the kernel: a fraction of a second.
_WORK_PER_TASK = 2**29


class Clamped(NamedTuple):
    """For each row x: its likeliest s as a number (up to 63 units), ln Z p(x), and H[s|x]."""

    states: NDArray[np.int64]
    log_weights: NDArray[np.float64]
    entropies: NDArray[np.float64]


def clamp(parameters: RBMParameters, rows: NDArray[np.uint8], threads: int | None = 1) -> Clamped:
    """Hold the visible units at each of `rows`, which `as_binary` has checked."""
    path, step = cpu.path_index(), max(64, _WORK_PER_TASK // parameters.weights.size)
    parts = ordered_map(
        lambda start: _enumerate.clamp(path, parameters, rows[start : start + step]),
        range(0, len(rows), step),
        threads,
    )
    return Clamped(*map(np.concatenate, zip(*parts, strict=True)))


def hidden_log_weight(model: Model, states: ArrayLike) -> NDArray[np.float64]:
    """Return ln Z p(s) = b.s + sum_j ln(1 + exp(c_j + (s W)_j)) for each row s (Eq. 27)."""
    parameters = as_parameters(model)
    return clamp(swap_layers(parameters), _as_states(states, parameters)).log_weights


def visible_log_weight(model: Model, data: ArrayLike) -> NDArray[np.float64]:
    """Return ln Z p(x) = c.x + sum_i ln(1 + exp(b_i + (W x)_i)) for each row x."""
    parameters = as_parameters(model)
    return clamp(parameters, as_binary(data, parameters.n_visible)).log_weights


def conditional_entropy(model: Model, data: ArrayLike) -> float:
    """Return H[s|x] in nats: the entropy of p(s|x), averaged over the rows x."""
    parameters = as_parameters(model)
    return float(clamp(parameters, as_binary(data, parameters.n_visible)).entropies.mean())


def visible_probabilities(model: Model, states: ArrayLike) -> NDArray[np.float64]:
    """Return p(x_j = 1 | s), a row for each hidden state s."""
    parameters = as_parameters(model)
    rows = _as_states(states, parameters)
    probabilities = np.empty((len(rows), parameters.n_visible))
    step = max(16, _CHUNK_VALUES // max(parameters.weights.shape))
    for start in range(0, len(rows), step):
        chunk = slice(start, start + step)
        fields = rows[chunk].astype(np.float64) @ parameters.weights + parameters.visible_bias
        odds = np.exp(-np.abs(fields))
        probabilities[chunk] = np.where(fields > 0, 1, odds) / (1 + odds)
    return probabilities


def swap_layers(parameters: RBMParameters) -> RBMParameters:
    """Return the same distribution, with the visible layer called hidden."""
    return RBMParameters(parameters.weights.T, parameters.visible_bias, parameters.hidden_bias)


def _as_states(states: ArrayLike, parameters: RBMParameters) -> NDArray[np.uint8]:
    rows = as_binary(states)
    if rows.shape[1] != parameters.n_hidden:
        raise InputError(
            f"The states have {rows.shape[1]} columns, but the model has "
            f"{parameters.n_hidden} hidden units."
        )
    return rows
