"""Step: train a machine by the default method, and measure its own H[s] and H[E]."""

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import load_prepared
from olmcore.rbm._estimator import RBM
from olmcore.rbm._measure import measure_spectrum
from olmcore.rbm._training.settings import is_exact

_MEASURES = ("resolution", "resolution_error", "relevance", "relevance_error", "ideal_relevance")


def run(job: Job) -> None:
    data, n = load_prepared(job.input("data")), int(job.wildcards["n"])
    # Each snapshot of a large machine would need an estimate of its own.
    snapshots = job.params["snapshots"] if is_exact(n, data.shape[1]) else 0
    machine = RBM(n, snapshots=snapshots, seed=job.seed)
    machine.fit(data, threads=job.threads, checkpoint=job.checkpoint(), restart="if stale")
    trajectory = machine.trajectory_
    assert trajectory.check is not None
    rows, delta = [], job.params["delta"]
    for epoch, model in zip(trajectory.epochs, trajectory.snapshots, strict=True):
        is_final = model is trajectory.final
        found = measure_spectrum(
            model, delta, data=data if is_final else None, seed=job.seed, threads=job.threads
        )
        row = {"experiment": "default", "n_hidden": n, "seed": 0, "epoch": epoch, "delta": delta}
        row |= {name: getattr(found, name) for name in _MEASURES}
        row["log_likelihood"] = found._computed.log_likelihood
        null = found._computed.null if found.converged else found.null
        row["null_relevance"] = null and null.relevance
        row["converged"] = found.converged and (trajectory.check.converged or not is_final)
        rows.append(row)
    job.write_table("rows", rows)
