"""An epoch of RBM training on reduced MNIST, beside scikit-learn and float32 NumPy."""

from collections.abc import Callable, Iterator
from functools import partial

import _harness
import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import BernoulliRBM

from olmcore.rbm._settings import TrainingSettings
from olmcore.rbm._training import train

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
    # What dense products would take: the data's fields, two for each step, and two outer products.
    multiply_adds = data.size * settings.n_hidden * (3 + 2 * settings.steps)
    share = _harness.peak_share(multiply_adds, seconds, bits=32)
    return _harness.Row(work, seconds, peer, peer_seconds, paths, share)


def rows(large: bool) -> Iterator[_harness.Row]:
    """Yield the epochs' times, and how they grow with the data."""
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
