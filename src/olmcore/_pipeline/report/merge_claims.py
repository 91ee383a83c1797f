"""Join the claims of every part into claims.csv."""

from dataclasses import replace

from olmcore._engine.job import Job
from olmcore._pipeline.claim import COLUMNS, DIFFERENCES, Claim, read_claims, write_claims


def run(job: Job) -> None:
    """Write one row for each claim, whatever its verdict."""
    claims = read_claims(job.inputs.get("claims", []))
    write_claims(job.output("table"), map(_with_difference_in_note, claims), COLUMNS)


def _with_difference_in_note(claim: Claim) -> Claim:
    if claim.difference is None or claim.undecided:
        return claim
    return replace(claim, note=f"{DIFFERENCES[claim.difference]} {claim.note}".strip())
