"""Measure the multi-scale relevance of spike trains."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._names import distinct_names
from olmcore._analyses._report import (
    Measured,
    Report,
    Row,
    entries,
)
from olmcore._analyses._settings import REQUIRED, option, positional, writes
from olmcore._analyses._tables import ReadsTable
from olmcore._errors import InputError, OlmcoreWarning, require_positive
from olmcore._result import SECONDS
from olmcore._storage.tables import write_csv
from olmcore.data import SpikeTrains, read_spikes
from olmcore.data._spikes.read import without_partners
from olmcore.data._spikes.trains import TIME_UNITS, Layout, Trains
from olmcore.data._tables.cells import count
from olmcore.measures import MultiscaleRelevance, multiscale_relevance
from olmcore.measures._multiscale import LEAST_SPAN, MAX_NULLS, count_ticks
from olmcore.measures._times import Rounding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Cells = Mapping[str, MultiscaleRelevance]

_CURVE_COLUMNS = ("name", "bin_width", "resolution", "relevance")
_FILES_ANNOUNCED = 5


class MSR(Seeded, Analysis, ReadsTable):
    """Measure the multi-scale relevance (MSR) of each cell in SPIKES.

    SPIKES are files of one cell's times, tables with a unit and a time for each spike or with a row
    or a column for each cell, NWB files, or what Kilosort, Phy, pynapple, SpikeInterface,
    Neuroscope, ALF, NEST and Brian save. The MSR is the area under the curve of H[k] against H[s]
    that the spikes trace as their bins narrow, with both divided by ln(number of spikes).
    """

    notes = """\
In the result, `n_spikes` counts a cell's spikes inside the window, and `n_outside` the others. A
cell with under two has a `reason` and no `msr`. `excess` is the MSR less the null's mean.
`relevance_width` and `tradeoff_width` are the bin widths, in seconds, with the highest H[k] and
the highest H[s] + H[k]. The MSR has no unit. --curves writes the entropies divided by ln(number of
spikes), and --plot draws those curves, and each MSR beside its null.

A warning says if most spikes lie outside the window, or span under 1% of it, since a wrong unit of
time does that. --sample-rate overrides a stored rate, and --group can be repeated.
"""

    without = ("unit",)

    spikes: tuple[Path, ...] = positional()
    dt: float = option(REQUIRED, "The finest bin, in seconds.", metavar="S")
    window: tuple[float, float] | None = option(
        None,
        "The stretch of the recording to use, in seconds. STOP itself is left out. By default "
        "the span that the files state, as NWB's and pynapple's do.",
        metavar="START STOP",
    )
    rounding: Rounding = option(
        "exact",
        "A spike on the edge of two ticks belongs to the later one. published divides in double "
        "precision, as the authors' program does, and puts some of those a tick early.",
    )
    null: int = option(
        0,
        "Also score N random trains with as many spikes as each cell.",
        minimum=0,
        maximum=MAX_NULLS,
    )
    time_unit: str | None = option(
        None,
        "Unit of the times in the files. By default what the header says, or else s.",
        choices=TIME_UNITS,
    )
    sample_rate: float | None = option(
        None,
        "For times that count samples. Kilosort, SpikeInterface and Neuroscope store it.",
        metavar="HZ",
    )
    group: tuple[str, ...] = option(
        (),
        "Keep only the Phy, Neuroscope or NWB clusters with this label, such as good.",
        metavar="LABEL",
    )
    layout: Layout | None = option(
        None, "Each row, or each column, is a cell. Needed only if its times are not in order."
    )
    curves: Path | None = writes("Write H[s] and H[k] at each bin width, as .csv.", ".csv")

    def check(self) -> None:
        require_positive("dt", self.dt)
        if self.window is not None:
            count_ticks(self.dt, self.window)

    def run(self) -> Report:
        # Every file is read before any work, so that a bad one costs no time.
        reading = self.reader.settings | self.pick("time_unit", "sample_rate", "layout")
        read = [
            (path, read_spikes(path, groups=self.group, **reading))
            for path in without_partners(self.spikes)
        ]
        trains, window = _announced(read), self.window or _stated_window(read)
        n_ticks = count_ticks(self.dt, window)
        cells, settings = {}, self.pick("rounding", "seed", "threads")
        with progress_bar("Cells") as progress:
            for name, times in trains.items():
                cells[name] = multiscale_relevance(
                    times, self.dt, window, n_null=self.null, **settings
                )
                if progress:
                    progress(len(cells), len(trains))
        n_outside = sum(cell.n_outside for cell in cells.values())
        _check_window(trains, window, n_outside)

        scores = [cell.msr for cell in cells.values() if cell.msr is not None] or [math.nan]
        return Report(
            {
                "dt": Measured(self.dt, SECONDS),
                "window": {
                    "start": Measured(window[0], SECONDS),
                    "stop": Measured(window[1], SECONDS),
                },
                "time_unit": "s",
                "rounding": self.rounding,
                "n_ticks": n_ticks,
                "n_null": self.null,
                "total_outside": n_outside,
                "cells": [
                    {"name": name, **entries(cell, "excess")} for name, cell in cells.items()
                ],
            },
            f"The MSR of {count(len(cells), 'cell')} runs from {min(scores):.3f} to "
            f"{max(scores):.3f}.",
            partial(_draw, cells),
            {"curves": lambda path: write_csv(path, _points(cells), _CURVE_COLUMNS)},
            hidden=["time_unit", *["rounding"] * (self.rounding == "exact")],
        )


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
