"""Section 2 of the relevance paper: the relevance bounds the information on the features."""

from collections.abc import Iterator

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, qualitative, write_claims

_ROUNDING = 1e-12


def run(job: Job) -> None:
    write_claims(job.output("claims"), judge(job.read_table("bound")))


def judge(machines: pd.DataFrame) -> Iterator[Claim]:
    """Yield the claims, each judged by the worst of all machines."""
    gap = machines["information"] - machines["relevance"]
    yield qualitative(
        "relevance.features.bound",
        "I(s;phi) is at least H[E], on machines with known features",
        gap.min(),
        paper="I(s, phi) >= I(s, E) = H[E] (Eq. 9)",
        measure=f"The least I(s;phi) - H[E] of {len(machines):,} machines, in nats",
        at_least=-_ROUNDING,
        note=f"The largest is {gap.max():.2f}.",
    )
    one_to_one = machines["n_levels"] == machines["n_feature_values"]
    yield qualitative(
        "relevance.features.tight",
        "The bound is tight exactly when no two feature vectors share an energy",
        int((one_to_one != (gap.abs() <= _ROUNDING)).sum()),
        paper="not stated: it follows from the chain of Eq. 8",
        measure="Machines for which this fails",
        at_most=0,
        source="beyond",
        note=f"It is tight for {one_to_one.sum():,} and strict for {(~one_to_one).sum():,}.",
    )
