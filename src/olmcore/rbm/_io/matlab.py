"""An RBM in a MATLAB file, under our names or those of Hinton and Salakhutdinov's programs."""

import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io.matlab import MatReadError

from olmcore._errors import InputError, listing
from olmcore._storage.atomic import StrPath
from olmcore._storage.matlab import Variable, is_mat, mat_variables
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.trajectory import MAX_WEIGHTS


class _Names(NamedTuple):
    weights: str
    hidden_bias: str
    visible_bias: str


_OURS = _Names(*_Names._fields)
# These keep weights as visible x hidden. The last three are the layers that mnistdeepauto.m saves.
_HINTONS = (
    _Names("vishid", "hidbiases", "visbiases"),
    _Names("vishid", "hidrecbiases", "visbiases"),
    _Names("hidpen", "penrecbiases", "hidgenbiases"),
    _Names("hidpen2", "penrecbiases2", "hidgenbiases2"),
)
_DAMAGE = (
    *(ValueError, TypeError, LookupError, OSError, RuntimeError, StopIteration, OverflowError),
    *(struct.error, zlib.error, MatReadError),
)


def read_matlab(path: StrPath) -> RBMParameters:
    """Read the one machine of a file, whose three arrays are variables or fields of a struct."""
    is_version_5 = False
    try:
        with Path(path).open("rb") as source:
            is_version_5 = is_mat(source.read(128))
            source.seek(0)
            variables = mat_variables(source, _check_size)
            names, transposed = _find_machine(variables)
            weights, hidden_bias, visible_bias = (_load(variables, name) for name in names)
        if visible_bias.ndim == 2 and weights.ndim == 2 and 1 in visible_bias.shape:
            visible_bias = visible_bias.ravel()
        if 1 in hidden_bias.shape:
            hidden_bias = hidden_bias.ravel()
        if transposed and weights.shape != (visible_bias.size, hidden_bias.size):
            raise InputError(
                f"{names.weights} is {weights.shape}, but must be visible x hidden, which by "
                f"{names.visible_bias} and {names.hidden_bias} is "
                f"{(visible_bias.size, hidden_bias.size)}."
            )
        return RBMParameters(weights.T if transposed else weights, hidden_bias, visible_bias)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except _DAMAGE as error:
        if is_version_5:
            raise InputError(f"{path}: is a damaged .mat file ({error}).") from error
        raise InputError(
            f"{path}: is not a .mat file in one of MATLAB's formats. If Octave wrote it, save it "
            "again with `save -v7`."
        ) from error


def _check_size(n_bytes: int) -> None:
    if n_bytes > 8 * MAX_WEIGHTS:
        raise InputError(f"has a variable past the limit of {MAX_WEIGHTS:,} numbers.")


def _find_machine(variables: Mapping[str, Variable]) -> tuple[_Names, bool]:
    """Return the variables of the machine, and whether its weights are visible x hidden."""
    found: dict[str, tuple[_Names, bool]] = {}
    for key in variables:
        for names in (_OURS, *_HINTONS):
            if key.rpartition(".")[2] == names.weights:
                own = _Names(*(key.removesuffix(names.weights) + name for name in names))
                if all(name in variables for name in own):
                    found.setdefault(key, (own, names is not _OURS))
    if len(found) > 1:
        raise InputError(
            f"holds {len(found):,} machines, with the weights {listing(found)}. Save each apart."
        )
    if not found:
        raise InputError(
            f"is a .mat file with no RBM, which needs {', '.join(_OURS)}, or else "
            f"{', '.join(_HINTONS[0])}. It holds: {listing(variables, 12) or 'nothing'}."
        )
    return found.popitem()[1]


def _load(variables: Mapping[str, Variable], name: str) -> NDArray[Any]:
    kind, shape, load, _ = variables[name]
    if load is None:
        raise InputError(f"{name} must hold real numbers, but is of the kind {kind!r}.")
    _check_size(8 * math.prod(shape))
    value = load()
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value)
