"""Step: what each experiment of a study was trained on."""

from pathlib import Path

import numpy as np

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import Bits, load_alphabet, load_prepared, load_source
from olmcore._pipeline.data.splits import load_split, load_training
from olmcore._storage.tables import write_csv
from olmcore.rbm._training.potts_rows import PottsRows


def run(job: Job) -> None:
    paths = {path.stem: path for path in job.inputs["data"]}
    experiments = []
    for name, (dataset, share, test_set) in job.params["experiments"].items():
        test = paths[test_set] if test_set else None
        training, held_out = load_split(paths[dataset], share, job.params["seed"], test)
        scored, alphabet = training if held_out is None else held_out, load_alphabet(paths[dataset])
        if alphabet is None:
            baseline = independent_log_likelihood(training, scored)
        else:
            logs, _ = PottsRows(training, alphabet).independent_units(None)
            baseline = float(logs[np.arange(len(logs)), scored].sum(axis=1).mean())
        n_training = len(load_training(paths[dataset], share, job.params["seed"])[0])
        n_held_out = len(load_prepared(test or paths[dataset])) - (0 if test else n_training)
        experiments.append(
            {
                "experiment": name,
                "dataset": dataset,
                "read": load_source(paths[dataset])[1],
                "training_rows": n_training,
                "held_out_rows": n_held_out,
                "independent_log_likelihood": baseline,
            }
            | ({"test_set": test_set, "test_set_read": load_source(test)[1]} if test else {})
        )
    write_csv(job.output("experiments"), experiments)

    columns = []
    for dataset, path in paths.items():
        names, _ = load_source(path)
        columns += [
            {"dataset": dataset, "unit": j + 1, "name": names and names[j], **summary}
            for j, summary in enumerate(_summaries(path))
        ]
    write_csv(job.output("columns"), columns)


def _summaries(path: Path) -> list[dict[str, object]]:
    """Return each bit's mean, or each site's commonest letter and how often it is there."""
    rows, alphabet = load_prepared(path), load_alphabet(path)
    if alphabet is None:
        return [{"mean": mean} for mean in rows.mean(axis=0)]
    return [
        {"mean": counts.max() / len(rows), "commonest_letter": site[counts.argmax()]}
        for site, counts in zip(alphabet, map(np.bincount, rows.T), strict=True)
    ]


def independent_log_likelihood(training: Bits, scored: Bits) -> float:
    """Return the mean ln p(x) of `scored`, in nats, under independent columns fitted to `training`.

    Half a count on each side keeps it finite, as in an RBM's first visible biases.
    """
    p, seen = (training.sum(axis=0) + 0.5) / (len(training) + 1), scored.mean(axis=0)
    return float(np.sum(seen * np.log(p) + (1 - seen) * np.log1p(-p)))
