"""The best subset of one size: among all of them, or by swaps from many starts."""

import functools
import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._native import seeds
from olmcore._native.threads import ordered_map
from olmcore.measures._packed import PackedTable
from olmcore.measures._subset_scores import (
    COSTS,
    TASK_STEPS,
    Columns,
    SubsetScorer,
    affordable_threads,
    entropies,
    every_subset,
    exhaustive_steps,
    grouping_steps,
    pair_sums,
    scoring_steps,
)

# Called with the share of the work that is done.
Advance = Callable[[float], None]

_QUICK_STEPS = 5 * 10**9
_FEWEST_STARTS, _MOST_STARTS = 50, 1000
_SWEEPS_A_CLIMB = 3
_MOST_GROWN = 25
_FEWEST_PROBES = 1000
_MOST_LEADERS = 100
_SWAP_OVERHEAD_STEPS = 20_000
_NEVER = np.iinfo(np.int64).max


class Found(NamedTuple):
    """The leading subsets, best first; the first one's entropies; and how many tie with it."""

    leaders: Columns
    entropies: NDArray[np.float64]
    n_best: int


def swap_steps(table: PackedTable, size: int) -> int:
    """Return the work of finding the best column for one place in a subset."""
    grouping = size.bit_length() * grouping_steps(table)
    return _SWAP_OVERHEAD_STEPS + grouping + table.n_columns * scoring_steps(table)


def plan_starts(table: PackedTable, size: int, method: str, n_starts: int | None) -> int:
    """Return the number of starts for this size, which is 0 if every subset is to be scored."""
    climb = _SWEEPS_A_CLIMB * size * swap_steps(table, size)
    n_starts = n_starts or min(max(_QUICK_STEPS // climb, _FEWEST_STARTS), _MOST_STARTS)
    is_quick = exhaustive_steps(table, size) <= max(_QUICK_STEPS, n_starts * climb)
    return 0 if method == "exhaustive" or (method == "auto" and is_quick) else n_starts


@dataclass
class _Climb:
    """A subset on its way to one that no single swap improves."""

    columns: list[int]
    cost: int = _NEVER
    place: int = 0
    n_settled: int = 0

    @property
    def is_done(self) -> bool:
        return self.n_settled == len(self.columns)


class Search:
    """Finds the subsets of one table that are best by one criterion."""

    def __init__(self, table: PackedTable, by: str, seed: int, threads: int) -> None:
        self.table, self.seed = table, seed
        self.threads = affordable_threads(table, threads)
        self.cost_of_sums = np.array(COSTS[by])
        self.with_mapping = by == "mapping-entropy"
        self._seed_columns: list[int] = []

    def best(self, size: int, n_starts: int, advance: Advance) -> Found:
        """Climb from `n_starts` subsets, or if that is 0 score them all."""
        if n_starts:
            leaders, costs = self._climb(size, n_starts, advance)
        else:
            leaders, costs = self._enumerate(size, advance)
        return Found(leaders, self.measure(leaders[:1])[0], int((costs == costs[0]).sum()))

    def measure(self, subsets: Columns) -> NDArray[np.float64]:
        """Return H[s], H[k] and the mapping entropy of each subset."""
        if not len(subsets):
            return np.empty((0, 3))
        size = subsets.shape[1]
        n_tasks = math.ceil(subsets.size * grouping_steps(self.table) / TASK_STEPS)
        sums = ordered_map(
            lambda batch: SubsetScorer(self.table, size, with_mapping=True).score(batch),
            np.array_split(subsets, min(n_tasks, len(subsets))),
            self.threads,
        )
        return entropies(self.table, np.concatenate(list(sums)))

    def random_subsets(self, size: int, count: int, purpose: str) -> Columns:
        """Return `count` subsets, each drawn uniformly."""
        rng = seeds.stream(self.seed, purpose, size)
        drawn = [rng.choice(self.table.n_columns, size, replace=False) for _ in range(count)]
        return np.array(drawn, np.int32).reshape(count, size)

    def _enumerate(self, size: int, advance: Advance) -> tuple[Columns, NDArray[np.int64]]:
        """Return the best twentieth of all subsets, up to a limit, and their costs."""
        total, done = math.comb(self.table.n_columns, size), 0
        n_leaders = min(_MOST_LEADERS, -(-total // 20))
        leaders, costs = np.empty((0, size), np.int32), np.empty(0, np.int64)
        batches = every_subset(self.table, size, self.threads, with_mapping=self.with_mapping)
        for subsets, sums in batches:
            new = sums @ self.cost_of_sums
            better = new <= (costs[-1] if len(costs) == n_leaders else _NEVER)
            leaders = np.vstack([leaders, np.sort(subsets[better])])
            costs = np.append(costs, new[better])
            kept = np.lexsort([*leaders.T[::-1], costs])[:n_leaders]
            leaders, costs = leaders[kept], costs[kept]
            done += len(subsets)
            advance(done / total)
        return leaders, costs

    def _climb(
        self, size: int, n_starts: int, advance: Advance
    ) -> tuple[Columns, NDArray[np.int64]]:
        """Return the climbs' ends that are nearer the best than the median, and their costs."""
        starts = self._grow(size, min(n_starts // 4, _MOST_GROWN), n_starts) if size > 1 else []
        starts += self.random_subsets(size, n_starts - len(starts), "starts").tolist()
        climbs = [_Climb(start) for start in starts]
        n_swaps = 1 + TASK_STEPS // swap_steps(self.table, size)
        # Climbs often meet. An answer is the same whichever thread gives it first.
        answers: dict[bytes, tuple[int, int]] = {}

        def go_on(climb: _Climb) -> _Climb:
            scorer = self._scorer(size)
            for _ in range(n_swaps):
                parent = [climb.columns[place] for place in _other_places(size, climb.place)]
                if (key := np.sort(np.array(parent, np.int32)).tobytes()) not in answers:
                    costs = scorer.with_each_column(parent) @ self.cost_of_sums
                    costs[parent] = _NEVER
                    # Always taking the first of equals would lift early columns in the ranking.
                    best = np.flatnonzero(costs == costs.min())
                    answers[key] = int(costs[best[0]]), int(best[zlib.crc32(key) % len(best)])
                cost, column = answers[key]
                if cost < climb.cost:
                    climb.cost, climb.columns[climb.place], climb.n_settled = cost, column, 0
                climb.n_settled += 1
                climb.place = (climb.place + 1) % size
                if climb.is_done:
                    break
            return climb

        # Tasks are short, so that Ctrl-C is seen, and a few climbs go together, so that they end.
        step = 8 * self.threads if n_swaps < 10 * size else n_starts
        n_done = 0
        for first in range(0, n_starts, step):
            while active := [each for each in climbs[first : first + step] if not each.is_done]:
                for climb in ordered_map(go_on, active, self.threads):
                    n_done += climb.is_done
                    advance(n_done / n_starts)
        ends = sorted((climb.cost, sorted(climb.columns)) for climb in climbs)
        halfway = (ends[0][0] + ends[len(ends) // 2][0]) // 2
        ends = [end for end in ends if end[0] <= halfway]
        return np.array([end for _, end in ends], np.int32), np.array([cost for cost, _ in ends])

    def _grow(self, size: int, count: int, n_starts: int) -> list[list[int]]:
        """Return starts that are grown by adding the column that the others say most about.

        A random start seldom holds two columns of a small dependent group among many, and one
        alone gains nothing, so swaps would not find the group.
        """
        if count and not self._seed_columns:
            self._seed_columns = self._by_dependence(max(_FEWEST_PROBES, 40 * n_starts))
        scorer = self._scorer(size)
        alone = scorer.with_each_column([])[:, 0]
        starts: list[list[int]] = []
        for first in self._seed_columns:
            if len(starts) < count and not any(first in start for start in starts):
                start = [first]
                while len(start) < size:
                    # But for a constant, this is N times the mutual information.
                    shared = scorer.with_each_column(start)[:, 0] - alone
                    shared[start] = -_NEVER
                    start.append(int(shared.argmax()))
                starts.append(start)
        return starts

    def _by_dependence(self, n_probes: int) -> list[int]:
        """Order the columns by the most information that each shares with one of some probes."""
        table, with_each = self.table, pair_sums(self.table)
        alone = self._scorer(1).with_each_column([])[:, 0]

        def probe(columns: NDArray[np.int64]) -> NDArray[np.int64]:
            most = np.full(table.n_columns, -_NEVER)
            for column, sums in zip(columns, with_each(columns.tolist()), strict=True):
                shared = sums - alone - alone[column]
                shared[column] = -_NEVER
                np.maximum(most, shared, out=most)
            return most

        probes = seeds.stream(self.seed, "probes").permutation(table.n_columns)[:n_probes]
        n_tasks = min(len(probes), math.ceil(len(probes) * swap_steps(table, 2) / TASK_STEPS))
        found = ordered_map(probe, np.array_split(probes, n_tasks), self.threads)
        return np.argsort(-functools.reduce(np.maximum, found), kind="stable").tolist()

    def _scorer(self, size: int) -> SubsetScorer:
        return SubsetScorer(self.table, size, with_mapping=self.with_mapping)


def _other_places(size: int, place: int) -> list[int]:
    """List the places but one, far ones first.

    The lists for consecutive places then begin alike, and a sweep over all places groups the rows
    about `size` log2(`size`) times, not `size` squared.
    """
    others: list[int] = []
    low, high = 0, size
    while high - low > 1:
        middle = (low + high) // 2
        others += range(middle, high) if place < middle else range(low, middle)
        low, high = (low, middle) if place < middle else (middle, high)
    return others
