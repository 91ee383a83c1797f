"""Section 4.3 of the relevance paper: what a Gaussian machine learns, and Eq. 43."""

import math
from collections.abc import Iterator

import pandas as pd
from scipy.special import digamma

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, numeric, qualitative, read_as, write_claims
from olmcore.gaussian._relevance import exact_relevance

_REFERENCES = {2: 1.0, 10: 2.153583, 100: 3.368250}
_LARGE_N = 10**6
_MORE_STEPS = "The ascent has not converged: raise gaussian.steps."

_READINGS = {
    "relevance.gaussian.eq43_*": {"difference": "misprint"},
    "relevance.gaussian.closed_form": {"source": "check"},
}


def run(job: Job) -> None:
    learning, components = map(job.read_table, ("learning", "components"))
    write_claims(
        job.output("claims"), read_as([*_formula(), *judge(learning, components)], _READINGS)
    )


def judge(learning: pd.DataFrame, components: pd.DataFrame) -> Iterator[Claim]:
    """Yield the claims about learning, each judged by the worst of all runs."""
    runs = learning.sort_values("step").groupby(["dataset", "n_hidden"])
    resolution = runs["resolution"]
    rise = resolution.last() - resolution.first()
    travelled = resolution.agg(lambda values: values.diff().abs().sum())
    yield qualitative(
        "relevance.gaussian.resolution_rises",
        "H[s], and with it I(x;s), rises during learning",
        (rise / travelled).fillna(0).min(),
        kind="trained",
        paper="learning occurs via an increase of the resolution",
        measure="The net rise as a share of all movement, in the worst run",
        at_least=0.95,
        note=f"The rise is {rise.min():.2f} to {rise.max():.2f} nats.",
    )
    miss = (learning["sampled_relevance"] - learning["relevance"]).abs()
    yield qualitative(
        "relevance.gaussian.relevance_stays",
        "h[E] from samples stays at the corrected Eq. 43, whatever the data and the weights",
        (miss * learning["n_samples"] ** 0.5).max(),
        kind="trained",
        paper="h[E] is independent of the parameters and of the data",
        measure="The largest miss, in units of the estimate's error 1/sqrt(N)",
        at_most=5,
        note=f"That is {miss.max():.4f} nats, over {len(learning)} snapshots.",
    )
    error = components["squared_singular_value"] - components["best_squared_singular_value"]
    yield qualitative(
        "relevance.gaussian.components",
        "Gradient ascent ends at squared singular values of 1 - 1/eigenvalue, or 0 below 1",
        error.abs().max(),
        kind="trained",
        paper="it reconstructs the components of the covariance with eigenvalue larger than one",
        measure="The largest difference from that closed form",
        at_most=0.01,
        reason=_MORE_STEPS,
        note=f"{(components['eigenvalue'] <= 1).sum()} of the {len(components)} components have an "
        "eigenvalue of 1 or less.",
    )
    ends = runs.last()
    yield qualitative(
        "relevance.gaussian.closed_form",
        "Gradient ascent reaches the likelihood of the closed form, and does not pass it",
        (ends["best_log_likelihood"] - ends["log_likelihood"]).abs().max(),
        kind="trained",
        paper="not stated: a check of both fits",
        measure="The largest difference in nats per sample",
        at_most=1e-3,
        reason=_MORE_STEPS,
    )


def _formula() -> Iterator[Claim]:
    for n, reference in _REFERENCES.items():
        half = n / 2
        # As printed, Eq. 43 takes the logarithm of psi(n/2), which is negative at n = 2.
        printed = None
        if digamma(half) > 0:
            printed = round(half + math.log(half) - (half - 1) * math.log(digamma(half)), 6)
        yield numeric(
            f"relevance.gaussian.eq43_n{n}",
            f"h[E] of Eq. 43 for n = {n}, in nats",
            exact_relevance(n),
            paper=printed,
            reference=reference,
            tolerance=1e-6,
            reason="Eq. 43 is misprinted: the entropy of Eq. 42 is "
            "n/2 + ln Gamma(n/2) + (1 - n/2) psi(n/2).",
            note="" if printed else "As printed, Eq. 43 has no value at this n.",
        )
    yield numeric(
        "relevance.gaussian.eq43_limit",
        "h[E] - ln(n)/2 for large n, in nats",
        exact_relevance(_LARGE_N) - math.log(_LARGE_N) / 2,
        paper=round(math.log(4 * math.pi * math.e) / 2, 6),
        reference=round(math.log(math.pi * math.e) / 2, 6),
        tolerance=1e-5,
        reason="E has variance n/2, so the limit is ln(pi e n)/2, which is ln 2 below the printed "
        "ln(4 pi e n)/2.",
    )
