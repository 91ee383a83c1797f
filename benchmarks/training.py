"""An epoch of RBM training on MNIST, beside scikit-learn and float32 NumPy."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import _harness
import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import BernoulliRBM

from olmcore.data import locate, read_idx
from olmcore.rbm._training.train import train
from olmcore.rbm._training.settings import TrainingSettings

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

    step = np.float32(settings.initial_rate(len(data)) / settings.batch_size)
    for rows in np.array_split(rng.permutation(len(data)), settings.batches(len(data))):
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
    ours = partial(train, data, settings)
    seconds, peer_seconds = np.divide(
        _harness.in_turns(ours, peer_epochs, 5), (EPOCHS, PEER_EPOCHS)
    )
    paths = {name: time / EPOCHS for name, time in _harness.seconds_by_path(ours, 3).items()}
    return _harness.Row(work, seconds, peer, peer_seconds, paths)


def full_size_rows(large: bool) -> Iterator[_harness.Row]:
    """Yield the time of 600 updates at 784 x 500, which are an epoch of MNIST's pixels."""
    digits = read_idx(locate("mnist_train_images")).reshape(-1, 784) > 127
    plain = TrainingSettings(500, batch_size=100, epochs=PEER_EPOCHS, learning_rate=0.05)
    # Its time is in proportion to the rows, so it takes a tenth. Single precision is its quickest.
    peer = partial(
        BernoulliRBM(500, learning_rate=0.05, batch_size=100, n_iter=PEER_EPOCHS).fit,
        digits[:6000].astype(np.float32),
    )
    models = {}

    def ours(threads: int = 1, **changes: Any) -> None:
        models[threads] = train(digits, replace(plain, **changes), threads=threads).final

    runs = (partial(ours, centred=True), ours, partial(ours, 2), peer)
    times = [[_harness.median_seconds(each, 1) for each in runs] for _ in range(3 if large else 2)]
    with_centring, alone, shared, tenth = np.min(times, axis=0) / PEER_EPOCHS
    same = np.array_equal(models[1].weights, models[2].weights)
    work = "PCD-1 epoch, 784 x 500, batches of 100"
    yield _harness.Row(
        work,
        alone,
        "scikit-learn",
        10 * tenth,
        _harness.seconds_by_path(partial(ours, epochs=1), 2),
    )
    note = f"{'the same' if same else 'OTHER'} bytes as on one"
    yield _harness.Row(f"{work}, two threads", shared, "scikit-learn", 10 * tenth, note=note)
    note = f"{with_centring / alone:.2f} times the time of plain training"
    yield _harness.Row(f"{work}, centred", with_centring, note=note)
    if large:
        seconds = _harness.median_seconds(partial(ours, n_hidden=5000, epochs=1), 1)
        note = f"{seconds / alone:.1f} times the usual time"
        yield _harness.Row(f"{work}, ten times the hidden units", seconds, note=note)


def rows(large: bool) -> Iterator[_harness.Row]:
    """Yield the epochs' times, and how they grow with the data."""
    yield from full_size_rows(large)
    data = _harness.reduced_mnist()
    for n_hidden in (20, 70):
        peer = BernoulliRBM(n_hidden, learning_rate=0.01, batch_size=10, n_iter=PEER_EPOCHS)
        yield epoch_row(
            f"PCD-1 epoch, batches of 10, n = {n_hidden}",
            data,
            TrainingSettings(n_hidden, epochs=EPOCHS),
            "scikit-learn",
            partial(peer.fit, data.astype(float)),
        )

    settings = TrainingSettings(24, "cd", steps=10, batch_size=1000, epochs=EPOCHS)
    floats = data.astype(np.float32)
    yield epoch_row(
        "CD-10 epoch, batches of 1000, n = 24",
        data,
        settings,
        "float32 NumPy",
        lambda: [numpy_cd_epoch(floats, settings) for _ in range(PEER_EPOCHS)],
    )

    def epoch_seconds(table: NDArray[np.uint8]) -> float:
        return _harness.median_seconds(partial(train, table, TrainingSettings(20, epochs=4)), 3) / 4

    usual = epoch_seconds(data)
    for what, repeats in (("rows", (10, 1)), ("visible units", (1, 10))):
        seconds = epoch_seconds(np.tile(data, repeats))
        note = f"{seconds / usual:.1f} times the usual time"
        yield _harness.Row(f"PCD-1 epoch, n = 20, ten times the {what}", seconds, note=note)


if __name__ == "__main__":
    _harness.main(rows)
