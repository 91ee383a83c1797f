"""Step: the machine's own H[s] and H[E] at each snapshot, exact or estimated."""

from dataclasses import replace

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.data.prepared import Bits
from olmcore._pipeline.plane.columns import COLUMNS, MEASURES, OF_THE_NULL
from olmcore._pipeline.rbm.columns import run_keys
from olmcore._pipeline.rbm.draws import load_draws
from olmcore._pipeline.rbm.rows import scored_rows
from olmcore._storage.tables import write_csv
from olmcore.rbm._exact.spectrum import exact_spectrum
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._log_z import find_log_z
from olmcore.rbm._measure import from_draws, measure_spectrum, null_of
from olmcore.rbm._model.observables import visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.draws import Draws
from olmcore.rbm._spectrum_result import RBMSpectrum


def run(job: Job) -> None:
    data, held_out = scored_rows(job)
    trajectory = load_trajectory(job.input("model"))
    stored = job.inputs.get("draws")
    samples = load_draws(stored[0], trajectory) if stored else [None] * len(trajectory.epochs)

    rows = []
    for epoch, model, draws in zip(trajectory.epochs, trajectory.snapshots, samples, strict=True):
        spectrum = _measure(job, model, draws, data, derive_seed(job.seed, epoch))
        print(f"epoch {epoch:g}: {spectrum.normalisation.steps:,} steps. {spectrum.reason}".strip())
        row = run_keys(job) | {"epoch": epoch, "delta": job.params["delta"]}
        row |= {name: getattr(spectrum, name) for name in MEASURES}
        row |= {f"null_{name}": getattr(spectrum.null, name) for name in OF_THE_NULL}
        for name, bits in (("log_likelihood", data), ("held_out_log_likelihood", held_out)):
            if bits is not None:
                row[name] = visible_log_weight(model, bits).mean() - spectrum.log_z
        rows.append(row)
    write_csv(job.output("plane"), rows, COLUMNS)


def _measure(
    job: Job, model: RBMParameters, draws: Draws | None, data: Bits, seed: int
) -> RBMSpectrum:
    delta, limit = job.params["delta"], job.params["max_exact_hidden"]
    options = {name: job.params[name] for name in ("tolerance", "chains", "max_sweeps")}
    options |= {"seed": seed, "threads": job.threads}
    if draws is None:
        # Only annealing has a use for the data.
        helpful = data if model.n_hidden > limit else None
        return measure_spectrum(model, delta, data=helpful, max_exact_hidden=limit, **options)
    if model.n_hidden <= limit:
        exact = exact_spectrum(model, delta, threads=job.threads)
        return replace(exact, null=null_of(model, draws.states, draws.groups, delta, seed))
    return from_draws(model, [delta], draws, find_log_z(model, data=data, **options), None, seed)
