"""Finding the samples in a grid: which way they lie, what only names them, and whole sequences."""

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np

from olmcore._arrays import is_numbering
from olmcore._errors import InputError, argument
from olmcore._montecarlo.numbering import SURE_ID, counts_again
from olmcore._sequences import are_sequences
from olmcore.data._tables.alignments import alignment_grid
from olmcore.data._tables.cells import Kind, count, is_named_like_counts, kind
from olmcore.data._tables.grid import FIRST_WORD, MISSING, NUMBER, Grid
from olmcore.data._tables.request import Request

_HEAD, _FEWEST_TRIALS = 400, 5
_ID = re.compile(
    r"(?i:(.*[\W_])?(id|index|idx)|(row|case|record|sample|subject|respondent|participant|trial)"
    r"[\W_]?(id|no\.?|num|number|name)?|name|no\.|nr\.?)|.*[a-z](Id|ID)"
)
_NUMBERED = re.compile(r"[^\W\d]\D*\d.*")
_TIME = re.compile(r"(t|time|timestamp|bin|frame|step|sample|trial)s?([\W_0-9].*)?", re.IGNORECASE)
# Times, and the names that R, MATLAB and spreadsheets make up for columns that have none.
_NO_VARIABLE = re.compile(rf"{_TIME.pattern}|(v|x|var|col|column)\W?[.0-9]+", re.IGNORECASE)


def transposed(grid: Grid, request: Request) -> Grid:
    """Make the columns the samples, and then choose among the file's rows as columns."""
    if grid.is_alignment:
        raise InputError(f"{grid.name} is an alignment. Leave out {argument('transpose', True)}.")
    # Labels at the left, such as a cell's name and its area, are no samples.
    n_labels = 0
    while n_labels < len(grid.columns) - 1 and (
        holds_labels(grid, n_labels) or _identifies(grid, n_labels)
    ):
        n_labels += 1
    grid = without_columns(grid, list(range(n_labels)))
    names, width = grid.row_names, len(grid.numbers)
    turned = replace(
        grid,
        numbers=np.ascontiguousarray(grid.numbers.T),
        marks=None if grid.marks is None else np.ascontiguousarray(grid.marks.T),
        columns=range(width),
        lines=np.add(grid.columns, 1),
        unit="column",
        across="row",
        names=names,
        row_names=grid.names,
        notes=[*grid.notes, "transposed"],
    )
    chosen = request.choose(width, names)
    turned.notes += request.account(width, names, chosen)
    return turned.take(chosen) if request.chooses else turned


def holds_labels(grid: Grid, column: int) -> bool:
    """Tell words beside a last column of numbers, or a title beside a header of numbers."""
    if grid.names and kind(grid.names[column]) is Kind.WORD and kind(grid.names[-1]) is Kind.NUMBER:
        return True
    words = np.zeros(2, bool) if grid.marks is None else grid.marks[:, [column, -1]] >= FIRST_WORD
    return bool(words[..., 0].all() and not words[..., 1].any())


def ask_if_transposed(grid: Grid) -> None:
    """Ask about a table that seems to have a row for each cell and a column for each bin."""
    n_rows, width = grid.numbers.shape
    if grid.is_alignment or grid.is_flattened or width < max(100, 3 * n_rows):
        return
    last = grid.names[-1] if grid.names else ""
    if kind(last) is Kind.WORD and last[0].isalpha() and not _NO_VARIABLE.fullmatch(last):
        return
    if width > 20 * n_rows or _rows_differ_more(grid):
        raise InputError(
            f"{grid.name} has {count(n_rows, 'row')} and {width:,} columns. If the columns are "
            f"the samples, such as bins of time, give {argument('transpose', True)}. If the rows "
            f"are, give {argument('transpose', False)}."
        )


def _rows_differ_more(grid: Grid) -> bool:
    """Variables differ in their means, and samples hardly do. Each spread is net of its noise."""
    part = np.nan_to_num(grid.numbers[:_HEAD, -10 * _HEAD :].astype(np.float32))
    noise = part.var() / np.array(part.shape[::-1])
    rows, columns = np.array([part.mean(axis=1).var(), part.mean(axis=0).var()]) - noise
    return bool(rows > max(columns, 3 * noise[0]))


def find_identifiers(grid: Grid) -> list[int]:
    """Return the columns that only number or name the rows, if any other column is left."""
    n_rows, width = grid.numbers.shape
    if grid.is_alignment or width == 1:
        return []
    if n_rows < 3:
        # Only a plain name tells here, and only over cells that are no bits.
        is_named = grid.names and SURE_ID.fullmatch(grid.names[0]) and _identifies(grid, 0)
        are_bits = any(x in ("0", "1", "-1") or kind(x) is Kind.BINARY_WORD for x in grid.spell(0))
        return [0] if is_named and not are_bits else []
    # Three rows rule out nearly every column of a wide table.
    head = grid.numbers[:3]
    possible = (head[0] < head[1]) & (head[1] < head[2])
    possible[0] = True
    possible |= [bool(_ID.fullmatch(name)) for name in grid.names] if grid.names else False
    found = [j for j in np.flatnonzero(possible).tolist() if _identifies(grid, j)]
    return found if len(found) < width else []


def _identifies(grid: Grid, column: int) -> bool:
    n_rows, name = len(grid.numbers), grid.names[column] if grid.names else ""
    named = bool(_ID.fullmatch(name))
    marks = np.zeros(1, int) if grid.marks is None else grid.marks[:, column]
    if (marks == MISSING).any() or is_named_like_counts(name):
        return False
    if not np.isin(marks, [NUMBER, *grid.numerals]).all():
        if (marks == NUMBER).any() or len(np.unique(marks)) < n_rows:
            return False
        words = _words(grid, column)
        beside = len(grid.columns) == 2 and are_sequences(_words(grid, 1))
        numbered = n_rows >= 5 and all(_NUMBERED.fullmatch(word) for word in words)
        return named or (
            column == 0 and (n_rows >= 20 or numbered or beside) and not are_sequences(words)
        )
    if (named or _TIME.fullmatch(name)) and counts_again(grid.numbers[:, column], _FEWEST_TRIALS):
        return True
    head = grid.numbers[:_HEAD, column]
    if len(np.unique(head)) < len(head) or (
        (head != np.floor(head)).any() and not _TIME.fullmatch(name)
    ):
        return False
    values = grid.numbers[:, column].astype(float)
    steps, whole = np.diff(values), bool((values == np.floor(values)).all())
    if (steps > 0).all() and n_rows >= 20 and (whole or _TIME.fullmatch(name)):
        return True
    if whole and (steps == 1).all() and n_rows >= 8:
        return True
    shuffled = column == 0 and n_rows >= 20 and np.ptp(values) == n_rows - 1
    return whole and (named or shuffled) and len(np.unique(values)) == n_rows


def without_columns(grid: Grid, labels: list[int]) -> Grid:
    """Leave out columns of labels. The first names the rows, unless something else does."""
    if not labels:
        return grid
    others = [j for j in range(len(grid.columns)) if j not in labels]
    notes = [f"{grid.column_label(j)} left out, as it only labels the rows" for j in labels]
    # Parquet has the count 0, 1, 2, ... as its index whether or not anyone asked for it.
    has_index = grid.row_names and (grid.is_text or not is_numbering(grid.row_names))
    names = grid.row_names if has_index else grid.spell(labels[0])
    return replace(grid.take(others), row_names=names, notes=[*grid.notes, *notes])


def split_sequences(grid: Grid, request: Request) -> Grid:
    """Make an alignment of a column of sequences, or of lines that hold one each in blocks."""
    if request.separator == "none" or not (n_blocks := grid.has_sites or _count_blocks(grid)):
        return grid
    lines = list(map("".join, zip(*map(grid.spell, range(n_blocks)), strict=True)))
    sites = request if grid.has_sites else replace(request, columns=None, drop=None)
    aligned = alignment_grid(sites, "plain", lines, grid.row_names)
    aligned.notes += grid.notes
    aligned.kept = grid.kept
    return aligned


def _count_blocks(grid: Grid) -> int:
    """Return how many columns make up sequences, before any position number; 0 if they do not."""
    if grid.marks is None or (len(grid.columns) > 1 and (grid.names or not grid.is_text)):
        return 0
    if len(grid.columns) > 1 and max(map(len, _words(grid, 0)), default=0) < 5:
        return 0
    columns = list(takewhile(bool, (_words(grid, j) for j in range(len(grid.columns)))))
    if len(grid.columns) == 1:
        return int(bool(columns) and are_sequences(columns[0]))
    sizes = {len(word) for column in columns[:-1] for word in column}
    lines = list(map("".join, zip(*columns, strict=False)))
    if len(sizes) > 1 or min(sizes, default=5) < 5 or not are_sequences(lines):
        return 0
    positions = grid.numbers[:, len(columns) :]
    return len(columns) if positions.shape[1] < 2 and (positions == len(lines[0])).all() else 0


def _words(grid: Grid, column: int) -> list[str]:
    """Return the words at the top of a column, or none unless it is mostly words."""
    marks = [] if grid.marks is None else grid.marks[:_HEAD, column].tolist()
    words = [grid.words[mark] for mark in marks if mark >= FIRST_WORD]
    return words if 2 * len(words) > len(marks) else []
