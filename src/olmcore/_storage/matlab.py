"""MATLAB's .mat files: versions 4 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import io
import math
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np

SizeCheck = Callable[[int], None]

MATRIX, CELLS, STRUCT, STRUCTS = "matrix", "cell array", "struct", "struct array"
COMPLEX, TEXT = "complex matrix", "text"

_ITEM_SIZES = {"double": 8, "single": 4, "logical": 1, "sparse": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
# Version 5 numbers its classes from 1, in this order.
_CLASSES = (
    *("", CELLS, STRUCT, "object", TEXT, "sparse", "double", "single"),
    *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")),
    *("function", "opaque"),
)
# How many plain parts begin a variable. Those of a container are followed by its members.
_LEADING_PARTS = {CELLS: 3, STRUCT: 5, "object": 6, "sparse": 6, "function": 3}
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_VARIABLE, _COMPRESSED, _COMPLEX_FLAG = 14, 15, 0x800
_HEADER_BYTES, _NAMING_BYTES = 128, 1024
# A larger variable waits in a temporary file, so that memory holds it only once.
_HELD_BYTES = 2**26
_MAX_DEPTH, _MAX_MEMBERS = 16, 200_000


class Variable(NamedTuple):
    """A variable or a part of one. Only a real matrix can be loaded, as a dense or sparse array."""

    kind: str
    shape: tuple[int, ...] = ()
    load: Callable[[], Any] | None = None
    members: tuple[str, ...] = ()


Found = Iterator[tuple[str, Variable]]


def is_mat(start: bytes) -> bool:
    """Tell version 5 or later by its first bytes. Version 4 has no signature."""
    return start.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.0 MAT", b"MATLAB 7.3 MAT"))


def mat_variables(source: IO[bytes], check_size: SizeCheck) -> dict[str, Variable]:
    """Return the variables and their parts, named as in MATLAB: `x`, `s.x`, `s(2).x` and `c{3}`.

    `check_size` is given a number of bytes before they are taken, and raises to refuse them.
    """
    import scipy.io

    source.seek(512)
    if source.read(4) == b"\x89HDF":
        found = _version_73(source, check_size)
    elif scipy.io.matlab.matfile_version(source)[0] == 1:
        found = _version_5(source, check_size)
    else:
        found = _version_4(source, check_size)
    return dict(found)


def _container(
    name: str, shape: tuple[int, ...], fields: list[str] | None
) -> tuple[Variable, list[str]]:
    """Describe a cell array, or with `fields` a struct, and name its members in MATLAB's order."""
    numbers = range(1, math.prod(shape) + 1)
    if len(numbers) * max(len(fields or ()), 1) > _MAX_MEMBERS or name.count(".") > _MAX_DEPTH:
        return Variable(CELLS if fields is None else STRUCTS, shape), []
    if fields is None:
        kind, names = CELLS, [f"{name}{{{number}}}" for number in numbers]
    elif len(numbers) == 1:
        kind, names = STRUCT, [f"{name}.{field}" for field in fields]
    else:
        kind, names = STRUCTS, [f"{name}({n}).{field}" for n in numbers for field in fields]
    return Variable(kind, shape, None, tuple(names)), names


def _version_4(source: IO[bytes], check_size: SizeCheck) -> Found:
    import scipy.io

    def load(key: str, size: int) -> Any:
        check_size(size)
        return scipy.io.loadmat(source, variable_names=[key])[key]

    for key, shape, kind in scipy.io.whosmat(source):
        if kind in _ITEM_SIZES:
            size = math.prod(shape) * _ITEM_SIZES[kind]
            yield key, Variable(MATRIX, shape, partial(load, key, size))
        else:
            yield key, Variable(TEXT)


def _version_5(source: IO[bytes], check_size: SizeCheck) -> Found:
    """List the variables from their tags, since scipy.io.whosmat fails on a string or a table."""
    import scipy.io

    end = source.seek(0, io.SEEK_END)
    source.seek(0)
    header = source.read(_HEADER_BYTES)
    order = "<" if header.endswith(b"IM") else ">"
    tag = struct.Struct(order + "II")

    def contents(start: int, most: int | None = None) -> tuple[int, bytes]:
        """Return a variable's unpacked size, and all of its bytes or the first `most`."""
        source.seek(start)
        element_type, size = tag.unpack(source.read(tag.size))
        if most is None:
            check_size(size)
        if element_type != _COMPRESSED:
            return size, source.read(min(size, most or size))
        stream = zlib.decompressobj()
        packed = source.read(min(size, 4 * (most or size)))
        size = tag.unpack(stream.decompress(packed, tag.size))[1]
        if most is None:
            check_size(size)
        body = stream.decompress(stream.unconsumed_tail, most or size + 1)
        if most is None and not stream.eof:
            raise ValueError("a compressed variable does not end")
        return size, body

    def load(start: int, key: str, size: int) -> Any:
        check_size(size)
        body = contents(start)[1]
        _check_tags(memoryview(body), order)
        with tempfile.TemporaryFile() if len(body) > _HELD_BYTES else io.BytesIO() as alone:
            alone.write(header + tag.pack(_VARIABLE, len(body)))
            alone.write(body)
            del body
            return scipy.io.loadmat(alone)[key]

    following, held = _HEADER_BYTES, 0
    while (start := following) < end:
        source.seek(start)
        following += tag.size + tag.unpack(source.read(tag.size))[1]
        if following > end:
            raise ValueError("a variable runs past its end")
        size, body = contents(start, _NAMING_BYTES)
        parts = (bytes(part) for _, part in _parts(memoryview(body), order))
        kind, is_complex = _class_of(next(parts), order)
        if kind == "opaque":
            key, _, kind = (next(parts).decode("latin-1") for _ in range(3))
            yield key, Variable(kind)
            continue
        shape = tuple(np.frombuffer(next(parts), order + "i4").tolist())
        if not (key := next(parts).decode("latin-1")):
            continue  # the workspace that holds the objects' contents
        if kind in (CELLS, STRUCT):
            held += size
            yield from _loaded(key, load(start, key, held))
        elif kind in _ITEM_SIZES and not is_complex:
            size = math.prod(shape) * _ITEM_SIZES[kind]
            yield key, Variable(MATRIX, shape, partial(load, start, key, size))
        else:
            yield key, Variable(COMPLEX if is_complex else kind, shape)


def _parts(body: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    offset = 0
    while offset < len(body):
        part_type, length = struct.unpack_from(order + "II", body, offset)
        start = offset + 8
        if part_type >> 16:
            # A part of up to four bytes is packed into its tag.
            part_type, length, start = part_type & 0xFFFF, part_type >> 16, offset + 4
        if start + length > len(body) or (start == offset + 4 and length > 4):
            raise ValueError("a variable has a damaged tag")
        yield part_type, body[start : start + length]
        offset = -(-(start + length) // 8) * 8


def _class_of(flags: bytes | memoryview, order: str) -> tuple[str, bool]:
    word = struct.unpack(order + "II", flags)[0]
    return _CLASSES[word & 0xFF], bool(word & _COMPLEX_FLAG)


def _check_tags(body: memoryview, order: str) -> None:
    """SciPy's compiled reader trusts the tags of a variable's parts, and crashes on a bad one."""
    if not (parts := list(_parts(body, order))):
        return
    kind, is_complex = _class_of(parts[0][1], order)
    n_plain = _LEADING_PARTS.get(kind, 4) + (is_complex and kind in _ITEM_SIZES)
    plain, members = parts[:n_plain], parts[n_plain:]
    if (
        len(plain) < n_plain
        or any(part_type not in _PLAIN_TYPES for part_type, _ in plain)
        or any(part_type != _VARIABLE for part_type, _ in members)
        or (kind != "opaque" and len(plain[1][1]) < 8)  # at least two axes
        or (members and kind in (TEXT, *_ITEM_SIZES))
    ):
        raise ValueError("a variable has a damaged tag")
    if kind in (CELLS, STRUCT, "object", TEXT):
        # SciPy takes the memory that the shape asks for, before it finds the contents too short.
        size = math.prod(np.frombuffer(parts[1][1], order + "i4").tolist())
        if not 0 <= size <= max(len(body), _MAX_MEMBERS * (not members)):
            raise ValueError("a variable is smaller than its shape")
    for _, member in members:
        _check_tags(member, order)


def _loaded(name: str, value: Any) -> Found:
    """Describe what scipy.io.loadmat returned."""
    from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque

    if isinstance(value, MatlabOpaque):
        yield name, Variable(bytes(value[0][2]).decode("latin-1"))
    elif value is None or isinstance(value, MatlabFunction | MatlabObject):
        yield name, Variable("object")
    elif value.dtype.kind in "OV":
        fields = None if value.dtype.names is None else list(value.dtype.names)
        variable, names = _container(name, value.shape, fields)
        yield name, variable
        items = value.ravel(order="F")
        members = items if fields is None else (item[key] for item in items for key in fields)
        for key, member in zip(names, members, strict=False):
            yield from _loaded(key, member)
    elif value.dtype.kind in "biuf":
        yield name, Variable(MATRIX, value.shape, lambda: value)
    else:
        yield name, Variable(COMPLEX if value.dtype.kind == "c" else TEXT, value.shape)


def _version_73(source: IO[bytes], check_size: SizeCheck) -> Found:
    import h5py
    import scipy.sparse

    # It stays open for the loaders, and holds nothing but `source`.
    file = h5py.File(source, "r")
    seen: set[Any] = set()

    def children(group: Any) -> dict[str, Any]:
        # Links would read other files than the one named.
        own = (key for key in group if isinstance(group.get(key, getlink=True), h5py.HardLink))
        return {key: group[key] for key in own if not key.startswith("#")}

    def read(item: Any) -> Any:
        if item.external or item.is_virtual:
            raise ValueError("a variable is stored in another file")
        check_size(item.size * item.dtype.itemsize)
        return item[()]

    def read_sparse(parts: dict[str, Any], shape: tuple[int, ...]) -> Any:
        if "data" not in parts:
            return scipy.sparse.coo_array(shape)
        return scipy.sparse.csc_array(tuple(read(parts[k]) for k in ("data", "ir", "jc")), shape)

    def describe(name: str, item: Any) -> Found:
        kind = np.bytes_(item.attrs.get("MATLAB_class", "double")).decode()
        is_group = isinstance(item, h5py.Group)
        parts = children(item) if is_group else {"data": item}
        shape = (1, 1) if is_group else item.shape[::-1]
        if "MATLAB_sparse" in item.attrs:
            shape = (int(item.attrs["MATLAB_sparse"]), len(parts["jc"]) - 1)
        if kind in _ITEM_SIZES and item.attrs.get("MATLAB_empty"):
            yield name, Variable(MATRIX, (0, 0), lambda: np.empty((0, 0)))
        elif kind in _ITEM_SIZES and (not is_group or "MATLAB_sparse" in item.attrs):
            if "data" in parts and parts["data"].dtype.kind not in "biuf":
                yield name, Variable(COMPLEX, shape)
            elif is_group:
                yield name, Variable(MATRIX, shape, partial(read_sparse, parts, shape))
            else:
                yield name, Variable(MATRIX, shape, lambda: read(item).T)
        elif item.attrs.get("MATLAB_empty") or item.id in seen:
            yield name, Variable("empty " + kind)
        elif kind == "cell" or (is_group and kind in ("struct", "double")):
            seen.add(item.id)
            # A struct array keeps references in fields that have no class of their own.
            indirect = bool(parts) and all(
                isinstance(part, h5py.Dataset)
                and h5py.check_ref_dtype(part.dtype)
                and (kind == "cell" or "MATLAB_class" not in part.attrs)
                for part in parts.values()
            )
            shape = next(iter(parts.values())).shape[::-1] if indirect else shape
            variable, names = _container(name, shape, list(parts) if is_group else None)
            yield name, variable
            members: Any = parts.values()
            if indirect and names:
                rows = zip(*(read(part).ravel() for part in members), strict=True)
                members = (file[reference] for row in rows for reference in row)
            for key, member in zip(names, members, strict=False):
                yield from describe(key, member)
        else:
            yield name, Variable(TEXT if kind == "char" else kind, shape)

    for key, item in children(file).items():
        yield from describe(key, item)
