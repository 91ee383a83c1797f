"""`olmcore rbm spectrum`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from olmcore._storage.tables import write_csv
from olmcore.cli._console import progress_bar
from olmcore.cli._options import report_options, threads_option
from olmcore.cli._paths import FileCommand, OutputPath
from olmcore.cli._rbm_shared import data_option, model_argument, read_visible
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.rbm._files import load_model
from olmcore.rbm._spectrum import RBMSpectrum, exact_spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    model: Path,
    deltas: tuple[float, ...],
    data: Path | None,
    levels: Path | None,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
) -> None:
    """Enumerate the hidden states of MODEL, an .npz file.

    This gives ln Z, the resolution H[s] and the relevance H[E] exactly, with E = -ln p(s) in bins
    of width --delta. The time doubles with each hidden unit: sample a model that is too large.
    """
    parameters = load_model(model)
    bits = read_visible(data, reader, parameters)
    with progress_bar("Enumerating") as progress:
        spectrum = exact_spectrum(parameters, deltas, data=bits, threads=threads, progress=progress)

    result = {
        "model": model,
        "n_hidden": parameters.n_hidden,
        "n_visible": parameters.n_visible,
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
