"""Trace relevance against resolution, for a family or your own couplings."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.cli._console import note, progress_bar
from olmcore.cli._couplings import couplings_options
from olmcore.cli._options import report_options, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.cli._tables import TableReader, layout_options
from olmcore.data._couplings.read import read_ising_model
from olmcore.ising._exact import measure_machine
from olmcore.ising._families import MAX_SPINS, Family, family_settings, family_spectrum
from olmcore.ising._model import MAX_EXACT_SPINS, Coding, IsingModel
from olmcore.measures._spectrum import CurvePoint, Spectrum
from olmcore.measures._units import NATS_PER_UNIT

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@click.command("curve", cls=FileCommand)
@click.option(
    "--family",
    type=click.Choice(list(MAX_SPINS), case_sensitive=False),
    help="One of the paper's architectures.",
)
@whole_number("--spins", minimum=2, help="The family's number of spins.")
@whole_number(
    "--ell",
    minimum=0,
    metavar="L",
    help="The family's parameter. By default N/2 for the star, and 1 for the recursive model.",
)
@click.option(
    "--couplings",
    type=InputPath(),
    help=f"Your own matrix or edge list, of at most {MAX_EXACT_SPINS} spins.",
)
@click.option("--fields", type=InputPath(), help="A field for each spin.")
@click.option(
    "--coding",
    type=click.Choice(["spin", "binary"], case_sensitive=False),
    help="Whether your model is written for +-1 spins (the default) or for 0/1 units.",
)
@click.option(
    "--delta", type=float, help="Width of a bin of -ln p(s), in nats. Real couplings need it."
)
@click.option("--at", type=float, metavar="J", help="Also measure at this coupling.")
@click.option("--levels", type=OutputPath(".csv"), help="Write W(E), as .csv.")
@click.option("--curve", type=OutputPath(".csv"), help="Write the curve's points, as .csv.")
@threads_option
@report_options()
@couplings_options()
@layout_options()
def command(
    family: Family | None,
    spins: int | None,
    ell: int | None,
    couplings: Path | None,
    fields: Path | None,
    coding: Coding | None,
    delta: float | None,
    at: float | None,
    levels: Path | None,
    curve: Path | None,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
    written: dict[str, Any],
) -> None:
    """Trace the relevance H[E] against the resolution H[s] of an Ising machine, exactly.

    The energy is E(s) = -sum_{i<j} J_ij s_i s_j - sum_i h_i s_i, and p(s) ~ exp(-J E(s)) for a
    coupling J from 0 to infinity. Give --family with --spins, or --couplings.
    """
    machine: Spectrum | IsingModel
    result: dict[str, Any]
    if family is not None and spins is not None and couplings is None:
        _refuse("--family", fields=fields, coding=coding, **written, **reader.settings)
        spins, ell = family_settings(family, spins, ell)
        machine = family_spectrum(family, spins, ell)
        result = {"family": family, "n_spins": spins}
        result["ell"] = None if family == "ferromagnet" else ell
    elif couplings is not None and family is None:
        _refuse("--couplings", spins=spins, ell=ell)
        machine = read_ising_model(
            couplings, fields, coding=coding or "spin", announce=note, **written, **reader.settings
        )
        result = {"couplings": couplings, "n_spins": machine.n_spins, "coding": machine.coding}
    else:
        raise click.UsageError("Give either --family with --spins, or --couplings.")

    with progress_bar("Enumerating") as progress:
        found = measure_machine(machine, delta, at=at, threads=threads, progress=progress)
    result |= {
        "n_levels": found.levels.n_levels if found.levels else None,
        "ground_energy": _whole(found.spectrum.ground_energy),
        "delta": None if delta is None else Quantity(delta, "nats"),
        "peak": _point(found.peak),
        "msr": Quantity(found.msr, "bits^2"),
        "stochastic_complexity": found.stochastic_complexity,
        **(_point(found.at) if found.at else {}),
    }

    def draw(ax: "Axes") -> None:
        from olmcore.plots._curve import plot_curve

        unit: Any = reporter.unit
        plot_curve(found.spectrum, ax, unit=unit, peak=found.peak, at=found.at)

    files = {
        curve: lambda path: write_csv(path, _curve_rows(found.spectrum, reporter.unit or "nats")),
        levels: lambda path: write_csv(path, _level_rows(found.levels)),
    }
    reporter.report(result, draw=draw, files=files)


def _refuse(source: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise click.UsageError(
                f"--{name.replace('_', '-')} does not go with {source}. Leave one of them out."
            )


def _point(point: CurvePoint) -> Row:
    return {
        "coupling": point.coupling,
        "resolution": Nats(point.resolution),
        "relevance": Nats(point.relevance),
    }


def _whole(energy: float) -> float:
    return int(energy) if energy.is_integer() else energy


def _level_rows(levels: Spectrum | None) -> Iterator[Row]:
    if levels is None:
        raise InputError("--levels: there are too many bins to list. Raise --delta.")
    counts = levels.degeneracy or [None] * levels.n_levels
    for energy, count, log_count in zip(
        levels.energy.tolist(), counts, levels.log_degeneracy.tolist(), strict=True
    ):
        yield {"energy": _whole(energy), "degeneracy": count, "log_degeneracy": log_count}


def _curve_rows(spectrum: Spectrum, unit: str) -> Iterator[Row]:
    curve, scale = spectrum.curve(), NATS_PER_UNIT[unit]
    for coupling, x, y in zip(curve.coupling, curve.resolution, curve.relevance, strict=True):
        yield {"coupling": coupling, "resolution": x / scale, "relevance": y / scale, "unit": unit}
