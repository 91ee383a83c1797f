"""Families of rows that must stay together: related sequences, and copies of a row."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo._kernels import _identity
from olmcore._montecarlo.dependence import Index, Table, as_numbers, folded
from olmcore._montecarlo.numbering import dense, numbering_columns
from olmcore._montecarlo.splits import ranks
from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore._storage.mapped import in_turn

_IDENTITIES = 0.8, 0.9, 0.95
# Letters compared in one call of the kernel: a fraction of a second.
_WORK_PER_TASK = 2**30
_SAMPLE, _CELLS_AT_ONCE, _MOST_KEYED = 2**10, 2**17, 2**24
# Proteins have 20 letters and a gap. With more values than the second, cells are measurements.
_FEWEST_LETTERS, _MOST_LETTERS = 16, 32
# A family with a larger share of the rows is a class of the data, which a model should learn.
_LARGEST_FAMILY, _MOST_COPIES = 0.025, 0.1
# A value that no other row has counts as seen this often.
_UNSEEN = 0.05
_FEWEST_IN_A_SPIKE = 20


def count_relatives(codes: NDArray[np.uint8], identity: float, threads: int | None) -> Index:
    """Count for each row those that agree with it in this share of the columns, itself included."""
    return np.concatenate(list(_compare(codes, identity, threads, link=False)))


def related_sequences(
    table: Table, aligned: bool, threads: int | None
) -> tuple[Index, float] | None:
    """Return each sequence's family, in which a chain of relatives joins any two, or None.

    Also returns the identity of relatives, which is raised while chance explains them.
    """
    if (codes := _letters(table, aligned)) is None:
        return None
    for identity in _IDENTITIES:
        if (fewest := 2 * _pairs_by_chance(codes, identity)) >= len(codes):
            continue
        families = np.arange(len(codes))
        for roots in _compare(codes, identity, threads, link=True):
            families = _join(families, roots)
        n_joined = np.count_nonzero(families != np.arange(len(codes)))
        if not n_joined or n_joined >= fewest:
            found = _if_small(families, _LARGEST_FAMILY)
            return None if found is None else (found, identity)
    return None


def _pairs_by_chance(codes: NDArray[np.uint8], identity: float) -> float:
    """Return how many pairs of rows would seem related, were the columns independent."""
    n_rows, n_sites = codes.shape
    misses = np.eye(1, n_sites - _fewest_matches(identity, n_sites) + 1)[0]
    for column in codes[:: -(-n_rows // _SAMPLE)].T:
        match = np.square(np.bincount(column) / len(column)).sum()
        misses = np.convolve(misses, [match, 1 - match])[:-1]
    return float(misses.sum()) * math.comb(n_rows, 2)


def _fewest_matches(identity: float, n_sites: int) -> int:
    # 0.7 x 10 is a little over 7 in floating point.
    return math.ceil(round(identity * n_sites, 9))


def copied_rows(tables: Sequence[Table]) -> Index | None:
    """Return each row's family, in which rows are equal in some real-valued table, or None."""
    families = None
    # One column cannot show whether chance repeats its values, but two that repeat together can.
    if len(tables) > 1 and all(each.shape[1] == 1 and each.dtype.kind in "iuf" for each in tables):
        joined = np.hstack(list(map(dense, tables)))
        counts = [len(np.unique(each)) for each in (row_keys(joined), *joined.T)]
        tables = [joined] * (counts[0] < 1.2 * min(counts))
    for table in tables:
        if (found := _copies(table)) is not None:
            families = found if families is None else _join(families, found)
    return None if families is None else _if_small(families, _MOST_COPIES)


def multiplied_rows(table: Table, counts: NDArray[np.float64] | None) -> Index | None:
    """Return each row's family, if someone has repeated or counted rows some fixed number of times.

    Among independent draws, k! times the number of rows that occur k times is log-convex in k.
    Weighting a class by 5 leaves a spike at 5 instead.
    """
    if (n_rows := table.shape[0]) < 50:
        return None
    table = folded(table)
    times = _repeats(table) if counts is None else counts.astype(np.int64)
    seen = Counter(
        dict(zip(*(x.tolist() for x in np.unique(times, return_counts=True)), strict=True))
    )
    if counts is None:
        seen += Counter({1: n_rows - int(times.sum())})
    # The rarest rows may have been left out, so the lowest count is set against the next alone.
    below = {k: seen[k - 1] if k > min(seen) else 2 * m for k, m in seen.items()}
    smooth = {k: math.sqrt(6 * (below[k] + 3) * (seen[k + 1] + 3)) for k in seen}
    spikes = [k for k, m in seen.items() if k > 1 and m > max(smooth[k], _FEWEST_IN_A_SPIKE)]
    much = (n_rows if counts is None else counts.sum()) / 10
    if sum(k * seen[k] for k in spikes) <= much:
        return None
    # Frequencies that were all scaled have spikes too, but many, or heavier rows beyond them.
    if counts is not None and (len(spikes) > 5 or counts[counts > max(spikes)].sum() > much):
        return None
    keys = row_keys(table) if counts is None else np.arange(n_rows)
    _, first, family = np.unique(keys, return_index=True, return_inverse=True)
    # A list of most of the possible states may have any counts.
    sample = as_numbers(table, np.arange(table.shape[1]), first[:: -(-len(first) // _SAMPLE)])
    if math.prod(len(np.unique(column)) for column in sample.T) < 100 * len(first):
        return None
    # A row that chance has also repeated makes several families.
    turns = ranks(family) // max(spikes)
    return np.unique(first[family] + n_rows * turns, return_inverse=True)[1]


def row_keys(table: Table, columns: Index | None = None) -> NDArray[np.uint64]:
    """Return a number for each row, which only equal rows share."""
    count, width = table.shape
    columns = np.arange(width) if columns is None else columns
    factors = np.random.default_rng(0).integers(2**64, size=2 * width, dtype=np.uint64)
    keys, step = np.empty(count, np.uint64), max(1, _CELLS_AT_ONCE // width)
    for start in range(0, count, step):
        cells = as_numbers(table, columns, np.arange(start, min(start + step, count)))
        # Adding 0 turns -0.0 into 0.0. The cells' bytes are then hashed, four at a time if even.
        words = np.add(cells, 0, order="C").view(
            np.uint32 if cells[0].nbytes % 4 == 0 else np.uint16
        )
        keys[start : start + step] = np.einsum("ij,j->i", words, factors[: words.shape[1]])
    return keys


def _repeats(table: Table) -> Index:
    """Return how often each repeated row occurs, in a fifth of the memory of `numpy.unique`."""
    keys = row_keys(table)
    keys.sort()
    edges = np.flatnonzero(np.diff(keys[1:] == keys[:-1], prepend=False, append=False))
    return edges[1::2] - edges[::2] + 1


def _compare(
    codes: NDArray[np.uint8], identity: float, threads: int | None, link: bool
) -> Iterator[Index]:
    n_rows, n_sites = codes.shape
    fewest = _fewest_matches(identity, n_sites)
    path, columns = cpu.path_index(), _identity.as_columns(codes)
    step = max(1, _WORK_PER_TASK // codes.size)

    def compare(first: int) -> Index:
        last = min(first + step, n_rows)
        return _identity.compare(path, columns, n_rows, first, last, fewest, link)

    return ordered_map(compare, range(0, n_rows, step), threads)


def _sample(table: Table) -> NDArray[Any]:
    if not isinstance(table, np.ndarray):
        return np.asarray(table.data[:: 1 + table.nnz // _SAMPLE**2, None])
    parts = np.array_split(table[:: -(-len(table) // _SAMPLE)], 16)
    return np.concatenate([part.copy() for part in in_turn(parts)])


def _letters(table: Table, aligned: bool) -> NDArray[np.uint8] | None:
    """Return the table as codes if it is an alignment."""
    if not isinstance(table, np.ndarray) or table.shape[1] < 10:
        return None
    if not aligned:
        sample = _sample(table)[:, :256]
        letters, counts = np.unique(
            sample.astype(str) if sample.dtype.kind == "O" else sample, return_counts=True
        )
        if letters.dtype.kind in "SU":
            counts[np.isin(letters.astype(str), [*"-.?"])] = 0
            usual = set(letters[counts > counts.sum() / 50].astype(str))
            # A short table of a few other letters is a survey.
            fewest = 3 if usual <= set("ACGTUNacgtun") else 4 if sample.shape[1] >= 30 else 8
            aligned = len(usual) >= fewest and bool((np.char.str_len(letters) == 1).all())
        elif letters.dtype.kind in "iu":
            is_varied = counts.max() < counts.sum() / 2
            aligned = is_varied and _FEWEST_LETTERS <= len(letters) <= _MOST_LETTERS
    if not aligned:
        return None
    if table.dtype.kind in "biuf":
        return table.astype(np.uint8)
    return table.astype("U1").view(np.uint32).astype(np.uint8)


def _copies(table: Table) -> Index | None:
    """Return the first copy of each row, if equal rows are far too many to be chance."""
    sample = _sample(table)
    if sample.dtype.kind not in "iuf" or len(np.unique(sample[:, :256])) <= _MOST_LETTERS:
        return None
    table = folded(table)
    columns = np.setdiff1d(np.arange(table.shape[1]), numbering_columns(table))
    if len(columns) < 2:
        return None
    _, first, family, sizes = np.unique(
        row_keys(table, columns), return_index=True, return_inverse=True, return_counts=True
    )
    if (n_rows := table.shape[0]) == len(first):
        return None
    # How often each distinct row would recur by chance, going by the other rows' cells.
    expected = np.full(len(first), float(n_rows))
    for column in columns[:: -(-len(columns) // max(64, _MOST_KEYED // n_rows))]:
        cells = as_numbers(table, column[None], first)[:, 0]
        value = np.unique(cells, return_inverse=True)[1]
        counts = np.bincount(value, sizes)
        # Silent, clipped or missing cells come together, and say nothing of copying.
        usual = [0, len(counts) - 1, int(np.bincount(value).argmax())]
        is_usual = np.isin(value, usual) | (cells == 0)
        expected *= np.where(is_usual, 1, (counts[value] - sizes + _UNSEEN) / n_rows)
    is_unlikely = expected < 2 * _UNSEEN
    if (sizes - 1)[is_unlikely].sum() <= max(3 * expected[is_unlikely].sum(), n_rows / 100):
        return None
    return np.where(is_unlikely[family], first[family], np.arange(n_rows))


def _join(one: Index, other: Index) -> Index:
    """Return the least row of each row's family, given two rows of that family for each."""
    roots = np.arange(len(one))
    while True:
        least = np.minimum(roots, np.minimum(roots[one], roots[other]))
        lowered = least.copy()
        for each in (roots, roots[one], roots[other]):
            np.minimum.at(lowered, each, least)
        if np.array_equal(lowered := lowered[lowered], roots):
            return roots
        roots = lowered


def _if_small(families: Index, share: float) -> Index | None:
    """Return the families numbered from 0, if the small ones have enough rows to hold out."""
    _, numbers, sizes = np.unique(families, return_inverse=True, return_counts=True)
    is_small = sizes <= max(share * len(families), min(25, len(families) / 10))
    return numbers if sizes.max() > 1 and sizes[is_small].sum() >= len(families) / 4 else None
