"""Training by contrastive divergence (CD-k) and persistent contrastive divergence (PCD-k)."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, OlmcoreWarning, require_integer
from olmcore._native.threads import Progress, resolve_threads
from olmcore._storage.atomic import StrPath
from olmcore.rbm._model.learning_curve import LearningCurve
from olmcore.rbm._model.parameters import Alphabet
from olmcore.rbm._model.trajectory import MAX_WEIGHTS, Trajectory
from olmcore.rbm._training.binary_rows import BinaryRows
from olmcore.rbm._training.checkpoint import Checkpoint, TrainingState
from olmcore.rbm._training.potts_rows import PottsRows
from olmcore.rbm._training.rows import Epochs, Rows
from olmcore.rbm._training.sequence_weights import sequence_weights
from olmcore.rbm._training.settings import TrainingSettings

# One unit then changes another's odds by e^100, which no data set can support.
_DIVERGED_WEIGHT = 100.0

# Rows x Gibbs steps x weights in one call of the kernel: well under a second.
_WORK_PER_CALL = 1e10

_SCORED_MOMENTS, _SCORED_ROWS = 20, 5000


def train(
    data: ArrayLike,
    settings: TrainingSettings,
    *,
    held_out: ArrayLike | None = None,
    alphabet: Alphabet | None = None,
    **options: Any,
) -> Trajectory:
    """Train on `data`: bits or probabilities, or for Potts units letters, of `alphabet` if given.

    `options` are those of `train_rows`.
    """
    rows = as_rows(data, settings, alphabet)
    followed = None if held_out is None else like_rows(rows, held_out)
    return train_rows(rows, settings, held_out=followed, **options)


def as_rows(data: ArrayLike, settings: TrainingSettings, alphabet: Alphabet | None = None) -> Rows:
    """Return `data` as the rows of the units that `settings` ask for."""
    return PottsRows(data, alphabet) if settings.units == "potts" else BinaryRows(data)


def like_rows(rows: Rows, data: ArrayLike) -> Rows:
    """Return `data` as rows of the same units and letters as `rows`."""
    return PottsRows(data, rows.alphabet) if isinstance(rows, PottsRows) else BinaryRows(data)


def train_rows(
    rows: Rows,
    settings: TrainingSettings,
    *,
    held_out: Rows | None = None,
    sample_weight: ArrayLike | None = None,
    held_out_weight: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = 1,
    checkpoint: StrPath | None = None,
    progress: Progress | None = None,
    name: str = "the machine",
) -> Trajectory:
    """Climb the log-likelihood of `rows` along <s x>_data - <s x>_chains.

    Every visit to a row counts alike, so a short last batch takes a step in proportion to its size.
    With `checkpoint`, the state goes to that file every few seconds and on Ctrl-C, and a later
    call with the same data and settings resumes from it and ends with the same bytes. The caller
    deletes the file once the model is safely stored. `progress` counts updates, and
    `name` is for messages.
    """
    record = {**settings.record(), "seed": require_integer("seed", seed)}
    workers = resolve_threads(threads)
    epochs = seen = Epochs(len(rows.values), sample_weight, seed, settings.shuffle)
    if settings.identity is not None:
        # Scores stay means over the rows, so that they compare with those of held-out rows.
        weights = sequence_weights(rows.values, settings.identity, threads=workers)
        weights *= 1 if seen.weights is None else seen.weights
        epochs = Epochs(len(weights), weights, seed, settings.shuffle)
    batch_size, batches = min(settings.batch_size, epochs.size), settings.batches(epochs.size)
    marks = settings.snapshot_updates(epochs.size)
    moments = [] if held_out is None else _scored_updates(marks[-1])
    unseen = Epochs(len(held_out.values), held_out_weight) if held_out else epochs

    state = _initial_state(rows, held_out, epochs, settings, seed)
    keyed = (rows.values, epochs.weights, held_out.values if held_out else None, unseen.weights)
    store = Checkpoint(checkpoint, rows.kernel, keyed, record)
    state = store.resume(state)
    if isinstance(rows, PottsRows):
        state.snapshots[:] = [replace(each, alphabet=rows.alphabet) for each in state.snapshots]
    states = max(batch_size, settings.n_chains(epochs.size))
    per_call = max(1, int(_WORK_PER_CALL / (states * settings.steps * state.weights.size)))
    order, ordered_epoch = epochs.order(0), 0
    try:
        while len(state.snapshots) < len(marks):
            done, mark = int(state.updates[0]), marks[len(state.snapshots)]
            moment = moments[len(state.scores)] if len(state.scores) < len(moments) else mark + 1
            if held_out is not None and done == moment:
                scores = _scores(rows.model(state), rows, seen, held_out, unseen)
                state.scores.append([done / batches, *scores])
                continue
            if done == mark:
                state.snapshots.append(rows.model(state))
                continue
            epoch, batch = divmod(done, batches)
            if epoch != ordered_epoch:
                order, ordered_epoch = epochs.order(epoch), epoch
            count = min(per_call, batches - batch, mark - done, moment - done)
            chosen = order[batch * batch_size : (batch + count) * batch_size]
            rates = settings.rates(epochs.size, done, done + count)
            rows.descend(state, chosen, rates, batch_size, settings, workers)
            _refuse_divergence(state, epoch, settings.initial_rate(epochs.size), name)
            store.save_if_due(state)
            if progress is not None:
                progress(done + count, marks[-1])
        # As many rows as take a millisecond, or a few hundredths of the run.
        checked = max(128, 2**20 // (state.weights.size + 1000), marks[-1] * batch_size // 200)
        chosen = epochs.sample(min(checked, _SCORED_ROWS))
        _warn_if_poor(rows.shortfall(state.snapshots[-1], chosen), name)
    except KeyboardInterrupt:
        store.save(state)
        raise
    return Trajectory(
        tuple(mark / batches for mark in marks),
        tuple(state.snapshots),
        record,
        learning_curve=LearningCurve(*np.transpose(state.scores)) if moments else None,
    )


def _initial_state(
    rows: Rows, held_out: Rows | None, epochs: Epochs, settings: TrainingSettings, seed: int
) -> TrainingState:
    """Return the first state, once it is clear that the run can go ahead."""
    bias, means = rows.independent_units(epochs.weights)
    if held_out is not None and len(other := held_out.independent_units(None)[0]) != len(bias):
        raise InputError(
            f"The held-out data have {len(other)} columns, but the training data have {len(bias)}."
        )
    if (rate := settings.initial_rate(epochs.size)) * (settings.l2 or 0) >= 1:
        raise InputError(
            f"With l2 = {settings.l2:g} and a learning rate of {rate:g}, an update would take away "
            "more than the whole of each weight. Lower l2; 0.0001 is usual."
        )
    refuse_oversize(settings, epochs.size, bias.size)
    return TrainingState.initial(bias, means, settings.n_chains(epochs.size), settings, seed)


def refuse_oversize(settings: TrainingSettings, n_samples: int, n_inputs: int) -> None:
    """Refuse a run that would hold too many numbers."""
    n_chains, kept = settings.n_chains(n_samples), len(settings.snapshot_updates(n_samples))
    # The kernel lists the units that each state has on, and keeps a few hundred numbers for each.
    size = settings.n_hidden * n_inputs * (kept + 2)
    size += n_chains * (2 * n_inputs + settings.n_hidden // 16 + 256)
    if size > MAX_WEIGHTS:
        raise InputError(
            f"Training {settings.n_hidden:,} x {n_inputs:,} weights with {kept:,} snapshots and "
            f"{n_chains:,} chains would hold {size:,} numbers, past the limit of {MAX_WEIGHTS:,}. "
            "Use fewer hidden units or snapshots, or smaller batches and fewer chains."
        )


def _scored_updates(total: int) -> list[int]:
    return sorted({-(-total * (i + 1) // _SCORED_MOMENTS) for i in range(_SCORED_MOMENTS)})


def _scores(model: Any, rows: Rows, epochs: Epochs, held_out: Rows, unseen: Epochs) -> list[float]:
    """Return a row of a `LearningCurve`, without its epoch."""
    own = rows.log_weights(model, epochs.sample(_SCORED_ROWS)).mean()
    every = np.arange(len(held_out.values))
    other = np.average(held_out.log_weights(model, every), weights=unseen.weights)
    log_z, pseudo = (
        rows.log_z(model),
        held_out.pseudo_likelihood(model, unseen.sample(_SCORED_ROWS)),
    )
    return [*map(float, (own - log_z, other - log_z, own - other)), pseudo]


def _refuse_divergence(state: TrainingState, epoch: int, rate: float, name: str) -> None:
    largest = np.abs(state.weights).max()
    finite = np.isfinite(state.hidden_bias).all() and np.isfinite(state.visible_bias).all()
    if not (finite and largest < _DIVERGED_WEIGHT):
        raise InputError(
            f"Training diverged in epoch {epoch + 1}: a weight of {name} reached "
            f"{largest:.3g}. Lower the learning rate, which is {rate:g}."
        )


def _warn_if_poor(shortfall: float, name: str) -> None:
    if shortfall > 0:
        warnings.warn(
            f"{name.capitalize()} fits its data worse than independent units do, by "
            f"{shortfall:.3g} nats a row or more. Lower the learning rate, or train with centring "
            "and persistent chains.",
            OlmcoreWarning,
            stacklevel=4,
        )
