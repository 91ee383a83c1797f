"""Switches: sets of hidden units that change together, whatever the rest of the machine does.

A machine with k independent parts of two wells each has 2^k modes, too many to weigh one by one.
Even if each is light, they may not be together. A chain that flips a whole switch at once reaches
them all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._native.blas import single_blas_thread
from olmcore._numerics import distinct_rows
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.indicators import Array, Bits

# The modes of fewer parts can each have a stratum.
_FEWEST_PARTS, _FEWEST_PEAKS = 7, 16
_MOST_IN_A_PART, _MOST_UNITS = 16, 1024
# Cosines from which two units are in one part: of their values at the peaks, or of |weights|.
_TOGETHER, _OVERLAP = 0.9, 0.3
# In nats: the deepest well that counts, and the lowest barrier that single flips would feel.
_DEPTH, _BARRIER = 12, 2
_FIRM_LOGIT = 4


def find_switches(model: RBMParameters, peaks: Bits) -> Bits:
    """Return a row of bits for each switch that these peaks of p(s) show, if there are many."""
    peaks, found = distinct_rows(peaks)[0], peaks[:0]
    if len(peaks) < _FEWEST_PEAKS or model.n_hidden > _MOST_UNITS:
        return found
    sizes = np.abs(model.weights).reshape(model.n_hidden, -1)
    for rows, least in (peaks.T - peaks.mean(axis=0)[:, None], _TOGETHER), (sizes, _OVERLAP):
        if len(parts := _parts(rows, least)) >= _FEWEST_PARTS:
            found = np.vstack([found, _switches_of(model, peaks, parts)])
    return found


def in_one_well(logits: Array, peak: Bits, switches: Sequence[Bits]) -> Array:
    """Return the logits of independent units, with each switch held in its likelier well.

    From a start half-way between its wells, a part would have to freeze on the way.
    """
    signs, pulls = 2.0 * peak - 1, np.tanh(logits / 2)
    for switch in switches:
        if (signs * pulls * switch).sum() < 0:
            signs[switch > 0] *= -1
    held = signs * np.maximum(signs * logits, _FIRM_LOGIT)
    return np.where(np.any(switches, axis=0), held, logits)


def _parts(rows: NDArray[Any], least: float) -> NDArray[np.bool_]:
    """Return the sets of two or more rows that are joined by cosines beyond `least`."""
    scaled = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30)
    with single_blas_thread():
        is_joined = np.abs(scaled @ scaled.T) > least
    labels, last = np.arange(len(rows)), np.full(len(rows), -1)
    while not np.array_equal(labels, last):
        last, labels = labels, np.where(is_joined, labels, labels[:, None]).min(axis=1)
        labels = labels[labels]
    return np.asarray(labels == np.flatnonzero(np.bincount(labels) > 1)[:, None])


def _switches_of(model: RBMParameters, peaks: Bits, parts: NDArray[np.bool_]) -> Bits:
    """Return the changes that lead over a barrier from each part's best well to its others."""
    best, kept = peaks[hidden_log_weight(model, peaks).argmax()], []
    for part in parts:
        wells = distinct_rows(np.where(part, peaks, best))[0]
        heights = hidden_log_weight(model, wells)
        best = wells[heights.argmax()]
        changes = wells ^ best
        halves = changes * (2 * changes.cumsum(axis=1) <= changes.sum(axis=1, keepdims=True))
        is_apart = hidden_log_weight(model, best ^ halves) < heights - _BARRIER
        if len(own := np.flatnonzero(is_apart & (heights > heights.max() - _DEPTH))):
            kept.append(changes[own[np.argsort(-heights[own], kind="stable")[:_MOST_IN_A_PART]]])
    return np.vstack(kept) if len(kept) >= _FEWEST_PARTS else peaks[:0]
