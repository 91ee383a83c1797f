"""Whether a machine of higher relevance knows more, at equal resolution.

The tests were written before any result was seen, but for those of `judge_optimal`, for which a
rough trial of 12 units was in hand.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, qualitative, write_claims
from olmcore._pipeline.principle.contrasts import NAMES, Effect, gain, slope, with_rows
from olmcore._pipeline.tidy import by_size

# The least effect that counts, in nats or in nats for each nat of H[E].
LEAST_EFFECT = 0.02
_LIKELIHOOD = "held_out_log_likelihood"

_ours = partial(
    qualitative, kind="trained", paper="not stated: the paper never sets H[E]", source="beyond"
)


def run(job: Job) -> None:
    machines, optimal, levels = map(job.read_table, ("machines", "optimal", "levels"))
    claims = [*judge_optimal(optimal, levels), *judge_information(machines), *judge_bound(machines)]
    group = f"relevance.{job.wildcards['scale']}"
    write_claims(job.output("claims"), [replace(c, id=f"{group}.{c.id}") for c in claims])


def judge_optimal(optimal: pd.DataFrame, levels: pd.DataFrame) -> Iterator[Claim]:
    """Yield whether the reward makes the paper's optimal machine, judged by the worst size."""
    plain, rewarded = (
        optimal[optimal["reward"].eq(0) == is_plain].set_index(["delta", "n_hidden"])
        for is_plain in (True, False)
    )
    rise = rewarded["relevance"] - plain["relevance"]
    main = optimal["delta"].iloc[0]
    before, after = (each["ideal_relevance"] - each["relevance"] for each in (plain, rewarded))
    cost = plain["log_likelihood"] - rewarded["log_likelihood"]
    yield _ours(
        "reaches_limit",
        "A reward brings an RBM of the digits near the ideal limit",
        after.loc[main].max(),
        measure="The widest gap under the limit, in nats",
        at_most=0.15,
        note=f"Without it the gap is up to {before.loc[main].max():.2f}. H[s] moves by "
        f"{(rewarded['resolution'] - plain['resolution']).abs().max():.3f} at most, and the "
        f"log-likelihood falls by up to {cost.max():.2f}.",
    )
    by_delta = rise.groupby("delta").min()
    yield _ours(
        "any_precision",
        "The gain in relevance holds for Δ from 0.1 to 1",
        by_delta.min(),
        measure="The least gain at any Δ, in nats",
        at_least=0.1,
        note=f"By Δ: {', '.join(f'{x:.2f} ({delta:g})' for delta, x in by_delta.items())}.",
    )
    plain_bend, optimal_bend = (
        max(map(bend, by_size(rows).values())) for _, rows in levels.groupby("reward")
    )
    yield _ours(
        "exponential",
        "W(E) of the optimal machine is an exponential",
        optimal_bend,
        paper="implies an exponential distribution of energy levels",
        source="paper",
        measure="The root mean square distance of ln W(E) from a line, weighted by p(E)",
        at_most=0.35,
        note=f"It is {plain_bend:.2f} without the reward, and 0.71 for a Gaussian p(E).",
    )


def bend(levels: pd.DataFrame) -> float:
    """Return how far ln W(E) is from the nearest line, where the probability lies."""
    energy, logs, p = levels["energy"], np.log(levels["degeneracy"]), levels["probability"]
    line = np.polyfit(energy, logs, 1, w=np.sqrt(p))
    return float(np.sqrt((p * (logs - np.polyval(line, energy)) ** 2).sum()))


def judge_information(machines: pd.DataFrame) -> Iterator[Claim]:
    """Yield four questions for each data set."""
    for key, rows in machines.groupby("dataset", sort=False):
        name, many, few = NAMES[str(key)], with_rows(rows, True), with_rows(rows, False)
        by_target = ", ".join(
            f"{gain(each, 'information')} at H[s] = {target:g}"
            for target, each in many.groupby("target_resolution")
        )
        yield _effect(
            f"{key}_optimal_knows_more",
            f"At equal H[s], the most relevant machine knows more about the {name}",
            gain(many, "information"),
            paper="mostly informative on the features hidden in the data",
            source="paper",
            measure="The held-out information that the highest reward adds, in nats",
            note=f"It is {by_target}. H[E] gains {gain(many, 'relevance')}.",
        )
        yield _effect(
            f"{key}_information_rises",
            f"At equal H[s], the information about the {name} rises with H[E]",
            slope(many, "information"),
            measure="Its slope against H[E], over all rewards",
        )
        yield _effect(
            f"{key}_likelihood_rises",
            f"At equal H[s], the most relevant machine predicts the {name} better",
            gain(many, _LIKELIHOOD),
            measure="The held-out log-likelihood that the highest reward adds, in nats",
            note=f"Its slope against H[E], over all rewards, is {slope(many, _LIKELIHOOD)}.",
        )
        yield _effect(
            f"{key}_few_rows",
            f"With few training rows, the most relevant machine knows more about the {name}",
            gain(few, "information"),
            measure=f"The same gain in information from {few['n_rows'].iloc[0]} rows, in nats",
            note=f"The held-out log-likelihood gains {gain(few, _LIKELIHOOD)}.",
        )


def judge_bound(machines: pd.DataFrame) -> Iterator[Claim]:
    """Yield how near Eq. 9 is to equality, for the machine's own features and for the data's."""
    slack = machines["own_information"] - machines["unbinned_relevance"]
    many = with_rows(machines, True)
    best = many[many["reward"] == many["reward"].max()]
    shares = best["relevance"] / best["own_information"]
    by_target = shares.groupby(best["target_resolution"]).mean()
    listed = ", ".join(f"{share:.2f} at H[s] = {target:g}" for target, share in by_target.items())
    yield _ours(
        "own_features_tight",
        "In the most relevant machines, H_Δ[E] nears the information on their own features",
        by_target.min(),
        measure="The least mean share of I(s;phi) that it reaches, over the resolutions",
        at_least=0.9,
        note=f"It is {listed}. Without bins, I(s;phi) - H[E] is from {slack.min():.2g} to "
        f"{slack.max():.2g} nats, whatever the reward.",
    )
    lead = many["information"] - many["relevance"]
    told = (best["energy_information"] / best["information"]).groupby(best["dataset"]).mean()
    yield _ours(
        "data_features_bound",
        "H_Δ[E] is also a lower bound on the information about the data's features",
        lead.min(),
        measure="The least I(s;y) - H_Δ[E] of any machine with many rows, in nats",
        at_least=0,
        note=f"The largest is {lead.max():.2f}. Eq. 9 is a theorem only of the machine's own "
        f"features. In the most relevant machines, the energy tells {told.min():.0%} to "
        f"{told.max():.0%} of what the state tells about the data's.",
    )


def _effect(name: str, title: str, effect: Effect, note: str = "", **test: Any) -> Claim:
    """Judge a mean over seeds, which is undecided if its interval holds the limit."""
    note = f"With its 95% interval over seeds, {effect}. {note}".strip()
    claim = _ours(name, title, effect.mean, at_least=LEAST_EFFECT, note=note, **test)
    if abs(effect.mean - LEAST_EFFECT) > effect.margin:
        return claim
    return replace(claim, undecided=True, note=f"Undecided: the seeds disagree. {claim.note}")
