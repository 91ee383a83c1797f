"""Measure the multi-scale relevance of spike trains."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
import numpy as np

from olmcore._errors import InputError, OlmcoreWarning, require_positive
from olmcore._storage.tables import write_csv
from olmcore.cli._console import note, progress_bar
from olmcore.cli._names import distinct_names
from olmcore.cli._options import report_options, seed_option, threads_option, whole_number
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._report import Quantity, Reporter, Row, Score
from olmcore.cli._tables import TableReader, table_options
from olmcore.data._spikes.read import read_spikes, without_partners
from olmcore.data._spikes.trains import TIME_UNITS, Layout, SpikeTrains, Trains
from olmcore.data._tables.cells import count
from olmcore.measures._multiscale import (
    LEAST_SPAN,
    MAX_NULLS,
    MultiscaleRelevance,
    count_ticks,
    multiscale_relevance,
)
from olmcore.measures._times import Rounding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Cells = Mapping[str, MultiscaleRelevance]

_CURVE_COLUMNS = ("name", "bin_width", "resolution", "relevance")
_FILES_ANNOUNCED = 5

_NOTES = """\
In the result, `n_spikes` counts a cell's spikes inside the window, and `n_outside` the others. A
cell with under two has a `reason` and no `msr`. `excess` is the MSR less the null's mean.
`relevance_width` and `tradeoff_width` are the bin widths, in seconds, with the highest H[k] and
the highest H[s] + H[k]. The MSR has no unit. --curves writes the entropies divided by ln(number of
spikes), and --plot draws those curves, and each MSR beside its null.

A warning says if most spikes lie outside the window, or span under 1% of it, since a wrong unit of
time does that. --sample-rate overrides a stored rate, and --group can be repeated.
"""


@click.command("msr", cls=FileCommand, epilog=_NOTES)
@click.argument("spikes", type=InputPath(), nargs=-1, required=True)
@click.option("--dt", type=float, required=True, metavar="S", help="The finest bin, in seconds.")
@click.option(
    "--window",
    type=(float, float),
    metavar="START STOP",
    help="The stretch of the recording to use, in seconds. STOP itself is left out. By default "
    "the span that the files state, as NWB's and pynapple's do.",
)
@click.option(
    "--rounding",
    type=click.Choice(get_args(Rounding), case_sensitive=False),
    default="exact",
    show_default=True,
    help="A spike on the edge of two ticks belongs to the later one. published divides in double "
    "precision, as the authors' program does, and puts some of those a tick early.",
)
@whole_number(
    "--null",
    "n_null",
    minimum=0,
    maximum=MAX_NULLS,
    default=0,
    help="Also score N random trains with as many spikes as each cell.",
)
@click.option(
    "--time-unit",
    type=click.Choice(TIME_UNITS, case_sensitive=False),
    help="Unit of the times in the files. By default what the header says, or else s.",
)
@click.option(
    "--sample-rate",
    type=float,
    metavar="HZ",
    help="For times that count samples. Kilosort, SpikeInterface and Neuroscope store it.",
)
@click.option(
    "--group",
    "groups",
    metavar="LABEL",
    multiple=True,
    help="Keep only the Phy, Neuroscope or NWB clusters with this label, such as good.",
)
@click.option(
    "--layout",
    type=click.Choice(get_args(Layout), case_sensitive=False),
    help="Each row, or each column, is a cell. Needed only if its times are not in order.",
)
@click.option(
    "--curves", type=OutputPath(".csv"), help="Write H[s] and H[k] at each bin width, as .csv."
)
@seed_option
@threads_option
@report_options(unit=False)
@table_options(threshold=False)
def command(
    spikes: tuple[Path, ...],
    dt: float,
    window: tuple[float, float] | None,
    rounding: Rounding,
    n_null: int,
    curves: Path | None,
    seed: int,
    threads: int | None,
    reporter: Reporter,
    reader: TableReader,
    **clock: Any,
) -> None:
    """Measure the multi-scale relevance (MSR) of each cell in SPIKES.

    SPIKES are files of one cell's times, tables with a unit and a time for each spike or with a row
    or a column for each cell, NWB files, or what Kilosort, Phy, pynapple, SpikeInterface,
    Neuroscope, ALF, NEST and Brian save. The MSR is the area under the curve of H[k] against H[s]
    that the spikes trace as their bins narrow, with both divided by ln(number of spikes).
    """
    require_positive("dt", dt)
    if window is not None:
        count_ticks(dt, window)
    # Every file is read before any work, so that a bad one costs no time.
    read = [
        (path, read_spikes(path, **reader.settings, **clock)) for path in without_partners(spikes)
    ]
    trains, window = _announced(read), window or _stated_window(read)
    n_ticks = count_ticks(dt, window)
    cells = {}
    with progress_bar("Cells") as progress:
        for name, times in trains.items():
            cells[name] = multiscale_relevance(
                times, dt, window, rounding=rounding, n_null=n_null, seed=seed, threads=threads
            )
            if progress:
                progress(len(cells), len(trains))
    n_outside = sum(cell.n_outside for cell in cells.values())
    _check_window(trains, window, n_outside)

    rows = [_row(name, cell) for name, cell in cells.items()]
    result = {
        "dt": Quantity(dt, "s"),
        "window": {"start": Quantity(window[0], "s"), "stop": Quantity(window[1], "s")},
        "time_unit": "s",
        "rounding": rounding,
        "n_ticks": n_ticks,
        "n_null": n_null,
        "total_outside": n_outside,
        "cells": rows,
    }
    filled = [key for key in rows[0] if any(row[key] is not None for row in rows)]
    shown = result | {
        "time_unit": None,
        "rounding": None if rounding == "exact" else rounding,
        "cells": [{key: _for_print(row[key]) for key in filled} for row in rows],
    }
    files = {curves: lambda path: write_csv(path, _points(cells), _CURVE_COLUMNS)}
    reporter.report(result, shown=shown, draw=lambda ax: _draw(cells, ax), files=files)


def _stated_window(files: Sequence[tuple[Path, SpikeTrains]]) -> tuple[float, float]:
    spans = []
    for path, file in files:
        if file.window is None:
            raise InputError(
                f"{path} does not state its span. Give --window START STOP, in seconds."
            )
        spans.append(file.window)
        if not np.allclose(spans[-1], spans[0], rtol=1e-12, atol=0):
            raise InputError(
                f"{files[0][0]} and {path} state different spans. Give --window START STOP, or "
                "measure each apart."
            )
    return max(spans)


def _announced(files: Sequence[tuple[Path, SpikeTrains]]) -> Trains:
    """Say what was read, and return the cells of all files."""
    found = [(path, name, times) for path, file in files for name, times in file.times.items()]
    if len(files) <= _FILES_ANNOUNCED:
        for path, file in files:
            note(f"Read {path}: {file.description}.")
    else:
        notes = dict.fromkeys(
            part for _, file in files for part in file.description.split("; ")[1:]
        )
        n_spikes = sum(len(times) for _, _, times in found)
        totals = f"{count(len(found), 'cell')}, {count(n_spikes, 'spike')}"
        note(f"Read {len(files):,} files: {'; '.join([totals, *notes])}.")
    if not found:
        raise InputError("There are no cells to measure. Give a file that holds spikes.")
    names = distinct_names([(path, name) for path, name, _ in found])
    return {name: times for name, (_, _, times) in zip(names, found, strict=True)}


def _check_window(trains: Trains, window: tuple[float, float], n_outside: int) -> None:
    if not (fired := [times for times in trains.values() if len(times)]):
        return
    n_spikes = sum(map(len, fired))
    first, last = min(times.min() for times in fired), max(times.max() for times in fired)
    if 2 * n_outside > n_spikes:
        problem = f"{n_outside:,} of {n_spikes:,} spikes lie outside the window"
    elif n_spikes > 9 and last - first < LEAST_SPAN * (window[1] - window[0]):
        problem = f"The spikes span under {LEAST_SPAN:.0%} of the window"
    else:
        return
    warnings.warn(
        f"{problem}: they run from {first:g} to {last:g} s. Check --time-unit, and that --window "
        "is in seconds.",
        OlmcoreWarning,
        stacklevel=1,
    )


def _row(name: str, cell: MultiscaleRelevance) -> Row:
    widths = {"relevance_width": cell.relevance_width, "tradeoff_width": cell.tradeoff_width}
    return {
        "name": name,
        "n_spikes": cell.n_spikes,
        "n_outside": cell.n_outside,
        "msr": cell.msr,
        "null_mean": cell.null_mean,
        "null_sd": cell.null_sd,
        "excess": cell.excess,
        **{key: None if width is None else Quantity(width, "s") for key, width in widths.items()},
        "reason": cell.reason or None,
    }


def _for_print(value: object) -> object:
    if isinstance(value, Quantity):
        return Quantity(float(f"{value.value:.4g}"), value.unit)
    return Score(value) if isinstance(value, float) else value


def _points(cells: Cells) -> Iterator[Row]:
    for name, cell in cells.items():
        for point in zip(cell.bin_widths, cell.resolution, cell.relevance, strict=True):
            yield dict(zip(_CURVE_COLUMNS, (name, *point), strict=True))


def _draw(cells: Cells, ax: "Axes") -> None:
    from olmcore.plots._multiscale import plot_msr, plot_msr_curves
    from olmcore.plots._style import side_by_side

    left, right = side_by_side(ax)
    plot_msr_curves(cells, left)
    plot_msr(cells, right)
