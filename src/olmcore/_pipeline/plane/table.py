"""Step: join the rows of every machine into the table rbm_plane."""

from olmcore._engine.job import Job
from olmcore._engine.tables import read_rows
from olmcore._pipeline.plane.columns import COLUMNS


def run(job: Job) -> None:
    job.write_table("plane", read_rows(*job.inputs.get("rows", [])), COLUMNS)
