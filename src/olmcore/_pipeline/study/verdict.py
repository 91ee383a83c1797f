"""In words: which setting of a study won, and whether by more than the spread over seeds."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd

from olmcore._errors import listing
from olmcore._pipeline.study.tables import score_of

_some = partial(listing, separator="; ")


class _Entry(NamedTuple):
    """The final machines of one setting and size."""

    label: str
    n_hidden: int
    score: float
    sd: float

    def __str__(self) -> str:
        return f"{self.label} with {self.n_hidden} hidden unit{'s' * (self.n_hidden > 1)}"


def verdict(final: pd.DataFrame, scored_on: Mapping[str, str]) -> Iterator[str]:
    """Yield paragraphs on the `final` machines.

    Experiments compete only if `scored_on` says the same of them, since the likelihoods of
    different rows do not compare. What has not converged is named, and is not ranked.
    """
    for rows_scored, rows in final.groupby(final["experiment"].map(scored_on)):
        score = score_of(rows)
        ranked = rows.sort_values(score, ascending=False, kind="stable")
        failed, sound = ranked["n_failed"] > 0, ranked["converged"]
        entries, wrong, unsure = (
            [
                _Entry(*cells)
                for cells in ranked.loc[
                    kept, ["label", "n_hidden", score, f"{score}_sd"]
                ].itertuples(index=False)
            ]
            for kept in (sound, failed, ~sound & ~failed)
        )
        if len(entries) > 1:
            yield " ".join(_overall(entries, str(rows_scored), score))
        elif not entries:
            yield f"On {rows_scored} there is no winner."
        elif len(rows) > 1:
            lone = f"only {entries[0]} can be trusted"
            yield f"On {rows_scored}, {lone}, with {entries[0].score:.3f} nats a row."
        if wrong:
            yield f"Left out, since a machine failed its check against the data: {_some(wrong)}."
        if unsure:
            yield f"Left out, since an estimate has not converged: {_some(unsure)}."
        if rows["n_hidden"].nunique() > 1 and (sentences := list(_size_by_size(entries))):
            yield " ".join(sentences)


def _overall(entries: list[_Entry], rows_scored: str, score: str) -> Iterator[str]:
    best = entries[0]
    # Another size of the same setting says nothing of the setting, so it is the last resort.
    rival = next((each for each in entries if each.label != best.label), entries[1])
    kind = "size" if rival.label == best.label else "setting"
    yield f"On {rows_scored}, {best} won, with a log-likelihood of {best.score:.3f} nats a row."
    yield f"It leads the next best {kind}, {rival}, {_margin(best, rival)}."
    if score == "log_likelihood":
        yield "Training rows favour a machine that overfits: set held_out for a fair comparison."


def _size_by_size(entries: list[_Entry]) -> Iterator[str]:
    for n_hidden in sorted({each.n_hidden for each in entries}):
        best, *others = (each for each in entries if each.n_hidden == n_hidden)
        if others:
            yield f"At n = {n_hidden}, {best.label} leads {_margin(best, others[0])}."


def _margin(best: _Entry, rival: _Entry) -> str:
    """Set the lead against the spread, which is the larger of the two standard deviations."""
    lead, spread = best.score - rival.score, max(best.sd, rival.sd)
    if math.isnan(best.sd + rival.sd):
        against = "but one seed gives no spread to judge that by"
    elif lead > spread:
        against = f"which is more than the spread over seeds ({_nats(spread)})"
    else:
        against = f"which is within the spread over seeds ({_nats(spread)}), so it may be chance"
    return f"by {_nats(lead)} nats, {against}"


def _nats(value: float) -> str:
    return f"{value:.3f}" if value >= 0.01 else f"{value:.2g}"
