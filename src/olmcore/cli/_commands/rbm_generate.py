"""Generate visible samples: images, sequences or rows of a table."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.cli._console import note, progress_bar, show_warning
from olmcore.cli._generated_files import SUFFIXES, choose_writer, describe_source
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._rbm_shared import model_argument, read_visible
from olmcore.cli._report import Reporter, Score
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import weights_option
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._model.trajectory import Trajectory
from olmcore.rbm._sampling.generation import DEFAULT_SWEEPS, MAX_SWEEPS, GeneratedSamples, generate
from olmcore.rbm._sampling.moments import MomentComparison, compare_moments
from olmcore.rbm._sampling.sample import METHODS
from olmcore.rbm._training.sequence_weights import sequence_weights

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@click.command("generate", cls=FileCommand)
@model_argument
@whole_number("--samples", "n_samples", default=1000, help="Number of samples to generate.")
@click.option(
    "--states",
    type=OutputPath(*SUFFIXES),
    help="Write the samples, as .npy, .csv, or for an alignment .fasta, .fa or .faa.",
)
@click.option(
    "--start",
    type=InputPath(),
    metavar="FILE",
    help="Start each sample's chain on a row of these data, instead of seeking equilibrium.",
)
@whole_number(
    "--sweeps",
    maximum=MAX_SWEEPS,
    help=f"With --start, the Gibbs sweeps of each chain; {DEFAULT_SWEEPS} by default.",
)
@click.option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default="auto",
    show_default=True,
    help="For equilibrium: exact draws, Markov chains, or whichever suits the model's size.",
)
@whole_number("--max-sweeps", help="For equilibrium: stop each chain here, converged or not.")
@click.option(
    "--data",
    type=InputPath(),
    metavar="FILE",
    help="Compare the samples' means and correlations with these data; by default, with --start's.",
)
@click.option("--shape", metavar="HxW", help="Make --plot draw images of this size, such as 28x28.")
@seed_option
@threads_option
@weights_option(counts=True)
@report_options(unit=False)
@table_options(reduce=True)
def command(
    model: Path,
    states: Path | None,
    start: Path | None,
    data: Path | None,
    shape: str | None,
    threads: int | None,
    weights: str | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Generate visible samples from MODEL, an RBM with binary or Potts units.

    They come from equilibrium, or with --start from chains that start on data, and `source` says
    which. Only if the result says converged can they be taken to follow the model. --plot draws
    them as images if given --shape, and otherwise their means and correlations against the data's.
    """
    check_source(start, options)
    if reporter.plot and not (shape or data or start):
        raise InputError("--plot needs --shape to draw images, or --data to compare with.")
    trajectory = load_trajectory(model, last_only=True)
    parameters = trajectory.final
    sides = None if shape is None else as_shape(shape, parameters.n_visible)
    write = None if states is None else choose_writer(states, trajectory)
    rows = read_visible(data or start, reader, trajectory, weights)
    starts = None
    if start is not None:
        starts = read_visible(start, reader, trajectory, weights) if data else rows

    with progress_bar("Generating") as progress:
        made = generate(parameters, start=starts, **options, threads=threads, progress=progress)
    if not made.converged:
        remedy = "" if start else " Or give --start, to begin the chains on data."
        show_warning(f"The samples are not from equilibrium. {made.reason}{remedy}")
    moments = None if rows is None else _compare(trajectory, made, rows, threads)
    result = {
        "model": model,
        "n_samples": len(made.states),
        "n_visible": parameters.n_visible,
        "units": "potts" if parameters.is_potts else "binary",
        "source": made.source,
        "method": made.method,
        "sweeps": made.sweeps,
        "converged": made.converged,
        "reason": made.reason or None,
        "means_r": Score(moments.means_r if moments else None),
        "correlations_r": Score(moments.correlations_r if moments else None),
        "seed": options["seed"],
    }
    files = {} if write is None else {states: partial(write, made)}
    reporter.report(result, draw=partial(draw_samples, made, sides, moments), files=files)


def check_source(start: Path | None, options: dict[str, Any]) -> None:
    """Refuse the options of equilibrium with --start, and those of --start without it."""
    if start is None and options["sweeps"] is not None:
        raise InputError(
            "--sweeps needs --start. To limit the search for equilibrium, give --max-sweeps."
        )
    if start is not None and (options["max_sweeps"] or options.get("method", "auto") != "auto"):
        raise InputError(
            "--method and --max-sweeps are for equilibrium. With --start, give --sweeps."
        )


def as_shape(text: str, n_visible: int) -> tuple[int, int]:
    """Return the height and width that --shape gives."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*[xX\u00d7,* ]\s*([0-9]{1,9})\s*", text)
    if match is None:
        raise InputError(f"--shape takes a height and a width, such as 28x28, not {text!r}.")
    height, width = map(int, match.groups())
    if height * width != n_visible:
        raise InputError(
            f"--shape {height}x{width} has {height * width:,} pixels, but the model has "
            f"{n_visible:,} visible units."
        )
    return height, width


def _compare(
    trajectory: Trajectory, made: GeneratedSamples, rows: NDArray[np.uint8], threads: int | None
) -> MomentComparison:
    weights = None
    if identity := trajectory.settings.get("identity"):
        note(f"The data are weighted as in training, at an identity of {identity}.")
        weights = sequence_weights(rows, identity, threads=threads)
    return compare_moments(trajectory.final, made, rows, sample_weight=weights)


def draw_samples(
    made: GeneratedSamples,
    shape: tuple[int, int] | None,
    moments: MomentComparison | None,
    ax: "Axes",
) -> None:
    """Draw images if given their shape, and otherwise the moments."""
    from olmcore.plots._generated import plot_images, plot_moments

    figure = ax.figure
    if shape is not None:
        plot_images(made.states, shape, ax)
    elif moments is not None:
        plot_moments(moments, ax)
    figure.suptitle(f"Samples {describe_source(made)}")
