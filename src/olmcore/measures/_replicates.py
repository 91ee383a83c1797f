"""Random relatives of a sample: copies with shuffled columns, and halves."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.measures._inputs import Counts
from olmcore.measures._null import count_ones, shuffle_columns, shuffled_bits
from olmcore.measures._sample import SampleRelevance, count_states, frequency_entropies
from olmcore.measures._states import States, is_sparse

# Returns H[s] and H[k] of one relative.
Draw = Callable[[np.random.Generator], tuple[float, float]]

_MAX_SPELT_OUT = 2**31


def spell_out(states: States, counts: Counts | None) -> States:
    """Return each row as often as it was seen."""
    if counts is None:
        return states
    widths = np.diff(states.indptr) + 1 if is_sparse(states) else math.prod(states.shape[1:])
    if ((counts - 1) * widths).sum() > _MAX_SPELT_OUT:
        raise InputError(f"The {counts.sum():,} counted rows are too many to shuffle for a null.")
    if is_sparse(states):
        return states[np.repeat(np.arange(len(counts)), counts)]
    return states.repeat(counts, axis=0)


def shuffler(states: States) -> Draw:
    """Draw copies with each column permuted on its own."""
    ones = None if is_sparse(states) else count_ones(states)

    def draw(rng: np.random.Generator) -> tuple[float, float]:
        if ones is None:
            result = count_states(shuffle_columns(states, rng, keep_sparse=True))
        else:
            result = count_states(shuffled_bits(ones, len(states), rng))
        return result.resolution, result.relevance

    return draw


def halver(counts: SampleRelevance) -> Draw:
    """Draw how often each state is in a random half, which needs only k and m_k, not the rows."""
    repeated = counts.frequencies > 1
    sizes = np.repeat(counts.frequencies[repeated], counts.multiplicities[repeated])
    # A singleton that is drawn stays one, so they can share an urn.
    urns = np.append(sizes, counts.n_samples - sizes.sum())

    def draw(rng: np.random.Generator) -> tuple[float, float]:
        drawn = rng.multivariate_hypergeometric(urns, counts.n_samples // 2)
        return _entropies(drawn[:-1], drawn[-1])

    return draw


def row_halver(numbers: NDArray[np.intp], counts: Counts | None) -> Draw:
    """Draw halves of the rows, so that equal generators take the same rows of different samples."""
    n_rows = len(numbers)

    def draw(rng: np.random.Generator) -> tuple[float, float]:
        if counts is None:
            taken = shuffled_bits(np.array([n_rows // 2]), n_rows, rng)[:, 0].view(np.bool_)
            return _entropies(np.bincount(numbers.compress(taken)))
        drawn = rng.multivariate_hypergeometric(counts, int(counts.sum()) // 2)
        return _entropies(np.bincount(numbers, drawn).astype(np.int64))

    return draw


def _entropies(seen: NDArray[Any], n_singletons: int = 0) -> tuple[float, float]:
    """Return H[s] and H[k] of states that were `seen` so often, and some more seen once."""
    frequencies, multiplicities = np.unique(np.append(seen[seen > 1], 1), return_counts=True)
    multiplicities[0] = n_singletons + np.count_nonzero(seen == 1)
    return frequency_entropies(frequencies[multiplicities > 0], multiplicities[multiplicities > 0])
