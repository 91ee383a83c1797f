"""Step: a user's table to a prepared data set."""

from functools import partial

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._datasets.reduced import read_reduced
from olmcore.data._tables.categories import read_categories
from olmcore.data._tables.table import read_binary
from olmcore.rbm._letters import learn_letters


def run(job: Job) -> None:
    options = dict(job.params["options"])
    read = read_reduced if options.pop("reduce") else partial(read_binary, mapped=True)
    key, is_potts = f"datasets.{job.wildcards['dataset']}", options.pop("units") == "potts"
    if is_potts and (read is read_reduced or options.pop("threshold") is not None):
        raise InputError(f"{key}: threshold and reduce make bits, but Potts units take letters.")
    path = job.input("table")
    if path.parent == job.output("data").parent and path.is_symlink():
        # The link stands in for a path with braces, which is the one to name in errors.
        path = path.resolve()
    try:
        table = read_categories(path, **options) if is_potts else read(path, **options)
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(f"{error} In a config, each such option is a key of {key}.") from error
    print(f"Read {path}: {table.description}")
    try:
        values, alphabet = learn_letters(table.values) if is_potts else (table.values, None)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    save_prepared(job.output("data"), values, table.names, table.description, alphabet)
