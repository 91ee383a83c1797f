"""The .npz file of a model that a search found, or that was fitted to data."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, NDArray

from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath

FORMAT_VERSION = 1


def save_model(path: StrPath, arrays: Mapping[str, ArrayLike]) -> None:
    """Write `couplings`, and for a fit also `fields`, `coding`, `names`, errors and settings.

    A fit that has not converged adds `converged`, which is false, and `reason`.
    """
    save_arrays(path, arrays, version=FORMAT_VERSION)


def read_model(path: StrPath) -> dict[str, NDArray[Any]]:
    """Return the arrays that `save_model` wrote."""
    return load_arrays(path, kind="an Ising model", version=FORMAT_VERSION, required=("couplings",))
