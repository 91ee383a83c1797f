"""Step: digits generated from each layer, and how far they lie from the real ones."""

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed, stream
from olmcore._pipeline.deep.digits import read_digits
from olmcore._storage.arrays import save_arrays
from olmcore.rbm._deep import DBN

_REAL, _SHOWN = 5000, 16


def run(job: Job) -> None:
    network, digits = DBN.load(job.input("model")), read_digits(job)
    real = digits[stream(job.seed, "real").permutation(len(digits))[:_REAL]]
    among_real = _mean_distances(real, real, same=True).mean()
    rows, shown = [], []
    for number, machine in enumerate(network.machines_, 1):
        # A wide layer's chains would take minutes to reach equilibrium, if they ever did.
        is_wide = machine.n_hidden > job.params["widest_settled"]
        way = {"start": digits, "sweeps": job.params["sweeps"]} if is_wide else {}
        drawn = network.generate(
            job.params["samples"],
            number,
            seed=derive_seed(job.seed, number),
            threads=job.threads,
            **way,
        )
        distance, error = energy_distance(drawn.raw_states, real, among_real)
        rows.append(
            {
                "layer": number,
                "n_hidden": machine.n_hidden,
                "n_samples": len(drawn.raw_states),
                "distance": distance,
                "distance_error": error,
                "source": drawn.source,
                "converged": drawn.converged,
            }
        )
        if not drawn.converged:
            print(f"Layer {number}: {drawn.reason}")
        shown.append(drawn.raw_states[:_SHOWN])
    job.write_table("generation", rows)
    save_arrays(job.output("digits"), {"generated": shown, "real": real[:_SHOWN]}, version=1)


def energy_distance(
    generated: NDArray[np.uint8], real: NDArray[np.uint8], among_real: float
) -> tuple[float, float]:
    """Return 2 <|x - y|> - <|x - x'|> - <|y - y'|>, and its error for fixed real rows y.

    The lengths are Euclidean, so it is zero only if both follow one distribution (Szekely and
    Rizzo). The error is the jackknife's, over the generated rows x.
    """
    across, within = _mean_distances(generated, real), _mean_distances(generated, generated, True)
    error = 2 * (across - within).std(ddof=1) / np.sqrt(len(generated))
    return float(2 * across.mean() - within.mean() - among_real), float(error)


def _mean_distances(
    rows: NDArray[np.uint8], others: NDArray[np.uint8], same: bool = False
) -> NDArray[np.float64]:
    """Return each row's mean distance from the others, leaving itself out if `same`."""
    # Single precision counts shared bits exactly.
    table, sizes = others.T.astype(np.float32), others.sum(axis=1, dtype=np.float32)
    sums = []
    for part in np.split(rows.astype(np.float32), range(500, len(rows), 500)):
        squares = part.sum(axis=1)[:, None] + sizes - 2 * (part @ table)
        sums.append(np.sqrt(squares).sum(axis=1, dtype=np.float64))
    return np.concatenate(sums) / (len(others) - same)
