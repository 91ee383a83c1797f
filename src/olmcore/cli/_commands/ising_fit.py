"""Fit couplings and fields to data: the pairwise maximum-entropy model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from olmcore._errors import InputError
from olmcore.cli._console import note, progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._points import point_row
from olmcore.cli._report import Nats, Quantity, Reporter, Row, Score
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import read_weighted, weights_option
from olmcore.ising._pairwise.fit import FitMethod, fit_pairwise
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.ising._pairwise.sample import UnboundedFitError
from olmcore.ising._sampling.estimate import MAX_SWEEPS, MIN_SWEEPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With a larger share of rows seen once, the data's entropy is plainly too low.
_UNDERSAMPLED = 0.1


@click.command("fit", cls=FileCommand)
@click.argument("data", type=InputPath())
@click.option(
    "--coding",
    type=click.Choice(["spin", "binary"], case_sensitive=False),
    default="spin",
    help="Whether to give J and h for +-1 spins (the default) or for 0/1 units.",
)
@click.option(
    "--fields/--no-fields", default=True, help="Whether to fit h (the default), or hold it at 0."
)
@click.option(
    "--symmetrise",
    is_flag=True,
    help="Take each row flipped as well, as for votes whose sides have no fixed meaning.",
)
@click.option(
    "--l2",
    type=float,
    default=0.0,
    metavar="X",
    help="Subtract X (sum J^2 + sum h^2) / 2, for +-1 spins, from the mean log-likelihood.",
)
@weights_option()
@click.option(
    "--held-out",
    type=float,
    default=0.0,
    metavar="SHARE",
    help="Leave this share of the rows out of the fit, at random, and give their log-likelihood.",
)
@click.option(
    "--method",
    type=click.Choice(get_args(FitMethod), case_sensitive=False),
    default="auto",
    show_default=True,
    help="Sum over all states (at most 30 columns), or refine the pseudo-likelihood by sampling. "
    "auto is exact up to 26 columns.",
)
@whole_number(
    "--steps",
    minimum=2,
    help="Steps in the first of up to three rounds of refinement by sampling. "
    "By default 150 to 2,000, more for more rows.",
)
@click.option(
    "--delta",
    type=float,
    default=0.5,
    show_default=True,
    help="Width of a bin of -ln p(s) for the relevance, in nats.",
)
@whole_number(
    "--sweeps",
    minimum=MIN_SWEEPS,
    maximum=MAX_SWEEPS,
    help="Most sweeps for estimating ln Z and the curve of more than 30 columns. By default "
    "2,048 to 16,384, fewer for more columns.",
)
@click.option(
    "--save", type=OutputPath(".npz"), help="Write `couplings` and `fields`, in an .npz file."
)
@seed_option
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    data: Path,
    weights: str | None,
    save: Path | None,
    reporter: Reporter,
    reader: TableReader,
    **settings: Any,
) -> None:
    """Fit the Ising model that has the means and pair correlations of DATA.

    DATA has a row for each sample, and 2 to 512 binary columns. The model is p(s) ~ exp(sum_{i<j}
    J_ij s_i s_j + sum_i h_i s_i), with a spin for each column. `captured` is the share of the
    dependence between the columns (their multi-information) that it explains. `misfit` is the
    error of its means and correlations, in units of the data's sampling error. `resolution` and
    `relevance` place it on its own curve, at J = 1.
    """
    table, row_weights = read_weighted(reader, data, weights, lambda each: each.binary(data))
    try:
        with progress_bar("Fitting") as progress:
            fit = fit_pairwise(
                table.values,
                weights=row_weights,
                names=table.names or list(table.column_numbers),
                progress=progress,
                **settings,
            )
    except UnboundedFitError as error:
        raise InputError(f"{data}: {error}") from error
    if fit.method == "sampled":
        note("Fitted by pseudo-likelihood refined by sampling, so the model is approximate.")
    if fit.unique_share > _UNDERSAMPLED:
        note(
            f"{fit.unique_share:.0%} of the rows were seen once, so data_entropy and captured "
            "are too low."
        )
    if not fit.converged:
        note(f"Warning: not converged. {fit.reason}")

    def draw(ax: "Axes") -> None:
        from olmcore.plots._pairwise import plot_pairwise_fit

        unit: Any = reporter.unit
        plot_pairwise_fit(fit, ax, unit=unit)

    result = {"data": data, **_result(fit, settings["l2"], settings["delta"])}
    shown = result | {"reason": None}
    if fit.method == "exact":
        # The errors are 0, and without a penalty the misfit is rounding.
        hidden = ("_error", "peak_converged", *(() if settings["l2"] else ("misfit", "gap")))
        shown |= {key: None for key in shown if key.endswith(hidden) and key != "held_out_error"}
    reporter.report(result, shown=shown, draw=draw, files={save: fit.save})


def _result(fit: PairwiseFit, l2: float, delta: float) -> Row:
    curve = fit.curve
    assert curve.at is not None
    return {
        "n_spins": fit.model.n_spins,
        "n_samples": int(fit.n_samples) if fit.n_samples.is_integer() else fit.n_samples,
        "coding": fit.model.coding,
        "l2": l2,
        "method": fit.method,
        "converged": fit.converged,
        "reason": fit.reason or None,
        "largest_gap": fit.largest_gap,
        "misfit": fit.misfit,
        "misfit_error": fit.misfit_error,
        "largest_misfit": fit.largest_misfit,
        "log_z": Nats(fit.log_z),
        "log_likelihood": Nats(fit.log_likelihood),
        "log_likelihood_error": Nats(fit.log_likelihood_error),
        "held_out_log_likelihood": Nats(fit.held_out_log_likelihood),
        "held_out_error": Nats(fit.held_out_error),
        "independent_entropy": Nats(fit.independent_entropy),
        "data_entropy": Nats(fit.data_entropy),
        "unique_share": Score(fit.unique_share),
        "captured": Score(fit.captured),
        "captured_error": Score(fit.captured_error),
        "delta": Quantity(delta, "nats"),
        "resolution": Nats(fit.resolution),
        "resolution_error": Nats(fit.resolution_error),
        "relevance": Nats(curve.at.relevance),
        "relevance_error": Nats(curve.at_error.relevance),
        "peak": point_row(curve.peak),
        "peak_error": point_row(curve.peak_error),
        "peak_converged": curve.max_coupling >= curve.peak.coupling,
    }
