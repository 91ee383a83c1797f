"""The optimal machines of a census: those of highest relevance at some resolution (Eq. 13).

At equal H[s], the highest H[E] is the least `deficit`, the mean of ln(W/2), since
H[E] = H[s] - ln 2 - deficit. It tells curves apart even near the ground state, where they merge.
Every spectrum is screened at a few couplings, and those near the best so far are traced finely.
"""

import math
from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native.threads import Progress
from olmcore._numerics import Array
from olmcore._result import Result, Results
from olmcore.ising._census.switching import ferromagnetic_gauge, negative_links
from olmcore.ising._census.table import Census
from olmcore.measures._spectrum import Spectrum

Rows = NDArray[np.uint16]

# Machines are compared from H[s] = ln 2 + FLOOR nats up; at ln 2 every curve ends in H[E] = 0.
FLOOR = 0.02
# At this coupling the lowest gap, 2, has frozen any machine to below the floor.
_MAX_COUPLING = 5.0
_SCREEN_POINTS, _TRACE_POINTS, _RESOLUTIONS = 40, 2000, 4000
# The winners are traced again, finely enough that curves which graze do not seem to cross often.
_FINAL_POINTS = 16_000
# How far two curves may bend apart within a step of the screen, over its length squared.
_BEND = 0.05
# The ln(deficit) of a machine at a resolution that it cannot reach.
_OUT_OF_REACH = 1000.0
# The screen's rough MSR must be within this share of the highest.
_MSR_MARGIN = 0.01
_BLOCK, _TRACED_AT_ONCE = 512, 16


class OptimalMachine(Result):
    """An Ising model that has the highest relevance H[E] of its size, at some resolutions.

    A frame has a row for each range of resolution that it wins.

    Attributes
    ----------
    resolutions : tuple of (float, float)
        Those ranges of H[s], in nats.
    spectrum : Spectrum
        Its energy levels.
    couplings : ndarray
        A matrix with that spectrum, and with the fewest negative links.
    n_classes, multiplicity : int
        The classes that share the spectrum, and the matrices that they hold: the `|J|` of the
        relevance paper's Table 1.

    Examples
    --------
    >>> from olmcore.ising import optimal_machines, take_census
    >>> optimal_machines(take_census(4))[0]
    OptimalMachine(couplings=<4 x 4>, n_classes=1, multiplicity=6)
    """

    resolutions: tuple[tuple[float, float], ...]
    spectrum: Spectrum
    couplings: NDArray[np.int8]
    n_classes: int
    multiplicity: int

    _shown = ("couplings", "n_classes", "multiplicity")

    @property
    def negative_links(self) -> str:
        """The negative couplings as text, with spins numbered from 1: `(1,2) (1,3)`."""
        return negative_links(self.couplings)

    def _table(self) -> Any:
        return [
            {"lowest_resolution": low, "highest_resolution": high, **self._row()}
            for low, high in self.resolutions
        ]


def optimal_machines(
    census: Census | Iterable[Census], *, progress: Progress | None = None
) -> Results[OptimalMachine]:
    """Find the machines of a census that have the highest relevance at some resolution.

    This solves Eq. 13 of the relevance paper numerically, so a machine that wins only on a very
    narrow range can be missed.

    Parameters
    ----------
    census : Census or iterable of Census
        What `take_census` returned, or does for each of `Census.parts`. A generator of those keeps
        only one in memory.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    tuple of OptimalMachine
        In the order of the highest H[s], in nats, that each wins. The tuple has `to_frame` too.

    Examples
    --------
    >>> from olmcore.ising import optimal_machines, take_census
    >>> [machine.multiplicity for machine in optimal_machines(take_census(5))]
    [10, 15]
    """
    if not isinstance(census, Census):
        census = join_shards(map(partial(contenders, progress=progress), census))
    census = contenders(census, progress=progress)
    envelope = _Envelope(census, _FINAL_POINTS)
    envelope.search(None)
    ranges: dict[int, list[tuple[float, float]]] = {}
    for index, low, high in envelope.stretches():
        ranges.setdefault(index, []).append((low, high))
    machines = []
    for index, resolutions in ranges.items():
        classes = census.classes_of(index)
        members = (ferromagnetic_gauge(census.couplings(int(member))) for member in classes)
        machines.append(
            OptimalMachine(
                tuple(resolutions),
                census.spectrum(index),
                max(members, key=lambda couplings: np.sum(couplings.min(axis=0) == 0)),
                len(classes),
                int(census.multiplicity[classes].sum(dtype=np.uint64)),
            )
        )
    return Results(sorted(machines, key=lambda machine: machine.resolutions[-1]))


def contenders(census: Census, *, progress: Progress | None = None) -> Census:
    """Keep only the spectra that are optimal somewhere, and the one of highest MSR.

    The contenders of shards that cover a census include those of the whole.
    """
    if not census.n_spectra:
        return census
    envelope = _Envelope(census, _TRACE_POINTS)
    areas = envelope.search(progress)
    widest = np.flatnonzero(areas >= (1 - _MSR_MARGIN) * areas.max()).tolist()
    kept = {index for index, _, _ in envelope.stretches()}
    rows = np.array(sorted(kept | {max(widest, key=lambda index: census.spectrum(index).msr())}))
    wanted = np.zeros(census.n_spectra, bool)
    wanted[rows] = True
    classes = np.flatnonzero(wanted[census.spectrum_index])
    return Census(
        census.n_spins,
        census.frustrated,
        census.degeneracy[rows],
        census.links[classes],
        census.multiplicity[classes],
        np.searchsorted(rows, census.spectrum_index[classes]).astype(np.uint32),
    )


def join_shards(shards: Iterable[Census]) -> Census:
    """Join censuses of successive ranges of frustration, which can share no class or spectrum."""
    return reduce(_join, sorted(shards, key=lambda shard: shard.frustrated))


def _join(first: Census, second: Census) -> Census:
    if first.n_spins != second.n_spins or first.frustrated[1] + 1 != second.frustrated[0]:
        raise InputError("Shards must have one size, and ranges with no gap and no overlap.")
    return Census(
        first.n_spins,
        (first.frustrated[0], second.frustrated[1]),
        np.concatenate([first.degeneracy, second.degeneracy]),
        np.concatenate([first.links, second.links]),
        np.concatenate([first.multiplicity, second.multiplicity]),
        np.concatenate([first.spectrum_index, second.spectrum_index + first.n_spectra]),
    )


class _Curves:
    """Evaluates many spectra on one grid of couplings, as matrix products."""

    def __init__(self, census: Census, n_points: int) -> None:
        # Even in J while the machine is hot, and in ln J as it freezes.
        scale = 0.2 / census.n_spins
        coupling = scale * np.sinh(np.linspace(0, math.asinh(_MAX_COUPLING / scale), n_points))
        exponent = np.outer(census.energy, coupling[::-1])
        self._weight = np.exp(-exponent) / 2
        self._weighted_exponent = self._weight * exponent
        counts = np.arange(2**census.n_spins + 1)
        self._w_log_w = counts * np.log(np.maximum(counts, 2) / 2)

    def __call__(self, rows: Rows) -> tuple[Array, Array]:
        """Return H[s] - ln 2 and the deficit, for each row and each J, from cold to hot."""
        counts = rows.astype(np.float64)
        half_z = counts @ self._weight
        excess = np.log(half_z) + counts @ self._weighted_exponent / half_z
        return excess, self._w_log_w.take(rows) @ self._weight / half_z


class _Envelope:
    """The least deficit found so far at each resolution of a grid, and the spectrum that has it."""

    def __init__(self, census: Census, n_points: int) -> None:
        self._rows = census.degeneracy
        self._screen, self._fine = _Curves(census, _SCREEN_POINTS), _Curves(census, n_points)
        self._top = (census.n_spins - 1) * math.log(2)
        # The grid starts below the floor, so that the screen has points on both sides of it.
        # It stops short of J = 0, where a model and its negative tie.
        lowest, highest = self._position(np.array([FLOOR / 8, self._top]))
        self._grid = np.linspace(lowest, highest, _RESOLUTIONS, endpoint=False)
        self._least = np.full(_RESOLUTIONS, _OUT_OF_REACH)
        self._winner = np.full(_RESOLUTIONS, -1)
        self._traces = {-1: self._least.copy()}
        self._tabulate_winners()

    def search(self, progress: Progress | None) -> NDArray[np.float32]:
        """Meet every spectrum, and return a rough area under the curve of each."""
        areas = np.empty(len(self._rows), np.float32)
        starts = np.arange(0, len(self._rows), _BLOCK)
        # Neighbours are alike, so a scattered order finds good machines early.
        starts = starts[np.argsort(np.arange(len(starts)) * 0.6180339887 % 1, kind="stable")]
        for done, start in enumerate(starts.tolist(), 1):
            excess, deficit = self._screen(self._rows[start : start + _BLOCK])
            areas[start : start + _BLOCK] = np.trapezoid(excess - deficit, excess)
            self._challenge(start, excess, deficit)
            if progress:
                progress(done, len(starts))
        return areas

    def stretches(self) -> list[tuple[int, float, float]]:
        """Return each winner with the range of H[s] that it wins, from low to high."""
        changes = np.flatnonzero(np.diff(self._winner)).tolist()
        edges = [0.0, *map(self._crossing, changes), self._top]
        winners = self._winner[[*changes, -1]].tolist()
        return [
            (winner, math.log(2) + max(low, FLOOR), math.log(2) + high)
            for winner, low, high in zip(winners, edges, edges[1:], strict=False)
            if high > FLOOR and winner >= 0
        ]

    def _position(self, excess: Array) -> Array:
        """Map H[s] - ln 2 to an axis that is stretched at both ends, where the curves are steep."""
        excess = excess.clip(0, self._top)
        return np.sqrt(excess) - np.sqrt(self._top - excess)

    def _tabulate_winners(self) -> None:
        """Lay the winners' traces end to end, and note where each resolution's winner starts."""
        winners, rank = np.unique(self._winner, return_inverse=True)
        self._traces = {index: self._traces[index] for index in winners.tolist()}
        self._table = np.concatenate(list(self._traces.values()))
        self._slopes = np.diff(self._table)
        self._starts = rank * _RESOLUTIONS

    def _challenge(self, start: int, excess: Array, deficit: Array) -> None:
        """Trace those of a block of spectra that the winners do not beat on every step.

        A curve that loses to one machine at both ends of a step also loses to it in between,
        unless the two bend apart, for which there is a margin.
        """
        position, log = self._position(excess), np.log(np.maximum(deficit, 1e-300))
        margin = _BEND * (np.diff(position) ** 2 + np.diff(log) ** 2)
        margin[position[:, :-1] < self._grid[0]] = -np.inf
        fraction = ((position - self._grid[0]) / (self._grid[1] - self._grid[0])).clip(0)
        place = np.minimum(fraction.astype(np.intp), _RESOLUTIONS - 2)
        fraction -= place
        indices = start + np.arange(len(log))
        while len(indices):
            rival = self._starts.take((place[:, :-1] + place[:, 1:]) >> 1)
            lags = []
            for end in np.s_[:, :-1], np.s_[:, 1:]:
                at = rival + place[end]
                lags.append(log[end] - self._table.take(at) - fraction[end] * self._slopes.take(at))
            scores = (np.minimum(*lags) - margin).min(axis=1)
            near = np.flatnonzero(scores <= 0)
            near = near[np.argsort(scores[near], kind="stable")]
            if len(near):
                self._trace(indices[near[:_TRACED_AT_ONCE]])
            indices, place, fraction, log, margin = (
                array[near[_TRACED_AT_ONCE:]] for array in (indices, place, fraction, log, margin)
            )

    def _trace(self, indices: NDArray[np.intp]) -> None:
        excess, deficit = self._fine(self._rows[indices])
        positions = np.maximum.accumulate(self._position(excess), axis=1)
        logs = np.log(np.maximum(deficit, 1e-300))
        n_winners = len(self._traces)
        for index, position, log in zip(indices.tolist(), positions, logs, strict=True):
            trace = np.interp(self._grid, position, log, left=_OUT_OF_REACH)
            if (better := trace < self._least).any():
                self._least[better], self._winner[better] = trace[better], index
                self._traces[index] = trace
        if len(self._traces) > n_winners:
            self._tabulate_winners()

    def _crossing(self, place: int) -> float:
        """Return H[s] - ln 2 where the winner changes, between `place` and the next."""
        pair = slice(place, place + 2)
        before, after = (self._traces[int(index)][pair] for index in self._winner[pair])
        lead = after - before
        share = lead[0] / (lead[0] - lead[1])
        position = self._grid[place] + share * (self._grid[1] - self._grid[0])
        return float(position + math.sqrt(2 * self._top - position**2)) ** 2 / 4
