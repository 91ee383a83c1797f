"""The search for +-J machines of highest relevance (Eq. 13), past the sizes of the census."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, require_integer, require_positive
from olmcore._native.cpu import path_index
from olmcore._native.seeds import lane_state, stream
from olmcore._native.threads import Progress, ordered_map, resolve_threads
from olmcore._result import Result
from olmcore._storage.atomic import StrPath
from olmcore.ising._census.optimal import contenders
from olmcore.ising._census.shards import MAX_WHOLE_SPINS, shard_ranges
from olmcore.ising._census.switching import ferromagnetic_gauge
from olmcore.ising._census.table import MAX_CENSUS_SPINS, MIN_CENSUS_SPINS
from olmcore.ising._census.take import take_census
from olmcore.ising._design.rivals import compared_at
from olmcore.ising._exact.solvable import (
    Signs,
    aligned_gauge,
    cheapest_gauge,
    nested_couplings,
    solvable_spectrum,
)
from olmcore.ising._kernels._design import Workspace
from olmcore.ising._model_file import save_model
from olmcore.measures._spectrum import CurvePoint, Spectrum

MAX_SEARCH_SPINS = 256
MAX_SEARCHES = 1000
# Up to this size any matrix can be counted, so none is left out.
MAX_FREE_SPINS = 24
# Relevances within this many nats are one optimum.
_SAME = 1e-9
# The share of worse proposals that a walk accepts, at its start and at its end.
_SIGN_RATES, _LINK_RATES, _POLISH_RATES = (0.2, 0.02), (0.12, 0.02), (0.04, 0.005)
# Above this h_s the best machine may have no good neighbour, and takes a long, hot walk to meet.
_RUGGED_SHARE, _RUGGED_RATES = 0.99, (0.3, 0.1)
# Past this size a walk over links is too short to recover from being melted.
_MAX_MELTED_SPINS = 48
# Past MAX_FREE_SPINS, a matrix that takes more work than this to count is passed over.
_MAX_COST = 2e6
_ROWS_PER_TASK = 1 << 15


class MachineSearch(Result):
    """The best machine that `search_machine` found. Its entropies are exact, and in nats.

    A frame has a row for each search, with the relevance that it reached.

    Attributes
    ----------
    couplings : ndarray
        The symmetric matrix of +-1, in a gauge with few negative links.
    spectrum : Spectrum
        Its exact W(E).
    peak : CurvePoint
        Its point of highest relevance.
    optimum : CurvePoint
        The point at which machines were compared: `peak`, or that of the given resolution.
    family : str
        What was searched: "all matrices", or "hub and nested".
    proven : bool
        Whether the census was taken, so that no machine is better.
    searches : tuple of float
        The relevance that each independent search reached; NaN if none at this resolution.

    Examples
    --------
    >>> from olmcore.ising import search_machine
    >>> search_machine(4).couplings[2:, 2:].tolist()
    [[0, -1], [-1, 0]]
    """

    couplings: Signs
    spectrum: Spectrum
    peak: CurvePoint
    optimum: CurvePoint
    family: str
    proven: bool
    searches: tuple[float, ...]

    def __repr__(self) -> str:
        trust = "proven" if self.proven else f"{self.agreed} of {len(self.searches)} agreed"
        return f"MachineSearch({self.n_spins} spins, H[E] = {self.optimum.relevance:.6f}, {trust})"

    @property
    def n_spins(self) -> int:
        """The number of spins."""
        return len(self.couplings)

    @property
    def agreed(self) -> int:
        """The number of searches that reached the relevance of `optimum`."""
        return sum(found >= self.optimum.relevance - _SAME for found in self.searches)

    def save(self, path: StrPath) -> None:
        """Write `couplings` to `path` as .npz, which `IsingModel.load` and `numpy.load` open."""
        save_model(path, {"couplings": self.couplings})

    def _table(self) -> Any:
        return {"search": range(len(self.searches)), "relevance": self.searches}


def search_machine(
    n_spins: int,
    resolution: float | None = None,
    *,
    searches: int = 8,
    effort: float = 1.0,
    prove: bool | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> MachineSearch:
    """Find couplings J_ij = +-1 that maximise the relevance H[E], by simulated annealing.

    That is Eq. 13 of the relevance paper. Up to 24 spins, any matrix may be tried. Beyond, only
    those that can be solved exactly are: a few hubs touch every negative link, or each spin has one
    sign towards all earlier ones, or both.

    Parameters
    ----------
    n_spins : int
        From 3 to 256.
    resolution : float, optional
        The H[s] at which to compare machines, in nats, above ln 2 and at most n ln 2. By default
        each machine is taken at its peak.
    searches : int
        The number of independent searches, at most 1,000.
    effort : float
        Multiplies the length of each search, which is a count of work and not a time.
    prove : bool, optional
        Whether to take the census too, which proves the optimum. By default it is taken up to 11
        spins. That of 12, the largest, takes ten minutes of one core.
    seed : int
        Gives each search its own random stream.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the searches done, and their number.

    Returns
    -------
    MachineSearch
        The best couplings found, their exact spectrum, and whether they are proven best.

    Examples
    --------
    >>> from olmcore.ising import search_machine
    >>> search_machine(6)
    MachineSearch(6 spins, H[E] = 2.069942, proven)
    """
    n = require_integer("n_spins", n_spins, MIN_CENSUS_SPINS, MAX_SEARCH_SPINS)
    target = None if resolution is None else _checked(resolution, n)
    searches, effort = (
        require_integer("searches", searches, 1, MAX_SEARCHES),
        require_positive("effort", effort),
    )
    threads, seed = resolve_threads(threads), require_integer("seed", seed)
    if prove and n > MAX_CENSUS_SPINS:
        raise InputError(
            f"Only the census can prove an optimum, and it stops at {MAX_CENSUS_SPINS} spins."
        )
    proven = n <= MAX_WHOLE_SPINS if prove is None else bool(prove)
    walks = [_anneal(n, target, effort, stream(seed, "search", k)) for k in range(searches)]
    found = []
    for couplings in _finish(walks, threads):
        found.append(_measured(couplings, target))
        if progress:
            progress(len(found), searches)
    reached = tuple(machine.optimum.relevance for machine in found)
    if proven:
        found += [_measured(matrix, target) for matrix in _census_best(n, target, threads)]
    found = [machine for machine in found if not math.isnan(machine.optimum.relevance)]
    if not found:
        raise InputError("No machine that was met comes down to this resolution. Raise effort.")
    highest = max(machine.optimum.relevance for machine in found)
    best = next(machine for machine in found if machine.optimum.relevance >= highest - 1e-12)
    peak = best.optimum if target is None else best.spectrum.peak()
    family = "all matrices" if n <= MAX_FREE_SPINS else "hub and nested"
    return MachineSearch(
        _tidied(best.couplings), best.spectrum, peak, best.optimum, family, proven, reached
    )


@dataclass(frozen=True, eq=False)
class _Machine:
    couplings: Signs
    spectrum: Spectrum
    optimum: CurvePoint


def _checked(resolution: float, n: int) -> float:
    top = n * math.log(2)
    # The top, as people type it, may have been rounded up.
    if not math.log(2) < require_positive("resolution", resolution) <= top + 1e-5:
        raise InputError(
            f"The resolution H[s] of {n} spins lies above ln 2 = 0.693147 and at most at "
            f"{top:.6f} nats, not at {resolution:g}. Multiply the paper's h_s by {top:.6f}."
        )
    return min(float(resolution), top)


def _anneal(
    n: int, resolution: float | None, effort: float, rng: np.random.Generator
) -> Iterator[Signs]:
    """Yield the best matrix so far, every fraction of a second."""
    workspace = Workspace(path_index(), n, resolution or 0)
    couplings = nested_couplings(np.ones(n, np.int8))
    max_cost, rates = math.inf, _LINK_RATES
    if n > MAX_FREE_SPINS:
        work = effort * max(2e8, 250 * n**3)
        start = np.ones(n, np.int8)
        for signs, _ in workspace.anneal(start, lane_state(rng), work, math.inf, *_SIGN_RATES):
            couplings = nested_couplings(signs)
            yield couplings
        max_cost = _MAX_COST
        if n > _MAX_MELTED_SPINS:
            couplings, rates = cheapest_gauge(couplings, workspace), _POLISH_RATES
        elif workspace.cost(aligned := aligned_gauge(couplings)) <= max_cost:
            couplings = aligned
    # Single links gain little in a large machine, and its walk over them is shorter.
    work = effort * min(150 * n**6, 1.5e9, 7e10 / n)
    if n <= MAX_CENSUS_SPINS and (resolution or 0) > _RUGGED_SHARE * n * math.log(2):
        work, rates = 8 * work, _RUGGED_RATES
    for best, _ in workspace.anneal(couplings, lane_state(rng), work, max_cost, *rates):
        yield best


def _finish(walks: list[Iterator[Signs]], threads: int) -> Iterator[Signs]:
    """Yield the last matrix of each walk. They advance in short stretches, so Ctrl-C is seen."""
    for start in range(0, len(walks), threads):
        running = dict(enumerate(walks[start : start + threads]))
        last: dict[int, Signs] = {}
        while running:
            steps = list(ordered_map(lambda walk: next(walk, None), running.values(), threads))
            for index, step in zip(list(running), steps, strict=True):
                if step is None:
                    del running[index]
                else:
                    last[index] = step
        yield from last.values()


def _measured(couplings: Signs, resolution: float | None) -> _Machine:
    """Measure a matrix as `olmcore ising curve` would, apart from the walk's own scores."""
    spectrum = solvable_spectrum(couplings)
    assert spectrum is not None
    return _Machine(couplings, spectrum, compared_at(spectrum, resolution))


def _census_best(n: int, resolution: float | None, threads: int) -> Iterator[Signs]:
    """Yield a few matrices, among which is the best that there is."""

    def score(rows: NDArray[np.uint16]) -> NDArray[np.float64]:
        return Workspace(path_index(), n, resolution or 0).score(rows)

    for shard in shard_ranges(n):
        census = take_census(n, frustrated=shard, threads=threads)
        if resolution is None:
            # A curve may have two peaks, of which the kernel would climb only one.
            census = contenders(census)
            rows = list(range(census.n_spectra))
        else:
            parts = np.array_split(census.degeneracy, -(-census.n_spectra // _ROWS_PER_TASK))
            rows = [int(np.concatenate(list(ordered_map(score, parts, threads))).argmax())]
            del parts
        yield from [census.couplings(int(census.classes_of(row)[0])) for row in rows]
        # Or two shards would be in memory at once.
        del census


def _tidied(couplings: Signs) -> Signs:
    """Change to the gauge of few negative links, provided that the machine stays recognisable."""
    if len(couplings) <= MAX_CENSUS_SPINS:
        return ferromagnetic_gauge(couplings)
    aligned = aligned_gauge(couplings)
    return couplings if solvable_spectrum(aligned) is None else aligned
