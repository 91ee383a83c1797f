"""Whether the paper's findings on optimal machines hold past the census, and where h_E goes."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.census.size_claims import TRAITS
from olmcore._pipeline.claim import Claim, not_run, numeric, qualitative, write_claims
from olmcore._pipeline.search.limit import OFFSET, SLOPE
from olmcore.ising._census.table import MAX_CENSUS_SPINS

_CENSUS = {10: 1.26977, 12: 1.31621}
# The best h_E of an independent search, to five decimals.
_FLOORS = {14: 1.35712, 16: 1.38927, 20: 1.44289, 32: 1.52822, 64: 1.59688}
_GROUP = "relevance.search"
_beyond = partial(qualitative, kind="trained", source="beyond")


def run(job: Job) -> None:
    winners = job.read_table("winners").set_index("n_spins")
    write_claims(job.output("claims"), judge(winners, job.params["at_paper_settings"]))


def judge(winners: pd.DataFrame, usual: bool) -> Iterator[Claim]:
    """Yield every claim. `usual` says that the searches were long enough for the references."""
    best = winners["relevance"]
    for n in best.index.intersection(list(_CENSUS)):
        yield numeric(
            f"{_GROUP}.n{n}",
            f"The search finds the census's highest h_E, n = {n}",
            best[n],
            reference=_CENSUS[n],
            tolerance=1e-5,
            at_paper_settings=usual,
        )
    if usual:
        gains = pd.Series({n: round(best[n], 5) - floor for n, floor in _FLOORS.items()})
        yield qualitative(
            f"{_GROUP}.floors",
            "The search reaches the h_E of an independent one",
            gains.min(),
            kind="trained",
            source="check",
            paper="not stated: a check of the search",
            measure="Its least gain",
            at_least=0,
            note=_by_size(gains, ".5f"),
        )
    large = winners[winners.index > MAX_CENSUS_SPINS]
    if large.empty:
        remedy = f"Give search.spins a size above {MAX_CENSUS_SPINS}."
        words = "The paper's findings hold past the census"
        yield not_run(f"{_GROUP}.traits", words, kind="trained", remedy=remedy, source="beyond")
    else:
        yield from _traits(large)
        yield from _limit(large["relevance"])


def _traits(large: pd.DataFrame) -> Iterator[Claim]:
    for trait, adjective, words, measure, least in TRAITS:
        yield _beyond(
            f"{_GROUP}.{trait}",
            f"Past the census, the best machines found are {adjective}",
            large[trait].min(),
            paper=words,
            measure=f"{measure}, at the size where it is lowest",
            at_least=least,
            note=_by_size(large[trait], ".2f"),
        )
    ferromagnetic = large["aligned_ground"] & (large["ferromagnetic_spins"] > 0)
    yield _beyond(
        f"{_GROUP}.ground_state",
        "Past the census, the best machines found have the ferromagnet's ground state",
        int((~ferromagnetic).sum()),
        paper="the ground state of all OLM are the same as that of the ferromagnet",
        measure=f"Of {len(large)} machines, those that lack it in every gauge J_1j = +1",
        at_most=0,
    )
    lead = (large["relevance"] - large[["star", "recursive"]].max(axis=1)) * np.log(large.index)
    yield _beyond(
        f"{_GROUP}.beats_architectures",
        "Past the census, the search beats the paper's best architecture at every size",
        lead.min(),
        paper="not stated: the paper proposes the star and the recursive model",
        measure="Its least lead in H[E], in nats",
        at_least=0.001,
        note=_by_size(lead, ".3f"),
    )


def _limit(best: "pd.Series[float]") -> Iterator[Claim]:
    entropy = best * np.log(best.index)
    excess = entropy - SLOPE * np.log(best.index)
    yield _beyond(
        f"{_GROUP}.ferromagnets_limit",
        "H[E] stays under a critical ferromagnet's with every level, whose h_E tends to 3/2",
        excess.max(),
        paper="not stated: the paper leaves the limit open",
        measure="The most by which H[E] exceeds 1.5 ln n, in nats",
        at_most=round(OFFSET, 2),
        note=f"{_by_size(excess, '.2f')} It is evidence about the families searched, not a proof.",
    )
    slopes = pd.Series(
        {n: (entropy[n] - entropy[n // 2]) / np.log(2) for n in best.index if n / 2 in best.index}
    )
    named = f"{_GROUP}.ceiling", "h_E tends to 2, the ceiling that n^2 / 2 levels set"
    if slopes.empty:
        remedy = f"Give search.spins a size above {MAX_CENSUS_SPINS}, and its double."
        yield not_run(*named, kind="trained", remedy=remedy, source="beyond")
    else:
        yield _beyond(
            *named,
            slopes.iloc[-1],
            paper="not stated: the paper leaves the limit open",
            measure="The slope of H[E] against ln n, over the last doubling",
            at_least=1.9,
            note=_by_size(slopes, ".2f"),
        )


def _by_size(values: "pd.Series[float]", style: str) -> str:
    return f"By size: {', '.join(f'{value:{style}} ({n})' for n, value in values.items())}."
