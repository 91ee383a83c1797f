"""The .npz file of a model that a search found, or that was fitted to data."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.ising._model import IsingModel

FORMAT_VERSION = 1


def save_model(path: StrPath, arrays: Mapping[str, ArrayLike]) -> None:
    """Write `couplings`, and for a fit also `fields`, `coding` and the columns' `names`."""
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_model(path: StrPath) -> IsingModel:
    """Read the model that `olmcore ising search` or `olmcore ising fit` saved.

    For the files of other programs, use `olmcore.data.read_ising_model`.

    Parameters
    ----------
    path
        An .npz file with `couplings`, and perhaps `fields` and `coding`.

    Returns
    -------
    IsingModel

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from olmcore.ising import search_machine
    >>> with TemporaryDirectory() as folder:
    ...     search_machine(4).save(f"{folder}/four.npz")
    ...     load_model(f"{folder}/four.npz").n_spins
    4
    """
    arrays = load_arrays(
        path, kind="an Ising model", version=FORMAT_VERSION, required=("couplings",)
    )
    coding = arrays.get("coding", np.array("spin")).tolist()
    return IsingModel(arrays["couplings"], arrays.get("fields"), coding)
