"""The HDF5 files of the rbms package: a group `update_<i>` for each checkpoint."""

import math
import re
import warnings
from typing import Any

import h5py
import numpy as np

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._storage.atomic import StrPath
from olmcore.rbm._model.letters import PROTEIN
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.trajectory import MAX_WEIGHTS, Trajectory

MAX_CHECKPOINTS = 100_000

_BINARY, _POTTS = "BBRBM", "PBRBM"
_OTHER_UNITS = {
    "PBM": "Potts units and no hidden layer",
    "BGRBM": "Gaussian hidden units",
    "IGRBM": "+-1 visible and Gaussian hidden units",
    "IIRBM": "+-1 units",
}
_ALPHABETS = {"protein": PROTEIN, "rna": "-ACGU", "dna": "-ACGT"}
_ARRAYS = ("weight_matrix", "hbias", "vbias")
_UPDATE = re.compile(r"update_([0-9]{1,18})")
_MAX_TYPE_BYTES = 256


def read_rbms(path: StrPath, *, last_only: bool = False) -> Trajectory:
    """Read the checkpoints of a binary or Potts RBM, in order of their number of updates."""
    try:
        # Opened by Python, so that HDF5 does not ask for the lock that a training run holds.
        with open(path, "rb") as source, h5py.File(source, "r") as file:  # noqa: PTH123
            names = _checkpoint_names(file)
            kind = _model_type(file, path)
            updates = sorted(names)[-1:] if last_only else sorted(names)
            _require_size(file, [names[update] for update in updates])
            letters = _stored_alphabet(file)
            snapshots = tuple(_read_checkpoint(file, names[update], letters) for update in updates)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise InputError(
            f"{path}: is a damaged HDF5 file ({error}). If it is still being written, try again."
        ) from error
    if len({snapshot.weights.shape for snapshot in snapshots}) > 1:
        raise InputError(f"{path}: its checkpoints differ in size, so they are not of one machine.")
    if kind is not None and snapshots[0].is_potts != (kind == _POTTS):
        raise InputError(
            f"{path}: is of type {kind}, but its weight_matrix has {snapshots[0].weights.ndim} "
            "axes. Binary units call for 2, and Potts units for 3."
        )
    return Trajectory((math.nan,) * len(updates), snapshots, updates=tuple(updates))


def _checkpoint_names(file: Any) -> dict[int, str]:
    if len(file) > MAX_CHECKPOINTS:
        raise InputError(f"has {len(file):,} entries, past the limit of {MAX_CHECKPOINTS:,}.")
    names: dict[int, str] = {}
    for name in file:
        if (match := _UPDATE.fullmatch(name)) and names.setdefault(int(match[1]), name) != name:
            raise InputError(f"{names[int(match[1])]} and {name} are the same update. Remove one.")
    if not names:
        raise InputError(
            "is HDF5, but has no group update_<i> as the rbms package writes. Save other models "
            "as .npz, with weights, hidden_bias and visible_bias."
        )
    return names


def _model_type(file: Any, path: StrPath) -> str | None:
    if file.get("model_type", getlink=True) is None:
        message = f"{path}: has no model_type, so its two-valued units are taken to be 0 or 1."
        warnings.warn(message, OlmcoreWarning, stacklevel=2)
        return None
    name = _word(file, "model_type", _BINARY)
    if name not in (_BINARY, _POTTS):
        units = _OTHER_UNITS.get(name, "units that olmcore does not know")
        raise InputError(
            f"holds a model of type {name!r}, with {units}. Only {_BINARY} and {_POTTS}, whose "
            "hidden units are 0 or 1, can be measured."
        )
    return name


def _stored_alphabet(file: Any) -> str | None:
    """Return the letters that the training data were coded by, in order, if the file says."""
    if file.get("dataset_args", getlink=True) is None:
        return None
    group = _member(file, "dataset_args", h5py.Group)
    if group.get("alphabet", getlink=True) is None:
        return None
    name = _word(group, "alphabet", "protein")
    return _ALPHABETS.get(name, name)


def _word(group: Any, key: str, example: str) -> str:
    stored = _member(group, key, h5py.Dataset)
    if stored.size != 1 or stored.dtype.itemsize > _MAX_TYPE_BYTES:
        raise InputError(f"its {key} must be one word, such as {example}.")
    word: str = stored.asstr(errors="replace")[...].item()[:_MAX_TYPE_BYTES]
    return word


def _require_size(file: Any, checkpoints: list[str]) -> None:
    """Refuse by the declared sizes, since a small file can declare a vast array."""
    total = 0
    for name in checkpoints:
        for array in _arrays(file, name):
            total += max(array.size, math.prod(array.chunks or ()))
        if total > MAX_WEIGHTS:
            raise InputError(
                f"its checkpoints up to {name} hold {total:,} numbers, past the limit of "
                f"{MAX_WEIGHTS:,}. Keep fewer checkpoints, or a smaller model."
            )


def _arrays(file: Any, name: str) -> list[Any]:
    group = _member(file, name, h5py.Group)
    if group.get("params", getlink=True) is not None:
        group = _member(group, "params", h5py.Group)
    arrays = [_member(group, key, h5py.Dataset) for key in _ARRAYS]
    if any(array.dtype.kind not in "iuf" or not array.size for array in arrays):
        raise InputError(f"{name} must hold real numbers in {', '.join(_ARRAYS)}.")
    weights, hidden, visible = (array.shape for array in arrays)
    if len(hidden) != 1 or len(visible) not in (1, 2) or weights != visible + hidden:
        raise InputError(
            f"{name} has a weight_matrix of shape {weights}, but vbias has {visible} and hbias "
            f"{hidden}. It must be visible x hidden, or for Potts units sites x letters x hidden."
        )
    return arrays


def _read_checkpoint(file: Any, name: str, letters: str | None) -> RBMParameters:
    arrays = _arrays(file, name)
    # HDF5 would hand out zeros for an array that was declared and never filled.
    if not all(array.id.get_storage_size() for array in arrays):
        raise InputError(f"{name} was never written in full. Remove it from the file.")
    weights, hidden_bias, visible_bias = (array[()] for array in arrays)
    n_letters = visible_bias.shape[1] if visible_bias.ndim == 2 else 0
    # Older files name no letters, but rbms has only one alphabet of this length.
    letters = letters or (PROTEIN if n_letters == len(PROTEIN) else "")
    # rbms counts the letters up to the last that its data had, which may be fewer than it knows.
    alphabet = letters[:n_letters] if 0 < n_letters <= len(letters) else None
    try:
        return RBMParameters(np.moveaxis(weights, -1, 0), hidden_bias, visible_bias, alphabet)
    except InputError as error:
        raise InputError(f"in {name}, {error}") from error


def _member(group: Any, key: str, kind: type) -> Any:
    """Return what `group` itself holds. Links and external storage could read other files."""
    place = f"{group.name}/{key}".lstrip("/")
    link = group.get(key, getlink=True)
    if link is None:
        raise InputError(f"lacks {place}. If training stopped while saving, remove that update.")
    if isinstance(link, h5py.HardLink):
        member: Any = group[key]
        elsewhere = isinstance(member, h5py.Dataset) and (member.external or member.is_virtual)
        if not isinstance(member, kind):
            raise InputError(f"{place} is not a {kind.__name__.lower()}, as it is in rbms files.")
        if not elsewhere:
            return member
    raise InputError(f"{place} points to another place, which is never followed. Store it here.")
