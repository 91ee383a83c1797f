"""Potts units on a protein family, beside float32 NumPy on one-hot rows.

The family is the WW domain if OLMCORE_DATA holds it, and otherwise a random one of its size.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import _harness
import numpy as np
from numpy.typing import NDArray

from olmcore.data import read_states
from olmcore.rbm import RBM, RBMParameters, exact_spectrum, generate, sequence_weights
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._training.settings import Schedule, TrainingSettings

# Each timed call includes its set-up, spread over this many epochs.
EPOCHS = 20


def family() -> tuple[str, NDArray[np.uint8]]:
    """Return a name, and 17,233 sequences of 31 sites as codes of 21 letters."""
    if folder := os.environ.get("OLMCORE_DATA"):
        for path in Path(folder).rglob("WW_domain_MSA.fasta"):
            return "the WW domain", read_states(path).values
    rng = np.random.default_rng(0)
    model = RBMParameters(
        rng.normal(0, 0.5, (12, 31, 21)), np.zeros(12), rng.normal(0, 2, (31, 21))
    )
    return "a random family", np.asarray(generate(model, 17_233).states)


def numpy_epoch(one_hot: NDArray[np.float32], settings: TrainingSettings) -> None:
    """One epoch of PCD-1, in place where NumPy allows. Rows x letters x sites sums quickest."""
    rng, (n_rows, n_letters, n_sites) = np.random.default_rng(0), one_hot.shape
    data = one_hot.reshape(n_rows, -1)
    weights = rng.normal(0, 0.01, (settings.n_hidden, data.shape[1])).astype(np.float32)
    hidden_bias = np.zeros(settings.n_hidden, np.float32)
    visible_bias = np.log(data.mean(axis=0) + np.float32(1e-4))
    chains = np.zeros((settings.batch_size, settings.n_hidden), np.float32)
    schedule = Schedule.of(settings, n_rows)
    rate, letters = np.float32(schedule.learning_rate), np.arange(n_letters, dtype="u1")[:, None]
    # A product with this is much quicker than cumsum.
    triangle = np.tri(n_letters, dtype=np.float32)

    def probability(rows):
        return 1 / (1 + np.exp(-(rows @ weights.T) - hidden_bias))

    for rows in np.array_split(rng.permutation(n_rows), schedule.batches):
        batch = data[rows]
        odds = chains[: len(rows)] @ weights
        odds += visible_bias
        # A trained machine's fields are small enough to need no shift.
        running = triangle @ np.exp(odds, out=odds).reshape(-1, n_letters, n_sites)
        target = rng.random((len(rows), 1, n_sites), np.float32) * running[:, -1:]
        drawn = (running < target).view(np.uint8).sum(axis=1, dtype=np.uint8, keepdims=True)
        visible = (drawn == letters).astype(np.float32).reshape(len(rows), -1)
        clamped, free = probability(batch), probability(visible)
        chains[: len(rows)] = rng.random(free.shape, np.float32) < free
        step = rate / settings.batch_size
        weights *= 1 - rate * schedule.l2
        weights += (step * clamped.T) @ batch - (step * free.T) @ visible
        hidden_bias += step * (clamped - free).sum(axis=0)
        visible_bias += step * (batch - visible).sum(axis=0)


def rows(large: bool) -> Iterator[_harness.Row]:
    """Yield the times of training, of the sequence weights and of what follows training."""
    name, codes = family()
    one_hot = np.ascontiguousarray(np.eye(21, dtype=np.float32)[codes].transpose(0, 2, 1))
    for batch_size in (10, 100):
        settings = TrainingSettings(
            50, "pcd", batch_size=batch_size, epochs=EPOCHS, centred=False, units="potts"
        )
        ours = partial(RBM(**vars(settings)).fit, codes, threads=1)
        seconds, peer = _harness.in_turns(ours, partial(numpy_epoch, one_hot, settings), 3)
        work = f"Potts PCD-1 epoch on {name}, n = 50, batches of {batch_size}"
        paths = {path: time / EPOCHS for path, time in _harness.seconds_by_path(ours, 3).items()}
        yield _harness.Row(work, seconds / EPOCHS, "float32 NumPy", peer, paths)

    model = RBM(20, method="pcd", epochs=5, units="potts").fit(codes, threads=1).parameters_
    for work, run in {
        "sequence weights of that family": partial(sequence_weights, codes),
        "its exact Potts spectrum, n = 20": partial(exact_spectrum, model),
        "10,000 sequences, 100 sweeps from data": partial(
            generate, model, 10_000, start=as_codes(codes)
        ),
    }.items():
        yield _harness.Row(work, _harness.median_seconds(partial(run, threads=1), 1))


if __name__ == "__main__":
    _harness.main(rows)
