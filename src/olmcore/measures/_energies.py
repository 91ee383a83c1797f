"""The resolution and relevance of any model, from the energies E = -ln p(s) of its draws.

Counting repeats cannot find an entropy above the logarithm of the sample's size. But H[s] is the
mean of E, and H_Delta[E] the entropy of its histogram, however many states the model has.
"""

import math
import numbers
import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import as_real
from olmcore._errors import InputError, OlmcoreWarning, require_positive
from olmcore._montecarlo.jackknife import Array, Groups, Index
from olmcore._numerics import entropy
from olmcore._result import Nats, Result, Width

# The jackknife's correction is about (bins - 1) / 2N, so this is ten independent draws to a bin.
_MAX_CORRECTION = 0.05
# With fewer groups the error is itself too uncertain, so fewer chains are cut into blocks.
_MIN_GROUPS = 32
_MIN_DRAWS_IN_A_BLOCK = 5
# The correlation of neighbouring rows, or blocks, may be this many standard errors above zero.
_ROW_SCORE, _BLOCK_SCORE = 5, 3
# Values in single precision can pass zero by this much.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class EnergyMeasures(Result):
    """H[s] and H_Delta[E] of a model, in nats. Each `_error` is a standard error.

    A frame has a row for each bin.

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
        return (
            f"EnergyMeasures(H[s] = {self.resolution:.3f} +- {self.resolution_error:.3f}, "
            f"H[E] = {self.relevance:.3f} +- {self.relevance_error:.3f}, delta={self.delta:g}"
            f"{'' if self.converged else ', not converged'})"
        )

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
        For draws from Markov chains, the chain of each: any labels, in order of time.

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
    values, delta = (
        as_real("log_probabilities", log_probabilities, 1),
        require_positive("delta", delta),
    )
    log_z = require_finite("log_z", log_z)
    log_z_error = require_positive("log_z_error", log_z_error) if log_z_error else 0.0
    if len(values) < 2:
        raise InputError("One draw has no error bar. Give at least ten for each bin of energy.")
    energies = log_z - values
    _refuse_positive(energies, _ROUNDING * (1 + abs(log_z)) + 4 * log_z_error)
    if energies.max() > 2**52 * delta:
        raise InputError(f"delta is too small for energies as high as {energies.max():.3g}.")

    labels, is_cut = (np.arange(len(values)), False) if chains is None else _blocks(chains, values)
    groups = Groups(labels, np.ones(len(values)))
    found = summarise(energies, groups, delta, log_z_error)
    doubts = [found.reason, _excess_mass(energies + 4 * log_z_error)]
    if chains is None and (correlation := _likeness(energies, _ROW_SCORE)):
        doubts.append(
            f"Neighbouring rows are alike (correlation {correlation:.2f}). Unless they were merely "
            "sorted, they are not independent and the errors are too small: mark their chains."
        )
    elif is_cut and found.effective_size < _MIN_DRAWS_IN_A_BLOCK * groups.count:
        doubts.append(
            f"The chains are worth only about {found.effective_size:.0f} independent draws, too "
            "few to show their own error. Run longer chains, or more of them."
        )
    elif is_cut and _likeness(np.bincount(labels, energies) / np.bincount(labels), _BLOCK_SCORE):
        doubts.append(
            "The mean energy drifts along a chain, or differs between chains, so the errors are "
            "too small. Run the chains for longer, and leave out their first draws."
        )
    if reason := " ".join(filter(None, doubts)):
        warnings.warn(reason, OlmcoreWarning, stacklevel=2)
    return replace(found, converged=not reason, reason=reason)


def summarise(energies: Array, groups: Groups, delta: float, log_z_error: float) -> EnergyMeasures:
    """Measure checked energies, all of which may be off by the same normal error."""
    resolution, influence = groups.mean(energies)
    mean_error = groups.error(influence)
    variance = groups.mean((energies - resolution) ** 2)[0]
    is_level = variance < 1e-20 * (1 + resolution**2)

    multiples, bins = np.unique(np.rint(energies / delta), return_inverse=True)
    probability, probability_error = groups.histogram(bins)
    plain, correction, relevance_error = groups.entropy(bins)
    # Relative to each bin's highest energy, so that nothing overflows.
    top = np.full(len(multiples), -np.inf)
    np.maximum.at(top, bins, energies)
    count, count_error = groups.histogram(bins, np.exp(energies - top[bins]))

    # A shift of the bins changes little, unless it takes a likely state across an edge. So the
    # error covers the worst shift within two standard errors, and is not the mean over them. The
    # noise comes on top of such a jump, so the two are added and not their squares.
    moved, moved_probability = 0.0, np.zeros(len(multiples))
    for shift in np.linspace(-2, 2, 8) * log_z_error if log_z_error else ():
        others, places = np.unique(np.rint((energies + shift) / delta), return_inverse=True)
        other = np.asarray(np.bincount(places, groups.weights), np.float64)
        moved = max(moved, abs(entropy(other) - plain))
        nearest = np.searchsorted(others, multiples).clip(max=len(others) - 1)
        same_bins = np.where(others[nearest] == multiples, other[nearest], 0)
        moved_probability = np.maximum(moved_probability, np.abs(same_bins - probability))

    reason = ""
    if correction > _MAX_CORRECTION or len(energies) < 10 * len(multiples):
        reason = (
            f"{len(energies):,} draws are too few for {len(multiples):,} "
            f"bin{'s' * (len(multiples) > 1)} of width {delta:g}, "
            "so H[E] is probably too low. Draw more states, or widen the bins."
        )
    relative_shift = moved_probability / 2 / probability
    return EnergyMeasures(
        resolution=max(resolution, 0.0),
        resolution_error=math.hypot(mean_error, log_z_error),
        relevance=max(plain + correction, 0.0),
        # What the correction leaves of the bias is a share of the correction itself.
        relevance_error=math.hypot(relevance_error, correction / 2) + moved / 2,
        delta=delta,
        energy=multiples * delta,
        probability=probability,
        probability_error=probability_error + moved_probability / 2,
        log_degeneracy=top + np.log(count),
        log_degeneracy_error=np.hypot(count_error / count, log_z_error) + relative_shift,
        n_samples=len(energies),
        effective_size=len(energies)
        if is_level
        else variance / max(mean_error**2, variance / len(energies)),
        converged=not reason,
        reason=reason,
    )


def require_finite(name: str, value: object) -> float:
    """Return `value` as a float, provided that it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def _refuse_positive(energies: Array, slack: float) -> None:
    if (positive := energies < -slack).any():
        row = int(positive.argmax())
        raise InputError(
            f"ln p(s) is above zero in {positive.sum():,} of the {len(energies):,} rows, first in "
            f"row {row + 1}, where it is {-energies[row]:g}. No discrete state has such a "
            "probability. Negate energies or losses, take the logarithm of probabilities, and "
            "give ln Z with weights that are not normalised."
        )


def _blocks(chains: ArrayLike, values: Array) -> tuple[Index, bool]:
    """Return each draw's group, and whether the chains were so few that they were cut up."""
    names = np.asarray(chains)
    if names.shape != values.shape:
        raise InputError(
            f"chains must have a label for each of the {len(values):,} draws, but has shape "
            f"{names.shape}."
        )
    if (missing := (names != names) | np.equal(names.astype(object), np.array(None))).any():
        raise InputError(f"The chain of row {missing.argmax() + 1:,} is missing.")
    chain = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)[1]
    lengths = np.bincount(chain)
    if lengths.max() * _MIN_GROUPS <= 2 * len(values):
        return chain, False
    age = np.empty(len(chain), np.intp)
    age[np.argsort(chain, kind="stable")] = np.arange(len(chain))
    age -= (np.cumsum(lengths) - lengths)[chain]
    pieces = -(-lengths * _MIN_GROUPS // len(values))
    block = chain * _MIN_GROUPS + age * pieces[chain] // lengths[chain]
    return np.unique(block, return_inverse=True)[1], True


def _likeness(values: Array, score: float) -> float:
    """Return the correlation of neighbouring values if it is beyond chance, and otherwise 0."""
    centred = values - values.mean()
    spread = float((centred**2).sum())
    if spread <= 1e-20 * float((values**2).sum()):
        return 0.0
    correlation = float((centred[1:] * centred[:-1]).sum()) / spread
    return correlation if correlation >= max(0.1, score / math.sqrt(len(values))) else 0.0


def _excess_mass(energies: Array) -> str:
    """Distinct energies are distinct states, whose probabilities cannot add up to more than 1."""
    # Rounding can put one state on both sides of an edge.
    mass = float(np.exp(-0.01 * np.unique(np.ceil(100 * energies))).sum())
    if mass <= 2:
        return ""
    return (
        f"The distinct states have probabilities that add up to at least {mass:.3g}, so the values "
        "are not normalised. Give ln Z, and sum ln p over a state's parts instead of averaging."
    )
