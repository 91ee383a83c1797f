"""Slips that a table of states would otherwise absorb, since any word can be a state."""

from collections.abc import Iterable

import numpy as np

from olmcore._errors import InputError, argument
from olmcore.data._source import warn
from olmcore.data._tables.cells import BINARY_WORDS, quote
from olmcore.data._tables.grid import FIRST_WORD, NUMBER, Grid

_PLACEHOLDERS = ("none", "nil", "missing", "unknown", "n.a.", "n.a")


def refuse_stray_words(grid: Grid) -> None:
    """Catch slips, footers and placeholders in a column of numbers or of binary words."""
    assert grid.marks is not None
    folded = [word.casefold() for word in grid.words]
    placeholder = np.array([word in _PLACEHOLDERS or not word[:1].isalpha() for word in folded])
    family = np.array([BINARY_WORDS.get(word, ("", 0))[0] for word in folded])
    numeric = np.isin(np.arange(len(folded)), [NUMBER, *grid.numerals])
    gaps = ""
    for column in np.flatnonzero((grid.marks >= FIRST_WORD).any(axis=0)).tolist():
        marks = grid.marks[:, column]
        present, counts = np.unique(marks, return_counts=True)
        for usual in (numeric[present], family[present] == "y/n", family[present] == "true/false"):
            if usual.all() or 3 * counts[usual].sum() < 2 * len(marks):
                continue
            two_valued = np.isin(grid.numbers[numeric[marks], column], (-1, 0, 1)).all()
            for mark, times in zip(present[~usual], counts[~usual], strict=True):
                if times == 1 or placeholder[mark] or (two_valued and family[mark]):
                    raise _stray(grid, int(np.argmax(marks == mark)), column)
        others = present[~numeric[present] & (present >= FIRST_WORD)]
        if len(others) == 1 and numeric[present].any() and placeholder[others[0]] and not gaps:
            gaps = f"{grid.column_label(column)} has {quote(grid.words[others[0]])} among numbers"
    if gaps:
        warn(f"{grid.name}: {gaps}, which counts as a value of its own. Write NA if it is missing.")


def _stray(grid: Grid, row: int, column: int) -> InputError:
    assert grid.marks is not None
    remedy = (
        f"Correct it, write NA if it is missing, or give {argument('missing', 'keep')} to count "
        "it as a value of its own."
    )
    if row == 0 and grid.names and len(grid.names) > 1 and (grid.marks[0] >= FIRST_WORD).all():
        remedy = f"If this {grid.unit} goes on with the header, remove it."
    return grid.error(row, column, f"{{cell}} is unlike the rest of its column. {remedy}")


def warn_of_row_numbers(grid: Grid) -> None:
    """Warn if the first column is an index that has a name, or no header to lack one."""
    n_rows, width = grid.numbers.shape
    if not grid.is_text or width == 1 or n_rows < 5:
        return
    steps = np.diff(grid.numbers[:1000, 0].astype(float))
    if np.all(steps == 1):
        warn(
            f"{grid.name}: {grid.column_label(0)} counts the rows, which makes every state "
            f"distinct. Give {argument('drop', grid.number_of(0))} if it is an index."
        )


def warn_of_spellings(grid: Grid) -> None:
    """Warn of words that differ only in case, which are merged, or in spacing, which are not."""
    if grid.merged:
        warn(
            f"{grid.name}: letter case is ignored, so {' and '.join(map(quote, grid.merged))} are "
            "one value. Rename one if they are meant to differ."
        )
    warn_of_twins(grid.name, grid.words[FIRST_WORD:])


def warn_of_twins(name: str, words: Iterable[str]) -> None:
    """Warn of two words that differ only in spacing or a closing mark."""
    stems: dict[str, str] = {}
    for word in words:
        twin = stems.setdefault("".join(word.casefold().split()).rstrip(".,;:!"), word)
        if twin != word:
            warn(
                f"{name}: {quote(twin)} and {quote(word)} count as two values. "
                "Spell them alike if they are one."
            )
            return
