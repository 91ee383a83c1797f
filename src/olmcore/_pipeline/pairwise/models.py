"""Step: pairwise models of the votes and the patch, and of the same data with columns shuffled."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from olmcore._engine.job import Job
from olmcore._errors import OlmcoreWarning
from olmcore._native.seeds import stream
from olmcore._pipeline.data.prepared import Bits, load_prepared
from olmcore._storage.tables import write_csv
from olmcore.ising._pairwise.fit import fit_pairwise
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.ising._pairwise.sample import UnboundedFitError

Row = dict[str, Any]

# For each model: its data set, and whether each row is taken flipped as well.
_MODELS = {"ussc": ("ussc", False), "ussc_symmetric": ("ussc", True), "mnist9": ("mnist9", False)}


def run(job: Job) -> None:
    tables: dict[str, list[Row]] = defaultdict(list)
    for model, (dataset, symmetrise) in _MODELS.items():
        bits = load_prepared(job.input(dataset))
        for shuffle in range(job.params["n_null"] + 1 if len(bits) else 0):
            rows = stream(job.seed, model, shuffle).permuted(bits, axis=0) if shuffle else bits
            fit, l2 = _fit(rows, symmetrise=symmetrise, delta=job.params["delta"], threads=1)
            for name, row in _rows(fit, l2, shuffle):
                tables[name].append({"model": model, **row})
    for name, table in tables.items():
        write_csv(job.output(name), table)


def _fit(bits: Bits, **settings: Any) -> tuple[PairwiseFit, float]:
    """Fit with no penalty, unless there are so few rows that one is needed."""
    try:
        return fit_pairwise(bits, **settings), 0.0
    except UnboundedFitError as error:
        with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
            return fit_pairwise(bits, l2=error.l2, **settings), error.l2


def _rows(fit: PairwiseFit, l2: float, shuffle: int) -> Iterator[tuple[str, Row]]:
    assert fit.curve.at is not None
    names = ("largest_gap", "independent_entropy", "data_entropy", "captured", "resolution")
    summary = {name: getattr(fit, name) for name in names} | {"relevance": fit.curve.at.relevance}
    peak = {f"peak_{name}": value for name, value in vars(fit.curve.peak).items()}
    yield "fits", {"shuffle": shuffle, "l2": l2, **summary, **peak}
    if shuffle <= 1:
        curve = vars(fit.curve.spectrum.curve(200))
        for point in zip(*curve.values(), strict=True):
            yield "curves", {"shuffle": shuffle, **dict(zip(curve, point, strict=True))}
    if shuffle:
        return
    for (i, j), value in np.ndenumerate(fit.couplings + np.diag(fit.fields)):
        yield "couplings", {"first": i + 1, "second": j + 1, "value": value}
    for name, items, data, model in (
        (
            "triplet",
            [" ".join(map(str, row)) for row in fit.triplets + 1],
            fit.data_triplets,
            fit.model_triplets,
        ),
        ("activity", range(len(fit.data_activity)), fit.data_activity, fit.model_activity),
    ):
        for item, seen, predicted in zip(items, data, model, strict=True):
            yield "predictions", {"quantity": name, "of": item, "data": seen, "fit": predicted}
