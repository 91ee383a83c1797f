"""Step: the machine's own H[s] and H[E] at each snapshot, exact or estimated."""

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.data.splits import scored_rows
from olmcore._pipeline.plane.columns import COLUMNS, MEASURES
from olmcore._pipeline.rbm.columns import OF_THE_NULL, log_likelihoods, run_keys
from olmcore._pipeline.rbm.draws import load_draws
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._measure import Effort, measure_snapshot


def run(job: Job) -> None:
    data, held_out = scored_rows(job)
    trajectory = load_trajectory(job.input("model"))
    stored = job.inputs.get("draws")
    samples = load_draws(stored[0], trajectory) if stored else [None] * len(trajectory.epochs)
    delta, limit = job.params["delta"], job.params["max_exact_hidden"]
    options = {name: job.params[name] for name in ("tolerance", "chains", "max_sweeps")}
    options = {name: x for name, x in options.items() if x is not None}
    # Only annealing has a use for the data.
    helpful = data if trajectory.final.n_hidden > limit else None

    rows = []
    for epoch, model, draws in zip(trajectory.epochs, trajectory.snapshots, samples, strict=True):
        effort = Effort(**options, seed=derive_seed(job.seed, epoch), threads=job.threads)
        spectrum = measure_snapshot(model, [delta], helpful, effort, "auto", limit, draws)
        print(f"epoch {epoch:g}: {spectrum.normalisation.steps:,} steps. {spectrum.reason}".strip())
        row = run_keys(job) | {"epoch": epoch, "delta": delta}
        row |= {name: getattr(spectrum, name) for name in MEASURES}
        row |= {f"null_{name}": getattr(spectrum.null, name) for name in OF_THE_NULL}
        rows.append(row | log_likelihoods(model, spectrum.log_z, data, held_out))
    job.write_table("plane", rows, COLUMNS)
