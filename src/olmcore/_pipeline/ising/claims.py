"""Step: the claims of section 3.3 of the relevance paper, about large Ising architectures."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, numeric, qualitative, read_as, write_claims
from olmcore._pipeline.ising.scaling import (
    extrapolate,
    local_slopes,
    of_series,
    read_rescaled,
    slope_error,
)
from olmcore._pipeline.tidy import by_size

# How near an extrapolated h_E must come to the paper's limit. The glass's sizes are far smaller.
_LIMIT_TOLERANCE = 0.05
_GLASS_TOLERANCE = 0.1

# (series, n, ell): levels and highest h_E, computed independently of olmcore.
_REFERENCES = {
    ("ferromagnet", 101, 0): (None, 0.79553),
    ("ferromagnet", 1001, 0): (None, 0.79250),
    ("ferromagnet", 20001, 0): (None, 0.78283),
    ("star_scan", 256, 0): (129, 0.79640),
    ("star_scan", 256, 2): (384, 0.98472),
    ("star_scan", 256, 128): (8384, 1.39329),
    ("star_scan", 257, 86): (None, 1.35971),
    ("recursive_one", 32, 1): (257, 1.39880),
    ("recursive_one", 128, 1): (4097, 1.48790),
    ("recursive_one", 256, 1): (16385, 1.50707),
    ("recursive_half", 32, 16): (255, 1.50179),
    ("recursive_half", 128, 64): (4095, 1.57297),
    ("recursive_half", 256, 128): (16383, 1.58115),
}
_PEAK_COUPLINGS = {101: 1.1050, 1001: 1.0379, 20001: 1.0088}
_PRINTED_STAR_LEVELS = {0: 129, 2: 385, 128: 8511}

_READINGS = {
    "relevance.ferromagnet.peak_falls": {"difference": "detail"},
    "relevance.star.*_symmetry": {"difference": "detail"},
    "relevance.star.peak_limit": {"difference": "too small to tell"},
    "relevance.spin_glass.limit_*": {"difference": "too small to tell"},
    # These fail only at the ends of their ranges, or with the other meaning of l.
    "relevance.*.ground_state": {"difference": "detail"},
    "relevance.star.components": {"difference": "detail"},
    "relevance.recursive.n_models": {"difference": "detail"},
}


def run(job: Job) -> None:
    peaks, probes = read_rescaled(job.input("peaks")), read_rescaled(job.input("probes"))
    structure = job.read_table("structure")
    claims = [
        *references(peaks),
        *ferromagnet(of_series(peaks, "ferromagnet"), of_series(probes, "ferromagnet")),
        *star(peaks, of_series(probes, "star")),
        *recursive(peaks, job.read_table("levels")),
        *ground_states(structure),
        *rewiring(structure),
        *spin_glass(read_rescaled(job.input("glass"))),
        *large_spin_glass(read_rescaled(job.input("large_glass")), job.params["full_glass"]),
    ]
    write_claims(job.output("claims"), read_as(claims, _READINGS))


def references(peaks: pd.DataFrame) -> Iterator[Claim]:
    """Check each reference machine that the run has. Its values hold whatever else is set."""
    for row in peaks.to_dict("records"):
        series, n, ell = row["series"], row["n_spins"], row["ell"]
        if (series, n, ell) not in _REFERENCES:
            continue
        n_levels, highest = _REFERENCES[series, n, ell]
        family = series.partition("_")[0]
        name = f"n = {n}" + ("" if family == "ferromagnet" else f", l = {ell}")
        key = f"relevance.{family}.n{n}" + ("" if family == "ferromagnet" else f"_l{ell}")
        yield numeric(
            f"{key}_peak", f"Highest h_E for {name}", row["h_e"], reference=highest, tolerance=1e-5
        )
        if family == "ferromagnet":
            yield numeric(
                f"{key}_coupling",
                f"J n at the peak for {name}",
                row["coupling"] * n,
                reference=_PEAK_COUPLINGS[n],
                tolerance=1e-3,
            )
        if n_levels is not None:
            yield numeric(
                f"{key}_levels",
                f"Energy levels for {name}",
                row["n_levels"],
                paper=_PRINTED_STAR_LEVELS[ell] if family == "star" else None,
                reference=n_levels,
                tolerance=0,
                reason="This counts the distinct values of Eq. 21, with k and q from 0.",
            )


def ferromagnet(peaks: pd.DataFrame, probes: pd.DataFrame) -> Iterator[Claim]:
    """Judge Eq. 20 and the account of Figure 3."""
    for name, scaled, limit in [
        ("free", 0, 0.5),
        ("disordered", 0.5, 0.5),
        ("critical", 1, 0.75),
        ("ordered", 2, 0.5),
    ]:
        rows = probes[probes["probe"] == scaled]
        yield _limit(f"ferromagnet.limit_{name}", f"h_E at J n = {scaled}", rows, limit)
    yield qualitative(
        "relevance.ferromagnet.peak_moves",
        "The peak moves towards h_s = 1 as n grows",
        peaks["h_s"].diff().min(),
        paper="the maximum shifts to values of h_s closer and closer to one",
        measure="Least rise of the peak's h_s from one size to the next",
        at_least=0,
    )
    yield qualitative(
        "relevance.ferromagnet.peak_falls",
        "The highest h_E falls as n grows",
        peaks["h_e"].diff().max(),
        paper="its value slowly decreases towards a finite limit",
        measure="Largest change from one size to the next",
        at_most=0,
        reason=f"It is highest at n = {_best(peaks)['n_spins']}.",
    )


def star(peaks: pd.DataFrame, probes: pd.DataFrame) -> Iterator[Claim]:
    """Judge section 3.3.2."""
    for n, rows in by_size(of_series(peaks, "star_scan"), "n_spins").items():
        # For even n the gauge symmetry makes n/2 - 1 and n/2 one model.
        best = int(_best(rows)["ell"])
        best = n // 2 if best == n - 1 - n // 2 else best
        yield numeric(
            f"relevance.star.n{n}_best_l",
            f"For n = {n} the peak is highest at l = " + ("about n/3" if n % 2 else "n/2"),
            best,
            paper=round(n / 3) if n % 2 else n // 2,
            paper_tolerance=round(0.02 * n) if n % 2 else 0,
            reference={256: 128, 257: 86}.get(n),
            tolerance=0,
        )
        if n % 2:
            # The mirror image of l = (n + 1)/2 is (n - 3)/2, where the paper's would be (n - 1)/2.
            yield qualitative(
                f"relevance.star.n{n}_symmetry",
                f"For n = {n}, l and n - l are one model",
                float(np.ptp(rows.nlargest(2, "ell")["h_e"].to_numpy())),
                paper="the symmetry for l -> n - l",
                measure="Difference between the highest h_E at l = (n - 1)/2 and at (n + 1)/2",
                at_most=1e-9,
                reason="The hub has n - 1 links, so flipping it maps l to n - 1 - l.",
            )
    yield _limit("star.peak_limit", "The highest h_E for l = n/2", of_series(peaks, "star"), 1.25)
    yield _limit("star.fixed_limit", "h_E at h_s = 0.5", probes[probes["probe"] == 0.5], 1)


def recursive(peaks: pd.DataFrame, levels: pd.DataFrame) -> Iterator[Claim]:
    """Judge the account of Figure 6."""
    both = [of_series(peaks, series) for series in ("recursive_one", "recursive_half")]
    last = both[0].nlargest(2, "n_spins")
    exponents = [
        np.polyfit(np.log(last["n_spins"]), np.log(rows.nlargest(2, "n_spins")["n_levels"]), 1)[0]
        for rows in both
    ]
    yield numeric(
        "relevance.recursive.levels_grow",
        "The number of levels grows as this power of n",
        float(max(exponents, key=lambda exponent: abs(exponent - 2))),
        paper=2,
        tolerance=_LIMIT_TOLERANCE,
        note="Between the two largest sizes, for whichever l is further off.",
    )
    columns = [
        rows[name].to_numpy() * np.array([[1], [sign]])
        for rows in by_size(of_series(levels, "recursive_one"), "n_spins").values()
        for name, sign in (("energy", -1), ("log_degeneracy", 1))
    ]
    yield qualitative(
        "relevance.recursive.symmetric",
        "For l = 1, W(E) is symmetric",
        max(float(np.abs(plain - mirror[::-1]).max()) for plain, mirror in columns),
        paper="W(E) = W(-E)",
        measure="Largest mismatch of E or ln W between a level and its mirror image",
        at_most=1e-9,
    )
    yield qualitative(
        "relevance.recursive.peak_rises",
        "The highest h_E rises with n, for l = 1 and l = n/2",
        min(rows["h_e"].diff().min() for rows in both),
        paper="h_E increases monotonically with n",
        measure="Least change from one size to the next",
        at_least=0,
    )
    others = peaks[peaks["series"].isin(["ferromagnet", "star", "star_scan"])]
    yield qualitative(
        "relevance.recursive.highest",
        "The recursive model is more relevant than the star and the ferromagnet",
        min(rows["h_e"].iloc[-1] for rows in both) - others["h_e"].max(),
        paper="higher than that achieved with the other architectures",
        measure="Lead of the lower of its two largest machines over the best of those, in h_E",
        at_least=0,
    )


def ground_states(structure: pd.DataFrame) -> Iterator[Claim]:
    """Judge where the aligned state is a ground state."""
    for family in ("star", "recursive"):
        rows = structure[structure["family"] == family]
        aligned = rows["ground_energy"] == rows["aligned_energy"]
        yield _for_all(
            f"{family}.ground_state",
            "The ground state is ferromagnetic for every l up to n/2",
            rows,
            aligned,
            paper="the ground state is the ferromagnetic one, for l <= n/2",
        )


def rewiring(structure: pd.DataFrame) -> Iterator[Claim]:
    """Judge how each family's relabellings connect when one end of one negative link moves."""
    rows = structure[structure["family"] == "star"]
    yield _for_all(
        "star.components",
        "Star models fall into n connected sets under rewiring",
        rows,
        rows["n_components"] == rows["n_spins"],
        paper="decomposed into n subsets, each of which is connected",
    )
    rows = structure[structure["family"] == "recursive"]
    yield _for_all(
        "recursive.components",
        "Recursive models form one connected set under rewiring",
        rows,
        rows["n_components"] == 1,
        paper="forms a single connected component",
    )
    yield _for_all(
        "recursive.n_models",
        "There are n!/(n - l)! recursive models",
        rows,
        rows["n_models"] == list(map(math.perm, rows["n_spins"], rows["ell"])),
        paper="n!/(n - l)! possible models",
    )


def spin_glass(table: pd.DataFrame) -> Iterator[Claim]:
    """Judge the conjecture of section 3.3.1, on either side of the critical point c = 1."""
    yield from _glass_limits(table, "limit", reason="Sizes this small cannot refute a limit.")
    yield qualitative(
        "relevance.spin_glass.bound",
        "The spin glass has h_E of at most 3/2",
        table["h_e"].max(),
        kind="trained",
        paper="we expect that h_E <= 3/2",
        measure="Highest mean h_E at any size and coupling",
        at_most=1.5,
    )


def large_spin_glass(table: pd.DataFrame, is_full: bool) -> Iterator[Claim]:
    """Judge the conjecture again at estimated sizes, and the estimate by its drift and bias."""
    yield from _glass_limits(table, "large", sizes=", at sizes past enumeration")
    judged = table[table["scaled_coupling"].isin([0.5, 1, 2])]
    yield qualitative(
        "relevance.spin_glass.settled",
        "The estimated H[E] of the spin glass has settled",
        judged["drift"].abs().max(),
        kind="trained",
        source="beyond",
        paper="",
        measure="Largest change in a mean H[E] at c = 0.5, 1 or 2 when the sweeps are doubled",
        at_most=0.02,
        reason="Raise ising.large_glass_sweeps.",
    )
    key, claim = "relevance.spin_glass.estimate", "The estimated H[E] agrees with enumeration"
    if judged["bias"].isna().all():
        remedy = "Add a size of at most 28 to ising.large_glass."
        yield not_run(key, claim, kind="trained", remedy=remedy, source="check")
        return
    yield numeric(
        key,
        claim,
        judged["bias"].abs().max(),
        kind="trained",
        reference=0,
        tolerance=0.01,
        at_paper_settings=is_full,
        note="The largest mean difference in nats, for the same machines at c = 0.5, 1 and 2.",
    )


def _glass_limits(
    table: pd.DataFrame, key: str, sizes: str = "", reason: str = ""
) -> Iterator[Claim]:
    for name, scaled in (("disordered", 0.5), ("glassy", 2)):
        rows = table[table["scaled_coupling"] == scaled]
        yield numeric(
            f"relevance.spin_glass.{key}_{name}",
            f"h_E at J = {scaled}/sqrt(n) tends to 1{sizes}",
            extrapolate(rows)[0],
            kind="trained",
            paper=1,
            tolerance=_GLASS_TOLERANCE,
            reason=reason,
            note=f"{_method(rows)} Its standard error is {slope_error(rows):.3f}.",
        )


def _best(peaks: pd.DataFrame) -> "pd.Series[Any]":
    return peaks.iloc[int(peaks["h_e"].argmax())]


def _method(rows: pd.DataFrame) -> str:
    sizes = ", ".join(map(str, rows["n_spins"].nlargest(3).iloc[::-1]))
    return f"The slope of H[E] against ln n, at n = {sizes}."


def _limit(key: str, subject: str, rows: pd.DataFrame, limit: float) -> Claim:
    claim = f"{subject} tends to {limit:g}"
    if len(rows) < 2:
        remedy = "Give this family two larger sizes in the config section ising."
        return not_run(f"relevance.{key}", claim, remedy=remedy, paper=limit)
    slopes = local_slopes(rows).tail(4)
    return numeric(
        f"relevance.{key}",
        claim,
        extrapolate(rows)[0],
        paper=limit,
        tolerance=_LIMIT_TOLERANCE,
        reason="A line through finite sizes cannot refute a limit: from size to size the slope "
        f"goes {', '.join(f'{x:.3f}' for x in slopes)}.",
        note=_method(rows),
    )


def _for_all(
    key: str, claim: str, rows: pd.DataFrame, holds: "pd.Series[bool]", paper: str
) -> Claim:
    """Judge a statement on the paper's range, 1 <= l <= n/2, and say where it does hold."""
    tested = rows["ell"] <= rows["n_spins"] // 2
    places = [
        f"n = {n}: {', '.join(map(str, part['ell']))}"
        for n, part in by_size(rows[holds], "n_spins").items()
    ]
    return qualitative(
        f"relevance.{key}",
        claim,
        int((tested & ~holds).sum()),
        paper=paper,
        measure=f"Exceptions among {tested.sum()} small machines with l up to n/2",
        at_most=0,
        reason=f"Of l = 1 to n - 2, it holds for {'; '.join(places) or 'none'}.",
    )
