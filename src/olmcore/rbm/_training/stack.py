"""A stack of RBMs: passing activity through it, training it greedily, and its file."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._native.seeds import derive_seed
from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import sigmoid
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.rbm._io.files import FIELDS
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.binary_rows import BinaryRows
from olmcore.rbm._training.checkpoint import run_key
from olmcore.rbm._training.loop import refuse_oversize, train_rows
from olmcore.rbm._training.rows import Epochs
from olmcore.rbm._training.settings import TrainingSettings

FORMAT_VERSION = 1

_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Stack:
    """RBMs from the data upwards. `key` ties an unfinished stack to its run."""

    machines: tuple[RBMParameters, ...]
    settings: Mapping[str, Any]
    columns: tuple[str, ...] | None = None
    key: str = ""


def activate(machine: RBMParameters, below: NDArray[Any], threads: int | None = 1) -> NDArray[Any]:
    """Return sigmoid(b + W x) in single precision, for each row x of bits or probabilities."""
    above = np.empty((len(below), machine.n_hidden), np.float32)
    step = max(16, _VALUES_AT_ONCE // max(machine.weights.shape))

    def fill(start: int) -> None:
        fields = below[start : start + step].astype(np.float64) @ machine.weights.T
        above[start : start + step] = sigmoid(fields + machine.hidden_bias)

    for _ in ordered_map(fill, range(0, len(below), step), threads):
        pass
    return above


def train_stack(
    data: NDArray[Any],
    layers: Sequence[TrainingSettings],
    record: Mapping[str, Any],
    *,
    sample_weight: ArrayLike | None,
    threads: int | None,
    checkpoint: StrPath | None,
    progress: Progress | None,
) -> Stack:
    """Train each machine on the probabilities that those below give to `data`.

    `checkpoint` keeps the finished machines. The one in training has a file beside it.
    """
    epochs, stack = Epochs(len(data), sample_weight), Stack((), record)
    inputs = [data.shape[1], *(layer.n_hidden for layer in layers)]
    for layer, n_inputs in zip(layers, inputs, strict=False):
        refuse_oversize(layer, epochs.size, n_inputs)
    path = None if checkpoint is None else Path(checkpoint)
    if path is not None:
        key = run_key(BinaryRows.kernel, [data, epochs.weights], record)
        stack = _resume(path, replace(stack, key=key))
    # Progress counts updates x weights.
    updates = layers[0].epochs * layers[0].batches(epochs.size)
    sizes = [layer.n_hidden * n_inputs for layer, n_inputs in zip(layers, inputs, strict=False)]

    for index, layer in enumerate(layers):
        own = path and layer_checkpoint(path, index + 1)
        if index:
            data = activate(stack.machines[index - 1], data, threads)

        def advance(done: int, _: int, index: int = index) -> None:
            if progress is not None:
                progress(updates * sum(sizes[:index]) + done * sizes[index], updates * sum(sizes))

        if index == len(stack.machines):
            trajectory = train_rows(
                BinaryRows(data),
                layer,
                sample_weight=sample_weight,
                seed=derive_seed(record["seed"], "layer", index + 1),
                threads=threads,
                checkpoint=own,
                progress=advance,
                name=f"layer {index + 1}",
            )
            stack = replace(stack, machines=(*stack.machines, trajectory.final))
            if path is not None:
                save_stack(path, stack)
        if own is not None:
            own.unlink(missing_ok=True)
    return replace(stack, key="")


def layer_checkpoint(checkpoint: Path, number: int) -> Path:
    """Return the file that holds this layer's state while it trains."""
    return checkpoint.with_suffix(f".layer{number}{checkpoint.suffix}")


def _resume(path: Path, fresh: Stack) -> Stack:
    if path.exists():
        try:
            if (saved := load_stack(path, finished=False)).key == fresh.key:
                return replace(fresh, machines=saved.machines)
            reason = "belongs to other data, settings, code or CPU path"
        except InputError as error:
            reason = f"is corrupt ({error})"
        message = f"Training starts afresh, since the checkpoint {path} {reason}."
        warnings.warn(message, OlmcoreWarning, stacklevel=4)
    return fresh


def save_stack(path: StrPath, stack: Stack) -> None:
    """Write the machines, numbered from 1, with their settings."""
    arrays: dict[str, ArrayLike] = {"n_layers": len(stack.machines)}
    for number, machine in enumerate(stack.machines, 1):
        arrays |= {f"{name}_{number}": getattr(machine, name) for name in FIELDS}
    arrays["settings"] = json.dumps(dict(stack.settings), sort_keys=True)
    if stack.columns is not None:
        arrays["columns"] = json.dumps(stack.columns)
    if stack.key:
        arrays["key"] = stack.key
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_stack(path: StrPath, *, finished: bool = True) -> Stack:
    """Read what `save_stack` wrote. Unless `finished`, it may be a checkpoint."""
    kind = "a deep belief network"
    arrays = load_arrays(path, kind=kind, version=FORMAT_VERSION, required=("n_layers",))
    try:
        machines = tuple(
            RBMParameters(**{name: arrays[f"{name}_{number}"] for name in FIELDS}, alphabet=None)
            for number in range(1, arrays["n_layers"].item() + 1)
        )
        settings = dict(json.loads(str(arrays.get("settings", "{}"))))
        columns = tuple(json.loads(str(arrays["columns"]))) if "columns" in arrays else None
    except KeyError as error:
        raise InputError(f"{path}: not {kind}, since it lacks {error.args[0]}.") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged ({error}).") from error
    if finished and ("key" in arrays or not machines):
        raise InputError(f"{path}: is a checkpoint or has no layer. Finish its training first.")
    for number, machine in enumerate(machines, 1):
        below = machines[number - 2].n_hidden if number > 1 else machine.n_visible
        if machine.weights.shape[1:] != (below,):
            raise InputError(
                f"{path}: weights_{number} must have a column for each of {below} units."
            )
    if columns and machines and list(map(type, columns)) != [str] * machines[0].n_visible:
        raise InputError(f"{path}: its columns do not match its visible units.")
    return Stack(machines, settings, columns, str(arrays.get("key", "")))
