"""Training an RBM by its likelihood: one exact gradient, and the time to a right machine."""

import itertools
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import Row, in_turns, main, measure_process, reduced_mnist, seconds_by_path

# isort: split
import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import BernoulliRBM

from olmcore import OlmcoreWarning
from olmcore.data import locate, read_idx
from olmcore.rbm import RBM, RBMParameters
from olmcore.rbm._training.matrix import VisibleLayer
from olmcore.rbm._training.moments import machine_moments, row_moments

Bits, Floats = NDArray[np.uint8], NDArray[np.float32]

# Its default rate, and a gentler one.
PEER_RATES = (0.1, 0.01)


def clusters() -> Bits:
    """Return 7,500 copies of five patterns of 200 bits, with 8% of the bits flipped."""
    rng = np.random.default_rng(0)
    patterns = rng.integers(2, size=(5, 200), dtype=np.uint8)
    copies = rng.choice(patterns, 7500, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    return copies ^ (rng.random(copies.shape) < 0.08)


def zeros_and_ones() -> Bits:
    """Return MNIST's 12,665 images of these digits."""
    images = read_idx(locate("mnist_train_images"))[read_idx(locate("mnist_train_labels")) < 2]
    return (images.reshape(-1, 784) > 127).view(np.uint8)


def numpy_gradient(matrix: Floats, rows: Floats, low_bits: int = 8) -> Floats:
    """Return the gradient of the log-likelihood: the peer. `rows` end in a one, as states do.

    It weighs each state once, in blocks that fit the cache, with tabulated fields and no large
    temporary arrays. The sums follow the largest weight so far.
    """
    n_hidden = matrix.shape[1] - 1
    low, high = (
        (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(np.float32)
        for n in (low_bits, n_hidden - low_bits)
    )
    low_fields, low_bias = low @ matrix[:-1, :low_bits].T, low @ matrix[-1, :low_bits]
    states = np.ones((len(low), n_hidden + 1), np.float32)
    states[:, :low_bits] = low
    odds, logs = np.empty((2, *low_fields.shape), np.float32)
    sums, top, ones = np.zeros(matrix.shape), -np.inf, np.ones(len(matrix) - 1, np.float32)
    for state in high:
        states[:, low_bits:-1] = state
        field = matrix[:, low_bits:] @ states[0, low_bits:]
        # Safe at a trained model's fields.
        np.exp(np.add(low_fields, field[:-1], out=odds), out=odds)
        odds += 1
        log_weights = np.log(odds, out=logs) @ ones + (low_bias + field[-1])
        if (highest := log_weights.max()) > top:
            sums *= np.exp(top - highest)
            top = highest
        # The floor keeps out subnormal numbers, which are slow.
        weighted = states * np.exp(np.maximum(log_weights - top, -40))[:, None]
        sums += weighted.sum(axis=0)
        sums[:-1] -= np.reciprocal(odds, out=odds).T @ weighted
    with np.errstate(over="ignore"):
        activity = 1 / (1 + np.exp(rows @ -matrix[:, :-1]))
    seen = rows.T @ np.column_stack([activity, rows[:, -1]])
    return seen / len(rows) - sums / sums[-1, -1]


def gradient_row(name: str, data: Bits, n_hidden: int) -> Row:
    """Time the gradient in the middle of training, beside the peer, which must agree."""
    with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
        model = RBM(n_hidden, method="exact", epochs=30).fit(data).parameters_
    layer = VisibleLayer.of(model)
    matrix, packed, shares = layer.matrix(model), layer.packed(data), np.ones(len(data)) / len(data)

    def ours() -> NDArray[np.floating]:
        return row_moments(layer, matrix, packed, shares)[1] - machine_moments(layer, matrix)[1]

    rows = np.column_stack([data, np.ones(len(data))]).astype(np.float32)
    peer = partial(numpy_gradient, matrix.astype(np.float32), rows)
    np.testing.assert_allclose(ours(), peer(), atol=1e-3)
    seconds, peer_seconds = in_turns(ours, peer, 5 if n_hidden < 20 else 3, 3)
    work = f"one exact gradient, {name}, {len(data):,} x {data.shape[1]}, n = {n_hidden}"
    return Row(work, seconds, "blocked float32 NumPy", peer_seconds, seconds_by_path(ours, 2))


def gradient(large: bool) -> Iterator[Row]:
    """Yield one exact gradient on images, where most bits are off, and on data where half are."""
    for name, data in (("zeros and ones", zeros_and_ones()), ("five clusters", clusters())):
        for n_hidden in (16, 20):
            yield gradient_row(name, data, n_hidden)


def race(name: str, data: Bits, n_hidden: int, most_epochs: int) -> Row:
    """Time a whole default `fit`, and the peer's quickest that ends within a nat of the best.

    The last fifth of the rows is held out, and scored exactly. The peer's epochs are doubled at
    each of its rates, and only the fit that gets there is counted.
    """
    train, held_out = np.split(data, [len(data) * 4 // 5])
    start = time.perf_counter()
    machine = RBM(n_hidden).fit(train, threads=1)
    seconds, score = time.perf_counter() - start, machine.score(held_out)
    tried, floats = [], train.astype(np.float32)
    for doublings, rate in itertools.product(range(most_epochs.bit_length()), PEER_RATES):
        peer = BernoulliRBM(n_hidden, learning_rate=rate, n_iter=2**doublings, random_state=0)
        start = time.perf_counter()
        peer.fit(floats)
        spent = time.perf_counter() - start
        model = RBMParameters(peer.components_, peer.intercept_hidden_, peer.intercept_visible_)
        tried.append((RBM.from_parameters(model).score(held_out), spent))
    best = max(score, max(tried)[0])
    arrived = [spent for reached, spent in tried if reached >= best - 1]
    longest = f"{most_epochs} epochs, {max(spent for _, spent in tried):.2g} s"
    return Row(
        f"time to a right machine, {name}, n = {n_hidden}",
        seconds,
        "scikit-learn" if arrived else f"scikit-learn never got there, in up to {longest}",
        min(arrived) if arrived and score >= best - 1 else None,
        note=f"held out {score:.2f} nats, against its best of {max(tried)[0]:.2f}"
        + "; olmcore NEVER GOT THERE" * (score < best - 1),
    )


def right_machine(large: bool) -> Iterator[Row]:
    """Yield the time to a right machine, on clustered data and on digits."""
    yield race("five clusters", clusters(), 8, 256 if large else 32)
    yield race("zeros and ones", zeros_and_ones(), 12, 128 if large else 32)
    if large:
        yield race("reduced MNIST", reduced_mnist(), 16, 64)


def default_training(large: bool) -> Iterator[Row]:
    """Yield the time of the whole command on two cores, for machines past exact gradients."""
    if not large:
        return
    digits = read_idx(locate("mnist_train_images")).reshape(-1, 784) > 127
    for name, data, size in (
        ("zeros and ones", zeros_and_ones(), 100),
        ("all digits", digits, 500),
    ):
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "rows.npy"), data)
            command = f"olmcore rbm train rows.npy --hidden {size} --threads 2 -o model.npz"
            seconds, memory = measure_process(*command.split(), cwd=folder)
        yield Row(f"`olmcore rbm train`, {name}, n = {size}", seconds, note=f"{memory:.0f} MB")


PARTS = gradient, right_machine, default_training

if __name__ == "__main__":
    main(*PARTS)
