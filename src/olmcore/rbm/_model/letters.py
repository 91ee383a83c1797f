"""From sequences and tables of categories to the numbers of their letters, and back."""

import numbers
import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, OlmcoreWarning, argument
from olmcore._montecarlo.numbering import numbers_rows
from olmcore._sequences import are_sequences, match_states
from olmcore.rbm._model.parameters import MAX_LETTERS, Alphabet, RBMParameters, as_binary

# In the order of the rbms package.
PROTEIN = "-ACDEFGHIKLMNPQRSTVWY"
_USUAL_ALPHABETS = (PROTEIN, "-ACGT", "-ACGU", "ACGT", "ACGU")
# A short table may list each letter of an alphabet once.
_MOST_OWN_LETTERS = 32
# With fewer rows, real values may well count upwards, or all differ.
_FEWEST_COUNTED, _FEWEST_NAMED = 4, 8
# Nucleotides with all their ambiguity codes share 14 letters with the amino acids.
_FEWEST_AMINO_ACIDS = 15
_LONG_STRING = re.compile(r"[-A-Z.*]{16,}|[-acgtun]{12,}|^[01]{8,}$")
_WHOLE_NUMBER = re.compile(r"-?[0-9]+")


class Codes(np.ndarray[Any, np.dtype[np.uint8]]):
    """Rows x sites of places in an alphabet.

    The type tells them from data whose letters are themselves numbers, such as answers from 1 to
    5, so that encoding them a second time changes nothing.
    """


def as_codes(places: ArrayLike) -> NDArray[np.uint8]:
    """Mark `places` as being encoded already."""
    return np.ascontiguousarray(places, np.uint8).view(Codes)


def learn_letters(data: ArrayLike) -> tuple[NDArray[np.uint8], Alphabet]:
    """Return the codes of `data`, and the alphabet of each of its columns.

    Columns of numbers or of single characters share one alphabet, so that a letter which is rare
    at a site is still possible there. Columns of words each have their own.
    """
    cells, letters = _factorise(data)
    n_sites = cells.shape[1]
    _refuse_whole_lines(cells, letters)
    if all(len(letter) == 1 for letter in letters) or _are_numbers(letters):
        alphabet = (_shared_alphabet(letters),) * n_sites
    else:
        alphabet = tuple(_in_order([letters[k] for k in np.unique(each)]) for each in cells.T)
    sizes = list(map(len, alphabet))
    if max(sizes) > MAX_LETTERS:
        fullest = np.argmax([len(np.unique(column)) for column in cells.T])
        raise InputError(
            f"The data have {max(sizes):,} different values, most of them in column {fullest + 1}, "
            f"but a Potts unit takes at most {MAX_LETTERS}. Leave out a column of names, and put "
            "measurements into bins."
        )
    if n_sites > 1 and len(cells) <= max(sizes):
        _refuse_index(cells, letters)
    if max(sizes) < 2:
        raise InputError("Every row of the data is the same, so there is nothing to learn.")
    return _look_up(cells, letters, alphabet), alphabet


def _refuse_index(cells: NDArray[np.intp], letters: list[str]) -> None:
    """Refuse a column that only numbers or names the rows.

    In a short table it must also count them, or have twice the values of any column that repeats.
    """
    n_rows, sizes = len(cells), np.array([len(np.unique(each)) for each in cells.T])
    others = sizes[sizes < n_rows]
    for column in np.flatnonzero(sizes == n_rows):
        own = [letters[k] for k in cells[:, column]]
        is_numeric = _are_numbers(own)
        counts = is_numeric and numbers_rows(np.array(own, np.float64), _FEWEST_COUNTED)
        # The site of an alignment may differ in every sequence.
        can_name = n_rows >= _FEWEST_NAMED and (is_numeric or max(map(len, own)) > 1)
        if n_rows > _MOST_OWN_LETTERS or (
            others.size and (counts or (can_name and 2 * others.max() <= n_rows))
        ):
            raise InputError(
                f"Column {column + 1} has another value in every row, so it only numbers or names "
                "them. Leave it out."
            )


def _refuse_whole_lines(cells: NDArray[np.intp], letters: list[str]) -> None:
    """Refuse to take a sequence for one letter: the machine could only copy its data."""
    if max(map(len, letters)) < (4 if _are_numbers(letters) else 2):
        return
    alone = cells.shape[1] == 1
    for number, column in enumerate(cells[:1000].T, 1):
        words = [letters[k] for k in np.unique(column)]
        long = [word for word in words if _LONG_STRING.search(word)]
        is_lined = are_sequences(words) and len(words[0]) > 7 and len(words) > 2
        if alone or is_lined or (len(long) > 5 and 2 * len(long) > len(words)):
            remedy = (
                f"Align them if they are sequences, and give {argument('separator', 'letters')} "
                "when reading them from a file."
                if alone
                else f"To learn its sites, choose it alone with {argument('columns')}."
            )
            raise InputError(
                f"Column {number} of the data holds strings such as {max(words, key=len)[:40]!r}, "
                f"each of which would be one letter of a single site. {remedy}"
            )


def encode(data: ArrayLike, alphabet: Alphabet) -> NDArray[np.uint8]:
    """Return the codes of `data`. Where no letter is a number, numbers are taken to be codes."""
    return _encode(*_factorise(data), alphabet, isinstance(data, Codes))


def visible_states(parameters: RBMParameters, data: ArrayLike) -> NDArray[np.uint8]:
    """Return `data` as the bits or the codes of a model's visible units."""
    if not parameters.is_potts:
        return as_binary(data, parameters.n_visible)
    cells, letters = _factorise(data)
    alphabet = parameters.alphabet or assumed_alphabet(parameters, letters)
    return _encode(cells, letters, alphabet, isinstance(data, Codes))


def assumed_alphabet(parameters: RBMParameters, letters: list[str]) -> Alphabet:
    """Return an alphabet that holds `letters`, for a model whose file names none."""
    n_sites, n_letters = parameters.visible_bias.shape
    if _are_numbers(letters):
        return (tuple(map(str, range(n_letters))),) * n_sites
    for usual in _USUAL_ALPHABETS:
        if len(usual) == n_letters and set(letters) <= set(usual):
            message = f"The model names no letters, so they are taken to be {usual}, in that order."
            warnings.warn(message, OlmcoreWarning, stacklevel=2)
            return (tuple(usual),) * n_sites
    raise InputError(
        f"The model does not name its {n_letters} letters, so it knows only the numbers 0 to "
        f"{n_letters - 1}. Save it with their names, in order, as `alphabet`."
    )


def as_sequences(codes: NDArray[np.uint8], alphabet: Alphabet | None) -> NDArray[Any]:
    """Return the table in which relatives are sought: single letters as such, and else codes."""
    is_lettered = all(len(letter) == 1 for site in alphabet or () for letter in site)
    return spell(codes, alphabet if is_lettered else None)


def spell(codes: NDArray[np.uint8], alphabet: Alphabet | None) -> NDArray[Any]:
    """Return the letters of `codes`: whole numbers if that is what they all are, else strings."""
    if alphabet is None:
        return np.asarray(codes)
    width = max(map(len, alphabet))
    table = np.array([site + site[:1] * (width - len(site)) for site in alphabet])
    if _are_numbers(list(table.flat)):
        table = table.astype(np.int64)
        table = table.astype(np.result_type(*map(np.min_scalar_type, (table.min(), table.max()))))
    letters: NDArray[Any] = table[np.arange(len(alphabet)), np.asarray(codes)]
    return letters


def mixes_numbers_and_words(alphabet: Alphabet | None) -> bool:
    """Tell whether some letters are numbers, and some are not."""
    letters = set().union(*alphabet or ())
    return len({bool(_WHOLE_NUMBER.fullmatch(letter)) for letter in letters}) > 1


def _encode(
    cells: NDArray[np.intp], letters: list[str], alphabet: Alphabet, is_encoded: bool
) -> NDArray[np.uint8]:
    if cells.shape[1] != len(alphabet):
        raise InputError(
            f"The data have {cells.shape[1]:,} columns, but the model has {len(alphabet):,} sites."
        )
    known = set().union(*alphabet)
    if is_encoded or (_are_numbers(letters) and not any(map(_WHOLE_NUMBER.fullmatch, known))):
        alphabet = tuple(tuple(map(str, range(len(site)))) for site in alphabet)
    return _look_up(cells, letters, alphabet)


def _look_up(cells: NDArray[np.intp], letters: list[str], alphabet: Alphabet) -> NDArray[np.uint8]:
    tables = {}
    for site in set(alphabet):
        places = {letter: place for place, letter in enumerate(site)}
        tables[site] = np.array([places.get(letter, -1) for letter in letters], np.int16)
    codes = np.column_stack([tables[site][cells[:, j]] for j, site in enumerate(alphabet)])
    if codes.min() < 0:
        row, column = np.argwhere(codes < 0)[0]
        site, n_rows = alphabet[column], int((codes < 0).any(axis=1).sum())
        raise InputError(
            f"Row {row + 1}, column {column + 1} holds {letters[cells[row, column]]!r}, but the "
            f"model's letters there are {' '.join(site[:30])}{' ...' * (len(site) > 30)}. Correct "
            f"or leave out the rows with other letters, which number {n_rows:,}."
        )
    return as_codes(codes)


def _factorise(data: ArrayLike) -> tuple[NDArray[np.intp], list[str]]:
    """Return the distinct letters of `data`, after each cell's place among them."""
    table = as_table(data)
    if table.dtype.kind == "O":
        flat = table.ravel().tolist()
        places = {value: place for place, value in enumerate(dict.fromkeys(flat))}
        values = list(places)
        cells = np.fromiter(map(places.__getitem__, flat), np.intp, len(flat)).reshape(table.shape)
    else:
        # Characters sort much faster as numbers.
        keys = table.view(np.uint32) if table.dtype == "U1" else table
        distinct = np.unique(keys)
        values, cells = distinct.view(table.dtype).tolist(), np.searchsorted(distinct, keys)
    letters = list(map(_letter, values))
    if "" in letters:
        row, column = np.argwhere(np.array([not letter for letter in letters])[cells])[0]
        raise InputError(
            f"Row {row + 1}, column {column + 1} holds {values[cells[row, column]]!r}, but Potts "
            "units take letters, words or whole numbers. Give missing cells a letter of their "
            "own, and put real numbers into bins."
        )
    return cells, letters


def as_table(data: ArrayLike) -> NDArray[Any]:
    """Return rows x sites of cells. Sequences give their match states, with - for a gap."""
    if np.ma.isMaskedArray(data) and np.ma.is_masked(data):
        raise InputError("The data have masked cells. Drop them, or fill them.")
    # NumPy would turn a list's numbers and NaNs into text, if it also held text.
    table = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if table.shape[1:] in ((), (1,)) and table.ndim and table.dtype.kind in "OU":
        lines = table.ravel().tolist()
        if all(isinstance(line, str) for line in lines) and (
            table.ndim == 1 or are_sequences(lines)
        ):
            table = np.array(match_states(lines), object)
    if table.ndim == 1 and table.size and all(hasattr(row, "__len__") for row in table):
        lengths = np.array([len(row) for row in table])
        if (lengths != lengths[0]).any():
            other = int((lengths != lengths[0]).argmax())
            raise InputError(
                f"Sequence {other + 1} has {lengths[other]:,} letters, but the first has "
                f"{lengths[0]:,}. Align the sequences first."
            )
        if lengths[0] and table.astype(str).dtype.itemsize == 4 * lengths[0]:
            aligned = [row.upper().replace(".", "-") for row in table.astype(str)]
            table = np.array(aligned).view("U1").reshape(len(table), -1)
    if table.ndim != 2 or table.size == 0:
        raise InputError(
            "The data must be a list of sequences, or a table with a row for each sample, but "
            f"have shape {table.shape}."
        )
    return table


def _letter(value: object) -> str:
    """Return a cell as text, which is empty for a missing cell and for a real number."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Real | np.bool_) and float(value).is_integer():
        return str(int(value))  # type: ignore[arg-type]
    return ""


def _are_numbers(letters: list[str]) -> bool:
    return all(map(_WHOLE_NUMBER.fullmatch, letters))


def _in_order(letters: list[str]) -> tuple[str, ...]:
    ordered = sorted(set(letters))
    return tuple(sorted(ordered, key=int) if _are_numbers(ordered) else ordered)


def _shared_alphabet(letters: list[str]) -> tuple[str, ...]:
    if len(set(letters) & set(PROTEIN[1:])) < _FEWEST_AMINO_ACIDS:
        return _in_order(letters)
    return (*PROTEIN, *sorted(set(letters) - set(PROTEIN)))
