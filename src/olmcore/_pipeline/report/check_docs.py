"""Fail if a run's numbers are not those that the docs publish."""

from collections.abc import Mapping, Sequence
from pathlib import Path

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
from olmcore._pipeline.report.tolerances import margin, tolerance_of
from olmcore._storage.atomic import write_text

_VOTES = "ussc"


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
    faults: dict[str, str | None] = dict.fromkeys(now, "is not published")
    for old in published:
        if old.name in now:
            faults[old.name] = _fault(old, now[old.name], spreads.get(old.name))
        else:
            faults[old.name] = "is published, but no longer computed"
    return [f"{name} {fault}" for name, fault in faults.items() if fault]


def _fault(old: Number, new: Number, spread: Spread | None) -> str | None:
    flip = None if new.verdict == old.verdict else f"is now `{new.verdict}`, not `{old.verdict}`"
    if old.value is None or new.value is None:
        return flip or (None if old.value == new.value else f"is {new.value}, not {old.value}")
    if new.value == old.value or abs(new.value - old.value) <= exact_margin(old.value):
        # With the same value, another verdict means another test.
        return flip
    fault = f"is {new.value:.9g}, not {old.value:.9g}"
    if old.kind == "exact":
        return flip if abs(new.value - old.value) <= solver_margin(old) else fault
    allowed = margin(old, spread.sd if spread else 0.0, flips=bool(flip))
    if abs(new.value - old.value) <= allowed:
        return None
    return f"{fault}: as {tolerance_of(old).kind}, it may move by {allowed:.3g}"
