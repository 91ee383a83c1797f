"""Small formulas that every layer needs. SciPy's are not used, since it is slow to import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def entropy_terms(probability: NDArray[Any]) -> Array:
    """Return -p ln p for each p, which is 0 where p is not above 0."""
    return np.asarray(-probability * np.log(np.where(probability > 0, probability, 1)))


def entropy(probability: NDArray[Any]) -> float:
    """Return -sum p ln p in nats, which rounding never takes below 0."""
    return max(0.0, float(entropy_terms(probability).sum()))


def sigmoid(fields: NDArray[Any]) -> Array:
    """Return 1 / (1 + exp(-x)), without overflow and with full precision in the lower tail."""
    odds = np.exp(-np.abs(fields))
    return np.asarray(np.where(fields > 0, 1, odds) / (1 + odds))


def number_rows(rows: NDArray[Any]) -> NDArray[np.intp]:
    """Return a number from 0 for each row of a matrix, the same where their bytes are."""
    data = np.ascontiguousarray(rows).view(np.uint8)
    if spare := -data.shape[1] % 8 if data.shape[1] else 8:
        data = np.pad(data, ((0, 0), (0, spare)))
    keys = data.view(np.uint64 if data.shape[1] == 8 else f"S{data.shape[1]}")
    return np.unique(keys.reshape(-1), return_inverse=True)[1]


def distinct_rows(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct rows of a matrix, and each row's index among them."""
    numbers = number_rows(rows)
    examples = np.empty(numbers.max(initial=-1) + 1, np.intp)
    examples[numbers] = np.arange(len(rows))
    return rows[examples], numbers


def principal_axes(
    centred: NDArray[np.float32], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]]]:
    """Return the largest variances of the rows, and their axes as columns."""
    if centred.shape[1] <= 2 * count:
        basis, along = np.eye(centred.shape[1], dtype=np.float32), centred
    else:
        # Subspace iteration from random directions.
        along = rng.standard_normal((len(centred), count + 10), np.float32)
        for _ in range(2):
            basis = np.linalg.qr(centred.T @ along)[0]
            along = centred @ basis
    variances, turns = np.linalg.eigh(along.T @ along / len(along))
    return variances[::-1][:count].clip(min=0), basis @ turns[:, ::-1][:, :count]
