"""The multi-scale relevance of spike trains, against vectorised NumPy.

It takes the 65 recorded cells if they are under OLMCORE_DATA, and otherwise makes trains like them.
"""

import os
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import Row, main, measure_process, median_seconds, peak_share, seconds_by_path

# isort: split
import h5py
import numpy as np

from olmcore.data import read_spikes
from olmcore.measures import multiscale_relevance
from olmcore.measures._multiscale import bin_counts

DT, STOP = 0.01, 1253


def counts_by_edge(ticks, n_ticks):
    """Yield each scale's counts from a running total over the ticks: quick for dense trains."""
    total = np.r_[0, np.bincount(ticks, minlength=n_ticks).cumsum()]
    for n in bin_counts(n_ticks).tolist():
        width, n_long = divmod(n_ticks, n)
        border = n_long * (width + 1)
        yield np.diff(np.concatenate((total[: border : width + 1], total[border::width])))


def counts_by_spike(ticks, n_ticks):
    """Yield each scale's counts from every spike's bin: quick for sparse trains."""
    for n in bin_counts(n_ticks).tolist():
        width, n_long = divmod(n_ticks, n)
        yield np.bincount(np.maximum(ticks // (width + 1), (ticks - n_long) // width))


def numpy_msr(times, counts):
    ticks = (times[(times >= 0) & (times < STOP)] / DT).astype(np.int64)
    points, total = [(0, 0), (1, 0)], len(ticks)
    for spikes in counts(ticks, round(STOP / DT)):
        multiplicities = np.bincount(spikes)
        k = np.flatnonzero(multiplicities[1:]) + 1
        q = k * multiplicities[k] / total
        points.append((-q @ np.log(k / total) / np.log(total), -q @ np.log(q) / np.log(total)))
    x, y = np.array(sorted(points)).T
    return np.trapezoid(y, x)


def bursty(n_spikes, rng):
    bursts = rng.uniform(0, STOP, n_spikes // 20)
    return np.sort(rng.choice(bursts, n_spikes) + rng.normal(0, 0.5, n_spikes))


def recorded():
    for folder in filter(None, os.environ.get("OLMCORE_DATA", "").split(os.pathsep)):
        if files := sorted(Path(folder).rglob("BEN_T*.mat")):
            return files
    return []


def nwb_rows(n_spikes: int) -> Iterator[Row]:
    """Time processes that load an hour of 1,000 cells from NWB, with their start-up."""
    rng, each = np.random.default_rng(0), n_spikes // 1000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "units.nwb")
        with h5py.File(path, "w") as file:
            file.attrs["nwb_version"] = "2.7.0"
            file["units/spike_times"] = np.sort(rng.uniform(0, 3600, (1000, each))).ravel()
            file["units/spike_times_index"] = np.arange(1, 1001) * each
        load = "import sys, olmcore.data; olmcore.data.read_spikes(sys.argv[1])"
        seconds, peak = measure_process(sys.executable, "-c", load, str(path))
        yield Row(f"reading {n_spikes:,} spikes from NWB", seconds, note=f"{peak:.0f} MB")
        raster = ["raster", str(path), "--dt", "0.02", "-o", f"{folder}/bits.csv"]
        seconds, peak = measure_process(sys.executable, "-m", "olmcore", *raster)
        yield Row("`olmcore raster` of them, 180,000 x 1,000", seconds, note=f"{peak:.0f} MB")


def rows(large: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    files = recorded()
    cells = [times for file in files for times in read_spikes(file).times.values()]
    cells = cells or [bursty(int(n), rng) for n in np.geomspace(300, 20_000, 65)]
    kind = f"{len(cells)} {'recorded' if files else 'simulated'} cells"

    def ours():
        return [
            multiscale_relevance(times, DT, (0, STOP), rounding="published").msr for times in cells
        ]

    def peer(counts):
        return [numpy_msr(times, counts) for times in cells]

    peers = [partial(peer, counts) for counts in (counts_by_edge, counts_by_spike)]
    difference = max(np.abs(np.subtract(ours(), each())).max() for each in peers)
    seconds = median_seconds(ours)
    # At each scale, one for the bin of each spike and one for its neighbour's.
    multiply_adds = 2 * sum(map(len, cells)) * len(bin_counts(round(STOP / DT)))
    yield Row(
        "spike-train MSR, one cell",
        seconds / len(cells),
        "the quicker of two NumPy versions",
        min(median_seconds(each, 3) for each in peers) / len(cells),
        {path: time / len(cells) for path, time in seconds_by_path(ours).items()},
        peak_share(multiply_adds, seconds),
        note=f"mean of {kind}; they differ by {difference:.0e}",
    )

    with tempfile.TemporaryDirectory() as folder:
        if not files:
            files = [Path(folder) / "cells.npz"]
            np.savez(files[0], *cells)
        command = [sys.executable, "-m", "olmcore", "msr", *map(str, files), "--threads", "2"]
        seconds, peak = measure_process(
            *command, *f"--dt {DT} --window 0 {STOP} --null 100".split()
        )
    yield Row(f"`olmcore msr`, {kind}, 100 nulls each, 2 cores", seconds, note=f"{peak:.0f} MB")

    yield from nwb_rows(18_000_000)
    if large:
        yield from nwb_rows(10**8)

    for n_spikes, dt in ((35_000, DT), (350_000, DT), (35_000, 1e-9), (350_000, 1e-9)):
        work = partial(
            multiscale_relevance, bursty(n_spikes * (100 if large else 1), rng), dt, (0, STOP)
        )
        tracemalloc.start()
        cell = work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        title = f"MSR of {cell.n_spikes + cell.n_outside:,} spikes, dt = {dt:g} s"
        yield Row(title, median_seconds(work), note=f"{peak:.1f} MB allocated")


if __name__ == "__main__":
    main(rows)
