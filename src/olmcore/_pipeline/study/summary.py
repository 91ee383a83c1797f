"""Step: the mean and the spread over seeds of a study's machines."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.tidy import read_tidy
from olmcore._storage.tables import write_csv

_CURVE = ["experiment", "n_hidden", "method"]
_MEASURES = ("resolution", "relevance", "log_likelihood", "held_out_log_likelihood")


def run(job: Job) -> None:
    spectra, samples = read_tidy(job.input("spectra")), read_tidy(job.input("samples"))
    exact = spectra[spectra["delta"] == job.params["delta"]]
    exact = exact.assign(method="exact", relevance_is="H[E]", n_samples=None, converged=True)
    sampled = samples.assign(method="sampled", relevance_is="H[k]", delta=None)
    sampled["converged"] &= ~sampled["log_z_converged"].isin([False])

    # The two kinds are different quantities, so they never share a mean.
    curves = [
        list(_over_seeds(runs)) for rows in (exact, sampled) for _, runs in rows.groupby(_CURVE)
    ]
    write_csv(job.output("trajectories"), [row for curve in curves for row in curve])
    write_csv(job.output("summary"), [c[-1] | {"best_epoch": _best_epoch(c)} for c in curves])


def _over_seeds(runs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield a row for each epoch. One seed has no standard deviation."""
    for _, seeds in runs.groupby("epoch"):
        shared = (*_CURVE, "relevance_is", "delta", "n_samples", "epoch")
        row = {name: seeds[name].iloc[0] for name in shared} | {"n_seeds": len(seeds)}
        for name in _MEASURES:
            row |= {name: seeds[name].mean(), f"{name}_sd": seeds[name].std(ddof=1)}
        yield row | {"converged": seeds["converged"].all()}


def _best_epoch(curve: list[dict[str, Any]]) -> float | None:
    """Return the epoch of the highest held-out likelihood, if every snapshot has one."""
    scores = pd.Series([row["held_out_log_likelihood"] for row in curve])
    return None if len(curve) == 1 or scores.isna().any() else curve[scores.argmax()]["epoch"]
