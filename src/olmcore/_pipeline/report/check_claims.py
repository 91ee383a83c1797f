"""Fail the run if a result misses its reference value."""

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.report.score import remedies, scores
from olmcore._storage.atomic import write_text


def run(job: Job) -> None:
    """Write the score, with which a run ends, provided that every reference value is met."""
    claims = read_claims(job.inputs.get("claims", []))
    missed = [
        f"  {claim.id}: computed {claim.computed}, reference {claim.reference} ± {claim.tolerance}"
        for claim in claims
        if claim.misses_reference
    ]
    if missed:
        lead = f"{job.input('table')}: reference values are missed, which is a bug in olmcore."
        raise InputError("\n".join([f"{lead} Please report these lines:", *missed]))
    lines = list(map(str, scores(claims)))
    lines += [f"Not run ({n}): {remedy}" for remedy, n in remedies(claims).items()]
    write_text(job.output("summary"), "\n".join(lines) + "\n")
