"""Step: the mean and the spread over seeds of a study's machines."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.study.tables import likelihoods, naming_cells
from olmcore._pipeline.study.verdict import verdict
from olmcore._pipeline.tidy import RUN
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
_OF_PCD = ("steps", "batch_size", "epochs", "learning_rate", "chains")
_UNUSED = "The swept settings failed their check, and this machine was trained without them."


def run(job: Job) -> None:
    variants = sorted(job.params["variants"], key=lambda each: each["experiment"])
    names = naming_cells(variants)
    job.write_table("folders", [cells | {"folder": key} for key, cells in names.items()])

    machines, learning = _of_training(job)
    is_unused = machines["experiment"].isin(_sweeping_pcd(variants))
    is_unused &= ~machines["used_method"].isin(("pcd", "cd"))
    machines.loc[is_unused, ["converged", "reason"]] = False, _UNUSED
    job.write_table(
        "machines",
        [
            {**cells, **{str(key): x for key, x in row.items()}}
            for folder, cells in names.items()
            for row in machines[machines["experiment"] == folder]
            .drop(columns="experiment")
            .to_dict("records")
        ],
    )

    spectra, samples = job.read_table("spectra"), job.read_table("samples")
    exact = spectra[spectra["delta"] == job.params["delta"]]
    exact = exact.assign(method="exact", relevance_is="H[E]", n_samples=None, converged=True)
    sampled = samples.assign(method="sampled", relevance_is="H[k]", delta=None)
    sampled["converged"] &= ~sampled["log_z_converged"].isin([False])
    # The two kinds are different quantities, so they never share a mean.
    shared = ("method", "relevance_is", "delta", "n_samples")
    curves = [
        c for rows in (exact, sampled) for c in _curves(rows, names, shared, _MEASURES, machines)
    ]
    _write(job.output("trajectories"), job.output("summary"), curves)

    plane = job.read_table("plane")
    curves = list(_curves(plane, names, ("method", "delta"), _MEASURES, machines, _BESIDE))
    _write(job.output("plane_trajectories"), job.output("plane"), curves)

    followed = _curves(learning, names, (), _FOLLOWED, machines)
    _write(job.output("learning"), None, list(followed))

    scored_on = {each["experiment"]: each["scored_on"] for each in variants}
    final = likelihoods(job.output("plane"), job.output("summary"))
    write_text(job.output("verdict"), "\n\n".join(verdict(final, scored_on)) + "\n")


def _sweeping_pcd(variants: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the folders that stand for a swept setting of PCD, which `auto` may have set aside."""
    return [
        each["folder"]
        for each in variants
        for own in [each["training"]]
        if own["method"] == "auto" and own["reward"] is None and own["resolution"] is None
        if any(
            own[key] not in (None, other["training"][key])
            for other in variants
            if other["experiment"] == each["experiment"]
            for key in _OF_PCD
        )
    ]


def _curves(
    table: pd.DataFrame,
    names: Names,
    shared: Sequence[str],
    measures: Sequence[str],
    machines: pd.DataFrame,
    beside: Sequence[str] = (),
) -> Iterator[Curve]:
    """Yield a row for each moment, for each variant and size. One seed has no deviation."""
    for folder, cells in names.items():
        for n_hidden, runs in table[table["experiment"] == folder].groupby("n_hidden"):
            curve = []
            for seeds in _moments(runs):
                row = {name: seeds[name].iloc[0] for name in ("n_hidden", *shared)}
                row |= {"epoch": seeds["epoch"].median(), "n_seeds": len(seeds)}
                for name in measures:
                    row |= {name: seeds[name].mean(), f"{name}_sd": seeds[name].std(ddof=1)}
                row |= {name: seeds[name].mean() for name in beside}
                if "converged" in seeds:
                    row["converged"] = seeds["converged"].all()
                curve.append({**cells, **row, "n_failed": 0})
            own = machines[(machines["experiment"] == folder) & (machines["n_hidden"] == n_hidden)]
            # Only the final machine is checked against its data.
            if n_failed := int((~own["converged"]).sum()):
                curve[-1] |= {"n_failed": n_failed} | (
                    {"converged": False} if "converged" in runs else {}
                )
            yield curve


def _moments(runs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the seeds' rows at like stages of training, which may end at different epochs."""
    seeds = [rows.sort_values("epoch") for _, rows in runs.groupby("seed")]
    for share in np.linspace(1, 0, min(map(len, seeds)))[::-1]:
        yield pd.concat(rows.iloc[[round(share * (len(rows) - 1))]] for rows in seeds)


def _write(whole: Path, final: Path | None, curves: list[Curve]) -> None:
    columns = None if curves else ("experiment", "n_hidden", "epoch")
    write_csv(whole, [row for curve in curves for row in curve], columns)
    if final is not None:
        write_csv(final, [c[-1] | {"best_epoch": _best_epoch(c)} for c in curves], columns)


def _best_epoch(curve: Curve) -> float | None:
    """Return the epoch of the highest held-out likelihood, if every snapshot has one."""
    scores = pd.Series([row["held_out_log_likelihood"] for row in curve])
    return None if len(curve) == 1 or scores.isna().any() else curve[scores.argmax()]["epoch"]


def _of_training(job: Job) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return how each machine was trained and how its check came out, and any held-out scores."""
    machines, frames = [], []
    for path in job.inputs["models"]:
        trajectory = load_trajectory(path)
        used, check = trajectory.used, trajectory.check
        keys: dict[str, Any] = {
            "experiment": path.parent.name,
            "n_hidden": trajectory.final.n_hidden,
        }
        keys["seed"] = int(path.stem.partition("_seed")[2])
        machines.append(
            keys
            | {f"used_{name}": used.get(name) for name in ("method", "l2", "epochs")}
            | {"converged": check is None or check.converged, "reason": check and check.reason}
            | {"choice": used.get("choice")}
        )
        if trajectory.learning_curve is not None:
            frames.append(trajectory.learning_curve.to_frame().assign(**keys))
    return pd.DataFrame(machines), pd.concat(frames) if frames else pd.DataFrame(columns=RUN)
