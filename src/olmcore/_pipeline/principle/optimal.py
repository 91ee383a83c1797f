"""Step: a machine of the digits, and the same one rewarded at its own resolution."""

import math

from olmcore._engine.job import Job
from olmcore._engine.tables import as_rows
from olmcore._pipeline.principle.datasets import read_digits
from olmcore._pipeline.principle.kin import Kin
from olmcore.measures._ideal import ideal_relevance
from olmcore.rbm._exact.spectrum import exact_spectrum

_DELTAS = (0.5, 0.1, 0.2, 1)


def run(job: Job) -> None:
    bits = read_digits(job).bits[: job.params["rows"]]
    machines, levels = [], []
    for n in job.params["hidden"]:
        kin, target = Kin(bits, n, job.seed), None
        for reward in (0, job.params["reward"]):
            spectrum = exact_spectrum(kin.train(reward, target), _DELTAS, data=bits, threads=1)
            keys, target = {"n_hidden": n, "reward": reward}, spectrum.resolution
            ideal = ideal_relevance(target, n * math.log(2))
            for bins in spectrum.binned:
                row = {
                    "delta": bins.delta,
                    "resolution": target,
                    "relevance": bins.relevance,
                    "ideal_relevance": ideal - math.log(bins.delta),
                    "log_likelihood": spectrum.log_likelihood,
                }
                machines.append(keys | row)
            bins = spectrum.binned[0]
            levels += as_rows(
                keys, energy=bins.energy, probability=bins.probability, degeneracy=bins.degeneracy
            )
    job.write_table("optimal", machines)
    job.write_table("levels", levels)
