"""Telling a header from a first row of data."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest

from olmcore.data._tables.cells import INTEGER, Kind, is_name, kind, readings

Cells = Sequence[str]

_UNLIKELY = 0.02


def is_header(first: Cells, body: Sequence[Cells]) -> bool | None:
    """Compare each clean cell of a row with the column below it. None: it cannot be told."""
    if not body:
        return None if any(kind(cell) is Kind.WORD for cell in first) else False
    columns = _columns(body)
    if not first[0] and len(first) > 1 and all(first[1:]) and names_rows(columns[0], strict=True):
        return True
    names, data, doubts = [], 0, 0
    numbers: list[tuple[str, Cells]] = []
    chance, new_words = 1.0, 0
    for cell, column in zip(first, columns, strict=False):
        usual = _usual_kind(column)
        if kind(cell) is Kind.MISSING:
            data += bool(cell)
        elif kind(cell) is Kind.NUMBER and usual is not Kind.WORD:
            numbers.append((cell, column))
        elif usual is Kind.WORD:
            counts = Counter(word.casefold() for word in column)
            if cell.casefold() in counts:
                data += 1
            else:
                chance *= _chance_of_new(counts.values())
                new_words += 1
        elif kind(cell) is usual:
            data += 1
        elif is_name(cell) or (kind(cell) is Kind.BINARY_WORD and len(cell) == 1):
            names.append(cell)
        else:
            doubts += 1
    numbered = _numbers_are_names(numbers) if numbers else False
    if numbered and not data:
        return True
    if names:
        against = data + doubts + len(numbers)
        distinct = len(set(first)) == len(first)
        return True if not against or (len(names) > against and distinct) else None
    if doubts or numbered is not False:
        return None
    if numbers:
        return None if chance < _UNLIKELY and not data else False
    if data or not new_words:
        return False if data >= new_words or chance > _UNLIKELY else None
    return True if new_words > 1 and chance < 0.01 else None


def is_sure_header(first: Cells, body: Sequence[Cells]) -> bool:
    """Tell a header that needs no odds: it stands over numbers or binary words."""
    typed = any(_usual_kind(column) in (Kind.NUMBER, Kind.BINARY_WORD) for column in _columns(body))
    return typed and is_header(first, body) is True


def names_rows(column: Cells, *, strict: bool = False) -> bool:
    """Tell whether a column could be an index: distinct words, or distinct whole numbers.

    With `strict` the numbers must count the rows, from 0 or 1.
    """
    if not column or len(set(column)) < len(column):
        return False
    if all(kind(cell) is Kind.WORD for cell in column):
        return len(column) > 1 or not strict
    if not all(INTEGER.fullmatch(cell) for cell in column):
        return False
    return not strict or (len(column) > 1 and _counts([float(cell) for cell in column]))


def _columns(body: Sequence[Cells]) -> list[Cells]:
    return [
        [cell for cell in column if kind(cell) is not Kind.MISSING]
        for column in zip_longest(*body, fillvalue="")
    ]


def _usual_kind(column: Cells) -> Kind:
    usual, number = Counter(map(kind, column or [""])).most_common(1)[0]
    return usual if 3 * number >= 2 * len(column) else Kind.WORD


def _counts(values: Sequence[float]) -> bool:
    return values[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(values))


def _numbers_are_names(numbers: Sequence[tuple[str, Cells]]) -> bool | None:
    """Judge numbers that may name their columns, as pandas' 0, 1, 2, ... or years do."""
    if not all(INTEGER.fullmatch(cell) for cell, _ in numbers):
        return False
    values = [float(cell) for cell, _ in numbers]
    if len(set(values)) < len(values):
        return False
    rising, counting = values == sorted(values), _counts(values)
    below = [cell for _, column in numbers for cell in column]
    seen = {readings(cell).value for cell in set(below)}
    if counting and not any(kind(cell) is Kind.NUMBER for cell in below):
        return True if len(values) > 2 else None
    codings = [coding for coding in ({0, 1}, {-1, 1}) if seen <= coding]
    if codings and len(values) > 1:
        if any(set(values) <= coding for coding in codings):
            return False
        if counting and len(values) > 3:
            return True
        return None if rising or not seen & set(values) else False
    reals = sum(not INTEGER.fullmatch(cell) for cell in below if "?" not in cell)
    if 2 * reals > len(below):
        return None if (counting and values[0] == 0) or (rising and len(values) > 1) else False
    # Years, or numbers of clusters, lie above the counts or the labels in their columns.
    outside = all(
        all((readings(cell).value or 0) < value for cell in set(column))
        for value, (_, column) in zip(values, numbers, strict=True)
    )
    if counting and values[0] == 0 and any(_is_stranger(*each) for each in numbers):
        return None
    if len(values) < 3:
        return None if len(values) == 2 and rising and outside and len(below) > 20 else False
    return None if counting or (rising and outside) else False


def _is_stranger(cell: str, column: Cells) -> bool:
    """Tell a number that is new to a long column of few values."""
    counts = Counter(readings(other).value for other in column)
    return readings(cell).value not in counts and _chance_of_new(counts.values()) < _UNLIKELY


def _chance_of_new(counts: Collection[int]) -> float:
    """Return Good and Turing's estimate of the chance that a row holds an unseen value."""
    return (list(counts).count(1) + 1) / (sum(counts) + 1)
