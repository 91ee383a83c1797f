"""Energy levels with their degeneracies, and all that follows from them (section 3.1)."""

import math
import numbers
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_real
from olmcore._errors import InputError, require_integer, require_positive
from olmcore._numerics import Array
from olmcore._result import Nats, NatsArray, Result
from olmcore.measures._boltzmann import NEGLIGIBLE, Averages, averages

Couplings = NDArray[Any] | list[float]

# Between two knots, these bound the steps of ln J, of p(E) in Fisher's metric, and of ln Var(E).
# Every average is then so smooth that a few Gauss points integrate it.
_LOG_STEP = 0.2
_FISHER_STEP = 0.4
_LOG_VARIANCE_STEP = 8.0
_GAUSS_POINTS = 6
# H_Delta[E] jumps whenever a level changes bin, so it is sampled at about this many couplings.
_BINNED_POINTS = 1200
_MAX_COUPLING = 1e150


class CurvePoint(Result, eq=True):
    """A model's resolution and relevance at one coupling. A frame has one row.

    Attributes
    ----------
    coupling : float
        J, which multiplies every energy.
    resolution, relevance : float
        H[s] and H[E], in nats.

    Examples
    --------
    >>> from olmcore.measures import Spectrum
    >>> Spectrum.from_counts([-1, 1], [2, 2]).at(0)
    CurvePoint(coupling=0, resolution=1.3863, relevance=0.69315)
    """

    coupling: float
    resolution: Nats
    relevance: Nats


class Curve(Result):
    """A model's path in the plane of resolution and relevance. A frame has a row for each point.

    Attributes
    ----------
    coupling : ndarray
        The rising couplings J. A stronger coupling is a lower temperature.
    resolution, relevance : ndarray
        H[s] and H[E] at each, in nats.

    Examples
    --------
    >>> from olmcore.measures import Spectrum
    >>> Spectrum.from_counts([-1, 1], [2, 2]).curve(5).to_frame().shape
    (5, 3)
    """

    coupling: Array
    resolution: NatsArray
    relevance: NatsArray

    def _table(self) -> Any:
        return vars(self)


class Spectrum(Result):
    """The energy levels of a model, and the number of states W(E) that each holds.

    At coupling J, a level has probability p(E) ~ W(E) exp(-J E). That is all that the resolution
    H[s] and the relevance H[E] depend on, so any system with known levels can be measured. A frame
    has a row for each level.

    Parameters
    ----------
    energy : array_like
        The levels E at unit coupling, rising.
    log_degeneracy : array_like
        ln W(E) of each.
    degeneracy : tuple of int, optional
        W(E) itself, where it is known exactly.
    delta : float, optional
        Makes the relevance H_Delta[E] (Eqs. 28 and 29 of the relevance paper): states are told
        apart by -ln p(s) = J E + ln Z(J), in bins of `delta` nats centred on its multiples. Without
        it, every level counts apart.

    Examples
    --------
    Two coupled spins have two states in which they agree, and two in which they differ.

    >>> from olmcore.measures import Spectrum
    >>> pair = Spectrum.from_counts([-1, 1], [2, 2])
    >>> round(pair.resolution(1.0), 3), round(pair.relevance(1.0), 3)
    (1.058, 0.365)
    """

    energy: Array
    log_degeneracy: Array
    degeneracy: tuple[int, ...] | None = None
    delta: float | None = None

    def __post_init__(self) -> None:
        energy = as_real("energy", self.energy, 1)
        log_degeneracy = as_real("log_degeneracy", self.log_degeneracy, 1)
        if len(log_degeneracy) != len(energy) or (
            self.degeneracy is not None and len(self.degeneracy) != len(energy)
        ):
            raise InputError(f"Give one degeneracy for each of the {len(energy):,} levels.")
        if (energy[1:] <= energy[:-1]).any():
            raise InputError("energy must ascend, without repeats. Spectrum.from_counts sorts it.")
        object.__setattr__(self, "energy", energy)
        object.__setattr__(self, "log_degeneracy", log_degeneracy)
        if self.delta is not None:
            object.__setattr__(self, "delta", require_positive("delta", self.delta))

    @classmethod
    def from_counts(
        cls, energy: ArrayLike, counts: Iterable[int] | NDArray[Any], delta: float | None = None
    ) -> Self:
        """Build a spectrum from whole numbers of states.

        Parameters
        ----------
        energy : array_like
            The levels, in any order. Repeated ones add up.
        counts : iterable of int
            The number of states in each, however large.
        delta : float, optional
            As for `Spectrum`.
        """
        levels = as_real("energy", energy, 1)
        whole = counts.tolist() if isinstance(counts, np.ndarray) else list(counts)
        if len(whole) != len(levels):
            raise InputError(f"Give one count for each of the {len(levels):,} levels.")
        totals: dict[float, int] = {}
        for level, count in zip(levels.tolist(), whole, strict=True):
            if not (type(count) is int or isinstance(count, numbers.Integral)) or count < 0:
                raise InputError(f"counts must be whole numbers of states, not {count!r}.")
            if count:
                totals[level] = totals.get(level, 0) + int(count)
        if not totals:
            raise InputError("counts must hold at least one state.")
        ascending = sorted(totals)
        degeneracy = tuple(totals[level] for level in ascending)
        return cls(
            np.array(ascending), np.array(list(map(math.log, degeneracy))), degeneracy, delta
        )

    def __repr__(self) -> str:
        precision = "" if self.delta is None else f", delta={self.delta:g}"
        return f"Spectrum({self.n_levels} levels from {self.ground_energy:g}{precision})"

    @property
    def n_levels(self) -> int:
        """The number of distinct energies."""
        return len(self.energy)

    @property
    def ground_energy(self) -> float:
        """The lowest energy, at unit coupling."""
        return float(self.energy[0])

    @overload
    def resolution(self, coupling: float) -> float: ...
    @overload
    def resolution(self, coupling: Couplings) -> Array: ...
    def resolution(self, coupling: ArrayLike) -> float | Array:
        """Return H[s] = -sum p(s) ln p(s) in nats, at a `coupling` J >= 0 or an array of them."""
        return _shaped(self._averages(coupling).resolution, coupling)

    @overload
    def relevance(self, coupling: float) -> float: ...
    @overload
    def relevance(self, coupling: Couplings) -> Array: ...
    def relevance(self, coupling: ArrayLike) -> float | Array:
        """Return H[E] = -sum p(E) ln p(E) in nats, at a `coupling` J >= 0 or an array of them."""
        return _shaped(self._averages(coupling).relevance, coupling)

    def at(self, coupling: float) -> CurvePoint:
        """Return H[s] and H[E] at one `coupling` J, as a `CurvePoint`."""
        found = self._averages([coupling])
        return CurvePoint(float(coupling), float(found.resolution[0]), float(found.relevance[0]))

    @overload
    def coupling_at(self, resolution: float) -> float: ...
    @overload
    def coupling_at(self, resolution: Couplings) -> Array: ...
    def coupling_at(self, resolution: ArrayLike) -> float | Array:
        """Return the J at which H[s] is `resolution` nats, or NaN if there is none."""
        target = np.asarray(resolution, dtype=np.float64).ravel()
        knots, known = self._knots
        falling = np.minimum.accumulate(known.resolution)
        above = np.searchsorted(-falling, -target).clip(0, len(knots) - 1)
        low, high = knots[np.maximum(above - 1, 0)], knots[above]
        for _ in range(50):
            middle = (low + high) / 2
            too_weak = self._exact(middle).resolution > target
            low, high = np.where(too_weak, middle, low), np.where(too_weak, high, middle)
        slack = 1e-13 * max(1.0, falling[0])
        reached = (target <= falling[0] + slack) & (target >= falling[-1] - slack)
        coupling = np.where(target >= falling[0] - slack, 0.0, high)
        return _shaped(np.where(reached, coupling, np.nan), resolution)

    def curve(self, n_points: int = 400) -> Curve:
        """Return the `Curve` from J = 0 to the ground state, with `n_points` evenly spaced."""
        n_points = require_integer("n_points", n_points, 2, 1_000_000)
        knots, known = self._knots
        steps = [np.diff(h) / (np.ptp(h) or 1.0) for h in (known.resolution, known.relevance)]
        length = np.concatenate(([0.0], np.cumsum(np.hypot(*steps) + 1e-9)))
        # H[s] leaves its maximum as J^2, so the steps are even in J^2.
        squared = np.interp(np.linspace(0, length[-1], n_points), length, (knots / knots[-1]) ** 2)
        coupling = knots[-1] * np.sqrt(squared)
        found = self._averages(coupling)
        return Curve(coupling, found.resolution, found.relevance)

    def peak(self) -> CurvePoint:
        """Return the point of highest relevance over all J >= 0."""
        coupling, known = self._knots
        height = known.relevance
        if self.delta is not None:
            coupling = _subdivide(coupling, -(-_BINNED_POINTS // len(coupling)))
            height = self._averages(coupling).relevance
        padded = np.pad(height, 1, constant_values=-np.inf)
        summits = np.flatnonzero((height >= padded[:-2]) & (height >= padded[2:]))
        summits = summits[height[summits] > height.max() - 0.05]
        summits = summits[np.argsort(-height[summits], kind="stable")][:6]
        tops = [self._climb(coupling, index) for index in summits]
        return max(tops, key=lambda point: point.relevance)

    def msr(self, max_coupling: float | None = None) -> float:
        """Return the model's multi-scale relevance: the area under H[E] against H[s].

        As in the paper's Table 2, both are in bits and not rescaled. J runs from 0 to
        `max_coupling`, by default to infinity. The area is taken with -dH[s] = J Var(E) dJ.
        """
        area = self._integrate(lambda j, a: a.relevance * j * a.variance, max_coupling, self.delta)
        return area / math.log(2) ** 2

    def stochastic_complexity(self, max_coupling: float | None = None) -> float:
        """Return the integral of sd(E) over J, from 0 to `max_coupling` or to infinity."""
        return self._integrate(lambda _, a: np.sqrt(a.variance), max_coupling, None)

    def _averages(self, coupling: ArrayLike) -> Averages:
        given = np.asarray(coupling, dtype=np.float64).ravel()
        if not (given >= 0).all():
            raise InputError(f"The coupling J must be 0 or more, not {given[~(given >= 0)][0]:g}.")
        return averages(self.energy, self.log_degeneracy, given.clip(0, self._frozen), self.delta)

    def _exact(self, coupling: Array) -> Averages:
        return averages(self.energy, self.log_degeneracy, coupling, None)

    @cached_property
    def _frozen(self) -> float:
        """A coupling past which only the ground level counts."""
        if self.n_levels == 1:
            return 1.0
        lead = np.maximum(self.log_degeneracy[1:] - self.log_degeneracy[0], 0) + NEGLIGIBLE
        return min(float((lead / (self.energy[1:] - self.energy[0])).max()), _MAX_COUPLING)

    @cached_property
    def _knots(self) -> tuple[Array, Averages]:
        """Couplings from 0 to `_frozen`, dense wherever p(E) changes, with their averages."""
        scale = 1 / (self.energy[-1] - self.energy[0] or 1.0)
        reach = math.asinh(self._frozen / scale)
        knots = scale * np.sinh(np.linspace(0, reach, math.ceil(reach / _LOG_STEP) + 1))
        table = np.array(self._exact(knots))
        while True:
            # By Cauchy-Schwarz this bounds the squared Fisher length, so no transition is missed.
            known = Averages(*table)
            length = np.diff(knots) * -np.diff(known.excess)
            steep = np.abs(np.diff(np.log(np.maximum(known.variance, 1e-300)))) > _LOG_VARIANCE_STEP
            wide = length > np.where(steep, 1e-18, _FISHER_STEP**2)
            places = np.flatnonzero(wide & (np.diff(knots) > 1e-14 * knots[1:])) + 1
            if not len(places):
                return knots, known
            middles = (knots[places - 1] + knots[places]) / 2
            knots = np.insert(knots, places, middles)
            table = np.insert(table, places, np.array(self._exact(middles)), axis=1)

    def _climb(self, coupling: Array, index: int) -> CurvePoint:
        """Close in on the maximum between the neighbours of `coupling[index]`."""
        for _ in range(12):
            around = coupling[[max(index - 1, 0), index, min(index + 1, len(coupling) - 1)]]
            coupling = np.unique(_subdivide(around, 4))
            height = self._averages(coupling).relevance
            # Among ties to rounding take the weakest coupling, so that a peak at J = 0 stays there.
            index = int(np.argmax(height >= height.max() * (1 - 1e-15)))
        return self.at(coupling[index])

    def _integrate(
        self,
        integrand: Callable[[Array, Averages], Array],
        max_coupling: float | None,
        delta: float | None,
    ) -> float:
        knots = self._knots[0]
        if max_coupling is not None and max_coupling != math.inf:
            knots = np.unique(np.minimum(knots, require_positive("max_coupling", max_coupling)))
        if delta is not None:
            knots = _subdivide(knots, -(-_BINNED_POINTS // (_GAUSS_POINTS * len(knots))))
        nodes, weights = _gauss_rule()
        half = np.diff(knots)[:, None] / 2
        coupling = (knots[:-1, None] + half * (nodes + 1)).ravel()
        values = integrand(coupling, averages(self.energy, self.log_degeneracy, coupling, delta))
        return float((values * (half * weights).ravel()).sum())

    def _table(self) -> Any:
        exact = {} if self.degeneracy is None else {"degeneracy": self.degeneracy}
        return self._attributes("energy", "log_degeneracy") | exact


@cache
def _gauss_rule() -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(_GAUSS_POINTS)


def _shaped(values: Array, like: ArrayLike) -> float | Array:
    return values.reshape(np.shape(like)) if np.ndim(like) else float(values[0])


def _subdivide(knots: Array, parts: int) -> Array:
    places = np.arange((len(knots) - 1) * parts + 1) / parts
    return np.interp(places, np.arange(len(knots)), knots)
