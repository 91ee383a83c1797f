"""ln W(E) of any model, with E = -ln p(s), and the temperatures at which it can be trusted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._montecarlo.jackknife import balanced_halves, halves_error
from olmcore._montecarlo.weights import resample
from olmcore._native.seeds import stream
from olmcore._numerics import Array
from olmcore.ising._exact.spectrum import exact_spectrum as exact_ising_spectrum
from olmcore.measures._boltzmann import averages
from olmcore.models._laws import Effort, IsingLaw, measure_near_unit_coupling
from olmcore.models._populations import Stage, anneal, count_states, list_deep_states
from olmcore.rbm._exact.spectrum import exact_spectrum
from olmcore.rbm._measure import equilibrium
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.flips import LARGEST_WEIGHT

_POPULATIONS = 16
# Energies are gathered in cells of this many nats, or in so many cells if that is coarser.
_CELL, _MOST_CELLS = 0.01, 2**15
# States x weights of one hidden unit that are enumerated unasked: some ten seconds' work.
_EXACT_WORK = 2**36
# Walkers x sweeps x weights between two records.
_STAGE_WORK = 2**27
_MOST_STAGES, _COLDEST_BETA = 400, 20.0
# A temperature holds while the specific heat's error is below this share of its value, or of 0.1.
_PRECISION, _LEAST_HEAT = 0.1, 0.1


class States(NamedTuple):
    """Rising energies, and ln W of each, which may be minus infinity."""

    energy: Array
    log_degeneracy: Array

    def variance(self, beta: Array) -> Array:
        """Return Var(E) under p(s)^beta."""
        seen = np.isfinite(self.log_degeneracy)
        return averages(self.energy[seen], self.log_degeneracy[seen], beta, None).variance


@dataclass(frozen=True)
class Levels:
    """W(E) from all runs, and from halves of them, whose spread about it is the standard error.

    It holds for beta = 1 / T from `hottest` to `coldest`, and `limit` says why no further.
    """

    whole: States
    n_units: int
    halves: tuple[States, ...] = ()
    hottest: float = 0.0
    coldest: float = math.inf
    limit: str = ""
    log_z_error: float = 0.0

    def with_coins(self, count: int) -> "Levels":
        """Return the levels of the same model with `count` fair coins beside its units."""
        shift = count * math.log(2)
        whole, *halves = (States(e + shift, w + shift) for e, w in (self.whole, *self.halves))
        return replace(self, whole=whole, halves=tuple(halves), n_units=self.n_units + count)

    def heats(self, beta: Array) -> Array:
        """Return a row of Var(E) / (n T^2) for the whole, and then one for each half."""
        variances = [each.variance(beta) for each in (self.whole, *self.halves)]
        return np.asarray(np.array(variances) * beta**2 / self.n_units)


def standard_error(values: Array) -> Array:
    """Return the error of the first row of `values`, whose other rows come from halves."""
    return halves_error(values[0], values[1:] if len(values) > 1 else values)


def ising_levels(
    law: IsingLaw, rows: NDArray[np.uint8] | None, exact: bool | None, effort: Effort
) -> Levels:
    """Solve the model, or estimate its levels by replica exchange."""
    n = law.model.n_spins
    if exact or (exact is None and n <= 28):
        solved = exact_ising_spectrum(
            law.model, 0.5, threads=effort.threads, progress=effort.progress
        )
        spectra, coldest, limit = [solved], math.inf, ""
    else:
        found = measure_near_unit_coupling(law.model, rows, effort, 1.25, estimate=exact is False)
        spectra, coldest, limit = [found.spectrum, *found._halves], found.max_coupling, found.reason
    log_z = np.logaddexp.reduce(spectra[0].log_degeneracy - spectra[0].energy)
    whole, *halves = (States(each.energy + log_z, each.log_degeneracy) for each in spectra)
    return Levels(whole, n, tuple(halves), 0.0, coldest, limit and f"With J = 1 / T: {limit}")


def rbm_levels(
    model: RBMParameters, rows: NDArray[np.uint8] | None, exact: bool | None, effort: Effort
) -> Levels:
    """Enumerate the hidden states, or estimate their levels by annealing from T = 1 both ways."""
    if exact or (exact is None and model.visible_bias.size << model.n_hidden <= _EXACT_WORK):
        reach = np.abs(model.weights).sum() + np.abs(model.hidden_bias).sum()
        width = max(_CELL, reach / 2**20)
        bins = exact_spectrum(
            model, width, threads=effort.threads, progress=effort.progress
        ).binned[0]
        # A cell stands at the energy that gives it its true probability.
        true = bins.log_degeneracy - np.log(np.maximum(bins.probability, 1e-300))
        energy = np.where(np.abs(true - bins.energy) < width, true, bins.energy)
        return Levels(States(np.maximum.accumulate(energy), bins.log_degeneracy), model.n_hidden)
    if (largest := np.abs(model.weights).max()) > LARGEST_WEIGHT:
        raise InputError(
            f"The model has a weight of size {largest:.3g}, but an estimate takes at most "
            f"{LARGEST_WEIGHT:g}. Choose the method 'exact', or train with a larger penalty."
        )
    return _annealed_levels(model, rows, effort)


def _annealed_levels(
    model: RBMParameters, rows: NDArray[np.uint8] | None, effort: Effort
) -> Levels:
    """The answer comes from populations that start at T = 1, on draws that weigh every mode.

    Others start on fair coins, at an infinite temperature, and serve only as a check: they may
    meet a phase that is too rare at T = 1 to be drawn, and that the first never reach. A search
    for narrow peaks is a second check.
    """
    seed, threads, limit, progress = effort
    options: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
    draws, log_z = equilibrium(model, data=rows, max_sweeps=limit, **options)
    if doubt := " ".join(filter(None, (log_z.reason, draws.doubt))):
        unknown = States(np.zeros(1), np.zeros(1))
        return Levels(unknown, model.n_hidden, (unknown,), math.nan, math.nan, doubt)
    states, groups = draws.hidden, draws.groups
    affordable = _STAGE_WORK // (_POPULATIONS * (model.weights.size + 200 * model.n_hidden))
    size = min(max(affordable, 32), 256)
    sweeps, done = min(max(affordable // size, 2), 4), count(1)

    def walk(start: float, end: float) -> Iterator[Stage]:
        rng = stream(seed, "populations", start, end)
        if start:
            owns = [np.flatnonzero(groups.labels % _POPULATIONS == k) for k in range(_POPULATIONS)]
            first = states[[own[resample(np.log(groups.weights[own]), size, rng)] for own in owns]]
            shares = np.array([groups.weights[own].sum() for own in owns])
            log_sums = log_z.log_z + np.log(_POPULATIONS * shares)
        else:
            first = rng.integers(2, size=(_POPULATIONS, size, model.n_hidden), dtype=np.uint8)
            log_sums = np.full(_POPULATIONS, model.n_hidden * math.log(2))
        stages = anneal(model, first, log_sums, (start, end), sweeps, rng, threads)
        for stage in islice(stages, _MOST_STAGES):
            if progress:
                progress(steps := next(done), max(steps + 20, 150))
            yield stage

    stages = list(walk(1.0, 0.0))
    for stage in walk(1.0, _COLDEST_BETA):
        stages.append(stage)
        if stage.beta >= 2 and stage.heat < max(each.heat for each in stages) / 2:
            break
    betas = np.unique([stage.beta for stage in stages])
    checks = list(walk(0.0, betas[-1]))
    if progress:
        progress(1, 1)

    energy, own, other = _counted(stages, checks, log_z.log_z)
    whole, *halves = (States(energy, row) for row in _pooled(own))
    levels = Levels(whole, model.n_hidden, tuple(halves), log_z_error=log_z.error)
    deep = log_z.log_z - list_deep_states(model, rows, stream(seed, "deep states"), threads)
    return _vouched(
        levels, _with_listed(_with_missed(energy, own, other, log_z.error), deep), betas
    )


def _counted(stages: Sequence[Stage], checks: Sequence[Stage], log_z: float) -> tuple[Array, ...]:
    """Return the cells' energies, and each population's ln W from `stages` and from `checks`."""
    every = [stage.log_weights for stage in (*stages, *checks)]
    low, high = min(map(np.min, every)), max(map(np.max, every))
    width = max(_CELL, (high - low) / _MOST_CELLS)

    def cell_of(log_weights: Array) -> NDArray[np.intp]:
        return np.asarray((high - log_weights) / width + 0.5).astype(np.intp)

    n_cells = int(cell_of(np.array(low))) + 1
    visits, sums = np.zeros((2, n_cells))
    for seen in every:
        visits += np.bincount(cells := cell_of(seen).ravel(), minlength=n_cells)
        sums += np.bincount(cells, seen.ravel(), n_cells)
    used, heights = visits > 0, sums / np.maximum(visits, 1)
    counts = (count_states(each, cell_of, heights)[:, used] for each in (stages, checks))
    return log_z - heights[used], *counts


def _pooled(log_counts: Array) -> Array:
    """Return ln of the mean W of all populations, and then of 15 balanced halves of them."""
    every = range(_POPULATIONS)
    chosen = np.array([np.isin(every, half) for half in (every, *balanced_halves(_POPULATIONS))])
    top = np.nan_to_num(log_counts.max(axis=0), neginf=0)
    means = np.einsum("hp,pl->hl", chosen / chosen.sum(axis=1)[:, None], np.exp(log_counts - top))
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(means) + top)


def _with_missed(energy: Array, own: Array, other: Array, log_z_error: float) -> States:
    """Return W(E) from `own`, but from `other` in each nat of E where that finds clearly more."""
    ours, theirs = _pooled(own), _pooled(other)
    _, starts, band = np.unique(np.floor(energy), return_index=True, return_inverse=True)
    first, second = (np.logaddexp.reduceat(each, starts, axis=1) for each in (ours, theirs))
    top = np.maximum(first[0], second[0])
    first, second = np.exp(first - top), np.exp(second - top)
    noise = np.hypot(standard_error(first), standard_error(second)) + log_z_error
    # A phase that one population alone has met has an error as large as itself.
    is_missed = (second[0] - first[0] > 4 * noise) | (first[0] < 0.05)
    return States(energy, np.where(is_missed[band], theirs[0], ours[0]))


def _with_listed(states: States, listed: Array) -> States:
    """Add single states, with the energies `listed`, in each nat of E that has too few for them."""
    bands, band, counts = np.unique(np.floor(listed), return_inverse=True, return_counts=True)
    # Neighbouring bands count too, since a state at an edge may have fallen on its other side.
    near = (np.abs(states.energy - each - 0.5) < 0.6 for each in bands)
    known = [np.logaddexp.reduce(states.log_degeneracy[each], initial=-np.inf) for each in near]
    added = listed[(np.log(counts / 2) > known)[band]]
    order = np.argsort(energy := np.append(states.energy, added), kind="stable")
    return States(energy[order], np.append(states.log_degeneracy, np.zeros(len(added)))[order])


def _vouched(levels: Levels, fuller: States, betas: Array) -> Levels:
    """Keep the stretch about T = 1 in which the heat is precise, and unmoved by missed states."""
    beta = np.interp(np.arange(4 * len(betas) - 3) / 4, np.arange(len(betas)), betas)
    heats = levels.heats(beta)
    error, scale = standard_error(heats), np.maximum(heats[0], _LEAST_HEAT)
    shift = np.abs(fuller.variance(beta) * beta**2 / levels.n_units - heats[0])
    faults = {
        "another phase, which T = 1 does not show, begins to count": shift
        > 2 * error + scale / 100,
        "the populations disagree": error > _PRECISION * scale,
    }
    failing = np.flatnonzero(np.any(list(faults.values()), axis=0))
    one = int(np.searchsorted(beta, 1.0))
    edges = [*failing[failing <= one][-1:], *failing[failing > one][:1]]
    limit = " ".join(
        f"At T = {1 / beta[edge]:.3g}, {next(why for why in faults if faults[why][edge])}."
        for edge in edges[: 1 if one in edges else 2]
    )
    low = max((edge + 1 for edge in edges if edge <= one), default=0)
    high = min((edge - 1 for edge in edges if edge > one), default=len(beta) - 1)
    ends = (math.nan, math.nan) if one in edges else (float(beta[low]), float(beta[high]))
    return replace(levels, hottest=ends[0], coldest=ends[1], limit=limit)
