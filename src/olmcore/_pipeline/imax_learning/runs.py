"""Step: the learner on the paper's data model, at finite N, with fresh data for each run."""

from itertools import product
from typing import Any
from warnings import catch_warnings

import numpy as np

from olmcore._engine.job import Job
from olmcore._errors import OlmcoreWarning
from olmcore._native.seeds import derive_seed
from olmcore._pipeline.imax_learning.scenarios import SCENARIOS
from olmcore.imax._learner.estimator import IMAX
from olmcore.imax._learner.generator import make_views

HELD_OUT_ROWS = 1000


def run(job: Job) -> None:
    n_features, runs = job.params["n_features"], range(job.params["runs"])
    rows = []
    # The table itself shows the runs that fail, which is all that the warnings would say.
    with catch_warnings(action="ignore", category=OlmcoreWarning):
        for name, alpha, index in product(SCENARIOS, job.params["alphas"], runs):
            keys = {"scenario": name, "n_features": n_features, "alpha": alpha, "run": index}
            seed = derive_seed(job.seed, name, alpha, index)
            rows.append(keys | _measure(name, n_features, alpha, seed))
    job.write_table("runs", rows)


def _measure(name: str, n_features: int, alpha: float, seed: int) -> dict[str, Any]:
    thresholds = SCENARIOS[name].thresholds
    n_samples = round(alpha * n_features)
    data = make_views(n_samples + HELD_OUT_ROWS, n_features, thresholds, seed=seed)
    model = IMAX(max(2, len(thresholds) + 1), student="threshold", restarts=1, seed=seed, threads=1)
    model.fit(data.X1[:n_samples], data.X2[:n_samples])
    overlaps = [abs(w @ b) for w, b in zip(model.weights_, data.teachers, strict=True)]
    return {
        "n_classes": model.n_classes,
        "overlap": np.mean(overlaps),
        "information": model.information_,
        "held_out_information": model.score(data.X1[n_samples:], data.X2[n_samples:]),
        "true_information": data.information,
    }
