"""Step: the curves that the machines are measured against."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._engine.tables import as_rows
from olmcore.measures._bound import max_relevance
from olmcore.measures._ideal import ideal_relevance

_COLUMNS = ("curve", "n_hidden", "n_samples", "resolution", "relevance")
_POINTS = 200


def run(job: Job) -> None:
    rows = []
    for n_hidden in job.params["hidden"]:
        log_n = n_hidden * math.log(2)
        grid, keys = _grid(log_n), {"curve": "ideal", "n_hidden": n_hidden}
        rows += as_rows(keys, resolution=grid, relevance=ideal_relevance(grid, log_n))
    for n_samples in job.params["samples"]:
        if (log_n := math.log(n_samples)) > 0:
            grid = _grid(log_n)
            bound, ideal = max_relevance(grid, n_samples), ideal_relevance(grid, log_n)
            for name, values in (("bound", bound), ("ideal_sample", ideal)):
                keys = {"curve": name, "n_samples": n_samples}
                rows += as_rows(keys, resolution=grid, relevance=values)
    job.write_table("limits", [row for row in rows if math.isfinite(row["relevance"])], _COLUMNS)


def _grid(highest: float) -> NDArray[np.float64]:
    """Return resolutions from 0 to `highest`, closer towards it, where the curves plunge."""
    return highest * np.sin(np.linspace(0, math.pi / 2, _POINTS))
