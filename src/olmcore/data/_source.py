"""A user's file as a seekable stream of bytes, whether it is plain, gzipped or a pipe."""

import gzip
import importlib.util
import io
import math
import mmap
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._storage.atomic import StrPath
from olmcore._storage.mapped import release_pages
from olmcore.data._limits import require_size

_CHUNK = 2**22


class EmptyTableError(InputError):
    """A file is sound but holds no rows, which may be no error: a cell that never fired."""


class HeaderError(InputError):
    """A first row may be a header or data, which a caller that knows the table's shape may tell."""


@contextmanager
def open_source(path: StrPath) -> Iterator[IO[bytes]]:
    """Yield the unpacked contents of `path`, from their start."""
    name = os.fspath(path)
    with ExitStack() as stack:
        try:
            source: IO[bytes] = stack.enter_context(Path(path).open("rb"))
        except FileNotFoundError:
            raise InputError(f"{name}: no such file. Check the path.") from None
        except IsADirectoryError:
            raise InputError(f"{name} is a folder. Name a file in it.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"{name} cannot be opened: {error}.") from None
        if not source.seekable():
            source = drain(name, source)
        if peek(source, 2) == b"\x1f\x8b":
            source = _gunzip(name, source)
        if size_of(source) == 0:
            raise EmptyTableError(f"{name} is empty. Save or download it again.")
        yield source


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Blame the file for whatever a format's library raises: they share no type of error."""
    try:
        yield
    except (InputError, OlmcoreWarning, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        raise InputError(
            f"{name}: this {kind} file is truncated or corrupt ({cause}). "
            "Save or download it again."
        ) from error


def require_library(name: str, kind: str, module: str, library: str) -> None:
    """Refuse a format whose library is not installed."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{name} is {kind}. To read it, run: pip install {library}")


def warn(message: str) -> None:
    """Warn of a reading that may not be the one meant."""
    warnings.warn(message, OlmcoreWarning, stacklevel=2)


def own_copy(array: NDArray[Any]) -> NDArray[Any]:
    """Return an array that may be written to, and that no change to its file can reach."""
    if array.flags.writeable:
        return array
    copy = np.empty(array.shape, array.dtype)
    for rows in row_blocks(array):
        copy[rows] = array[rows]
    return copy


def peek(source: IO[bytes], count: int) -> bytes:
    """Return the first bytes, and leave the stream at its start."""
    source.seek(0)
    start = source.read(count)
    source.seek(0)
    return start


def size_of(source: IO[bytes]) -> int:
    """Return the length of the stream in bytes."""
    position = source.tell()
    size = source.seek(0, os.SEEK_END)
    source.seek(position)
    return size


def view_array(
    name: str, source: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any], fortran: bool
) -> NDArray[Any]:
    """Return the rest of the stream as a read-only array, without copying it."""
    offset = source.tell()
    promised, found = math.prod(shape) * dtype.itemsize, size_of(source) - offset
    if promised != found or min(shape, default=0) < 0:
        raise InputError(
            f"{name} is truncated or corrupt: its header promises {' x '.join(map(str, shape))} "
            f"values in {promised:,} bytes, and {found:,} follow. Save or download it again."
        )
    if promised == 0:
        raise EmptyTableError(f"{name} holds an empty array, of shape {shape}. Save it again.")
    require_size(name, promised, mapped=True)
    buffer: bytes | mmap.mmap
    if isinstance(source, io.BytesIO):
        buffer = source.getvalue()
    else:
        buffer = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ)
    return np.ndarray(shape, dtype, buffer, offset, order="F" if fortran else "C")


def row_blocks(array: NDArray[Any]) -> Iterator[slice]:
    """Yield slices of a few megabytes of rows, handing a mapped file's pages back after each."""
    step = max(1, _CHUNK // max(1, array[:1].nbytes))
    for start in range(0, len(array), step):
        yield slice(start, start + step)
        release_pages(array)


def drain(name: str, stream: IO[bytes] | gzip.GzipFile) -> io.BytesIO:
    """Read a stream of unknown length into memory, up to the limit."""
    contents = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        require_size(name, contents.tell() + len(chunk))
        contents.write(chunk)
    contents.seek(0)
    return contents


def _gunzip(name: str, source: IO[bytes]) -> io.BytesIO:
    with parsing(name, "gzip"), gzip.GzipFile(fileobj=source) as stream:
        # A gzip file's own record of its size wraps at 4 GiB and may lie, so count first.
        while stream.read(_CHUNK):
            require_size(name, stream.tell())
        stream.seek(0)
        return drain(name, stream)
