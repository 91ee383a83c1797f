"""Columns of any two values, such as 1 and 2 or male and female, as bits."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import argument, listing
from olmcore.data._tables.cells import BINARY_WORDS, PLACEHOLDERS, is_named_like_counts, quote
from olmcore.data._tables.grid import NUMBER, Grid

Value = float | str
Pair = tuple[Value, Value]

_BITS, _SPINS = (0, 1), (-1, 1)
# Words that would otherwise be 1, by coming later in the alphabet than their opposites.
_ZEROS = re.compile(
    r"(dis|in|un|no).*|low|control|healthy|sell|reject(ed)?|oppose[d]?|loss|faux|wrong|dead|-"
)


def recode_pairs(grid: Grid) -> Grid:
    """Turn each two-valued column into bits, and note which value is which."""
    tallies = [_tally(grid, column) for column in range(len(grid.columns))]
    pooled: dict[Pair, Counter[Value]] = {}
    for tally in tallies:
        if len(tally) == 2 and len({isinstance(value, str) for value in tally}) == 1:
            pooled.setdefault(_in_order(*tally), Counter()).update(tally)
    pairs = [pair for pair, tally in pooled.items() if _is_meant(tally)]
    pairs.sort(key=lambda pair: -pooled[pair].total())
    own = _SPINS if _SPINS in pairs and _BITS not in pairs else _BITS
    numbers = grid.numbers.astype(np.result_type(grid.numbers, np.int8))
    marks = None if grid.marks is None else grid.marks.copy()
    recoded: dict[Pair, list[str]] = {}
    for column, tally in enumerate(tallies):
        # A constant column follows the commonest pair that has its value.
        pair = next((pair for pair in pairs if tally.keys() <= set(pair)), None)
        if (
            pair
            and grid.names
            and is_named_like_counts(grid.names[column])
            and not isinstance(pair[0], str)
        ):
            continue  # Counts may happen to have two values.
        if pair is None:
            _refuse_third_value(grid, column, tally)
        elif pair != own:
            numbers[:, column] = np.where(_holds(grid, column, pair[1]), own[1], own[0])
            if marks is not None:
                marks[:, column] = NUMBER
            recoded.setdefault(pair, []).append(grid.column_label(column))
    notes = [
        f"{_show(zero)} is 0 and {_show(one)} is 1 in "
        + ("every column" if len(labels) == len(tallies) else listing(labels))
        for (zero, one), labels in recoded.items()
    ]
    marks = marks if marks is not None and marks.any() else None
    return replace(grid, numbers=numbers, marks=marks, notes=[*grid.notes, *notes])


def _tally(grid: Grid, column: int) -> Counter[Value]:
    numbers, tally = grid.numbers[:, column], Counter[Value]()
    if grid.marks is not None:
        marks = grid.marks[:, column]
        numbers = numbers[marks == NUMBER]
        for mark, times in zip(*np.unique(marks[marks != NUMBER], return_counts=True), strict=True):
            tally[grid.words[mark]] = int(times)
    values, counts = np.unique(numbers, return_counts=True)
    # Of many values, the commonest few show as well as all that the column is not binary.
    for k in np.argsort(-counts, kind="stable")[:10]:
        tally[values[k].item()] = int(counts[k])
    return tally


def _holds(grid: Grid, column: int, value: Value) -> NDArray[np.bool_]:
    marks = NUMBER if grid.marks is None else grid.marks[:, column]
    if isinstance(value, str):
        return np.equal(marks, grid.words.index(value))
    return (grid.numbers[:, column] == value) & (marks == NUMBER)


def _in_order(*values: Value) -> Pair:
    def rank(value: Value) -> tuple[bool, Value, Value]:
        word = value.casefold() if isinstance(value, str) else ""
        return not _ZEROS.fullmatch(word), word or value, value

    zero, one = sorted(values, key=rank)
    return zero, one


def _is_meant(tally: Counter[Value]) -> bool:
    """Tell two values from one and a slip or a placeholder, and from too few rows to repeat."""
    words = [value.casefold() for value in tally if isinstance(value, str)]
    if any(word in PLACEHOLDERS for word in words) and set(words) != {"+", "-"}:
        return False
    if any(not isinstance(value, str) and not np.isfinite(value) for value in tally):
        return False
    may_be_rare = bool(words) and not any(word in BINARY_WORDS for word in words)
    return (max if may_be_rare else min)(tally.values()) > 1


def _refuse_third_value(grid: Grid, column: int, tally: Counter[Value]) -> None:
    """Name the odd cell of a column that is otherwise of two values, where those are not bits."""
    if len(tally) not in (3, 4):
        return
    (first, _), (second, n_second), *_, (odd, n_odd) = tally.most_common()
    if 2 * n_odd < n_second and not {first, second} <= {*_BITS, *_SPINS}:
        raise grid.error(
            int(_holds(grid, column, odd).argmax()),
            column,
            f"{{cell}} is not binary, as {_show(first)} and {_show(second)} are. Correct it, name "
            f"it in {argument('missing_codes')}, or give {argument('drop', grid.number_of(column))}"
            + ("." if isinstance(odd, str) else f" or {argument('threshold')}."),
        )


def _show(value: Value) -> str:
    return quote(value if isinstance(value, str) else f"{value:.15g}")
