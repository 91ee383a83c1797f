"""RBM training by CD and PCD on MNIST, beside scikit-learn and float32 NumPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import _harness
import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import BernoulliRBM

from olmcore.data import locate, read_idx
from olmcore.rbm import RBM
from olmcore.rbm._training.settings import Schedule, TrainingSettings

# Each timed call includes its set-up, spread over this many epochs.
EPOCHS = 10
PEER_EPOCHS = 2


def numpy_cd_epoch(data: NDArray[np.float32], settings: TrainingSettings) -> None:
    """One epoch of CD-k in single precision, in place wherever NumPy allows."""
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.01, (settings.n_hidden, data.shape[1])).astype(np.float32)
    hidden_bias = np.zeros(settings.n_hidden, dtype=np.float32)
    visible_bias = np.zeros(data.shape[1], dtype=np.float32)

    def probability(states, matrix, bias):
        field = states @ -matrix
        field -= bias
        np.exp(field, out=field)
        field += 1
        return np.reciprocal(field, out=field)

    def draw(probabilities):
        uniform = rng.random(probabilities.shape, dtype=np.float32)
        return np.less(uniform, probabilities, out=uniform)

    schedule = Schedule.of(settings, len(data))
    step = np.float32(schedule.learning_rate / schedule.batch_size)
    for rows in np.array_split(rng.permutation(len(data)), schedule.batches):
        batch = data[rows]
        clamped = free = probability(batch, weights.T, hidden_bias)
        for _ in range(settings.steps):
            visible = draw(probability(draw(free), weights, visible_bias))
            free = probability(visible, weights.T, hidden_bias)
        weights += step * (clamped.T @ batch - free.T @ visible)
        hidden_bias += step * (clamped - free).sum(axis=0)
        visible_bias += step * (batch - visible).sum(axis=0)


def epoch_row(
    work: str,
    data: NDArray[np.uint8],
    settings: TrainingSettings,
    peer: str,
    peer_epochs: Callable[[], object],
) -> _harness.Row:
    """Time our epoch beside a peer's."""
    ours = partial(RBM(**vars(settings)).fit, data, threads=1)
    seconds, peer_seconds = np.divide(
        _harness.in_turns(ours, peer_epochs, 5), (EPOCHS, PEER_EPOCHS)
    )
    paths = {name: time / EPOCHS for name, time in _harness.seconds_by_path(ours, 3).items()}
    return _harness.Row(work, seconds, peer, peer_seconds, paths)


def plain(n_hidden: int, method: str = "pcd", **more: Any) -> TrainingSettings:
    """Return the settings of training without centring, which is what the peers do."""
    return TrainingSettings(n_hidden, method, centred=False, **more)


def whole_fit(large: bool) -> Iterator[_harness.Row]:
    """Yield the time of `fit` at 784 x 500, with all that it does before and after the updates."""
    digits = read_idx(locate("mnist_train_images"))[:20_000].reshape(-1, 784) > 127
    shared = {"learning_rate": 0.05, "batch_size": 100}
    # Single precision is its quickest.
    peer = partial(BernoulliRBM(500, n_iter=2, **shared).fit, digits.astype(np.float32))
    weights = {}

    def ours(threads: int = 1, centred: bool = False, n_hidden: int = 500) -> None:
        machine = RBM(n_hidden, method="pcd", epochs=2, centred=centred, **shared)
        weights[threads] = machine.fit(digits, threads=threads).parameters_.weights

    runs = (partial(ours, centred=True), ours, partial(ours, 2), peer)
    times = [[_harness.median_seconds(each, 1) for each in runs] for _ in range(5 if large else 3)]
    centred, alone, two, peer_seconds = np.median(times, axis=0)
    same = "the same" if np.array_equal(weights[1], weights[2]) else "OTHER"
    work = "whole fit by PCD-1, 784 x 500, two epochs of 20,000 rows"
    yield _harness.Row(work, alone, "scikit-learn", peer_seconds, _harness.seconds_by_path(ours, 2))
    note = f"{same} bytes as on one"
    yield _harness.Row(f"{work}, two threads", two, "scikit-learn", peer_seconds, note=note)
    yield _harness.Row(f"{work}, centred", centred, "scikit-learn", peer_seconds)
    if large:
        seconds = _harness.median_seconds(partial(ours, n_hidden=5000), 1)
        note = f"{seconds / alone:.1f} times the usual time"
        yield _harness.Row(f"{work}, ten times the hidden units", seconds, note=note)


def small_epochs(large: bool) -> Iterator[_harness.Row]:
    """Yield the time of an epoch of the paper's machines, on reduced MNIST."""
    data = _harness.reduced_mnist()
    for n_hidden in (20, 70):
        peer = BernoulliRBM(n_hidden, learning_rate=0.01, batch_size=10, n_iter=PEER_EPOCHS)
        yield epoch_row(
            f"PCD-1 epoch, batches of 10, n = {n_hidden}",
            data,
            plain(n_hidden, epochs=EPOCHS),
            "scikit-learn",
            partial(peer.fit, data.astype(float)),
        )

    settings = plain(24, "cd", steps=10, batch_size=1000, epochs=EPOCHS)
    floats = data.astype(np.float32)
    yield epoch_row(
        "CD-10 epoch, batches of 1000, n = 24",
        data,
        settings,
        "float32 NumPy",
        lambda: [numpy_cd_epoch(floats, settings) for _ in range(PEER_EPOCHS)],
    )


def larger_data(large: bool) -> Iterator[_harness.Row]:
    """Yield how the time of an epoch grows with the data."""

    def epoch_seconds(repeats: tuple[int, int]) -> float:
        table = np.tile(_harness.reduced_mnist(), repeats)
        work = partial(RBM(**vars(plain(20, epochs=4))).fit, table, threads=1)
        return _harness.median_seconds(work, 3) / 4

    usual = epoch_seconds((1, 1))
    for what, repeats in (("rows", (10, 1)), ("visible units", (1, 10))):
        seconds = epoch_seconds(repeats)
        note = f"{seconds / usual:.1f} times the usual time"
        yield _harness.Row(f"PCD-1 epoch, n = 20, ten times the {what}", seconds, note=note)


PARTS = whole_fit, small_epochs, larger_data

if __name__ == "__main__":
    _harness.main(*PARTS)
