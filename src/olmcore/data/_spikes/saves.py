"""What pynapple and SpikeInterface save. Their pickled parts are never opened."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, require_positive
from olmcore._storage.mapped import extremes, in_turn
from olmcore.data._source import open_source, parsing
from olmcore.data._spikes.trains import (
    Reading,
    SpikeTrains,
    Trains,
    describe,
    require_cells,
    span,
    split_by_unit,
    vector,
)
from olmcore.data._tables.arrays import view_npy
from olmcore.data._tables.cells import quote
from olmcore.data._tables.contents import Contents
from olmcore.data._tables.text import decode
from olmcore.measures._observed import closed, observed_in, stated_support

Load = Callable[[str], NDArray[Any]]

SORTING_INFO = "numpysorting_info.json"


def read_save(contents: Contents, reading: Reading, stem: str) -> SpikeTrains | None:
    """Read an .npz if it has the arrays of either program."""
    keys, load = contents.shapes.keys(), contents.load
    if load is None or reading.request.array is not None:
        return None
    if keys >= {"t", "start", "end"} and keys & {"type", "index"}:
        return _read_pynapple(contents, load, reading, stem)
    if keys >= {"unit_ids", "sampling_frequency", "spike_indexes_seg0", "spike_labels_seg0"}:
        return _read_sorting(contents, load, reading)
    return None


def _read_pynapple(contents: Contents, load: Load, reading: Reading, stem: str) -> SpikeTrains:
    name, keys = reading.name, contents.shapes.keys()
    kind = str(load("type").flat[0]) if "type" in keys else "TsGroup"
    if kind not in ("Ts", "TsGroup"):
        raise InputError(f"{name} is pynapple's {quote(kind)}, not spikes. Save a Ts or a TsGroup.")
    reading.refuse_table_options(f"pynapple's {kind}")
    reading.clock.require(name, "pynapple", "s")
    times = vector(f"{name}['t']", load("t"))
    if kind == "TsGroup":
        units = vector(f"{name}['index']", load("index"), whole=True)
        listed = (
            vector(f"{name}['keys']", load("keys"), whole=True) if "keys" in keys else units[:0]
        )
        require_cells(name, len(listed))
        trains = _silent(map(int, listed)) | split_by_unit(name, units, times, 1, reading)
    else:
        trains = {stem: times.astype(np.float64)}
    ends = [vector(f"{name}[{end!r}]", load(end)) for end in ("start", "end")]
    if len(ends[0]) != len(ends[1]):
        raise InputError(f"{name}: 'start' and 'end' differ in length. Save it again.")
    window, notes = span(np.column_stack(ends), "its time support")
    support = stated_support(np.column_stack(ends), np.array(extremes(trains.values())))
    marked = (observed_in(train, closed(support, train)) for train in in_turn(trains.values()))
    trains = dict(zip(trains, marked, strict=True))
    taken = [key for key in ("t", "index", "keys", "start", "end", "type") if key in keys]
    return describe(trains, [f"pynapple's {kind}", *contents.account(taken), *notes], window)


def _read_sorting(contents: Contents, load: Load, reading: Reading) -> SpikeTrains:
    ids, segments = load("unit_ids").reshape(-1), list[tuple[NDArray[Any], NDArray[Any]]]()
    require_cells(reading.name, len(ids))
    order = np.argsort(ids)
    while (key := f"spike_indexes_seg{len(segments)}") in contents.shapes:
        labels = load(key.replace("indexes", "labels")).reshape(-1)
        if not np.isin(labels, ids).all():
            raise InputError(
                f"{reading.name}: a spike's label is not in 'unit_ids'. Save it again."
            )
        segments.append((load(key), order[np.searchsorted(ids, labels, sorter=order)]))
    return _sorting(segments, ids.tolist(), load("sampling_frequency").item(), reading)


def read_sorting_folder(folder: Path, reading: Reading) -> SpikeTrains:
    """Read the folder of a SpikeInterface sorting."""
    path, array = folder / SORTING_INFO, folder / "spikes.npy"
    with open_source(path) as source, parsing(str(path), "JSON"):
        info = json.loads(decode(str(path), source)[0])
        ids, rate = list(info["unit_ids"]), info["sampling_frequency"]
    with open_source(array) as source, parsing(str(array), "SpikeInterface"):
        spikes = view_npy(str(array), source)
        numbers = spikes["segment_index"]
        require_cells(reading.name, len(ids) * len(present := np.unique(numbers)))
        parts = (spikes[numbers == number] for number in present)
        segments = [(part["sample_index"], part["unit_index"]) for part in parts]
        if not 0 <= spikes["unit_index"].min() <= spikes["unit_index"].max() < len(ids):
            raise ValueError(f"a spike's unit is not in {SORTING_INFO}")
    return _sorting(segments, ids, rate, reading, present.tolist())


def _sorting(
    segments: list[tuple[NDArray[Any], NDArray[Any]]],
    ids: list[Any],
    rate: float,
    reading: Reading,
    numbers: list[int] | None = None,
) -> SpikeTrains:
    """Each segment has a clock of its own, so a unit is a cell of its own in each."""
    name = reading.name
    reading.refuse_table_options("a SpikeInterface sorting")
    reading.refuse_groups()
    reading.clock.require(name, "SpikeInterface", "samples")
    rate = require_positive(f"{name}: sampling_frequency", rate)
    rate, note = reading.clock.sampled(rate, "the file")
    require_cells(name, len(ids) * len(segments))
    if len(segments) > 1:
        reading.refuse_clocks("segment")
    trains: Trains = {}
    notes = ["a SpikeInterface sorting"] + ["each segment apart"] * (len(segments) > 1)
    for number, (samples, places) in zip(numbers or range(len(segments)), segments, strict=True):
        found = split_by_unit(name, places, vector(name, samples, whole=True), rate, reading)
        found = _silent(range(len(ids))) | found
        prefix = f"segment {number}:" if len(segments) > 1 else ""
        trains |= {f"{prefix}{ids[int(place)]}": train for place, train in found.items()}
    return describe(trains, [*notes, note])


def _silent(units: Iterable[int]) -> Trains:
    return {str(unit): np.empty(0) for unit in units}
