"""Averages over p(E) ~ W(E) exp(-J E), at many couplings J at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native.cpu import path_index
from olmcore._numerics import Array
from olmcore.measures._kernels._weigh import weigh

# A level this many nats below the likeliest changes no sum, and no square root of one.
NEGLIGIBLE = 70.0
_BLOCK_CELLS = 1 << 15
_MIN_BLOCK = 8


class Averages(NamedTuple):
    """H[s] and H[E] in nats, and the mean (above the ground) and variance of the energy."""

    resolution: Array
    relevance: Array
    excess: Array
    variance: Array


def averages(
    energy: Array, log_degeneracy: Array, coupling: Array, delta: float | None
) -> Averages:
    """Return the averages at each of `coupling`, a vector of finite J >= 0. `energy` ascends."""
    excess = energy - energy[0]
    result = np.empty((4, len(coupling)))
    order = np.argsort(coupling)
    step = max(_BLOCK_CELLS // len(excess), _MIN_BLOCK)
    for start in range(0, len(order), step):
        chosen = order[start : start + step]
        block = coupling[chosen]
        # Raising J only moves weight downwards, so the block's ends bound the levels that count.
        lowest = _likely(log_degeneracy - block[-1] * excess)[0]
        highest = _likely(log_degeneracy - block[0] * excess)[-1]
        kept = slice(lowest, highest + 1)
        levels = excess[kept], log_degeneracy[kept]
        result[:, chosen] = weigh(path_index(), *levels, block, delta or 0.0)
    return Averages(*result)


def _likely(log_weight: Array) -> NDArray[np.intp]:
    return np.flatnonzero(log_weight >= log_weight.max() - NEGLIGIBLE)
