"""Step: the exact spectrum of each snapshot of one machine."""

from olmcore._engine.job import Job
from olmcore._engine.tables import as_rows
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.data.splits import scored_rows
from olmcore._pipeline.rbm.columns import COLUMNS, OF_THE_NULL, log_likelihoods, run_keys, verdict
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._measure import Effort, measure_snapshot

# The states behind a null. The papers have hundreds of snapshots, and this gives it to 0.05 nats.
_DRAWS = 5000


def run(job: Job) -> None:
    data, held_out = scored_rows(job)
    trajectory = load_trajectory(job.input("model"))
    learning_rate = trajectory.used.get("learning_rate")

    spectra, levels = [], []
    for epoch, model in zip(trajectory.epochs, trajectory.snapshots, strict=True):
        keys = run_keys(job) | {"epoch": epoch}
        effort = Effort(_DRAWS, seed=derive_seed(job.seed, epoch), threads=job.threads)
        deltas = job.params["deltas"]
        spectrum = measure_snapshot(model, deltas, data, effort, "exact", exact_draws=_DRAWS)
        row = keys | vars(spectrum) | {"learning_rate": learning_rate} | verdict(trajectory, model)
        row |= log_likelihoods(model, spectrum.log_z, None, held_out)

        main, *others = spectrum.binned
        null = {f"null_{name}": getattr(spectrum.null, name) for name in OF_THE_NULL}
        spectra.append(row | null | {"delta": main.delta, "relevance": main.relevance})
        spectra += [row | {"delta": b.delta, "relevance": b.relevance} for b in others]
        names = ("energy", "probability", "degeneracy", "clamped")
        levels += as_rows(keys | {"delta": main.delta}, **{x: getattr(main, x) for x in names})
    job.write_table("spectra", spectra, COLUMNS["spectra"])
    job.write_table("levels", levels, COLUMNS["levels"])
