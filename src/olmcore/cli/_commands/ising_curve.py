"""Trace relevance against resolution, for a family or your own couplings."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.cli._console import note, progress_bar, show_warning
from olmcore.cli._couplings import couplings_options
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.cli._tables import TableReader, layout_options
from olmcore.data._couplings.read import read_ising_model
from olmcore.ising._exact.families import (
    MAX_SPINS,
    Family,
    family_couplings,
    family_settings,
    family_spectrum,
)
from olmcore.ising._measure import MachineMeasures, Method, measure_machine
from olmcore.ising._model import MAX_MODEL_SPINS, Coding, IsingModel
from olmcore.ising._sampling.estimate import MAX_SWEEPS, MIN_SWEEPS
from olmcore.measures._spectrum import CurvePoint, Spectrum
from olmcore.measures._units import NATS_PER_UNIT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTES = """\
In the result, `ground_energy` and `n_levels` are at J = 1, which is the model as written; with
real couplings the levels are the occupied bins. `peak` is the point of highest relevance. `msr` is
the area under the curve, always in bits squared, and `stochastic_complexity` the integral of the
energy's standard deviation over J.

--levels writes `energy`, `degeneracy` and `log_degeneracy`, and --curve writes `coupling`,
`resolution` and `relevance` at 400 points. --plot draws the curve, its peak and the point of --at.
The options for tables apply to --couplings; --separator and --decimal apply to --fields too.
"""


@click.command("curve", cls=FileCommand, epilog=_NOTES)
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
    help=f"Your own matrix or edge list, of at most {MAX_MODEL_SPINS} spins.",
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
@click.option(
    "--method",
    type=click.Choice(get_args(Method), case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto is exact up to 40 spins and for nested or narrow sparse models, and else estimates.",
)
@whole_number(
    "--sweeps",
    minimum=MIN_SWEEPS,
    maximum=MAX_SWEEPS,
    help="The most sweeps of an estimate, which stops sooner once it is precise. By default "
    "262,144, and fewer for large models.",
)
@click.option("--levels", type=OutputPath(".csv"), help="Write W(E), as .csv.")
@click.option("--curve", type=OutputPath(".csv"), help="Write the curve's points, as .csv.")
@seed_option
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
    method: Method,
    sweeps: int | None,
    levels: Path | None,
    curve: Path | None,
    seed: int,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
    written: dict[str, Any],
) -> None:
    """Trace the relevance H[E] against the resolution H[s] of an Ising machine.

    The energy is E(s) = -sum_{i<j} J_ij s_i s_j - sum_i h_i s_i, and p(s) ~ exp(-J E(s)) for a
    coupling J from 0 to infinity. Give --family with --spins, or --couplings.

    A model that is too large to solve is sampled by replica exchange. Each result then comes with
    its standard error, and `max_coupling` says how far the curve holds if it has not converged.
    """
    machine: Spectrum | IsingModel
    result: dict[str, Any]
    if family is not None and spins is not None and couplings is None:
        _refuse("--family", fields=fields, coding=coding, **written, **reader.settings)
        spins, ell = family_settings(family, spins, ell)
        if method == "estimate":
            machine = IsingModel(family_couplings(family, spins, ell))
        else:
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

    with progress_bar("Counting states") as progress:
        settings: dict[str, Any] = {"method": method, "sweeps": sweeps, "seed": seed}
        found = measure_machine(
            machine, delta, at=at, **settings, threads=threads, progress=progress
        )
    if not found.converged:
        show_warning(f"The estimate has not converged. {found.reason}")
    estimated = found.method == "estimate"
    result |= {
        "method": found.method,
        "converged": found.converged,
        "reason": found.reason or None,
        "max_coupling": found.max_coupling,
        "sweeps": found.sweeps or None,
        "n_levels": found.levels.n_levels if found.levels else None,
        "ground_energy": _whole(found.spectrum.ground_energy),
        "delta": None if delta is None else Quantity(delta, "nats"),
        "peak": _point(found.peak, found.peak_error if estimated else None),
        **_pair(
            "msr",
            Quantity(found.msr, "bits^2"),
            Quantity(found.msr_error, "bits^2") if estimated else None,
        ),
        **_pair(
            "stochastic_complexity",
            found.stochastic_complexity,
            found.stochastic_complexity_error if estimated else None,
        ),
        **(_point(found.at, found.at_error if estimated else None) if found.at else {}),
    }
    # The warning has given the reason, and an exact result needs no word on convergence.
    hidden = ["reason", "coupling_error", *([] if estimated else ["converged"])]
    shown = result | dict.fromkeys(hidden)

    def draw(ax: "Axes") -> None:
        from olmcore.plots._curve import plot_curve

        unit: Any = reporter.unit
        doubt: dict[str, Any] = {"errors": found.errors, "max_coupling": found.max_coupling}
        plot_curve(
            found.spectrum,
            ax,
            unit=unit,
            peak=found.peak,
            at=found.at,
            **doubt if estimated else {},
        )

    files = {
        curve: lambda path: write_csv(path, _curve_rows(found, reporter.unit or "nats")),
        levels: lambda path: write_csv(path, _level_rows(found)),
    }
    reporter.report(result, shown=shown, draw=draw, files=files)


def _refuse(source: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise click.UsageError(
                f"--{name.replace('_', '-')} does not go with {source}. Leave one of them out."
            )


def _point(point: CurvePoint, error: CurvePoint | None) -> Row:
    return {
        **_pair("coupling", point.coupling, error and error.coupling),
        **_pair("resolution", Nats(point.resolution), error and Nats(error.resolution)),
        **_pair("relevance", Nats(point.relevance), error and Nats(error.relevance)),
    }


def _pair(name: str, value: object, error: object) -> Row:
    """Return a value, and its error if it has one."""
    return {name: value} if error is None else {name: value, f"{name}_error": error}


def _whole(energy: float) -> float:
    return int(energy) if energy.is_integer() else energy


def _level_rows(found: MachineMeasures) -> Iterator[Row]:
    if (levels := found.levels) is None:
        raise InputError("--levels: there are too many bins to list. Raise --delta.")
    columns = {
        "energy": map(_whole, levels.energy.tolist()),
        "degeneracy": levels.degeneracy or [None] * levels.n_levels,
        "log_degeneracy": levels.log_degeneracy.tolist(),
    }
    if found.method == "estimate":
        columns["log_degeneracy_error"] = found.log_degeneracy_error().tolist()
    return _rows(columns)


def _curve_rows(found: MachineMeasures, unit: str) -> Iterator[Row]:
    curve, scale = found.spectrum.curve(), NATS_PER_UNIT[unit]
    columns: dict[str, Iterable[Any]] = {
        "coupling": curve.coupling,
        "resolution": curve.resolution / scale,
        "relevance": curve.relevance / scale,
        "unit": [unit] * len(curve.coupling),
    }
    if found.method == "estimate":
        errors = found.errors(curve.coupling)
        columns["resolution_error"] = errors.resolution / scale
        columns["relevance_error"] = errors.relevance / scale
        columns["holds"] = (curve.coupling <= found.max_coupling).tolist()
    return _rows(columns)


def _rows(columns: Mapping[str, Iterable[Any]]) -> Iterator[Row]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
