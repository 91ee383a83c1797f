"""The rows on which a job scores its machine."""

from olmcore._engine.job import Job
from olmcore._pipeline.data.prepared import Bits
from olmcore._pipeline.data.splits import load_split


def scored_rows(job: Job) -> tuple[Bits, Bits | None]:
    """Return the training rows, and those of the input `test` or of the share `held_out`."""
    test = job.input("test") if job.inputs.get("test") else None
    return load_split(job.input("data"), job.params["held_out"], job.params["seed"], test)
