"""Section 3.4 of the relevance paper: which five-spin class has the highest likelihood (Fig. 7)."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import (
    Claim,
    Kind,
    not_run,
    numeric,
    qualitative,
    read_as,
    write_claims,
)
from olmcore._pipeline.data.prepared import Bits, load_prepared
from olmcore._pipeline.data.votes_state import read_remedy
from olmcore._pipeline.likelihood.compare import ACCURACY, DATASETS, FAVOURITE, by_class
from olmcore.measures._sample import sample_relevance

_PATTERNS = {"ussc": 128, "mnist9": 479}
_ENTROPY = {"ussc": 3.058058, "mnist9": 4.836350}
# The best of an independent search with eight restarts at each point.
_FLOOR = {"ussc": -3.208, "mnist9": -5.013}

# For each claim: its statement, its kind, and the paper's words if it has any.
_STATEMENTS: dict[str, tuple[str, Kind, str | None]] = {
    "patterns": ("Distinct patterns in {}", "exact", None),
    "entropy": ("Entropy of {}, in nats", "exact", None),
    "agreement": (
        "Fitted independently to {}, the classes agree at J = 0",
        "trained",
        "not stated: at J = 0 the classes are one model",
    ),
    "floor": (
        "The best fit to {} lies between an independent search's and minus the entropy",
        "trained",
        "not stated: a check of the search",
    ),
    "class_a_wins": (
        "Class A fits {} best, over a wide range of H[s]",
        "trained",
        "over a wide range of resolutions, the maximum is attained in class A",
    ),
    "class_a_peaks": (
        "Class A has the highest likelihood of all on {}",
        "trained",
        "class A's range contains the maximum of the log-likelihood",
    ),
    "relevance_wins": (
        "At equal H[s], the class of highest H[E] fits {} best",
        "trained",
        "likelihood maximisation is achieved by models with maximal relevance",
    ),
}

_READINGS = {
    "*_agreement": {"source": "check"},
    "*_floor": {"source": "check"},
    "*_wins": {"undecided": "the verdict flips between seeds."},
    "*_peaks": {"undecided": "the lead is no larger than the search's accuracy."},
}


def run(job: Job) -> None:
    claims: list[Claim] = []
    for dataset in DATASETS:
        if dataset == "ussc" and (remedy := read_remedy(job.input("state"))):
            claims += [_skipped(dataset, name, remedy) for name in _STATEMENTS]
        else:
            bits = load_prepared(job.input(f"{dataset}_data"))
            usual = dataset == "ussc" or job.params["at_paper_settings"]
            claims += judge(dataset, bits, job.read_table(dataset), usual)
    write_claims(job.output("claims"), read_as(claims, _READINGS))


def judge(dataset: str, bits: Bits, fits: pd.DataFrame, usual: bool) -> Iterator[Claim]:
    """Yield the claims about one data set. `usual` says that the reference values are for it."""
    sample, best = sample_relevance(bits), by_class(fits)
    exact = partial(numeric, at_paper_settings=usual)
    yield exact(
        *_named(dataset, "patterns"), sample.n_states, reference=_PATTERNS[dataset], tolerance=0
    )
    yield exact(
        *_named(dataset, "entropy"), sample.resolution, reference=_ENTROPY[dataset], tolerance=1e-6
    )

    def test(name: str, computed: float) -> partial[Claim]:
        _, kind, paper = _STATEMENTS[name]
        return partial(qualitative, *_named(dataset, name), computed, kind=kind, paper=str(paper))

    more = "The search has not converged: raise likelihood.sweeps."
    spread = fits["log_likelihood"] - fits["second_search"]
    yield test("agreement", float(np.ptp(best.iloc[-1])))(
        measure="The range of their log-likelihoods",
        at_most=ACCURACY,
        reason=more,
        note=f"A second search comes within {ACCURACY} of the best at "
        f"{(spread <= ACCURACY).sum()} of {len(fits)} points, "
        f"and within {spread.max():.4f} at all.",
    )
    peaks = best.max()
    if usual:
        yield test("floor", peaks.max())(
            measure="The highest log-likelihood",
            at_least=_FLOOR[dataset],
            at_most=-sample.resolution,
            note=f"In full it is {peaks.max():.4f}, by class {peaks.idxmax()}.",
            reason=more,
        )
    else:
        yield _skipped(dataset, "floor", "Run at the papers' settings of mnist to check it.")

    # At J = 0 there is one model, so nothing to win.
    apart = best.iloc[:-1]
    winner, lead = (
        apart.idxmax(axis=1),
        apart[FAVOURITE] - apart.drop(columns=FAVOURITE).max(axis=1),
    )
    yield test("class_a_wins", _share(winner == FAVOURITE))(
        measure="The share of the range of H[s] over which A is highest",
        at_least=0.5,
        note=f"{_standings(lead, winner)} Ties counted against or for A give a share from "
        f"{_share(lead > ACCURACY):.3f} to {_share(lead >= -ACCURACY):.3f}.",
    )
    rival = str(peaks.drop(FAVOURITE).idxmax())
    margin = peaks[FAVOURITE] - peaks[rival]
    yield test("class_a_peaks", margin)(
        measure=f"A's peak minus the highest other, {rival}'s",
        at_least=0,
        note=f"A reaches {peaks[FAVOURITE]:.4f} at H[s] = {best[FAVOURITE].idxmax():.2f}, and "
        f"{rival} {peaks[rival]:.4f} at {best[rival].idxmax():.2f}."
        + (f" That is a tie at the search's accuracy, {ACCURACY}." * int(abs(margin) <= ACCURACY)),
    )
    most_relevant = by_class(fits, "relevance").iloc[:-1].idxmax(axis=1)
    yield test("relevance_wins", _share(winner == most_relevant))(
        measure="The share of the range of H[s] over which it does", at_least=0.5
    )


def _named(dataset: str, name: str) -> tuple[str, str]:
    return f"relevance.fig7.{dataset}_{name}", _STATEMENTS[name][0].format(DATASETS[dataset])


def _skipped(dataset: str, name: str, remedy: str) -> Claim:
    _, kind, paper = _STATEMENTS[name]
    return not_run(*_named(dataset, name), kind=kind, remedy=remedy, paper=paper)


def _share(holds: "pd.Series[bool]") -> float:
    """Weigh each resolution by the stretch nearest to it, since they need not be evenly spaced."""
    resolution, flags = holds.index.to_numpy(float), holds.to_numpy(float)
    if len(flags) == 1:
        return float(flags[0])
    return float(np.diff(resolution) @ (flags[1:] + flags[:-1]) / 2 / np.ptp(resolution))


def _standings(lead: "pd.Series[float]", winner: "pd.Series[Any]") -> str:
    """Say where A is ahead, level or behind, by runs of resolutions."""

    def standing(resolution: float) -> str:
        if abs(lead.loc[resolution]) <= ACCURACY:
            return "level"
        return "ahead" if lead.loc[resolution] > 0 else f"behind {winner.loc[resolution]}"

    phrases = []
    for words, group in groupby(lead.index, standing):
        first, *rest = group
        phrases.append(f"{words} at {first:g}" + (f" to {rest[-1]:g}" if rest else ""))
    return f"By H[s], with {ACCURACY} for a tie, A is {'; '.join(phrases)}."
