"""Finding which rows of a table depend on each other, for every error, null and held-out set."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import require_same_order, row_weights
from olmcore._errors import InputError, argument
from olmcore._montecarlo.classes import find_classes, is_sorted
from olmcore._montecarlo.dependence import (
    FEWEST_ROWS,
    Array,
    Index,
    Series,
    Table,
    brief_memory,
    find_dependence,
    folded,
    standardised,
)
from olmcore._montecarlo.relatives import (
    copied_rows,
    multiplied_rows,
    related_sequences,
    row_keys,
)
from olmcore._montecarlo.splits import Split
from olmcore._montecarlo.units import FEWEST_UNITS, UNRELATED, Rows, are_counts, renumber, widening

__all__ = ["Rows", "Split", "arrange_rows", "number_groups", "widening"]

# A table that is shorter than this many memories cannot show its own error.
_FEWEST_MEMORIES = 30
_FAINT_MEMORIES = 201
_ORDERLESS = "The rows are sorted or counted, so they are taken as independent."


def arrange_rows(
    table: ArrayLike,
    *more_tables: ArrayLike,
    weights: ArrayLike | None = None,
    groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    aligned: bool = False,
    source: ArrayLike | None = None,
    threads: int | None = None,
) -> Rows:
    """Find which rows depend on each other, and so how they may be split, resampled and shuffled.

    Related sequences of an alignment stay together, and so do copies that chance cannot explain. If
    rows resemble earlier ones, at any distance, they stay in blocks, unless they were only sorted.

    Parameters
    ----------
    table, more_tables : array_like
        Bits, categories or real numbers, dense or sparse, with a row for each of the same samples.
    weights : array_like, optional
        Whole numbers count a row's observations, which a split may part, unless they look like
        the weights of classes. Others stay whole.
    groups : array_like or Rows, optional
        A label for each row, such as its subject or chain. Groups are taken to be independent of
        each other, and nothing is tested. An earlier result only takes these `weights`.
    independent : bool
        Take the rows to be independent, and test nothing.
    aligned : bool
        The table holds the codes of an alignment. Letters and proteins are recognised without it.
    source : array_like, optional
        What `table` was made from, by cutting real numbers or choosing sites. Copies and relatives
        are sought there.
    threads : int, optional
        All cores by default. The result does not depend on it.

    Returns
    -------
    Rows
        With a sentence that says what was found.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore import arrange_rows
    >>> noise = np.random.default_rng(0).normal(size=5000)
    >>> arrange_rows(noise).kind, arrange_rows(np.convolve(noise, np.ones(20))).kind
    ('independent', 'blocks')
    """
    tables = [_as_table(each) for each in (table, *more_tables)]
    n_rows = tables[0].shape[0]
    whole = tables[0] if source is None else _as_table(source)
    lengths = [each.shape[0] for each in (whole, *tables)] + [getattr(groups, "n_rows", n_rows)]
    if min(lengths) != max(lengths):
        raise InputError(f"Some tables have {min(lengths):,} rows, and others {max(lengths):,}.")
    require_same_order(table, weights=weights, groups=groups)
    mass = None if weights is None else row_weights(weights, n_rows)
    if isinstance(groups, Rows):
        if mass is None and groups.weights is not None:
            raise InputError("groups was arranged with weights, but the rows have none here.")
        return groups if mass is None else replace(groups, weights=mass)
    if groups is not None:
        if independent:
            raise InputError("Give groups or independent, not both.")
        families = number_groups(groups, n_rows)
        said = f"The rows of each of the {families.max() + 1:,} named groups stay together."
        doubt = "" if families.any() else "A single group cannot show its own error."
        return Rows("groups", said, n_rows, mass, families=families, doubt=doubt)
    if independent:
        return Rows("independent", "The rows were declared independent.", n_rows, mass)
    if related := related_sequences(whole, aligned, threads):
        families, identity = related
        said = (
            f"Sequences that are {identity:.0%} identical stay together, in {families.max() + 1:,} "
            "families."
        )
        alone = Rows("relatives", said, n_rows, mass, families=families)
        # An alignment that is sorted by clade or by score drifts, and its families suffice.
        return alone if (rows := _also_in_order(alone, tables)).doubt else rows
    is_counted = mass is not None and are_counts(mass)
    if (found := copied_rows([whole, *tables[1:]])) is not None:
        return _also_in_order(_with_copies(Rows("copies", "", n_rows, mass), found), tables)
    if mass is not None and is_counted and _are_distinct(tables):
        # The stays of a wide chain are distinct too. A list in some order would drift.
        if not _may_be_stays(tables, mass) or (rows := _in_order(Series(tables))).doubt:
            rows = Rows("independent", _ORDERLESS, n_rows)
    else:
        rows = _in_order(Series(tables))
    if rows.kind == "independent" and (is_counted or mass is None):
        found = multiplied_rows(tables[0], mass)
    return replace(rows if found is None else _with_copies(rows, found), weights=mass)


def _with_copies(rows: Rows, families: Index) -> Rows:
    count = families.max() + 1
    said = f"Exact copies of a row stay together, which leaves {count:,} distinct rows."
    return replace(rows, kind="copies", description=said, families=families)


def _also_in_order(rows: Rows, tables: list[Table]) -> Rows:
    """Put families into blocks, if a row from each resembles those before it."""
    families, places = rows.families, np.arange(rows.n_rows)
    assert families is not None

    def one_of_each(order: Index) -> Rows:
        chosen = order[np.unique(families[order], return_index=True)[1]]
        return _in_order(Series(tables, np.sort(chosen)))

    # The first rows of large families come early in any order. Rows taken at random do not, but
    # mix the classes of a sorted table whose copies were appended. So both must show dependence.
    for order in np.random.default_rng(0).permutation(places), places:
        if (among := one_of_each(order)).kind == "independent":
            return rows
    # Where the copies come first, only the last rows show that the table is sorted.
    if (last := one_of_each(places[::-1])).kind == "independent" and last.description != UNRELATED:
        return rows
    memory = max(among.memory, 1) * rows.n_rows / among.n_rows
    said = f"{_blocks_said(memory)} {rows.description}"
    return replace(rows, kind="blocks", description=said, memory=memory, doubt=among.doubt)


def _are_distinct(tables: list[Table]) -> bool:
    keys = np.column_stack([row_keys(folded(table)) for table in tables])
    return len(np.unique(keys, axis=0)) == len(keys)


def _may_be_stays(tables: list[Table], counts: Array) -> bool:
    """Tell rows whose neighbours are alike, and which chance would not repeat if they were free."""
    series, steps = Series(tables), np.diff(counts)
    if len(counts) < FEWEST_ROWS or (steps.any() and steps.min() * steps.max() >= 0):
        return False
    values = series.read(series.stretch())
    shares = (np.unique(column, return_counts=True)[1] / len(values) for column in values.T[:256])
    repeats = len(counts) ** 2 * math.prod(float(each @ each) for each in shares)
    return repeats < 1 and bool(brief_memory(standardised(values)))


def number_groups(groups: ArrayLike, n_rows: int, name: str = "groups") -> Index:
    """Return the number of each row's label, from 0."""
    names = np.asarray(groups)
    if names.shape != (n_rows,):
        raise InputError(
            f"{name} needs a label for each of the {n_rows:,} rows, but has shape {names.shape}."
        )
    if names.dtype.kind in "fO":
        missing = np.isin(names.astype(str), ("nan", "None", "<NA>", "NaT"))
        if missing.any():
            raise InputError(f"The label of row {missing.argmax() + 1:,} is missing from {name}.")
    return renumber(names.astype(str) if names.dtype == object else names)


def _as_table(table: Any) -> Table:
    array = table.tocsr() if hasattr(type(table), "tocsr") else np.asarray(table)
    if array.ndim == 0 or 0 in array.shape:
        raise InputError(f"A table needs rows and columns, but this has shape {array.shape}.")
    if not isinstance(array, np.ndarray):
        return array if array.has_sorted_indices else array.sorted_indices()
    if array.ndim == 1 and array.dtype.kind in "OU":
        words = array.astype(str)
        # Aligned sequences, given as one word each.
        if (lengths := np.char.str_len(words)).min() == lengths.max() >= 10:
            return words.astype(f"U{lengths[0]}").view("U1").reshape(len(words), -1)
    return array.reshape(len(array), -1)


def _blocks_said(memory: float) -> str:
    return (
        f"Rows resemble earlier ones, over about {math.ceil(memory):,} row{'s' * (memory > 1)}, so "
        "they stay in blocks, and nulls shift them in a circle."
    )


def _in_order(series: Series) -> Rows:
    """Arrange rows by what their order shows."""
    n_rows, found = series.n_rows, find_dependence(series)
    if not found.memory:
        return Rows("independent", UNRELATED, n_rows)
    if is_sorted(series):
        return Rows("independent", _ORDERLESS, n_rows)
    places, memory = np.arange(n_rows if found.period else 0), found.memory
    if found.period:
        places = np.argsort(places % found.period, kind="stable")
        series = Series(series.tables, places if series.order is None else series.order[places])
    starts, left = find_classes(series) or (None, math.inf)
    if starts is not None and left * (found.period or 1) < max(memory / 3, 1):
        if left and found.period:
            left *= found.period
            return Rows("blocks", _blocks_said(left), n_rows, memory=left)
        classes = np.searchsorted(starts, np.arange(n_rows), side="right")
        classes = classes[np.argsort(places)] if found.period else classes
        said = "The rows are sorted by class, and every split takes its share of each."
        if left:
            said += f" Inside them: {_blocks_said(left).lower()}"
        said += f" If the classes are subjects or sessions, give {argument('groups')}."
        return Rows("blocks" if left else "independent", said, n_rows, None, left, None, classes)
    if found.period >= FEWEST_UNITS:
        said = f"The rows come in turn from {found.period:,} chains, each of which stays together."
        return Rows("groups", said, n_rows, families=np.arange(n_rows) % found.period)
    plain = found.plain
    if found.period:
        along = find_dependence(series)
        memory, plain = max(memory, found.period * along.memory), found.period * along.plain
    doubt = (
        f"The rows drift, or depend on each other over much of the table (about {plain:,.0f} of "
        f"{n_rows:,} rows), so they cannot show their own error. Record for longer, name "
        f"their groups, or, if they were only sorted, give {argument('independent', True)}."
    ) * (n_rows < _FEWEST_MEMORIES * plain)
    # A faint drift in a corner of the table is not worth the noise of the fewest blocks.
    allowed = max(plain, min(memory, n_rows / _FAINT_MEMORIES), 1.0)
    return Rows("blocks", _blocks_said(memory), n_rows, memory=min(memory, allowed), doubt=doubt)
