"""Alignments of sequences: a row for each sequence, and a column for each site."""

import io
import re
from collections.abc import Sequence
from typing import IO

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore._sequences import (
    letter_table,
    match_states,
    matches,
    spell_rows,
    undo_identity_dots,
    usual_length,
)
from olmcore.data._source import parsing, require_library
from olmcore.data._tables.arrays import array_grid
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request
from olmcore.data._tables.text import decode

_USUAL = re.compile(r"[-*?0-9A-Za-z.~]")
# HH-suite writes its annotations of the sites as if they were sequences.
_ANNOTATIONS = re.compile(r"s[sa]_(pred|conf|cons|dssp)(\s|$)")
_GAPS = bytes.maketrans(b".~", b"--")
_POSITION = re.compile(r"^[0-9]+[ \t]+(?=[-.A-Za-z])|(?<=[-.*A-Za-z])[ \t]+[0-9]+\s*$")
_A2M_NAME = re.compile(r"\.a[23]m(\.gz)?$", re.IGNORECASE)


def read_fasta(request: Request, source: IO[bytes]) -> Grid:
    """Read aligned FASTA, A2M or A3M, wrapped or not."""
    require_library(request.name, "a FASTA alignment", "Bio", "biopython")
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    data = source.read()
    if b"\0" not in data[:16]:
        # Not UTF-16 or -32, then. MMseqs2 ends a record with NUL, and NCBI joins titles by ^A.
        data = data.replace(b"\0", b"").replace(b"\x01", b" ")
    lines = map(str.strip, decode(request.name, io.BytesIO(data), request.encoding)[0].split("\n"))
    bare = (
        _POSITION.sub("", line) if line[0] != ">" and (" " in line or "\t" in line) else line
        for line in lines
        if line and line[0] not in ";#"
    )
    records = list(SimpleFastaParser(bare))  # type: ignore[no-untyped-call]
    kept = [each for each in records if not _ANNOTATIONS.match(each[0])]
    sequences = ["".join(letters.split()) for _, letters in kept]
    grid = alignment_grid(request, "FASTA", sequences, tuple(title for title, _ in kept))
    if n_skipped := len(records) - len(kept):
        grid.notes.append(f"{count(n_skipped, 'annotation')} of HH-suite skipped")
    return grid


def read_stockholm(request: Request, source: IO[bytes]) -> Grid:
    """Read one Stockholm alignment. Biopython's parser would refuse two sequences of one name."""
    text = decode(request.name, source, request.encoding)[0].strip()
    if (n_alignments := text.count("\n//")) > 1:
        raise InputError(
            f"{request.name} holds {n_alignments:,} Stockholm alignments. Save each apart."
        )
    blocks = text.partition("\n//")[0]
    with parsing(request.name, "Stockholm"):
        if not n_alignments or not re.search(r"(?m)^\s*[^#\s]", blocks):
            raise ValueError("it has no sequence" if n_alignments else "it does not end with //")
    return _read_blocks(request, "Stockholm", blocks)


def read_selex(request: Request, source: IO[bytes]) -> Grid:
    """Read blocks of names and sequences without Stockholm's frame, as PSI-BLAST takes too."""
    return _read_blocks(request, "SELEX", decode(request.name, source, request.encoding)[0])


def _read_blocks(request: Request, kind: str, text: str) -> Grid:
    pieces: dict[str, list[str]] = {}
    order, reference = [], ""
    for words in filter(None, map(str.split, text.split("\n"))):
        if words[:2] == ["#=GC", "RF"]:
            reference += "".join(words[2:])
        elif not words[0].startswith("#"):
            parts = pieces.setdefault(words[0], [])
            order.append((words[0], len(parts)))
            parts.append("".join(words[1:]))
    n_blocks = usual_length(list(pieces.values()))[0]
    names, sequences = [], []
    for name, k in order:
        parts = pieces[name]
        n_namesakes = 1 if len(parts) % n_blocks else len(parts) // n_blocks
        if k < n_namesakes:
            names.append(name)
            sequences.append("".join(parts[k::n_namesakes]))
    return alignment_grid(request, kind, sequences, tuple(names), reference)


def alignment_grid(
    request: Request,
    kind: str,
    sequences: Sequence[str],
    names: tuple[str, ...] | None,
    reference: str = "",
) -> Grid:
    """Code the sites. `reference` is Stockholm's RF line, which has gaps at the insertions."""

    def refuse(number: int, problem: str) -> InputError:
        title = f" ({quote(names[number])})" if names else ""
        return InputError(f"{request.name}: {kind} sequence {number + 1:,}{title} has {problem}")

    text, notes = "".join(sequences), [f"a {kind} alignment"]
    # Any symbol can be a letter, but a lone one is a slip.
    symbols = text.encode().translate(None, bytes(x for x in range(128) if _USUAL.match(chr(x))))
    for symbol in dict.fromkeys(symbols.decode()):
        if not "!" <= symbol <= "~" or symbol == ">" or text.count(symbol) == 1:
            number = next(i for i, each in enumerate(sequences) if symbol in each)
            site = sequences[number].index(symbol) + 1
            raise refuse(number, f"{quote(symbol)} at site {site:,}. Use letters, and - for gaps.")
    if (filled := undo_identity_dots(sequences)) is not sequences:
        notes.append("dots read as the first sequence's letters")
    sequences = _sites(request, filled, reference)
    width = usual_length(sequences)[0]
    inserted = sum(map(len, sequences)) < len(text)
    for number, sequence in enumerate(sequences):
        if len(sequence) != width:
            raise refuse(
                number,
                f"{len(sequence):,} sites{' besides insertions' * inserted}, where most have "
                f"{width:,}. Align the sequences first."
                + f" If they are words, give {argument('separator', 'none')}."
                * (kind == "plain"),
            )
    letters = "".join(sequences).encode().translate(_GAPS)
    # In a file that only looks like an alignment, AaBb may be a genotype.
    if (
        kind == "plain"
        and not request.spelling
        and letters not in (letters.upper(), letters.lower())
    ):
        raise InputError(
            f"{request.name} has letters in both cases. Give {argument('spelling', 'loose')} if a "
            f"and A are one letter, or {argument('spelling', 'exact')} if they are two."
        )
    if request.spelling != "exact" or not (kind == "plain" or request.insertions):
        letters = letters.upper()
    common = bytes(set(letters[:10_000]))
    alphabet = bytes(sorted({*common, *letters.translate(None, common)}))
    values = [int(chr(digit)) for digit in alphabet] if alphabet.isdigit() else range(len(alphabet))
    codes = letters.translate(bytes.maketrans(alphabet, bytes(values)))
    table = np.frombuffer(codes, np.uint8).reshape(len(sequences), width)
    if (numbered := _numbered_site(table, alphabet)) is not None:
        raise refuse(0, f"a number at site {numbered + 1:,}, as all have. Remove position numbers.")
    grid = array_grid(request, table)
    grid.alphabet = None if alphabet.isdigit() else alphabet.decode()
    grid.unit, grid.row_names, grid.is_alignment = "sequence", names, True
    grid.all_sites = table
    grid.notes[:0] = notes + ["insertions left out"] * inserted
    return grid


def _sites(request: Request, sequences: Sequence[str], reference: str) -> Sequence[str]:
    """Return the match states, or every column if the file marks none or all are asked for."""
    if request.insertions:
        return sequences
    if reference.strip(".-_~") and all(len(each) == len(reference) for each in sequences):
        return spell_rows(letter_table(sequences)[:, [mark not in ".-_~" for mark in reference]])
    declared = request.insertions is False
    kept = match_states(sequences, declared=declared or bool(_A2M_NAME.search(request.name)))
    return matches(sequences) if declared and kept is sequences else kept


def _numbered_site(table: NDArray[np.uint8], alphabet: bytes) -> int | None:
    """Find a site of digits among sites of letters, where numbers have run into the sequences."""
    is_digit = np.array([chr(letter).isdigit() for letter in alphabet])
    if is_digit.all() or not is_digit.any():
        return None
    digits = is_digit[table]
    numbered = digits.all(axis=0)
    apart = (numbered == digits.any(axis=0)).all() and numbered.mean() < 0.5
    return int(numbered.argmax()) if apart else None
