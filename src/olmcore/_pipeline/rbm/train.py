"""Step: train one machine, keeping its snapshots and following its held-out rows."""

from dataclasses import replace

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import load_alphabet, load_levels, load_source
from olmcore._pipeline.data.splits import load_training, scored_rows, training_rows
from olmcore.data._tables.levels import record_levels
from olmcore.rbm._estimator import RBM
from olmcore.rbm._io.files import save_trajectory


def run(job: Job) -> None:
    split = job.input("data"), job.params["held_out"], job.params["seed"]
    data, weights = load_training(*split)
    machine = RBM(int(job.wildcards["n"]), **job.params["training"], seed=job.seed).fit(
        data,
        held_out=scored_rows(job)[1],
        alphabet=load_alphabet(job.input("data")),
        sample_weight=weights,
        groups=training_rows(*split),
        check=True,
        threads=job.threads,
        checkpoint=job.checkpoint(),
        restart="if stale",
    )
    columns, _ = load_source(job.input("data"))
    save_trajectory(job.output("model"), replace(machine.trajectory_, columns=columns))
    record_levels(job.output("model"), load_levels(job.input("data")))
