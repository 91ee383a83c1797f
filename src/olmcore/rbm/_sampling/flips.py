"""Metropolis flips of single hidden units, with the visible layer summed out.

A Gibbs sweep cannot flip a unit with large weights, however likely both of its values are: the
visible state was drawn to agree with it, which raises a barrier of about half the sum of its squared
weights times the sites' variances. Well-trained machines have such units, so their Gibbs chains stay
in one of many basins. p(s) itself has no such barrier.
"""

import numpy as np
from numpy.typing import NDArray

from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore.rbm._kernels import _flips
from olmcore.rbm._model.parameters import ABSENT_BIAS, RBMParameters

# Single precision could not weigh the flip of a unit with a larger weight.
LARGEST_WEIGHT = 30
_WORK_PER_TASK = 2**23


def flip_units(
    parameters: RBMParameters,
    hidden: NDArray[np.uint8],
    sweeps: int,
    rng: np.random.Generator,
    *,
    units: NDArray[np.int64] | None = None,
    beta: float | None = None,
    threads: int = 1,
) -> NDArray[np.uint8]:
    """Return the `hidden` states after `sweeps` trials of each of `units`, by default all.

    This keeps p(s). It only swings a unit whose two values are equally likely, so alternate it with
    Gibbs sweeps. With `beta` it keeps p(s)^beta, by the heat-bath rule, which needs no such help.
    """
    n_hidden, n_sites = parameters.n_hidden, parameters.n_visible
    shape = (n_hidden + 1, parameters.visible_bias.size // n_sites, n_sites)
    weights = np.zeros((*shape[:2], n_sites + -n_sites % _flips.SITE_PADDING), np.float32)
    weights[:-1, :, :n_sites] = parameters.weights.reshape(n_hidden, n_sites, -1).swapaxes(1, 2)
    weights[-1, :, :n_sites] = parameters.visible_bias.T
    weights[-1, :, n_sites:] = ABSENT_BIAS
    tried = np.arange(n_hidden) if units is None else units
    largest = np.abs(weights[tried]).max(axis=(1, 2), initial=0).astype(np.float64)
    tried, largest = tried[largest <= LARGEST_WEIGHT], largest[largest <= LARGEST_WEIGHT]
    states = np.array(hidden, np.uint8, order="C")
    if not len(tried) * sweeps:
        return states
    factors = np.empty((len(tried), 2, *weights.shape[1:]), np.float32)
    np.exp(weights[tried], out=factors[:, 0])
    np.divide(1, factors[:, 0], out=factors[:, 1])
    tables = cpu.path_index(), weights, factors, tried, parameters.hidden_bias[tried], largest
    step = max(1, _WORK_PER_TASK // (sweeps * len(tried) * weights[0].size))
    parts = np.split(states, range(step, len(states), step))

    def patience(*shape: int) -> NDArray[np.float32]:
        if beta is None:
            return rng.standard_exponential(shape, np.float32)
        return (rng.logistic(size=shape) / max(beta, 1e-30)).astype(np.float32)

    tasks = ((patience(len(part), sweeps, len(tried)), part) for part in parts)
    for _ in ordered_map(
        lambda task: _flips.flip_units(*tables, *task), tasks, min(threads, len(parts))
    ):
        pass
    return states
