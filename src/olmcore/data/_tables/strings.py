"""Telling strings of bits or digits, with a cell for each character, from numbers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from olmcore._errors import InputError, argument
from olmcore.data._tables.cells import BIT_STRING, DIGIT_STRING, INTEGER, Kind, kind, quote
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request

_HEAD = 400


def split_strings(grid: Grid, request: Request) -> Grid:
    """Give each character a column, if all that is left of a table is a column of strings."""
    # A text of one column was judged as it was read, and the numbers of an array are no strings.
    is_part = grid.is_text and (request.chooses or grid.row_names)
    is_told = request.separator in ("bits", "digits")
    if len(grid.columns) > 1 or grid.has_sites or not (is_part or is_told or grid.numerals):
        return grid
    written = [cells[grid.columns[0]] for cells in grid.head]
    head = written or replace(grid, numbers=grid.numbers[:_HEAD]).spell(0)
    length, digits = find_strings(request, head, alone=False, named=True)
    if length < 2:
        return grid
    strings = grid.spell(0)
    for row, string in enumerate(strings):
        if fault := fault_of(string, length, digits):
            raise grid.error(row, 0, fault)
    text = "".join(string or "?" * length for string in strings)
    codes = np.frombuffer(text.encode(), np.uint8).reshape(-1, length)
    gaps = codes == ord("?")
    numbers, marks = (codes - ord("0")) * ~gaps, gaps.view(np.uint8) if gaps.any() else None
    grid.notes += ["a column for each digit"] * digits
    return replace(grid, numbers=numbers, marks=marks, columns=range(length), names=None)


def fault_of(string: str, length: int, digits: bool, is_first: bool = False) -> str:
    """Say how a cell is unlike the strings of its column, if it is."""
    if len(string) == length and DIGIT_STRING.fullmatch(string):
        if digits or BIT_STRING.fullmatch(string):
            return ""
        return (
            f"{quote(string)} has a digit other than 0 and 1, unlike most lines. Correct it, or "
            f"give {argument('separator', 'digits')} if these are strings of digits."
        )
    if kind(string) is Kind.MISSING:
        return ""
    as_header = f"{argument('header', True)} for a header, or " * (
        is_first and not string[0].isdigit()
    )
    return (
        f"{quote(string)} is not a string of {length} {'digits' if digits else 'bits'} like the "
        "others. Correct it, or export the column as text if a spreadsheet dropped leading zeros. "
        f"Give {as_header}{argument('separator', 'none')} for numbers."
    )


def find_strings(
    request: Request, column: Sequence[str], *, alone: bool, named: bool
) -> tuple[int, bool]:
    """Return the length of a column's strings or else 0, and whether they go beyond 0 and 1."""
    present = [cell for cell in column if kind(cell) is not Kind.MISSING]
    if request.separator != "digits":
        n_bits = _bit_length(request, present, alone=alone)
        bare = alone and not (named or request.separator or request.reals)
        regular = len(set(map(len, present))) == 1 and all(map(DIGIT_STRING.fullmatch, present))
        if n_bits or not (bare and regular and len(present[0]) > 1):
            return n_bits, False
        # Numbers seldom begin with 0, or go on for long with only the lowest digits.
        joined = "".join(present)
        few = len(present[0]) > 4 and len(joined) > 30 and max(joined.replace("?", "0")) < "6"
        if not (few or any(cell[0] == "0" for cell in present)):
            return 0, False
    return Counter(map(len, present or ["?"])).most_common(1)[0][0], True


def _bit_length(request: Request, column: Sequence[str], *, alone: bool) -> int:
    """Return the usual length of a column's bit strings, or 0 if it holds something else."""
    if request.separator == "none":
        return 0
    strings = [cell for cell in column if BIT_STRING.fullmatch(cell)]
    lengths = Counter(map(len, strings))
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    if request.separator == "bits":
        return usual or max(map(len, column), default=0)
    if max(lengths, default=0) < 2:
        return 0
    padded = any(len(cell) > 1 and cell[0] == "0" for cell in strings)
    if len(strings) < len(column):
        # Other cells are slips, or long strings that a spreadsheet turned into 1.01E+15.
        others = [cell for cell in column if not BIT_STRING.fullmatch(cell)]
        rounded = all(set(cell.upper().partition("E+")[0]) <= set("01.,") for cell in others)
        integers = all(INTEGER.fullmatch(cell) for cell in others)
        mostly = usual > 2 and 3 * lengths[usual] >= 2 * len(column) and (padded or not integers)
        return usual if mostly or (rounded and usual > 7) else 0
    if padded or (alone and not request.reals):
        return max(usual, 2) if padded else max(lengths)
    if alone and len(lengths) == 1:
        raise InputError(
            f"{request.name}: {quote(strings[0])} may be a number or a string of bits. Give "
            f"{argument('separator', 'none')} for numbers, or {argument('separator', 'bits')}."
        )
    return usual if len(lengths) == 1 and usual > 3 and not request.reals else 0
