"""The machine's own ln Z, H[s] and H[E], exact or estimated."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.cli._console import progress_bar, show_warning
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._rbm_estimates import (
    chains_option,
    for_terminal,
    log_z_row,
    plane_row,
    time_limit_option,
    warn_of_log_z,
    with_errors,
)
from olmcore.cli._rbm_history import report_history
from olmcore.cli._rbm_shared import data_option, model_argument, read_visible
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import weights_option
from olmcore.rbm._exact.enumeration import MAX_EXACT_UNITS
from olmcore.rbm._history import DEFAULT_MAX_EXACT_HIDDEN, measure_trajectory
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._measure import DEFAULT_SAMPLES, DEFAULT_TOLERANCE, METHODS, measure_spectrum
from olmcore.rbm._spectrum_result import LEVEL_COLUMNS, RBMSpectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTES = """\
In the result, `relevance` is at the first --delta, and `binned` has it at each. `min_energy` and
`max_energy` are the range of E. --data adds the `log_likelihood` per row and the
`conditional_entropy` H[s|x]. In --levels, `probability` is p(E), `degeneracy` is W(E), and
`clamped` is N(E): the rows of data whose most probable hidden state is in the bin. --plot draws
p(E).

--all takes one --delta, and --plot then draws the path through the plane. `snapshots` has a row
for each `epoch` or `update`. Its `relevance_is` says H[E] for the machine's own values and H[k]
for a sample's; the two cannot be compared. A sampled row has ln Z only with --data.
"""


@click.command("spectrum", cls=FileCommand, epilog=_NOTES)
@model_argument
@click.option(
    "--delta",
    "deltas",
    type=float,
    multiple=True,
    default=[0.5],
    show_default=True,
    help="Width of an energy bin, always in nats. Repeat it for several widths.",
)
@click.option(
    "--method",
    type=click.Choice([*METHODS, "sample"], case_sensitive=False),
    help="Enumerate, estimate, or choose by the size (auto, the default). With --all the default "
    "is sample, which gives a large model's snapshots a sample's H[s] and H[k] instead.",
)
@data_option
@click.option(
    "--levels", type=OutputPath(".csv"), help="Write p(E), W(E) and N(E) of each bin, as .csv."
)
@click.option(
    "--all", "every", is_flag=True, help="Measure every snapshot or checkpoint, not only the last."
)
@whole_number(
    "--max-exact-hidden",
    minimum=0,
    maximum=MAX_EXACT_UNITS,
    default=DEFAULT_MAX_EXACT_HIDDEN,
    help=f"Enumerate up to this many hidden units; without --all, by default {MAX_EXACT_UNITS}.",
)
@whole_number(
    "--samples",
    "n_samples",
    default=DEFAULT_SAMPLES,
    help="Hidden states to draw for an estimate, at least; or for a sample.",
)
@whole_number(
    "--max-sweeps",
    maximum=10**8,
    help="The most sweeps of a chain in one stage, converged or not; in an estimate 100,000, "
    "falling to 20,000 for large models.",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0, min_open=True),
    metavar="NATS",
    help=f"Standard error of ln Z at which to stop, in nats; {DEFAULT_TOLERANCE} by default.",
)
@chains_option
@time_limit_option
@seed_option
@threads_option
@weights_option(counts=True)
@report_options()
@table_options(reduce=True)
def command(
    model: Path,
    deltas: tuple[float, ...],
    data: Path | None,
    levels: Path | None,
    every: bool,
    weights: str | None,
    reporter: Reporter,
    reader: TableReader,
    **options: Any,
) -> None:
    """Measure the hidden states of MODEL: an .npz, a .mat or a file of the rbms package.

    This gives ln Z, the resolution H[s] and the relevance H[E], with E = -ln p(s) in bins of width
    --delta, beside the ideal limit and a null of independent units. A small model is enumerated,
    which takes twice as long with each hidden unit. A large one is estimated by annealing, with
    standard errors: trust them only if the result says converged. --all gives the learning
    trajectory, and with --method auto that is in the same quantities at any size.
    """
    source = click.get_current_context().get_parameter_source
    if every and (levels or len(deltas) > 1):
        raise InputError("--all takes one --delta, and no --levels. Those serve the last snapshot.")
    if not every and options["method"] == "sample":
        raise InputError("--method sample needs --all. For one sample, use `olmcore rbm sample`.")
    if not every and source("max_exact_hidden") is ParameterSource.DEFAULT:
        options["max_exact_hidden"] = MAX_EXACT_UNITS
    options = {name: value for name, value in options.items() if value is not None}
    trajectory = load_trajectory(model, last_only=not every)
    parameters, bits = trajectory.final, read_visible(data, reader, trajectory, weights)
    if options.get("method") == "exact" and parameters.n_hidden > MAX_EXACT_UNITS:
        raise InputError(
            f"{model}: has {parameters.n_hidden:,} hidden units, but at most {MAX_EXACT_UNITS} can "
            "be enumerated. Use --method estimate."
        )
    about = {"model": model, "n_hidden": parameters.n_hidden, "n_visible": parameters.n_visible}
    with progress_bar("Measuring") as progress:
        options |= {"data": bits, "progress": progress}
        snapshots = measure_trajectory(trajectory, deltas[0], **options) if every else None
        spectrum = None if every else measure_spectrum(parameters, deltas, **options)
    if snapshots is not None:
        report_history(reporter, about, snapshots, options["seed"])
    if spectrum is not None:
        about |= {"update": trajectory.updates[-1]} if trajectory.updates else {}
        _report(reporter, about, spectrum, levels, options["seed"])


def _report(
    reporter: Reporter, about: Row, spectrum: RBMSpectrum, levels: Path | None, seed: int
) -> None:
    found, unit = spectrum.normalisation, reporter.unit or "nats"
    warn_of_log_z(found, spectrum.log_likelihood, unit)
    if rest := spectrum.reason.removeprefix(found.reason).strip():
        show_warning(rest)
    result = {
        **about,
        "method": spectrum.method,
        "converged": spectrum.converged,
        **log_z_row(found, spectrum.log_likelihood),
        **plane_row(spectrum),
        "delta": Quantity(spectrum.binned[0].delta, "nats"),
        "min_energy": Quantity(spectrum.min_energy, "nats"),
        "max_energy": Quantity(spectrum.max_energy, "nats"),
    }
    if spectrum.conditional_entropy is not None:
        result["conditional_entropy"] = Nats(spectrum.conditional_entropy)
    if spectrum.method == "estimate":
        result["log_z_converged"] = found.converged
        result |= {"n_samples": spectrum.n_samples, "chains": found.chains, "steps": found.steps}
    result["seed"] = seed
    result["binned"] = [
        {
            "delta": Quantity(bins.delta, "nats"),
            "n_levels": len(bins.energy),
            **with_errors(bins, "relevance"),
        }
        for bins in spectrum.binned
    ]

    def draw(ax: "Axes") -> None:
        from olmcore.plots._spectrum import plot_spectrum

        plot_spectrum(spectrum, ax)

    reporter.report(
        result | {"reason": spectrum.reason or None},
        shown=for_terminal(result, found, unit),
        draw=draw,
        files={levels: lambda path: write_csv(path, _levels(spectrum))},
    )


def _levels(spectrum: RBMSpectrum) -> Iterator[Row]:
    for bins in spectrum.binned:
        columns = {name: getattr(bins, name) for name in LEVEL_COLUMNS}
        for index in range(len(bins.energy)):
            cells = {name: None if v is None else v[index] for name, v in columns.items()}
            yield {"delta": bins.delta} | cells
