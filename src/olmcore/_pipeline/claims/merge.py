"""Join the claims of every part into claims.csv."""

from olmcore._pipeline.claims.claim import COLUMNS, read_claims, write_claims
from olmcore._pipeline.job import Job


def run(job: Job) -> None:
    """Write the table, whatever its verdicts."""
    write_claims(job.output("table"), read_claims(job.inputs.get("claims", [])), COLUMNS)
