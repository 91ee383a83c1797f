"""Finding what separates the cells of a text table."""

import re
from collections import Counter
from collections.abc import Sequence

from olmcore._errors import InputError, argument
from olmcore.data._tables.cells import Kind, clean, kind, quote
from olmcore.data._tables.request import Request
from olmcore.data._tables.text import CHARACTERS

_QUOTED = re.compile(r'(?<![^\s,;|=])"(?:[^"]|"")*+"')
_DECLARATION = re.compile(r'"?sep=([,;|\t ])"?[,;\t]*', re.IGNORECASE)
_LOOSE_COMMA = re.compile(r"(?<![0-9]),|,(?![0-9])")
_PADDED_FRACTION = re.compile(r",0[0-9]")
# The bars in a name such as sp|P00974|BPT1_BOVIN part no cells.
_NAMED_SEQUENCE = re.compile(r"[^\s,;]+ +[-.A-Za-z]{20,}")
_TWO_BITS = re.compile(r"[+-]?[01],[01]")


def declared_separator(line: str) -> str | None:
    """Return the separator that a first line such as `sep=;` names for Excel."""
    match = _DECLARATION.fullmatch(line)
    return next(key for key, value in CHARACTERS.items() if value == match[1]) if match else None


def find_separator(request: Request, lines: Sequence[str]) -> str:
    """Choose the separator from a sample of the lines that are neither blank nor comments."""
    bare = [line.strip(" ") for line in _QUOTED.sub("q", "\n".join(lines)).split("\n")]
    # Titles lie at the top, so the lower half speaks for the table.
    lower = bare[len(bare) // 2 :]

    def common(character: str) -> bool:
        return any(character in line.rstrip() for line in bare) and any(
            2 * sum(character in line for line in part) >= len(part) for part in (lower, bare)
        )

    def agreement(character: str) -> int:
        counts = Counter(line.count(character) for line in bare if character in line)
        return max(counts.values(), default=0)

    if all(map(_NAMED_SEQUENCE.fullmatch, lower)):
        return "space"
    for separator in ("tab", ";", "|"):
        character = CHARACTERS[separator]
        if not common(character):
            continue
        padding = character == "\t" and any(
            common(other)
            and not any(re.search(rf"[^{other}\s] *\t+ *[^{other}\s]", x) for x in lower)
            for other in ",;"
        )
        within_cells = agreement(",") > agreement(character) and any(
            map(_LOOSE_COMMA.search, lower)
        )
        if not padding and not within_cells:
            return separator
    if any("," in line for line in lower) and all(map(_is_number_or_gap, lower)):
        return _comma_or_decimal(request, bare)
    if common(",") and not _spaced_numbers(lower):
        return ","
    if 2 * sum(len(line.split()) > 1 for line in lower) >= len(lower):
        return "space"
    return "space" if 2 * sum(_spaced_numbers([line]) for line in bare) >= len(bare) else "none"


def _is_number(text: str) -> bool:
    text = clean(text)
    return kind(text) is Kind.NUMBER and not _LOOSE_COMMA.search(text)


def _is_number_or_gap(text: str) -> bool:
    return _is_number(text) or kind(clean(text)) is Kind.MISSING


def _spaced_numbers(lines: Sequence[str]) -> bool:
    """Recognise `0,5 1,25`: decimal commas, with spaces between the cells."""
    rows = [line.split() for line in lines]
    return all(len(row) > 1 and all(map(_is_number_or_gap, row)) for row in rows)


def _comma_or_decimal(request: Request, lines: Sequence[str]) -> str:
    """Decide whether lines such as `3,25` hold one number or two."""
    start = next(i for i, line in enumerate(lines) if _is_number(line))
    above = lines[start - 1].strip() if start else ""
    body = [line.strip() for line in lines[start:] if "," in line]
    if request.decimal == ",":
        return "none"
    if not all(map(_is_number, body)):
        return ","
    padded = any(map(_PADDED_FRACTION.search, body))
    if "," in above:
        if not (padded and request.reals and ", " in above):
            return ","
    elif all(map(_TWO_BITS.fullmatch, body)) and not (above and all(x[-1] == "0" for x in body)):
        return ","
    elif any(line.count(",") > 1 for line in body):
        if len({line.count(",") for line in lines[start:]}) == 1 and not padded:
            return ","
    elif (padded and (request.reals or above)) or (above and " " not in above):
        return "none"
    elif not request.reals:
        return ","
    raise InputError(
        f"{request.name}: {quote(body[0])} may be one number or several cells. Give "
        f"{argument('separator', 'none')} for one column, or {argument('separator', ',')} for "
        "several."
    )
