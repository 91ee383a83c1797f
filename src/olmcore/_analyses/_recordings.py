"""The settings of analyses that read spike times, and the reading that they steer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from olmcore._analyses._console import note
from olmcore._analyses._names import distinct_names
from olmcore._analyses._settings import option, positional
from olmcore._analyses._tables import ReadsTable
from olmcore._errors import InputError, argument
from olmcore._storage.mapped import extremes, in_turn
from olmcore.data import SpikeTrains, read_spikes
from olmcore.data._source import warn
from olmcore.data._spikes.read import without_partners
from olmcore.data._spikes.trains import TIME_UNITS, Layout, Trains, Window
from olmcore.data._tables.cells import count
from olmcore.measures._multiscale import LEAST_SPAN

Files = Sequence[tuple[Path, SpikeTrains]]

NOT_FOR_SPIKES = ("missing_codes", "spelling", "transpose")

_FILES_ANNOUNCED = 5


class ReadsSpikes(ReadsTable):
    """The settings for a recording."""

    spikes: tuple[Path, ...] = positional()
    window: tuple[float, float] | None = option(
        None,
        "The stretch of the recording to use, in seconds. STOP itself is left out. By default "
        "the span that the files state, as NWB's and pynapple's do.",
        metavar="START STOP",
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

    def recording(self, **options: Any) -> tuple[Trains, Window | None]:
        """Return the cells of all the files, and the window that is given or that they state."""
        reading = self.reader.settings | self.pick("time_unit", "sample_rate", "layout") | options
        files = [
            (path, read_spikes(path, groups=self.group, **reading))
            for path in without_partners(self.spikes)
        ]
        trains = _announced(files)
        window = self.window or _stated_window(files)
        if window:
            _check_window(trains, window)
        return trains, window


def spike_span(trains: Trains) -> Window:
    """Return the times of the first and of the last spike, or NaN if there is none."""
    return extremes(trains.values())


def _stated_window(files: Files) -> Window | None:
    stated = {path: file.window for path, file in files if file.window}
    for path, window in stated.items():
        first = next(iter(stated))
        if not np.allclose(window, stated[first], rtol=1e-12, atol=0):
            raise InputError(
                f"{first} and {path} state different spans. Give "
                f"{argument('window')} START STOP, or take each apart."
            )
    return max(stated.values()) if all(file.window for _, file in files) else None


def _announced(files: Files) -> Trains:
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
        raise InputError("There are no cells. Give a file that holds spikes.")
    names = distinct_names([(path, name) for path, name, _ in found])
    return {name: times for name, (_, _, times) in zip(names, found, strict=True)}


def _check_window(trains: Trains, window: Window) -> None:
    n_spikes, (first, last) = sum(map(len, trains.values())), spike_span(trains)
    n_outside = sum(
        np.count_nonzero((t < window[0]) | (t >= window[1])) for t in in_turn(trains.values())
    )
    if 2 * n_outside > n_spikes:
        problem = f"{n_outside:,} of {n_spikes:,} spikes lie outside the window"
    elif n_spikes > 9 and last - first < LEAST_SPAN * (window[1] - window[0]):
        problem = f"The spikes span under {LEAST_SPAN:.0%} of the window"
    else:
        return
    warn(
        f"{problem}: they run from {first:g} to {last:g} s. Check --time-unit, and that --window "
        "is in seconds."
    )
