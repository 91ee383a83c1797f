"""The whole state of a training run, and the file from which it resumes."""

import hashlib
import json
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._native import cpu, seeds
from olmcore._native.digest import native_digest
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.rbm._files import stack_snapshots, unstack_snapshots
from olmcore.rbm._parameters import RBMParameters
from olmcore.rbm._settings import TrainingSettings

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
    snapshots: list[RBMParameters]

    @classmethod
    def initial(cls, data: NDArray[np.uint8], settings: TrainingSettings, seed: int) -> Self:
        """Start from small random weights and the independent-units model of `data`."""
        rng = seeds.stream(seed, "training")
        n_samples, n_visible = data.shape
        ones = _count_ones(data)
        n_chains = min(settings.batch_size, n_samples) if settings.method == "pcd" else 1
        weights = rng.normal(0, _INITIAL_WEIGHT_SD, (settings.n_hidden, n_visible))
        chains = rng.integers(2, size=(n_chains, settings.n_hidden), dtype=np.uint8)
        return cls(
            weights=weights.astype(np.float32),
            hidden_bias=np.zeros(settings.n_hidden, dtype=np.float32),
            # Half a count on each side keeps a constant column's bias finite.
            visible_bias=np.log((ones + 0.5) / (n_samples - ones + 0.5)).astype(np.float32),
            chains=np.packbits(chains, axis=1, bitorder="little"),
            rng=seeds.lane_state(rng),
            updates=np.zeros(1, dtype=np.int64),
            snapshots=[],
        )

    def parameters(self) -> RBMParameters:
        """Return a copy of the current model."""
        return RBMParameters(self.weights, self.hidden_bias, self.visible_bias)


def _count_ones(data: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Sum each column, 255 rows at a time in bytes, which is quicker than in wider numbers."""
    whole, rest = np.split(data, [len(data) // 255 * 255])
    blocks = whole.reshape(-1, 255, data.shape[1]).sum(axis=1, dtype=np.uint8)
    ones: NDArray[np.int64] = np.concatenate([blocks, rest]).sum(axis=0, dtype=np.int64)
    return ones


class Checkpoint:
    """The checkpoint of one run, keyed on its code, settings, seed, data and CPU path.

    With no path, it does nothing.
    """

    def __init__(
        self, path: StrPath | None, data: NDArray[np.uint8], settings: Mapping[str, object]
    ) -> None:
        self._path, self._data, self._settings = path, data, settings
        self._saved_at = time.monotonic()

    @cached_property
    def _key(self) -> str:
        here = Path(__file__).parent
        versions = [native_digest(here / "_kernels/_descend.pyx"), cpu.cpu_path(), np.__version__]
        key = hashlib.sha256(json.dumps([versions, self._settings, self._data.shape]).encode())
        for name in ("_training.py", "_settings.py", "_checkpoint.py"):
            key.update((here / name).read_bytes())
        key.update(self._data.data)
        return key.hexdigest()

    def resume(self, fresh: TrainingState) -> TrainingState:
        """Return the saved state; or `fresh`, with a warning if the file cannot be used."""
        if self._path is None or not Path(self._path).exists():
            return fresh
        try:
            state, key = read_checkpoint(self._path)
        except InputError as error:
            reason = f"is corrupt ({error})"
        else:
            layouts = ((getattr(state, name), getattr(fresh, name)) for name in _ARRAYS)
            if key == self._key and all(
                (a.shape, a.dtype) == (b.shape, b.dtype) for a, b in layouts
            ):
                return state
            reason = "belongs to other data, settings, code or CPU path"
        warnings.warn(
            f"Training starts afresh, since the checkpoint {self._path} {reason}.",
            OlmcoreWarning,
            stacklevel=3,
        )
        return fresh

    def save_if_due(self, state: TrainingState) -> None:
        """Save, if the last time was long enough ago."""
        if time.monotonic() - self._saved_at >= INTERVAL_SECONDS:
            self.save(state)

    def save(self, state: TrainingState) -> None:
        """Replace the file by `state`."""
        if self._path is not None:
            arrays = {name: getattr(state, name) for name in _ARRAYS}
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
    state = TrainingState(**{name: arrays[name] for name in _ARRAYS}, snapshots=snapshots)
    return state, str(arrays["key"])
