"""The whole state of a training run, and the file from which it resumes."""

import hashlib
import json
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._native import cpu, seeds
from olmcore._native.digest import native_digest
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.rbm._io.files import stack_snapshots, unstack_snapshots
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.settings import TrainingSettings

FORMAT_VERSION = 1
INTERVAL_SECONDS = 3.0

_ARRAYS = ("weights", "hidden_bias", "visible_bias", "chains", "rng", "updates")
_INITIAL_WEIGHT_SD = 0.01


@dataclass
class TrainingState:
    """What the kernel advances, all at once, and the snapshots taken so far."""

    weights: NDArray[np.float32]
    hidden_bias: NDArray[np.float32]
    visible_bias: NDArray[np.float32]
    chains: NDArray[np.uint8]  # the persistent chains' hidden states, eight units to a byte
    rng: NDArray[np.uint64]
    updates: NDArray[np.int64]  # one number
    # For centring, running means of the visible units and then of the hidden ones.
    means: NDArray[np.float32]
    snapshots: list[RBMParameters] = field(default_factory=list)
    scores: list[list[float]] = field(default_factory=list)  # the rows of a `LearningCurve`

    @classmethod
    def initial(
        cls,
        visible_bias: NDArray[np.float64],
        visible_means: NDArray[np.float64],
        n_chains: int,
        settings: TrainingSettings,
        seed: int,
    ) -> Self:
        """Start from small random weights, and from this model of independent units."""
        rng = seeds.stream(seed, "training")
        n_hidden = settings.n_hidden
        weights = rng.normal(0, _INITIAL_WEIGHT_SD, (n_hidden, *visible_bias.shape))
        n_kept = n_chains if settings.method == "pcd" else 1
        chains = rng.integers(2, size=(n_kept, n_hidden), dtype=np.uint8)
        return cls(
            weights=weights.astype(np.float32),
            hidden_bias=np.zeros(n_hidden, dtype=np.float32),
            visible_bias=visible_bias.astype(np.float32),
            chains=np.packbits(chains, axis=1, bitorder="little"),
            rng=seeds.lane_state(rng),
            updates=np.zeros(1, dtype=np.int64),
            means=np.append(visible_means, np.full(n_hidden, 0.5)).astype(np.float32),
        )


def run_key(
    kernel: str, data: Sequence[NDArray[Any] | None], settings: Mapping[str, object]
) -> str:
    """Return a digest of all that decides a run: code, CPU path, data and settings."""
    here = Path(__file__).parent
    versions = [native_digest(here.parent / kernel), cpu.cpu_path(), np.__version__]
    shapes = [None if array is None else array.shape for array in data]
    key = hashlib.sha256(json.dumps([versions, settings, shapes]).encode())
    for source in sorted(here.glob("*.py")):
        key.update(source.read_bytes())
    for array in data:
        key.update(b"" if array is None else np.ascontiguousarray(array).data)
    return key.hexdigest()


class Checkpoint:
    """The checkpoint of one run, keyed on its code, settings, seed, data and CPU path.

    With no path, it does nothing.
    """

    def __init__(
        self,
        path: StrPath | None,
        kernel: str,
        data: Sequence[NDArray[Any] | None],
        settings: Mapping[str, object],
    ) -> None:
        self._path, self._kernel, self._data, self._settings = path, kernel, data, settings
        self._saved_at = time.monotonic()

    @cached_property
    def _key(self) -> str:
        return run_key(self._kernel, self._data, self._settings)

    def resume(self, fresh: TrainingState) -> TrainingState:
        """Return the saved state; or `fresh`, with a warning if the file cannot be used."""
        if self._path is None or not Path(self._path).exists():
            return fresh
        try:
            state, key = read_checkpoint(self._path)
        except InputError as error:
            reason = f"is corrupt ({error})"
        else:
            layouts = ((getattr(state, n), getattr(fresh, n)) for n in (*_ARRAYS, "means"))
            if key == self._key and all(
                (a.shape, a.dtype) == (b.shape, b.dtype) for a, b in layouts
            ):
                return state
            reason = "belongs to other data, settings, code or CPU path"
        warnings.warn(
            f"Training starts afresh, since the checkpoint {self._path} {reason}.",
            OlmcoreWarning,
            stacklevel=4,
        )
        return fresh

    def save_if_due(self, state: TrainingState) -> None:
        """Save, if the last time was long enough ago."""
        if time.monotonic() - self._saved_at >= INTERVAL_SECONDS:
            self.save(state)

    def save(self, state: TrainingState) -> None:
        """Replace the file by `state`."""
        if self._path is not None:
            arrays = {name: getattr(state, name) for name in (*_ARRAYS, "means", "scores")}
            arrays |= {"key": self._key, **stack_snapshots(state.snapshots)}
            save_arrays(self._path, arrays, version=FORMAT_VERSION)
        self._saved_at = time.monotonic()


def read_checkpoint(path: StrPath) -> tuple[TrainingState, str]:
    """Return the state in a checkpoint file, and the key of the run that it belongs to."""
    required = (*_ARRAYS, "key")
    arrays = load_arrays(path, kind="a checkpoint", version=FORMAT_VERSION, required=required)
    try:
        snapshots = unstack_snapshots(arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: its snapshots are damaged.") from error
    state = TrainingState(
        **{name: arrays[name] for name in _ARRAYS},
        means=arrays.get("means", np.zeros(0, dtype=np.float32)),
        snapshots=snapshots,
        scores=arrays.get("scores", np.zeros(0)).tolist(),
    )
    return state, str(arrays["key"])
