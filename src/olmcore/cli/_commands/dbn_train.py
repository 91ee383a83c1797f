"""Train a deep belief network."""

from pathlib import Path
from typing import Any

import click

from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option
from olmcore.cli._paths import FileCommand, InputPath
from olmcore.cli._report import Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._training import (
    model_option,
    probabilities_option,
    read_activities,
    resumable,
    training_options,
)
from olmcore.cli._weights import read_weighted, weights_option
from olmcore.rbm._deep import DBN


def _parse_layers(ctx: click.Context, param: click.Parameter, text: str) -> list[int]:
    sizes = text.replace(",", " ").split()
    if not sizes or not all(size.isdecimal() and size[0] != "0" for size in sizes):
        raise click.BadParameter("give the units of each hidden layer, such as 120,40,16.")
    return list(map(int, sizes))


@click.command("train", cls=FileCommand)
@click.argument("data", type=InputPath())
@click.option(
    "--layers",
    metavar="LIST",
    required=True,
    callback=_parse_layers,
    help="Units in each hidden layer, from the data upwards, such as 120,40,16.",
)
@model_option
@training_options(DBN().get_params())
@weights_option()
@probabilities_option
@seed_option
@threads_option
@report_options(unit=False, output=False, plot=False)
@table_options(reduce=True)
def command(
    data: Path,
    layers: list[int],
    model: Path,
    options: dict[str, Any],
    weights: str | None,
    probabilities: bool,
    seed: int,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
) -> None:
    """Train a deep belief network on DATA, a table of bits with a row for each sample.

    Each layer is an RBM that learns the activity of the layer below, with the same settings. A run
    that was stopped resumes when the same command is given again.
    """
    network = DBN(layers, seed=seed, **options)
    table, counts = read_weighted(
        reader, data, weights, lambda each: read_activities(each, data, probabilities)
    )
    with resumable(model, [data], len(layers)) as checkpoint:
        with progress_bar("Training") as progress:
            network.fit(
                table.values,
                sample_weight=counts,
                threads=threads,
                checkpoint=checkpoint,
                progress=progress,
            )
        network.columns_ = table.names
        network.save(model)
    n_samples, n_visible = table.values.shape
    reporter.report(
        {"model": model, "n_samples": n_samples, "n_visible": n_visible, **network.settings_}
    )
