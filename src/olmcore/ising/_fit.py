"""Fitting an Ising learning machine to binary data by maximum likelihood (section 3.4)."""

import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import as_real
from olmcore._errors import InputError, require_integer
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, ordered_map
from olmcore._result import Result, Results
from olmcore.ising._likelihood import Array, Likelihood, Patterns, spin_states
from olmcore.ising._model import IsingModel
from olmcore.ising._search import Search

MAX_SPINS = 8


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodFit(Result):
    """The best machine found at one coupling J. Likelihoods are in nats per sample.

    `weights` is spins x visible units, for spins of +-1. `searches` holds the best likelihood of
    each independent search, and `restarts` that reached from each random start.
    """

    coupling: float
    resolution: float
    log_likelihood: float
    weights: Array
    visible_bias: Array
    searches: Array
    restarts: Array


def fit_likelihood(
    data: ArrayLike,
    model: IsingModel | ArrayLike,
    at: ArrayLike,
    *,
    searches: int = 3,
    sweeps: int = 12,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Results[LikelihoodFit]:
    """Maximise the likelihood of 0/1 `data` over w and b of Eq. 25, at each J of `at`.

    The spins follow p(s) ~ exp(-J E(s)) for `model`, or a matrix of couplings. Each of the
    `searches` makes `sweeps` passes over J, with about twelve ascents at each. The result is the
    highest maximum found, so it is a lower bound; the spread of the searches tells how close.
    """
    patterns = Patterns.of(data)
    energy = _energies(model if isinstance(model, IsingModel) else IsingModel(model))
    strengths = as_real("at", [at] if isinstance(at, numbers.Real) else at, 1)
    if (strengths < 0).any():
        raise InputError(f"The coupling J must be 0 or more, not {strengths.min():g}.")
    searches = require_integer("searches", searches, 1, 1000)
    sweeps = require_integer("sweeps", sweeps, 1)

    # Warm starts pass between neighbours, so the search takes the couplings in order.
    ascending, places = np.unique(strengths, return_inverse=True)
    with np.errstate(over="ignore"):
        priors = np.exp(-np.outer(ascending, energy - energy.min()))
    priors /= priors.sum(axis=1, keepdims=True)
    likelihoods = [Likelihood(patterns, prior) for prior in priors]
    team = [Search(likelihoods, stream(seed, "likelihood", index)) for index in range(searches)]
    for done in range(1, sweeps + 1):
        list(ordered_map(Search.sweep, team, threads))
        if progress:
            progress(done, sweeps)
    ends = list(ordered_map(Search.finish, team, threads))

    def best_at(place: int) -> LikelihoodFit:
        point, value = max((end[place] for end in ends), key=lambda pair: pair[1])
        prior = priors[place][priors[place] > 0]
        return LikelihoodFit(
            coupling=float(ascending[place]),
            resolution=float(-prior @ np.log(prior)),
            log_likelihood=value,
            weights=point[:-1],
            visible_bias=point[-1],
            searches=np.array([end[place][1] for end in ends]),
            restarts=np.concatenate([search.restarts[place] for search in team]),
        )

    return Results(map(best_at, places))


def _energies(model: IsingModel) -> Array:
    """Return the energy at unit coupling of each of `spin_states`."""
    if not 2 <= model.n_spins <= MAX_SPINS:
        raise InputError(
            f"A likelihood is fitted for 2 to {MAX_SPINS} spins, but the model has {model.n_spins}."
        )
    states = spin_states(model.n_spins)
    if model.coding == "binary":
        states = (states + 1) / 2
    return -np.einsum("si,si->s", states, states @ model.couplings / 2 + model.fields)
