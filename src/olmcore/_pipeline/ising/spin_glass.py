"""Step: exact curves of machines with random signs, averaged over the disorder."""

import math

from olmcore._engine.job import Job
from olmcore._native.seeds import stream
from olmcore._pipeline.ising.disorder import SCALED_COUPLINGS, mean_rows, random_signs
from olmcore.ising._exact.spectrum import exact_spectrum


def run(job: Job) -> None:
    rows = []
    for n in sorted(job.params["spins"]):
        coupling, samples = SCALED_COUPLINGS / math.sqrt(n), []
        for sample in range(job.params["samples"]):
            signs = random_signs(n, stream(job.seed, n, sample))
            found = exact_spectrum(signs, threads=job.threads)
            samples.append(
                {"resolution": found.resolution(coupling), "relevance": found.relevance(coupling)}
            )
        rows += mean_rows(n, SCALED_COUPLINGS, samples)
    job.write_table("glass", rows)
