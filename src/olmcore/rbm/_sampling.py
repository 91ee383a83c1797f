"""Samples of an RBM's hidden layer, and their resolution and relevance."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore._result import Result, numbered
from olmcore.measures._sample import sample_relevance
from olmcore.rbm._enumeration import MAX_EXACT_UNITS, enumeration_cost, smaller_side
from olmcore.rbm._exact_draws import draw_exact
from olmcore.rbm._mcmc import SWEEPS_PER_DRAW, ChainDraws, run_chains
from olmcore.rbm._observables import draw_visible
from olmcore.rbm._parameters import Model, RBMParameters, as_binary, as_parameters
from olmcore.rbm._tempering import sweep_cost

METHODS = ("auto", "exact", "mcmc")
MAX_SAMPLE_BITS = 2_000_000_000
"""Limit on samples x hidden units, a narrow layer counting as 100: several GB of memory."""

_ALWAYS_EXACT_UNITS = 24
# Enumerating one state against one unit of the other layer, in the unit of `sweep_cost`.
_ENUMERATION_COST = 8
# Chains on a trained model seldom give a draw for fewer sweeps.
_SWEEPS_WORTH_TRYING = 128
# In the unit of `sweep_cost`: 118 sweeps of 784 x 500 weights, or a minute in all for few samples.
_BRIEF_WORK_PER_DRAW = 50_000_000


@dataclass(frozen=True, eq=False, repr=False)
class RBMSample(Result):
    """Hidden states drawn from p(s), a row each, with their H[s] and H[k] in nats.

    Unless `converged`, the states may not follow p(s), and `reason` says why. `r_hat` and
    `effective_size` are the worst among -ln p(s) and the hidden units, or NaN for chains too
    short to have them. `round_trips` counts journeys across the temperatures, and `sweeps` the
    Gibbs sweeps of one chain. Exact draws have R-hat 1, their full size, and none of either.
    The rows come from `n_chains` chains in turn, which is 0 for exact draws.
    """

    states: NDArray[np.uint8]
    method: Literal["exact", "gibbs", "tempering"]
    resolution: float
    relevance: float
    converged: bool
    r_hat: float
    effective_size: float
    round_trips: int
    sweeps: int
    reason: str
    n_chains: int = 0

    _shown = ("states", "method", "resolution", "relevance")

    def _table(self) -> Any:
        return numbered("hidden", self.states)


def sample(
    model: Model,
    n_samples: int,
    *,
    method: Literal["auto", "exact", "mcmc"] = "auto",
    max_sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RBMSample:
    """Draw `n_samples` hidden states from p(s), the marginal of the model.

    "exact" enumerates the smaller layer. "mcmc" runs Gibbs chains, tempered if that is quicker,
    until their draws are nearly independent or a chain has made `max_sweeps` sweeps. "auto"
    draws exactly up to 24 units, and beyond wherever chains would take longer or fail.
    `progress` is given the work done and a changing forecast of the total, and starts afresh
    if chains give way to exact draws.
    """
    parameters = as_parameters(model)
    most = MAX_SAMPLE_BITS // max(parameters.n_hidden, 100)
    n_samples = require_integer("The number of samples", n_samples, 1, most)
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    if max_sweeps is not None:
        max_sweeps = require_integer("max_sweeps", max_sweeps, 1, 10**12)
    threads = resolve_threads(threads)
    n_small = smaller_side(parameters).n_hidden
    if method == "exact" and n_small > MAX_EXACT_UNITS:
        raise InputError(
            f"Exact draws need a layer of at most {MAX_EXACT_UNITS} units, but this model has "
            f"{parameters.n_hidden} hidden and {parameters.n_visible} visible. Use method 'mcmc'."
        )

    # The cost of exact draws, in sweeps of one chain.
    exact_work = math.inf
    if method != "mcmc" and n_small <= MAX_EXACT_UNITS:
        exact_work = _ENUMERATION_COST * enumeration_cost(parameters) / sweep_cost(parameters)
    cheap = n_small <= _ALWAYS_EXACT_UNITS or exact_work < _SWEEPS_WORTH_TRYING * n_samples
    if method == "mcmc" or (method == "auto" and not cheap):
        rng = stream(seed, "chains")
        draws = run_chains(parameters, n_samples, max_sweeps, exact_work, rng, threads, progress)
        last_resort = max_sweeps is not None or exact_work == math.inf
        if draws is not None and (last_resort or not draws.faults):
            return _from_chains(draws)

    states = _exact_states(parameters, n_samples, stream(seed, "exact"), threads, progress)
    counted = sample_relevance(states)
    return RBMSample(
        states=states,
        method="exact",
        resolution=counted.resolution,
        relevance=counted.relevance,
        converged=True,
        r_hat=1.0,
        effective_size=float(n_samples),
        round_trips=0,
        sweeps=0,
        reason="",
    )


def sample_briefly(
    parameters: RBMParameters,
    n_samples: int,
    seed: int,
    threads: int | None,
    progress: Progress | None,
) -> RBMSample:
    """Do as `sample` does by chains, but give up much sooner on a large, slow machine."""
    spacing = min(max(_BRIEF_WORK_PER_DRAW // sweep_cost(parameters), 16), SWEEPS_PER_DRAW)
    rng, workers = stream(seed, "chains"), resolve_threads(threads)
    draws = run_chains(parameters, n_samples, None, math.inf, rng, workers, progress, spacing)
    assert draws is not None
    return _from_chains(draws)


def sample_visible(model: Model, states: ArrayLike, *, seed: int = 0) -> NDArray[np.uint8]:
    """Draw one visible state from p(x|s) for each row s of `states`.

    A Potts unit is given as the place of its letter in the alphabet.
    """
    return draw_visible(as_parameters(model), as_binary(states), stream(seed, "visible"))


def _from_chains(draws: ChainDraws) -> RBMSample:
    counted = sample_relevance(draws.states)
    sweeps = f"{draws.sweeps:,} sweep{'s' * (draws.sweeps > 1)}"
    reason = f"After {sweeps}, {'; '.join(draws.faults)}. Allow more sweeps."
    return RBMSample(
        states=draws.states,
        method="tempering" if draws.n_rungs > 1 else "gibbs",
        resolution=counted.resolution,
        relevance=counted.relevance,
        converged=not draws.faults,
        r_hat=draws.r_hat,
        effective_size=draws.effective_size,
        round_trips=draws.round_trips,
        sweeps=draws.sweeps,
        reason=reason if draws.faults else "",
        n_chains=draws.n_chains,
    )


def _exact_states(
    parameters: RBMParameters,
    n_samples: int,
    rng: np.random.Generator,
    threads: int,
    progress: Progress | None,
) -> NDArray[np.uint8]:
    mirror = smaller_side(parameters)
    if mirror is parameters:
        return draw_exact(parameters, n_samples, rng, threads, progress=progress)
    # x from p(x), then s from p(s|x), is an exact draw too.
    return draw_visible(mirror, draw_exact(mirror, n_samples, rng, threads, progress=progress), rng)
