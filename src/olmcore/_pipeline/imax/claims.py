"""The numbers that the paper on mutual information quotes, and our reference values.

A quoted number is reproduced if ours is within half a unit of its last printed digit.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, not_run, numeric, qualitative, write_claims
from olmcore._pipeline.imax.references import NUMBERS, reference_claims

BIT = math.log(2)
_UNEXPLAINED = "The paper gives no precision for its integrals; the cause is not known."
_REMEDY = "The curve does not show it. Run with the default imax.alphas and imax.precision."


class _Results:
    """Looks numbers up in the tables. One that they do not hold is NaN."""

    def __init__(self, job: Job) -> None:
        self.table = job.read_table("curves")
        self.transitions = job.read_table("transitions")
        self.teachers = job.params["teachers"]

    def curve(self, name: str) -> pd.DataFrame:
        return self.table[(self.table["curve"] == name) & self.table["converged"]]

    def transition(self, name: str, query: str, column: str = "alpha") -> float:
        """Return a value at the last transition of a curve that meets the query."""
        rows = self.transitions[self.transitions["curve"] == name].query(query)
        return float(rows[column].iloc[-1]) if len(rows) else math.nan

    def teacher_bits(self, name: str) -> float:
        """Return I(X1; X2), which is the entropy of the teachers' classes."""
        shares = np.diff([0, *map(NormalDist().cdf, self.teachers[name]), 1])
        return float(-shares @ np.log2(shares))

    def overtaking(self) -> float:
        """Return the last alpha at which agreeing students pass free ones on random data."""
        both = self.curve("three_diagonal").merge(self.curve("three_random"), on="alpha")
        return _last_root(both["alpha"], both["information_x"] - both["information_y"])

    def corner_onset(self) -> float:
        """Return the alpha from which cell (0, 2) of Eq. 19 pays for itself.

        At an optimum g = mu ln(t / r c), and the cell's tail has ln t = g to leading order, so it
        opens at mu = 1. The slope of the curve gives mu = -2 / (alpha^2 dI/dalpha).
        """
        rows = self.curve("three_random").query("threshold_2 < 1e-6 and t_02 < 1e-3")
        if len(rows) < 5:
            return math.nan
        alpha = rows["alpha"].to_numpy()
        slope = np.polynomial.Polynomial.fit(alpha, rows["information"], 3).deriv()
        return _last_root(rows["alpha"], pd.Series(alpha**2 * slope(alpha) + 2))


def run(job: Job) -> None:
    results, exact = _Results(job), job.params["at_paper_settings"]
    claims = [*_quoted(results, exact), *_worded(results), *_beyond(results, exact)]
    if exact:
        claims += reference_claims(results.table)
    else:
        claims = [replace(c, note=f"{c.note} Not at the paper's settings.".strip()) for c in claims]
    write_claims(job.output("claims"), claims)


def _last_root(x: "pd.Series[float]", y: "pd.Series[float]") -> float:
    """Locate the last change of sign, on a parabola through the nearest points."""
    xs, ys = x.to_numpy(), y.to_numpy()
    changes = np.flatnonzero(ys[:-1] * ys[1:] < 0)
    if not changes.size:
        return math.nan
    at = int(changes[-1])
    near = slice(at, at + 3)
    roots = np.polynomial.Polynomial.fit(xs[near], ys[near], len(xs[near]) - 1).roots().real
    return float(roots[np.abs(roots - xs[at : at + 2].mean()).argmin()])


def _number(
    exact: bool, name: str, claim: str, computed: float, reason: str = _UNEXPLAINED
) -> Claim:
    printed, reference, tolerance = NUMBERS[name]
    paper = None if printed is None else float(printed)
    if math.isnan(computed) and not exact:
        return not_run(f"imax.{name}", claim, paper=paper, remedy=_REMEDY)
    digits = len((printed or "").partition(".")[2])
    return numeric(
        f"imax.{name}",
        claim,
        computed,
        paper=paper,
        paper_tolerance=None if printed is None else 0.5 / 10**digits,
        reference=reference,
        tolerance=tolerance,
        at_paper_settings=exact,
        reason=reason if exact else "",
    )


_CAPACITY, _JUMP = "kind == 'capacity'", "kind == 'first order'"
_ONSET = "overlap_before == 0 and overlap_after > 0"


def _quoted(results: _Results, exact: bool) -> Iterator[Claim]:
    at, number = results.transition, partial(_number, exact)
    closing = "threshold_2_before > 1e-7 and threshold_2_after < 1e-6"
    yield number(
        "two_classes.capacity",
        "Capacity for independent views (Fig. 1)",
        at("two_random", _CAPACITY),
    )
    yield number(
        "two_classes.teacher_information",
        "I(X1; X2) in bits at kappa = 1",
        results.teacher_bits("two_kappa_1"),
    )
    yield number(
        "two_classes.jump",
        "Alpha of the jump to the teacher at kappa = 1 (Fig. 1)",
        at("two_kappa_1", _JUMP),
    )
    yield number(
        "two_classes.onset",
        "Alpha from which R > 0 at kappa = 0.5 (Fig. 2)",
        at("two_kappa_05", _ONSET),
    )
    yield number(
        "two_classes.teacher_capacity",
        "Alpha at which I = 1 bit ends at kappa = 0.5 (Fig. 2)",
        at("two_kappa_05", _CAPACITY),
    )
    yield number(
        "three_classes.capacity",
        "Capacity for independent views (Fig. 3)",
        at("three_random", _CAPACITY),
    )
    yield number(
        "three_classes.gap_closes",
        "Alpha at which the two thresholds merge (Fig. 3)",
        at("three_random", closing),
    )
    yield number(
        "three_classes.jump",
        "Alpha of the jump for independent views (Figs. 3, 4)",
        at("three_random", _JUMP),
    )
    yield number(
        "three_classes.threshold_after_jump",
        "The upper threshold just after that jump",
        at("three_random", _JUMP, "threshold_2_after"),
    )
    yield number(
        "three_classes.teacher_information",
        "I(X1; X2) in bits at kappa = ±1.21",
        results.teacher_bits("three_diagonal"),
    )
    yield number(
        "three_classes.agreeing_onset",
        "Alpha above capacity from which agreeing students have R > 0 (Fig. 3)",
        at("three_diagonal", _ONSET),
    )
    yield number(
        "three_classes.agreeing_jump",
        "Alpha at which agreeing students jump to the teacher (Fig. 3)",
        at("three_diagonal", _JUMP),
    )
    yield number(
        "three_classes.corners_open",
        "Alpha from which the table is not diagonal (Fig. 4)",
        results.corner_onset(),
        "The cell grows more slowly than any power at first, and is still below 0.001 at 9.2.",
    )
    random = results.curve("three_random")
    one_bit = _last_root(random["alpha"], random["information"] - BIT)
    yield number(
        "three_classes.agreeing_overtakes",
        "Alpha from which agreeing students exceed the curve of independent views (Fig. 3)",
        results.overtaking(),
        f"That curve falls to 1 bit, about the teacher's information, at {one_bit:.1f}.",
    )


def _worded(results: _Results) -> Iterator[Claim]:
    below = results.curve("two_kappa_05").query("student_overlap < 1")
    last = results.curve("three_random").iloc[-1]
    yield qualitative(
        "imax.two_classes.overlap_not_monotonic",
        "At kappa = 0.5, R rises and falls below capacity (Fig. 2)",
        float((below["overlap"].cummax() - below["overlap"]).max()),
        paper="is not monotonic",
        measure="The largest fall of R",
        at_least=0.01,
    )
    yield qualitative(
        "imax.two_classes.threshold_negative",
        "At kappa = 0.5, the threshold is at first slightly negative",
        float(below["threshold_1"].min()),
        paper="very small negative values",
        measure="Its least value",
        at_least=-0.01,
        at_most=-1e-5,
    )
    yield qualitative(
        "imax.three_classes.cells_converge",
        "For independent views, a and b converge (Fig. 4)",
        float(abs(last["t_00"] - last["t_02"])),
        paper="the values of a and b converge",
        measure=f"Their distance at alpha = {last['alpha']:g}",
        at_most=0.005,
    )


def _beyond(results: _Results, exact: bool) -> Iterator[Claim]:
    for name, words, case in [
        ("three_random", "swapped labels", "independent views"),
        ("three_diagonal", "shifted thresholds", "agreeing students"),
    ]:
        both = results.curve(f"{name}_best").merge(results.curve(name), on="alpha")
        yield qualitative(
            f"imax.beyond_paper.{name}_is_maximal",
            f"The paper's three-class curve for {case} is the maximum of I (Fig. 3)",
            float((both["information_x"] - both["information_y"]).max() / BIT),
            paper="the feasible targets which maximize the mutual information",
            measure="The most that another branch gains, in bits",
            at_most=1e-3,
            reason=f"A branch with {words} is better.",
        )
    if not exact:
        return
    at, number = results.transition, partial(_number, exact)
    yield number(
        "beyond_paper.swapped_capacity",
        "Capacity with swapped labels",
        at("three_random_best", _CAPACITY),
    )
    yield number(
        "beyond_paper.swapped_ends",
        "Alpha up to which swapped labels beat Eq. 19",
        at("three_random_best", _JUMP),
    )
    yield number(
        "beyond_paper.shifted_ends",
        "Alpha to which shifted thresholds delay the jump",
        at("three_diagonal_best", _JUMP),
    )
