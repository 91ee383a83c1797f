"""Step: a user's binary table to a prepared data set."""

from olmcore._pipeline.data.prepared import save_prepared
from olmcore._pipeline.job import Job
from olmcore.data._table import read_binary


def run(job: Job) -> None:
    table = read_binary(job.input("table"), **job.params["options"])
    print(f"Read {job.input('table')}: {table.description}")
    save_prepared(job.output("data"), table.values)
