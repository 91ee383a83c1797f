"""The columns of the RBM tables. docs/reference/tables.md says what they mean."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore.rbm._model.observables import visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.trajectory import Trajectory

_SNAPSHOT = ("experiment", "n_hidden", "seed", "epoch")
OF_THE_NULL = ("resolution", "resolution_error", "relevance", "relevance_error")

COLUMNS = {
    "spectra": (
        *_SNAPSHOT,
        "learning_rate",
        "delta",
        "log_z",
        "resolution",
        "relevance",
        "min_energy",
        "max_energy",
        "conditional_entropy",
        "log_likelihood",
        "held_out_log_likelihood",
        *(f"null_{name}" for name in OF_THE_NULL),
        "fits_data",
    ),
    "levels": (*_SNAPSHOT, "delta", "energy", "probability", "degeneracy", "clamped"),
    "samples": (
        *_SNAPSHOT,
        "n_samples",
        "method",
        "resolution",
        "relevance",
        "max_relevance",
        "null_resolution",
        "null_relevance",
        "null_max_relevance",
        "converged",
        "r_hat",
        "effective_size",
        "round_trips",
        "conditional_entropy",
        "log_likelihood",
        "log_likelihood_error",
        "held_out_log_likelihood",
        "log_z_converged",
        "fits_data",
    ),
    "digits": ("experiment", "n_hidden", "seed", "dataset", "index", "converged", "pixels"),
}


def run_keys(job: Job) -> dict[str, object]:
    """Return the cells that name the machine of `job`."""
    wildcards = job.wildcards
    return {
        "experiment": wildcards["experiment"],
        "n_hidden": int(wildcards["n"]),
        "seed": int(wildcards["seed"]),
    }


def verdict(trajectory: Trajectory, model: RBMParameters) -> dict[str, object]:
    """Return the cell that says whether a final `model` passed its check."""
    check = trajectory.check
    return {"fits_data": check.converged} if check and model is trajectory.final else {}


def log_likelihoods(
    model: RBMParameters,
    log_z: float,
    data: NDArray[np.uint8] | None,
    held_out: NDArray[np.uint8] | None = None,
) -> dict[str, float]:
    """Return the mean of ln p(x) over each set of rows that is given."""
    sets = {"log_likelihood": data, "held_out_log_likelihood": held_out}
    return {
        name: float(visible_log_weight(model, rows).mean()) - log_z
        for name, rows in sets.items()
        if rows is not None
    }


def pixel_text(bits: Iterable[int]) -> str:
    """Return a character a pixel, behind a letter so that no reader takes them for a number."""
    return "b" + "".join(map(str, bits))
