"""Choosing the columns of a table whose joint states are the most informative."""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import require_same_order
from olmcore._errors import InputError, OlmcoreWarning, require_choice, require_integer
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native import seeds
from olmcore._native.threads import Progress, resolve_threads
from olmcore.measures._analysis import MAX_REPLICATES, SINGLETON_SHARE
from olmcore.measures._inputs import Bins, Counts, as_counts, as_states, uncut
from olmcore.measures._packed import PackedTable, pack_letters, pack_table
from olmcore.measures._replicates import copiers
from olmcore.measures._selection_result import Selection, Subset, SubsetNull
from olmcore.measures._states import States
from olmcore.measures._subset_scores import (
    COSTS,
    Criterion,
    refuse_endless,
)
from olmcore.measures._subset_search import Advance, Found, Search, plan_starts

Method = Literal["auto", "exhaustive", "search"]
Sizes = int | Iterable[int] | None

METHODS = ("auto", "exhaustive", "search")
MAX_STARTS = 10**5

_MAX_SCANNED = 64
_PATIENCE = 3
_MAX_SHUFFLED_CELLS = 2**34
_TIE = 1e-10
# The criteria as combinations of H[s], H[k] and the mapping entropy.
_SCORES = {"relevance": (0, 1, 0), "tradeoff": (1, 1, 0), "mapping-entropy": (0, 0, 1)}


def select_variables(
    samples: ArrayLike,
    size: Sizes = None,
    *,
    by: Criterion | None = None,
    unique: bool = False,
    weights: ArrayLike | None = None,
    groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    threshold: float | None = None,
    bins: Bins = None,
    names: Sequence[str] | None = None,
    method: Method = "auto",
    n_starts: int | None = None,
    n_null: int = 0,
    n_subsamples: int = 0,
    n_random: int = 100,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Find the columns with the highest H[k], the best trade-off or the lowest mapping entropy.

    Keeping some columns maps each row x to a state s. The mapping entropy, in nats, is
    H[s] - H[x] + sum_s P(s) ln Omega(s), where Omega(s) counts the distinct rows that map to s
    (Holtzman, Giulini and Potestio, 2022).

    Parameters
    ----------
    samples : array, data frame or sparse matrix
        A row for each sample, of bits, whole numbers or words.
    size : int or iterable of int, optional
        How many columns to keep, such as 3 or `range(1, 6)`. By default sizes are tried from 1
        until three in a row fail to improve H[s] + H[k].
    by : {"relevance", "tradeoff", "mapping-entropy"}, optional
        The highest H[k] (the default with `size`), the highest H[s] + H[k] (the default without
        it), or the lowest mapping entropy.
    unique : bool
        Count each distinct row once.
    weights, threshold, bins
        As for `sample_relevance`.
    groups, independent
        As for `arrange_rows`, which decides how the rows are shuffled and halved.
    names : sequence of str, optional
        The columns' names. A data frame brings its own.
    method : {"auto", "exhaustive", "search"}
        Score every subset, or swap one column at a time from many starts. "auto" scores them all
        where that takes seconds.
    n_starts : int, optional
        The starts of a search. By default 1,000, falling to 50 for large tables.
    n_null : int
        Repeat the search on this many copies with each column shuffled on its own.
    n_subsamples : int
        Repeat it on this many random halves of the rows, for each column's stability.
    n_random : int
        Also score this many random subsets of each size, for comparison.
    seed, threads, progress
        The result does not depend on `threads`. `progress(done, total)` is called as work is done.

    Returns
    -------
    Selection
        The best subset of each size, and a ranking of the columns.

    Examples
    --------
    >>> from olmcore.measures import select_variables
    >>> rows = [[0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 1], [0, 1, 0], [1, 1, 1]]
    >>> best = select_variables(rows, 2).subsets[0]
    >>> best.columns, round(best.relevance, 3), best.exhaustive
    ((0, 1), 1.011, True)
    """
    by = by or ("tradeoff" if size is None else "relevance")
    require_choice("by", by, COSTS)
    require_choice("method", method, METHODS)
    n_starts = None if n_starts is None else require_integer("n_starts", n_starts, 1, MAX_STARTS)
    n_null = require_integer("n_null", n_null, 0, MAX_REPLICATES)
    n_subsamples = require_integer("n_subsamples", n_subsamples, 0, MAX_REPLICATES)
    n_random = require_integer("n_random", n_random, 0, MAX_STARTS)
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    require_same_order(samples, groups=groups)
    states, counts = checked_states(samples, weights, threshold, bins)
    table = pack_table(states, counts, unique=unique)
    names = _names(getattr(samples, "columns", None) if names is None else names, table.n_columns)
    sizes = as_sizes(size, table.n_columns) or range(1, min(table.n_columns, _MAX_SCANNED) + 1)
    _check_table(table, by, n_null, n_subsamples)

    rows = None
    if n_null or n_subsamples:
        rows = arrange_rows(
            states,
            weights=counts,
            groups=groups,
            independent=independent,
            source=uncut(samples, threshold, bins),
            threads=threads,
        )
    shuffled, halved = copiers(table, states, counts, rows, unique=unique, with_null=n_null > 0)
    del states

    search = Search(table.widened(), by, seed, threads)
    n_tables = 1 + n_null + n_subsamples
    if method == "exhaustive":
        refuse_endless(search.table, sizes, n_tables)
    plan: dict[int, int] = {}
    found: list[Found] = []
    clock = _Clock(progress, n_tables * len(sizes))
    for each in sizes:
        if size is None:
            leader = _leader(found)
            if len(found) > leader + _PATIENCE:
                break
            clock.n_stages = n_tables * min(leader + 1 + _PATIENCE, len(sizes))
        plan[each] = plan_starts(search.table, each, method, n_starts)
        found.append(search.best(each, plan[each], clock.next_stage()))
    if size is None and _leader(found) == _MAX_SCANNED - 1 and table.n_columns > _MAX_SCANNED:
        message = f"H[s] + H[k] still rises at {_MAX_SCANNED} columns, where the scan ends."
        warnings.warn(f"{message} Ask for larger sizes.", OlmcoreWarning, stacklevel=2)
    clock.n_stages = n_tables * len(plan)
    drawn = (search.random_subsets(each, n_random, "cloud") for each in plan)
    cloud = np.array([search.measure(each) for each in drawn])
    if table.singleton_share >= SINGLETON_SHARE:
        cloud[..., 2] = math.nan
    del search  # Its widened table would stay in memory beside those of the copies.

    def repeat(kind: str, index: int) -> list[Found]:
        rng = seeds.stream(seed, kind, index)
        copy = halved(rng) if kind == "half" else shuffled(rng)
        again = Search(copy.widened(), by, seeds.derive_seed(seed, kind, index), threads)
        bests = (again.best(each, starts, clock.next_stage()) for each, starts in plan.items())
        return [best._replace(leaders=best.leaders[:1].copy()) for best in bests]

    nulls = [repeat("shuffled columns", index) for index in range(n_null)]
    halves = [best for index in range(n_subsamples) for best in repeat("half", index)]
    subsets = tuple(
        _subset(table, best, starts, [null[index] for null in nulls], by, names)
        for index, (best, starts) in enumerate(zip(found, plan.values(), strict=True))
    )
    # A size at which every subset ties says nothing about the columns.
    sound = {each.size for each in subsets if each.converged}
    chosen, stability = (
        _shares([best for best in bests if best.leaders.shape[1] in sound], len(names))
        for bests in (found, halves)
    )
    # A scan goes past its best size on purpose.
    asked = subsets if size is not None else [subsets[_leader(found)]]
    doubts = [each.reason for each in asked if each.reason][:1]
    if rows and rows.doubt:
        doubts.append(rows.doubt)
    for message in doubts:
        warnings.warn(message, OlmcoreWarning, stacklevel=2)
    return Selection(
        by,
        table.n_samples,
        names,
        subsets,
        chosen,
        stability if halves else None,
        cloud,
        table.singleton_share,
        rows.description if rows else None,
    )


def checked_states(
    samples: ArrayLike, weights: ArrayLike | None, threshold: float | None, bins: Bins
) -> tuple[States, Counts | None]:
    """Return the states, in which no column numbers the rows, and their counts."""
    states = as_states(samples, threshold, bins)
    require_same_order(samples, weights=weights)
    return states, as_counts(weights, states.shape[0])


def as_sizes(size: Sizes, n_columns: int) -> list[int]:
    """Return the sizes in rising order, or none for None."""
    if size is None:
        return []
    sizes = set()
    for each in size if isinstance(size, Iterable) and not isinstance(size, str) else [size]:
        if require_integer("size", each, 1) > n_columns:
            raise InputError(f"size must be at most the {n_columns:,} columns, not {each:,}.")
        sizes.add(int(each))
    if not sizes:
        raise InputError("size is empty. Give a number of columns, or a range of them.")
    return sorted(sizes)


class _Clock:
    """Turns the progress of each search, a stage, into that of them all."""

    TICKS = 1000

    def __init__(self, progress: Progress | None, n_stages: int) -> None:
        self.progress, self.n_stages, self.stage = progress, n_stages, -1

    def next_stage(self) -> Advance:
        self.stage += 1
        return self._advance

    def _advance(self, share: float) -> None:
        if self.progress:
            self.progress(int((self.stage + share) * self.TICKS), self.n_stages * self.TICKS)


def _names(given: Iterable[Any] | None, n_columns: int) -> tuple[str, ...]:
    names = tuple(map(str, range(1, n_columns + 1) if given is None else given))
    if len(names) != n_columns:
        raise InputError(f"names has {len(names):,} entries, but there are {n_columns:,} columns.")
    return names


def _check_table(table: PackedTable, by: str, n_null: int, n_subsamples: int) -> None:
    if by == "mapping-entropy" and table.weights.min() == table.weights.max():
        raise InputError(
            "Every distinct row is counted equally often, so the mapping entropy of every subset "
            "is 0. Keep the repeated rows, start from fewer columns, or choose by relevance."
        )
    if n_subsamples and table.n_samples < 2:
        raise InputError("Subsampling takes 2 rows or more.")
    # Shuffling spells out the counted rows, at a word or more each.
    if n_null and 64 * len(table.words) * (table.n_samples - table.n_rows) > _MAX_SHUFFLED_CELLS:
        raise InputError(
            f"The {table.n_samples:,} counted rows are too many to shuffle for a null."
        )


def _leader(found: list[Found]) -> int:
    """Return the place of the best trade-off so far."""
    return int(np.argmax([round(each.entropies[:2].sum(), 10) for each in found] or [0]))


def _shares(found: list[Found], n_columns: int) -> NDArray[np.float64]:
    total = np.zeros(n_columns)
    for each in found:
        total += np.bincount(each.leaders.ravel(), minlength=n_columns) / len(each.leaders)
    return total / max(len(found), 1)


def _subset(
    table: PackedTable,
    best: Found,
    n_starts: int,
    nulls: list[Found],
    by: str,
    names: Sequence[str],
) -> Subset:
    score, null = float(best.entropies @ _SCORES[by]), None
    has_mapping = table.singleton_share < SINGLETON_SHARE
    if nulls:
        values = np.array([each.entropies for each in nulls])
        scores = values @ _SCORES[by]
        leads = score - scores if by == "mapping-entropy" else scores - score
        resolution, relevance, mapping_entropy = values.mean(axis=0).tolist()
        null = SubsetNull(
            len(nulls),
            resolution,
            relevance,
            mapping_entropy if has_mapping else math.nan,
            score=float(scores.mean()),
            score_sd=float(scores.std(ddof=1)) if len(nulls) > 1 else None,
            p_value=(1 + int((leads >= -_TIE).sum())) / (1 + len(nulls)),
        )
    columns = tuple(best.leaders[0].tolist())
    resolution, relevance, mapping_entropy = best.entropies.tolist()
    reason = None
    if by == "mapping-entropy" and not has_mapping:
        reason = (
            "Nearly every whole row is a singleton, so the mapping entropy cannot be estimated."
        )
    elif resolution >= SINGLETON_SHARE * math.log(table.n_samples) > 0:
        kept = (each for index, each in enumerate(table.columns()) if index in columns)
        if pack_letters(kept, table.weights.astype(np.int64)).singleton_share >= SINGLETON_SHARE:
            reason = (
                f"With {len(columns):,} columns nearly every state is a singleton, so H[s] and "
                "H[k] mostly reflect the sample's size, and no subset is the best."
            )
    if reason:
        reason += " Use fewer columns, coarser values or more rows."
    return Subset(
        len(columns),
        columns,
        tuple(names[column] for column in columns),
        resolution,
        relevance,
        mapping_entropy if has_mapping else math.nan,
        score,
        exhaustive=not n_starts,
        n_starts=n_starts or None,
        n_found=best.n_best if n_starts else None,
        null=null,
        converged=reason is None,
        reason=reason,
    )._withheld()
