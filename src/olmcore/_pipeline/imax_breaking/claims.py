"""Step: what the paper expects of replica symmetry breaking, and our reference values."""

import math
from collections.abc import Iterator

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, numeric, qualitative, write_claims

BIT = math.log(2)
NATURE = "the nature of the phase transitions are described correctly by the present theory"
# The change of R from which `learning_curve` calls a transition first order.
JUMP = 0.08
# The information in bits of two classes on independent views, by alpha.
REFERENCES = {9.815: 0.8586, 14.607: 0.6157}
_REMEDY = "Only a fine curve tells a jump from a steep rise. Run with the default imax_breaking."


def run(job: Job) -> None:
    curves, transitions, capacities = map(job.read_table, ("curves", "transitions", "capacities"))
    claims = [
        *_capacities(capacities.set_index("curve")),
        *_natures(curves, transitions, job.params["at_paper_settings"]),
        *_references(curves),
    ]
    write_claims(job.output("claims"), claims)


def _capacities(table: pd.DataFrame) -> Iterator[Claim]:
    after, before = table["one_step"].to_dict(), table["symmetric"].to_dict()
    yield numeric(
        "imax.one_step.capacity",
        "Capacity of two classes on independent views, with one step of breaking",
        after["two_random"],
        reference=8.068,
        tolerance=1e-3,
    )
    for id, name, classes in [
        ("capacity_falls", "two_random", "two classes"),
        ("three_classes_fall", "three_random", "three classes"),
    ]:
        yield qualitative(
            f"imax.one_step.{id}",
            f"One step of breaking lowers the capacity of {classes} by about a quarter",
            100 * (1 - after[name] / before[name]),
            paper="the critical capacity is in fact some 25% smaller",
            measure=f"The fall from {before[name]:.3f} to {after[name]:.3f}, in percent",
            at_least=20,
            at_most=30,
            source="paper" if name == "two_random" else "beyond",
        )
    yield qualitative(
        "imax.one_step.swapped_labels",
        "After breaking, swapped labels still raise the capacity of three classes",
        after["three_random_best"] / after["three_random"],
        paper="",
        measure=f"The ratio of {after['three_random_best']:.3f} to the paper's pairing's",
        at_least=1.01,
        source="beyond",
    )


def _natures(curves: pd.DataFrame, transitions: pd.DataFrame, exact: bool) -> Iterator[Claim]:
    for id, name, claim, jumps in [
        (
            "jump_remains",
            "two_kappa_1",
            "At kappa = 1, R still jumps to the teacher (Fig. 1)",
            True,
        ),
        ("no_jump_remains", "two_kappa_05", "At kappa = 0.5, R still has no jump (Fig. 2)", False),
    ]:
        rows = curves[(curves["curve"] == name) & (curves["branch"] != "below capacity")]
        if not (exact and rows["converged"].all()):
            yield not_run(f"imax.one_step.{id}", claim, paper=NATURE, remedy=_REMEDY)
            continue
        found = transitions[(transitions["curve"] == name) & (transitions["kind"] == "first order")]
        yield qualitative(
            f"imax.one_step.{id}",
            claim,
            max((found["overlap_after"] - found["overlap_before"]).abs(), default=0.0),
            paper=NATURE,
            measure="The largest jump of R above the capacity",
            at_least=JUMP if jumps else None,
            at_most=None if jumps else JUMP,
            reason="R rises without a jump." if jumps else "",
            note=f"At the capacity, R is {rows['overlap'].iloc[0]:.2f}.",
        )


def _references(curves: pd.DataFrame) -> Iterator[Claim]:
    bits = (
        curves[curves["curve"] == "two_random"].set_index("alpha")["information"] / BIT
    ).to_dict()
    for alpha in sorted(REFERENCES.keys() & bits.keys()):
        yield numeric(
            f"imax.one_step.information_at_{alpha:.0f}",
            f"I in bits on independent views at alpha = {alpha}, with one step of breaking",
            bits[alpha],
            reference=REFERENCES[alpha],
            tolerance=1e-4,
        )
