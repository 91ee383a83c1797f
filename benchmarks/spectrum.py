"""The exact RBM spectrum and exact draws, on models trained on reduced MNIST."""

import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from _harness import (
    Row,
    in_turns,
    main,
    measure_process,
    median_seconds,
    peak_share,
    reduced_mnist,
    seconds_by_path,
)

# isort: split
import numpy as np

from olmcore.rbm._estimator import RBM
from olmcore.rbm._exact.draws import draw_exact
from olmcore.rbm._exact.spectrum import exact_spectrum, log_partition
from olmcore.rbm._model.parameters import RBMParameters

DELTA = 0.5
DRAWS = 60_000


def numpy_spectrum(model: RBMParameters, low_bits: int = 8) -> tuple[float, float, float]:
    """Return ln Z, H[s] and H_Delta[E]: the peer.

    It weighs each state once, in blocks that fit the cache, with tabulated fields and no
    temporary arrays.
    """
    low, high = (
        (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(float)
        for n in (low_bits, model.n_hidden - low_bits)
    )
    low_fields = low @ model.weights[:low_bits] + model.visible_bias
    log_weights = np.add.outer(
        high @ model.hidden_bias[low_bits:], low @ model.hidden_bias[:low_bits]
    )
    fields, ones = np.empty_like(low_fields), np.ones(model.n_visible)
    for block, state in zip(log_weights, high, strict=True):
        np.add(low_fields, state @ model.weights[low_bits:], out=fields)
        # Faster than logaddexp or log1p, and safe at a trained model's fields.
        np.exp(fields, out=fields)
        fields += 1
        block += np.log(fields, out=fields) @ ones
    log_weights = log_weights.reshape(-1)
    log_z = log_weights.max() + np.log(np.exp(log_weights - log_weights.max()).sum())
    energies = log_z - log_weights
    p = np.exp(-energies)
    binned = np.bincount(np.rint(energies / DELTA).astype(int), p)
    binned = binned[binned > 0]
    return log_z, p @ energies, -binned @ np.log(binned)


def measure_alone(model: RBMParameters, threads: int) -> tuple[float, float]:
    """Return the time and peak memory in MB of a fresh process that computes the spectrum."""
    script = (
        "import sys; from olmcore.rbm._io.files import load_model; "
        "from olmcore.rbm._exact.spectrum import exact_spectrum; "
        "exact_spectrum(load_model(sys.argv[1]), threads=int(sys.argv[2]))"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        RBM.from_parameters(model).save(path)
        return measure_process(sys.executable, "-c", script, str(path), str(threads))


def against_numpy(model: RBMParameters) -> Row:
    """Time the whole spectrum beside the peer, which must give the same result."""
    ours = partial(exact_spectrum, model, DELTA, threads=1)
    results = []
    seconds, peer_seconds = in_turns(ours, lambda: results.append(numpy_spectrum(model)), 1, 5)
    spectrum = ours()
    np.testing.assert_allclose(
        (spectrum.log_z, spectrum.resolution, spectrum.relevance), results[0], rtol=0, atol=1e-9
    )
    return Row(
        f"whole exact RBM spectrum, n = {model.n_hidden}",
        seconds,
        "blocked NumPy",
        peer_seconds,
        seconds_by_path(ours, 3),
        peak_share(2**model.n_hidden * model.n_visible, seconds),
        f"{measure_alone(model, 1)[1]:.0f} MB",
    )


def exact_draws(model: RBMParameters, repeats: int) -> Row:
    """Time exact draws beside the one pass that they cannot avoid."""
    return Row(
        f"{DRAWS:,} exact draws, n = {model.n_hidden}",
        median_seconds(partial(draw_exact, model, DRAWS, np.random.default_rng(0), 1), repeats),
        "ln Z alone",
        median_seconds(partial(log_partition, model, threads=1), repeats),
    )


@cache
def trained(n_hidden: int) -> RBMParameters:
    """Return a machine that was trained as in the paper, but briefly."""
    machine = RBM(n_hidden, method="pcd", epochs=10, centred=False)
    return machine.fit(reduced_mnist(), threads=1).parameters_


def beside_numpy(large: bool) -> Iterator[Row]:
    """Yield the whole spectrum beside the peer."""
    for n_hidden in (26, 24) if large else (26,):
        yield against_numpy(trained(n_hidden))


def other_uses(large: bool) -> Iterator[Row]:
    """Yield the spectrum with data and with a wide layer, and exact draws."""
    model = trained(24)
    full = partial(exact_spectrum, model, (0.5, 0.1, 0.2, 1), data=reduced_mnist(), threads=1)
    yield Row("spectrum at four deltas with 60,000 images, n = 24", median_seconds(full))
    wide = RBMParameters(
        np.tile(model.weights, 10), 10 * model.hidden_bias, np.tile(model.visible_bias, 10)
    )
    yield Row(
        "spectrum with 1,440 visible units, n = 24",
        median_seconds(partial(exact_spectrum, wide, threads=1), 3),
        note=f"{measure_alone(wide, 1)[1]:.0f} MB",
    )
    yield exact_draws(trained(25), 5)
    if large:
        yield exact_draws(trained(30), 1)


def largest(large: bool) -> Iterator[Row]:
    """Yield the spectrum of 32 hidden units, on one core and on two."""
    if large:
        model = trained(32)
        one_core, _ = measure_alone(model, 1)
        two_cores, memory = np.median([measure_alone(model, 2) for _ in range(3)], axis=0)
        yield Row(
            "whole exact RBM spectrum, n = 32, 2 cores",
            two_cores,
            "one core",
            one_core,
            note=f"{memory:.0f} MB",
        )


PARTS = beside_numpy, other_uses, largest

if __name__ == "__main__":
    main(*PARTS)
