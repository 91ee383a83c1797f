"""Scoring every subset of some columns, for a list of them all."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, require_integer
from olmcore._native.threads import Progress, resolve_threads
from olmcore.measures._analysis import SINGLETON_SHARE
from olmcore.measures._inputs import Bins
from olmcore.measures._packed import pack_table
from olmcore.measures._selection import Sizes, as_sizes, checked_states
from olmcore.measures._selection_result import SubsetScores
from olmcore.measures._subset_scores import (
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
    coding: dict[str, Any] = {
        "unique": unique,
        "weights": weights,
        "threshold": threshold,
        "bins": bins,
    }
    size = require_integer("size", size, 1)
    batches = list_subsets(samples, size, **coding, threads=threads, progress=progress)
    parts = zip(*(vars(batch).values() for batch in batches), strict=True)
    return SubsetScores(*map(np.concatenate, parts))


def list_subsets(
    samples: ArrayLike,
    size: Sizes = None,
    *,
    unique: bool = False,
    weights: ArrayLike | None = None,
    threshold: float | None = None,
    bins: Bins = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Iterator[SubsetScores]:
    """Do as `score_subsets` does, a batch at a time, for a list that is too long for memory.

    Parameters
    ----------
    samples, size, unique, weights, threshold, bins, threads, progress
        As for `select_variables`, but by default every size. There may be 10^8 subsets at most.

    Returns
    -------
    iterator of SubsetScores
        By rising size.

    Examples
    --------
    >>> from olmcore.measures import list_subsets
    >>> [batch.columns.tolist() for batch in list_subsets([[0, 0], [0, 1], [0, 1]], 2)]
    [[[0, 1]]]
    """
    table = pack_table(*checked_states(samples, weights, threshold, bins), unique=unique)
    sizes = as_sizes(size, table.n_columns) or range(1, table.n_columns + 1)
    if (total := count_subsets(table.n_columns, sizes)) > MAX_LISTED:
        raise InputError(
            f"The {describe_count(table.n_columns, sizes)} are more than the {MAX_LISTED:,} that "
            "can be listed. Choose fewer columns or a smaller size."
        )
    refuse_endless(table, sizes)

    def batches() -> Iterator[SubsetScores]:
        wide, done = table.widened(), 0
        workers = affordable_threads(wide, resolve_threads(threads))
        for each in sizes:
            for columns, sums in every_subset(
                wide, each, workers, with_mapping=True, in_order=True
            ):
                resolution, relevance, mapping = entropies(wide, sums).T
                if table.singleton_share >= SINGLETON_SHARE:
                    mapping[:] = np.nan
                yield SubsetScores(
                    columns, resolution, relevance, mapping, sums[:, 3] / wide.n_samples
                )
                done += len(columns)
                if progress:
                    progress(done, total)

    return batches()
