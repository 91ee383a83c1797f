"""H[s] and H[E] of any model, from ln p(s) of its draws."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore import plots
from olmcore._analyses._analysis import Analysis
from olmcore._analyses._report import Report, entries, rows_of
from olmcore._analyses._rows import Independent
from olmcore._analyses._settings import option, positional, writes
from olmcore._analyses._tables import ReadsTable, TableReader
from olmcore._analyses._weights import Counted, kept_rows, read_column, read_weighted
from olmcore._errors import InputError, blaming
from olmcore._storage.tables import write_csv
from olmcore.measures import measure_energies
from olmcore.measures._energies import BIN_COLUMNS


class Energies(Counted, Independent, Analysis, ReadsTable):
    """Measure any model from FILE, a column with ln p(s) of states that were drawn from it.

    The resolution H[s] is the mean of the energy E = -ln p(s), and the relevance H[E] the entropy
    of its histogram. Both come with standard errors, and hold however many states the model has.
    The logarithms are natural ones. Rows that resemble earlier ones are found, and allowed for.
    """

    file: Path = positional()
    delta: float = option(0.5, "Width of an energy bin, always in nats.")
    log_z: float = option(
        0.0, "ln Z in nats, if the values are not normalised. It is subtracted from them."
    )
    log_z_error: float = option(0.0, "Its standard error, in nats.")
    chains: str | None = option(
        None,
        "The rows come from Markov chains, in order of time. Give the column that names each "
        "row's chain, `one` for a single chain, or `columns` if each column is a chain.",
        metavar="COLUMN",
    )
    levels: Path | None = writes("Write p(E) and ln W(E), as .csv.", ".csv")

    def check(self) -> None:
        if self.chains and self.independent:
            raise InputError("Give --chains or --independent, not both.")

    def run(self) -> Report:
        values, labels, counts = _read(self.file, self.reader, self.chains, self.weights)
        with blaming(self.file):
            found = measure_energies(
                values,
                chains=labels,
                weights=counts,
                **self.pick("delta", "log_z", "log_z_error", "independent"),
            )
        levels = [{"delta": found.delta, **row} for row in rows_of(found, *BIN_COLUMNS)]

        return Report(
            {"file": self.file, **entries(found), "n_levels": len(levels), "levels": levels},
            "The model has a resolution H[s] of {resolution} and a relevance H[E] of {relevance}.",
            lambda ax: plots.plot_spectrum(found, ax),
            {"levels": partial(write_csv, rows=levels) if found.converged else None},
            hidden=["levels", "resolution_converged"],
        )


def _read(
    path: Path, reader: TableReader, chains: str | None, weights: str | None
) -> tuple[NDArray[np.float64], NDArray[Any] | None, NDArray[np.float64] | None]:
    """Return ln p(s) of each draw, its chain if the rows come from chains, and any count."""
    column = None
    if chains is not None and chains not in ("one", "columns"):
        column = read_column(reader, path, chains, "--chains")
    read = partial(TableReader.numbers, path=path)
    table, counts = read_weighted(reader, path, weights, read, column, counts=True)
    values, kept = table.values, kept_rows(table)
    if chains == "columns":
        width = values.shape[1]
        each = None if counts is None else np.tile(counts, width)
        return values.ravel("F"), np.arange(width).repeat(len(values)), each
    if min(table.values.shape) > 1:
        raise InputError(
            f"{path}: has {values.shape[1]:,} columns. Name the one that holds ln p(s) with "
            "--columns, or give --chains columns if each is a chain."
        )
    if column is None:
        # A lone chain is tested like any other rows.
        lone = np.zeros(values.size, np.intp) if chains and counts is not None else None
        each = None if counts is None else counts.repeat(values.shape[1])
        return values.ravel(), lone, each
    if len(column.values) != len(kept):
        raise InputError(
            f"{path}: cannot match --chains to the rows. Give --header or --no-header."
        )
    return values.ravel(), column.values[kept, 0], counts
