"""What section 4 of the relevance paper says about RBMs.

Each limit is a reading of the paper's words, which give no numbers. None is fitted to a result.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, qualitative, read_as, write_claims
from olmcore._pipeline.tidy import (
    RUN,
    by_size,
    last_snapshot,
    of_experiments,
    share_of_bound,
    size_or_largest,
)
from olmcore.measures._ideal import ideal_relevance

# A steady trend: this rank correlation with the epoch, or more.
STEADY = 0.9
# The least change of H[s], in nats, that counts as a phase of compression or expansion.
SWING = 0.1

_READINGS = {
    "relevance.rbm.precision_drops_out": {"undecided": "the verdict flips between seeds."},
    "relevance.rbm.conditional_entropy_falls": {"undecided": "the verdict flips between seeds."},
    "relevance.rbm.near_maximum": {"undecided": "the verdict flips between seeds."},
    "relevance.rbm.cycles": {"note": "This test was amended after a first result was seen."},
}


def run(job: Job) -> None:
    """Judge the claims about whichever of the paper's two experiments the tables hold."""
    spectra, samples = job.read_table("spectra"), job.read_table("samples")
    claims = []
    if spectra["experiment"].eq("cd").any():
        main = spectra[spectra["delta"] == job.params["delta"]]
        levels = of_experiments(job.read_table("levels"), "cd")
        size = size_or_largest(levels, job.params["size"])
        claims += [
            spectrum_broadens(of_experiments(main, "cd")),
            learning_cycles(of_experiments(main, "cd", *job.params["rates"])),
            precision_drops_out(of_experiments(spectra, "cd")),
            below_ideal_limit(of_experiments(main, "cd")),
            clamped_follows(by_size(levels)[size]),
        ]
    if samples["experiment"].eq("pcd").any():
        samples = of_experiments(samples, "pcd")
        claims += [near_maximum(samples), conditional_entropy_falls(samples)]
    if not job.params["at_paper_settings"]:
        claims = [replace(c, note=f"{c.note} Not at the paper's settings.") for c in claims]
    write_claims(job.output("claims"), read_as(claims, _READINGS))


def spectrum_broadens(spectra: pd.DataFrame) -> Claim:
    """Test that the range of energies grows steadily in every run."""
    spectra = spectra.assign(width=spectra["max_energy"] - spectra["min_energy"])
    final = last_snapshot(spectra)["width"]
    return _steady_trend(
        "relevance.rbm.spectrum_broadens",
        "The spectrum of energies broadens during training (Fig. 9)",
        spectra,
        "width",
        rising=True,
        paper="expands more and more",
        quantity="the range of energies",
        note=f"The final range is {_span(final, '.0f')} nats.",
    )


def conditional_entropy_falls(samples: pd.DataFrame) -> Claim:
    """Test that H[s|x] falls steadily in every run."""
    runs = samples.groupby(RUN)["conditional_entropy"]
    return _steady_trend(
        "relevance.rbm.conditional_entropy_falls",
        "H[s|x] falls during training (section 4.2)",
        samples,
        "conditional_entropy",
        rising=False,
        paper="decreases in all cases",
        quantity="H[s|x]",
        note=f"It is {_span(runs.first())} nats at the first snapshot, and "
        f"{_span(runs.last())} at the last.",
    )


def learning_cycles(spectra: pd.DataFrame) -> Claim:
    """Test that the largest machine goes through at least two cycles."""
    # A machine compressed to where the limit has no solution is as far from it as can be.
    counts = (
        spectra.assign(gap=-_excess(spectra).fillna(-math.inf))
        .groupby([*RUN, "learning_rate"])[["resolution", "gap"]]
        .apply(lambda rows: count_cycles(rows["resolution"].tolist(), rows["gap"].tolist()))
        .rename("cycles")
        .reset_index()
    )
    main = counts[counts["experiment"] == "cd"]
    typical = main[main["n_hidden"] == main["n_hidden"].max()]
    size, rate = typical["n_hidden"].iloc[0], typical["learning_rate"].iloc[0]
    note = (
        "A cycle is a fall of H[s] and then a rise towards the ideal limit, "
        f"each of {SWING} nats or more."
    )
    others = counts[counts["experiment"] != "cd"]
    if len(others):
        compared = counts[counts["n_hidden"] == others["n_hidden"].max()]
        by_rate = compared.groupby("learning_rate")["cycles"].median()
        listed = ", ".join(f"{count:g} at rate {each:g}" for each, count in by_rate.items())
        note += f" Cycles at n = {others['n_hidden'].max()}: {listed}."
    return qualitative(
        "relevance.rbm.cycles",
        "Learning goes in cycles of compression and expansion (Fig. 8)",
        float(typical["cycles"].median()),
        kind="trained",
        paper="occurs in cycles",
        measure=f"The number of cycles at n = {size} and learning rate {rate:g}",
        at_least=2,
        reason="The paper does not give its learning rate.",
        note=note,
    )


def count_cycles(resolution: Sequence[float], gap: Sequence[float]) -> int:
    """Count the falls of H[s] that are followed by a rise over which `gap` shrinks.

    `gap` is the distance below the ideal limit. Changes smaller than `SWING` are not phases.
    """
    turns = [0]  # Alternately the highest and the lowest point of each phase.
    for index, value in enumerate(resolution):
        onward = (value - resolution[turns[-1]]) * (1 if len(turns) % 2 else -1)
        if onward > 0:
            turns[-1] = index
        elif onward <= -SWING:
            turns.append(index)
    return sum(gap[high] < gap[low] for low, high in zip(turns[1::2], turns[2::2], strict=False))


def precision_drops_out(spectra: pd.DataFrame) -> Claim:
    """Test that H_Delta[E] + ln Delta moves by at most a tenth as much as ln Delta does."""
    name = "relevance.rbm.precision_drops_out"
    claim = "H_Δ[E] + ln Δ is flat for Δ from 0.1 to 1 (section 4.1)"
    paper = "nearly constant"
    final = last_snapshot(spectra[spectra["delta"].between(0.1, 1)])
    if not {0.1, 1} <= set(final["delta"]):
        remedy = "Put 0.1 and 1 in rbm.deltas."
        return not_run(name, claim, kind="trained", paper=paper, remedy=remedy)
    runs = final.assign(entropy=final["relevance"] + np.log(final["delta"])).groupby(RUN)["entropy"]
    ranges = (runs.max() - runs.min()).groupby("n_hidden").max()
    listed = ", ".join(f"{value:.2f} (n = {n})" for n, value in ranges.items())
    return qualitative(
        name,
        claim,
        ranges.max(),
        kind="trained",
        paper=paper,
        measure="Its widest range over Δ in any trained machine, in nats",
        at_most=round(math.log(10) / 10, 2),
        reason="A small machine has too few likely states to fill narrow bins.",
        note=f"By size: {listed}.",
    )


def below_ideal_limit(spectra: pd.DataFrame) -> Claim:
    """Test that no snapshot's H_Delta[E] + ln Delta exceeds the ideal h[E] at its H[s]."""
    name = "relevance.rbm.below_ideal_limit"
    claim = "Trajectories stay below the ideal limit (Fig. 8)"
    paper = "the ideal limit is maximal"
    # Eq. 47 needs p(E) to spread over several bins, which it does not in an untrained machine.
    excess = _excess(spectra[spectra["relevance"] >= 1]).dropna()
    if excess.empty:
        remedy = "No spectrum spreads over several bins yet. Train for more epochs."
        return not_run(name, claim, kind="trained", paper=paper, remedy=remedy)
    above = spectra["epoch"][excess.index[excess > 0]]
    latest = f", the latest at epoch {above.max():.3g}" if len(above) else ""
    return qualitative(
        name,
        claim,
        excess.max(),
        kind="trained",
        paper=paper,
        measure="The greatest excess of h[E] over the limit, in nats",
        at_most=0,
        reason="The limit is the best spectrum of one shape, not a bound: near H[s] = n ln 2 a "
        "bell-shaped spectrum beats it by up to ln(2π/e)/2 = 0.42 nats.",
        note=f"Above it: {len(above)} of {len(excess)} snapshots{latest}. Left out: "
        f"{len(spectra) - len(excess)} too narrow for the bins (H_Δ[E] < 1) or with no limit.",
    )


def clamped_follows(levels: pd.DataFrame) -> Claim:
    """Test that N(E) and p(E) end up sharing three quarters of their mass."""
    final = last_snapshot(levels)
    data = final["clamped"] / final.groupby(RUN)["clamped"].transform("sum")
    sums = (
        final.assign(
            overlap=np.minimum(data, final["probability"]),
            data_mean=data * final["energy"],
            model_mean=final["probability"] * final["energy"],
        )
        .groupby(RUN)[["overlap", "data_mean", "model_mean"]]
        .sum()
        .median()
    )
    return qualitative(
        "relevance.rbm.clamped_follows",
        "The data's energies N(E) come to follow p(E) (Fig. 9)",
        sums["overlap"],
        kind="trained",
        paper="converges to a similar shape",
        measure=f"The share of mass that they have in common at n = {final['n_hidden'].iloc[0]}",
        at_least=0.75,
        note=f"The mean energy is {sums['data_mean']:.2f} nats for the data and "
        f"{sums['model_mean']:.2f} for the machine.",
    )


def near_maximum(samples: pd.DataFrame) -> Claim:
    """Test that every trained machine's H[k] is within a tenth of the rigorous bound."""
    name = "relevance.rbm.near_maximum"
    claim = "Sampled relevance approaches the maximum (Fig. 10)"
    paper = "close to the theoretical curve"
    final = last_snapshot(samples)
    final = final.assign(share=share_of_bound(final), null=share_of_bound(final, "null_"))
    usable = final["converged"] & final["share"].notna()
    if not usable.any():
        remedy = "No converged sample has a repeated state. Raise the samples, or add a small size."
        return not_run(name, claim, kind="trained", paper=paper, remedy=remedy)
    kept = final[usable]
    note = (
        f"Trained machines reach {_span(kept['share'], '.1%')} of it. The null, the same units "
        f"made independent, reaches {_span(kept['null'], '.1%')} of its own bound, and is at least "
        f"as near in {(kept['null'] >= kept['share']).sum()} of the "
        f"{kept['null'].count()} runs in which it repeats a state."
    )
    if not usable.all():
        sizes = ", ".join(map(str, by_size(final[~usable])))
        note += f" Left out as not converged or without repeats: n = {sizes}."
    return qualitative(
        name,
        claim,
        kept["share"].min(),
        kind="trained",
        paper=paper,
        measure="The lowest final H[k] as a share of the rigorous bound",
        at_least=0.9,
        note=note,
    )


def _steady_trend(
    name: str,
    claim: str,
    table: pd.DataFrame,
    column: str,
    *,
    rising: bool,
    paper: str,
    quantity: str,
    note: str,
) -> Claim:
    if table.groupby(RUN).size().min() < 3:
        remedy = "A trend needs at least three snapshots; raise snapshots in the config."
        return not_run(name, claim, kind="trained", paper=paper, remedy=remedy)
    trends = [
        rows[["epoch", column]].corr("spearman").fillna(0).to_numpy()[0, 1]
        for _, rows in table.groupby(RUN)
    ]
    return qualitative(
        name,
        claim,
        min(trends) if rising else max(trends),
        kind="trained",
        paper=paper,
        measure=f"The weakest rank correlation of {quantity} with the epoch in {len(trends)} runs",
        at_least=STEADY if rising else None,
        at_most=None if rising else -STEADY,
        note=note,
    )


def _excess(spectra: pd.DataFrame) -> "pd.Series[float]":
    """Return how far each snapshot's h[E] lies above the ideal limit; NaN where there is none."""
    excess = spectra["relevance"] + np.log(spectra["delta"])
    for n, rows in by_size(spectra).items():
        excess[rows.index] -= ideal_relevance(rows["resolution"].to_numpy(), n * math.log(2))
    return excess


def _span(values: Iterable[float], style: str = ".3g") -> str:
    finite = sorted(value for value in values if math.isfinite(value))
    ends = dict.fromkeys(format(value, style) for value in finite[:1] + finite[-1:])
    return " to ".join(ends) or "an undefined part"
