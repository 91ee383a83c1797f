"""Step: the machine's own H[s] and H[E] at each snapshot, exact or estimated."""

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.data.prepared import Bits
from olmcore._pipeline.plane.columns import COLUMNS, MEASURES
from olmcore._pipeline.rbm.columns import OF_THE_NULL, run_keys
from olmcore._pipeline.rbm.draws import load_draws
from olmcore._pipeline.rbm.rows import scored_rows
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._measure import Effort, measure_snapshot
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.draws import Draws
from olmcore.rbm._snapshot import log_likelihoods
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
        rows.append(row | log_likelihoods(model, spectrum.log_z, data, held_out))
    job.write_table("plane", rows, COLUMNS)


def _measure(
    job: Job, model: RBMParameters, draws: Draws | None, data: Bits, seed: int
) -> RBMSpectrum:
    delta, limit = job.params["delta"], job.params["max_exact_hidden"]
    options = {name: job.params[name] for name in ("tolerance", "chains", "max_sweeps")}
    effort = Effort(
        **{name: x for name, x in options.items() if x is not None}, seed=seed, threads=job.threads
    )
    # Only annealing has a use for the data.
    helpful = data if model.n_hidden > limit else None
    return measure_snapshot(model, [delta], helpful, effort, "auto", limit, draws)
