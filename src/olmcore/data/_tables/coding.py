"""From a grid to bits, states or numbers: missing cells, binary codings, thresholds and bins."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument, blaming, require_integer
from olmcore.data._tables.cells import BINARY_WORDS, count
from olmcore.data._tables.grid import (
    EXACT_INTEGERS,
    FIRST_WORD,
    MISSING,
    NUMBER,
    Grid,
    first_cell,
    integer_type,
)
from olmcore.data._tables.levels import PLAIN, Levels
from olmcore.data._tables.request import Missing
from olmcore.data._tables.slips import refuse_stray_words
from olmcore.data._tables.two_valued import (
    bits_of_pair,
    describe_pairs,
    levels_of,
    pairs_for,
    recode_pairs,
    refuse_new_pairs,
)

# What a kept cell becomes: a value of its own, NaN, the 0 of a column of ticks, or nothing.
Gap = Literal["value", "nan", "tick", "none"]
Bins = int | Sequence[float] | None

_MAX_BINS = 2**16
# In fewer rows, a column of bits may well lack one of its values.
_FEWEST_TICKED = 20


class Coded(NamedTuple):
    """Values, the words that describe their coding, and any numbers that they were cut from."""

    values: NDArray[Any]
    coding: str
    levels: Levels | None = None
    uncut: NDArray[Any] | None = None


def settle_missing(grid: Grid, missing: Missing, *, gap: Gap = "value") -> Grid:
    """Refuse missing cells, drop their rows, or leave them marked."""
    if missing not in ("error", "drop", "keep", "mask"):
        raise InputError(f"missing must be 'error', 'drop', 'keep' or 'mask', not {missing!r}.")
    if grid.marks is None or not (gaps := grid.marks == MISSING).any():
        return grid
    total = count(int(gaps.sum()), "missing cell")
    ticks = None
    if gap == "tick":
        # A column may be ticked throughout.
        words = np.setdiff1d(grid.marks[:, gaps.any(axis=0)], [NUMBER])
        is_full = (grid.marks == grid.marks[0]).all(axis=0) & np.isin(grid.marks[0], words)
        ticks = as_ticks(grid, np.flatnonzero(gaps.any(axis=0) | is_full).tolist())
    is_usual = np.count_nonzero(gaps.any(axis=0)) >= max(2, gaps.shape[1] / 2)
    if ticks and missing == "mask" and is_usual and len(gaps) >= _FEWEST_TICKED:
        raise InputError(
            f"{grid.name}: the columns with empty cells have only one other value, like ticks. "
            f"Give {argument('missing', 'keep')} to read those cells as 0, or "
            f"{argument('drop')} the columns."
        )
    if missing == "mask" or (missing == "keep" and gap in ("value", "nan")):
        return replace(grid, notes=[*grid.notes, f"{total} kept"])
    if ticks and missing == "keep":
        return ticks
    kept = np.flatnonzero(~gaps.any(axis=1))
    n_dropped = len(gaps) - len(kept)
    if missing != "drop":
        other = "; bits have no third value to keep them as" if gap != "nan" else ""
        if gap == "value" or ticks:
            other = f", or {argument('missing', 'keep')}" + " to read them as 0" * bool(ticks)
        raise InputError(
            f"{grid.name}: {total} in {count(n_dropped, 'row')}, the first at "
            f"{grid.place(*first_cell(gaps))}. Give {argument('missing', 'drop')} to leave those "
            f"rows out{other}."
        )
    if not kept.size:
        raise InputError(
            f"{grid.name}: every row has a missing cell, most of them in "
            f"{grid.column_label(int(gaps.sum(axis=0).argmax()))}. Leave it out with "
            f"{argument('drop')}."
        )
    marks = grid.marks[kept]
    left = np.ones(len(gaps), bool) if grid.kept is None else grid.kept.copy()
    left[np.flatnonzero(left)] = ~gaps.any(axis=1)
    return replace(
        grid,
        numbers=grid.numbers[kept],
        all_sites=None if grid.all_sites is None else grid.all_sites[kept],
        kept=left,
        marks=marks if marks.any() else None,
        row_names=grid.row_names and tuple(grid.row_names[row] for row in kept),
        lines=kept + 1 if grid.lines is None else grid.lines[kept],
        notes=[*grid.notes, f"{count(n_dropped, 'row')} with missing cells dropped"],
    )


def as_ticks(grid: Grid, columns: Sequence[int]) -> Grid | None:
    """Read columns that hold one value or nothing as 1 and 0. None if any holds more, or a no."""
    assert grid.marks is not None
    numbers, marks = grid.numbers.copy(), grid.marks.copy()
    for column in columns:
        ticked = marks[:, column] != MISSING
        words = {grid.words[mark].casefold() for mark in np.unique(marks[ticked, column])} - {""}
        values = set(numbers[marks[:, column] == NUMBER, column].tolist())
        is_no = any(BINARY_WORDS.get(word, ("", 1))[1] == 0 for word in words) or values & {0, -1}
        if len(words) + len(values) > 1 or is_no:
            return None
        numbers[:, column], marks[:, column] = ticked, NUMBER
    notes = [*grid.notes, f"{count(len(columns), 'column')} of ticks, 0 where there is none"]
    return replace(grid, numbers=numbers, marks=marks if marks.any() else None, notes=notes)


def as_cells(grid: Grid) -> Coded:
    """Return the numbers if there is nothing else, or else objects: number, str or None."""
    if grid.alphabet:
        letters = np.array(list(grid.alphabet), object)[grid.numbers]
        if grid.marks is not None:
            letters[grid.marks == MISSING] = None
        return Coded(letters, "letters")
    if grid.marks is None:
        return Coded(grid.numbers, "numbers")
    cells = grid.numbers.astype(object)
    marked = grid.marks != NUMBER
    cells[marked] = np.array([None, None, *grid.words[FIRST_WORD:]], object)[grid.marks[marked]]
    return Coded(cells, "numbers and words")


def as_numbers(grid: Grid) -> Coded:
    """Return float64, with NaN for kept missing cells. y/n and true/false count as 1 and 0."""
    grid, codings = _without_words(grid)
    values = grid.cast(np.float64)
    if grid.marks is not None:
        values = np.where(grid.marks == MISSING, np.nan, values)
    return Coded(values, " and ".join(codings))


def as_bits(grid: Grid, threshold: float | None) -> Coded:
    """Return uint8 0/1, with 0 for a missing cell."""
    if grid.marks is not None and (gaps := grid.marks == MISSING).any():
        # A stand-in from its own column leaves the column's coding as it is.
        first = gaps.argmin(axis=0), np.arange(gaps.shape[1])
        numbers = np.where(gaps, np.nan_to_num(grid.numbers[first]), grid.numbers)
        marks = np.where(gaps, grid.marks[first], grid.marks) * ~gaps.all(axis=0)
        filled = replace(grid, numbers=numbers, marks=marks if marks.any() else None)
        whole = as_bits(filled, threshold)
        return whole._replace(values=whole.values * ~gaps)
    if threshold is not None:
        return _cut(grid, threshold, None)
    if grid.alphabet and len(grid.alphabet) == 2:
        off, on = ("-", "+") if grid.alphabet == "+-" else tuple(grid.alphabet)
        bits = (grid.numbers == grid.alphabet.index(on)).view(np.uint8)
        return Coded(
            bits, f"{off} as 0 and {on} as 1", levels_of(grid, [(off, on)] * bits.shape[1])
        )
    _refuse_letters(grid)
    grid, codings = _binary_words_to_numbers(grid)
    if grid.marks is None and (coded := _binary_numbers(grid, codings)):
        return coded._replace(levels=())
    recoded, pairs = recode_pairs(grid)
    grid, _ = _without_words(
        recoded, "is not 0/1, +-1, y/n, true/false or one of two values", numerals=False
    )
    if coded := _binary_numbers(grid, codings):
        return Coded(coded.values, describe_pairs(grid, pairs), levels_of(grid, pairs))
    if cell := grid.find_number(lambda x: (x != 0) & (x != 1) & (x != -1)):
        raise grid.error(
            *cell,
            f"{{cell}} is not binary. Correct it, give {argument('threshold')}, or "
            f"{argument('drop')} the column.",
        )
    zero, minus = grid.find_number(lambda x: x == 0), grid.find_number(lambda x: x == -1)
    assert zero and minus
    raise grid.error(
        *max(zero, minus),
        f"{{cell}} does not go with {grid.place(*min(zero, minus))}: binary data are 0/1 or +-1, "
        f"not both. Use one coding, or give {argument('threshold')}.",
    )


def as_known_bits(grid: Grid, levels: Levels, *, loose: bool) -> Coded:
    """Do as `as_bits`, but give each value the bit that it had in `levels`."""
    with blaming(grid.name):
        pairs = pairs_for(levels, grid.names, len(grid.columns))
    bits = np.zeros(grid.numbers.shape, np.uint8)
    if plain := [column for column, pair in enumerate(pairs) if pair == PLAIN]:
        part = grid.take(plain) if levels else grid
        coded = as_bits(part, None)
        refuse_new_pairs(part, coded.levels or ())
        if not levels:
            return coded
        bits[:, plain] = coded.values
    for column, pair in enumerate(pairs):
        if pair != PLAIN:
            bits[:, column] = bits_of_pair(grid, column, pair, loose)
    return Coded(bits, f"as in training, {describe_pairs(grid, pairs)}", levels_of(grid, pairs))


def as_states(grid: Grid, threshold: float | None, bins: Bins, *, lenient: bool) -> Coded:
    """Return small integers that are equal, within a column, exactly where the cells are."""
    if threshold is not None or bins is not None:
        return _cut(grid, threshold, bins)
    if grid.alphabet:
        codes = grid.numbers
        if grid.marks is not None:
            codes = np.where(grid.marks == MISSING, np.uint8(len(grid.alphabet)), codes)
        return Coded(codes, f"letters {grid.alphabet}")
    if grid.numbers.dtype.kind == "f":
        _refuse_infinity(grid)
        if cell := grid.find_number(lambda x: x != np.floor(x)):
            raise grid.error(
                *cell,
                f"{{cell}} is a real number, not a state. Give {argument('threshold')} or "
                f"{argument('bins')}.",
            )
        if cell := grid.find_number(lambda x: np.abs(x) >= np.float64(EXACT_INTEGERS)):
            raise grid.error(
                *cell, "{cell} is too large to have kept its digits. Save it as an integer or text."
            )
    if grid.marks is not None and not lenient:
        refuse_stray_words(grid, takes_codes=True)
    grid, codings = _binary_words_to_numbers(grid)
    if grid.marks is None:
        if coded := _binary_numbers(grid, codings):
            return coded
        return Coded(grid.cast(integer_type(*grid.extremes() or (0, 0))), " and ".join(codings))
    plain = grid.marks == NUMBER
    levels, ranks = np.unique(grid.numbers[plain], return_inverse=True)
    codes = grid.marks.astype(integer_type(0, len(levels) + len(grid.words)))
    codes += codes.dtype.type(max(len(levels) - MISSING, 0))
    codes[plain] = ranks
    if np.any(grid.marks >= FIRST_WORD):
        codings.append("words")
    return Coded(codes, " and ".join(codings) or "no values")


def _binary_numbers(grid: Grid, codings: list[str]) -> Coded | None:
    """Return bits if the numbers, which are all that the grid holds, are 0/1 or +-1."""
    low, high = grid.extremes() or (0, 0)
    if low < -1 or high > 1:
        return None
    if grid.numbers.dtype.kind == "f" and grid.find_number(lambda x: x != np.floor(x)):
        return None
    if low < 0 and grid.find_number(lambda x: x == 0):
        return None
    coding = " and ".join(codings).replace("integers", "0/1" if low >= 0 else "+-1")
    bits = grid.cast(np.uint8) if low >= 0 else grid.convert(lambda x: x > 0, np.uint8)
    return Coded(bits, coding)


def _binary_words_to_numbers(grid: Grid, *, spins: bool = True) -> tuple[Grid, list[str]]:
    """Turn each column that is all y/n or all true/false into numbers, and list the codings.

    Columns are judged whole, since N, Y, T and F are also four of the amino acids. With
    `spins`, no is -1 in a table whose numbers are +-1.
    """
    if grid.marks is None:
        return grid, ["integers"]
    meanings = [BINARY_WORDS.get(word.casefold(), ("", 0)) for word in grid.words]
    bits = np.array([bit for _, bit in meanings], np.uint8)
    codings = ["integers"] if np.any(grid.marks == NUMBER) else []
    if not any(family for family, _ in meanings):
        return grid, codings
    gaps = grid.marks == MISSING
    spins = spins and bool(codings) and grid.find_number(lambda x: x == 0) is None
    spins = spins and (grid.extremes() or (0, 0))[0] == -1
    values, marks = grid.numbers, grid.marks
    for coding in ("y/n", "true/false"):
        members = np.array([family == coding for family, _ in meanings])[grid.marks]
        members &= (members | gaps).all(axis=0) & ~_alleles(grid)
        if members.any():
            coded = 2 * bits.astype(np.int8) - 1 if spins else bits
            values, marks = np.where(members, coded[grid.marks], values), marks * ~members
            codings.append(coding)
    return replace(grid, numbers=values, marks=marks if marks.any() else None), codings


def _alleles(grid: Grid) -> NDArray[np.bool_] | np.bool_:
    """Tell the columns that still hold T beside t, or the like, whose case has been kept."""
    assert grid.marks is not None
    found: NDArray[np.bool_] | np.bool_ = np.False_
    for letter in "ynft":
        if letter in grid.words and letter.upper() in grid.words:
            small, large = (grid.marks == grid.words.index(x) for x in (letter, letter.upper()))
            found = found | (small.any(axis=0) & large.any(axis=0))
    return found


def _without_words(
    grid: Grid, complaint: str = "is not a number", *, numerals: bool = True
) -> tuple[Grid, list[str]]:
    """Return a grid of finite numbers and missing cells, or name a cell that is neither."""
    _refuse_letters(grid)
    if grid.marks is not None and grid.numerals and numerals:
        grid = replace(grid, marks=grid.marks * ~np.isin(grid.marks, list(grid.numerals)))
    grid, codings = _binary_words_to_numbers(grid, spins=False)
    if grid.marks is not None and (words := grid.marks >= FIRST_WORD).any():
        binary = np.array([word.casefold() in BINARY_WORDS for word in grid.words])[grid.marks]
        if (words & ~binary).any():
            cell = first_cell(words & ~binary)
        else:
            cell, complaint = first_cell(words), "is in a column that mixes codings"
        remedy = "Correct it"
        if len(grid.columns) > 1:
            remedy += (
                f", or give {argument('drop', grid.number_of(cell[1]))} to leave the column out"
            )
        if grid.is_text and grid.names is None and cell[0] == 0:
            remedy += f", or give {argument('header', True)}"
        raise grid.error(*cell, f"{{cell}} {complaint}. {remedy}.")
    _refuse_infinity(grid)
    return grid, [
        coding.replace("integers", "numbers") if numerals else coding for coding in codings
    ]


def _refuse_letters(grid: Grid) -> None:
    if grid.alphabet:
        raise InputError(
            f"{grid.name} is an alignment, whose letters are neither bits nor numbers. It suits "
            "olmcore relevance, olmcore select, and an RBM with Potts units."
        )


def _refuse_infinity(grid: Grid) -> None:
    if grid.numbers.dtype.kind == "f" and (cell := grid.find_number(np.isinf)):
        raise grid.error(*cell, "{cell} is not finite. Correct it, or leave the cell empty.")


def _cut(grid: Grid, threshold: float | None, bins: Bins) -> Coded:
    """Code each number by its side of the threshold or by its bin; missing cells come after."""
    if threshold is not None and bins is not None:
        raise InputError(f"Give either {argument('threshold')} or {argument('bins')}, not both.")
    grid, _ = _without_words(grid)
    if bins is None:
        if not isinstance(threshold, numbers.Real) or not math.isfinite(threshold):
            raise InputError(f"threshold must be a finite number, not {threshold!r}.")
        # A Python float is compared in the data's precision, where float32 0.1 is not above 0.1.
        limit, n_codes = float(threshold), 2
        codes, coding = grid.convert(lambda x: x > limit, np.uint8), f"1 above {limit:g}"
    else:
        edges = _edges(grid, bins)
        n_codes = len(edges) - 1
        codes = grid.convert(
            lambda x: np.searchsorted(edges[1:-1], x, side="right"), integer_type(0, n_codes)
        )
        coding = f"{n_codes:,} bins from {edges[0]:g} to {edges[-1]:g}"
    if grid.marks is not None:
        codes[grid.marks == MISSING] = n_codes
    return Coded(codes, coding, uncut=grid.numbers)


def _edges(grid: Grid, bins: int | Sequence[float]) -> NDArray[np.float64]:
    if np.ndim(bins) == 0:
        low, high = grid.extremes() or (0, 0)
        if not math.isfinite(high - low):
            raise InputError(f"{grid.name}: its range is too wide to divide. Give the bins' edges.")
        return np.linspace(float(low), float(high), require_integer("bins", bins, 2, _MAX_BINS) + 1)
    edges = np.asarray(bins, float)
    if edges.ndim != 1 or len(edges) < 3 or not np.all(edges[1:] > edges[:-1]):
        raise InputError("bins must be a number of bins, or three or more rising edges.")
    if grid.numbers.dtype.kind == "f":
        # In the data's precision, as for a threshold: float32 0.7 lies on the edge 0.7, not below.
        with np.errstate(over="ignore"):
            edges = edges.astype(grid.numbers.dtype).astype(float)
    if cell := grid.find_number(lambda x: (x < edges[0]) | (x > edges[-1])):
        raise grid.error(*cell, "{cell} lies outside the bins. Widen their first or last edge.")
    return edges
