"""Averages over p(E) ~ W(E) exp(-J E), at many couplings J at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native.cpu import path_index
from olmcore._numerics import Array, entropy
from olmcore.measures._kernels._weigh import weigh

# A level this many nats below the likeliest changes no sum, and no square root of one.
NEGLIGIBLE = 70.0
_BLOCK_CELLS = 1 << 15
_MIN_BLOCK = 8
# With fewer levels the kernel saves little, and NumPy rounds alike on each of our CPU paths.
_KERNEL_LEVELS = 256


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
        if len(excess) >= _KERNEL_LEVELS:
            result[:, chosen] = weigh(path_index(), *levels, block, delta or 0.0)
        else:
            result[:, chosen] = _block(*levels, block, delta)
    return Averages(*result)


def _likely(log_weight: Array) -> NDArray[np.intp]:
    return np.flatnonzero(log_weight >= log_weight.max() - NEGLIGIBLE)


def _block(excess: Array, log_degeneracy: Array, coupling: Array, delta: float | None) -> Averages:
    log_p = log_degeneracy - coupling[:, None] * excess
    log_p -= log_p.max(axis=1, keepdims=True)
    # The floor keeps exp away from subnormal numbers, which are slow.
    p = np.exp(np.maximum(log_p, -600.0))
    total = p.sum(axis=1, keepdims=True)
    p /= total
    log_p -= np.log(total)

    # einsum, unlike BLAS, adds in one order whatever the number of threads.
    relevance = 0.0 - np.einsum("jl,jl->j", p, log_p)
    resolution = relevance + np.einsum("jl,l->j", p, log_degeneracy)
    mean = np.einsum("jl,l->j", p, excess)
    deviation = excess - mean[:, None]
    variance = np.einsum("jl,jl,jl->j", p, deviation, deviation)
    if delta is not None:
        # -ln p(s) is linear in the energy. Taken so, it ascends in spite of rounding.
        best = log_p.argmax(axis=1)
        for row, level in enumerate(best):
            surprise = coupling[row] * (excess - excess[level])
            surprise += log_degeneracy[level] - log_p[row, level]
            bins = np.floor(surprise / delta + 0.5)
            starts = np.concatenate(([0], np.flatnonzero(bins[1:] != bins[:-1]) + 1))
            relevance[row] = entropy(np.add.reduceat(p[row], starts))
    return Averages(resolution, relevance, mean, variance)
