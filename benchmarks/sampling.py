"""Gibbs sweeps beside float32 NumPy, and the time to a converged sample and to ln Z."""

from collections.abc import Iterator
from functools import partial

import _harness
import numpy as np

from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.ais import estimate_log_z
from olmcore.rbm._sampling.sample import sample
from olmcore.rbm._sampling.tempering import Context, Meter, TemperedModel, quenched_states
from olmcore.rbm._training.train import train
from olmcore.rbm._training.settings import TrainingSettings

CHAINS = 256
SWEEPS = 2000
SAMPLES = 60_000


@np.errstate(over="ignore")
def numpy_gibbs(model: RBMParameters) -> None:
    """Block Gibbs sweeps in single precision, in place wherever NumPy allows."""
    rng = np.random.default_rng(0)
    down = -model.weights.astype(np.float32)
    layers = [
        (down, model.visible_bias.astype(np.float32)),
        (np.ascontiguousarray(down.T), model.hidden_bias.astype(np.float32)),
    ]
    states = np.zeros((CHAINS, model.n_hidden), np.float32)
    for matrix, bias in layers * SWEEPS:
        odds = states @ matrix
        odds -= bias
        np.exp(odds, out=odds)
        odds += 1
        odds *= rng.random(odds.shape, dtype=np.float32)
        states = np.less(odds, 1, out=odds)


def our_gibbs(model: RBMParameters) -> None:
    """The same sweeps, with the time to build their tables."""
    context = Context(np.random.default_rng(0), 1, Meter(None))
    quenched_states(TemperedModel.of(model), CHAINS, SWEEPS, context)


def model_rows(model: RBMParameters) -> Iterator[_harness.Row]:
    """Yield the measurements on one model."""
    size = f"n = {model.n_hidden}"
    paths = _harness.seconds_by_path(partial(our_gibbs, model))
    seconds, peer_seconds = _harness.in_turns(
        partial(our_gibbs, model), partial(numpy_gibbs, model), 5
    )
    yield _harness.Row(
        f"{SWEEPS:,} Gibbs sweeps of {CHAINS} chains, {size}",
        seconds,
        "float32 NumPy",
        peer_seconds,
        paths,
        note=f"{seconds / CHAINS / SWEEPS * 1e9:.0f} ns a sweep",
    )

    draw = partial(sample, model, SAMPLES, method="mcmc", threads=1)
    drawn = draw()
    yield _harness.Row(
        f"{SAMPLES:,} states by MCMC, {size}",
        _harness.median_seconds(draw, 1),
        note=f"{drawn.method}, {drawn.sweeps:,} sweeps, {drawn.reason or 'converged'}",
    )

    anneal = partial(estimate_log_z, model, threads=1)
    estimate = anneal()
    yield _harness.Row(
        f"ln Z by annealing, {size}",
        _harness.median_seconds(anneal, 1),
        note=f"error {estimate.error:.3f}, {estimate.steps:,} steps",
    )


def rows(large: bool) -> Iterator[_harness.Row]:
    """Yield the times for machines trained on reduced MNIST, for longer if `large`."""
    data = _harness.reduced_mnist()
    for n_hidden in (20, 70):
        settings = TrainingSettings(n_hidden, epochs=300 if large else 20)
        yield from model_rows(train(data, settings).final)


if __name__ == "__main__":
    _harness.main(rows)
