"""Step: join the rows of several jobs, for any part that splits a table between jobs."""

from olmcore._engine.job import Job
from olmcore._storage.atomic import write_text


def run(job: Job) -> None:
    """Put the files of each input end to end, under one header, in the output of that name."""
    for name, paths in job.inputs.items():
        files = [path.read_text(encoding="utf-8").splitlines(keepends=True) for path in paths]
        write_text(job.output(name), "".join([files[0][0], *(x for f in files for x in f[1:])]))
