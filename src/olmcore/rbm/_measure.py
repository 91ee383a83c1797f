"""The spectrum of a machine of any size: enumerated where that is possible, else estimated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import require_choice, require_integer
from olmcore._montecarlo.budget import Clock
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress
from olmcore._numerics import Array
from olmcore.measures._energies import EnergyMeasures, summarise
from olmcore.rbm._exact.draws import draw_after, draw_exact
from olmcore.rbm._exact.enumeration import MAX_EXACT_UNITS
from olmcore.rbm._exact.spectrum import as_deltas, enumerate_spectrum
from olmcore.rbm._log_z import find_log_z, fits_in_time, is_quick_to_sum
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.observables import clamp, hidden_log_weight, hidden_probabilities
from olmcore.rbm._model.parameters import Model, RBMParameters, checked_parameters
from olmcore.rbm._sampling.ais import anneal
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.budget import STEP_LIMIT, Budget
from olmcore.rbm._sampling.draws import MAX_SAMPLES, Draws, continue_chains
from olmcore.rbm._sampling.null import IndependentNull, independent_null
from olmcore.rbm._spectrum_result import BinnedSpectrum, RBMSpectrum

METHODS = ("auto", "exact", "estimate")
DEFAULT_SAMPLES = 10_000
DEFAULT_TOLERANCE = 0.1

# Exact draws are cheap, so there are at least this many.
_EXACT_DRAWS = 50_000
_ANNEALING_SHARE = 0.75
_ROWS_AT_ONCE = 4096


def measure_spectrum(
    model: Model,
    delta: float | Sequence[float] = 0.5,
    *,
    data: ArrayLike | None = None,
    method: Literal["auto", "exact", "estimate"] = "auto",
    max_exact_hidden: int = MAX_EXACT_UNITS,
    n_samples: int = DEFAULT_SAMPLES,
    tolerance: float = DEFAULT_TOLERANCE,
    chains: int | None = None,
    max_sweeps: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RBMSpectrum:
    """Return H[s], H_Delta[E] and the spectrum of E = -ln p(s), in nats, for an RBM of any size.

    An estimate draws hidden states, whose energies are known up to ln Z. H[s] is their mean, and
    H_Delta[E] the entropy of their histogram (Eqs. 27 to 29 of the relevance paper).

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted `RBM`, or `RBMParameters`.
    delta : float or sequence of float
        The width of a bin in nats, or several widths.
    data : array_like, optional
        Rows as in training. They add the log-likelihood, H[s|x] and N(E), and help annealing.
    method, max_exact_hidden
        "auto" is exact up to `max_exact_hidden` hidden units, if that seems to fit `time_limit`.
    n_samples : int
        The least number of hidden states to draw.
    tolerance : float
        The standard error of ln Z, and that of the mean energy, at which to stop.
    chains : int, optional
        The annealed chains. By default 1,024, falling to 128 for large models.
    max_sweeps : int, optional
        The most sweeps of a chain in one round of annealing, and in drawing. By default 100,000,
        falling to 20,000 for large models.
    time_limit : float, optional
        Seconds after which to return the estimate so far. The result then depends on the host.
    seed, threads, progress
        The result does not depend on `threads`. `progress` is given the work done and a forecast.

    Returns
    -------
    RBMSpectrum
        With errors, the ideal limit and the null of independent units.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, measure_spectrum
    >>> coins = RBMParameters(np.zeros((100, 60)), np.zeros(100), np.zeros(60))
    >>> found = measure_spectrum(coins)
    >>> found.method, round(found.resolution / np.log(2)), found.converged
    ('estimate', 100, True)
    """
    parameters = checked_parameters(model)
    require_choice("method", method, METHODS)
    limit = require_integer("max_exact_hidden", max_exact_hidden, 0, MAX_EXACT_UNITS)
    effort = Effort(n_samples, tolerance, chains, max_sweeps, time_limit, seed, threads, progress)
    rows = None if data is None else as_visible(model, data)
    return measure_snapshot(parameters, as_deltas(delta), rows, effort, method, limit)._withheld()


@dataclass(frozen=True)
class Effort:
    """How hard to work on one machine. These are the settings of `measure_spectrum`."""

    n_samples: int = DEFAULT_SAMPLES
    tolerance: float = DEFAULT_TOLERANCE
    chains: int | None = None
    max_sweeps: int | None = None
    time_limit: float | None = None
    seed: int = 0
    threads: int | None = None
    progress: Progress | None = None

    def budget(self, parameters: RBMParameters) -> Budget:
        """Check the settings, and fill in those that depend on the machine's size."""
        require_integer("n_samples", self.n_samples, 1, MAX_SAMPLES)
        if self.max_sweeps is not None:
            require_integer("max_sweeps", self.max_sweeps, 1, STEP_LIMIT)
        return Budget.of(parameters, self.tolerance, self.max_sweeps, self.chains, self.time_limit)


def measure_snapshot(
    parameters: RBMParameters,
    deltas: Sequence[float],
    data: NDArray[np.uint8] | None,
    effort: Effort,
    method: str = "auto",
    max_exact_hidden: int = MAX_EXACT_UNITS,
    draws: Draws | None = None,
    exact_draws: int = _EXACT_DRAWS,
) -> RBMSpectrum:
    """Measure one machine, for every command and step, with its entropies even if in doubt.

    Any `draws` that it has are used again. Exact ones, for its null, number `exact_draws` or more.
    """
    time_limit, seed, threads = effort.budget(parameters).time_limit, effort.seed, effort.threads
    n_exact = max(effort.n_samples, exact_draws)
    work = 2 ** min(parameters.n_hidden, 63) * parameters.visible_bias.size
    fits = parameters.n_hidden <= max_exact_hidden and fits_in_time(work, time_limit)
    if method == "exact" or (method == "auto" and fits):
        exact, passes = enumerate_spectrum(parameters, deltas, data, threads, effort.progress)
        if draws is None:
            draws = Draws.unweighted(
                parameters, draw_after(passes, n_exact, stream(seed, "exact")), 0
            )
        return replace(exact, null=_null_of(draws, deltas[0], seed), _draws=draws)
    is_summed = method == "auto" and is_quick_to_sum(parameters, time_limit)
    settings = vars(replace(effort, n_samples=n_exact) if is_summed else effort).copy()
    if draws is None:
        draws, log_z = equilibrium(parameters, data=data, exact=is_summed, **settings)
    else:
        del settings["n_samples"]
        log_z = find_log_z(parameters, data=data, exact=is_summed, **settings)
    return _from_draws(parameters, deltas, draws, log_z, data, seed)


def equilibrium(
    parameters: RBMParameters,
    *,
    data: NDArray[np.uint8] | None = None,
    exact: bool | None = None,
    **settings: Any,
) -> tuple[Draws, LogZEstimate]:
    """Return weighted hidden states that stand for p(s), and ln Z, given settings of `Effort`.

    By default both are exact where that is quick.
    """
    effort = Effort(**settings)
    budget, seed, threads = effort.budget(parameters), effort.seed, effort.threads
    if is_quick_to_sum(parameters, budget.time_limit) if exact is None else exact:
        states, log_z = draw_exact(parameters, effort.n_samples, stream(seed, "exact"), threads)
        return Draws.unweighted(parameters, states, 0), LogZEstimate.known(log_z)
    clock = Clock(effort.progress, _ANNEALING_SHARE * budget.time_limit)
    annealed = anneal(parameters, data, budget, seed, threads, clock)
    clock.time_limit = budget.time_limit
    draws = continue_chains(annealed, effort.n_samples, budget)
    clock.finish()
    return draws, annealed.estimate


def _from_draws(
    parameters: RBMParameters,
    deltas: Sequence[float],
    draws: Draws,
    log_z: LogZEstimate,
    data: NDArray[np.uint8] | None,
    seed: int,
) -> RBMSpectrum:
    """Estimate the spectrum from draws and ln Z."""
    energies = log_z.log_z - draws.log_weights
    # H[E] jumps as a likely state changes bins, so it allows for twice the usual miss of ln Z.
    found = [summarise(energies, draws.groups, width, 2 * log_z.error) for width in deltas]
    found = [
        replace(
            each,
            relevance_error=math.hypot(each.relevance_error, draws.unseen_error(each.relevance)),
        )
        for each in found
    ]
    clamped = likelihood = conditional_entropy = None
    if data is not None:
        _, log_weights, entropies = clamp(parameters, data)
        likelihood = float(log_weights.mean()) - log_z.log_z
        conditional_entropy = float(entropies.mean())
        clamped = log_z.log_z - _likeliest_log_weights(parameters, data)
    reason = " ".join(filter(None, [log_z.reason, draws.doubt, *(each.reason for each in found)]))
    return RBMSpectrum(
        log_z=log_z.log_z,
        resolution=min(found[0].resolution, parameters.n_hidden * math.log(2)),
        min_energy=math.nan,
        max_energy=math.nan,
        binned=tuple(_with_samples(each, clamped) for each in found),
        log_likelihood=likelihood,
        conditional_entropy=conditional_entropy,
        n_hidden=parameters.n_hidden,
        method="estimate",
        resolution_error=draws.resolution_error(log_z),
        null=_null_of(draws, deltas[0], seed),
        n_samples=len(energies),
        converged=not reason,
        reason=reason,
        annealing=log_z,
        _draws=draws,
    )


def _null_of(draws: Draws, delta: float, seed: int) -> IndependentNull:
    """Return the null of independent units that are on as often as in these draws."""
    rng = stream(seed, "independent units")
    return independent_null(draws.states, draws.n_hidden, draws.groups, delta, rng)


def _likeliest_log_weights(parameters: RBMParameters, data: NDArray[np.uint8]) -> Array:
    """Return ln Z p(s) of the most probable s for each row."""
    parts = (data[first : first + _ROWS_AT_ONCE] for first in range(0, len(data), _ROWS_AT_ONCE))
    states = (hidden_probabilities(parameters, rows) > 0.5 for rows in parts)
    return np.concatenate([hidden_log_weight(parameters, rows) for rows in states])


def _with_samples(found: EnergyMeasures, clamped: Array | None) -> BinnedSpectrum:
    """Return the bins of the draws, joined by those that hold the energies of the data."""
    seen = np.rint(found.energy / found.delta)
    samples = np.rint((seen[:0] if clamped is None else clamped) / found.delta)
    multiples = np.union1d(seen, samples)

    def spread(values: Array, elsewhere: float) -> Array:
        whole = np.full(len(multiples), elsewhere)
        whole[np.searchsorted(multiples, seen)] = values
        return whole

    counts = np.bincount(np.searchsorted(multiples, samples), minlength=len(multiples))
    return BinnedSpectrum(
        delta=found.delta,
        relevance=found.relevance,
        energy=multiples * found.delta,
        probability=spread(found.probability, 0.0),
        degeneracy=spread(found.degeneracy, math.nan),
        clamped=None if clamped is None else counts,
        relevance_error=found.relevance_error,
        probability_error=spread(found.probability_error, 1 / found.n_samples),
        log_degeneracy=spread(found.log_degeneracy, math.nan),
        log_degeneracy_error=spread(found.log_degeneracy_error, math.nan),
    )
