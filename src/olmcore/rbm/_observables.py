"""What an RBM says of given states or data, with no sum over a layer's states."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore.rbm._parameters import Model, RBMParameters, as_binary, as_parameters

# Rows are taken a few at a time, so that their doubles stay in the cache.
_CHUNK_VALUES = 2**16


def hidden_log_weight(model: Model, states: ArrayLike) -> NDArray[np.float64]:
    """Return ln Z p(s) = b.s + sum_j ln(1 + exp(c_j + (s W)_j)) for each row s (Eq. 27)."""
    parameters = as_parameters(model)
    return _log_weight(swap_layers(parameters), _as_states(states, parameters))


def visible_log_weight(model: Model, data: ArrayLike) -> NDArray[np.float64]:
    """Return ln Z p(x) = c.x + sum_i ln(1 + exp(b_i + (W x)_i)) for each row x."""
    parameters = as_parameters(model)
    return _log_weight(parameters, as_binary(data, parameters.n_visible))


def conditional_entropy(model: Model, data: ArrayLike) -> float:
    """Return H[s|x] in nats: the entropy of p(s|x), averaged over the rows x."""
    parameters = as_parameters(model)
    rows = as_binary(data, parameters.n_visible)
    total = 0.0
    for _, fields in _hidden_fields(parameters, rows):
        size = np.abs(fields)
        odds = np.exp(-size)
        total += float((np.log1p(odds) + size * odds / (1 + odds)).sum())
    return total / len(rows)


def visible_probabilities(model: Model, states: ArrayLike) -> NDArray[np.float64]:
    """Return p(x_j = 1 | s), a row for each hidden state s."""
    parameters = as_parameters(model)
    rows = _as_states(states, parameters)
    probabilities = np.empty((len(rows), parameters.n_visible))
    for chunk, fields in _hidden_fields(swap_layers(parameters), rows):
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


def _hidden_fields(
    parameters: RBMParameters, rows: NDArray[np.uint8]
) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    step = max(16, _CHUNK_VALUES // max(parameters.weights.shape))
    for start in range(0, len(rows), step):
        chunk = slice(start, start + step)
        yield chunk, rows[chunk].astype(np.float64) @ parameters.weights.T + parameters.hidden_bias


def _log_weight(parameters: RBMParameters, rows: NDArray[np.uint8]) -> NDArray[np.float64]:
    log_weight = np.empty(len(rows))
    for chunk, fields in _hidden_fields(parameters, rows):
        softplus = np.maximum(fields, 0) + np.log1p(np.exp(-np.abs(fields)))
        log_weight[chunk] = rows[chunk] @ parameters.visible_bias + softplus.sum(axis=1)
    return log_weight
