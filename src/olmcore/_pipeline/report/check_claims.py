"""Fail the run if a result misses its reference value."""

from collections import Counter

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.claim import read_claims
from olmcore._storage.atomic import write_text


def run(job: Job) -> None:
    """Write a summary of the verdicts, provided that every reference value is met."""
    claims = read_claims(job.inputs.get("claims", []))
    missed = [
        f"  {claim.id}: computed {claim.computed}, reference {claim.reference} ± {claim.tolerance}"
        for claim in claims
        if claim.misses_reference
    ]
    if missed:
        lead = f"{job.input('table')}: reference values are missed, which is a bug in olmcore."
        raise InputError("\n".join([f"{lead} Please report these lines:", *missed]))
    verdicts = Counter(claim.verdict for claim in claims)
    lines = [f"{verdict}: {count}" for verdict, count in sorted(verdicts.items())]
    lines.append(f"reference values met: {sum(claim.reference is not None for claim in claims)}")
    write_text(job.output("summary"), "\n".join(lines) + "\n")
