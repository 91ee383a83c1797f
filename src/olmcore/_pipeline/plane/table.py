"""Step: join the rows of every machine into the table rbm_plane."""

from olmcore._engine.job import Job
from olmcore._pipeline.plane.columns import COLUMNS
from olmcore._pipeline.rbm.tables import read_rows
from olmcore._storage.tables import write_csv


def run(job: Job) -> None:
    rows = (row for path in job.inputs.get("rows", []) for row in read_rows(path))
    write_csv(job.output("plane"), rows, COLUMNS)
