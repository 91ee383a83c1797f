"""What the caller says about a file, and which columns that chooses."""

import difflib
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from olmcore._errors import InputError, argument, listing
from olmcore.data._source import warn
from olmcore.data._tables.cells import quote

Columns = str | int | Sequence[str | int] | None
Codes = str | float | Sequence[str | float] | None
Missing = Literal["error", "drop", "keep", "mask"]
Spelling = Literal["exact", "loose"] | None

SEPARATORS = (",", ";", "|", "tab", "space", "none", "bits", "digits", "letters")

_SEPARATOR_ALIASES = {"\t": "tab", "\\t": "tab", " ": "space", "comma": ",", "semicolon": ";"}
_RANGE = re.compile(r"#?([0-9]{1,9})(?:-([0-9]{1,9})?)?")


@dataclass(frozen=True)
class Request:
    """The file's name and the options of `read_table`. `reals`: the caller takes real numbers."""

    name: str
    header: bool | None = None
    columns: Columns = None
    drop: Columns = None
    array: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: Missing = "error"
    missing_codes: Codes = None
    transpose: bool | None = None
    spelling: Spelling = None
    insertions: bool | None = None
    reals: bool = True

    def __post_init__(self) -> None:
        if self.separator in _SEPARATOR_ALIASES:
            object.__setattr__(self, "separator", _SEPARATOR_ALIASES[self.separator])
        if self.separator not in (None, *SEPARATORS):
            choices = ", ".join(map(repr, SEPARATORS))
            raise InputError(f"separator must be one of {choices}, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        for name, value in (("header", self.header), ("transpose", self.transpose)):
            if value not in (None, True, False):
                raise InputError(f"{name} must be True, False or None, not {value!r}.")
        if self.spelling not in (None, "exact", "loose"):
            raise InputError(f"spelling must be 'exact' or 'loose', not {self.spelling!r}.")
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"encoding must be a name such as 'utf-8' or 'cp1251', not {self.encoding!r}."
            ) from None

    @property
    def chooses(self) -> bool:
        """Whether the caller has chosen or dropped any column."""
        return bool(as_list(self.columns) or as_list(self.drop))

    def choose(
        self, width: int, names: Sequence[str] | None, ignored: Sequence[int] = ()
    ) -> Sequence[int]:
        """Return the columns to read, counted from 0. `ignored` ones are read only if asked for."""
        if not self.chooses and not ignored:
            return range(width)
        chosen = self._resolve(self.columns, width, names)
        dropped = set(self._resolve(self.drop, width, names))
        if not chosen:
            chosen = list(range(width))
            dropped.update(ignored)
        chosen = [column for column in dict.fromkeys(chosen) if column not in dropped]
        if not chosen:
            raise InputError(
                f"{self.name}: no column is left to read. Check {argument('columns')} and "
                f"{argument('drop')}."
            )
        return chosen

    def account(self, width: int, names: Sequence[str] | None, chosen: Sequence[int]) -> list[str]:
        """Return a note of the columns that the caller's choice took and left."""
        if not self.chooses or not (left := sorted(set(range(width)) - set(chosen))):
            return []
        return [f"took {_spans(chosen, names)}, left {_spans(left, names)}"]

    def _resolve(self, columns: Columns, width: int, names: Sequence[str] | None) -> list[int]:
        return [j for item in as_list(columns) for j in self._find(item, width, names or ())]

    def _judge_clash(self, text: str, named: int, names: Sequence[str]) -> None:
        """Take a number as a column's name only where the names are mostly numbers."""
        numbered = [name.isdecimal() for name in names if name]
        other = f"the number of column {text} ({quote(names[int(text) - 1])})"
        advice = f"Write '#{text}' or '#{named}' to choose by number."
        if 2 * sum(numbered) < len(numbered):
            raise InputError(
                f"{self.name}: {text} is both the name of column {named} and {other}. {advice}"
            )
        if not all(numbered):
            warn(
                f"{self.name}: {text} is taken as the name of column {named}, not as {other}. "
                f"{advice}"
            )

    def _find(self, item: str | int, width: int, names: Sequence[str]) -> Sequence[int]:
        if isinstance(item, numbers.Integral) and not isinstance(item, bool):
            return self._span(int(item), int(item), width)
        text = str(item).strip()
        matches = [j for j, name in enumerate(names) if name == text] or [
            j for j, name in enumerate(names) if name.casefold() == text.casefold()
        ]
        if len(matches) > 1:
            raise InputError(
                f"{self.name}: columns {matches[0] + 1} and {matches[1] + 1} are both named "
                f"{quote(text)}. Give the column's number."
            )
        if matches:
            if text.isdecimal() and 0 < int(text) <= width and int(text) != matches[0] + 1:
                self._judge_clash(text, matches[0] + 1, names)
            return matches
        if "," in text:
            return self._resolve([part for part in text.split(",") if part.strip()], width, names)
        if span := _RANGE.fullmatch(text):
            first = int(span[1])
            return self._span(first, int(span[2] or (width if "-" in text else first)), width)
        if not names:
            raise InputError(
                f"{self.name} was read without a header, so no column is named {quote(text)}. "
                f"Give a number from 1 to {width}, or {argument('header', True)}."
            )
        near = difflib.get_close_matches(text, names, n=3) or list(filter(None, names))[:6]
        raise InputError(
            f"{self.name} has no column {quote(text)}. Give a number from 1 to {width}, or a name "
            f"such as {', '.join(map(quote, near))}."
        )

    def _span(self, first: int, last: int, width: int) -> range:
        if not 1 <= first <= last <= width:
            asked = f"column {first}" if first == last else f"columns {first}-{last}"
            raise InputError(f"{self.name} has no {asked}. Its columns run from 1 to {width}.")
        return range(first - 1, last)


def _spans(columns: Sequence[int], names: Sequence[str] | None) -> str:
    """Name columns by runs, as in "columns 1 ('id'), 4-9 ('d' to 'i')"."""
    spans = []
    for _, pairs in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]):
        run = [column for _, column in pairs]
        ends = sorted({run[0], run[-1]})
        title = f" ({' to '.join(quote(names[j]) for j in ends)})" if names else ""
        spans.append("-".join(str(j + 1) for j in ends) + title)
    return f"column{'s' if len(columns) > 1 else ''} {listing(spans)}"


def as_list(columns: Columns) -> list[str | int]:
    """Return the items of `columns` or `drop`."""
    if columns is None:
        return []
    if isinstance(columns, (str, int, numbers.Integral)):
        return [columns]
    return list(columns)
