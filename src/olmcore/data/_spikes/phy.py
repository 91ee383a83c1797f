"""The folder that Kilosort writes and Phy curates."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from olmcore._errors import InputError, argument, require_positive
from olmcore.data._source import EmptyTableError, open_source
from olmcore.data._spikes.pairs import read_values, require_same_length
from olmcore.data._spikes.trains import Reading, SpikeTrains, describe, split_by_unit, vector
from olmcore.data._tables.table import read_table
from olmcore.data._tables.text import decode

TIMES = "spike_times.npy"
# In each list, the next serves where one has not been written. Phy 1 kept its labels as .csv.
CLUSTERS = ("spike_clusters.npy", "spike_templates.npy")
_GROUPS = ("cluster_group.tsv", "cluster_groups.csv", "cluster_KSLabel.tsv")
_PARAMS = "params.py"

_RATE = re.compile(r"sample_rate\s*(?::[^=]*)?([-+*/]?=)([^#]*)")


def read_phy(folder: Path, reading: Reading) -> SpikeTrains:
    """Return each cluster's spikes, or only those of the clusters in the chosen groups."""
    reading.refuse_table_options("a Kilosort or Phy folder")
    if reading.request.array is not None:
        raise InputError(f"{folder} is a Kilosort or Phy folder. Leave out {argument('array')}.")
    clock = reading.clock
    clock.require(reading.name, "Kilosort", "samples")
    files = folder / TIMES, _first_present(folder, CLUSTERS)
    samples, clusters = (vector(str(x), read_values(x, reading), whole=True) for x in files)
    require_same_length(files[0], len(samples), files[1], len(clusters))
    rate, note = clock.sampled(clock.sample_rate or _sample_rate(folder / _PARAMS), _PARAMS)
    trains = split_by_unit(reading.name, clusters, samples, rate, reading)
    notes = [f"clusters of {files[1].name}", note]
    if reading.groups:
        trains, note = reading.in_groups(trains, *_labels(folder))
        notes.append(note)
    return describe(trains, notes)


def _first_present(folder: Path, names: Sequence[str]) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} has no {' or '.join(names)}. Copy the sorter's whole output.")


def _sample_rate(path: Path) -> float:
    """Read the last assignment to sample_rate. The file is never run.

    Only that line is parsed, since Windows paths often make the others invalid Python.
    """
    remedy = f"Give {argument('sample_rate')} in Hz."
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


def _labels(folder: Path) -> tuple[dict[str, str], str]:
    """Return the labels of the first file that has any, and its name."""
    for path in (folder / name for name in _GROUPS if (folder / name).is_file()):
        with suppress(EmptyTableError):
            rows = read_table(path, header=True, columns="1-2", missing="keep").values.tolist()
            labels = {str(n).removesuffix(".0"): word for n, word in rows if isinstance(word, str)}
            if labels:
                return labels, path.name
    raise InputError(
        f"{folder}: no cluster has been labelled, in Phy or by Kilosort: none of "
        f"{', '.join(_GROUPS)} has a label. Label them, or leave out {argument('groups')}."
    )
