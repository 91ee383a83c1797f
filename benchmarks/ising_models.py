"""The search for optimal machines, and the pairwise fit, each beside a plainer way."""

import math
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import Row, in_turns, main, measure_process, median_seconds, reduced_mnist

# isort: split
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from olmcore.ising._design.search import search_machine
from olmcore.ising._exact.solvable import solvable_spectrum
from olmcore.ising._exact.spectrum import exact_spectrum
from olmcore.ising._pairwise.fit import fit_pairwise


def central_pixels(count: int) -> NDArray[np.uint8]:
    """Return the reduced MNIST's pixels that vary most."""
    bits = reduced_mnist()
    return bits[:, np.sort(np.argsort(-bits.std(axis=0))[:count])]


def plain_fit(bits: NDArray[np.uint8]) -> None:
    """Maximise the likelihood by L-BFGS, on a table of every state's statistics."""
    n = bits.shape[1]
    i, j = np.triu_indices(n, 1)
    states, rows = 2.0 * (np.arange(2**n)[:, None] >> np.arange(n) & 1) - 1, 2.0 * bits - 1
    table = np.hstack([states, states[:, i] * states[:, j]])
    target = np.append(rows.mean(axis=0), (rows.T @ rows)[i, j] / len(rows))

    def loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logs = table @ parameters
        return logsumexp(logs) - parameters @ target, softmax(logs) @ table - target

    options = {"gtol": 1e-8, "ftol": 0}
    minimize(loss, np.zeros(len(target)), jac=True, method="L-BFGS-B", options=options)


def fit_command(n_columns: int, *options: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "bits.npy"), central_pixels(n_columns))
        command = ["-m", "olmcore", "ising", "fit", str(path), "--threads", "2", *options]
        seconds, memory = measure_process(sys.executable, *command)
    return Row(
        f"`olmcore ising fit`, 60,000 x {n_columns}, 2 cores", seconds, note=f"{memory:.0f} MB"
    )


def search(n_spins: int) -> Row:
    found = []
    seconds = median_seconds(lambda: found.append(search_machine(n_spins, threads=2)), 1)
    note = f"h_E = {found[0].peak.relevance / math.log(n_spins):.5f}, {found[0].agreed} of 8 agreed"
    return Row(f"search, n = {n_spins}, 2 cores", seconds, note=note)


def rows(large: bool) -> Iterator[Row]:
    winner = search_machine(24, searches=1, effort=0.1).couplings
    ours, peer = partial(solvable_spectrum, winner), partial(exact_spectrum, winner, threads=1)
    seconds, peer_seconds = in_turns(ours, peer, 5)
    yield Row("W(E) of a hub machine, n = 24", seconds, "enumeration", peer_seconds)
    yield from map(search, (14, 16, 20, 32, 64, 128, 256) if large else (20,))
    bits = central_pixels(15)
    seconds, peer_seconds = in_turns(
        partial(fit_pairwise, bits, threads=1), partial(plain_fit, bits), 1
    )
    yield Row("pairwise fit with its curve, 60,000 x 15", seconds, "L-BFGS in SciPy", peer_seconds)
    yield fit_command(20)
    if large:
        yield fit_command(26)
        yield fit_command(144, "--l2", "1e-4")


if __name__ == "__main__":
    main(rows)
