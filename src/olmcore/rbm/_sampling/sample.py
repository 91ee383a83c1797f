"""Samples of an RBM's hidden layer, and their resolution and relevance."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_choice, require_integer
from olmcore._montecarlo.budget import Clock
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore.rbm._exact.draws import draw_exact
from olmcore.rbm._exact.enumeration import (
    MAX_EXACT_UNITS,
    enumeration_cost,
    smaller_side,
    without_idle_units,
)
from olmcore.rbm._log_z import fits_in_time
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.observables import draw_visible
from olmcore.rbm._model.parameters import (
    Model,
    as_binary,
    as_parameters,
    checked_parameters,
)
from olmcore.rbm._sampling.budget import Budget
from olmcore.rbm._sampling.mcmc import run_chains
from olmcore.rbm._sampling.rungs import sweep_cost
from olmcore.rbm._sampling.states import RBMSample

METHODS = ("auto", "exact", "mcmc")
MAX_SAMPLE_BITS = 2_000_000_000
"""Limit on samples x hidden units, a narrow layer counting as 100: several GB of memory."""

_ALWAYS_EXACT_UNITS = 24
# Enumerating one state against one unit of the other layer, in the unit of `sweep_cost`.
_ENUMERATION_COST = 12
# Chains on a trained model seldom give a draw for fewer sweeps.
_SWEEPS_WORTH_TRYING = 128


def sample(
    model: Model,
    n_samples: int,
    *,
    data: ArrayLike | None = None,
    method: Literal["auto", "exact", "mcmc"] = "auto",
    max_sweeps: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RBMSample:
    """Draw hidden states from an RBM's p(s), and measure that sample.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted machine, or its weights and biases.
    n_samples : int
        The number of states: at most 20 million, or 2 x 10^9 / n past n = 100 hidden units.
    data : array_like, optional
        Rows like those of training, from which chains also search for the machine's modes.
    method : {"auto", "exact", "mcmc"}
        "exact" lists the states of the smaller layer. "mcmc" weighs the modes by annealing, and
        draws from Markov chains. "auto" draws exactly up to 24 units, and beyond wherever chains
        would take longer or fail.
    max_sweeps : int, optional
        Stop once a chain has redrawn all its units this often, converged or not.
    time_limit : float, optional
        "auto" does not list the states if that would take more seconds than this.
    seed : int
        Fixes the random numbers, so that a call can be repeated.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and a changing forecast of the total. It starts afresh if chains
        give way to exact draws.

    Returns
    -------
    RBMSample
        The states, their H[s] and H[k] in nats, and whether they can be trusted.

    Examples
    --------
    Three hidden units without weights are fair coins, whose H[s] is 3 ln 2 = 2.08.

    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, sample
    >>> coins = RBMParameters(np.zeros((3, 2)), np.zeros(3), np.zeros(2))
    >>> round(sample(coins, 5000).resolution, 1)
    2.1
    """
    parameters = checked_parameters(model)
    most = MAX_SAMPLE_BITS // max(parameters.n_hidden, 100)
    n_samples = require_integer("The number of samples", n_samples, 1, most)
    require_choice("method", method, METHODS)
    if max_sweeps is not None:
        max_sweeps = require_integer("max_sweeps", max_sweeps, 1, 10**12)
    threads = resolve_threads(threads)
    rows = None if data is None else as_visible(model, data)
    n_small = smaller_side(without_idle_units(parameters)[0]).n_hidden
    if method == "exact" and n_small > MAX_EXACT_UNITS:
        raise InputError(
            f"Exact draws need a layer of at most {MAX_EXACT_UNITS} units, but this model has "
            f"{parameters.n_hidden} hidden and {parameters.n_visible} visible. Use method 'mcmc'."
        )

    # The cost of exact draws, in sweeps of one chain.
    exact_work, cheap = math.inf, False
    seconds = Budget.of(parameters, time_limit=time_limit).time_limit
    if (
        method == "auto"
        and n_small <= MAX_EXACT_UNITS
        and fits_in_time(cost := enumeration_cost(parameters), seconds)
    ):
        exact_work = _ENUMERATION_COST * cost / sweep_cost(parameters)
        cheap = n_small <= _ALWAYS_EXACT_UNITS or exact_work < _SWEEPS_WORTH_TRYING * n_samples
    if method == "mcmc" or (method == "auto" and not cheap):
        clock = Clock(progress)
        draws = run_chains(
            parameters, rows, n_samples, max_sweeps, exact_work, seed, threads, clock
        )
        last_resort = max_sweeps is not None or exact_work == math.inf
        if draws is not None and (last_resort or not draws.reason):
            return draws

    states = draw_exact(parameters, n_samples, stream(seed, "exact"), threads, progress)[0]
    return RBMSample._of(states, "exact", n_samples)


def sample_visible(model: Model, states: ArrayLike, *, seed: int = 0) -> NDArray[np.uint8]:
    """Draw the visible units given the hidden ones: one x from p(x | s) for each state s.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted machine, or its weights and biases.
    states : array_like
        0s and 1s, with a row for each hidden state.
    seed : int
        Fixes the random numbers, so that a call can be repeated.

    Returns
    -------
    ndarray
        A row for each state: bits, or for Potts units each letter's place in the alphabet.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, sample_visible
    >>> model = RBMParameters([[100, -100]], [0], [-50, 50])
    >>> sample_visible(model, [[1], [0]]).tolist()
    [[1, 0], [0, 1]]
    """
    return draw_visible(as_parameters(model), as_binary(states), stream(seed, "visible"))
