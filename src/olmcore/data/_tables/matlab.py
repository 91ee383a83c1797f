"""MATLAB's .mat files: versions 4 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import io
import math
import struct
import zlib
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.data._limits import require_size
from olmcore.data._source import peek, size_of
from olmcore.data._tables.arrays import densify

_ITEM_SIZES = {"double": 8, "single": 4, "logical": 1, "sparse": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_HEADER_BYTES = 128
_COMPRESSED = 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16}
_SPARSE_CLASS, _COMPLEX_FLAG = 5, 0x800


def mat_shapes(name: str, source: IO[bytes]) -> dict[str, tuple[int, ...]]:
    """Return the shape of each numeric variable."""
    shapes = {key: shape for key, (shape, _) in _variables(source).items()}
    if not shapes:
        raise InputError(
            f"{name} holds no numeric matrix, and structs, cells and tables are not read. "
            "Save the matrix as a variable of its own."
        )
    return shapes


def read_mat(name: str, source: IO[bytes], key: str) -> NDArray[Any]:
    """Return one variable, with MATLAB's rows as rows."""
    shape, item_size = _variables(source)[key]
    require_size(name, math.prod(shape) * item_size)
    if 0 in shape:
        return np.empty(shape)
    if _is_hdf5(source):
        import h5py

        with h5py.File(source, "r") as file:
            return file[key][()].T
    import scipy.io

    if scipy.io.matlab.matfile_version(source)[0] == 1:
        position = [variable[0] for variable in scipy.io.whosmat(source)].index(key)
        source = _checked_variable(name, source, position)
    value = scipy.io.loadmat(source, variable_names=[key])[key]
    return value if isinstance(value, np.ndarray) else densify(name, value)


def _checked_variable(name: str, source: IO[bytes], position: int) -> io.BytesIO:
    """Return a version 5 file of one variable, unpacked, with the tags of its parts checked.

    SciPy's compiled reader trusts those tags, and crashes on a corrupt one.
    """
    header = peek(source, _HEADER_BYTES)
    tag = struct.Struct("<II" if header.endswith(b"IM") else ">II")
    start, size = _HEADER_BYTES - tag.size, 0
    for _ in range(position + 1):
        start += tag.size + size
        source.seek(start)
        element_type, size = tag.unpack(source.read(tag.size))
    if start + tag.size + size > size_of(source):
        raise ValueError("a variable runs past its end")
    require_size(name, size)
    body = source.read(size)
    if element_type == _COMPRESSED:
        stream = zlib.decompressobj()
        element_type, size = tag.unpack(stream.decompress(body, tag.size))
        require_size(name, size)
        body = stream.decompress(stream.unconsumed_tail, size + 1)
        if not stream.eof:
            raise ValueError("a compressed variable does not end")
    flags = tag.unpack_from(body, tag.size)[0]
    n_parts = 4 + 2 * (flags & 0xFF == _SPARSE_CLASS) + bool(flags & _COMPLEX_FLAG)
    offset = 2 * tag.size
    for _ in range(n_parts - 1):
        part_type, length = tag.unpack_from(body, offset)
        if part_type >> 16:
            # A part of up to four bytes is packed into its tag.
            part_type, length = part_type & 0xFFFF, 0
        if part_type not in _PLAIN_TYPES or offset + tag.size + length > len(body):
            raise ValueError("a variable has a damaged tag")
        offset += tag.size + -(-length // 8) * 8
    return io.BytesIO(header + tag.pack(element_type, len(body)) + body)


def _is_hdf5(source: IO[bytes]) -> bool:
    return peek(source, 516)[512:] == b"\x89HDF"


def _variables(source: IO[bytes]) -> dict[str, tuple[tuple[int, ...], int]]:
    if not _is_hdf5(source):
        import scipy.io

        return {
            key: (shape, _ITEM_SIZES[matlab_class])
            for key, shape, matlab_class in scipy.io.whosmat(source)
            if matlab_class in _ITEM_SIZES and not key.startswith("__")
        }
    import h5py

    variables = {}
    with h5py.File(source, "r") as file:
        for key in file:
            # Links and external storage would read other files than the one named.
            if not isinstance(file.get(key, getlink=True), h5py.HardLink):
                continue
            item = file[key]
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue
            if np.bytes_(item.attrs.get("MATLAB_class", "double")).decode() in _ITEM_SIZES:
                shape = (0, 0) if item.attrs.get("MATLAB_empty") else item.shape[::-1]
                variables[key] = (shape, item.dtype.itemsize)
    return variables
