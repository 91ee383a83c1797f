"""Independent draws from p(s), in one pass over the states.

The pass keeps only the mass of each group of consecutive states. A draw chooses a group and then
a state within it, so only the chosen groups are weighed again.
"""

import numpy as np
from numpy.typing import NDArray

from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import sigmoid
from olmcore.rbm._exact.enumeration import Enumeration, without_idle_units
from olmcore.rbm._exact.passes import Passes, sum_smaller_side
from olmcore.rbm._model.observables import draw_visible
from olmcore.rbm._model.parameters import RBMParameters


def draw_exact(
    parameters: RBMParameters,
    n_samples: int,
    rng: np.random.Generator,
    threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[NDArray[np.uint8], float]:
    """Return independent hidden states from p(s) of Eq. 27 in random order, and ln Z."""
    log_z, passes = sum_smaller_side(parameters, threads, progress)
    drawn, is_idle = draw_after(passes, n_samples, rng), without_idle_units(parameters)[1]
    if drawn.shape[1] < np.count_nonzero(~is_idle):
        # x from p(x), then s from p(s|x), is an exact draw too.
        drawn = draw_visible(passes.parameters, drawn, rng)
    if not is_idle.any():
        return drawn, log_z
    states = np.empty((n_samples, parameters.n_hidden), np.uint8)
    states[:, ~is_idle] = drawn
    for unit in np.flatnonzero(is_idle):
        states[:, unit] = rng.random(n_samples) < sigmoid(parameters.hidden_bias[unit])
    return states, log_z


def draw_after(passes: Passes, n_samples: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Draw from the layer whose weights `passes` has summed."""
    parameters, threads, bits = passes.parameters, passes.threads, passes.group_bits
    cumulative = np.cumsum(passes.group_masses)
    # A uniform number is below 1, so no draw lands past the end or in a group without mass.
    groups = np.searchsorted(cumulative / cumulative[-1], np.sort(rng.random(n_samples)), "right")
    numbers = _draw_within(Enumeration(parameters, bits), groups, bits, rng, threads)
    octets = rng.permutation(numbers).astype("<u8").view(np.uint8).reshape(n_samples, -1)
    return np.unpackbits(octets, axis=1, count=parameters.n_hidden, bitorder="little")


def _draw_within(
    states: Enumeration,
    groups: NDArray[np.int64],
    bits: int,
    rng: np.random.Generator,
    threads: int | None,
) -> NDArray[np.int64]:
    """Return the number of a state drawn from each of the sorted `groups`."""
    chosen, place = np.unique(groups, return_inverse=True)
    uniform = rng.random(len(groups))
    step = 2 ** max(0, states.task_bits - bits)

    def task(first: int) -> NDArray[np.int64]:
        weights = states.log_weights(chosen[first : first + step] << bits, bits)
        weights -= weights.max(axis=1, keepdims=True)
        cumulative = np.cumsum(np.exp(weights, out=weights), axis=1, out=weights)
        draws = slice(*np.searchsorted(place, [first, first + step]))
        row = place[draws] - first
        target = uniform[draws] * cumulative[row, -1]
        # Bisect in every draw's own row at once.
        state = np.zeros(len(row), np.int64)
        for bit in reversed(range(cumulative.shape[1].bit_length() - 1)):
            state += (cumulative[row, state + 2**bit - 1] <= target) << bit
        return (groups[draws] << bits) + state

    return np.concatenate(list(ordered_map(task, range(0, len(chosen), step), threads)))
