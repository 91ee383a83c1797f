"""Whether our findings on RBMs come from training by CD and PCD.

The tests were written before any result was seen, but for the gap at 12 units.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, qualitative, read_as, write_claims
from olmcore._pipeline.rbm.claims import count_cycles
from olmcore._pipeline.retrained.tables import ends, papers_ends
from olmcore._pipeline.tidy import by_size

# A share this near to one half is a tie. This was set after the results were seen.
_TIE = 0.1


def run(job: Job) -> None:
    own = job.read_table("own")
    claims = list(judge_gap(own, papers_ends(job)))
    if job.inputs.get("swings"):
        claims += judge_swings(job.read_table("swings"))
    group = f"relevance.{job.wildcards['sizes']}"
    write_claims(job.output("claims"), [replace(c, id=f"{group}.{c.id}") for c in claims])


def judge_gap(own: pd.DataFrame, papers: pd.DataFrame) -> Iterator[Claim]:
    """Yield the claims about the machines of the default training."""
    final = ends(own)
    sizes = ", ".join(map(str, final["n_hidden"][~final["converged"]]))
    doubt = f" Not converged: n = {sizes}." if sizes else ""
    gaps = ", ".join(f"{row.gap:.2f} (n = {row.n_hidden})" for row in final.itertuples())
    yield _claim(
        "near_maximum",
        "Trained by the default method, the machines approach the ideal limit",
        (final["relevance"] / final["ideal_relevance"]).min(),
        measure="The lowest final H[E] as a share of the ideal limit at its H[s]",
        at_least=0.9,
        note=f"The gap is {gaps}.{doubt}",
    )
    theirs = papers.groupby("n_hidden")["gap"].mean()
    beside = np.interp(final["n_hidden"], theirs.index, theirs).mean()
    yield _of_a_half(
        "gap_halves",
        "The default method closes at least half of the gap that CD and PCD leave",
        final["gap"].mean() / beside,
        measure="Its mean gap over theirs, at the same sizes",
        at_most=0.5,
        note=f"The means are {final['gap'].mean():.2f} and {beside:.2f} nats.{doubt}",
    )
    counts = {
        n: count_cycles(
            rows["resolution"].tolist(), (rows["ideal_relevance"] - rows["relevance"]).tolist()
        )
        for n, rows in by_size(own).items()
        if len(rows) > 1
    }
    if counts:
        yield _claim(
            "cycles",
            "Learning by exact gradients goes in cycles",
            counts[max(counts)],
            measure=f"The number of cycles at n = {max(counts)}",
            at_least=2,
            note=f"By size: {', '.join(f'{count} (n = {n})' for n, count in counts.items())}.",
        )


def judge_swings(swings: pd.DataFrame) -> Iterator[Claim]:
    """Yield whether CD and PCD move weight between the digits, and whether that makes cycles."""
    worst = swings.groupby("experiment")["misplaced"].max()
    listed = ", ".join(f"{share:.0%} ({name})" for name, share in worst.items())
    yield _claim(
        "weight_swings",
        "CD and PCD put much of the weight on the wrong digits at some moment",
        worst.max(),
        measure="The largest share of p(s) that would have to move to match the data's digits",
        at_least=0.2,
        note=f"By experiment: {listed}.",
    )
    steps = swings.groupby("experiment")[["resolution", "balanced_resolution", "ink"]].diff()
    rises = steps.clip(lower=0).sum()
    if rises["resolution"] > 0:
        late = steps[swings["epoch"] > swings.groupby("experiment")["epoch"].transform("median")]
        yield _of_a_half(
            "cycles_are_swings",
            "A cycle is the weight swinging between clusters of digits",
            1 - rises["balanced_resolution"] / rises["resolution"],
            measure="The share of all rises of H[s] that go once each digit has the data's share",
            at_least=0.5,
            note="Over the later half of the snapshots, the steps of H[s] have a correlation of "
            f"{late['resolution'].corr(late['ink']):.2f} with those of the machine's mean ink.",
        )


def _of_a_half(name: str, title: str, share: float, **test: Any) -> Claim:
    claim = _claim(name, title, share, **test)
    tie = {"undecided": f"it is within {_TIE} of the limit, a margin that was set afterwards."}
    return read_as([claim], {name: tie} if abs(share - 0.5) < _TIE else {})[0]


def _claim(name: str, title: str, computed: float, **test: Any) -> Claim:
    paper = "not stated: the paper trains by CD and PCD"
    return qualitative(
        name, title, float(computed), kind="trained", paper=paper, source="beyond", **test
    )
