"""The model file: an .npz with the final parameters and, beside them, earlier snapshots."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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


def arrays_of(model: RBMParameters, key: str = "{}") -> dict[str, Any]:
    """Return the arrays that store a model and any origin, by their names put into `key`."""
    own = {key.format(name): getattr(model, name) for name in FIELDS}
    return own if model.origin is None else own | arrays_of(model.origin, f"origin_{key}")


def model_from(
    arrays: Mapping[str, NDArray[Any]], alphabet: Any = None, key: str = "{}"
) -> RBMParameters:
    """Undo `arrays_of`."""
    is_grown = f"origin_{key}".format("weights") in arrays
    origin = model_from(arrays, alphabet, f"origin_{key}") if is_grown else None
    weights, hidden_bias, visible_bias = (arrays[key.format(name)] for name in FIELDS)
    return RBMParameters(weights, hidden_bias, visible_bias, alphabet, origin=origin)


def layers_from(arrays: Mapping[str, NDArray[Any]]) -> tuple[RBMParameters, ...]:
    """Return the machines of a deep network, whose arrays are numbered from 1."""
    layers = [model_from(arrays, key=f"{{}}_{k + 1}") for k in range(arrays["n_layers"].item())]
    if "key" in arrays or not layers:
        raise InputError("is a checkpoint or has no layer. Finish its training first.")
    widths = [layers[0].n_visible, *(layer.n_hidden for layer in layers[:-1])]
    for number, (layer, below) in enumerate(zip(layers, widths, strict=True), 1):
        if layer.weights.shape[1:] != (below,):
            raise InputError(f"weights_{number} must have a column for each of {below} units.")
    return tuple(layers)


def save_trajectory(path: StrPath, trajectory: Trajectory) -> None:
    """Write the final model, with its earlier snapshots and its settings."""
    earlier = trajectory.snapshots[:-1]
    arrays = {
        **arrays_of(trajectory.final),
        **{f"earlier_{name}": [getattr(s, name) for s in earlier] for name in FIELDS if earlier},
        "epochs": np.array(trajectory.epochs, dtype=np.float64),
        **as_json(settings=dict(sorted(trajectory.settings.items())), columns=trajectory.columns),
    }
    arrays |= as_json(levels=trajectory._levels)
    if trajectory.updates is not None:
        arrays["updates"] = np.array(trajectory.updates, dtype=np.int64)
    if trajectory.learning_curve is not None:
        arrays["learning_curve"] = np.array(astuple(trajectory.learning_curve))
    check = trajectory.check
    arrays |= as_json(used=dict(trajectory.used) or None, check=check and asdict(check))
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
    with reading(path, "an RBM"):
        final = _final_model(arrays)
        # Another tool's file may use our other names for something else.
        if "format_version" not in arrays or "epochs" not in arrays:
            return Trajectory((math.nan,), (final,))
        snapshots = (*_unstack_snapshots(arrays, final), final)
        epochs = tuple(map(float, arrays["epochs"]))
        settings = dict(from_json(arrays, "settings", {}))
        if settings:
            # Files of version 1 and early ones of version 2 name centring only where it was on.
            settings.setdefault("centred", False)
        used = dict(from_json(arrays, "used", {}))
        check = FitCheck(**from_json(arrays, "check")) if "check" in arrays else None
        columns, levels = stored_columns(arrays, final.n_visible), from_json(arrays, "levels")
        updates = tuple(map(int, arrays["updates"])) if "updates" in arrays else None
        curve = LearningCurve(*arrays["learning_curve"]) if "learning_curve" in arrays else None

    if len(epochs) != len(snapshots) or any(
        snapshot.weights.shape != final.weights.shape for snapshot in snapshots
    ):
        raise InputError(f"{path}: its snapshots do not match its epochs or its final model.")
    if updates is not None and len(updates) != len(snapshots):
        raise InputError(f"{path}: its snapshots do not match its updates.")
    return Trajectory(
        epochs, snapshots, settings, columns, updates, curve, used, Verdict(check), levels
    )


def as_json(**records: Any) -> dict[str, str]:
    """Return the text that stores each record, unless that is None."""
    return {name: json.dumps(each) for name, each in records.items() if each is not None}


def from_json(arrays: Mapping[str, NDArray[Any]], name: str, default: Any = None) -> Any:
    """Undo `as_json` for one record."""
    return json.loads(str(arrays[name])) if name in arrays else default


def stored_columns(arrays: Mapping[str, NDArray[Any]], n_visible: int) -> tuple[str, ...] | None:
    """Return the names of the visible units, if the file has any."""
    columns = from_json(arrays, "columns")
    if columns is not None and list(map(type, columns)) != [str] * n_visible:
        raise InputError("its columns do not match its visible units.")
    return None if columns is None else tuple(columns)


@contextmanager
def reading(path: StrPath, kind: str) -> Iterator[None]:
    """Blame the file, which should hold that `kind` of model, for what goes wrong in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except KeyError as error:
        raise InputError(f"{path}: not {kind}, since it lacks {error.args[0]}.") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged ({error}).") from error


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


def _unstack_snapshots(
    arrays: Mapping[str, NDArray[Any]], final: RBMParameters
) -> list[RBMParameters]:
    if "earlier_weights" not in arrays:
        return []
    stacks = zip(*(arrays[f"earlier_{name}"] for name in FIELDS), strict=True)
    return [RBMParameters(w, b, c, final.alphabet, origin=final.origin) for w, b, c in stacks]
