"""Slips that a table of states would otherwise absorb, since any word can be a state."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from olmcore._errors import InputError, argument
from olmcore.data._source import warn
from olmcore.data._tables.cells import BINARY_WORDS, PLACEHOLDERS, quote
from olmcore.data._tables.grid import FIRST_WORD, NUMBER, Grid
from olmcore.data._tables.request import Spelling

_GENOTYPE = re.compile(r"(([a-z])\W?\2\W?)+")


def refuse_stray_words(grid: Grid, *, takes_codes: bool = False, lone: bool = False) -> None:
    """Catch slips, footers and placeholders in a column of numbers or of binary words.

    With `lone`, only a word that occurs once is caught, and a gap such as - may be a letter.
    """
    assert grid.marks is not None
    folded = [word.casefold() for word in grid.words]
    placeholder = np.array([word in PLACEHOLDERS or not word[:1].isalpha() for word in folded])
    family = np.array([BINARY_WORDS.get(word, ("", 0))[0] for word in folded])
    if len({word for word in folded if len(word) == 1 and word.isalpha()} - set("ynft")) > 2:
        # Among other letters, N, Y, F and T are amino acids or bases.
        family[[len(word) == 1 for word in folded]] = ""
    numeric = np.isin(np.arange(len(folded)), [NUMBER, *grid.numerals])
    if_missing = f"name it in {argument('missing_codes')}" if takes_codes else "write NA"

    def stray(mark: int, column: int) -> InputError:
        assert grid.marks is not None
        return grid.error(
            int(np.argmax(grid.marks[:, column] == mark)),
            column,
            f"{{cell}} is unlike the rest of its column. Correct it, {if_missing} if it is "
            f"missing, or give {argument('missing', 'keep')} to count it as a value of its own.",
        )

    for column in np.flatnonzero((grid.marks >= FIRST_WORD).any(axis=0)).tolist():
        marks = grid.marks[:, column]
        present, counts = np.unique(marks, return_counts=True)
        for usual in (numeric[present], family[present] == "y/n", family[present] == "true/false"):
            if usual.all() or 3 * counts[usual].sum() < 2 * len(marks):
                continue
            two_valued = np.isin(grid.numbers[numeric[marks], column], (-1, 0, 1)).all()
            for mark, times in zip(present[~usual], counts[~usual], strict=True):
                if times == 1 or (
                    not lone and (placeholder[mark] or (two_valued and family[mark]))
                ):
                    raise stray(mark, column)
        others = present[~numeric[present] & (present >= FIRST_WORD)]
        if (
            not lone
            and len(others) == 1
            and numeric[present].any()
            and folded[others[0]] in PLACEHOLDERS
        ):
            raise stray(others[0], column)


def settle_spelling(grid: Grid, spelling: Spelling) -> Grid:
    """Merge or keep words that differ only in case, spacing or a closing mark, or else ask."""
    if grid.marks is None or spelling == "exact":
        return grid
    stems = [stem(word) for word in grid.words]
    if len(set(stems[FIRST_WORD:])) == len(stems) - FIRST_WORD:
        return grid
    marks = grid.marks.copy()
    firsts = np.unique(stems, return_index=True, return_inverse=True)
    twin_of = np.r_[:FIRST_WORD, firsts[1][firsts[2]][FIRST_WORD:]]
    for column, own in enumerate(marks.T):
        present = [mark for mark in np.unique(own).tolist() if mark >= FIRST_WORD]
        bits = {BINARY_WORDS.get(grid.words[mark].casefold()) for mark in present}
        if spelling == "loose" or (None not in bits and len(bits) == 2):
            own[:] = twin_of[own]
            continue
        words = [grid.words[mark] for mark in present]
        seen: dict[str, int] = {}
        for mark in () if _are_genotypes(words) else present:
            if (twin := seen.setdefault(stems[mark], mark)) != mark:
                raise grid.error(
                    int(np.argmax(own == mark)),
                    column,
                    f"{{cell}} may be {quote(grid.words[twin])}, or another value. Give "
                    f"{argument('spelling', 'loose')} to make them one, or "
                    f"{argument('spelling', 'exact')} to keep them apart.",
                )
    return replace(grid, marks=marks)


def have_twins(words: Collection[str]) -> bool:
    """Tell whether any two words differ only in case, spacing or a closing mark."""
    return len(set(map(stem, words))) < len(words)


def stem(word: str) -> str:
    return "".join(word.casefold().split()).rstrip(".,;:!") or word


def _are_genotypes(words: list[str]) -> bool:
    """Tell AA, Aa and aa, or AaBb, where the case of each letter names an allele."""
    doubled = all(_GENOTYPE.fullmatch(word.lower()) for word in words)
    return doubled and any(word not in (word.lower(), word.upper()) for word in words)


def warn_of_spellings(grid: Grid) -> None:
    """Warn of names that differ only in case, spacing or a closing mark."""
    stems: dict[str, str] = {}
    for word in grid.words[FIRST_WORD:]:
        twin = stems.setdefault(stem(word), word)
        if twin != word:
            warn(
                f"{grid.name}: {quote(twin)} and {quote(word)} count as two values. "
                "Spell them alike if they are one."
            )
            return
