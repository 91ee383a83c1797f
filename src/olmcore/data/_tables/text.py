"""Bytes to text through chardet, and lines to cells through the csv module."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

from olmcore._errors import InputError, argument
from olmcore.data._limits import MAX_LINE_LENGTH, require_size
from olmcore.data._source import size_of
from olmcore.data._tables.cells import Kind, kind

CHARACTERS = {",": ",", ";": ";", "|": "|", "tab": "\t", "space": " "}

_BLOCK = 2**19
# chardet, since charset-normalizer judges a short table as prose, and takes Δt for Î”t.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "latin-1"]
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")
_COUNTS = re.compile(
    r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*([1-9][0-9]{0,8}(?:[ \t,;]+[0-9]{1,9}){0,2}[ \t,;]*)\n\s*(.+)"
)
_FILLED_LINE = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)


class Row(NamedTuple):
    """A row's first line, counted from 1, and its cells."""

    line: int
    cells: list[str]
    quoted: bool = False
    """Whether the first cell was in quotes."""


def decode(name: str, source: IO[bytes], encoding: str | None = None) -> tuple[str, str]:
    """Return a file's text, with a newline at the end of each line, and its encoding."""
    from chardet import detect

    require_size(name, size_of(source))
    source.seek(0)
    data = source.read()
    if encoding is None:
        # Ctrl-Z, which ends a DOS file, would make a short one look binary.
        guess = detect(data.rstrip(b"\x1a"), max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = guess["encoding"]
    if encoding is None:
        require_text(name, 1, data.decode("latin-1"))
        raise InputError(f"{name} is not text. Save the table as CSV, .npy, .npz, .mat or .xlsx.")
    try:
        text = data.decode(encoding)
    except ValueError:
        raise InputError(
            f"{name} is truncated, or is not text in {encoding}. Save it again as UTF-8, or give "
            f"its {argument('encoding')}."
        ) from None
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    if not text.endswith("\n") or text.endswith(("\x1a\n", "\n\n")):
        text = text.rstrip("\x1a\n") + "\n"
    return text.removeprefix("\ufeff"), encoding


def line_blocks(name: str, text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of a block's first line, and its lines.

    A long text begins with short blocks, which show its decimal sign at little cost.
    """
    line, start = 1, 0
    while start < len(text):
        size = min(start, _BLOCK) if len(text) > _BLOCK // 32 else _BLOCK
        end = text.find("\n", start + size) + 1 or len(text)
        # A quoted cell may span lines. A stray quote must not hold back the whole file, though.
        is_open = text.find('"', start, end) >= 0 and text.count('"', start, end) % 2
        while is_open and end < min(len(text), start + 4 * _BLOCK):
            previous, end = end, text.index("\n", end) + 1
            is_open ^= text.count('"', previous, end) % 2
        lines = text[start : end - 1].split("\n")
        if end - start > MAX_LINE_LENGTH and len(lines[-1]) > MAX_LINE_LENGTH:
            raise InputError(
                f"{name}, line {line + len(lines) - 1:,}: longer than the limit of "
                f"{MAX_LINE_LENGTH:,} characters. Put each sample on a line of its own, or save "
                "the table as .npy."
            )
        yield line, lines
        line, start = line + len(lines), end


def split_rows(name: str, first: int, lines: Sequence[str], separator: str) -> Iterator[Row]:
    """Split lines into rows. A quoted cell may hold separators and line ends; a remark has none."""
    character, done = CHARACTERS.get(separator), 0

    def feed(start: int, stop: int) -> Iterator[str]:
        for index in range(start, stop):
            line = lines[index]
            if character == " ":
                line = line.replace("\t", " ").strip() if '"' in line else " ".join(line.split())
            yield "\n" if "#" in line and index == done and is_remark(line) else line + "\n"

    if character is None:
        yield from (Row(n, [] if is_remark(x) else [x]) for n, x in enumerate(lines, first))
        return
    reader = csv.reader(feed(0, len(lines)), delimiter=character, skipinitialspace=True)
    try:
        for cells in reader:
            if reader.line_num > done + 1 or (cells and "\n" in cells[-1]):
                # Leniency allows spaces after a quote, but would let an open one swallow rows.
                next(csv.reader(feed(done, reader.line_num), reader.dialect, strict=True))
            yield Row(first + done, cells)
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f'{name}, line {first + done:,}: a quotation mark (") is not closed, or a cell is '
            f"longer than {csv.field_size_limit():,} characters. Close the mark, or remove it."
        ) from None


def is_remark(line: str) -> bool:
    """Tell a sure comment. Others, like `#N/A,1` or `#id,a`, are rows if they fit the table."""
    start = line.lstrip()[:2]
    return start[:1] == "#" and start[1:] in ("", " ", "#", "!")


def hashed_values(column: Sequence[str]) -> Callable[[str], bool]:
    """Return a test of whether a row's first cell is a value, given a sample of such cells.

    One that begins with # comments its row out, unless it is a spreadsheet's error, or most cells
    begin so, as colours do, or it recurs as a word of its own.
    """
    counts = Counter(column)
    usual = 2 * sum(cell.startswith("#") for cell in column) > len(column)

    def is_value(cell: str) -> bool:
        if not cell.startswith("#") or kind(cell) is Kind.MISSING:
            return True
        if cell[1:] in counts:
            return False
        plain = kind(cell[1:]) is not Kind.WORD and any(kind(x) is Kind.NUMBER for x in counts)
        return not plain and (usual or counts[cell] > 1)

    return is_value


def without_counts(text: str) -> str | None:
    """Blank a first line that gives the numbers of rows and columns, and perhaps of letters."""
    if not (found := _COUNTS.match(text)):
        return None
    counts, row = [int(number) for number in re.findall("[0-9]+", found[1])], found[2].strip()
    n_cells = len(re.split(r"[ \t]*[,;\t ][ \t]*", row))
    width = n_cells if n_cells > 1 or len(row) < 4 else len(row)
    if width == 1 or (len(counts) > 1 and width not in counts):
        return None
    if len(counts) == 1 and n_cells == 1 and row.isdigit():
        return None
    n_rows = len(_FILLED_LINE.findall(text, found.start(2)))
    if sorted(counts[:2]) not in ([n_rows], sorted([n_rows, width])):
        return None
    # As wide as the table, it could also be a row that happens to hold these numbers.
    if len(counts) == n_cells and n_rows < 10:
        return None
    return text[: found.start(1)] + text[found.end(1) :]


def require_text(name: str, first: int, text: str) -> None:
    """Refuse control characters in text that begins at line `first`."""
    if found := _CONTROL.search(text):
        line = first + text.count("\n", 0, found.start())
        raise InputError(
            f"{name}, line {line:,}: the byte {ord(found[0]):#04x} is not text, so the format is "
            "unknown. Save the table as CSV, .npy, .npz, .mat or .xlsx, or give its "
            f"{argument('encoding')}."
        )
