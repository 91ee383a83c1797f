"""Measure the multi-scale relevance of spike trains."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import progress_bar
from olmcore._analyses._recordings import NOT_FOR_SPIKES, ReadsSpikes, spike_span
from olmcore._analyses._report import Measured, Report, Row, entries, pick
from olmcore._analyses._settings import REQUIRED, option, writes
from olmcore._errors import InputError, require_positive
from olmcore._result import SECONDS
from olmcore._storage.tables import write_csv
from olmcore.data._tables.cells import count
from olmcore.measures import MultiscaleRelevance, multiscale_relevance
from olmcore.measures._multiscale import MAX_NULLS, count_ticks
from olmcore.measures._times import Rounding, as_window

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Cells = Mapping[str, MultiscaleRelevance]

_WIDTHS = ("relevance_width", "tradeoff_width")
_CURVE_COLUMNS = ("name", "bin_width", "resolution", "relevance")


class MSR(Seeded, Analysis, ReadsSpikes):
    """Measure the multi-scale relevance (MSR) of each cell in SPIKES.

    SPIKES are files of one cell's times, tables with a unit and a time for each spike or with a row
    or a column for each cell, NWB files, or what Kilosort, Phy, pynapple, SpikeInterface,
    Neuroscope, ALF, NEST and Brian save. The MSR is the area under the curve of H[k] against H[s]
    that the spikes trace as their bins narrow, with both divided by ln(number of spikes).
    """

    notes = """\
Time in which a file says that a cell was not observed is cut out of the window, and `observed` is
what remains. `n_spikes` counts the cell's spikes in that, and `n_outside` the others. A
cell with under two has a `reason` and no `msr`. `excess` is the MSR less the null's mean.
`relevance_width` and `tradeoff_width` are the bin widths, in seconds, with the highest H[k] and
the highest H[s] + H[k]. The MSR has no unit. --curves writes the entropies divided by ln(number of
spikes), and --plot draws those curves, and each MSR beside its null.

A warning says if most spikes lie outside the window, or span under 1% of it, since a wrong unit of
time does that. --sample-rate overrides a stored rate, and --group can be repeated.
"""

    without = ("unit", *NOT_FOR_SPIKES)

    dt: float = option(REQUIRED, "The finest bin, in seconds.", metavar="S")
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
    curves: Path | None = writes("Write H[s] and H[k] at each bin width, as .csv.", ".csv")

    def check(self) -> None:
        require_positive("dt", self.dt)
        if self.window is not None:
            count_ticks(self.dt, as_window(self.window))

    def run(self) -> Report:
        trains, window = self.recording()
        if window is None:
            first, last = spike_span(trains)
            raise InputError(
                f"The span of the recording is not stated, and its spikes run from {first:g} to "
                f"{last:g} s. Give --window START STOP, or --time-unit if those are no seconds."
            )
        cells, settings = {}, self.pick("rounding", "seed", "threads")
        with progress_bar("Cells") as progress:
            for name, times in trains.items():
                cells[name] = multiscale_relevance(
                    times, self.dt, window, n_null=self.null, **settings
                )
                if progress:
                    progress(len(cells), len(trains))
        n_outside = sum(cell.n_outside for cell in cells.values())
        observed = max(cell.observed for cell in cells.values())
        is_whole = all(math.isclose(c.observed, window[1] - window[0]) for c in cells.values())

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
                "n_ticks": round(observed / self.dt),
                "n_null": self.null,
                "total_outside": n_outside,
                "cells": [
                    {
                        "name": name,
                        **entries(cell, "excess", without=_WIDTHS),
                        **pick(cell, *_WIDTHS),
                    }
                    for name, cell in cells.items()
                ],
            },
            f"The MSR of {count(len(cells), 'cell')} runs from {min(scores):.3f} to "
            f"{max(scores):.3f}.",
            partial(_draw, cells),
            {"curves": lambda path: write_csv(path, _points(cells), _CURVE_COLUMNS)},
            hidden=[
                "time_unit",
                *["rounding"] * (self.rounding == "exact"),
                *["observed"] * is_whole,
            ],
        )


def _points(cells: Cells) -> Iterator[Row]:
    for name, cell in cells.items():
        for point in zip(cell.bin_widths, cell.resolution, cell.relevance, strict=True):
            yield dict(zip(_CURVE_COLUMNS, (name, *point), strict=True))


def _draw(cells: Cells, ax: "Axes") -> None:
    from olmcore.plots._style import side_by_side

    left, right = side_by_side(ax)
    plots.plot_msr_curves(cells, left)
    plots.plot_msr(cells, right)
