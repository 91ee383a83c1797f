"""Independent draws from p(s), in one pass over the states.

The pass keeps only the mass of each group of consecutive states. A draw chooses a group and then
a state within it, so only the chosen groups are weighed again.
"""

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import require_integer
from olmcore._native.threads import Progress, ordered_map
from olmcore.rbm._enumeration import TILE_BITS, Enumeration, require_enumerable
from olmcore.rbm._parameters import Model, RBMParameters, as_parameters

_MAX_GROUP_COUNT_BITS = 20


def draw_exact(
    model: Model,
    n_samples: int,
    rng: np.random.Generator,
    threads: int | None = None,
    *,
    progress: Progress | None = None,
) -> NDArray[np.uint8]:
    """Return independent hidden states from p(s) of Eq. 27, a row for each, in random order."""
    parameters = as_parameters(model)
    require_enumerable(parameters, "Sample by Markov chains instead, with the method mcmc.")
    n_samples = require_integer("n_samples", n_samples, 1)
    bits = max(TILE_BITS, parameters.n_hidden - _MAX_GROUP_COUNT_BITS)
    cumulative = np.cumsum(_group_masses(parameters, bits, threads, progress))
    # A uniform number is below 1, so no draw lands past the end or in a group without mass.
    groups = np.searchsorted(cumulative / cumulative[-1], np.sort(rng.random(n_samples)), "right")
    numbers = _draw_within(Enumeration(parameters, bits), groups, bits, rng, threads)
    octets = rng.permutation(numbers).astype("<u8").view(np.uint8).reshape(n_samples, -1)
    return np.unpackbits(octets, axis=1, count=parameters.n_hidden, bitorder="little")


def _group_masses(
    parameters: RBMParameters, bits: int, threads: int | None, progress: Progress | None
) -> NDArray[np.float64]:
    """Return numbers proportional to the probability of each 2^bits consecutive states."""
    states = Enumeration(parameters)
    task_bits = max(states.task_bits, bits)
    n_tasks = 2 ** (states.n_bits - task_bits)
    masses, log_units = np.empty((n_tasks, 2 ** (task_bits - bits))), np.empty((n_tasks, 1))

    def task(index: int) -> None:
        tiles, _, log_units[index] = states.tile_masses(index << task_bits, task_bits)
        masses[index] = tiles.reshape(masses.shape[1], -1).sum(axis=1)

    for done, _ in enumerate(ordered_map(task, range(n_tasks), threads), 1):
        if progress is not None:
            progress(done, n_tasks)
    masses *= np.exp(log_units - log_units.max())
    return masses.reshape(-1)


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
