"""Telling a file's format by its contents, and choosing one of its arrays or sheets."""

import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, NamedTuple

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._limits import require_size
from olmcore.data._source import EmptyTableError, open_source, parsing, peek
from olmcore.data._tables.arrays import (
    array_grid,
    is_sparse,
    npz_shapes,
    read_npz,
    read_sparse,
    view_npy,
)
from olmcore.data._tables.cells import quote
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.idx import is_idx, view_idx
from olmcore.data._tables.matlab import mat_shapes, read_mat
from olmcore.data._tables.request import Request
from olmcore.data._tables.rows import read_text_file
from olmcore.data._tables.sheets import read_sheet, sheet_names

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x89HDF": "an HDF5 file",
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"%PDF": "a PDF document",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "an XML document",
    b"version https://git-lfs": "a Git LFS pointer, not the data",
    b"[[": "JSON or a printed array",
    b'{"': "JSON",
    b'[{"': "JSON",
} | {bytes([0x80, protocol]): "a pickle, which could run code" for protocol in range(2, 6)}
_REMEDY = "Save the table as CSV, .npy, .npz, .mat or .xlsx."


class Contents(NamedTuple):
    """A file's named tables, and how to read one. A file of one table names none."""

    read: Callable[[Request, str], Grid]
    tables: tuple[str, ...] = ()
    scalars: tuple[str, ...] = ()


def read_grid(path: StrPath, request: Request) -> Grid:
    """Read the table that `request` chooses from a file in any format."""
    with open_contents(path, request.name) as contents:
        key = choose_table(request, contents)
        if not contents.tables:
            return contents.read(request, key)
        return contents.read(replace(request, name=f"{request.name}[{quote(key)}]"), key)


@contextmanager
def open_contents(path: StrPath, name: str) -> Iterator[Contents]:
    """Open a file and list its tables."""
    with open_source(path) as source:
        start = peek(source, 128)
        if start.startswith(b"\x93NUMPY"):
            yield Contents(lambda request, _: array_grid(request, view_npy(name, source)))
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with parsing(name, ".npz or .xlsx"), zipfile.ZipFile(source) as archive:
                yield _zip_contents(name, archive, source)
        elif _is_mat(name, start):
            with parsing(name, ".mat"):
                yield Contents(
                    lambda request, key: array_grid(request, read_mat(request.name, source, key)),
                    *_split_scalars(mat_shapes(name, source)),
                )
        elif is_idx(start):
            yield Contents(lambda request, _: array_grid(request, view_idx(name, source)))
        else:
            for magic, description in _OTHER_FORMATS.items():
                if start.startswith(magic):
                    raise InputError(f"{name} is {description}. {_REMEDY}")
            yield Contents(lambda request, _: read_text_file(request, source))


def _is_mat(name: str, start: bytes) -> bool:
    # Version 4 has no signature, and Octave gives its text files the same suffix.
    by_suffix = name.lower().removesuffix(".gz").endswith(".mat") and b"\0" in start
    return by_suffix or start.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.0 MAT", b"MATLAB 7.3 MAT"))


def _zip_contents(name: str, archive: zipfile.ZipFile, source: IO[bytes]) -> Contents:
    members = archive.infolist()
    # Python unpacks the other methods without a bound on the size.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(f"{name} is a zip archive with an unusual compression. Unpack it first.")
    if "xl/workbook.xml" in archive.namelist():
        require_size(name, sum(member.file_size for member in members))
        if not (titles := sheet_names(name, source)):
            raise EmptyTableError(f"{name} holds no rows of data. Save it again.")
        return Contents(lambda request, title: read_sheet(request, source, title), tuple(titles))
    if is_sparse(archive):
        return Contents(lambda request, _: array_grid(request, read_sparse(name, archive, source)))
    if not (shapes := npz_shapes(name, archive)):
        raise InputError(f"{name} is a zip archive, but no .npz or .xlsx. Unpack it. {_REMEDY}")
    return Contents(
        lambda request, key: array_grid(request, read_npz(request.name, archive, key)),
        *_split_scalars(shapes),
    )


def _split_scalars(
    shapes: Mapping[str, tuple[int, ...]],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Set single values apart, such as a version or a sample rate, unless there is nothing else."""
    scalars = tuple(key for key, shape in shapes.items() if math.prod(shape) == 1)
    tables = tuple(key for key in shapes if key not in scalars)
    return (tables, scalars) if tables else (scalars, ())


def choose_table(request: Request, contents: Contents) -> str:
    """Return the name of the table that `request` asks for, which is empty if it has none."""
    tables, wanted = contents.tables, request.array
    if not tables:
        if wanted is not None:
            raise InputError(f"{request.name} holds one unnamed table. Leave out --array.")
        return ""
    listing = ", ".join(map(quote, tables[:12])) + (", ..." if len(tables) > 12 else "")
    if wanted is None:
        if len(tables) > 1:
            raise InputError(f"{request.name} holds {listing}. Choose one with --array.")
        return tables[0]
    if wanted in tables or wanted in contents.scalars:
        return wanted
    alike = [key for key in tables if key.strip().casefold() == str(wanted).strip().casefold()]
    if len(alike) != 1:
        raise InputError(
            f"{request.name} has no table {quote(str(wanted))}. Choose from {listing}."
        )
    return alike[0]
