"""A fitted model's ln Z, and its place on the plane of resolution and relevance."""

import math
from typing import Literal, NamedTuple

import numpy as np

from olmcore._numerics import entropy
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.models._fits import Data, Fitted, frequencies
from olmcore.models._laws import Effort, IsingLaw, measure_near_unit_coupling
from olmcore.rbm._measure import measure_spectrum
from olmcore.rbm._sampling.bracket import LogZEstimate

# The energies of independent units are added on a grid of this many points to a bin.
_FINE = 200
_EXACT_HIDDEN = 24
# Between close models, each column adds about this much noise to a row's difference in ln p.
_COLUMN_NOISE = 0.04
# ln Z is estimated at most so often, and only while that many times the weights is below this.
_MOST_REPEATS, _REPEATED_SIZE = 12, 2**17


class Place(NamedTuple):
    """The fields of `ComparedModel` that describe the model itself."""

    resolution: float
    resolution_error: float
    relevance: float
    relevance_error: float
    states: Literal["rows", "hidden"]
    n_parameters: int
    note: str = ""


def normalised(fit: Fitted, train: Data, n_scored: float, effort: Effort) -> LogZEstimate:
    """Return ln Z, from several estimates if one is coarse beside the noise of `n_scored` rows."""
    law, source = fit.law, fit.source
    if isinstance(source, PairwiseFit) and source.converged and not effort.sweeps:
        first = LogZEstimate.known(source.log_z, source.log_likelihood_error)
    else:
        first = law.log_z(effort, train.cells)
    size = (law.model.couplings if isinstance(law, IsingLaw) else law.parameters.weights).size
    wanted = first.error**2 * n_scored / (_COLUMN_NOISE**2 * train.cells.codes.shape[1])
    if not first.converged or (count := int(min(wanted, _MOST_REPEATS, _REPEATED_SIZE / size))) < 2:
        return first
    every = [first, *(law.log_z(effort.part("again", k), train.cells) for k in range(1, count))]
    for each in every:
        if not each.converged and each.lower > first.upper:
            return each
    values, errors = np.array([(each.log_z, each.error) for each in every if each.converged]).T
    variance = max(np.mean(errors**2), values.var(ddof=int(len(values) > 1)))
    return LogZEstimate.known(float(values.mean()), math.sqrt(variance / len(values)))


def independent_place(train: Data, delta: float) -> Place:
    """Convolve the energies of the columns, which add."""
    table, step = frequencies(train), max(delta / _FINE, 1e-4)
    mass, mean = np.ones(1), 0.0
    for column in table:
        shares = column[column > 0]
        shifts = np.rint(np.log(shares.max() / shares) / step).astype(np.intp)
        wider = np.zeros(len(mass) + shifts.max())
        for shift, share in zip(shifts, shares, strict=True):
            wider[shift : shift + len(mass)] += share * mass
        kept = np.flatnonzero(wider > 1e-16)
        mass, mean = wider[kept[0] : kept[-1] + 1], mean + entropy(shares)
    # The grid is placed by the true mean, so that its roundings do not add up.
    places = np.arange(len(mass))
    energy = mean + step * (places - np.average(places, weights=mass))
    bins = np.unique(np.rint(energy / delta), return_inverse=True)[1]
    free = int((table > 0).sum()) - len(table)
    return Place(mean, 0.0, entropy(np.bincount(bins, mass)), 0.0, "rows", free)


def place_of(fit: Fitted, train: Data, delta: float, effort: Effort) -> Place:
    """Measure the rows of a pairwise model, or the hidden states of an RBM."""
    law = fit.law
    if isinstance(law, IsingLaw):
        n = law.model.n_spins
        if isinstance(fit.source, PairwiseFit) and fit.source.curve.spectrum.delta == delta:
            curve = fit.source.curve
        else:
            curve = measure_near_unit_coupling(law.model, train.cells.codes, effort, delta=delta)
        at, error = curve.at, curve.at_error
        assert at is not None
        values = at.resolution, error.resolution, at.relevance, error.relevance
        place = Place(*values, "rows", n * (n + 1) // 2)
        doubt = curve.reason * (curve.max_coupling < 1)
    else:
        found = measure_spectrum(
            law.parameters,
            delta,
            data=law.states(train.cells),
            max_exact_hidden=_EXACT_HIDDEN,
            max_sweeps=effort.sweeps,
            seed=effort.seed,
            threads=effort.threads,
        )
        values = found.resolution, found.resolution_error, found.relevance, found.relevance_error
        visible = sum(len(site) - 1 for site in law.alphabet or ["01"] * law.parameters.n_visible)
        place = Place(*values, "hidden", (visible + 1) * (found.n_hidden + 1) - 1)
        doubt = found.reason
        if coins := int(law.coins.sum()):
            place = place._replace(
                note=f"{coins} units were of no use: each is a fair coin, and adds ln 2 to H[s]."
            )
    if not doubt:
        return place
    said = f"Its resolution and relevance have not converged. {doubt}"
    return Place(math.nan, math.nan, math.nan, math.nan, place.states, place.n_parameters, said)
