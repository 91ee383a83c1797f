"""Step: sample each snapshot of one machine, and generate images from the last."""

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.data.splits import scored_rows
from olmcore._pipeline.rbm.columns import COLUMNS, log_likelihoods, run_keys, verdict
from olmcore._pipeline.rbm.digits import write_digits
from olmcore._pipeline.rbm.draws import kept_draws, save_draws
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._log_z import find_log_z, is_quick_to_sum
from olmcore.rbm._model.observables import conditional_entropy
from olmcore.rbm._sampling.sample import sample
from olmcore.rbm._sampling.states import CountedSample, RBMSample


def run(job: Job) -> None:
    data, held_out = scored_rows(job)
    trajectory = load_trajectory(job.input("model"))

    count, max_sweeps = job.params["samples"], job.params["max_sweeps"]
    rows, kept = [], []
    for epoch, model in zip(trajectory.epochs, trajectory.snapshots, strict=True):
        seed = derive_seed(job.seed, epoch)
        drawn = sample(
            model, count, data=data, max_sweeps=max_sweeps, seed=seed, threads=job.threads
        )
        print(f"epoch {epoch:g}: {drawn.method}, {drawn.sweeps:,} sweeps. {drawn.reason}".strip())
        row = run_keys(job) | {"epoch": epoch} | _measures(drawn, seed) | verdict(trajectory, model)
        row["conditional_entropy"] = conditional_entropy(model, data)
        # Annealing is too slow for every snapshot.
        if is_quick_to_sum(model) or model is trajectory.final:
            found = find_log_z(
                model, data=data, max_sweeps=max_sweeps, seed=seed, threads=job.threads
            )
            if found.steps:
                print(f"ln Z: annealed in {found.steps:,} steps. {found.reason}".strip())
            row |= {"log_likelihood_error": found.error, "log_z_converged": found.converged}
            row |= log_likelihoods(model, found.log_z, data, held_out)
        rows.append(row)
        kept.append(kept_draws(drawn))

    job.write_table("samples", rows, COLUMNS["samples"])
    save_draws(job.output("draws"), kept)
    write_digits(job, trajectory.final, drawn)


def _measures(drawn: RBMSample, seed: int) -> dict[str, object]:
    """Return the sample's own measures, with those of independent units of the same means."""
    cells = {name: value for name, value in vars(drawn).items() if name != "raw_states"}
    return (
        cells
        | {"n_samples": len(drawn.raw_states)}
        | CountedSample.of(drawn.raw_states, seed).entropies()
    )
