"""Step: the mean and the spread over seeds of a study's machines."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.study.tables import likelihoods, naming_cells
from olmcore._pipeline.study.verdict import verdict
from olmcore._pipeline.tidy import read_tidy
from olmcore._storage.atomic import write_text
from olmcore._storage.tables import write_csv
from olmcore.rbm._io.files import load_trajectory

Curve = list[dict[str, Any]]
Names = Mapping[str, Mapping[str, Any]]

_SCORES = ("log_likelihood", "held_out_log_likelihood")
_MEASURES = ("resolution", "relevance", *_SCORES)
_FOLLOWED = (*_SCORES, "gap", "held_out_pseudo_likelihood")
# The plane's columns of which the mean is enough.
_BESIDE = (
    *("resolution_error", "relevance_error", "log_z_error"),
    *("ideal_relevance", "null_resolution", "null_relevance"),
)


def run(job: Job) -> None:
    variants = sorted(job.params["variants"], key=lambda each: each["experiment"])
    names = naming_cells(variants)
    write_csv(job.output("folders"), [cells | {"folder": key} for key, cells in names.items()])

    spectra, samples = read_tidy(job.input("spectra")), read_tidy(job.input("samples"))
    exact = spectra[spectra["delta"] == job.params["delta"]]
    exact = exact.assign(method="exact", relevance_is="H[E]", n_samples=None, converged=True)
    sampled = samples.assign(method="sampled", relevance_is="H[k]", delta=None)
    sampled["converged"] &= ~sampled["log_z_converged"].isin([False])
    # The two kinds are different quantities, so they never share a mean.
    shared = ("method", "relevance_is", "delta", "n_samples")
    curves = [c for rows in (exact, sampled) for c in _curves(rows, names, shared, _MEASURES)]
    _write(job.output("trajectories"), job.output("summary"), curves)

    plane = read_tidy(job.input("plane"))
    curves = list(_curves(plane, names, ("method", "delta"), _MEASURES, _BESIDE))
    _write(job.output("plane_trajectories"), job.output("plane"), curves)

    followed = _curves(_learning_curves(job), names, (), _FOLLOWED)
    _write(job.output("learning"), None, list(followed))

    scored_on = {each["experiment"]: each["scored_on"] for each in variants}
    final = likelihoods(job.output("plane"), job.output("summary"))
    write_text(job.output("verdict"), "\n\n".join(verdict(final, scored_on)) + "\n")


def _curves(
    table: pd.DataFrame,
    names: Names,
    shared: Sequence[str],
    measures: Sequence[str],
    beside: Sequence[str] = (),
) -> Iterator[Curve]:
    """Yield a row for each epoch, for each variant and size. One seed has no standard deviation."""
    for folder, cells in names.items():
        for _, runs in table[table["experiment"] == folder].groupby("n_hidden"):
            curve = []
            for _, seeds in runs.groupby("epoch"):
                row = {name: seeds[name].iloc[0] for name in ("n_hidden", *shared, "epoch")}
                row["n_seeds"] = len(seeds)
                for name in measures:
                    row |= {name: seeds[name].mean(), f"{name}_sd": seeds[name].std(ddof=1)}
                row |= {name: seeds[name].mean() for name in beside}
                if "converged" in seeds:
                    row["converged"] = seeds["converged"].all()
                curve.append({**cells, **row})
            yield curve


def _write(whole: Path, final: Path | None, curves: list[Curve]) -> None:
    columns = None if curves else ("experiment", "n_hidden", "epoch")
    write_csv(whole, [row for curve in curves for row in curve], columns)
    if final is not None:
        write_csv(final, [c[-1] | {"best_epoch": _best_epoch(c)} for c in curves], columns)


def _best_epoch(curve: Curve) -> float | None:
    """Return the epoch of the highest held-out likelihood, if every snapshot has one."""
    scores = pd.Series([row["held_out_log_likelihood"] for row in curve])
    return None if len(curve) == 1 or scores.isna().any() else curve[scores.argmax()]["epoch"]


def _learning_curves(job: Job) -> pd.DataFrame:
    """Return what training recorded of the held-out rows, for the machines that had any."""
    frames = []
    for path in job.inputs["models"]:
        trajectory = load_trajectory(path)
        if trajectory.learning_curve is not None:
            frame, n_hidden = trajectory.learning_curve.to_frame(), trajectory.final.n_hidden
            frames.append(frame.assign(experiment=path.parent.name, n_hidden=n_hidden))
    return pd.concat(frames) if frames else pd.DataFrame(columns=["experiment", "n_hidden"])
