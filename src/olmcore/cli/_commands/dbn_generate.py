"""Generate visible samples from any layer of a deep belief network."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import click

from olmcore._errors import InputError
from olmcore.cli._commands.rbm_generate import as_shape, check_source, draw_samples
from olmcore.cli._console import progress_bar, show_warning
from olmcore.cli._generated_files import choose_writer
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._rbm_shared import model_argument, read_visible
from olmcore.cli._report import Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import weights_option
from olmcore.rbm._deep import DBN
from olmcore.rbm._model.trajectory import Trajectory
from olmcore.rbm._sampling.generation import DEFAULT_SWEEPS, MAX_SWEEPS


@click.command("generate", cls=FileCommand)
@model_argument
@whole_number("--layer", help="The hidden layer to start from, from 1; by default the deepest.")
@whole_number("--samples", "n_samples", default=1000, help="Number of samples to generate.")
@click.option("--states", type=OutputPath(".npy", ".csv"), help="Write them, as .npy or .csv.")
@click.option(
    "--start",
    type=InputPath(),
    metavar="FILE",
    help="Start that layer's chains on rows of these data, instead of seeking equilibrium.",
)
@whole_number(
    "--sweeps",
    maximum=MAX_SWEEPS,
    help=f"With --start, the Gibbs sweeps of each chain; {DEFAULT_SWEEPS} by default.",
)
@whole_number("--max-sweeps", help="For equilibrium: stop each chain here, converged or not.")
@click.option("--shape", metavar="HxW", help="The size of the images for --plot, such as 28x28.")
@seed_option
@threads_option
@weights_option(counts=True)
@report_options(unit=False)
@table_options(reduce=True)
def command(
    model: Path,
    states: Path | None,
    start: Path | None,
    shape: str | None,
    weights: str | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Generate visible samples from one layer of MODEL, a deep belief network.

    That layer is drawn from its own RBM, and each layer below from the one above it. Only if the
    result says converged can the samples be taken to follow the model.
    """
    check_source(start, options)
    if reporter.plot and not shape:
        raise InputError("--plot draws images. Give their --shape.")
    network = DBN.load(model)
    lowest = Trajectory((math.nan,), network.machines_[:1], columns=network.columns_)
    sides = None if shape is None else as_shape(shape, network.n_features_in_)
    rows = read_visible(start, reader, lowest, weights)
    with progress_bar("Generating") as progress:
        made = network.generate(start=rows, progress=progress, **options)
    if not made.converged:
        show_warning(f"The samples are not from equilibrium. {made.reason}")
    result = {
        "model": model,
        "layer": options["layer"] or len(network.machines_),
        "n_samples": len(made.states),
        "n_visible": network.n_features_in_,
        **{key: getattr(made, key) for key in ("source", "method", "sweeps", "converged")},
        "reason": made.reason or None,
        "seed": options["seed"],
    }
    files = {states: lambda path: choose_writer(path, lowest)(made, path)}
    reporter.report(result, draw=partial(draw_samples, made, sides, None), files=files)
