"""Step: sample each snapshot of one machine, and generate images from the last."""

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed, stream
from olmcore._pipeline.data.prepared import Bits
from olmcore._pipeline.rbm.columns import COLUMNS, run_keys
from olmcore._pipeline.rbm.digits import write_digits
from olmcore._pipeline.rbm.draws import kept_draws, save_draws
from olmcore._pipeline.rbm.rows import scored_rows
from olmcore._storage.tables import write_csv
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import shuffle_columns
from olmcore.measures._sample import sample_relevance
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._log_z import find_log_z, is_quick_to_sum
from olmcore.rbm._model.observables import conditional_entropy, visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.sample import RBMSample, sample


def run(job: Job) -> None:
    data, held_out = scored_rows(job)
    trajectory = load_trajectory(job.input("model"))

    count, max_sweeps = job.params["samples"], job.params["max_sweeps"]
    rows, kept = [], []
    for epoch, model in zip(trajectory.epochs, trajectory.snapshots, strict=True):
        seed = derive_seed(job.seed, epoch)
        drawn = sample(model, count, max_sweeps=max_sweeps, seed=seed, threads=job.threads)
        print(f"epoch {epoch:g}: {drawn.method}, {drawn.sweeps:,} sweeps. {drawn.reason}".strip())
        row = run_keys(job) | {"epoch": epoch} | _measures(drawn, seed)
        row["conditional_entropy"] = conditional_entropy(model, data)
        # Annealing is too slow for every snapshot.
        if is_quick_to_sum(model) or model is trajectory.final:
            row |= _likelihood(model, data, held_out, max_sweeps, seed, job.threads)
        rows.append(row)
        kept.append(kept_draws(drawn))

    write_csv(job.output("samples"), rows, COLUMNS["samples"])
    save_draws(job.output("draws"), kept)
    write_digits(job, trajectory.final, drawn)


def _measures(drawn: RBMSample, seed: int) -> dict[str, object]:
    """Return the sample's own measures, with those of independent units of the same means."""
    null = sample_relevance(shuffle_columns(drawn.states, stream(seed, "null")))
    bound, null_bound = max_relevance([drawn.resolution, null.resolution], len(drawn.states))
    return {name: value for name, value in vars(drawn).items() if name != "states"} | {
        "n_samples": len(drawn.states),
        "max_relevance": bound,
        "null_resolution": null.resolution,
        "null_relevance": null.relevance,
        "null_max_relevance": null_bound,
    }


def _likelihood(
    model: RBMParameters,
    data: Bits,
    held_out: Bits | None,
    max_sweeps: int | None,
    seed: int,
    threads: int,
) -> dict[str, object]:
    found = find_log_z(model, data=data, max_sweeps=max_sweeps, seed=seed, threads=threads)
    if found.steps:
        print(f"ln Z: annealed in {found.steps:,} steps. {found.reason}".strip())
    row: dict[str, object] = {
        "log_likelihood_error": found.error,
        "log_z_converged": found.converged,
    }
    for name, rows in (("log_likelihood", data), ("held_out_log_likelihood", held_out)):
        if rows is not None:
            row[name] = visible_log_weight(model, rows).mean() - found.log_z
    return row
