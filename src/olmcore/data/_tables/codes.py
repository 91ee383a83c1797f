"""Codes for "no answer", such as 99: those that the user names, and those that look like one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import argument
from olmcore.data._tables.cells import clean, quote, readings
from olmcore.data._tables.grid import MISSING, NUMBER, Grid
from olmcore.data._tables.request import Codes, Request

# As surveys and instruments write them: 7 to 9, 66, 77, 88, 96 to 99, 777, 998, -999.9, ...
_CODE = re.compile(r"-?([789]|([6789])\2+|9+[0-9]|9{2,}\.[0-9]+)|-[1-6]")
_PLACEHOLDER = 1e10
_MIN_ROWS = 5


def listed(codes: Codes) -> list[str]:
    """Return each code as text."""
    items = [] if codes is None else np.atleast_1d(np.asarray(codes, object)).tolist()
    return [part.strip() for item in items for part in str(item).split(",") if part.strip()]


def mark_codes(grid: Grid, request: Request) -> Grid:
    """Make missing cells of the codes. One such as "age=999" holds for its columns alone."""
    named = [code for code in listed(request.missing_codes) if code != "none"]
    if not named:
        return grid
    marks = np.zeros(grid.numbers.shape, np.uint8) if grid.marks is None else grid.marks.copy()
    for code in named:
        where, _, text = code.rpartition("=")
        if where in listed(request.drop):
            continue
        text = clean(text).casefold()
        alike = [mark for mark, word in enumerate(grid.words) if word.casefold() == text]
        hits = np.isin(marks, [mark for mark in alike if mark > MISSING])
        if grid.alphabet:
            hits = np.isin(
                grid.numbers, [i for i, x in enumerate(grid.alphabet) if x.lower() == text]
            )
        elif (value := readings(text).value) is not None:
            hits |= (grid.numbers == value) & (marks == NUMBER)
        if where:
            hits &= np.isin(grid.columns, _columns(grid, where))
        marks[hits] = MISSING
    notes = [*grid.notes, f"{', '.join(map(quote, named))} taken as missing"]
    return replace(grid, marks=marks if marks.any() else None, notes=notes)


def _columns(grid: Grid, where: str) -> Sequence[int]:
    names = dict(zip(grid.columns, grid.names or (), strict=False))
    width = max(grid.columns) + 1
    titles = [names.get(j, "") for j in range(width)] if names else None
    return Request(f"What is read of {grid.name}", columns=where).choose(width, titles)


def ask_about_codes(grid: Grid, codes: Codes, *, cut: bool) -> None:
    """Refuse to guess about a likely code. `cut`: the numbers' order matters, not just equality."""
    if "none" in listed(codes) or grid.is_alignment or grid.is_flattened:
        return
    low, high = grid.extremes() or (0, 0)
    if (
        len(grid.numbers) < _MIN_ROWS
        or (low >= -1 and high <= 1 and not cut)
        or (low >= 0 and high < 7)
    ):
        return
    suspects: dict[float, list[int]] = {}
    for column in _ending_in_codes(grid.numbers):
        for code in _apart(*np.unique(_numbers(grid, column), return_counts=True), cut):
            suspects.setdefault(code, []).append(column)
    advice, places = listed(codes), []
    for code, columns in suspects.items():
        # Among the grey levels of an image, 99 stands apart in a few pixels only.
        n_holding = int((grid.numbers == code).any(axis=0).sum())
        if 2 * len(columns) >= n_holding:
            text = str(grid.numbers.dtype.type(code)).removesuffix(".0")
            everywhere = [text] if len(columns) == n_holding else []
            advice += everywhere or [f"{grid.number_of(j)}={text}" for j in columns]
            rows = grid.numbers[:, columns[0]] == code
            places.append((int(rows.argmax()), columns[0]))
    if places:
        raise grid.error(
            *min(places),
            "{cell} stands apart from its column, like a code for no answer or a placeholder. "
            f"If it is one, give {argument('missing_codes', ','.join(advice))} and "
            f"{argument('missing', 'drop')}. If it is a value, give "
            f"{argument('missing_codes', ','.join([*listed(codes), 'none']))}.",
        )


def _ending_in_codes(numbers: NDArray[Any]) -> list[int]:
    """Return the columns whose least or greatest number may be a code."""
    lows, highs = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    odd = [end for end in np.union1d(lows, highs).tolist() if _is_code(end)]
    # Digits that run on to 9 are a scale, which the first rows are enough to show.
    runs_on = np.all([((numbers[:200] == n).any(axis=0) | (highs < n)) for n in (6, 7, 8)], axis=0)
    at_top = np.isin(highs, odd) & ~(runs_on & (highs < 10))
    return np.flatnonzero(at_top | (np.isin(lows, odd) & (lows < 0))).tolist()


def _numbers(grid: Grid, column: int) -> NDArray[Any]:
    numbers = grid.numbers[:, column]
    return numbers if grid.marks is None else numbers[grid.marks[:, column] == NUMBER]


def _is_code(value: float) -> bool:
    vast = _PLACEHOLDER <= abs(value) < np.inf
    return vast or bool(_CODE.fullmatch(f"{value:.6g}"))


def _apart(values: NDArray[Any], counts: NDArray[Any], cut: bool) -> list[float]:
    """Return the codes at either end of a column's sorted values that a gap parts from the rest."""
    values, first, last = values.astype(float, copy=False), 0, len(values)
    # Numbers on both sides of 0 are a scale, and so are 6, 7, 8, 9 before a 99.
    floor = -7 if np.isin([-2, -1, 0], values).all() else 0
    while first < last and values[first] < floor and _is_code(values[first]):
        first += 1
    while first < last and values[last - 1] > 0 and _is_code(values[last - 1]):
        last -= 1
    if first == last:
        return []
    while last < len(values) and values[last] == values[last - 1] + 1:
        last += 1
    rest, seen = values[first:last], counts[first:last]
    size = np.abs(rest).max()
    is_scale = len(rest) > 1 and np.array_equal(rest, np.arange(len(rest)) + (rest[0] == 1))

    def stands_apart(code: float, times: int) -> bool:
        if abs(code) >= _PLACEHOLDER:
            return abs(code) > 1e6 * max(size, 1)
        if abs(code) > 9:
            heaped = len(rest) > 9 and times > max(4, seen.max() / 2) and abs(code) > 1.2 * size
            return heaped or code < 0 <= rest[0] or abs(code) > 3 * size
        # A single digit is too easily a value, unless many answers keep to a short scale.
        if not is_scale or counts.sum() < 20:
            return False
        if code < 0:
            rare = code == -1 and cut and (size > 1 or 2 * times < seen.min())
            return rare or code < -6 or rest[0] == 1
        # The long tail of a count thins out before it, whereas a scale ends at once.
        return (size < 3 and seen.min() > 2) or (times > 1 and seen[-1] > counts.sum() / 25)

    ends = [*range(first), *range(last, len(values))]
    return [values[k] for k in ends if stands_apart(values[k], counts[k])]
