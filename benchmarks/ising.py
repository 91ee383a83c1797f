"""Ising spectra: enumeration beside dimod's ExactSolver, and sweeps beside dwave-samplers."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import (
    Row,
    in_turns,
    main,
    measure_process,
    median_seconds,
    peak_share,
    seconds_by_path,
)

# isort: split
import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from numpy.typing import NDArray

from olmcore.ising._exact.families import family_couplings, family_spectrum
from olmcore.ising._exact.spectrum import exact_spectrum
from olmcore.ising._model import IsingModel
from olmcore.ising._sampling.replicas import Run, group_links
from olmcore.ising._spin_form import spin_form


def random_couplings(n_spins: int, largest: int) -> NDArray[np.int64]:
    """Return an upper triangle of whole numbers, none of them zero."""
    rng, shape = np.random.default_rng(0), (n_spins, n_spins)
    return np.triu(rng.choice([-1, 1], shape) * rng.integers(1, largest + 1, shape), 1)


def dimod_levels(couplings: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return the levels and W(E): the peer."""
    model = dimod.BinaryQuadraticModel(-couplings.astype(float), "SPIN")
    return np.unique(dimod.ExactSolver().sample(model).record.energy, return_counts=True)


def against_dimod(couplings: NDArray[np.int64]) -> Row:
    """Time the whole call, checks included, beside the peer, which must give the same W(E)."""
    ours = partial(exact_spectrum, couplings, threads=1)
    results = []
    seconds, peer_seconds = in_turns(ours, lambda: results.append(dimod_levels(couplings)), 3, 101)
    np.testing.assert_array_equal((ours().energy, ours().degeneracy), results[0])
    return Row(
        f"exact Ising W(E), n = {len(couplings)}, integer couplings",
        seconds,
        "dimod's ExactSolver",
        peer_seconds,
        seconds_by_path(ours, 101),
        # Half of the states are visited, each with two additions.
        peak_share(2 ** (len(couplings) - 1), seconds),
    )


def against_dwave(kind: str, couplings: NDArray[np.generic], top: float) -> Row:
    """Time 32 replicas on a ladder up to J = `top`, beside 32 annealings through the same rungs."""
    form, ladder, n_sweeps = spin_form(IsingModel(couplings)), np.linspace(0, top, 32), 1024
    model = dimod.BinaryQuadraticModel(-np.triu(couplings).astype(float), "SPIN")
    schedule = {"beta_schedule_type": "custom", "beta_schedule": np.repeat(ladder, n_sweeps // 32)}
    peer = partial(SimulatedAnnealingSampler().sample, model, num_reads=32, seed=0, **schedule)

    def ours() -> None:
        run = Run(group_links(form.couplings, form.fields), 32, np.random.default_rng(0))
        run.advance(ladder * form.unit, n_sweeps)

    seconds, peer_seconds = in_turns(ours, peer, 3, 3)
    work = f"1,024 Ising sweeps of 32 replicas, {kind}"
    return Row(work, seconds, "dwave-samplers", peer_seconds, seconds_by_path(ours, 3))


def whole_command(kind: str, couplings: NDArray[np.generic], *options: str) -> Row:
    """Time `olmcore ising curve` on two cores, with its start-up, peak and integrals."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "couplings.npy"))
        np.save(path, couplings)
        arguments = ["ising", "curve", "--couplings", path, "--threads", "2", *options]
        seconds, memory = measure_process(sys.executable, "-m", "olmcore", *arguments)
    work = f"olmcore ising curve, n = {len(couplings)}, {kind}, 2 cores"
    return Row(work, seconds, note=f"{memory:.0f} MB")


def torus(side: int) -> NDArray[np.float64]:
    """Return the ferromagnet on a square lattice whose edges wrap around."""
    ring = np.roll(np.eye(side), 1, axis=0) + np.roll(np.eye(side), -1, axis=0)
    return np.kron(ring, np.eye(side)) + np.kron(np.eye(side), ring)


def real_against_integer(integer: Row) -> Row:
    """Time real couplings beside the integer ones of the same size."""
    real = whole_command("real couplings", random_couplings(32, 10**6) / 1e6, "--delta", "0.5")
    ratio = f"{real.seconds / integer.seconds:.1f} times the time of integer couplings"
    return Row(real.work, real.seconds, note=f"{real.note}; {ratio}")


def rows(large: bool) -> Iterator[Row]:
    yield against_dimod(random_couplings(20, 3))
    yield against_dwave("32 x 32 torus", torus(32), 0.6)
    yield against_dwave("glass of 256 spins, +-1", random_couplings(256, 1), 2 / 16)
    yield against_dwave("the same, real couplings", random_couplings(256, 10**6) / 1e6, 3.5 / 16)
    integer = whole_command("integer couplings", random_couplings(32, 3))
    yield from (integer, real_against_integer(integer))
    yield whole_command("8 x 8 torus", torus(8))
    estimate = "--method", "estimate"
    yield whole_command("recursive, estimated", family_couplings("recursive", 128), *estimate)
    yield Row(
        "recursive model's W(E), n = 512",
        median_seconds(partial(family_spectrum, "recursive", 512, 1), 1),
    )
    if large:
        yield whole_command("integers up to 1000", random_couplings(32, 1000))
        yield whole_command("integer couplings", random_couplings(36, 3))
        yield whole_command("random signs, estimated", random_couplings(500, 1))
        yield whole_command("32 x 32 torus", torus(32))
        yield whole_command("random signs, estimated", random_couplings(2048, 1), *estimate)


if __name__ == "__main__":
    main(rows)
