"""Join the claims of every part into claims.csv."""

from olmcore._engine.job import Job
from olmcore._pipeline.claim import COLUMNS, read_claims, write_claims


def run(job: Job) -> None:
    """Write the table, whatever its verdicts."""
    write_claims(job.output("table"), read_claims(job.inputs.get("claims", [])), COLUMNS)
