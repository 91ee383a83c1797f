"""Telling a header from a first row of data."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest

from olmcore._sequences import are_sequences, matches
from olmcore.data._tables.cells import INTEGER, PLACEHOLDERS, Kind, is_name, kind, readings

Cells = Sequence[str]

_UNLIKELY = 0.02


def is_header(first: Cells, body: Sequence[Cells]) -> bool | None:
    """Compare each clean cell of a row with the column below it. None: it cannot be told."""
    if not body:
        return None if any(kind(cell) is Kind.WORD for cell in first) else False
    letters = all(len(cell) == 1 and not cell.isdigit() for cell in [*first, *body[0]])
    if letters and len(set(first)) < len(first) > 7:
        return False  # A sequence with its letters spaced out.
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
        elif usual is Kind.WORD and are_sequences(column):
            if _is_like_sequences(cell, column):
                data += 1
            else:
                names.append(cell)
        elif kind(cell) is Kind.NUMBER and usual is not Kind.WORD:
            numbers.append((cell, column))
        elif usual is Kind.WORD:
            counts = Counter(word.casefold() for word in column)
            if cell.casefold() in counts:
                data += 1
            else:
                chance *= _chance_of_new(counts.values())
                new_words += 1
        elif kind(cell) is usual or (len(first) == len(cell) == 1 and cell in column):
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


def goes_on_with_header(row: Cells, body: Sequence[Cells], *, again: bool) -> bool | None:
    """Tell a row of questions or units, below the names, from a sample. None: it cannot be told.

    `again` says that the header has gone on already.
    """
    if len(set(row)) == len(row) > 3 and all(map(INTEGER.fullmatch, row)):
        numbered = _counts(list(map(float, row))) and is_header(row, body)
        return numbered if len(row) > 7 else bool(numbered)
    n_names, chance = 0, 1.0
    for cell, column in zip(row, _columns(body), strict=False):
        if not cell or not column:
            continue
        counts = Counter(word.casefold() for word in column)
        is_unit = kind(cell) is Kind.BINARY_WORD and _usual_kind(column) is Kind.NUMBER
        if cell.casefold() in {*counts, *PLACEHOLDERS} or not (kind(cell) is Kind.WORD or is_unit):
            return False
        if _usual_kind(column) is Kind.WORD:
            chance *= _chance_of_new(counts.values())
        else:
            n_names += 1
    telling = again or chance < _UNLIKELY or all(cell.endswith("?") for cell in row)
    # A respondent may give one rare answer throughout. SurveyMonkey puts "Response" here.
    is_answer = not again and len(set(row)) == 1 and row[0] != "Response"
    if len(body) > 2 and (
        n_names > 1 or (n_names and telling) or (chance < 1e-4 and not is_answer)
    ):
        return True
    if again and not any(row[1:]):
        return True  # Below several rows of names, pandas gives the index's name a row of its own.
    return None if chance < 0.002 and sum(map(bool, row)) > 1 else False


def _is_like_sequences(cell: str, column: Cells) -> bool:
    """Tell a first sequence, even a short one, from the name of their column."""
    if cell.casefold() in ("seq", "seqs", "sequence", "sequences", "peptide", "variant"):
        return False
    style = matches([cell])[0] if cell.istitle() else cell
    in_case = cell.islower() == column[0].islower() and len(style) > 1
    return in_case and " " not in cell and ("_" not in cell or "_" in "".join(column))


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
    verdict = _whole_numbers_are_names(numbers)
    return None if verdict is False and _may_be_names(numbers) else verdict


def _may_be_names(numbers: Sequence[tuple[str, Cells]]) -> bool:
    """Tell times, the numbers of cells in any order, or the counts of tables joined sideways."""
    values = [readings(cell).value or 0 for cell, _ in numbers]
    if len(values) < 3 or 2 * len(set(values)) < len(values) or len(set(values)) < 3:
        return False
    if values[:3] == [0, 1, 2] and _is_stranger(*numbers[2]):
        return True
    spread = numbers[:: len(numbers) // 100 + 1]
    if 2 * sum(_is_stranger(*each) for each in spread) > len(spread):
        return True
    second = [readings(column[0]).value or 0 if column else 0 for _, column in numbers]
    return len(values) > 7 and _share_rising(values) > 0.85 and _share_rising(second) < 0.7


def _share_rising(values: Sequence[float]) -> float:
    """Return the share of the steps that equal the commonest rise."""
    steps = Counter(round(b - a, 9) for a, b in pairwise(values) if b > a)
    return max(steps.values(), default=0) / (len(values) - 1)


def _whole_numbers_are_names(numbers: Sequence[tuple[str, Cells]]) -> bool | None:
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
    counts = Counter[float | None]()
    for other, times in Counter(column).items():
        counts[readings(other).value] += times
    return readings(cell).value not in counts and _chance_of_new(counts.values()) < _UNLIKELY


def _chance_of_new(counts: Collection[int]) -> float:
    """Return Good and Turing's estimate of the chance that a row holds an unseen value."""
    return (list(counts).count(1) + 1) / (sum(counts) + 1)
