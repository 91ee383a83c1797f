"""The resolution and relevance of any model, from the energies E = -ln p(s) of its draws.

Counting repeats cannot find an entropy above the logarithm of the sample's size. But H[s] is the
mean of E, and H_Delta[E] the entropy of its histogram, however many states the model has.
"""

import math
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import check_real, require_same_order
from olmcore._errors import InputError, OlmcoreWarning, argument, require_finite, require_positive
from olmcore._montecarlo.jackknife import Array, Groups
from olmcore._montecarlo.rows import Rows, arrange_rows, number_groups
from olmcore._montecarlo.units import renumber
from olmcore._numerics import entropy
from olmcore._result import Nats, Result, Width
from olmcore.measures._energy_bins import Bins, histogram, pieces
from olmcore.measures._inputs import Counts, as_counts

# The jackknife's correction is about (bins - 1) / 2N, so this is ten independent draws to a bin.
_MAX_CORRECTION = 0.05
# Fewer chains than this are tested, and cut into blocks.
_FEWEST_CHAINS = 16
_FEWEST_FOR_A_MEAN = 30
# The means of this many parts of a chain may have this correlation between neighbours.
_PARTS, _MOST_DRIFT = 32, 0.53
# Values in single precision can pass zero by this much.
_ROUNDING = 1e-5


class EnergyMeasures(Result):
    """H[s] and H_Delta[E] of a model, in nats. Each `_error` is a standard error.

    A frame has a row for each bin, and estimates that have not converged are NaN.

    Attributes
    ----------
    resolution, resolution_error : float
        H[s], the mean of E = -ln p(s).
    relevance, relevance_error : float
        H_Delta[E], the entropy of p(E), corrected for the size of the sample.
    delta, energy
        The width of a bin, and the centres of those that hold a draw: multiples of `delta`.
    probability, probability_error : ndarray
        p(E) in those bins.
    log_degeneracy, log_degeneracy_error : ndarray
        ln W(E), where the number of states W(E) is the mean of e^E over the draws, in that bin.
    n_samples, effective_size
        The number of draws, and of independent ones that would give their mean as precisely.
    converged, reason
        Whether the errors can be trusted, and if not, why.
    rows : str
        How the draws were found to depend on each other.
    resolution_converged : bool
        H[s] holds even where the draws are too few for H[E].

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.measures import measure_energies
    >>> measure_energies(np.full(100, -np.log(8)))
    EnergyMeasures(H[s] = 2.079 +- 0.000, H[E] = 0.000 +- 0.000, delta=0.5)
    """

    resolution: Nats
    resolution_error: float
    relevance: Nats
    relevance_error: float
    delta: Width
    energy: Array
    probability: Array
    probability_error: Array
    log_degeneracy: Array
    log_degeneracy_error: Array
    n_samples: int
    effective_size: float
    converged: bool
    reason: str
    rows: str = ""
    resolution_converged: bool = True

    @property
    def degeneracy(self) -> Array:
        """W(E), which is infinite past the range of a double."""
        with np.errstate(over="ignore"):
            return np.exp(self.log_degeneracy)

    @property
    def binned(self) -> tuple[Self]:
        """These bins, in the form that `plot_spectrum` draws."""
        return (self,)

    def __repr__(self) -> str:
        mean = f"H[s] = {self.resolution:.3f} +- {self.resolution_error:.3f}, "
        if not self.converged:
            return f"EnergyMeasures({mean * self.resolution_converged}not converged)"
        spread = f"H[E] = {self.relevance:.3f} +- {self.relevance_error:.3f}"
        return f"EnergyMeasures({mean}{spread}, delta={self.delta:g})"

    def _table(self) -> Any:
        return self._attributes("delta", *BIN_COLUMNS)


BIN_COLUMNS = (
    "energy",
    "probability",
    "probability_error",
    "log_degeneracy",
    "log_degeneracy_error",
)


def measure_energies(
    log_probabilities: ArrayLike,
    delta: float = 0.5,
    *,
    log_z: float = 0.0,
    log_z_error: float = 0.0,
    chains: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    independent: bool = False,
) -> EnergyMeasures:
    """Estimate H[s] = <E> and H_Delta[E] = -sum p(E) ln p(E) of any model, in nats.

    Parameters
    ----------
    log_probabilities : array_like
        ln p(s) of states that were drawn from the model itself, one for each draw.
    delta : float
        The width of a bin of E = -ln p(s), in nats.
    log_z, log_z_error : float
        For values that are not normalised, ln Z and its standard error. ln Z is subtracted.
    chains : array_like, optional
        For draws from Markov chains, the chain of each: any labels, in order of time. Without
        it the rows are tested, as `arrange_rows` does.
    weights : array of whole numbers, optional
        How often each row was drawn.
    independent : bool
        Take the draws to be independent, and test nothing.

    Returns
    -------
    EnergyMeasures
        If it has not converged, an `OlmcoreWarning` says why as well.

    Examples
    --------
    A hundred coins that come up heads one time in five have H[s] = 50.04.

    >>> import numpy as np
    >>> from olmcore.measures import measure_energies
    >>> heads = np.random.default_rng(0).binomial(100, 0.2, size=10_000)
    >>> found = measure_energies(heads * np.log(0.2) + (100 - heads) * np.log(0.8), delta=2)
    >>> round(found.resolution), round(found.resolution_error, 2)
    (50, 0.06)
    """
    values = check_real("log_probabilities", log_probabilities, 1)
    delta = require_positive("delta", delta)
    log_z = require_finite("log_z", log_z)
    log_z_error = require_positive("log_z_error", log_z_error) if log_z_error else 0.0
    require_same_order(log_probabilities, weights=weights, chains=chains)
    counts = as_counts(weights, len(values))
    if (len(values) if counts is None else counts.sum()) < 2:
        raise InputError("One draw has no error bar. Give at least ten for each bin of energy.")
    energies = np.subtract(log_z, values, dtype=np.float64)
    _refuse_positive(energies, _ROUNDING * (1 + abs(log_z)) + 4 * log_z_error)
    if energies.max() > 2**52 * delta:
        raise InputError(f"delta is too small for energies as high as {energies.max():.3g}.")

    energies, rows = _arrange(energies, counts, chains, independent)
    mass = rows.weights
    is_plain = rows.kind == "independent" and (mass is None or mass.min() >= 1)
    bins = Bins(energies, mass, None if is_plain else rows.units, delta)
    if not is_plain:
        bins.widen(rows.widening)
    n_samples = len(values) if counts is None else int(counts.sum())
    found = _summary(bins, n_samples, log_z_error)
    doubts = [found.reason, _excess_mass(energies, 4 * log_z_error), _drift(energies, rows)]
    if reason := " ".join(filter(None, doubts)):
        warnings.warn(reason, OlmcoreWarning, stacklevel=2)
    has_mean = not any(doubts[1:]) and found.effective_size >= _FEWEST_FOR_A_MEAN
    return replace(
        found,
        converged=not reason,
        reason=reason,
        rows=rows.description,
        resolution_converged=not reason or has_mean,
    )._withheld()


def summarise(energies: Array, groups: Groups, delta: float, log_z_error: float) -> EnergyMeasures:
    """Measure checked energies, all of which may be off by the same normal error."""
    bins = Bins(energies, groups.weights, groups.labels, delta)
    return _summary(bins, len(energies), log_z_error)


def _summary(bins: Bins, n_samples: int, log_z_error: float) -> EnergyMeasures:
    multiples, probability, delta = bins.multiples, bins.probability, bins.delta
    # A shift of the bins changes little, unless it takes a likely state across an edge. So the
    # error covers the worst shift within two standard errors, and is not the mean over them. The
    # noise comes on top of such a jump, so the two are added and not their squares.
    moved, moved_probability = 0.0, np.zeros(len(multiples))
    for shift in np.linspace(-2, 2, 8) * log_z_error if log_z_error else ():
        others, other = histogram(bins.energies, bins.weights, delta, shift)
        moved = max(moved, abs(entropy(other) - bins.entropy))
        nearest = np.searchsorted(others, multiples).clip(max=len(others) - 1)
        same_bins = np.where(others[nearest] == multiples, other[nearest], 0)
        moved_probability = np.maximum(moved_probability, np.abs(same_bins - probability))

    reason = ""
    if bins.correction > _MAX_CORRECTION or n_samples < 10 * len(multiples):
        reason = (
            f"{n_samples:,} draws are too few for {len(multiples):,} "
            f"bin{'s' * (len(multiples) > 1)} of width {delta:g}, "
            "so H[E] is probably too low. Draw more states, or widen the bins."
        )
    relative_shift = moved_probability / 2 / probability
    is_level = bins.variance < 1e-20 * (1 + bins.mean**2)
    return EnergyMeasures(
        resolution=max(bins.mean, 0.0),
        resolution_error=math.hypot(bins.mean_error, log_z_error),
        relevance=max(bins.entropy + bins.correction, 0.0),
        # What the correction leaves of the bias is a share of the correction itself.
        relevance_error=math.hypot(bins.entropy_error, bins.correction / 2) + moved / 2,
        delta=delta,
        energy=multiples * delta,
        probability=probability,
        probability_error=bins.probability_error + moved_probability / 2,
        log_degeneracy=bins.log_degeneracy,
        log_degeneracy_error=np.hypot(bins.log_degeneracy_error, log_z_error) + relative_shift,
        n_samples=n_samples,
        effective_size=n_samples
        if is_level
        else bins.variance / max(bins.mean_error**2, bins.variance / n_samples),
        converged=not reason,
        reason=reason,
    )


def _refuse_positive(energies: Array, slack: float) -> None:
    if (positive := energies < -slack).any():
        row = int(positive.argmax())
        raise InputError(
            f"ln p(s) is above zero in {positive.sum():,} of the {len(energies):,} rows, first in "
            f"row {row + 1}, where it is {-energies[row]:g}. No discrete state has such a "
            "probability. Negate energies or losses, take the logarithm of probabilities, and "
            "give ln Z with weights that are not normalised."
        )


def _arrange(
    energies: Array, counts: Counts | None, chains: ArrayLike | None, independent: bool
) -> tuple[Array, Rows]:
    """Return the draws and their arrangement. Its weights are below 1 unless they can be parted."""
    if chains is not None and independent:
        raise InputError(f"Give {argument('chains')} or {argument('independent')}, not both.")
    chain = None if chains is None else number_groups(chains, len(energies), "chains")
    mass = None
    if counts is not None:
        seen = counts > 0
        energies, mass = energies[seen], counts[seen].astype(np.float64)
        chain = None if chain is None else renumber(chain[seen])
        if independent or (chain is None and not _stays_put(energies, mass)):
            said = "The counted draws are taken as independent."
            return energies, Rows("independent", said, len(mass), mass)
        mass /= 2 * mass.max()
    if chain is not None:
        lengths = np.bincount(chain, mass)
        if lengths.max() * _FEWEST_CHAINS <= lengths.sum():
            return energies, arrange_rows(energies, weights=mass, groups=chain)
        if (chain[1:] < chain[:-1]).any():
            order = np.argsort(chain, kind="stable")
            energies, mass = energies[order], None if mass is None else mass[order]
    rows = arrange_rows(energies, weights=mass, independent=independent)
    return energies, rows.for_mean(energies)


def _stays_put(energies: Array, counts: Array) -> bool:
    """Tell counts of the steps that a chain spent in each state from a table of frequencies.

    Independent draws seldom repeat an improbable state, unless a row stands for a level of many.
    And the rows of such a table do not resemble their neighbours, unless they are in order.
    """
    is_rare = energies > math.log(100 * counts.sum())
    steps = np.diff(counts, prepend=counts[0])
    if (counts[is_rare] - 1).sum() < counts.sum() / 20 or not steps.min() < 0 < steps.max():
        return False
    return arrange_rows(energies).kind != "independent"


def _drift(energies: Array, rows: Rows) -> str:
    """Say why a series cannot show its own error, if it cannot."""
    if rows.classes is None and (rows.kind != "blocks" or len(energies) < _PARTS):
        return ""
    means = np.array([part.mean() for part in np.array_split(energies, min(_PARTS, len(energies)))])
    means -= means.mean()
    # The draws of one model have no classes: steps in their mean are chains that disagree.
    if (
        rows.classes is None
        and not rows.doubt
        and means[1:] @ means[:-1] <= _MOST_DRIFT * (means @ means)
    ):
        return ""
    return (
        "The mean energy drifts along a chain, or differs between chains, so the draws cannot show "
        "their own error. Run longer chains, or more of them, and leave out their first draws."
    )


def _excess_mass(energies: Array, shift: float) -> str:
    """Distinct energies are distinct states, whose probabilities cannot add up to more than 1."""
    # Rounding can put one state on both sides of an edge.
    # States past this energy add nothing that counts.
    likely = (energies[part][energies[part] < 40] for part in pieces(len(energies)))
    levels = np.concatenate([np.unique(np.ceil(100 * (each + shift))) for each in likely])
    mass = float(np.exp(-0.01 * np.unique(levels)).sum())
    if mass <= 2:
        return ""
    return (
        f"The distinct states have probabilities that add up to at least {mass:.3g}, so the values "
        "are not normalised. Give ln Z, and sum ln p over a state's parts instead of averaging."
    )
