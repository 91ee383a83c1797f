"""Whether the layer of best trade-off is the nearest to Zipf's law, and generates best."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, qualitative, read_as, write_claims

ZIPF_EXPONENT = 2

_beyond = partial(qualitative, kind="trained", source="beyond")
_READINGS = {
    "deep.cut.tradeoff_is_zipf": {"undecided": "the verdict flips between runs."},
    "deep.cut.tradeoff_generates_best": {"undecided": "the verdict flips between seeds."},
    "deep.sampled.tradeoff_generates_best": {"undecided": "the verdict flips between seeds."},
}


def run(job: Job) -> None:
    layers, generation = map(job.read_table, ("layers", "generation"))
    write_claims(job.output("claims"), read_as(judge(layers, generation), _READINGS))


def best_tradeoff(layers: pd.DataFrame) -> Any:
    """Return the row with the largest H[s] + H[k]."""
    return layers.iloc[int((layers["resolution"] + layers["relevance"]).argmax())]


def judge(layers: pd.DataFrame, generation: pd.DataFrame) -> Iterator[Claim]:
    """Yield both claims for each kind of state."""
    for states, rows in layers.groupby("states"):
        best = best_tradeoff(rows)
        yield _zipf(str(states), rows, best)
        yield _generates(str(states), generation, best)


def _zipf(states: str, layers: pd.DataFrame, best: Any) -> Claim:
    id = f"deep.{states}.tradeoff_is_zipf"
    claim = f"The layer of best trade-off is the nearest to Zipf's law, with {states} states"
    misses = (layers["exponent"] - ZIPF_EXPONENT).abs()
    if misses.isna().all():
        remedy = "No layer has enough frequencies to fit. Raise mnist.n_images."
        return not_run(id, claim, kind="trained", source="beyond", remedy=remedy)
    nearest: Any = layers.iloc[int(misses.argmin())]
    return _beyond(
        id,
        claim,
        abs(int(nearest["layer"] - best["layer"])),
        paper="not stated: Song, Marsili and Jo report it",
        measure="The layers between it and the one whose exponent of m_k is nearest to 2",
        at_most=0,
        note=f"The best trade-off has {best['n_hidden']} units and exponent {best['exponent']:.2f};"
        f" the nearest, {nearest['n_hidden']} and {nearest['exponent']:.2f}.",
    )


def _generates(states: str, generation: pd.DataFrame, best: Any) -> Claim:
    id = f"deep.{states}.tradeoff_generates_best"
    claim = f"The layer of best trade-off generates best, with {states} states"
    settled = generation[generation["converged"]].set_index("layer")
    if best["layer"] not in settled.index:
        remedy = "That layer's chains have not converged. Raise deep.widest_settled."
        return not_run(id, claim, kind="trained", source="beyond", remedy=remedy)
    own: Any = settled.loc[best["layer"]]
    lowest: Any = settled.iloc[int(settled["distance"].argmin())]
    margins = 2 * np.hypot(settled["distance_error"], own["distance_error"])
    leads = own["distance"] - settled["distance"]
    tied, unsettled = (
        ", ".join(map(str, rows["n_hidden"]))
        for rows in (settled[leads.abs() <= margins], generation[~generation["converged"]])
    )
    return _beyond(
        id,
        claim,
        int((leads > margins).sum()),
        paper="not stated: Song, Marsili and Jo report it",
        measure="The layers whose energy distance from real digits is two standard errors lower",
        at_most=0,
        note=f"It is {own['distance']:.3f} with {own['n_hidden']} units, and lowest with "
        f"{lowest['n_hidden']}, at {lowest['distance']:.3f}. Within its error are: {tied}."
        + (f" Layers whose chains did not converge are left out: {unsettled}." * bool(unsettled)),
    )
