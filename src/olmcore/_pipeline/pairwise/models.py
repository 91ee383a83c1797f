"""Step: pairwise models of one data set, and of the same data with each column shuffled."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from olmcore._engine.job import Job
from olmcore._engine.tables import Row, as_rows
from olmcore._errors import OlmcoreWarning
from olmcore._native.seeds import stream
from olmcore._pipeline.data.prepared import Bits, load_prepared
from olmcore.ising._pairwise.fit import fit_pairwise
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.ising._pairwise.sample import UnboundedFitError

_MEASURES = ("independent_entropy", "data_entropy", "captured", "resolution")
_POINT = ("coupling", "resolution", "relevance")
# The votes may be absent, which leaves each table its header.
_COLUMNS = {
    "fits": ("shuffle", "l2", *_MEASURES, "relevance", *(f"peak_{name}" for name in _POINT)),
    "curves": ("shuffle", *_POINT),
    "couplings": ("first", "second", "value"),
    "predictions": ("quantity", "of", "data", "fit"),
}


def run(job: Job) -> None:
    bits, dataset = load_prepared(job.input("data")), job.wildcards["dataset"]
    # Which side of a vote counts as 1 is a convention, so the votes are also taken flipped.
    models = {dataset: False} | ({"ussc_symmetric": True} if dataset == "ussc" else {})
    tables: dict[str, list[Row]] = {name: [] for name in _COLUMNS}
    for model, symmetrise in models.items():
        for shuffle in range(job.params["n_null"] + 1 if len(bits) else 0):
            rows = stream(job.seed, model, shuffle).permuted(bits, axis=0) if shuffle else bits
            fit, l2 = _fit(rows, symmetrise=symmetrise, delta=job.params["delta"])
            for name, found in _rows(fit._computed, l2, shuffle):
                tables[name] += [{"model": model, **row} for row in found]
    for name, table in tables.items():
        job.write_table(name, table, ("model", *_COLUMNS[name]))


def _fit(bits: Bits, **settings: Any) -> tuple[PairwiseFit, float]:
    """Fit with no penalty, unless there are so few rows that one is needed."""
    settings |= {"independent": True, "threads": 1}
    try:
        return fit_pairwise(bits, l2=0, **settings), 0.0
    except UnboundedFitError as error:
        with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
            return fit_pairwise(bits, l2=error.l2, **settings), error.l2


def _rows(fit: PairwiseFit, l2: float, shuffle: int) -> Iterator[tuple[str, list[Row]]]:
    assert fit.curve.at is not None
    # The papers' tables describe these very rows, so the share is theirs, whatever its bias.
    information = fit.independent_entropy - fit.data_entropy
    gain = fit.independent_entropy + fit.log_likelihood
    summary = {name: getattr(fit, name) for name in _MEASURES} | {
        "captured": gain / information if information > 1e-9 else np.nan,
        "relevance": fit.curve.at.relevance,
    }
    peak = {f"peak_{name}": value for name, value in vars(fit.curve.peak).items()}
    yield "fits", [{"shuffle": shuffle, "l2": l2, **summary, **peak}]
    if shuffle <= 1:
        yield "curves", as_rows({"shuffle": shuffle}, **vars(fit.curve.spectrum.curve(200)))
    if shuffle:
        return
    matrix = fit.model.couplings + np.diag(fit.model.fields)
    first, second = np.indices(matrix.shape).reshape(2, -1) + 1
    yield "couplings", as_rows({}, first=first, second=second, value=matrix.flat)
    triplets = [" ".join(map(str, row)) for row in fit.triplets + 1]
    for name, items, data, model in (
        ("triplet", triplets, fit.data_triplets, fit.model_triplets),
        ("activity", range(len(fit.data_activity)), fit.data_activity, fit.model_activity),
    ):
        yield "predictions", as_rows({"quantity": name}, of=items, data=data, fit=model)
