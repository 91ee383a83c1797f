"""Step: what each experiment of a study was trained on."""

import numpy as np

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import Bits, load_prepared, load_source, load_split
from olmcore._storage.tables import write_csv


def run(job: Job) -> None:
    paths = {path.stem: path for path in job.inputs["data"]}
    experiments = []
    for name, (dataset, share) in job.params["experiments"].items():
        training, held_out = load_split(paths[dataset], share, job.params["seed"])
        baseline = independent_log_likelihood(training, training if held_out is None else held_out)
        experiments.append(
            {
                "experiment": name,
                "dataset": dataset,
                "read": load_source(paths[dataset])[1],
                "training_rows": len(training),
                "held_out_rows": 0 if held_out is None else len(held_out),
                "independent_log_likelihood": baseline,
            }
        )
    write_csv(job.output("experiments"), experiments)

    columns = []
    for dataset, path in paths.items():
        names, _ = load_source(path)
        columns += [
            {"dataset": dataset, "unit": j + 1, "name": names and names[j], "mean": mean}
            for j, mean in enumerate(load_prepared(path).mean(axis=0))
        ]
    write_csv(job.output("columns"), columns)


def independent_log_likelihood(training: Bits, scored: Bits) -> float:
    """Return the mean ln p(x) of `scored`, in nats, under independent columns fitted to `training`.

    Half a count on each side keeps it finite, as in an RBM's first visible biases.
    """
    p, seen = (training.sum(axis=0) + 0.5) / (len(training) + 1), scored.mean(axis=0)
    return float(np.sum(seen * np.log(p) + (1 - seen) * np.log1p(-p)))
