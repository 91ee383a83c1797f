"""Fail if a run's numbers are not those that the docs publish."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from scipy.special import stdtrit

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.data.votes_state import read_remedy
from olmcore._pipeline.report.numbers import (
    Number,
    exact_margin,
    of_claims,
    of_tables,
    read_numbers,
    solver_margin,
)
from olmcore._pipeline.report.spread import Spread, read_spreads
from olmcore._storage.atomic import write_text

# The chance that a right run fails, over all its trained numbers, if they are normal.
FALSE_ALARM = 0.01

_VOTES = "ussc"
_LARGEST_LOG = 700.0


def run(job: Job) -> None:
    """Write what was compared and what was skipped, provided that nothing has drifted."""
    if not job.params["at_paper_settings"]:
        raise InputError("docs/ shows results at the papers' settings only. Run at those.")
    docs: dict[str, Path] = {path.stem: path for path in job.inputs.get("published", [])}
    if not {"claims", "numbers"} <= docs.keys():
        raise InputError("docs/ lacks claims.csv or numbers.csv. Build the docs target.")
    published = of_claims(read_claims([docs["claims"]])) + read_numbers(docs["numbers"])
    fresh = of_claims(read_claims(job.inputs["claims"])) + of_tables(job.inputs["tables"])
    spreads = read_spreads(docs["spread"]) if "spread" in docs else {}

    skipped = [f"the rows of the optional target {name}" for name in job.params["optional"]]
    if read_remedy(job.input("votes")):
        skipped += [f"{n.name}, without the votes" for n in published if _VOTES in n.name]
        published, fresh = ([n for n in ns if _VOTES not in n.name] for ns in (published, fresh))
    if drifted := drifts(published, fresh, spreads):
        lead = "docs/ and this run disagree. If the change is meant, build the docs target."
        raise InputError("\n  ".join([lead, *drifted]))
    n_exact = sum(number.kind == "exact" for number in published)
    lines = [f"exact numbers met: {n_exact}", f"trained numbers met: {len(published) - n_exact}"]
    write_text(job.output("summary"), "\n".join([*lines, *(f"skipped: {s}" for s in skipped), ""]))


def drifts(
    published: Sequence[Number], fresh: Sequence[Number], spreads: Mapping[str, Spread]
) -> list[str]:
    """Return a line for each number that has drifted, has gone, or is not published."""
    now = {number.name: number for number in fresh}
    n_trained = sum(number.kind == "trained" for number in published)
    faults: dict[str, str | None] = dict.fromkeys(now, "is not published")
    for old in published:
        if old.name in now:
            faults[old.name] = _fault(old, now[old.name], spreads.get(old.name), n_trained)
        else:
            faults[old.name] = "is published, but no longer computed"
    lines = [f"{name} {fault}" for name, fault in faults.items() if fault]
    return lines or _shifted_tables(published, now, spreads)


def _shifted_tables(
    published: Sequence[Number], now: Mapping[str, Number], spreads: Mapping[str, Spread]
) -> list[str]:
    """Name each table of which most numbers lie outside a narrower interval.

    A change of method moves a whole table, so here the chance of a false alarm is shared out among
    the tables and not among their numbers. By Markov's inequality it at most doubles.
    """
    tables: dict[str, list[bool]] = defaultdict(list)
    judged = [n for n in published if n.verdict is None and n.name in spreads]
    n_tables = len({number.name.partition(".")[0] for number in judged})
    for old in judged:
        spread, value = spreads[old.name], now[old.name].value
        if old.value is not None and value is not None and not spread.borrowed:
            low, high = prediction_interval(old.value, spread, n_tables)
            tables[old.name.partition(".")[0]].append(not low <= value <= high)
    return [
        f"{table} has shifted: {sum(outside)} of its {len(outside)} numbers are beyond their spread"
        for table, outside in tables.items()
        if 2 * sum(outside) > len(outside)
    ]


def _fault(old: Number, new: Number, spread: Spread | None, n_trained: int) -> str | None:
    flip = None if new.verdict == old.verdict else f"is now `{new.verdict}`, not `{old.verdict}`"
    if old.value is None or new.value is None:
        return flip or (None if old.value == new.value else f"is {new.value}, not {old.value}")
    if new.value == old.value or abs(new.value - old.value) <= exact_margin(old.value):
        # With the same value, another verdict means another test.
        return flip
    fault = f"is {new.value:.9g}, not {old.value:.9g}"
    if old.kind == "exact":
        return flip if abs(new.value - old.value) <= solver_margin(old) else fault
    if spread is None:
        return f"{fault}, and has no measured spread"
    # A verdict may flip with a value that chance can move past its limit. The long upper tail is
    # not granted for that, or a residual could grow from rounding to any size.
    low, high = prediction_interval(old.value, spread, n_trained, skewed=not flip)
    return None if low <= new.value <= high else f"{fault}: seeds give {low:.6g} to {high:.6g}"


def prediction_interval(
    published: float, spread: Spread, n_numbers: int, *, skewed: bool = True
) -> tuple[float, float]:
    """Return where another run's value lies, at a level shared out among `n_numbers` (Bonferroni).

    Another CPU path rounds differently, which training amplifies until it acts as another seed.
    The difference of two runs has the variance 2 sd^2, and sd has n_seeds - 1 degrees of freedom.
    A count may move by one more. If `skewed`, a positive number may as well be log-normal.
    """
    reach = math.sqrt(2) * float(stdtrit(spread.n_seeds - 1, 1 - FALSE_ALARM / 2 / n_numbers))
    margin = reach * spread.sd + spread.step + exact_margin(published)
    tail = published * math.exp(min(reach * spread.log_sd, _LARGEST_LOG)) if skewed else published
    return published - margin, max(published + margin, tail)
