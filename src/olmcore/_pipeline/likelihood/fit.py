"""Step: the highest likelihood of one data set under each five-spin class, at equal resolutions."""

import math
from collections.abc import Iterator

import numpy as np

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.census.five_spins import NEGATIVE_LINKS, five_spin_signs
from olmcore._pipeline.data.prepared import Bits, load_prepared
from olmcore.ising._exact.spectrum import exact_spectrum
from olmcore.ising._likelihood.fit import fit_likelihood
from olmcore.ising._model import IsingModel

COLUMNS = (
    "dataset",
    "model",
    "coupling",
    "resolution",
    "relevance",
    "log_likelihood",
    "second_search",
    "worst_search",
    "median_restart",
    "n_restarts",
)


def run(job: Job) -> None:
    bits = load_prepared(job.input("data"))
    classes = NEGATIVE_LINKS if len(bits) else {}
    rows = [row for name in classes for row in _fit(job, bits, name)]
    job.write_table("fits", rows, COLUMNS)


def _fit(job: Job, bits: Bits, name: str) -> Iterator[dict[str, object]]:
    model = IsingModel(five_spin_signs(NEGATIVE_LINKS[name]))
    spectrum = exact_spectrum(model, threads=1)
    # A class cannot go below the entropy of its ground states.
    resolutions = [
        model.n_spins * math.log(2),
        *(h for h in sorted(job.params["resolutions"])[::-1] if h > spectrum.log_degeneracy[0]),
    ]
    fits = fit_likelihood(
        bits,
        model,
        spectrum.coupling_at(resolutions),
        searches=job.params["searches"],
        sweeps=job.params["sweeps"],
        # No class sees another's fits, so that their agreement at J = 0 tests the search.
        seed=derive_seed(job.seed, name),
        threads=job.threads,
    )
    for resolution, fit in zip(resolutions, fits, strict=True):
        searches = np.sort(fit.searches)
        yield {
            "dataset": job.wildcards["dataset"],
            "model": name,
            "coupling": fit.coupling,
            "resolution": resolution,
            "relevance": spectrum.relevance(fit.coupling),
            "log_likelihood": fit.log_likelihood,
            "second_search": searches[-2],
            "worst_search": searches[0],
            "median_restart": np.median(fit.restarts),
            "n_restarts": len(fit.restarts),
        }
