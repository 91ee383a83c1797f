"""Step: what each experiment of a study was trained on."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import (
    Bits,
    load_alphabet,
    load_prepared,
    load_rows,
    load_source,
)
from olmcore._pipeline.data.splits import load_split, split_of
from olmcore.rbm._model.parameters import Alphabet
from olmcore.rbm._training.table import TrainingTable


def run(job: Job) -> None:
    paths = {path.stem: path for path in job.inputs["data"]}
    experiments = []
    for name, (dataset, share, test_set) in job.params["experiments"].items():
        test = paths[test_set] if test_set else None
        training, held_out = load_split(paths[dataset], share, job.params["seed"], test)
        scored, alphabet = training if held_out is None else held_out, load_alphabet(paths[dataset])
        split, rows = split_of(paths[dataset], share, job.params["seed"]), load_rows(paths[dataset])
        apart = split_of(test, 0, 0) if test else None
        experiments.append(
            {
                "experiment": name,
                "dataset": dataset,
                "read": load_source(paths[dataset])[1],
                "training_rows": _size(split.train, split.train_weights),
                "held_out_rows": _size(apart.train, apart.train_weights)
                if apart
                else _size(split.held_out, split.held_out_weights),
                "split": rows.description if share else None,
                "independent_log_likelihood": _baseline(training, scored, alphabet),
            }
            | ({"test_set": test_set, "test_set_read": load_source(test)[1]} if test else {})
        )
    job.write_table("experiments", experiments)

    columns = []
    for dataset, path in paths.items():
        names, _ = load_source(path)
        columns += [
            {"dataset": dataset, "unit": j + 1, "name": names and names[j], **summary}
            for j, summary in enumerate(_summaries(path))
        ]
    job.write_table("columns", columns)


def _size(rows: NDArray[np.intp], weights: NDArray[np.float64] | None) -> int:
    """Return the number of observations, of which a counted row has several."""
    return len(rows) if weights is None or (weights % 1).any() else int(weights.sum())


def _summaries(path: Path) -> list[dict[str, object]]:
    """Return each bit's mean, or each site's commonest letter and how often it is there."""
    rows, alphabet = load_prepared(path), load_alphabet(path)
    weights = load_rows(path).weights
    if alphabet is None:
        return [{"mean": np.average(column, weights=weights)} for column in rows.T]
    return [
        {"mean": counts.max() / counts.sum(), "commonest_letter": site[counts.argmax()]}
        for site, counts in zip(alphabet, (np.bincount(x, weights) for x in rows.T), strict=True)
    ]


def _baseline(training: Bits, scored: Bits, alphabet: Alphabet | None) -> float:
    """Return the mean ln p(x) of `scored` under independent columns fitted to `training`."""
    table = TrainingTable.of(training, "potts" if alphabet else "binary", alphabet)
    logs = table.layer.log_chances(table.independent_units(None)[0])
    return float((table.like(scored).counts(None) * logs).sum() / len(scored))
