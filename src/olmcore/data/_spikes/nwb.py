"""The table of units of an NWB 2 file, which is HDF5."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument, listing
from olmcore._storage.mapped import spooled
from olmcore.data._limits import require_size
from olmcore.data._source import parsing
from olmcore.data._spikes import nwb_time
from olmcore.data._spikes.trains import (
    Clock,
    Reading,
    SpikeTrains,
    describe,
    is_whole,
    require_cells,
)
from olmcore.data._tables.cells import count, quote
from olmcore.measures._times import as_doubles

_QUALITY_COLUMNS = ("quality", "KSLabel", "ks_label")
_BLOCK = 2**19


def read_nwb(source: IO[bytes], reading: Reading) -> SpikeTrains | None:
    """Return the units, or None if this HDF5 file is not NWB."""
    import h5py

    name = reading.name
    with parsing(name, "NWB"), h5py.File(source, "r") as file:
        if "nwb_version" not in file.attrs and _member(file, "nwb_version") is None:
            return None
        reading.refuse_table_options("an NWB file")
        tables = dict(_tables_of_units(file))
        key = _choose(list(tables), reading)
        units = tables.pop(key)
        cells, n_padded, seconds, note = _cells(units, reading)
        cells, window, more = nwb_time.with_observed_time(
            cells, _own_intervals(name, units, len(cells)), _intervals(name, file), seconds
        )
        titles = _titles(name, units, len(cells))
        trains = dict(zip(titles, cells, strict=True))
        notes = [f"NWB units, from {quote(key)}", note]
        notes += [f"{count(n_padded, 'NaN')} of padding dropped"] if n_padded else []
        notes += [f"left in the file: {listing(map(quote, tables))}"] if tables else []
        if reading.groups:
            column = next((c for c in _QUALITY_COLUMNS if _member(units, c) is not None), "")
            if not column:
                reading.refuse_groups()
            labels = map(_text, _read(name, units, column))
            trains, note = reading.in_groups(trains, dict(zip(titles, labels, strict=True)), column)
            notes.append(note)
    return describe(trains, notes + more, window)


def _member(group: Any, path: str) -> Any:
    """Return what the file itself holds at `path`, or None. Links would read other files."""
    import h5py

    for part in path.split("/"):
        if not isinstance(group, h5py.Group):
            return None
        if not isinstance(group.get(part, getlink=True), h5py.HardLink):
            return None
        group = group[part]
    return group


def _read(name: str, group: Any, path: Any) -> Any:
    """Return a whole data set in one read, or None if there is none."""
    return None if (item := _checked(name, group, path)) is None else item[()]


def _checked(name: str, group: Any, path: Any) -> Any:
    if (item := _member(group, path)) is None:
        return None
    if item.external or item.is_virtual:
        raise InputError(f"{name}: {quote(item.name)} is stored in another file. Export it whole.")
    require_size(name, max(item.size, math.prod(item.chunks or ())) * max(item.dtype.itemsize, 8))
    if item.name.endswith(("_index", "/id")):
        require_cells(name, item.size)
    return item


def _tables_of_units(file: Any) -> Iterator[tuple[str, Any]]:
    import h5py

    paths = ["units"]
    for module in _member(file, "processing") or ():
        if isinstance(group := _member(file, f"processing/{module}"), h5py.Group):
            paths += [f"processing/{module}/{table}" for table in group]
    for path in paths:
        if _member(file, f"{path}/spike_times") is not None:
            yield path, file[path]


def _choose(tables: list[str], reading: Reading) -> str:
    if not tables:
        raise InputError(
            f"{reading.name} is an NWB file with no table of units that has spike_times. Give the "
            "file of the sorted spikes; for NWB 1, export their times as CSV."
        )
    wanted = reading.request.array
    found = [key for key in tables if wanted in (None, key, key.rpartition("/")[2])]
    if found[:1] != ["units"] and len(found) != 1:
        choices = listing(map(quote, tables), 12)
        raise InputError(
            f"{reading.name} has units in {choices}. Choose one with {argument('array')}."
        )
    return found[0]


def _cells(units: Any, reading: Reading) -> tuple[nwb_time.Cells, int, float, str]:
    """Return each unit's times, the number of NaN dropped, and the stored unit: in s, and in words.

    NWB prescribes seconds, but some files break that rule.
    """
    name, clock = reading.name, reading.clock
    stored, ends = _checked(name, units, "spike_times"), _read(name, units, "spike_times_index")
    rate, note = (clock if clock.unit else Clock("s")).per_second(name, np.empty(0))
    n_padded = 0

    def seconds(part: NDArray[Any]) -> NDArray[np.float64]:
        nonlocal n_padded
        if part.dtype.kind not in "iuf" or np.isinf(part).any():
            raise ValueError("spike_times holds something else than finite times")
        if clock.unit == "samples" and not is_whole(part):
            clock.require(name, "NWB", "s")
        part = as_doubles(part)
        part /= rate
        n_padded += int(np.isnan(part).sum())
        return part

    if ends is not None and stored.ndim == 1 and reading.spools(stored.size, len(ends)):
        # Whole chunks, so that none is unpacked twice.
        step = (chunk := (stored.chunks or (1,))[0]) * math.ceil(_BLOCK / chunk)
        times = spooled((k, seconds(stored[k : k + step])) for k in range(0, stored.size, step))
    else:
        times = seconds(stored[()])
    if ends is None:
        require_cells(name, len(times))
        cells = list(times.reshape(len(times), -1))
    else:
        bounds = np.append(0, ends.astype(np.int64))
        if (np.diff(bounds) < 0).any() or bounds[-1] != len(times):
            raise ValueError("spike_times_index does not fit spike_times")
        cells = [part.reshape(-1) for part in np.split(times, bounds[1:])[:-1]]
    return (
        [cell[~np.isnan(cell)] for cell in cells] if n_padded else cells,
        n_padded,
        1 / rate,
        note,
    )


def _titles(name: str, units: Any, n_cells: int) -> list[str]:
    """Units of different probes may share a name, and then their row tells them apart."""
    titles = list(map(str, range(n_cells)))
    for column in ("id", "unit_name"):
        if (given := _read(name, units, column)) is not None:
            found = map(_text, given.tolist())
            titles = [new.strip() or old for new, old in zip(found, titles, strict=True)]
    counts = Counter(titles)
    return [t if counts[t] == 1 else f"{t} (row {row})" for row, t in enumerate(titles, 1)]


def _text(value: Any) -> str:
    return value.decode("utf-8", "backslashreplace") if isinstance(value, bytes) else str(value)


def _own_intervals(name: str, units: Any, n_cells: int) -> list[NDArray[np.float64]]:
    """Return each unit's rows of a start and a stop."""
    stored, ends = _read(name, units, "obs_intervals"), _read(name, units, "obs_intervals_index")
    rows = np.empty((0, 2)) if stored is None else as_doubles(stored).reshape(-1, 2)
    if ends is None or not len(rows):
        return list(rows[:, None]) if len(rows) == n_cells else [rows] * n_cells
    if len(ends) != n_cells or ends[-1] != len(rows):
        raise ValueError("obs_intervals_index does not fit obs_intervals")
    return np.split(rows, ends.astype(np.int64))[:-1]


def _intervals(name: str, file: Any) -> dict[str, NDArray[np.float64]]:
    found = {}
    for table in nwb_time.TABLES:
        ends = [_read(name, file, f"intervals/{table}/{end}_time") for end in ("start", "stop")]
        is_given = all(end is not None for end in ends)
        found[table] = as_doubles(np.column_stack(ends)) if is_given else np.empty((0, 2))
    return found
