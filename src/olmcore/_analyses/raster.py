"""Turn spike trains into a table of bits or counts."""

from functools import partial
from pathlib import Path

from olmcore import plots
from olmcore._analyses._analysis import Analysis
from olmcore._analyses._recordings import NOT_FOR_SPIKES, ReadsSpikes
from olmcore._analyses._report import Measured, Report, pick, score
from olmcore._analyses._settings import REQUIRED, option, writes
from olmcore._errors import require_positive
from olmcore._result import SECONDS
from olmcore._storage.tables import write_columns
from olmcore.measures import Raster, bin_spikes
from olmcore.measures._raster import SUFFIXES, table_format
from olmcore.measures._times import as_window


class MakeRaster(Analysis, ReadsSpikes):
    """Turn the spike times in SPIKES into a table, which every command that takes DATA can read.

    It has a row for each bin of time and a column for each cell, with 1 where the cell fired.
    SPIKES are any files that `olmcore msr` reads. If they state no span and there is no --window,
    the table runs from the first spike to the last.
    """

    notes = """\
Only time in which every cell was observed is used, and `observed` is how much of it the bins fill.
They begin afresh after each gap. `n_spikes` counts the spikes that lie in a bin, `n_outside` the
others, and `n_silent` the cells that have none. `mean` is that of the whole table.
"""

    without = ("unit", *NOT_FOR_SPIKES)

    dt: float = option(REQUIRED, "The width of a bin, in seconds.", metavar="S")
    output: Path = writes(
        "The table, as .csv under the cells' names, or as .npy without them.",
        *SUFFIXES,
        default=REQUIRED,
        flags=("-o", "--output"),
        product=True,
    )
    counts: bool = option(False, "Write the number of spikes in each bin, in place of 0 or 1.")
    starts: Path | None = writes("Write the time at which each row's bin starts, as .csv.", ".csv")

    def check(self) -> None:
        require_positive("dt", self.dt)
        if self.window is not None:
            as_window(self.window)

    def run(self) -> Report:
        trains, window = self.recording(one_clock=True, mapped=True)
        raster = bin_spikes(trains, self.dt, window, counts=self.counts)
        table_format(raster, self.output)
        start, stop = raster.intervals.flat[0], raster.intervals.flat[-1]
        return Report(
            {
                **pick(raster, "n_samples", "n_variables", "dt"),
                "window": {"start": Measured(start, SECONDS), "stop": Measured(stop, SECONDS)},
                "observed": Measured(raster.n_samples * self.dt, SECONDS),
                **pick(raster, "n_spikes", "n_outside", "counts", "names"),
                "n_silent": int((raster.means == 0).sum()),
                "mean": score(raster.means.mean()),
            },
            "The table has {n_samples} bins of {dt} for {n_variables} cells, and a mean of {mean}.",
            lambda ax: plots.plot_raster(raster, ax),
            {"output": raster.save, "starts": partial(_write_starts, raster)},
            hidden=["counts", "names"],
        )


def _write_starts(raster: Raster, path: Path) -> None:
    write_columns(path, {"start_s": raster.starts.round(9).tolist()})
