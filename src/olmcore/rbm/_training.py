"""Training by contrastive divergence (CD-k) and persistent contrastive divergence (PCD-k)."""

from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, require_integer
from olmcore._native import cpu, seeds
from olmcore._native.threads import Progress
from olmcore._storage.atomic import StrPath
from olmcore.rbm._checkpoint import Checkpoint, TrainingState
from olmcore.rbm._kernels import _descend
from olmcore.rbm._parameters import as_binary
from olmcore.rbm._settings import TrainingSettings
from olmcore.rbm._trajectory import MAX_WEIGHTS, Trajectory

# One unit then changes another's odds by e^100, which no data set can support.
_DIVERGED_WEIGHT = 100.0

# Rows x Gibbs steps x weights in one call of the kernel: well under a second.
_WORK_PER_CALL = 4e9


def train(
    data: ArrayLike,
    settings: TrainingSettings,
    *,
    seed: int = 0,
    checkpoint: StrPath | None = None,
    progress: Progress | None = None,
) -> Trajectory:
    """Climb the log-likelihood of 0/1 `data` along <s x>_data - <s x>_chains.

    Every sample has the same weight, so a short last batch takes a step in proportion to its size.
    With `checkpoint`, the state goes to that file every few seconds and on Ctrl-C, and a later
    call with the same data and settings resumes from it and ends with the same bytes. The caller
    deletes the file once the model is safely stored. `progress` counts updates.
    """
    binary = as_binary(data)
    n_samples, n_visible = binary.shape
    marks = settings.snapshot_updates(n_samples)
    _refuse_oversize(settings, n_samples, n_visible, len(marks))
    batch_size = min(settings.batch_size, n_samples)
    batches = settings.batches(n_samples)
    packed = np.packbits(binary, axis=1, bitorder="little")
    record = {**asdict(settings), "seed": require_integer("seed", seed)}
    path = cpu.path_index()

    state = TrainingState.initial(binary, settings, seed)
    store = Checkpoint(checkpoint, packed, record)
    state = store.resume(state)
    per_call = max(1, int(_WORK_PER_CALL / (batch_size * settings.steps * state.weights.size)))
    order, ordered_epoch = np.arange(n_samples, dtype=np.int64), None
    try:
        while len(state.snapshots) < len(marks):
            done, mark = int(state.updates[0]), marks[len(state.snapshots)]
            if done == mark:
                state.snapshots.append(state.parameters())
                continue
            epoch, batch = divmod(done, batches)
            if settings.shuffle and epoch != ordered_epoch:
                order = seeds.stream(seed, "order", epoch).permutation(n_samples)
                ordered_epoch = epoch
            count = min(per_call, batches - batch, mark - done)
            _descend.descend(
                path,
                state,
                packed,
                order[batch * batch_size : (batch + count) * batch_size],
                settings.rates(n_samples, done, done + count),
                batch_size,
                settings.steps,
                settings.method == "pcd",
            )
            _refuse_divergence(state, epoch, settings.initial_rate(n_samples))
            store.save_if_due(state)
            if progress is not None:
                progress(done + count, marks[-1])
    except KeyboardInterrupt:
        store.save(state)
        raise
    return Trajectory(tuple(mark / batches for mark in marks), tuple(state.snapshots), record)


def _refuse_oversize(settings: TrainingSettings, n_samples: int, n_visible: int, kept: int) -> None:
    chains = min(settings.batch_size, n_samples) if settings.method == "pcd" else 0
    size = settings.n_hidden * (n_visible * (kept + 2) + chains // 8)
    if size > MAX_WEIGHTS:
        raise InputError(
            f"Training {settings.n_hidden:,} x {n_visible:,} weights with {kept:,} snapshots would "
            f"hold {size:,} numbers, past the limit of {MAX_WEIGHTS:,}. "
            "Use fewer hidden units or snapshots."
        )


def _refuse_divergence(state: TrainingState, epoch: int, rate: float) -> None:
    largest = np.abs(state.weights).max()
    finite = np.isfinite(state.hidden_bias).all() and np.isfinite(state.visible_bias).all()
    if not (finite and largest < _DIVERGED_WEIGHT):
        raise InputError(
            f"Training diverged in epoch {epoch + 1}: a weight reached {largest:.3g}. "
            f"Lower the learning rate, which is {rate:g}."
        )
