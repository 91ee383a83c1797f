"""A step of annealing beside float32 NumPy, and the time to an estimated spectrum."""

from collections.abc import Iterator
from functools import partial

import _harness
import numpy as np

from olmcore import data
from olmcore._montecarlo.budget import Clock, Context
from olmcore.rbm import RBM, RBMParameters, measure_spectrum
from olmcore.rbm._model.observables import hidden_probabilities
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.machine import Machine
from olmcore.rbm._sampling.path import BySweeps

CHAINS = 128
TIMES = np.linspace(0, 1, 201)


@np.errstate(over="ignore")
def numpy_annealing(model: RBMParameters, visible: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The same path and the same weights in single precision, in place wherever NumPy allows."""
    rng, weights = np.random.default_rng(0), model.weights
    layers = []
    for matrix, bias, means, others in (
        (weights, model.visible_bias, visible, hidden),
        (weights.T, model.hidden_bias, hidden, visible),
    ):
        start, pull = np.log(means / (1 - means)), others @ matrix
        terms = np.array([start, -pull, bias - start + pull], np.float32)
        layers.append((np.ascontiguousarray(matrix, np.float32), terms))
    states, log_weights = np.zeros((CHAINS, model.n_hidden), np.float32), np.zeros(CHAINS)
    for t, later in zip(TIMES[:-1].tolist(), TIMES[1:].tolist(), strict=True):
        for matrix, (start, linear, square) in layers:
            fields = states @ matrix
            odds = fields * -t
            odds -= start + t * linear + t * t * square
            np.exp(odds, out=odds)
            odds += 1
            odds *= rng.random(odds.shape, dtype=np.float32)
            states = np.less(odds, 1, out=odds)
            log_weights += (later - t) * (states @ (linear + (t + later) * square))
        log_weights += (later - t) * np.einsum("ci,ci->c", fields, states)
    return log_weights


def our_annealing(path: BySweeps) -> None:
    """Anneal as many chains through as many steps, on one thread."""
    Chains.at_start(path.rungs, CHAINS, Context(np.random.default_rng(0), 1, Clock())).walk(TIMES)


def rows(large: bool) -> Iterator[_harness.Row]:
    """Yield the times for 500 hidden units trained on MNIST, for longer if `large`."""
    images = data.read_idx(data.locate("mnist_train_images")).reshape(-1, 784) > 127
    machine = RBM(500, centred=True, batch_size=100, learning_rate=0.05, epochs=30 if large else 3)
    model = machine.fit(images).parameters_
    visible = images.mean(axis=0).clip(1e-4)
    means = visible, hidden_probabilities(model, images[:2000]).mean(axis=0).clip(1e-4, 1 - 1e-4)
    shared = Machine(model)
    row = [layer.flatten(each, 0.5) for layer, each in zip(shared.layers.both, means, strict=True)]
    ours = partial(our_annealing, BySweeps.keeping(shared, np.concatenate(row)))
    seconds, peer_seconds = _harness.in_turns(ours, partial(numpy_annealing, model, *means), 5, 3)
    yield _harness.Row(
        f"{len(TIMES) - 1} steps of annealing for {CHAINS} chains, 784 x 500",
        seconds,
        "float32 NumPy",
        peer_seconds,
        _harness.seconds_by_path(ours, 3),
        note=f"{seconds / CHAINS / (len(TIMES) - 1) * 1e6:.1f} µs a step",
    )
    if large:
        found = []
        seconds = _harness.median_seconds(
            lambda: found.append(measure_spectrum(model, data=images)), 1
        )
        yield _harness.Row("estimated spectrum, 784 x 500, all cores", seconds, note=repr(found[0]))


if __name__ == "__main__":
    _harness.main(rows)
