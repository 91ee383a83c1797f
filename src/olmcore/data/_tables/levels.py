"""Which values of each column were read as 0 and 1, and that record in a model's file.

The models know only bits. So the record is an array of its own, the same in every family's file.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from olmcore._errors import InputError
from olmcore._storage.arrays import save_arrays
from olmcore._storage.atomic import StrPath

Value = float | str
# For each column its name, its 0 and its 1. Empty if all are plain: 0/1, +-1, y/n or true/false.
Levels = tuple[tuple[str | None, Value, Value], ...]

PLAIN = (0, 1)


def as_levels(listed: Any) -> Levels:
    """Return the levels that were stored as JSON."""
    return tuple((name, zero, one) for name, zero, one in listed)


def record_levels(path: Path, levels: Levels | None) -> None:
    """Add the levels of its training data to a model that was just saved, unless they are plain."""
    if not levels or not path.is_file():
        return
    with np.load(path) as saved:
        arrays = {**saved, "levels": json.dumps(levels)}
    save_arrays(path, arrays, version=arrays["format_version"])


def recorded_levels(path: StrPath) -> Levels:
    """Return the `levels` that a command saved with a model, for `read_binary`.

    Parameters
    ----------
    path : str or path
        The file of a model.

    Returns
    -------
    tuple
        Each column's name and its values for 0 and 1, or nothing if the model takes plain bits.

    Examples
    --------
    >>> from olmcore.data import recorded_levels
    >>> from olmcore.ising import IsingModel
    >>> IsingModel([[0, 1], [1, 0]]).save("example.npz")
    >>> recorded_levels("example.npz")
    ()
    """
    if not (Path(path).is_file() and zipfile.is_zipfile(path)):
        return ()
    try:
        with np.load(path) as saved:
            # Another tool's file may use the name for something else.
            is_ours = {"levels", "format_version"} <= set(saved)
            return as_levels(json.loads(str(saved["levels"]))) if is_ours else ()
    except (TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: its levels are damaged ({error}).") from error
