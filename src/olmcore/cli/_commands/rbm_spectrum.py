"""Enumerate the hidden states: exact ln Z, H[s] and H[E]."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._rbm_history import report_history
from olmcore.cli._rbm_shared import data_option, model_argument, read_visible
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.rbm._enumeration import MAX_EXACT_UNITS
from olmcore.rbm._files import load_trajectory
from olmcore.rbm._history import DEFAULT_MAX_EXACT_HIDDEN, DEFAULT_SAMPLES, measure_trajectory
from olmcore.rbm._spectrum import RBMSpectrum, exact_spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ONLY_WITH_ALL = ("max_exact_hidden", "n_samples", "max_sweeps")


@click.command("spectrum", cls=FileCommand)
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
    help="With --all, sample a model that has more hidden units.",
)
@whole_number(
    "--samples",
    "n_samples",
    default=DEFAULT_SAMPLES,
    help="States to draw from each, in that case.",
)
@whole_number("--max-sweeps", maximum=10**8, help="Then stop each chain here, converged or not.")
@seed_option
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    model: Path,
    deltas: tuple[float, ...],
    data: Path | None,
    levels: Path | None,
    every: bool,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
    **sampling: Any,
) -> None:
    """Enumerate the hidden states of MODEL, an .npz or an HDF5 file of the rbms package.

    This gives ln Z, the resolution H[s] and the relevance H[E] exactly, with E = -ln p(s) in bins
    of width --delta. The time doubles with each hidden unit: sample a model that is too large.
    --all gives the learning trajectory, and samples such a model by itself.
    """
    source = click.get_current_context().get_parameter_source
    if every and (levels or len(deltas) > 1):
        raise InputError("--all takes one --delta, and no --levels. Those serve the last snapshot.")
    if not every and any(source(name) is not ParameterSource.DEFAULT for name in _ONLY_WITH_ALL):
        raise InputError(
            "The options for sampling need --all. For one sample, use `olmcore rbm sample`."
        )
    trajectory = load_trajectory(model, last_only=not every)
    parameters, bits = trajectory.final, read_visible(data, reader, trajectory)
    about = {"model": model, "n_hidden": parameters.n_hidden, "n_visible": parameters.n_visible}
    if every:
        with progress_bar("Measuring") as progress:
            snapshots = measure_trajectory(
                trajectory, deltas[0], data=bits, **sampling, threads=threads, progress=progress
            )
        report_history(reporter, about, snapshots, sampling["seed"])
        return
    with progress_bar("Enumerating") as progress:
        spectrum = exact_spectrum(parameters, deltas, data=bits, threads=threads, progress=progress)

    result = {
        **about,
        **({"update": trajectory.updates[-1]} if trajectory.updates else {}),
        "method": "exact",
        "log_z": Nats(spectrum.log_z),
        "resolution": Nats(spectrum.resolution),
        "relevance": Nats(spectrum.relevance),
        "delta": Quantity(deltas[0], "nats"),
        "min_energy": Quantity(spectrum.min_energy, "nats"),
        "max_energy": Quantity(spectrum.max_energy, "nats"),
    }
    if bits is not None:
        result["log_likelihood"] = Nats(spectrum.log_likelihood)
        result["conditional_entropy"] = Nats(spectrum.conditional_entropy)
    result["binned"] = [
        {
            "delta": Quantity(bins.delta, "nats"),
            "n_levels": len(bins.energy),
            "relevance": Nats(bins.relevance),
        }
        for bins in spectrum.binned
    ]

    def draw(ax: "Axes") -> None:
        from olmcore.plots._spectrum import plot_spectrum

        plot_spectrum(spectrum, ax)

    files = {levels: lambda path: write_csv(path, _levels(spectrum))}
    reporter.report(result, draw=draw, files=files)


def _levels(spectrum: RBMSpectrum) -> Iterator[Row]:
    for bins in spectrum.binned:
        for index, energy in enumerate(bins.energy):
            yield {
                "delta": bins.delta,
                "energy": energy,
                "probability": bins.probability[index],
                "degeneracy": bins.degeneracy[index],
                "clamped": None if bins.clamped is None else bins.clamped[index],
            }
