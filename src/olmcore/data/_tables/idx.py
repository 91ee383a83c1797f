"""IDX, the format of MNIST and its relatives."""

import os
import re
import struct
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._source import open_source, view_array

# Two zero bytes, a type, and a number of axes up to 32.
SIGNATURE = rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x20]"

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: StrPath) -> NDArray[Any]:
    """Read an IDX file, the format in which MNIST comes.

    Parameters
    ----------
    path : str or path
        The file, gzipped or not.

    Returns
    -------
    ndarray
        The array, in its stored shape and type.

    Examples
    --------
    >>> from olmcore.data import locate, read_idx
    >>> read_idx(locate("mnist_train_labels"))[:5].tolist()
    [5, 0, 4, 1, 9]
    """
    with open_source(path) as source:
        stored = view_idx(os.fspath(path), source)
        return stored.astype(stored.dtype.newbyteorder("="))


def view_idx(name: str, source: IO[bytes]) -> NDArray[Any]:
    """Return a read-only view of the array in an IDX stream."""
    magic = source.read(4)
    if not re.match(SIGNATURE, magic):
        raise InputError(
            f"{name} is not an IDX file: it begins with the bytes {magic.hex(' ')}. "
            "Check the path, or download it again."
        )
    lengths = source.read(4 * magic[3])
    if len(lengths) < 4 * magic[3]:
        raise InputError(f"{name} is truncated within its IDX header. Download it again.")
    shape = struct.unpack(f">{magic[3]}I", lengths)
    return view_array(name, source, shape, np.dtype(_TYPES[magic[2]]), fortran=False)
