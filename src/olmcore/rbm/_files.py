"""The model file: an .npz with the final parameters and, beside them, earlier snapshots."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.rbm._parameters import RBMParameters
from olmcore.rbm._trajectory import Trajectory

FORMAT_VERSION = 1
FIELDS = ("weights", "hidden_bias", "visible_bias")


def save_model(path: StrPath, parameters: RBMParameters) -> None:
    """Write one model."""
    save_trajectory(path, Trajectory((math.nan,), (parameters,)))


def load_model(path: StrPath) -> RBMParameters:
    """Read the final model of a file."""
    return load_trajectory(path).final


def save_trajectory(path: StrPath, trajectory: Trajectory) -> None:
    """Write the final model, with its earlier snapshots and its settings."""
    arrays = {
        **{name: getattr(trajectory.final, name) for name in FIELDS},
        **stack_snapshots(trajectory.snapshots[:-1]),
        "epochs": np.array(trajectory.epochs, dtype=np.float64),
        "settings": json.dumps(dict(trajectory.settings), sort_keys=True),
    }
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_trajectory(path: StrPath) -> Trajectory:
    """Read every snapshot of a file. A plain .npz of the three arrays is one snapshot."""
    arrays = load_arrays(path, kind="an RBM", version=FORMAT_VERSION, required=FIELDS)
    try:
        final = RBMParameters(*(arrays[name] for name in FIELDS))
        # Another tool's file may use our other names for something else.
        if "format_version" not in arrays or "epochs" not in arrays:
            return Trajectory((math.nan,), (final,))
        snapshots = (*unstack_snapshots(arrays), final)
        epochs = tuple(map(float, arrays["epochs"]))
        settings = dict(json.loads(str(arrays.get("settings", "{}"))))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its record of training is damaged ({error}).") from error
    if len(epochs) != len(snapshots) or any(
        snapshot.weights.shape != final.weights.shape for snapshot in snapshots
    ):
        raise InputError(f"{path}: its snapshots do not match its epochs or its final model.")
    return Trajectory(epochs, snapshots, settings)


def stack_snapshots(snapshots: Sequence[RBMParameters]) -> dict[str, NDArray[np.float64]]:
    """Return the arrays that store `snapshots`, with the snapshot as their first axis."""
    if not snapshots:
        return {}
    return {f"earlier_{name}": np.stack([getattr(s, name) for s in snapshots]) for name in FIELDS}


def unstack_snapshots(arrays: Mapping[str, NDArray[Any]]) -> list[RBMParameters]:
    """Undo `stack_snapshots`."""
    if "earlier_weights" not in arrays:
        return []
    stacks = (arrays[f"earlier_{name}"] for name in FIELDS)
    return [RBMParameters(*parts) for parts in zip(*stacks, strict=True)]
