"""Step: join the rows of several jobs into one table."""

from olmcore._engine.job import Job
from olmcore._pipeline.rbm.tables import read_rows
from olmcore._storage.tables import write_csv


def run(job: Job) -> None:
    write_csv(job.output("table"), [row for path in job.inputs["rows"] for row in read_rows(path)])
