"""H[s] and H[E] of any model, from ln p(s) of its draws."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.cli._options import report_options
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._report import Nats, Quantity, Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import read_column, read_rows, repeat_rows, weights_option
from olmcore.data._tables.table import read_table
from olmcore.measures._energies import BIN_COLUMNS, measure_energies

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@click.command("energies", cls=FileCommand)
@click.argument("file", type=InputPath())
@click.option(
    "--delta",
    type=float,
    default=0.5,
    show_default=True,
    help="Width of an energy bin, always in nats.",
)
@click.option(
    "--log-z",
    type=float,
    default=0.0,
    help="ln Z in nats, if the values are not normalised. It is subtracted from them.",
)
@click.option("--log-z-error", type=float, default=0.0, help="Its standard error, in nats.")
@click.option(
    "--chains",
    metavar="COLUMN",
    help="The rows come from Markov chains, in order of time. Give the column that names each "
    "row's chain, `one` for a single chain, or `columns` if each column is a chain.",
)
@click.option("--levels", type=OutputPath(".csv"), help="Write p(E) and ln W(E), as .csv.")
@weights_option(counts=True)
@report_options()
@table_options(threshold=False)
def command(
    file: Path,
    chains: str | None,
    levels: Path | None,
    weights: str | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Measure any model from FILE, a column with ln p(s) of states that were drawn from it.

    The resolution H[s] is the mean of the energy E = -ln p(s), and the relevance H[E] the entropy
    of its histogram. Both come with standard errors, and hold however many states the model has.
    The logarithms are natural ones, and the rows independent unless --chains is given.
    """
    values, labels = _read(file, reader, chains, weights)
    try:
        found = measure_energies(values, chains=labels, **options)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    result = {
        "file": file,
        "n_samples": found.n_samples,
        "effective_size": found.effective_size,
        "resolution": Nats(found.resolution),
        "resolution_error": Nats(found.resolution_error),
        "relevance": Nats(found.relevance),
        "relevance_error": Nats(found.relevance_error),
        "delta": Quantity(found.delta, "nats"),
        "n_levels": len(found.energy),
        "converged": found.converged,
        "reason": found.reason or None,
    }

    def draw(ax: "Axes") -> None:
        from olmcore.plots._spectrum import plot_spectrum

        plot_spectrum(found, ax)

    cells = zip(*(getattr(found, name) for name in BIN_COLUMNS), strict=True)
    rows = [{"delta": found.delta, **dict(zip(BIN_COLUMNS, row, strict=True))} for row in cells]
    reporter.report(
        {**result, "levels": rows},
        shown=result,
        draw=draw,
        files={levels: lambda path: write_csv(path, rows)},
    )


def _read(
    path: Path, reader: TableReader, chains: str | None, weights: str | None
) -> tuple[NDArray[np.float64], NDArray[Any] | None]:
    """Return ln p(s) of each draw, and its chain if the rows come from chains."""
    column = None
    if chains is not None and chains not in ("one", "columns"):
        column = read_column(reader, path, chains, "--chains", read_table)
    aside = None if column is None else column.column_numbers
    table, counts, kept = read_rows(
        reader, path, weights, lambda each: each.numbers(path), counts=True, aside=aside
    )
    values = repeat_rows(path, table.values, counts)
    if chains == "columns":
        return values.ravel(), np.arange(values.size) % values.shape[1]
    if min(table.values.shape) > 1:
        raise InputError(
            f"{path}: has {values.shape[1]:,} columns. Name the one that holds ln p(s) with "
            "--columns, or give --chains columns if each is a chain."
        )
    if column is None:
        return values.ravel(), None if chains is None else np.zeros(values.size, np.intp)
    if len(column.values) != len(kept):
        raise InputError(
            f"{path}: cannot match --chains to the rows. Give --header or --no-header."
        )
    return values.ravel(), repeat_rows(path, column.values[kept, 0], counts)
