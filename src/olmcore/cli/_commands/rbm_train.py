"""Train an RBM."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click
import numpy as np

from olmcore._errors import InputError
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath
from olmcore.cli._rbm_shared import advising_potts, read_letters, units_option
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._training import (
    model_option,
    probabilities_option,
    read_activities,
    resumable,
    training_options,
)
from olmcore.cli._weights import read_weighted, weights_option
from olmcore.data._tables.table import Table
from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._io.files import save_trajectory
from olmcore.rbm._log_z import is_quick_to_sum
from olmcore.rbm._model.columns import letters_in_order
from olmcore.rbm._model.learning_curve import LearningCurve
from olmcore.rbm._training.binary_rows import as_activities_of
from olmcore.rbm._training.loop import as_rows, like_rows, train_rows
from olmcore.rbm._training.rows import Epochs, Rows
from olmcore.rbm._training.settings import TrainingSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTES = """\
The default rate is 0.01 sqrt(batch size / 10), and at most 0.1. The log-likelihood counts as quick
if 2^(smaller layer) x (larger layer) is at most 2^35.

Progress is saved beside the model, in a .checkpoint file that is deleted at the end. Meanwhile, a
second training of the same model is refused.
"""


@click.command("train", cls=FileCommand, epilog=_NOTES)
@click.argument("data", type=InputPath())
@whole_number("--hidden", "n_hidden", required=True, help="Number of hidden units.")
@model_option
@training_options(vars(TrainingSettings))
@whole_number(
    "--snapshots",
    minimum=0,
    default=TrainingSettings.snapshots,
    help="Log-spaced models to keep in the file, the final one included.",
)
@units_option
@click.option(
    "--identity",
    type=float,
    metavar="SHARE",
    help="For Potts units, weight each sequence by 1 over the number that agree with it at this "
    "share of the sites or more. 0.8 is usual.",
)
@weights_option()
@probabilities_option
@click.option(
    "--held-out",
    type=InputPath(),
    metavar="FILE",
    help="Rows to score during training but not to learn, read like DATA. --plot draws the scores.",
)
@seed_option
@threads_option
@report_options(output=False)
@table_options(reduce=True)
def command(
    data: Path,
    model: Path,
    n_hidden: int,
    options: dict[str, Any],
    snapshots: int,
    units: Literal["binary", "potts"],
    identity: float | None,
    weights: str | None,
    probabilities: bool,
    held_out: Path | None,
    seed: int,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
) -> None:
    """Train an RBM on DATA, which has a row for each sample: bits, or letters for Potts units.

    A run that was stopped resumes when the same command is given again. Where it is quick to
    compute, the exact log-likelihood of DATA is reported too. A warning says if the machine ends
    worse than independent units.
    """
    settings = TrainingSettings(
        n_hidden, snapshots=snapshots, units=units, identity=identity, **options
    )
    if reporter.plot and not held_out:
        raise InputError("--plot draws the scores of held-out rows. Add --held-out.")
    if probabilities and units == "potts":
        raise InputError("--probabilities are those of bits, but Potts units take letters.")

    def read(path: Path, each: TableReader) -> Table:
        if units == "potts":
            return read_letters(path, each)
        with advising_potts(path, each):
            return read_activities(each, path, probabilities)

    table, counts = read_weighted(reader, data, weights, partial(read, data))
    try:
        rows, followed, followed_counts = as_rows(table.values, settings), None, None
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
    if held_out:
        other, followed_counts = read_weighted(reader, held_out, weights, partial(read, held_out))
        in_order = letters_in_order if units == "potts" else as_activities_of
        try:
            followed = like_rows(rows, in_order(other.values, other.names, table.names))
        except InputError as error:
            raise InputError(f"{held_out}: {error}") from error

    with resumable(model, [data, held_out or data]) as checkpoint:
        with progress_bar("Training") as progress:
            trajectory = train_rows(
                rows,
                settings,
                sample_weight=counts,
                held_out=followed,
                held_out_weight=followed_counts,
                seed=seed,
                threads=threads,
                checkpoint=checkpoint,
                progress=progress,
            )
        save_trajectory(model, replace(trajectory, columns=table.names))

    final, curve, log_z = trajectory.final, trajectory.learning_curve, np.nan
    if is_quick_to_sum(final):
        with progress_bar("Summing Z") as progress:
            log_z = log_partition(final, threads=threads, progress=progress)

    def log_likelihood(scored: Rows | None, weights: Any) -> Nats:
        if scored is None or np.isnan(log_z):
            return Nats(None)
        log_weights = scored.log_weights(final, np.arange(len(scored.values)))
        return Nats(np.average(log_weights, weights=weights) - log_z)

    reporter.report(
        {
            "model": model,
            "n_samples": len(table.values),
            "n_visible": final.n_visible,
            "n_letters": final.n_letters if final.is_potts else None,
            **asdict(settings),
            "learning_rate": settings.initial_rate(Epochs(len(table.values), counts).size),
            "snapshots": len(trajectory.snapshots),
            "seed": seed,
            "log_likelihood": log_likelihood(rows, counts),
            "held_out_log_likelihood": log_likelihood(followed, followed_counts),
            "learning_curve": curve and _moments(curve),
        },
        draw=None if curve is None else lambda ax: _draw(curve, ax, reporter.unit or "nats"),
    )


def _moments(curve: LearningCurve) -> list[Row]:
    scores = asdict(curve)
    return [
        {"epoch": epoch} | {name: Nats(values[index]) for name, values in scores.items()}
        for index, epoch in enumerate(scores.pop("epoch"))
    ]


def _draw(curve: LearningCurve, ax: "Axes", unit: str) -> None:
    from olmcore.plots._held_out import plot_held_out

    plot_held_out(curve, ax, unit=unit)
