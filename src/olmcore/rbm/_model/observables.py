"""What an RBM says of given states or data, with no sum over a layer's states."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore._numerics import sigmoid
from olmcore.rbm._kernels import _enumerate
from olmcore.rbm._model.letters import as_codes, visible_states
from olmcore.rbm._model.parameters import Model, RBMParameters, as_binary, as_parameters

# Rows are taken a few at a time, so that their doubles stay in the cache.
_CHUNK_VALUES, _CHUNK_LETTERS = 2**18, 2**16
# Rows x weights in one call of the kernel: a fraction of a second.
_WORK_PER_TASK = 2**29
_ROWS_AT_ONCE, _STATES_PER_TASK = 4096, 2048


class Clamped(NamedTuple):
    """For each row x: its likeliest s as a number (up to 63 units), ln Z p(x), and H[s|x]."""

    states: NDArray[np.int64]
    log_weights: NDArray[np.float64]
    entropies: NDArray[np.float64]


def clamp(parameters: RBMParameters, rows: NDArray[np.uint8], threads: int | None = 1) -> Clamped:
    """Hold the visible units at each of `rows`, which `visible_states` has checked."""
    path, step = cpu.path_index(), max(64, _WORK_PER_TASK // parameters.weights.size)
    parts = ordered_map(
        lambda start: _enumerate.clamp(path, parameters, rows[start : start + step]),
        range(0, len(rows), step),
        threads,
    )
    return Clamped(*map(np.concatenate, zip(*parts, strict=True)))


def hidden_log_weight(model: Model, states: ArrayLike, threads: int = 1) -> NDArray[np.float64]:
    """Return ln Z p(s) = b.s + sum_j ln(1 + exp(c_j + (s W)_j)) for each row s (Eq. 27).

    For Potts units, the bracket is the sum of such an exponential over the letters.
    """
    parameters = as_parameters(model)
    rows = _as_states(states, parameters)
    path, step = cpu.path_index(), max(64, _WORK_PER_TASK // parameters.weights.size)
    parts = np.split(rows, range(0, len(rows), min(step, _STATES_PER_TASK))[1:])
    mirror = None if parameters.is_potts else swap_layers(parameters)

    def weigh(part: NDArray[np.uint8]) -> NDArray[np.float64]:
        if mirror is None:
            return _enumerate.weigh_potts_states(path, parameters, part)
        return _enumerate.clamp(path, mirror, part)[1]

    return np.concatenate(list(ordered_map(weigh, parts, min(threads, len(parts)))))


def visible_log_weight(model: Model, data: ArrayLike) -> NDArray[np.float64]:
    """Return ln Z p(x) = c.x + sum_i ln(1 + exp(b_i + (W x)_i)) for each row x."""
    parameters = as_parameters(model)
    return clamp(parameters, visible_states(parameters, data)).log_weights


def conditional_entropy(model: Model, data: ArrayLike) -> float:
    """Return H[s|x] in nats: the entropy of p(s|x), averaged over the rows x."""
    parameters = as_parameters(model)
    return float(clamp(parameters, visible_states(parameters, data)).entropies.mean())


def visible_probabilities(model: Model, states: ArrayLike) -> NDArray[np.float64]:
    """Return p(x_j = 1 | s) as states x units, or p(x_j = a | s) as states x sites x letters."""
    parameters = as_parameters(model)
    rows, bias = _as_states(states, parameters), parameters.visible_bias
    if not parameters.is_potts:
        return activate(swap_layers(parameters), rows)
    fields = np.tensordot(rows.astype(np.float64), parameters.weights, 1) + bias
    odds = np.exp(fields - fields.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def hidden_probabilities(model: Model, data: ArrayLike) -> NDArray[np.float64]:
    """Return p(s_i = 1 | x), a row for each row x."""
    parameters = as_parameters(model)
    return activate(parameters, visible_states(parameters, data))


def activate(
    model: RBMParameters, rows: NDArray[Any], threads: int | None = 1, dtype: type = np.float64
) -> NDArray[Any]:
    """Return sigmoid(b + W x) for each checked row x of bits, probabilities or codes."""
    above: NDArray[Any] = np.empty((len(rows), model.n_hidden), dtype)
    step = _ROWS_AT_ONCE if model.is_potts else max(16, _CHUNK_VALUES // max(model.weights.shape))

    def fill(start: int) -> None:
        part = rows[start : start + step]
        if model.is_potts:
            fields = np.tile(model.hidden_bias, (len(part), 1))
            for site, letters in zip(model.weights.transpose(1, 2, 0), part.T, strict=True):
                fields += np.ascontiguousarray(site)[letters]
        else:
            fields = part.astype(np.float64) @ model.weights.T + model.hidden_bias
        above[start : start + step] = sigmoid(fields)

    list(ordered_map(fill, range(0, len(rows), step), threads))
    return above


def draw_visible(
    parameters: RBMParameters, states: NDArray[np.uint8], rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Draw bits or codes from p(x|s), a row for each hidden state s."""
    drawn = np.empty((len(states), parameters.n_visible), np.uint8)
    size = parameters.visible_bias.size
    step = max(16, _CHUNK_LETTERS // size) if parameters.is_potts else _ROWS_AT_ONCE
    for start in range(0, len(states), step):
        rows = slice(start, start + step)
        uniform = rng.random(drawn[rows].shape)
        probabilities = visible_probabilities(parameters, states[rows])
        if parameters.is_potts:
            cumulative = np.cumsum(probabilities, axis=2, out=probabilities)
            drawn[rows] = (cumulative <= uniform[..., None] * cumulative[..., -1:]).sum(axis=2)
        else:
            drawn[rows] = uniform < probabilities
    return as_codes(drawn) if parameters.is_potts else drawn


def swap_layers(parameters: RBMParameters) -> RBMParameters:
    """Return the same distribution, with the visible layer called hidden."""
    if parameters.is_potts:
        raise InputError("This needs binary visible units, but the model has Potts units.")
    return RBMParameters(parameters.weights.T, parameters.visible_bias, parameters.hidden_bias)


def _as_states(states: ArrayLike, parameters: RBMParameters) -> NDArray[np.uint8]:
    rows = as_binary(states)
    if rows.shape[1] != parameters.n_hidden:
        raise InputError(
            f"The states have {rows.shape[1]} columns, but the model has "
            f"{parameters.n_hidden} hidden units."
        )
    return rows
