"""Step: a user's table to a prepared data set."""

from functools import partial

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._datasets.reduced import read_reduced
from olmcore.data._tables.table import read_binary


def run(job: Job) -> None:
    options = dict(job.params["options"])
    read = read_reduced if options.pop("reduce") else partial(read_binary, mapped=True)
    path = job.input("table")
    if path.parent == job.output("data").parent and path.is_symlink():
        # The link stands in for a path with braces, which is the one to name in errors.
        path = path.resolve()
    try:
        table = read(path, **options)
    except InputError as error:
        if " --" not in str(error):
            raise
        key = f"datasets.{job.wildcards['dataset']}"
        raise InputError(f"{error} In a config, each such option is a key of {key}.") from error
    print(f"Read {path}: {table.description}")
    save_prepared(job.output("data"), table.values, table.names, table.description)
