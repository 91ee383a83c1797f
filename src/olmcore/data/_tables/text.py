"""Bytes to lines of text, in blocks, whatever the encoding and the line ends."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from olmcore._errors import InputError
from olmcore.data._limits import MAX_LINE_LENGTH, require_size
from olmcore.data._source import peek, size_of

_BLOCK = 2**19
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = [chr(code) for code in (*range(9), *range(14, 26))]


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("olmcore-cp1252", _as_windows_1252)


def text_blocks(name: str, source: IO[bytes]) -> Iterator[tuple[int, str]]:
    """Yield the number of a block's first line, and its whole lines, each ending in a newline."""
    require_size(name, size_of(source))
    encoding = _encoding(peek(source, 256))
    errors = "olmcore-cp1252" if encoding == "utf-8-sig" else "strict"
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    line, pending = 1, ""
    while True:
        chunk = source.read(_BLOCK)
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError:
            raise InputError(
                f"{name}: its {encoding.upper()} text is truncated or corrupt after line {line:,}. "
                "Save it again."
            ) from None
        pending += text
        _require_text(name, line, pending, text)
        if not chunk:
            if pending := pending.rstrip("\x1a\n"):
                yield line, pending + "\n"
            return
        if len(chunk) < _BLOCK:
            continue
        end = pending.rfind("\n") + 1
        # A quoted cell may span lines. A stray quote must not hold back the whole file, though.
        if end and (end > 4 * _BLOCK or pending.count('"', 0, end) % 2 == 0):
            yield line, pending[:end]
            line += pending.count("\n", 0, end)
            pending = pending[end:]
        elif len(pending) > MAX_LINE_LENGTH:
            raise InputError(
                f"{name}, line {line:,}: longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                "Put each sample on a line of its own, or save the table as .npy."
            )


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    for zeros, others, encoding in ((1, 0, "utf-16-le"), (0, 1, "utf-16-be")):
        if start[zeros::2].count(0) > len(start) // 4 and 0 not in start[others::2]:
            return encoding
    return "utf-8-sig"


def _require_text(name: str, line: int, pending: str, added: str) -> None:
    for character in _CONTROL:
        if character in added:
            line += pending.count("\n", 0, pending.index(character))
            raise InputError(
                f"{name}, line {line:,}: the byte {ord(character):#04x} is not text, so the file "
                "is corrupt or in an unknown format. Save it as CSV, .npy, .npz, .mat or .xlsx."
            )
