"""The folder that Kilosort writes and Phy curates."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, require_positive
from olmcore.data._source import open_source
from olmcore.data._spikes.trains import Clock, SpikeTrains, describe, split_by_unit
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.table import read_table
from olmcore.data._tables.text import decode

TIMES = "spike_times.npy"
# In each pair, the second serves where the first has not been written.
CLUSTERS = ("spike_clusters.npy", "spike_templates.npy")
_GROUPS = ("cluster_group.tsv", "cluster_KSLabel.tsv")
_PARAMS = "params.py"

_RATE = re.compile(r"sample_rate\s*(?::[^=]*)?([-+*/]?=)([^#]*)")


def read_phy(folder: Path, clock: Clock, groups: Sequence[str]) -> SpikeTrains:
    """Return each cluster's spikes, or only those of the clusters labelled as one of `groups`."""
    if not (folder / TIMES).is_file():
        raise InputError(
            f"{folder} has no {TIMES}, so it is not a Kilosort or Phy folder. To read the files in "
            f"it, name them, as in {folder / '*.mat'}."
        )
    if clock.unit not in (None, "samples"):
        raise InputError(f"{folder}: Kilosort's times count samples. Leave out --time-unit.")
    clusters_file = _first_present(folder, CLUSTERS)
    samples, clusters = _whole_numbers(folder / TIMES), _whole_numbers(clusters_file)
    if len(samples) != len(clusters):
        raise InputError(
            f"{folder}: {TIMES} has {count(len(samples), 'spike')}, but {clusters_file.name} has "
            f"{len(clusters):,}. Take both from one run of the sorter."
        )
    rate = clock.sample_rate or _sample_rate(folder / _PARAMS)
    source = "as given" if clock.sample_rate else f"from {_PARAMS}"
    notes = [f"clusters of {clusters_file.name}", f"times in samples at {rate:,.10g} Hz, {source}"]
    trains = split_by_unit(clusters, samples.astype(np.float64) / rate)
    if groups:
        path = _first_present(folder, _GROUPS)
        known, wanted = _groups(path), {group.casefold() for group in groups}
        found = {name: known.get(name, "unsorted") for name in trains}
        trains = {name: times for name, times in trains.items() if found[name] in wanted}
        if not trains:
            raise InputError(
                f"{path}: no cluster is {' or '.join(map(quote, groups))}. Choose --group from "
                f"{', '.join(map(quote, sorted(set(found.values()))[:12]))}."
            )
        notes.append(f"{count(len(found) - len(trains), 'cluster')} left out by {path.name}")
    return describe(trains, notes)


def _first_present(folder: Path, names: Sequence[str]) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} has no {' or '.join(names)}. Copy the sorter's whole output.")


def _whole_numbers(path: Path) -> NDArray[Any]:
    values = read_table(path, missing="keep").values
    if 1 not in values.shape or values.dtype.kind not in "iuf" or (values % 1).any():
        raise InputError(f"{path} must hold a whole number for each spike, as Kilosort writes it.")
    return values.reshape(-1)


def _sample_rate(path: Path) -> float:
    """Read the last assignment to sample_rate. The file is never run.

    Only that line is parsed, since Windows paths often make the others invalid Python.
    """
    remedy = "Give --sample-rate in Hz."
    if not path.is_file():
        raise InputError(f"{path}: no such file, so the sample rate is unknown. {remedy}")
    with open_source(path) as source:
        lines = decode(str(path), source)[0].split("\n")
    found = [(n, match) for n, line in enumerate(lines, 1) if (match := _RATE.match(line.strip()))]
    if not found:
        raise InputError(f"{path} does not set sample_rate. {remedy}")
    number, match = found[-1]
    value = match[2].strip().rstrip(";")
    try:
        plain = match[1] == "=" and len(value) < 100
        return require_positive("sample_rate", ast.literal_eval(value) if plain else None)
    except (ValueError, SyntaxError, TypeError):
        raise InputError(
            f"{path}, line {number}: sample_rate is not a plain positive number, and the file is "
            f"never run. {remedy}"
        ) from None


def _groups(path: Path) -> dict[str, str]:
    rows = read_table(path, header=True, columns="1-2", missing="keep").values.tolist()
    return {
        str(cluster).removesuffix(".0"): group.casefold()
        for cluster, group in rows
        if isinstance(group, str)
    }
