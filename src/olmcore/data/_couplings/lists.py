"""Couplings that are listed: `i j value` for each pair, or one vector of fields and pairs."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._arrays import Labels
from olmcore._errors import InputError, argument, listing
from olmcore.data._source import HeaderError
from olmcore.data._tables.cells import clean, count, is_name
from olmcore.data._tables.coding import as_cells, as_numbers, settle_missing
from olmcore.data._tables.contents import choose_table
from olmcore.data._tables.formats import open_contents
from olmcore.data._tables.grid import NUMBER, Grid
from olmcore.data._tables.request import Request, Spelling
from olmcore.data._tables.rows import read_text
from olmcore.data._tables.slips import settle_spelling
from olmcore.ising._model import require_model_size

_FIRST_LINE = re.compile(r"^[ \t]*[^#\s].*", re.MULTILINE)
_COUNTS = re.compile(r"([0-9]{1,9})(?:[\s,;]+([0-9]{1,9}))?[\s,;]*")
_VARTYPE = re.compile(r"^[ \t]*#.*vartype\s*[=:]\s*(spin|binary)", re.MULTILINE | re.IGNORECASE)
_ENDS = re.compile(r"i j|u v|source target|from to|row col(umn)?|(\D+)[1i] \2[2j]")
_NETWORKX = re.compile(r"\{'weight': (\S+)\}$", re.MULTILINE)
_HASHED_PAIR = re.compile(r"^#\w+[ \t,;]+#\w", re.MULTILINE)
_CLOSING_REMARK = re.compile(r"^([^#\n]*[0-9.])[ \t]+#(?!\w+[ \t,;]+[-+.0-9]+$).*", re.MULTILINE)
_VALUE = re.compile(r"(values?|weights?|couplings?|strength|bias|j_?ij)", re.IGNORECASE)


class Stated(NamedTuple):
    """What a file says of a model, and an account of how it was read."""

    couplings: NDArray[Any]
    description: str
    fields: NDArray[Any] | None = None
    labels: Labels = None
    coding: str | None = None
    """The kind of variable in dimod's header, which also says that the file has dimod's sign."""
    first_spin: int | None = None
    """Where the numbers begin, if a list has skipped some."""


class Rows(NamedTuple):
    """A file's rows, and what stood above them: a line of counts, and dimod's kind of variable."""

    grid: Grid
    counts: tuple[int, ...] = ()
    coding: str | None = None
    spelling: Spelling = None

    @property
    def declares_edges(self) -> bool:
        """Whether more than its shape shows the table to be an edge list."""
        names = " ".join((self.grid.names or ())[:2]).casefold()
        return bool(self.counts or self.coding or _ENDS.fullmatch(names))


def read_rows(request: Request) -> Rows:
    """Read a list. A short first line holds counts, and no numbers but 0, 1, 2 are a header."""
    with open_contents(request.name) as contents:
        key = choose_table(request, contents)
        if contents.text is None:
            try:
                grid = contents.read(request, key)
            except HeaderError:
                grid = contents.read(replace(request, header=False), key)
                if grid.numbers[0].tolist() == [0, 1, 2]:
                    raise
            return Rows(_value_last(grid), spelling=request.spelling)
        text = _mark_comments(_NETWORKX.sub(r"\1", contents.text(request.encoding)))
    lines = _FIRST_LINE.finditer(text)
    first, second = next(lines, None), next(lines, None)
    counts: tuple[int, ...] = ()
    is_wide = second and len(_cells(second[0])) > 2
    if first and is_wide and (given := _COUNTS.fullmatch(first[0].strip())):
        counts = tuple(int(number) for number in given.groups() if number)
        text, first = f"{text[: first.start()]}#{text[first.end() :]}", second
    if request.header is None and first and not is_name(clean(_cells(first[0])[-1]) or "0"):
        if first.start() == 0 and first[0].replace('"', "").strip() == "0,1,2":
            raise HeaderError(
                f"{request.name}: its first line, 0,1,2, may be a header that pandas wrote, or a "
                "coupling. Put a header such as i,j,J in its place or above it."
            )
        request = replace(request, header=False)
    vartype = _VARTYPE.search(text)
    coding = vartype[1].lower() if vartype else None
    grid = read_text(request, text)
    if grid.marks is not None and np.isin(grid.marks, [NUMBER, *grid.numerals]).all():
        grid.marks = None  # The spins 08, 09 and 10 are all numbers.
    return Rows(_value_last(grid), counts, coding, request.spelling)


def _mark_comments(text: str) -> str:
    """Make sure comments of % and # and what follows them, unless the spins are named like #a."""
    text = re.sub(r"(?m)^%", "# ", text)
    if len(_HASHED_PAIR.findall(text)) > 1:
        return text
    text = _CLOSING_REMARK.sub(r"\1", text)
    first = _FIRST_LINE.search(text)
    # Above the first row, a line such as #source,target,weight may be the header.
    top = first.start() if first else 0
    head = re.sub(r"(?m)^[ \t]*#(?=.*[0-9][ \t,;]*$|.*vartype)", "# ", text[:top])
    return head + re.sub(r"(?m)^[ \t]*#", "# ", text[top:])


def has_dimod_header(request: Request) -> bool:
    """Tell dimod's COO format: its header, over rows of three cells."""
    with open_contents(request.name) as contents:
        text = contents.text(request.encoding) if contents.text else ""
    first = _FIRST_LINE.search(text)
    return bool(first and _VARTYPE.search(text) and len(_cells(first[0].partition("#")[0])) == 3)


def _value_last(grid: Grid) -> Grid:
    """Put the column that is named as the couplings after those of the spins."""
    if grid.names is None or len(grid.names) != 3:
        return grid
    order = sorted(range(3), key=[bool(_VALUE.fullmatch(name)) for name in grid.names].__getitem__)
    if _ENDS.fullmatch(" ".join(grid.names[1:]).casefold()):
        order = [1, 2, 0]
    return grid.take(order)


def _cells(line: str) -> list[str]:
    return re.split(r"[\s,;|]+", line.strip(" \t,;|"))


def has_spins_first(grid: Grid) -> bool:
    """Tell three columns, of which two could name spins: all words, or all counting numbers."""
    return grid.numbers.shape[1] == 3 and not _odd_ends(grid)


def refuse_stray_end(grid: Grid) -> None:
    """Name the cell that spoils a table which is an edge list but for a few of its spins."""
    odd = _odd_ends(grid) if grid.numbers.shape[1] == 3 else []
    if 0 < len(odd) <= len(grid.numbers) // 2:
        place = divmod(odd[0], 2)
        problem = "is missing" if as_cells(grid).values[place] is None else "cannot be {cell}"
        raise grid.error(
            *place, f"the spin {problem}. In an edge list, number all the spins or name them all."
        )


def _odd_ends(grid: Grid) -> list[int]:
    """Return the places, row by row, of the ends that are unlike most: words, or numbers."""
    ends = as_cells(grid).values[:, :2].ravel().tolist()
    words = [isinstance(end, str) for end in ends]
    numbers = [isinstance(end, int | float) and end >= 0 and end % 1 == 0 for end in ends]
    return [place for place, fits in enumerate(max(words, numbers, key=sum)) if not fits]


def from_edges(rows: Rows, first_spin: int | None) -> Stated:
    """Read `i j value`. A spin paired with itself gives its field."""
    grid, counts = rows.grid, rows.counts
    if not has_spins_first(grid):
        refuse_stray_end(grid)
        raise InputError(
            f"{grid.name}: an edge list has three columns: two spins, as whole numbers from 0 or 1 "
            "or as names, and their coupling."
            + f" Leave out any others with {argument('drop')}."
            * (len(grid.columns) > 3)
        )
    edges = list(enumerate(as_cells(_settle_names(grid, rows.spelling)).values.tolist()))
    for row, (*_, value) in edges:
        if not isinstance(value, int | float) or not math.isfinite(value):
            problem = "the coupling is missing" if value is None else "{cell} is not a coupling"
            raise grid.error(row, 2, f"{problem}. Give a finite number.")
    ends = [end for _, edge in edges for end in edge[:2]]
    place: dict[Any, int]
    labels: Labels = None
    start = None
    if isinstance(ends[0], str):
        labels = tuple(dict.fromkeys(ends))
        place, numbering = {label: k for k, label in enumerate(labels)}, "named spins"
    else:
        top = int(max(ends))
        if (
            not (counts or rows.coding)
            and len(edges) > 3
            and edges[0][1] == [top, top, len(edges) - 1]
        ):
            # MatrixMarket's line of sizes, without its banner.
            counts, edges, ends = (top, len(edges) - 1), edges[1:], ends[2:]
        start = int(min(ends) > 0) if first_spin is None else first_spin
        if min(ends) < start:
            raise InputError(f"{grid.name} has a spin 0, so its spins are not numbered from 1.")
        spins = _numbered_spins(grid.name, ends, counts, len(edges), start, first_spin is not None)
        place, numbering = {spin: k for k, spin in enumerate(spins)}, f"numbered from {start}"
        if spins[-1] - start < len(spins):
            start = None
        else:
            labels = tuple(map(str, spins))
            numbering = f"the spins that it names: {listing(labels)}"
    require_model_size(n_spins := len(place), grid.name)
    listed = np.full((n_spins, n_spins), np.nan)
    for row, (one, other, value) in edges:
        i, j = place[one], place[other]
        if rows.coding:
            # dimod adds up all that is given for a pair, in either order.
            i, j = sorted((i, j))
            value += np.nan_to_num(listed[i, j])
        elif not np.isnan(listed[i, j]) or not (np.isnan(listed[j, i]) or listed[j, i] == value):
            raise grid.error(
                row, 2, "{cell} is a second value for its pair. In an edge list, give one."
            )
        listed[i, j] = value
    matrix = np.fmax(listed, listed.T)
    n_pairs = int(np.triu(~np.isnan(matrix), 1).sum())
    notes = [f"an edge list of {count(n_pairs, 'pair')}", numbering]
    notes += ["a line of counts"] if counts else []
    if n_free := int(np.isnan(matrix).all(axis=0).sum()):
        notes.append(f"{count(n_free, 'spin')} on no line and so free")
    if np.triu(listed == listed.T, 1).any():
        notes.append("pairs listed both ways counted once")
    fields = None
    if not np.isnan(listed.diagonal()).all():
        fields = np.nan_to_num(listed.diagonal())
        notes.append("fields where a spin is paired with itself")
    np.fill_diagonal(matrix, 0)
    notes += ["in dimod's format"] if rows.coding else []
    description = account(n_spins, notes, grid.notes)
    return Stated(np.nan_to_num(matrix), description, fields, labels, rows.coding, start)


def _settle_names(grid: Grid, spelling: Spelling) -> Grid:
    """Judge the spelling of both columns of spins as one."""
    if grid.marks is None:
        return grid
    lines = np.arange(len(grid.marks)) + 1 if grid.lines is None else grid.lines
    ends = replace(
        grid,
        numbers=grid.numbers[:, :2].reshape(-1, 1),
        marks=grid.marks[:, :2].reshape(-1, 1),
        lines=lines.repeat(2),
        across="",
    )
    marks = settle_spelling(ends, spelling).marks
    assert marks is not None
    return replace(grid, marks=np.column_stack([marks.reshape(-1, 2), grid.marks[:, 2]]))


def _numbered_spins(
    name: str, ends: list[float], counts: tuple[int, ...], n_edges: int, start: int, every: bool
) -> Sequence[int]:
    """Return the numbers of the spins: those named, or with `every` those skipped as well.

    A line `spins edges`, or one with either number alone, is checked against the list.
    """
    named = sorted(set(map(int, ends)))
    n_spins = named[-1] + 1 - start
    if not counts or counts == (n_edges,):
        if not every:
            return named
    elif counts[1:] in ((), (n_edges,)) and counts[0] >= n_spins:
        n_spins = counts[0]
    elif counts[1:] in ((), (n_edges,)) and counts[0] == len(named):
        return named
    else:
        raise InputError(
            f"{name}: this edge list begins with the counts {' '.join(map(str, counts))}, but has "
            f"{count(len(named), 'spin')}, up to number {named[-1]:,}, and "
            f"{count(n_edges, 'edge')}. Correct or remove them."
        )
    require_model_size(n_spins, name)
    return range(start, start + n_spins)


def spins_of_vector(grid: Grid) -> int:
    """Return the n for which a row or a column has n + n(n-1)/2 numbers, or else 0."""
    n_spins = math.isqrt(2 * grid.numbers.size)
    fits = 1 in grid.numbers.shape and n_spins * (n_spins + 1) == 2 * grid.numbers.size
    return n_spins if fits else 0


def from_vector(grid: Grid) -> Stated:
    """Read ConIII's order: the n fields, then the pairs (1, 2), (1, 3), ..., (n - 1, n)."""
    if not (n_spins := spins_of_vector(grid)):
        raise InputError(
            f"{grid.name}: a vector is one row or column of n fields and then n(n-1)/2 couplings, "
            f"which {count(grid.numbers.size, 'value')} cannot be."
        )
    require_model_size(n_spins, grid.name)
    values = as_numbers(settle_missing(grid, "keep")).values.ravel()
    matrix = np.zeros((n_spins, n_spins))
    matrix[np.triu_indices(n_spins, 1)] = values[n_spins:]
    note = f"a vector of {count(n_spins, 'field')} and then {count(len(values) - n_spins, 'pair')}"
    return Stated(matrix, account(n_spins, [note], grid.notes), values[:n_spins])


def account(n_spins: int, notes: list[str], more: Sequence[str] = ()) -> str:
    """Say what the couplings were read as, and `more` about their table."""
    return "; ".join([", ".join([f"couplings of {count(n_spins, 'spin')}", *notes]), *more])
