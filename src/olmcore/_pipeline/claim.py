"""A claim, how its verdict is computed, and the files that keep claims.

A part of the workflow adds one step that builds claims with `numeric`, `qualitative` and
`not_run`, and saves them with `write_claims`. Disagreeing with a paper is a finding. Missing a
reference value, which was computed independently of this project, is a bug. A claim is exact,
and so must repeat on any computer, unless its `kind` says otherwise.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from olmcore._engine.tables import read_rows
from olmcore._storage.tables import unprotect, write_csv

Verdict = Literal["reproduced", "differs", "not run"]
# An exact result repeats on any machine; a trained one only within its spread over seeds.
Kind = Literal["exact", "trained"]
# A paper says it; it is our own question; or it is our result against a reference value.
Source = Literal["paper", "beyond", "check"]
Difference = Literal["conclusion", "too small to tell", "detail", "misprint", "last digit"]

# How a result differs from a paper, from what matters most to what matters least.
DIFFERENCES: dict[Difference, str] = {
    "conclusion": "A conclusion fails.",
    "too small to tell": "These sizes are too small to tell.",
    "detail": "A detail differs, and no conclusion rests on it.",
    "misprint": "A misprint.",
    "last digit": "A difference in the last digits.",
}
# A number within this share of the paper's differs only in its last digits.
_LAST_DIGITS = 0.01

COLUMNS = (
    "id",
    "claim",
    "paper",
    "reference",
    "computed",
    "tolerance",
    "verdict",
    "note",
    "source",
)
AT_OTHER_SETTINGS = "Its reference value applies only at the papers' settings."


@dataclass(frozen=True)
class Claim:
    """A row of claims.csv, and what the checks need to know about it.

    `id` is dotted, as in relevance.rbm.cycles, and all but its last word names its group.
    `paper` is what the paper prints or says. `tolerance` is the distance allowed from the
    reference, or without one from the paper's number; for a qualitative claim it is the test.
    `difference` says how a claim of a paper's differs. An `undecided` verdict is one that chance
    decides: it flips between seeds, or is a tie.
    """

    id: str
    claim: str
    verdict: Verdict
    kind: Kind
    paper: float | str | None = None
    reference: float | None = None
    computed: float | None = None
    tolerance: float | str | None = None
    note: str = ""
    misses_reference: bool = False
    source: Source = "paper"
    difference: Difference | None = None
    undecided: bool = False

    @property
    def outcome(self) -> str:
        """The verdict, or else "undecided"."""
        return "undecided" if self.undecided and self.verdict != "not run" else self.verdict


def numeric(
    id: str,
    claim: str,
    computed: float,
    *,
    kind: Kind = "exact",
    tolerance: float,
    paper: float | None = None,
    paper_tolerance: float | None = None,
    reference: float | None = None,
    at_paper_settings: bool = True,
    source: Source | None = None,
    reason: str = "",
    note: str = "",
) -> Claim:
    """Compare a number with the paper's, with a reference value, or with both.

    `paper_tolerance`, the precision of the printed number, defaults to `tolerance`. `reason`
    explains a difference from the paper, and is shown only if there is one. The reference is
    ignored unless `at_paper_settings`. Without a paper's number, `source` defaults to a check.
    """
    if paper is None and reference is None:
        raise ValueError(f"{id} has neither the paper's value nor a reference value.")
    notes = []
    if reference is not None and not at_paper_settings:
        reference = None
        notes.append(AT_OTHER_SETTINGS + (" Run at those to check it." if paper is None else ""))
    allowed = tolerance if paper_tolerance is None else paper_tolerance
    # Written so that NaN is never near anything.
    missed = reference is not None and not abs(computed - reference) <= tolerance
    differs = paper is not None and not abs(computed - paper) <= allowed
    if missed:
        notes.append(f"Misses the reference value {reference} by more than {tolerance:g}: a bug.")
    if differs:
        gap = f"More than {allowed:g} from" if allowed else "Not"
        notes += [f"{gap} the paper's {paper}.", reason]
    elif paper is not None and reference is not None and allowed != tolerance:
        notes.append(f"Within {allowed:g} of the paper's value.")

    verdict: Verdict = "differs" if missed or differs else "reproduced"
    if paper is None and reference is None:
        verdict = "not run"
    shown = allowed if reference is None else tolerance
    note, source = _join(*notes, note), source or ("check" if paper is None else "paper")
    found = Claim(id, claim, verdict, kind, paper, reference, computed, shown, note, missed, source)
    if paper is None or not differs or source != "paper":
        return found
    # A count that is off by one has no last digit to blame.
    is_near = (
        abs(computed - paper) <= _LAST_DIGITS * abs(paper) and not float(computed).is_integer()
    )
    return replace(found, difference="last digit" if is_near else "detail")


def qualitative(
    id: str,
    claim: str,
    computed: float,
    *,
    kind: Kind = "exact",
    paper: str,
    measure: str,
    at_least: float | None = None,
    at_most: float | None = None,
    source: Source = "paper",
    reason: str = "",
    note: str = "",
) -> Claim:
    """Judge the words in `paper` by whether a number lies within one or two limits.

    `measure` says what the number is, as a phrase with a capital letter. `reason` explains a
    failure, and is shown only if there is one.
    """
    limits = {"at least": at_least, "at most": at_most}
    test = " and ".join(
        f"{words} {limit:g}" for words, limit in limits.items() if limit is not None
    )
    if not test:
        raise ValueError(f"{id} has no limit, so it could not fail.")
    holds = (at_least is None or computed >= at_least) and (at_most is None or computed <= at_most)
    outcome = f"{measure}: {computed:.3g}" + ("." if holds else f", where the test needs {test}.")
    return Claim(
        id,
        claim,
        "reproduced" if holds else "differs",
        kind,
        paper,
        computed=computed,
        tolerance=test,
        note=_join(outcome, "" if holds else reason, note),
        source=source,
        difference=None if holds or source != "paper" else "conclusion",
    )


def not_run(
    id: str,
    claim: str,
    *,
    kind: Kind = "exact",
    remedy: str,
    paper: float | str | None = None,
    source: Source | None = None,
) -> Claim:
    """Record a claim that this run cannot test, with what would let it."""
    source = source or ("check" if paper is None else "paper")
    return Claim(id, claim, "not run", kind, paper, note=remedy, source=source)


def read_as(claims: Iterable[Claim], readings: Mapping[str, Mapping[str, Any]]) -> list[Claim]:
    """Say how to read claims, by patterns of their ids. No reading changes a verdict.

    A reading may give a `source`, a `difference` for when the claim differs from a paper, the
    reason why it is `undecided`, or a `note` to add.
    """
    found = []
    for claim in claims:
        fitting = (said for pattern, said in readings.items() if fnmatchcase(claim.id, pattern))
        reading = {key: value for said in fitting for key, value in said.items()}
        claim = replace(claim, source=reading.get("source", claim.source))
        if claim.verdict != "not run":
            doubt, differs = reading.get("undecided"), claim.difference and claim.source == "paper"
            claim = replace(
                claim,
                difference=reading.get("difference", claim.difference) if differs else None,
                undecided=bool(doubt),
                note=_join(
                    f"Undecided: {doubt}" if doubt else "", claim.note, reading.get("note", "")
                ),
            )
        found.append(claim)
    return found


def write_claims(path: Path, claims: Iterable[Claim], columns: Sequence[str] | None = None) -> None:
    """Write claims as CSV: by default every field, starting with `COLUMNS`."""
    every = list(dict.fromkeys([*COLUMNS, *(field.name for field in fields(Claim))]))
    write_csv(path, map(asdict, claims), columns or every)


def read_claims(paths: Iterable[Path]) -> list[Claim]:
    """Read and join files that `write_claims` wrote with every field."""
    claims: dict[str, Claim] = {}
    for path in paths:
        for cells in read_rows(path):
            row: dict[str, Any] = {name: unprotect(cell) for name, cell in cells.items()}
            for name in ("paper", "reference", "computed", "tolerance"):
                row[name] = _parse(row[name])
            for name in ("misses_reference", "undecided"):
                row[name] = row.get(name) == "True"
            row["difference"] = row.get("difference") or None
            if row["id"] in claims:
                raise ValueError(f"{path}: a second claim has the id {row['id']}.")
            claims[row["id"]] = Claim(**row)
    return list(claims.values())


def _parse(cell: str) -> float | str | None:
    try:
        number = float(cell)
    except ValueError:
        return cell or None
    return int(cell) if cell.removeprefix("-").isdigit() else number


def _join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
