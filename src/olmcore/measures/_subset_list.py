"""Scoring every subset of some columns, for a list of them all."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer
from olmcore._native.threads import Progress, resolve_threads
from olmcore.measures._inputs import Bins
from olmcore.measures._packed import PackedTable
from olmcore.measures._selection import as_sizes, prepare_table
from olmcore.measures._selection_result import SubsetScores
from olmcore.measures._subset_scores import (
    Columns,
    affordable_threads,
    count_subsets,
    describe_count,
    entropies,
    every_subset,
    refuse_endless,
)

MAX_LISTED = 10**8


def score_subsets(
    samples: ArrayLike,
    size: int,
    *,
    unique: bool = False,
    weights: ArrayLike | None = None,
    threshold: float | None = None,
    bins: Bins = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> SubsetScores:
    """Return H[s], H[k] and the mapping entropy, in nats, of every subset of `size` columns.

    Parameters
    ----------
    samples, size, unique, weights, threshold, bins, threads, progress
        As for `select_variables`, with one size. There may be 10^8 subsets at most.

    Returns
    -------
    SubsetScores
        The columns, the three entropies and the share of singletons of each subset.

    Examples
    --------
    >>> from olmcore.measures import score_subsets
    >>> score_subsets([[0, 0], [0, 1], [0, 1]], 1).resolution.round(3).tolist()
    [0.0, 0.637]
    """
    table = prepare_table(samples, unique=unique, weights=weights, threshold=threshold, bins=bins)
    sizes = as_sizes(require_integer("size", size, 1), table.n_columns)
    columns, values = zip(*list_subsets(table, sizes, threads, progress), strict=True)
    return SubsetScores(np.vstack(columns), *np.vstack(values).T)


def list_subsets(
    table: PackedTable, sizes: Sequence[int], threads: int | None, progress: Progress | None
) -> Iterator[tuple[Columns, NDArray[np.float64]]]:
    """Yield batches of all subsets of these sizes, with the numbers of `SubsetScores`."""
    table = table.widened()
    total, done = refuse_long_list(table, sizes), 0
    threads = affordable_threads(table, resolve_threads(threads))
    for size in sizes:
        for columns, sums in every_subset(table, size, threads, with_mapping=True, in_order=True):
            yield columns, np.column_stack([entropies(table, sums), sums[:, 3] / table.n_samples])
            done += len(columns)
            if progress:
                progress(done, total)


def refuse_long_list(table: PackedTable, sizes: Sequence[int]) -> int:
    """Return the number of subsets of these sizes, provided that they can be listed."""
    if (total := count_subsets(table.n_columns, sizes)) > MAX_LISTED:
        raise InputError(
            f"The {describe_count(table.n_columns, sizes)} are more than the {MAX_LISTED:,} that "
            "can be listed. Choose fewer columns or a smaller size."
        )
    refuse_endless(table, sizes)
    return total
