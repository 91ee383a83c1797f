"""Rough fits to the memory and time of an RBM's jobs, on one core. The Snakefile imports this."""

import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from olmcore._pipeline.rbm.experiments import Run


class Shape(NamedTuple):
    """The size of a data set. The default, reduced MNIST, stands in for one not yet prepared."""

    rows: int = 60_000
    columns: int = 144


class Work(NamedTuple):
    """Peak memory and CPU time."""

    megabytes: float
    seconds: float


def shape_of(prepared: Path) -> Shape:
    """Read the size of a prepared data set from its header, which seldom needs NumPy."""
    # A missing or damaged file is about to be made again, and Snakemake will then ask once more.
    with (
        suppress(OSError, KeyError, zipfile.BadZipFile),
        zipfile.ZipFile(prepared) as archive,
        archive.open("bits.npy") as array,
    ):
        if found := re.search(rb"'shape': \((\d+), (\d+)\)", array.read(128)):
            rows, columns = map(int, found.groups())
            if "weights.npy" in archive.namelist():
                import numpy as np

                # An epoch takes a counted row as often as it was seen, up to a million in all.
                rows = max(rows, round(min(np.load(archive.open("weights.npy")).sum(), 10**6)))
            return Shape(rows, columns)
    return Shape()


def as_units(run: Run, data: Shape) -> Shape:
    """Count a Potts site as 21 bits, which is what a site of a protein costs."""
    return Shape(data.rows, 21 * data.columns) if run.training["units"] == "potts" else data


def training(run: Run, data: Shape) -> Work:
    """Each pass over a row costs about as much as the weights, and each Gibbs step a third more."""
    settings = {"batch_size": 10, "epochs": 60, "steps": 1}
    settings |= {key: each or settings.get(key, 0) for key, each in run.training.items()}
    if run.training.get("reward") is not None or run.training.get("resolution"):
        # Three climbs, whose sums always take the hidden states.
        sums = 8e-7 * (data.columns + 50) * (2**run.n_hidden + 2 * data.rows)
        return Work(_held(run, data) + 400 + 1e-4 * 2**run.n_hidden, sums)
    if run.training["method"] not in ("cd", "pcd"):
        # Some hundreds of sums over the states or, for a large machine, five thousand updates.
        sums = 2e-7 * (data.columns + 50) * (2 ** min(run.n_hidden, 20) + 2 * data.rows)
        growth = 50 + 6e-4 * run.n_hidden * data.columns
        megabytes = _held(run, data) + 250 + 4e-4 * run.n_hidden * data.columns
        return Work(megabytes, sums if run.n_hidden <= 20 else growth)
    chains = (settings["chains"] or settings["batch_size"]) / settings["batch_size"]
    passes = settings["epochs"] * data.rows * (2 + chains * (settings["steps"] + 1))
    if settings["centred"] or settings["l2"] or chains != 1:
        # The kernel then has no short cut, and each update costs as much as 20 more rows.
        passes *= 1 + 20 / settings["batch_size"]
    seconds = 0.9e-11 * passes * (run.n_hidden + 50) * (data.columns + 16)
    return Work(_held(run, data), seconds)


def enumeration(run: Run, data: Shape) -> Work:
    """Each snapshot weighs 2^n states, and keeps the weights only up to n = 24."""
    seconds = 1.3e-10 * 2**run.n_hidden * (data.columns + 16) + _scoring(run, data)
    return Work(_held(run, data) + 8e-6 * 2 ** min(run.n_hidden, 24), _snapshots(run) * seconds)


def sampling(run: Run, data: Shape) -> Work:
    """How long the chains need depends on the machine, so this is the pace of those of Fig. 10."""
    units = run.samples * run.n_hidden
    seconds = 1.2e-8 * units * (data.columns + 16) + _scoring(run, data)
    return Work(_held(run, data) + 1e-5 * units, _snapshots(run) * seconds)


def annealing(run: Run, data: Shape) -> Work:
    """A snapshot is enumerated, or takes some millions of sweeps in all, as those of Fig. 10 do."""
    if run.enumerated:
        return enumeration(run, data)
    seconds = 3e-5 * (run.n_hidden + 50) * (data.columns + 200) + _scoring(run, data)
    return Work(_held(run, data) + 150 + 0.2 * run.n_hidden, _snapshots(run) * seconds)


def imaging(run: Run, data: Shape) -> Work:
    """Images take one small sample, of the last snapshot."""
    return sampling(replace(run, samples=10_000, training={"snapshots": 1}), data)


def total_seconds(run: Run) -> float:
    """Return the time to train and measure a machine, by which the jobs are ordered."""
    jobs = [training, *[enumeration] * run.enumerated, *[sampling] * bool(run.samples)]
    return sum(job(run, Shape()).seconds for job in jobs)


def _snapshots(run: Run) -> int:
    return max(run.training["snapshots"], 1)


def _held(run: Run, data: Shape) -> float:
    """Return the megabytes of Python, and of a few copies of the data and of the snapshots."""
    weights = (_snapshots(run) + 2) * run.n_hidden * data.columns
    return 100 + 1e-6 * (4 * data.rows * data.columns + 32 * weights)


def _scoring(run: Run, data: Shape) -> float:
    return 2e-10 * data.rows * (run.n_hidden + 16) * (data.columns + 100)
