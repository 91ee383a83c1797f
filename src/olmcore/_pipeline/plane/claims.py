"""Section 4 of the relevance paper, judged by the machines' own H[s] and H[E]."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, qualitative, write_claims
from olmcore._pipeline.tidy import last_snapshot, of_experiments

_GROUP = "relevance.rbm_own"
_MIN_SIZES = 3
_TITLES = {
    "near_maximum": "The machines' own H[E] approaches the ideal limit",
    "above_null": "The machines' own H[E] is above that of independent units",
    "resolution_linear": "The machines' own H[s] grows as n",
    "relevance_logarithmic": "The machines' own H[E] grows as ln n",
    "relevance_slope": "The machines' own H[E] grows as fast as the ideal machine's",
}


def run(job: Job) -> None:
    write_claims(job.output("claims"), judge(of_experiments(job.read_table("plane"), "pcd")))


def judge(plane: pd.DataFrame) -> Iterator[Claim]:
    """Yield the claims about the final machines."""
    ends = last_snapshot(plane).dropna(subset="ideal_relevance")
    if ends["n_hidden"].nunique() < _MIN_SIZES or not ends["converged"].all():
        remedy = f"Give pcd {_MIN_SIZES} sizes or more, and enough sweeps for each to converge."
        yield from (not_run(**_named(name), remedy=remedy) for name in _TITLES)
        return

    log_n, relevance = np.log(ends["n_hidden"]), ends["relevance"]
    gap, lead = ends["ideal_relevance"] - relevance, relevance - ends["null_relevance"]
    yield _claim(
        "near_maximum",
        (relevance / ends["ideal_relevance"]).min(),
        paper="RBMs approach the curve of maximal relevance",
        measure="The lowest final H[E] as a share of the ideal limit at its H[s]",
        at_least=0.9,
        reason="The paper measures a sample's H[k], which meets the same test.",
        note=f"They end {gap.min():.2f} to {gap.max():.2f} nats under the limit.",
    )
    yield _claim(
        "above_null",
        lead.min(),
        paper="not stated: the paper has no null",
        measure="The smallest lead of a final machine over its null, in nats",
        at_least=0.1,
        note=f"The largest is {lead.max():.2f}.",
    )
    each_unit = ends["resolution"] / ends["n_hidden"]
    yield _claim(
        "resolution_linear",
        np.polyfit(log_n, np.log(ends["resolution"]), 1)[0],
        paper="H[s] is proportional to n",
        measure="The slope of ln H[s] against ln n",
        at_least=0.8,
        at_most=1.2,
        note=f"H[s]/n goes from {each_unit.iloc[0]:.2f} to {each_unit.iloc[-1]:.2f} nats.",
    )
    yield _claim(
        "relevance_logarithmic",
        relevance.corr(log_n),
        paper="H[E] is proportional to log n",
        measure="The correlation of H[E] with ln n",
        at_least=0.95,
    )
    slopes = np.polyfit(log_n, ends[["relevance", "ideal_relevance", "null_relevance"]], 1)[0]
    yield _claim(
        "relevance_slope",
        slopes[0],
        paper="not stated: 1 for the ideal machine, and 1/2 for a Gaussian one",
        measure="The slope of H[E] against ln n",
        at_least=0.8,
        at_most=1.2,
        note=f"Over these sizes the limit has {slopes[1]:.2f}, and the null {slopes[2]:.2f}.",
    )


def _claim(name: str, computed: float, **test: Any) -> Claim:
    return qualitative(**_named(name), computed=float(computed), **test)


def _named(name: str) -> dict[str, Any]:
    source = "beyond" if name in ("above_null", "relevance_slope") else "paper"
    return {"id": f"{_GROUP}.{name}", "claim": _TITLES[name], "kind": "trained", "source": source}
