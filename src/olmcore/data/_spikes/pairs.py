"""Times in one file and their clusters in the next: Neuroscope's .res and .clu, and ALF."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument, require_positive
from olmcore.data._source import EmptyTableError, open_source, parsing
from olmcore.data._spikes.long_list import read_long_numbers
from olmcore.data._spikes.trains import Reading, SpikeTrains, describe, split_by_unit, vector
from olmcore.data._tables.cells import count
from olmcore.data._tables.table import read_table

ALF_TIMES = "*spikes.times.*npy"

# The word that differs between the two names, as in rec.res.1, rec.1.res and spikes.times.npy.
_PAIRS = (
    (r"(?<=\.){}(?=(\.\d+)?(\.gz)?$)", "res", "clu"),
    *(
        (r"(?<![^._-]){}(?=\.|_\d)", "times", word)
        for word in ("clusters", "templates", "units", "senders", "neurons")
    ),
)
_NEUROSCOPE_GROUPS = {"0": "noise", "1": "mua"}


def find_pair(file: Path) -> tuple[Path, Path] | None:
    """Return the files of the times and of the clusters, if this is one and the other is there."""
    for pattern, *words in _PAIRS:
        for word in words:
            if match := re.search(pattern.format(word), file.name):
                before, after = file.name[: match.start()], file.name[match.end() :]
                times, clusters = (file.with_name(before + each + after) for each in words)
                if times.is_file() and clusters.is_file():
                    return times, clusters
    return None


def stands_alone(times_file: Path, reading: Reading) -> bool:
    """Whether a file of times is a whole table, so that a neighbour only describes its cells."""
    is_plain = times_file.suffix == ".npy" or is_neuroscope(times_file, "res")
    try:
        return not is_plain and min(read_values(times_file, reading).shape) > 1
    except InputError:
        # The reader of whole tables knows more formats, and has the better messages.
        return True


def is_neuroscope(file: Path, word: str) -> bool:
    """Whether the name is that of Neuroscope's file `res` or `clu`."""
    return bool(re.search(_PAIRS[0][0].format(word), file.name))


def read_pair(times_file: Path, clusters_file: Path, reading: Reading) -> SpikeTrains:
    """Return each cluster's spikes."""
    reading.refuse_table_options(f"one of the pair {times_file.name} and {clusters_file.name}")
    values, clusters = read_values(times_file, reading), read_values(clusters_file, reading)
    dropped = []
    has_gaps = object in (values.dtype, clusters.dtype) and values.size == clusters.size
    if has_gaps and reading.request.missing == "drop":
        kept = [pair for pair in zip(values.flat, clusters.flat, strict=True) if None not in pair]
        dropped = [f"{count(values.size - len(kept), 'row')} with missing cells dropped"]
        values, clusters = np.reshape(kept, (-1, 2)).T
    values = vector(str(times_file), values)
    clusters = vector(str(clusters_file), clusters, whole=True)
    has_count = is_neuroscope(times_file, "res")
    # Neuroscope's first line counts the clusters. Some programs leave it out.
    if has_count and len(clusters) == len(values) + 1:
        clusters = clusters[1:]
    require_same_length(times_file, len(values), clusters_file, len(clusters))
    clock = reading.clock
    if has_count and clock.unit in (None, "samples"):
        settings = _settings_of(times_file)
        rate = clock.sample_rate or _sampling_rate(settings, times_file)
        rate, note = clock.sampled(rate, settings.name)
    else:
        rate, note = clock.per_second(str(times_file), values)
    trains = split_by_unit(reading.name, clusters, values, rate, reading)
    notes = [f"times of {times_file.name}, clusters of {clusters_file.name}", note, *dropped]
    if not has_count:
        reading.refuse_groups()
    elif reading.groups:
        labels = dict.fromkeys(trains, "good") | _NEUROSCOPE_GROUPS
        trains, note = reading.in_groups(trains, labels, "Neuroscope's numbering")
        notes.append(note)
    elif trains.keys() & _NEUROSCOPE_GROUPS:
        notes.append(
            "clusters 0 and 1 are artefacts and unsorted spikes, and not in the group good"
        )
    return describe(trains, notes)


def read_alf(folder: Path, reading: Reading) -> SpikeTrains:
    """Read a folder with spikes.times.npy and spikes.clusters.npy."""
    times = sorted(folder.glob(ALF_TIMES))
    clusters = sorted(folder.glob(ALF_TIMES.replace("times", "clusters")))
    if len(times) != 1 or len(clusters) != 1:
        raise InputError(
            f"{folder} must hold one spikes.times.npy and one spikes.clusters.npy, but has "
            f"{len(times)} and {len(clusters)}. Copy the whole ALF collection."
        )
    reading.clock.require(reading.name, "ALF", "s")
    return read_pair(
        times[0], clusters[0], replace(reading, clock=replace(reading.clock, unit="s"))
    )


def read_values(path: Path, reading: Reading) -> NDArray[Any]:
    """Return a file's cells, with None for any that is missing."""
    if (values := read_long_numbers(path, reading)) is not None:
        return values
    names = ("header", "separator", "decimal", "encoding")
    layout = {name: getattr(reading.request, name) for name in names}
    try:
        return read_table(path, missing="keep", mapped=True, **layout).values
    except EmptyTableError:
        return np.empty(0)


def require_same_length(times: Path, n_times: int, clusters: Path, n_labels: int) -> None:
    """Refuse files that do not belong together."""
    if n_times != n_labels:
        raise InputError(
            f"{times.parent}: {times.name} has {count(n_times, 'spike')}, but {clusters.name} has "
            f"{n_labels:,}. Take both from one run of the sorter."
        )


def _settings_of(times_file: Path) -> Path:
    """Return SESSION.xml for SESSION.res.N or SESSION.N.res. A session may end in a number too."""
    stem, _, group = times_file.name.removesuffix(".gz").rpartition(".res")
    whole = times_file.with_name(f"{stem}.xml")
    if group or whole.is_file():
        return whole
    return times_file.with_name(re.sub(r"\.\d+$", "", stem) + ".xml")


def _sampling_rate(path: Path, times_file: Path) -> float:
    remedy = f"Give {argument('sample_rate')} in Hz."
    if not path.is_file():
        raise InputError(
            f"{times_file} counts samples, and no {path.name} has their rate. {remedy}"
        )
    with open_source(path) as source, parsing(str(path), "XML"):
        rate = ElementTree.parse(source).findtext("acquisitionSystem/samplingRate")
        if rate is None:
            raise InputError(f"{path} does not set samplingRate. {remedy}")
        return require_positive(f"{path}: samplingRate", float(rate))
