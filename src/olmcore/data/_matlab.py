"""MATLAB's .mat files: versions 4 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import math
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.data._arrays import densify
from olmcore.data._limits import require_size
from olmcore.data._source import peek

_ITEM_SIZES = {"double": 8, "single": 4, "logical": 1, "sparse": 1} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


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

    value = scipy.io.loadmat(source, variable_names=[key])[key]
    return value if isinstance(value, np.ndarray) else densify(name, value)


def _is_hdf5(source: IO[bytes]) -> bool:
    return peek(source, 10) == b"MATLAB 7.3"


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
