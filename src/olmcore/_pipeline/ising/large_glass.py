"""Step: estimated curves of machines with random signs, at sizes that cannot be enumerated."""

import math

import numpy as np

from olmcore._engine.job import Job
from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore._pipeline.ising.disorder import SCALED_COUPLINGS, mean_rows, random_signs
from olmcore.ising._exact.spectrum import exact_spectrum
from olmcore.ising._kernels import _exchange
from olmcore.ising._model import Array, IsingModel
from olmcore.ising._sampling.histograms import Cells, Reweighting
from olmcore.ising._sampling.replicas import Run, group_links
from olmcore.ising._spin_form import spin_form
from olmcore.measures._spectrum import Spectrum

# All machines share one ladder in c = J sqrt(n), so none spends sweeps on tuning. The spread over
# machines takes in the noise of sampling, so one run serves for each.
_TOP_RUNG = 3.0
_SCALED = SCALED_COUPLINGS[SCALED_COUPLINGS <= _TOP_RUNG]
_MAX_CHECKED_SPINS = 28
_CALL_SWEEPS = 2048


def run(job: Job) -> None:
    """Write the means, their `drift` from a run half as long, and any known `bias`."""
    rows = []
    for n in sorted(job.params["spins"]):

        def measure(sample: int, n: int = n) -> dict[str, Array]:
            rng = stream(job.seed, n, sample)
            return _entropies(IsingModel(random_signs(n, rng)), job.params["sweeps"], rng)

        samples = list(ordered_map(measure, range(job.params["samples"]), job.threads))
        rows += mean_rows(n, _SCALED, samples)
    job.write_table("glass", rows)


def _entropies(model: IsingModel, sweeps: int, rng: np.random.Generator) -> dict[str, Array]:
    n, form = model.n_spins, spin_form(model)
    ladder = np.linspace(0, _TOP_RUNG, _exchange.TILE) / math.sqrt(n)
    replicas, cells = (
        Run(group_links(form.couplings, form.fields), len(ladder), rng),
        Cells.of_levels(form),
    )

    def advance(length: int) -> Spectrum:
        calls = [min(_CALL_SWEEPS, length - done) for done in range(0, length, _CALL_SWEEPS)]
        energies = np.concatenate([replicas.advance(ladder, call) for call in calls])
        tally = np.zeros((2, cells.size))
        cells.tally(energies, tally)
        visits, sums = tally[:, tally[0] > 0]
        solver = Reweighting(n, ladder, energies.mean(axis=0, dtype=float), sums / visits)
        return Spectrum(sums / visits, solver.log_degeneracy(visits))

    _, earlier, spectrum = (advance(sweeps // parts) for parts in (4, 4, 2))
    coupling = _SCALED / math.sqrt(n)
    relevance = spectrum.relevance(coupling)
    truth = np.full(len(coupling), np.nan)
    if n <= _MAX_CHECKED_SPINS:
        truth = exact_spectrum(model, threads=1).relevance(coupling)
    return {
        "resolution": spectrum.resolution(coupling),
        "relevance": relevance,
        "drift": relevance - earlier.relevance(coupling),
        "bias": relevance - truth,
    }
