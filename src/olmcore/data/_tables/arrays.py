"""NumPy's and SciPy's files, and any array as a grid."""

import io
import math
import shutil
import tempfile
import zipfile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.data._limits import require_size, require_sparse_shape
from olmcore.data._source import EmptyTableError, parsing, row_blocks, view_array
from olmcore.data._tables.grid import MISSING, Grid, compact
from olmcore.data._tables.lexicon import Lexicon
from olmcore.data._tables.request import Request

Array = NDArray[Any]

_SPARSE_MEMBERS = {"format.npy", "shape.npy", "data.npy"}
_LONG_BYTES = 2**23


def view_npy(name: str, source: IO[bytes]) -> NDArray[Any]:
    """Return a read-only view of the array in an .npy stream."""
    shape, fortran, dtype = _npy_header(name, source)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which could run code and are never loaded. "
            "Save an array of numbers or strings, such as array.astype(float)."
        )
    return view_array(name, source, shape, dtype, fortran)


def is_sparse(archive: zipfile.ZipFile) -> bool:
    """Tell whether an .npz was written by scipy.sparse.save_npz."""
    return set(archive.namelist()) >= _SPARSE_MEMBERS


def npz_shapes(name: str, archive: zipfile.ZipFile) -> dict[str, tuple[int, ...]]:
    """Return the shape of each array of an .npz, in the stored order."""
    shapes = {}
    for member in archive.namelist():
        if member.endswith(".npy"):
            with archive.open(member) as stream:
                shapes[member.removesuffix(".npy")] = _npy_header(name, stream)[0]
    return shapes


def read_npz(name: str, archive: zipfile.ZipFile, key: str, is_vector: bool) -> NDArray[Any]:
    """Return one array of an .npz. A long vector, as of spikes, goes to a temporary file."""
    member = archive.getinfo(f"{key}.npy")
    require_size(name, member.file_size)
    is_long = is_vector and member.file_size > _LONG_BYTES
    with (
        archive.open(member) as stream,
        tempfile.TemporaryFile() if is_long else io.BytesIO() as to,
    ):
        shutil.copyfileobj(stream, to)
        to.seek(0)
        return view_npy(name, to)


def read_sparse(name: str, archive: zipfile.ZipFile, source: IO[bytes]) -> NDArray[Any]:
    """Return the matrix of a SciPy sparse .npz as a dense array."""
    import scipy.sparse

    require_size(name, sum(member.file_size for member in archive.infolist()))
    require_size(name, 8 * max(map(math.prod, npz_shapes(name, archive).values())))
    require_sparse_shape(name, read_npz(name, archive, "shape", False).tolist())
    source.seek(0)
    return densify(name, scipy.sparse.load_npz(source))


def densify(name: str, matrix: Any) -> NDArray[Any]:
    """Return a SciPy sparse matrix as a dense array of the smallest type that holds it."""
    require_sparse_shape(name, matrix.shape)
    if hasattr(matrix, "check_format"):
        # SciPy's compiled code trusts the indices.
        matrix.check_format(full_check=True)
        if np.any(np.diff(matrix.indptr.astype(np.int64)) < 0):
            raise ValueError("its index pointers fall")
    matrix = matrix.tocoo()
    matrix.sum_duplicates()
    data = compact(matrix.data) if matrix.dtype.kind in "iuf" else matrix.data
    dtype = data.dtype if data.size else np.dtype(np.uint8)
    require_size(name, math.prod(matrix.shape) * dtype.itemsize)
    dense = np.zeros(matrix.shape, dtype)
    dense[matrix.coords] = data
    return dense


def array_grid(request: Request, array: NDArray[Any]) -> Grid:
    """Make a grid of an array: its first axis counts the rows, and the others are flattened."""
    name, notes = request.name, []
    if array.size == 0:
        raise EmptyTableError(
            f"{name} holds an empty array, of shape {array.shape}. Save it again."
        )
    if is_flattened := array.ndim > 2:
        notes.append(f"each row flattened from {' x '.join(map(str, array.shape[1:]))}")
    array = array.reshape(len(array) if array.ndim else 1, -1)
    names = array.dtype.names
    if names and array.shape[1] == 1 and not any(array.dtype[key].shape for key in names):
        array = np.hstack([array[key].astype(str) for key in names])
    if array.dtype.kind not in "biufSU":
        raise InputError(
            f"{name} holds values of type {array.dtype}. Save real numbers, booleans or strings."
        )
    columns = request.choose(array.shape[1], names)
    notes += request.account(array.shape[1], names, columns)
    names = names and tuple(names[j] for j in columns)
    if isinstance(columns, range) or list(columns) == list(range(columns[0], columns[-1] + 1)):
        array = array[:, columns[0] : columns[-1] + 1]
    else:
        whole, array = array, np.empty((len(array), len(columns)), array.dtype)
        for rows in row_blocks(whole):
            array[rows] = whole[rows][:, columns]
    grid = Grid(name, array, columns, names=names, notes=notes, is_flattened=is_flattened)
    if array.dtype.kind == "b":
        grid.numbers = array.view(np.uint8)
    elif array.dtype.kind in "SU":
        _encode_strings(grid)
    elif array.dtype.kind == "f" and grid.find_number(np.isnan):
        grid.marks = grid.convert(lambda block: np.isnan(block) * np.uint8(MISSING), np.uint8)
    return grid


def _npy_header(name: str, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    with parsing(name, ".npy"):
        if np.lib.format.read_magic(stream) == (1, 0):
            return np.lib.format.read_array_header_1_0(stream)
        return np.lib.format.read_array_header_2_0(stream)


def _encode_strings(grid: Grid) -> None:
    strings, lexicon = grid.numbers, Lexicon(".")
    cells = strings.ravel().tolist()
    if strings.dtype.kind == "S":
        cells = [cell.decode("utf-8", "backslashreplace") for cell in cells]
    numbers, marks = lexicon.encode(cells, 0)
    grid.numbers = numbers.reshape(strings.shape)
    grid.marks = None if marks is None else marks.reshape(strings.shape)
    lexicon.label(grid)
