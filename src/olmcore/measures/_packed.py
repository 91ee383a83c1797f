"""A table's distinct rows, packed into words for the kernel that scores subsets of its columns."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._arrays import MAX_COUNTED
from olmcore._errors import InputError
from olmcore._numerics import entropy
from olmcore.measures._inputs import Counts
from olmcore.measures._kernels._subsets import BIT, LETTERS, NUMBER
from olmcore.measures._states import States, check_states, each_column

Letters = NDArray[np.unsignedinteger[Any]]

_WORD = 64
_LISTED_LOGS = 2**16
# A bit for each letter is several times quicker to count. It may take twice the room, and this.
_SPARE_BYTES = 80 * 10**6
_BLOCK_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class PackedTable:
    """Row i was seen `weights[i]` times. A column's letters are numbered from 0.

    `fields[j]` holds column j's word, shift, width and kind: its cell in row i is the `width` bits
    of `words[word, i]` from bit `shift` on. The kinds are described in _subsets.h.
    """

    words: NDArray[np.uint64]
    weights: NDArray[np.uint32]
    fields: NDArray[np.int32]
    n_letters: NDArray[np.int64]

    @property
    def n_columns(self) -> int:
        return len(self.fields)

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    @cached_property
    def n_samples(self) -> int:
        return int(self.weights.sum(dtype=np.int64))

    @cached_property
    def scale(self) -> float:
        """The units in a nat of the kernel's sums, which N ln N must not overflow."""
        return 2.0 ** (56 - self.n_samples.bit_length())

    @cached_property
    def logs(self) -> NDArray[np.int64]:
        """ln x in those units, with 0 for x = 0."""
        listed = np.arange(min(max(self.n_samples + 1, 256), _LISTED_LOGS)).clip(1)
        return np.rint(np.log(listed) * self.scale).astype(np.int64)

    @cached_property
    def entropy(self) -> float:
        """H[x], the resolution of the whole rows."""
        return entropy(self.weights / self.n_samples)

    @cached_property
    def singleton_share(self) -> float:
        """The share of the samples whose row was seen once."""
        return int(np.count_nonzero(self.weights == 1)) / self.n_samples

    def widened(self) -> "PackedTable":
        """Return the table with a bit for each letter, where that is quicker and has room."""
        if self.n_letters.max() <= 2:
            return self
        few = self.n_letters <= _WORD
        fields = _lay_out(np.where(few, self.n_letters, self.fields[:, 2]))
        fields[:, 3] = np.where(few, LETTERS, NUMBER)
        shape = (int(fields[-1, 0]) + 1, self.n_rows)
        if 8 * math.prod(shape) > 2 * self.words.nbytes + _SPARE_BYTES:
            return self
        words = np.zeros(shape, np.uint64)
        for letters, (word, shift, _, kind) in zip(self.columns(), fields.tolist(), strict=True):
            _deposit(words[word], letters, shift, one_hot=kind == LETTERS)
        return replace(self, words=words, fields=fields)

    def columns(self) -> Iterator[Letters]:
        """Yield each column's letters. The table must not be widened."""
        for word, shift, width, _ in self.fields.tolist():
            letters = np.empty(self.n_rows, np.min_scalar_type(2**width - 1))
            np.right_shift(self.words[word], shift, out=letters, casting="unsafe")
            letters &= 2**width - 1
            yield letters

    def shuffled(self, rng: np.random.Generator) -> "PackedTable":
        """Return the samples with each column permuted on its own."""
        return pack_letters(
            (rng.permutation(each.repeat(self.weights)) for each in self.columns()), None
        )

    def half(self, rng: np.random.Generator) -> "PackedTable":
        """Return half of the samples, drawn without replacement."""
        drawn = rng.multivariate_hypergeometric(self.weights, self.n_samples // 2)
        words = self.words.compress(drawn > 0, axis=1)
        return replace(self, words=words, weights=drawn[drawn > 0].astype(np.uint32))


def pack_table(states: States, counts: Counts | None, *, unique: bool) -> PackedTable:
    """Pack the rows that were seen. With `unique`, each distinct one counts once."""
    if states.shape[0] > MAX_COUNTED:
        raise InputError(f"Selection takes at most {MAX_COUNTED:,} rows.")
    check_states(states)
    seen = slice(None) if counts is None else counts > 0
    columns = (number_letters(column[seen]) for column in each_column(states))
    table = pack_letters(columns, None if counts is None else counts[seen])
    return replace(table, weights=np.ones_like(table.weights)) if unique else table


def number_letters(column: NDArray[Any]) -> Letters:
    """Return each cell as a small number from 0."""
    if column.itemsize == 1 and column.dtype.kind in "biu":
        cells = column.view(np.uint8)
        if cells.max() <= 1:
            return cells
        present = np.zeros(256, np.bool_)
        present[cells] = True
        return (present.cumsum() - 1).astype(np.uint8)[cells]
    letters = np.unique(column)
    return np.searchsorted(letters, column).astype(np.min_scalar_type(len(letters) - 1))


def pack_letters(columns: Iterable[Letters], counts: Counts | None) -> PackedTable:
    """Give each column the fewest bits that number its letters, and merge equal rows."""
    words: list[NDArray[np.uint64]] = []
    n_letters, widths, shift = [], [], _WORD
    for letters in columns:
        n_letters.append(int(letters.max()) + 1)
        widths.append(max(1, (n_letters[-1] - 1).bit_length()))
        if shift + widths[-1] > _WORD:
            words.append(np.zeros(len(letters), np.uint64))
            shift = 0
        _deposit(words[-1], letters, shift, one_hot=False)
        shift += widths[-1]
    fields = _lay_out(np.array(widths))
    fields[:, 3] = BIT if max(n_letters) <= 2 else NUMBER
    return PackedTable(*_merge_rows(words, counts), fields, np.array(n_letters))


def _merge_rows(
    words: list[NDArray[np.uint64]], counts: Counts | None
) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    """Return the distinct rows and their weights. `words` is used up, to save memory."""
    order = np.lexsort(words).astype(np.uint32)
    is_new = np.zeros(len(order), np.bool_)
    is_new[0] = True
    for word in words:
        word[:] = word[order]
        is_new[1:] |= word[1:] != word[:-1]
    seen = np.ones(len(order), np.uint32) if counts is None else counts[order]
    weights = np.add.reduceat(seen, np.flatnonzero(is_new), dtype=np.uint32)
    distinct = np.empty((len(words), len(weights)), np.uint64)
    for row in distinct:
        row[:] = words.pop(0)[is_new]
    return distinct, weights


def _lay_out(widths: NDArray[Any]) -> NDArray[np.int32]:
    """Return fields of these widths, none of which straddles two words."""
    fields = np.zeros((len(widths), 4), np.int32)
    word = shift = 0
    for field, width in zip(fields, widths.tolist(), strict=True):
        if shift + width > _WORD:
            word, shift = word + 1, 0
        field[:3] = word, shift, width
        shift += width
    return fields


def _deposit(word: NDArray[np.uint64], letters: Letters, shift: int, *, one_hot: bool) -> None:
    for start in range(0, len(word), _BLOCK_ROWS):
        cells = letters[start : start + _BLOCK_ROWS].astype(np.uint64)
        word[start : start + _BLOCK_ROWS] |= (np.uint64(1) << cells if one_hot else cells) << shift
