"""Fitting an Ising learning machine to binary data by maximum likelihood (section 3.4)."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import as_real
from olmcore._errors import InputError, require_integer
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import entropy
from olmcore._result import Result, Results
from olmcore.ising._likelihood.ascent import Search
from olmcore.ising._likelihood.objective import Likelihood, Patterns
from olmcore.ising._model import Array, IsingModel, spin_states

MAX_SPINS = 8


class LikelihoodFit(Result):
    """The best machine that `fit_likelihood` found at one coupling. A frame has one row.

    Attributes
    ----------
    coupling, resolution : float
        J, and the spins' entropy H[s] there, in nats.
    log_likelihood : float
        The mean of ln p(x) over the data, in nats. Minus the data's entropy is a ceiling.
    weights, visible_bias : ndarray
        w, which is spins x visible units and is for spins of +-1; and b.
    searches, restarts : ndarray
        The best log-likelihood of each independent search, and that from each random start.

    Examples
    --------
    >>> from olmcore.ising import fit_likelihood
    >>> (fit,) = fit_likelihood([[0, 0, 1], [1, 1, 0]], [[0, 1], [1, 0]], 1.0, sweeps=1)
    >>> fit.weights.shape, len(fit.searches)
    ((2, 3), 3)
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
    """Ask how well an Ising model can explain data, when its spins serve as hidden units.

    The spins follow p(s) ~ exp(-J E(s)), and drive the visible units through weights w and biases b
    (Eq. 25 of the relevance paper). Only w and b are fitted. To compare models, fit them at equal
    H[s], which `Spectrum.coupling_at` turns into J.

    Parameters
    ----------
    data : array_like
        0s and 1s, with a row for each sample and at most 16 columns.
    model : IsingModel or array_like
        A model of 2 to 8 spins, or its matrix of couplings.
    at : float or array_like
        The couplings J at which to fit.
    searches : int
        The number of independent searches.
    sweeps : int
        The passes that each makes over `at`, with about twelve ascents at each J.
    seed : int
        Fixes the random numbers, so that a call can be repeated.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    tuple of LikelihoodFit
        One for each J; the tuple has `to_frame` too. The log-likelihood, in nats per row, is the
        highest found, so it is a lower bound. The spread of the searches tells how close.

    Examples
    --------
    Two equally frequent rows allow -ln 2 at best.

    >>> from olmcore.ising import fit_likelihood
    >>> fits = fit_likelihood([[0, 0, 1], [1, 1, 0]], [[0, 1], [1, 0]], [0, 1], sweeps=1)
    >>> fits.to_frame()["log_likelihood"].round(2).tolist()
    [-0.69, -0.69]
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
        return LikelihoodFit(
            coupling=float(ascending[place]),
            resolution=entropy(priors[place]),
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
