"""What the text of one cell means: a number, a word, or nothing."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from olmcore._storage.tables import unprotect

_SHEET_ERRORS = {"#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
MISSING_WORDS = {"", "?", ".", "na", "n/a", "<na>", "nan", "-nan", "null", *_SHEET_ERRORS}
# These may stand for a missing cell too, or be an answer.
PLACEHOLDERS = {"-", "--", "none", "nil", "missing", "unknown", "refused", "n.a.", "n.a"}

BINARY_WORDS = {
    "n": ("y/n", 0),
    "no": ("y/n", 0),
    "y": ("y/n", 1),
    "yes": ("y/n", 1),
    "f": ("true/false", 0),
    "false": ("true/false", 0),
    "t": ("true/false", 1),
    "true": ("true/false", 1),
}

INTEGER = re.compile(r"[+-]?[0-9]+")
BIT_STRING = re.compile(r"[01?]+")
DIGIT_STRING = re.compile(r"[0-9?]+")

_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+)"
        rf"(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    )
    for decimal, group in (".,", ",.")
}
_TO_PYTHON = {
    ".": str.maketrans("", "", ", '\u2019"),
    ",": str.maketrans(",", ".", ". '\u2019"),
}
_INFINITY = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)
_LIKE_COUNTS = re.compile(
    r"((n|num|number|row|sample|case)(of)?)?"
    r"(counts?|cnt|freqs?|frequency|frequencies|weights?|occurr?ences?|multiplicity|repeats)"
    r"|n(obs|rows|samples)"
)
_LOOK_ALIKES = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'"}
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\ufeff\u200b\u200e\u200f")
    | {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)}  # full-width forms
)


class Kind(Enum):
    """The classes of cell by which a header is told from data."""

    MISSING = auto()
    NUMBER = auto()
    BINARY_WORD = auto()
    WORD = auto()


class Readings(NamedTuple):
    """A cell's value under each decimal sign, or None where it is no number."""

    point: float | None
    comma: float | None

    @property
    def value(self) -> float | None:
        """The value with a decimal point if it has one, or else with a decimal comma."""
        return self.comma if self.point is None else self.point


def clean(cell: str) -> str:
    """Strip spaces, typographic variants, and the marks that keep a spreadsheet's cell as text."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_LOOK_ALIKES))
    cell = cell.strip()
    if "'" not in cell and '"' not in cell:
        return cell
    if cell.startswith('="'):
        cell = cell[1:]
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return cell[1:-1].strip()
    if cell.startswith("'") and cell[1:].lstrip("+-")[:1].isdigit():
        return cell[1:]
    return unprotect(cell)


def readings(cell: str) -> Readings:
    """Read a clean cell as a number. The two readings of 1.234 or 1,234 differ."""
    if INTEGER.fullmatch(cell) or _INFINITY.fullmatch(cell):
        return Readings(float(cell), float(cell))
    point, comma = (
        float(cell.translate(_TO_PYTHON[decimal])) if _NUMBER[decimal].fullmatch(cell) else None
        for decimal in ".,"
    )
    return Readings(point, comma)


@lru_cache(maxsize=4096)
def kind(cell: str) -> Kind:
    """Classify a clean cell."""
    if _NUMBER["."].fullmatch(cell):
        return Kind.NUMBER
    folded = cell.casefold()
    if folded in MISSING_WORDS:
        return Kind.MISSING
    if folded in BINARY_WORDS:
        return Kind.BINARY_WORD
    if any(form.fullmatch(cell) for form in (_NUMBER[","], DIGIT_STRING, _INFINITY)):
        return Kind.NUMBER
    return Kind.WORD


def is_name(cell: str) -> bool:
    """Tell a word that may be a name or a title from a number with a slip in it, such as 01x1."""
    if kind(cell) is not Kind.WORD:
        return False
    letters = sum(map(str.isalpha, cell))
    return cell[0].isalpha() or cell[0] in "#_" or letters > sum(map(str.isdigit, cell))


def is_named_like_counts(name: str) -> bool:
    """Tell a column's name that suggests how often each row was seen."""
    return bool(_LIKE_COUNTS.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def quote(text: str) -> str:
    """Show a user's text in a message: short, on one line, and without control characters."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def count(number: int, noun: str) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
