"""Step: exact curves of machines with random signs, averaged over the disorder."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._native.seeds import stream
from olmcore._storage.tables import write_csv
from olmcore.ising._exact import exact_spectrum

# c = J sqrt(n), whose critical value is 1.
_SCALED_COUPLINGS = np.concatenate([np.arange(60) / 20, np.arange(12, 41) / 4])


def run(job: Job) -> None:
    rows = []
    n_samples = job.params["samples"]
    for n in sorted(job.params["spins"]):
        coupling = _SCALED_COUPLINGS / math.sqrt(n)
        resolution, relevance = [], []
        for sample in range(n_samples):
            signs = stream(job.seed, n, sample).choice([-1, 1], (n, n))
            spectrum = exact_spectrum(np.triu(signs, 1), threads=job.threads)
            resolution.append(spectrum.resolution(coupling))
            relevance.append(spectrum.relevance(coupling))
        columns = {"scaled_coupling": _SCALED_COUPLINGS}
        columns |= _mean("resolution", resolution) | _mean("relevance", relevance)
        rows += [
            {"n_spins": n, "n_samples": n_samples, **dict(zip(columns, values, strict=True))}
            for values in zip(*columns.values(), strict=True)
        ]
    write_csv(job.output("glass"), rows)


def _mean(name: str, samples: list[NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
    error = np.std(samples, axis=0, ddof=1) / math.sqrt(len(samples))
    return {name: np.mean(samples, axis=0), f"{name}_error": error}
