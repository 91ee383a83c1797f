"""Step: the curves that the machines are measured against."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore.measures._bound import max_relevance
from olmcore.measures._ideal import ideal_relevance

_COLUMNS = ("curve", "n_hidden", "n_samples", "resolution", "relevance")
_POINTS = 200


def run(job: Job) -> None:
    rows: list[dict[str, object]] = []
    for n_hidden in job.params["hidden"]:
        log_n = n_hidden * math.log(2)
        grid = _grid(log_n)
        rows += _curve("ideal", grid, ideal_relevance(grid, log_n), n_hidden=n_hidden)
    for n_samples in job.params["samples"]:
        if (log_n := math.log(n_samples)) > 0:
            grid = _grid(log_n)
            rows += _curve("bound", grid, max_relevance(grid, n_samples), n_samples=n_samples)
            rows += _curve("ideal_sample", grid, ideal_relevance(grid, log_n), n_samples=n_samples)
    job.write_table("limits", rows, _COLUMNS)


def _grid(highest: float) -> NDArray[np.float64]:
    """Return resolutions from 0 to `highest`, closer towards it, where the curves plunge."""
    return highest * np.sin(np.linspace(0, math.pi / 2, _POINTS))


def _curve(
    name: str, resolution: NDArray[np.float64], relevance: NDArray[np.float64], **size: int
) -> Iterator[dict[str, object]]:
    for x, y in zip(resolution, relevance, strict=True):
        if math.isfinite(y):
            yield {"curve": name, **size, "resolution": x, "relevance": y}
