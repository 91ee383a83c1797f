"""Columns of any two values, such as 1 and 2 or male and female, as bits."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument, listing
from olmcore.data._tables.cells import BINARY_WORDS, PLACEHOLDERS, is_named_like_counts, quote
from olmcore.data._tables.grid import MISSING, NUMBER, Grid
from olmcore.data._tables.levels import PLAIN, Levels, Value
from olmcore.data._tables.slips import stem
from olmcore.rbm._model.columns import training_order

Pair = tuple[Value, Value]

_BITS, _SPINS = (0, 1), (-1, 1)
# Words that would otherwise be 1, by coming later in the alphabet than their opposites.
_ZEROS = re.compile(
    r"(un|no(?!rth)).*|low|control|healthy|sell|reject(ed)?|oppose[d]?|loss|faux|wrong|dead|-"
)
_NEGATION = re.compile(r"\A(dis|in|un|not?)[\W_]?")


def recode_pairs(grid: Grid) -> tuple[Grid, list[Pair]]:
    """Turn each two-valued column into bits, and return the 0 and the 1 of every column."""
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
    taken: list[Pair] = [PLAIN] * len(tallies)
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
            taken[column] = pair
    marks = marks if marks is not None and marks.any() else None
    return replace(grid, numbers=numbers, marks=marks), taken


def describe_pairs(grid: Grid, pairs: list[Pair]) -> str:
    """Say which value is which."""
    recoded: dict[Pair, list[str]] = {}
    for column, pair in enumerate(pairs):
        if pair != PLAIN:
            recoded.setdefault(pair, []).append(grid.column_label(column))
    notes = [
        f"{_show(zero)} is 0 and {_show(one)} is 1 in "
        + ("every column" if len(labels) == len(pairs) else listing(labels))
        for (zero, one), labels in recoded.items()
    ]
    return "; ".join(["two values to a column", *notes])


def levels_of(grid: Grid, pairs: list[Pair]) -> Levels:
    """Return the record of these pairs, one for each column."""
    pairs = [PLAIN if pair == _SPINS else pair for pair in pairs]
    names = grid.names or [None] * len(pairs)
    levels = tuple((name, *pair) for name, pair in zip(names, pairs, strict=True))
    return levels if set(pairs) - {PLAIN} else ()


def pairs_for(levels: Levels, names: tuple[str, ...] | None, width: int) -> list[Pair]:
    """Return the pair that each column of another table had in `levels`, by name or by place."""
    if not levels:
        return [PLAIN] * width
    known = [name for name, _, _ in levels if name is not None]
    order = training_order(names, known or None) or range(width)
    if width != len(levels):
        raise InputError(
            f"has {width:,} columns, but the training data had {len(levels):,}. Read it as they "
            f"were: see {argument('columns')} and {argument('drop')}."
        )
    return [levels[place][1:] for place in np.argsort(order)]


def bits_of_pair(grid: Grid, column: int, pair: Pair, loose: bool) -> NDArray[np.bool_]:
    """Return where a column holds the second of `pair`, and refuse any value but those two."""
    if isinstance(pair[0], str) and not (grid.is_text or grid.names or grid.alphabet):
        # An array of numbers cannot hold the words, so generated rows have their bits.
        pair = PLAIN if grid.marks is None else pair
    zero, one = (_holds(grid, column, value, loose) for value in pair)
    other = ~(zero | one) & (grid.marks is None or grid.marks[:, column] != MISSING)
    if other.any():
        row = int(other.argmax())
        cell = quote(grid.alphabet[grid.numbers[row, column]]) if grid.alphabet else "{cell}"
        raise grid.error(
            row,
            column,
            f"{cell} is neither {_show(pair[0])} nor {_show(pair[1])}, which were 0 and 1 in "
            f"training. Write the column as it was then, or if all the cells are bits already, "
            f"give {argument('threshold', 0.5)}.",
        )
    return one


def refuse_new_pairs(grid: Grid, levels: Levels) -> None:
    """Refuse two values in a column where training, as far as is known, had plain bits."""
    for column, (_, zero, one) in enumerate(levels):
        if (zero, one) != PLAIN:
            raise InputError(
                f"{grid.name}, {grid.column_label(column)}: nothing from training says which of "
                f"{_show(zero)} and {_show(one)} is 1. Write them as 0 and 1, or give "
                + f"{argument('threshold')}, or " * (not isinstance(zero, str))
                + f"{argument('drop', grid.number_of(column))} if the column is extra."
            )


def require_same_levels(
    own: Levels | None, names: tuple[str, ...] | None, trained: Levels | None, width: int
) -> None:
    """Refuse a table that was read on its own, if its bits mean other values than in training."""
    if own is None:
        return
    both = zip(pairs_for(own, None, width), pairs_for(trained or (), names, width), strict=True)
    for column, (found, wanted) in enumerate(both):
        if found != wanted:
            raise InputError(
                f"Column {quote(names[column]) if names else column + 1} was read as "
                f"{' or '.join(map(_show, found))}, but in training as "
                f"{' or '.join(map(_show, wanted))}. Write it as 0 and 1 in both files, or give "
                "both a threshold."
            )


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


def _holds(grid: Grid, column: int, value: Value, loose: bool = False) -> NDArray[np.bool_]:
    marks = np.full(len(grid.numbers), NUMBER) if grid.marks is None else grid.marks[:, column]
    if grid.alphabet:
        letters = np.array([letter == value for letter in grid.alphabet])
        return (marks == NUMBER) & letters.take(grid.numbers[:, column], mode="clip")
    if isinstance(value, str):
        spelt = stem if loose else str
        return np.isin(marks, [k for k, x in enumerate(grid.words) if spelt(x) == spelt(value)])
    return (grid.numbers[:, column] == value) & (marks == NUMBER)


def _in_order(*values: Value) -> Pair:
    def rank(value: Value) -> tuple[tuple[bool, bool], Value, Value]:
        word = value.casefold() if isinstance(value, str) else ""
        negates = _NEGATION.sub("", word) in {str(x).casefold() for x in values} - {word}
        return (not (word and negates), not _ZEROS.fullmatch(word)), word or value, value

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
