"""Random relatives of a sample: copies with shuffled columns, and halves."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._montecarlo.rows import Rows
from olmcore.measures._inputs import Counts
from olmcore.measures._null import count_ones, shuffle_columns, shuffled_bits
from olmcore.measures._packed import PackedTable, number_letters, pack_letters, pack_table
from olmcore.measures._sample import SampleRelevance, count_states
from olmcore.measures._states import States, each_column, is_sparse, number_states

# Each frequency k, and the number m_k of states that have it.
Repeats = tuple[Counts, Counts]
Draw = Callable[[np.random.Generator], Repeats]

Copy = Callable[[np.random.Generator], PackedTable]

_MAX_SPELT_OUT = 2**31


def spell_out(states: States, counts: Counts | None) -> States:
    """Return each row as often as it was seen."""
    if counts is None:
        return states
    widths = np.diff(states.indptr) + 1 if is_sparse(states) else math.prod(states.shape[1:])
    if ((counts - 1) * widths).sum() > _MAX_SPELT_OUT:
        raise InputError(f"The {counts.sum():,} counted rows are too many to shuffle for a null.")
    if is_sparse(states):
        return states[np.repeat(np.arange(len(counts)), counts)]
    return states.repeat(counts, axis=0)


def shifter(states: States, counts: Counts | None, rows: Rows) -> Copy:
    """Draw copies of dependent rows, in which each column is moved on its own as `rows` allows."""
    states, rows = spell_out(states, counts), rows.spelt_out()
    columns = [number_letters(column) for column in each_column(states)]
    return lambda rng: pack_letters((column[rows.shuffle(rng)] for column in columns), None)


def copiers(
    table: PackedTable,
    states: States,
    counts: Counts | None,
    rows: Rows | None,
    *,
    unique: bool,
    with_null: bool,
) -> tuple[Copy, Copy]:
    """Return what draws shuffled copies of the packed `states`, and what draws halves."""
    if rows is None or rows.kind == "independent":
        return table.shuffled, table.half
    if rows.n_units < 2:
        raise InputError("A single group has no halves and no null. Name more groups, or none.")
    if unique:
        seen = np.flatnonzero(np.ones(rows.n_rows) if counts is None else counts)
        first = np.sort(seen[np.unique(number_states(states)[seen], return_index=True)[1]])
        states, counts, rows = states[first], None, replace(rows.take(first), weights=None)

    def half(rng: np.random.Generator) -> PackedTable:
        return pack_table(states, rows.half(rng) * (1 if counts is None else counts), unique=False)

    return shifter(states, counts, rows) if with_null else table.shuffled, half


def shuffler(states: States, counts: Counts | None, rows: Rows) -> Draw:
    """Draw copies with each column moved on its own."""
    if rows.kind != "independent":
        shifted = shifter(states, counts, rows)
        return lambda rng: _repeats(shifted(rng).weights)
    states = spell_out(states, counts)
    ones = None if is_sparse(states) else count_ones(states)

    def draw(rng: np.random.Generator) -> Repeats:
        if ones is None:
            result = count_states(shuffle_columns(states, rng, keep_sparse=True))
        else:
            result = count_states(shuffled_bits(ones, len(states), rng))
        return result.frequencies, result.multiplicities

    return draw


def halver(counts: SampleRelevance) -> Draw:
    """Draw how often each state is in a random half, which needs only k and m_k, not the rows."""
    repeated = counts.frequencies > 1
    sizes = np.repeat(counts.frequencies[repeated], counts.multiplicities[repeated])
    # A singleton that is drawn stays one, so they can share an urn.
    urns = np.append(sizes, counts.n_samples - sizes.sum())

    def draw(rng: np.random.Generator) -> Repeats:
        drawn = rng.multivariate_hypergeometric(urns, counts.n_samples // 2)
        return _repeats(drawn[:-1], drawn[-1])

    return draw


def row_halver(numbers: NDArray[np.intp], counts: Counts | None, rows: Rows) -> Draw:
    """Draw halves of the rows, so that equal generators take the same rows of different samples."""
    n_rows = len(numbers)

    def draw(rng: np.random.Generator) -> Repeats:
        if rows.kind != "independent":
            seen = rows.half(rng) * (1 if counts is None else counts)
            return _repeats(np.bincount(numbers, seen).astype(np.int64))
        if counts is None:
            taken = shuffled_bits(np.array([n_rows // 2]), n_rows, rng)[:, 0].view(np.bool_)
            return _repeats(np.bincount(numbers.compress(taken)))
        drawn = rng.multivariate_hypergeometric(counts, int(counts.sum()) // 2)
        return _repeats(np.bincount(numbers, drawn).astype(np.int64))

    return draw


def _repeats(seen: NDArray[Any], n_singletons: int = 0) -> Repeats:
    """Return k and m_k of states that were `seen` so often, and some more seen once."""
    frequencies, multiplicities = np.unique(np.append(seen[seen > 1], 1), return_counts=True)
    multiplicities[0] = n_singletons + np.count_nonzero(seen == 1)
    return frequencies[multiplicities > 0].astype(np.int64), multiplicities[multiplicities > 0]
