"""A stack of RBMs: passing activity through it, training it greedily, and its file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._native.seeds import derive_seed
from olmcore._native.threads import Progress, ordered_map
from olmcore._numerics import sigmoid
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.rbm._io.files import arrays_of, model_from
from olmcore.rbm._model.fit_check import FitCheck, Verdict
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.checkpoint import Restart, resuming
from olmcore.rbm._training.settings import TrainingSettings
from olmcore.rbm._training.table import TrainingTable
from olmcore.rbm._training.train import Training, refuse_impossible

FORMAT_VERSION = 1

_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Stack:
    """RBMs from the data upwards, with the `used` and the `check` of each one's `Trajectory`."""

    machines: tuple[RBMParameters, ...]
    settings: Mapping[str, Any]
    columns: tuple[str, ...] | None = None
    used: tuple[Mapping[str, Any], ...] = ()
    verdicts: tuple[Verdict, ...] = ()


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
    first: Training,
    layers: Sequence[TrainingSettings],
    record: Mapping[str, Any],
    checkpoint: StrPath | None,
    restart: Restart,
    progress: Progress | None,
) -> Stack:
    """Train each machine on the probabilities that those below give to the rows of `first`."""
    inputs = [first.table.layer.shape[0], *(layer.n_hidden for layer in layers)]
    for layer, n_inputs in zip(layers, inputs, strict=False):
        refuse_impossible(layer, (n_inputs,), False, len(first.table))
    # Progress gives each layer a part in proportion to its weights.
    ends = np.cumsum([0, *np.multiply(inputs[1:], inputs[:-1])]).tolist()
    table, trained = first.table, []
    with resuming(checkpoint, first.key, record, restart) as store:
        for number, layer in enumerate(layers, 1):

            def advance(done: int, total: int, number: int = number) -> None:
                if progress is not None:
                    start, end = ends[number - 1 : number + 1]
                    progress(start + (end - start) * done // max(total, 1), ends[-1])

            seed, name = derive_seed(first.seed, "layer", number), f"Layer {number}: "
            training = replace(first, table=table, settings=layer, seed=seed, name=name)
            trained.append(training.run(store.within(name), advance))
            if number < len(layers):
                above = activate(trained[-1].final, table.values, first.threads)
                table = TrainingTable.of(above, "binary")
    return Stack(
        tuple(each.final for each in trained),
        record,
        used=tuple(each.used for each in trained),
        verdicts=tuple(each._verdict for each in trained),
    )


def save_stack(path: StrPath, stack: Stack) -> None:
    """Write the machines, numbered from 1, with their settings."""
    arrays: dict[str, ArrayLike] = {"n_layers": len(stack.machines)}
    for number, machine in enumerate(stack.machines, 1):
        arrays |= {f"{name}_{number}": array for name, array in arrays_of(machine).items()}
    arrays["settings"] = json.dumps(dict(stack.settings), sort_keys=True)
    if stack.columns is not None:
        arrays["columns"] = json.dumps(stack.columns)
    arrays["used"] = json.dumps(stack.used)
    checks = [verdict() for verdict in stack.verdicts]
    arrays["checks"] = json.dumps([each and asdict(each) for each in checks])
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_stack(path: StrPath) -> Stack:
    """Read what `save_stack` wrote."""
    kind = "a deep belief network"
    arrays = load_arrays(path, kind=kind, version=FORMAT_VERSION, required=("n_layers",))
    try:
        machines = tuple(
            _layer_from(arrays, f"_{number}") for number in range(1, arrays["n_layers"].item() + 1)
        )
        settings = dict(json.loads(str(arrays.get("settings", "{}"))))
        columns = tuple(json.loads(str(arrays["columns"]))) if "columns" in arrays else None
        used, found = (tuple(json.loads(str(arrays.get(key, "[]")))) for key in ("used", "checks"))
        verdicts = tuple(Verdict(each and FitCheck(**each)) for each in found)
    except KeyError as error:
        raise InputError(f"{path}: not {kind}, since it lacks {error.args[0]}.") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged ({error}).") from error
    if "key" in arrays or not machines:
        raise InputError(f"{path}: is a checkpoint or has no layer. Finish its training first.")
    for number, machine in enumerate(machines, 1):
        below = machines[number - 2].n_hidden if number > 1 else machine.n_visible
        if machine.weights.shape[1:] != (below,):
            raise InputError(
                f"{path}: weights_{number} must have a column for each of {below} units."
            )
    if columns and machines and list(map(type, columns)) != [str] * machines[0].n_visible:
        raise InputError(f"{path}: its columns do not match its visible units.")
    return Stack(machines, settings, columns, used, verdicts)


def _layer_from(arrays: Mapping[str, Any], suffix: str) -> RBMParameters:
    own = {name.removesuffix(suffix): arrays[name] for name in arrays if name.endswith(suffix)}
    try:
        return model_from(own)
    except KeyError as error:
        raise KeyError(f"{error.args[0]}{suffix}") from None
