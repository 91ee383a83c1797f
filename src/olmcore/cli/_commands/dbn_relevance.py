"""Measure the resolution and relevance of each layer of a deep belief network."""

from pathlib import Path
from typing import Any

import click

from olmcore._errors import InputError
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option
from olmcore.cli._paths import FileCommand, InputPath
from olmcore.cli._relevance_report import null_option, report_curve, subsamples_option
from olmcore.cli._report import Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._training import probabilities_option, read_activities
from olmcore.cli._weights import read_counted, weights_option
from olmcore.rbm._deep import DBN
from olmcore.rbm._training.binary_rows import as_activities_of


@click.command("relevance", cls=FileCommand)
@click.argument("model", type=InputPath())
@click.argument("data", type=InputPath())
@click.option(
    "--sampled/--cut",
    default=False,
    show_default=True,
    help="Draw each layer's state from the state below, or cut its probabilities at 0.5.",
)
@probabilities_option
@null_option
@subsamples_option
@seed_option
@threads_option
@weights_option(counts=True)
@report_options()
@table_options(reduce=True)
def command(
    model: Path,
    data: Path,
    probabilities: bool,
    weights: str | None,
    reporter: Reporter,
    reader: TableReader,
    **settings: Any,
) -> None:
    """Measure H[s] and H[k] of the states that DATA give each hidden layer of MODEL.

    The report is that of `olmcore relevance`, with the deepest layer last.
    """
    network = DBN.load(model)
    table = read_counted(reader, data, weights, lambda r: read_activities(r, data, probabilities))
    try:
        rows = as_activities_of(table.values, table.names, network.columns_, network.n_features_in_)
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
    with progress_bar("Measuring") as progress:
        curve = network.relevance(rows, progress=progress, **settings)
    report_curve(curve, reporter)
