"""Step: a user's table to a prepared data set."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._console import as_key
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import option
from olmcore._analyses._tables import TableReader
from olmcore._analyses._visible import ReadsActivities, read_activities
from olmcore._analyses._weights import Weighted
from olmcore._engine.job import Job
from olmcore._errors import InputError, arguments_spelt, blaming
from olmcore._montecarlo.rows import Rows
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._tables.table import Table
from olmcore.rbm._model.letters import learn_letters


class Dataset(Weighted, Grouped, ReadsActivities):
    """The keys of an entry under `datasets`, which `olmcore init` takes as flags."""

    units: Literal["binary", "potts"] | None = option(
        None, "Whether the cells are bits, or letters and categories, for when it cannot be told."
    )

    def read(self, path: Path) -> tuple[Table, NDArray[np.float64] | None, Rows]:
        """Return the table, the weights of its rows, and which of those depend on each other."""
        if self.units == "potts" and self.probabilities:
            raise InputError("Potts units take letters. Give --units potts or --probabilities.")

        def cells(reader: TableReader) -> Table:
            if self.units == "potts":
                return reader.letters(path)
            return read_activities(reader, path, self.probabilities)

        return self.read_arranged(self.reader, path, self.weights, cells)


def run(job: Job) -> None:
    options, key = job.params["options"], f"datasets.{job.wildcards['dataset']}"
    keys: dict[str, Any] = {k: tuple(x) if isinstance(x, list) else x for k, x in options.items()}
    dataset = Dataset(**keys)
    path = job.input("table")
    if path.parent == job.output("data").parent and path.is_symlink():
        # The link stands in for a path that Snakemake cannot take, which is the one to name.
        path = path.resolve()
    try:
        with arguments_spelt(as_key):
            table, weights, rows = dataset.read(path)
    except InputError as error:
        if "`" not in str(error) and " --" not in str(error):
            raise
        raise InputError(f"{error} In a config, each such option is a key of {key}.") from error
    with blaming(path):
        values, alphabet = (
            learn_letters(table.values) if dataset.units == "potts" else (table.values, None)
        )
    if weights is not None:
        values, weights, rows = values[weights > 0], weights[weights > 0], rows.take(weights > 0)
    save_prepared(
        job.output("data"),
        values,
        table.names,
        table.description,
        alphabet,
        weights,
        rows,
        table.levels,
    )
