"""The model file: an .npz with the final parameters and, beside them, earlier snapshots."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, astuple
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore._storage.matlab import is_mat
from olmcore.rbm._model.fit_check import FitCheck, Verdict
from olmcore.rbm._model.learning_curve import LearningCurve
from olmcore.rbm._model.parameters import Alphabet, RBMParameters
from olmcore.rbm._model.trajectory import Trajectory

# Version 2 adds Potts units.
FORMAT_VERSION = 2
FIELDS = ("weights", "hidden_bias", "visible_bias")

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def load_model(path: StrPath) -> RBMParameters:
    """Read the final model of a file."""
    return load_trajectory(path, last_only=True).final


def arrays_of(model: RBMParameters) -> dict[str, Any]:
    """Return the arrays that store a model and any origin, by their names."""
    own = {name: getattr(model, name) for name in FIELDS}
    origin = {} if model.origin is None else arrays_of(model.origin)
    return own | {f"origin_{name}": origin[name] for name in FIELDS if origin}


def model_from(arrays: Mapping[str, NDArray[Any]], alphabet: Any = None) -> RBMParameters:
    """Undo `arrays_of`."""
    origin = None
    if "origin_weights" in arrays:
        origin = model_from({name: arrays[f"origin_{name}"] for name in FIELDS}, alphabet)
    weights, hidden_bias, visible_bias = (arrays[name] for name in FIELDS)
    return RBMParameters(weights, hidden_bias, visible_bias, alphabet, origin=origin)


def save_trajectory(path: StrPath, trajectory: Trajectory) -> None:
    """Write the final model, with its earlier snapshots and its settings."""
    arrays = {
        **arrays_of(trajectory.final),
        **_stack_snapshots(trajectory.snapshots[:-1]),
        "epochs": np.array(trajectory.epochs, dtype=np.float64),
        "settings": json.dumps(dict(trajectory.settings), sort_keys=True),
    }
    if trajectory.columns is not None:
        arrays["columns"] = json.dumps(trajectory.columns)
    if trajectory.updates is not None:
        arrays["updates"] = np.array(trajectory.updates, dtype=np.int64)
    if trajectory.learning_curve is not None:
        arrays["learning_curve"] = np.array(astuple(trajectory.learning_curve))
    if trajectory.used:
        arrays["used"] = json.dumps(dict(trajectory.used))
    if trajectory.check is not None:
        arrays["check"] = json.dumps(asdict(trajectory.check))
    if trajectory.final.alphabet is not None:
        arrays["alphabet"] = _stored_alphabet(trajectory.final.alphabet)
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_trajectory(path: StrPath, *, last_only: bool = False) -> Trajectory:
    """Read every snapshot of an .npz, or of an HDF5 file of the rbms package.

    A plain .npz or .mat of the three arrays is one snapshot. `last_only` lets the earlier ones go
    unread.
    """
    start = _first_bytes(path)
    named_mat = Path(path).suffix.lower() == ".mat" and start and not start.startswith(b"PK")
    # SciPy and h5py are slow to import, and few jobs need them.
    if is_mat(start) or named_mat:
        from olmcore.rbm._io.matlab import read_matlab

        return Trajectory((math.nan,), (read_matlab(path),))
    if start.startswith(_HDF5_SIGNATURE):
        from olmcore.rbm._io.rbms import read_rbms

        return read_rbms(path, last_only=last_only)
    arrays = load_arrays(path, kind="an RBM", version=FORMAT_VERSION, required=FIELDS)
    try:
        final = _final_model(arrays)
        # Another tool's file may use our other names for something else.
        if "format_version" not in arrays or "epochs" not in arrays:
            return Trajectory((math.nan,), (final,))
        snapshots = (*_unstack_snapshots(arrays, final), final)
        epochs = tuple(map(float, arrays["epochs"]))
        settings = dict(json.loads(str(arrays.get("settings", "{}"))))
        if settings:
            # Files of version 1 and early ones of version 2 name centring only where it was on.
            settings.setdefault("centred", False)
        used = dict(json.loads(str(arrays.get("used", "{}"))))
        check = FitCheck(**json.loads(str(arrays["check"]))) if "check" in arrays else None
        columns = tuple(json.loads(str(arrays["columns"]))) if "columns" in arrays else None
        updates = tuple(map(int, arrays["updates"])) if "updates" in arrays else None
        curve = LearningCurve(*arrays["learning_curve"]) if "learning_curve" in arrays else None
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its record of training is damaged ({error}).") from error
    if len(epochs) != len(snapshots) or any(
        snapshot.weights.shape != final.weights.shape for snapshot in snapshots
    ):
        raise InputError(f"{path}: its snapshots do not match its epochs or its final model.")
    if updates is not None and len(updates) != len(snapshots):
        raise InputError(f"{path}: its snapshots do not match its updates.")
    if columns is not None and list(map(type, columns)) != [str] * final.n_visible:
        raise InputError(f"{path}: its columns do not match its visible units.")
    return Trajectory(epochs, snapshots, settings, columns, updates, curve, used, Verdict(check))


def _stored_alphabet(alphabet: Alphabet) -> NDArray[np.str_]:
    """Return sites x letters of text, empty where a site has no more letters."""
    width = max(map(len, alphabet))
    return np.array([site + ("",) * (width - len(site)) for site in alphabet])


def _final_model(arrays: Mapping[str, NDArray[Any]]) -> RBMParameters:
    """The alphabet of a plain file may also be one string, or one list for all sites."""
    if arrays["weights"].ndim != 3 or "alphabet" not in arrays:
        return model_from(arrays)
    alphabet = arrays["alphabet"].astype(str).tolist()
    if arrays["alphabet"].ndim == 2:
        alphabet = [list(takewhile(bool, site)) for site in alphabet]
    return model_from(arrays, alphabet)


def _first_bytes(path: StrPath) -> bytes:
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(128)
    return b""


def _stack_snapshots(snapshots: Sequence[RBMParameters]) -> dict[str, NDArray[np.float64]]:
    """Return the arrays that store `snapshots`, with the snapshot as their first axis."""
    if not snapshots:
        return {}
    return {f"earlier_{name}": np.stack([getattr(s, name) for s in snapshots]) for name in FIELDS}


def _unstack_snapshots(
    arrays: Mapping[str, NDArray[Any]], final: RBMParameters
) -> list[RBMParameters]:
    if "earlier_weights" not in arrays:
        return []
    stacks = zip(*(arrays[f"earlier_{name}"] for name in FIELDS), strict=True)
    return [RBMParameters(w, b, c, final.alphabet, origin=final.origin) for w, b, c in stacks]
