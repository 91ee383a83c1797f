"""Alignments of sequences, through Biopython: a row for each sequence, a column for each site."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import IO

import numpy as np

from olmcore._errors import InputError
from olmcore.data._source import parsing, require_extra
from olmcore.data._tables.arrays import array_grid
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request
from olmcore.data._tables.text import decode

_LETTERS = b"*-0123456789?ABCDEFGHIJKLMNOPQRSTUVWXYZ"
# HH-suite writes its annotations of the sites as if they were sequences.
_ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")
_GAPS = bytes.maketrans(b".~", b"--")


def read_fasta(request: Request, source: IO[bytes]) -> Grid:
    """Read aligned FASTA, wrapped or not."""
    require_extra(request.name, "a FASTA alignment", "Bio", "alignments")
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    lines = io.StringIO(decode(request.name, source, request.encoding)[0])
    bare = (line.lstrip(" \t") for line in lines if line[0] not in ";#")
    records = list(SimpleFastaParser(bare))  # type: ignore[no-untyped-call]
    sequences = [each for each in records if each[0].partition(" ")[0] not in _ANNOTATIONS]
    grid = _grid(request, "FASTA", sequences)
    if n_skipped := len(records) - len(sequences):
        grid.notes.append(f"{count(n_skipped, 'annotation')} of HH-suite skipped")
    return grid


def read_stockholm(request: Request, source: IO[bytes]) -> Grid:
    """Read one Stockholm alignment, interleaved or not."""
    require_extra(request.name, "a Stockholm alignment", "Bio", "alignments")
    from Bio.AlignIO.StockholmIO import StockholmIterator

    text = decode(request.name, source, request.encoding)[0].strip()
    if (n_alignments := text.count("\n//")) > 1:
        raise InputError(
            f"{request.name} holds {n_alignments:,} Stockholm alignments. Save each apart."
        )
    with parsing(request.name, "Stockholm"):
        if not n_alignments:
            raise ValueError("it does not end with //")
        # Annotations hold no data, and a malformed one would stop the parser.
        lines = [line for line in text.split("\n")[1:] if not line.startswith("#")]
        bare = "\n".join(["# STOCKHOLM 1.0", *lines]).expandtabs()
        alignment = next(StockholmIterator(io.StringIO(bare)))  # type: ignore[no-untyped-call]
        records = [(each.id, str(each.seq)) for each in alignment]
    return _grid(request, "Stockholm", records)


def _grid(request: Request, kind: str, records: Sequence[tuple[str, str]]) -> Grid:
    names = tuple(title for title, _ in records)
    sequences = ["".join(letters.split()) for _, letters in records]
    width = Counter(map(len, sequences)).most_common(1)[0][0] if sequences else 0
    for number, sequence in enumerate(sequences):
        if len(sequence) != width:
            raise InputError(
                f"{request.name}: {kind} sequence {number + 1:,} ({quote(names[number])}) has "
                f"{len(sequence):,} sites, where most have {width:,}. Align the sequences first, "
                "or for A3M remove the insertions."
            )
    letters = "".join(sequences).encode("ascii", "backslashreplace").upper().translate(_GAPS)
    if strangers := letters.translate(None, _LETTERS):
        number, site = divmod(letters.index(strangers[0]), width)
        raise InputError(
            f"{request.name}: {kind} sequence {number + 1:,} ({quote(names[number])}) has "
            f"{quote(sequences[number][site])} at site {site + 1:,}. Use letters, and - for gaps."
        )
    alphabet = bytes(letter for letter in _LETTERS if letter in letters)
    values = [int(chr(digit)) for digit in alphabet] if alphabet.isdigit() else range(len(alphabet))
    codes = letters.translate(bytes.maketrans(alphabet, bytes(values)))
    grid = array_grid(request, np.frombuffer(codes, np.uint8).reshape(len(names), width))
    grid.alphabet = None if alphabet.isdigit() else alphabet.decode()
    grid.unit, grid.row_names = "sequence", names
    grid.notes.insert(0, f"a {kind} alignment")
    return grid
