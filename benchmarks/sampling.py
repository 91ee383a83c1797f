"""Gibbs sweeps beside float32 NumPy, and the time to a converged sample and to ln Z."""

from collections.abc import Iterator
from functools import partial

import _harness
import numpy as np

from olmcore.rbm import RBM
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.ais import estimate_log_z
from olmcore.rbm._sampling.chains import gibbs
from olmcore.rbm._sampling.sample import sample

CHAINS = 256
SWEEPS = 2000
SAMPLES = 60_000


@np.errstate(over="ignore")
def numpy_gibbs(model: RBMParameters, chains: int, sweeps: int) -> None:
    """Block Gibbs sweeps in single precision, in place wherever NumPy allows."""
    rng = np.random.default_rng(0)
    down = -model.weights.astype(np.float32)
    layers = [
        (down, model.visible_bias.astype(np.float32)),
        (np.ascontiguousarray(down.T), model.hidden_bias.astype(np.float32)),
    ]
    states = np.zeros((chains, model.n_hidden), np.float32)
    for matrix, bias in layers * sweeps:
        odds = states @ matrix
        odds -= bias
        np.exp(odds, out=odds)
        odds += 1
        odds *= rng.random(odds.shape, dtype=np.float32)
        states = np.less(odds, 1, out=odds)


def our_gibbs(model: RBMParameters, chains: int, sweeps: int) -> None:
    """The same sweeps, with the time to round the weights."""
    starts = np.zeros((chains, model.n_hidden), np.uint8)
    gibbs(model, sweeps, np.random.default_rng(0), hidden=starts)


def sweep_row(model: RBMParameters, chains: int, sweeps: int, kind: str = "") -> _harness.Row:
    """Time both on one core."""
    ours, peer = (partial(each, model, chains, sweeps) for each in (our_gibbs, numpy_gibbs))
    seconds, peer_seconds = _harness.in_turns(ours, peer, 5)
    return _harness.Row(
        f"{sweeps:,} Gibbs sweeps of {chains:,} chains, {model.n_visible} x {model.n_hidden}{kind}",
        seconds,
        "float32 NumPy",
        peer_seconds,
        _harness.seconds_by_path(ours),
        note=f"{seconds / chains / sweeps * 1e9:.0f} ns a sweep",
    )


def dense_model(n_visible: int, n_hidden: int) -> RBMParameters:
    """Half of the units are on, and nearly half flip at each sweep: the dearest case."""
    weights = np.random.default_rng(0).normal(0, 0.05, (n_hidden, n_visible))
    return RBMParameters(weights, -weights.sum(axis=1) / 2, -weights.sum(axis=0) / 2)


def model_rows(model: RBMParameters) -> Iterator[_harness.Row]:
    """Yield the measurements on one model."""
    size = f"n = {model.n_hidden}"
    yield sweep_row(model, CHAINS, SWEEPS)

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
    """Time dense machines, and those trained on reduced MNIST, for longer if `large`."""
    for shape in ((700, 120), (600, 400)):
        yield sweep_row(dense_model(*shape), 1000, 100, ", half on")
    data = _harness.reduced_mnist()
    for n_hidden in (20, 70):
        machine = RBM(n_hidden, epochs=300 if large else 20)
        yield from model_rows(machine.fit(data, threads=1).parameters_)


if __name__ == "__main__":
    _harness.main(rows)
