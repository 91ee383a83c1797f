"""H[s], H[k] and the mapping entropy of subsets of a table's columns, and what they cost."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore.measures._kernels._subsets import NUMBER, Scorer
from olmcore.measures._packed import PackedTable

Criterion = Literal["relevance", "tradeoff", "mapping-entropy"]
# A row of the kernel's three sums for each subset; see _subsets.h.
Sums = NDArray[np.int64]
Columns = NDArray[np.int32]

# Each criterion is best where this combination of the sums is least.
COSTS: dict[str, tuple[int, int, int, int]] = {
    "relevance": (0, 1, 0, 0),
    "tradeoff": (1, 1, 0, 0),
    "mapping-entropy": (0, 0, -1, 0),
}

# Work is counted in steps, of which a core takes about 10^9 a second. The counts come from the
# table's shape and never from a clock, so every machine chooses the same method.
TASK_STEPS = 5 * 10**7
MAX_STEPS = 86_400 * 10**9
_TASK_SUBSETS = 2**16
_SHORT, _MOST_BITS = 1000, 2**24
_WORKSPACE_BYTES_A_ROW = 36
_WORKSPACES_BYTES = 64 * 10**6


class SubsetScorer:
    """Scores subsets on one thread, fastest if each begins with the columns of the one before."""

    def __init__(self, table: PackedTable, size: int, *, with_mapping: bool) -> None:
        self._kernel = Scorer(cpu.path_index(), table, size)
        self._with_mapping = with_mapping
        self._everything = np.array([[0, table.n_columns]], np.int32)

    def extend(self, parents: Columns, ranges: Columns) -> Sums:
        """Return the sums of each parent with each column of its range, from start to stop."""
        sums = np.empty(((ranges[:, 1] - ranges[:, 0]).sum(), 4), np.int64)
        self._kernel.score(parents, ranges, self._with_mapping, sums)
        return sums

    def with_each_column(self, parent: Sequence[int]) -> Sums:
        """Return the sums of `parent` with every column of the table, its own included."""
        return self.extend(np.array([parent], np.int32), self._everything)

    def score(self, subsets: ArrayLike) -> Sums:
        """Return the sums of each row of `subsets`."""
        columns = np.asarray(subsets, np.int32)
        ranges = (columns[:, -1:] + np.arange(2)).astype(np.int32, order="C")
        return self.extend(columns[:, :-1].copy(), ranges)


def pair_sums(table: PackedTable) -> Callable[[list[int]], Iterator[NDArray[np.int64]]]:
    """Return what yields, for each of some columns, its first sum with every column.

    In a short table of bits, a matrix product counts the pairs several times faster.
    """
    total = table.n_samples

    def by_kernel(columns: list[int]) -> Iterator[NDArray[np.int64]]:
        scorer = SubsetScorer(table, 2, with_mapping=False)
        return (scorer.with_each_column([column])[:, 0] for column in columns)

    if table.n_letters.max() > 2 or total > _SHORT or table.n_rows * table.n_columns > _MOST_BITS:
        return by_kernel
    bits, weights = np.array(list(table.columns()), np.float32), table.weights.astype(np.float32)
    terms = table.logs[: total + 1] * np.arange(total + 1)
    ones = (bits @ weights).astype(np.intp)

    def by_product(columns: list[int]) -> Iterator[NDArray[np.int64]]:
        for column, row in zip(columns, (bits[columns] * weights) @ bits.T, strict=True):
            both, own = row.astype(np.intp), ones[column]
            only = ones - both
            yield terms[both] + terms[only] + terms[own - both] + terms[total - own - only]

    return by_product


def entropies(table: PackedTable, sums: Sums) -> NDArray[np.float64]:
    """Return H[s], H[k] and the mapping entropy in nats, as a row for each row of `sums`."""
    log_n = math.log(table.n_samples)
    means = sums[:, :3] / table.scale / table.n_samples
    values = np.array([log_n, log_n, log_n - table.entropy]) - means
    # What is left of an exact zero is the rounding of the logarithms.
    return np.where(values > 4 / table.scale + 1e-14, values, 0.0)


def grouping_steps(table: PackedTable) -> int:
    """Return the work of grouping the rows by one more column."""
    return 500 + 4 * table.n_rows


def scoring_steps(table: PackedTable) -> int:
    """Return the mean work of scoring one column, once the rows are grouped."""
    _, _, widths, kinds = table.fields.T
    return 250 + math.ceil(table.n_rows * np.where(kinds == NUMBER, 4, widths / 25).mean())


def exhaustive_steps(table: PackedTable, size: int) -> int:
    """Return the work of scoring every subset of this size."""
    groupings, subsets = math.comb(table.n_columns, size - 1), math.comb(table.n_columns, size)
    return groupings * grouping_steps(table) + subsets * scoring_steps(table)


def refuse_endless(table: PackedTable, sizes: Sequence[int], repeats: int = 1) -> None:
    """Refuse to score every subset of these sizes if one core would need more than a day."""
    if repeats * sum(exhaustive_steps(table, size) for size in sizes) > MAX_STEPS:
        again = f", {repeats:,} times over," if repeats > 1 else ""
        raise InputError(
            f"Scoring all {describe_count(table.n_columns, sizes)}{again} would take days or more. "
            "Search by swaps instead, or choose fewer columns or a smaller size."
        )


def count_subsets(n_columns: int, sizes: Sequence[int]) -> int:
    """Return how many subsets have these sizes."""
    if len(sizes) == n_columns:
        return 2**n_columns - 1
    return sum(math.comb(n_columns, size) for size in sizes)


def describe_count(n_columns: int, sizes: Sequence[int]) -> str:
    """Say how many subsets have these sizes."""
    count = count_subsets(n_columns, sizes)
    digits = math.log10(count)
    number = f"{count:,}" if digits < 40 else f"{10 ** (digits % 1):.1f} x 10^{int(digits)}"
    span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    return f"{number} subsets of {span} of the {n_columns:,} columns"


def affordable_threads(table: PackedTable, threads: int) -> int:
    """Return `threads`, or fewer if their workspaces would be large beside the table."""
    room = _WORKSPACES_BYTES + table.words.nbytes
    return max(1, min(threads, room // (_WORKSPACE_BYTES_A_ROW * table.n_rows)))


def every_subset(
    table: PackedTable, size: int, threads: int, *, with_mapping: bool, in_order: bool = False
) -> Iterator[tuple[Columns, Sums]]:
    """Yield all subsets of this size with their sums, in batches. Lexicographic order is slower."""
    grouping, scoring = grouping_steps(table), scoring_steps(table)

    def batches() -> Iterator[tuple[Columns, Columns]]:
        families = _families(table.n_columns, size, 0 if in_order else table.n_columns // 3)
        while chunk := list(itertools.islice(families, 2**12)):
            rows = np.array(chunk, np.int32)
            counts = (rows[:, -1] - rows[:, -2]).astype(np.int64)
            load = np.maximum((grouping + scoring * counts) / TASK_STEPS, counts / _TASK_SUBSETS)
            cuts = np.flatnonzero(np.diff(load.cumsum().astype(np.int64))) + 1
            yield from ((part[:, :-2].copy(), part[:, -2:].copy()) for part in np.split(rows, cuts))

    def score(batch: tuple[Columns, Columns]) -> tuple[Columns, Sums]:
        parents, ranges = batch
        sums = SubsetScorer(table, size, with_mapping=with_mapping).extend(parents, ranges)
        counts = ranges[:, 1] - ranges[:, 0]
        last = np.arange(len(sums)) + (ranges[:, 1] - counts.cumsum()).repeat(counts)
        return np.column_stack([parents.repeat(counts, axis=0), last.astype(np.int32)]), sums

    return ordered_map(score, batches(), threads)


def _families(n_columns: int, size: int, middle: int) -> Iterator[tuple[int, ...]]:
    """Yield parents, each followed by the start and stop of the columns to add to it.

    Every subset arises once. Its parent lacks its last column before `middle` if it has an odd
    number of those, and otherwise its very last. So nearly every parent has an even number there,
    which halves the parents by which the rows must be grouped. A third of the way along is about
    the best `middle`, and 0 gives the lexicographic order.
    """
    for n_left in [*range(0, size, 2), *([] if size % 2 else [size - 1])]:
        for left in itertools.combinations(range(middle), n_left):
            next_left = left[-1] + 1 if left else 0
            for right in itertools.combinations(range(middle, n_columns), size - 1 - n_left):
                next_right = right[-1] + 1 if right else middle
                if next_left < middle:
                    yield *left, *right, next_left, middle
                if next_right < n_columns and n_left % 2 == 0:
                    yield *left, *right, next_right, n_columns
