"""Which of a file's named arrays are spike trains, and which label the spikes of another."""

import math
import re
from dataclasses import replace

import numpy as np

from olmcore._errors import InputError, argument, listing
from olmcore._storage.mapped import set_aside
from olmcore.data._source import EmptyTableError, warn
from olmcore.data._spikes import names
from olmcore.data._spikes.tables import (
    divides_cells,
    labelled_trains,
    telling_places,
    trains_of_grid,
)
from olmcore.data._spikes.trains import (
    Clock,
    Found,
    Reading,
    SpikeTrains,
    Trains,
    describe,
    is_whole,
    looks_like_labels,
    span,
)
from olmcore.data._tables.cells import count, quote
from olmcore.data._tables.contents import Contents, choose_table, refuse_stand_in
from olmcore.data._tables.grid import FIRST_WORD, Grid
from olmcore.measures._observed import closed, observed_in, union

# The Kavli Institute's files keep the spikes under this name, beside positions and other vectors.
_KAVLI = "cellTS"
# Wave_clus has a class and a time in ms for each spike here, and calls the waveforms `spikes`.
_WAVE_CLUS = "cluster_class"
_SUBSCRIPT = re.compile(r"\{\d+\}|\(\d+\)")


def read_arrays(contents: Contents, reading: Reading, stem: str) -> SpikeTrains:
    """Read the arrays of an .npz, the variables of a .mat file or the sheets of a workbook."""
    arrays = _Arrays(contents, reading)
    keys = arrays.choose()
    trains: Trains = {}
    notes: list[str] = []
    labels = arrays.labels_among(keys)
    keys = [key for key in keys if key not in labels]
    if labels and len(keys) > 1:
        raise InputError(
            f"{reading.name}: {quote(labels[0])} holds labels. Give "
            f"{argument('array', 'LABELS,TIMES')}."
        )
    taken = [*labels, *keys]
    # Several cells of one file are told apart by their arrays.
    is_named = len(keys) > 1 or (bool(reading.request.array) and len(contents.tables) > 1)
    for key in keys:
        beside = labels or arrays.labels_beside(key, keys)
        taken += [label for label in beside if label not in taken]
        # Among several cells or sheets, a bare MS or H is a name, and no unit of time.
        is_column = beside or (list(contents.shapes) == [key] and len(_leaf(key)) > 1)
        heading = _leaf(key) if is_column or len(names.words_of(_leaf(key))) > 1 else ""
        if beside:
            columns = [arrays.column(name) for name in (*beside, key)]
            columns[-1].names = None
            others = (arrays.column(name) for name in arrays.siblings(key) if name not in beside)
            found, more = labelled_trains(columns, others, heading, reading)
            more.insert(0, f"units in {' and '.join(map(quote, beside))}, times in {quote(key)}")
        elif grid := arrays.grid(key):
            if key == _WAVE_CLUS and len(grid.columns) == 2:
                found, more = _read_wave_clus(grid, reading)
            else:
                found, more = trains_of_grid(grid, heading, reading)
        else:
            found, more = {"": np.empty(0)}, []
        notes += more
        prefix = key if is_named and (len(keys) > 1 or not beside) else ""
        trains |= {":".join(filter(None, (prefix, unit))) or stem: t for unit, t in found.items()}
    window, more = arrays.stated_span(keys[0])
    if window:
        trains = {unit: observed_in(t, closed(union(window), t)) for unit, t in trains.items()}
    return describe(trains, [*contents.account(taken), *notes, *more], window)


def _read_wave_clus(grid: Grid, reading: Reading) -> Found:
    clock = reading.clock if reading.clock.unit else Clock("ms")
    named = replace(grid, names=("cluster", "time"))
    trains, notes = trains_of_grid(named, "", replace(reading, clock=clock))
    if (unsorted := trains.pop("0", None)) is not None:
        notes.append(f"left out: {count(len(unsorted), 'spike')} of class 0, which are unsorted")
    return trains, notes


class _Arrays:
    def __init__(self, contents: Contents, reading: Reading) -> None:
        self._contents, self._reading = contents, reading
        self._keys = [*contents.tables, *contents.scalars]
        self._grids: dict[str, Grid | None] = {}
        self._sizes = {
            key: math.prod(shape)
            for key, shape in contents.shapes.items()
            if math.prod(shape) == max(shape, default=1)
        }
        """The lengths of the arrays that are vectors."""
        self._families: dict[str, list[str]] = {}
        """The members of a cell array, or one field of a struct array, under their common name."""
        for key in contents.shapes or self._keys:
            self._families.setdefault(_SUBSCRIPT.sub("", key), []).append(key)
        self._structs: dict[str, list[str]] = {}
        for key in self._sizes:
            self._structs.setdefault(key.rpartition(".")[0], []).append(key)

    def choose(self) -> list[str]:
        """Return the arrays that the caller lists, or else those that hold the spikes."""
        request, contents = self._reading.request, self._contents
        if (wanted := request.array) is not None:
            parts = [wanted] if wanted in self._keys else wanted.split(",")
            return list(dict.fromkeys(key for part in parts for key in self._named(part.strip())))
        if usual := [key for key in (_KAVLI, _WAVE_CLUS) if key in self._keys]:
            return usual[:1]
        times = [key for key in contents.tables if names.is_time(_leaf(key))]
        if len(times) == 1 and self._labels_by_name(times[0]):
            return times
        if contents.is_npz:
            # Among the cells a, b, c, ..., an h or an s is no unit of time.
            is_named = times == ["t"] or (len(times) == 1 and max(map(len, contents.tables)) > 1)
            if is_named and len({self._sizes.get(key) for key in contents.tables}) == 1:
                return times  # and the others describe its spikes
            return [*contents.tables, *(k for k in contents.scalars if not names.is_setting(k))]
        key = self._likeliest(list(self._families))
        if not names.speaks_of_spikes(key) and not _SUBSCRIPT.search(self._families[key][0]):
            refuse_stand_in(request.name, contents)
        return self._families[key]

    def labels_among(self, keys: list[str]) -> list[str]:
        """Return those of the listed arrays that are labels. An unlisted one is no cell."""
        if len(keys) < 2 or _SUBSCRIPT.search(keys[0]):
            return []
        is_listed = self._reading.request.array is not None
        labels = [key for key in keys if self._names_units(key) or self._repeats(key)]
        for label in labels:
            partners = [k for k in keys if k not in labels and self._alike(k, label)]
            if is_listed and partners:
                continue
            if partners:
                raise InputError(
                    f"{self._reading.name}: {quote(label)} looks like a label for each time of "
                    f"{quote(partners[0])}. If it gives the cells, read the two with "
                    f"{argument('array', 'LABELS,TIMES')}; or choose one array."
                )
            raise InputError(
                f"{self._reading.name}: {quote(label)} needs one array of as many times, named "
                f"'times'. Save that, or choose the cells with {argument('array')}."
            )
        return labels

    def labels_beside(self, key: str, chosen: list[str]) -> list[str]:
        """Return the arrays that, by their names, tell the cells among the times of `key`."""
        if labels := self._labels_by_name(key):
            columns = list(map(self.column, labels))
            for other in self.siblings(key):
                if other not in labels and divides_cells(self.column(other), columns):
                    warn(
                        f"{self._reading.name}: a cell has spikes with several values of "
                        f"{quote(other)}, which is left out. If those are different cells, put it "
                        f"first in {argument('array', 'PLACE,UNIT,TIME')}."
                    )
            return labels
        if len(chosen) == 1:
            if names.is_unit(_leaf(key)) and self._repeats(key):
                raise InputError(
                    f"{self._reading.name}: {quote(key)} holds units. Add their times."
                )
            listed = (
                k for k in self._struct_of(key) if self._sizes[k] > 1 and self._names_units(k)
            )
            for other in (
                listed if key in self._sizes and self._reading.request.array is None else ()
            ):
                warn(
                    f"{self._reading.name}: {quote(key)} is read as one cell, though "
                    f"{quote(other)} lists several. Save a label for each time."
                )
            for other in filter(self._repeats, self.siblings(key)):
                warn(
                    f"{self._reading.name}: {quote(key)} is read as one cell, though "
                    f"{quote(other)} has a label for each time. If it gives the cells, read the "
                    f"two with {argument('array', 'LABELS,TIMES')}."
                )
        return []

    def grid(self, key: str) -> Grid | None:
        """Return an array as a table, or None if it is empty."""
        if key not in self._grids:
            request = self._reading.request
            try:
                grid = self._contents.read(
                    replace(request, name=f"{request.name}[{quote(key)}]"), key
                )
            except EmptyTableError:
                grid = None
            if grid and self._reading.spools(grid.numbers.size, 1):
                grid.numbers = set_aside(grid.numbers)
            self._grids[key] = grid
        return self._grids[key]

    def column(self, key: str) -> Grid:
        """Return a vector that is not empty as a column."""
        grid = self.grid(key)
        assert grid is not None
        marks = None if grid.marks is None else grid.marks.reshape(-1, 1)
        numbers, heading = grid.numbers.reshape(-1, 1), (_leaf(key),)
        return replace(grid, numbers=numbers, marks=marks, columns=[0], names=heading, unit="value")

    def stated_span(self, key: str) -> tuple[tuple[float, float] | None, list[str]]:
        """Return the window of `t_start` and `t_stop`, which share the unit of the times."""
        ends = [self.grid(end) for end in ("t_start", "t_stop") if end in self._contents.scalars]
        if len(ends) < 2 or names.unit_in(_leaf(key)) not in (None, "s") or "senders" in self._keys:
            return None, []
        values = np.array(
            [end.numbers.item() if end and end.marks is None else np.nan for end in ends]
        )
        seconds = values / self._reading.clock.per_second(self._reading.name, values)[0]
        return span(seconds, "t_start and t_stop")

    def _named(self, wanted: str) -> list[str]:
        if wanted in self._keys:
            return [wanted]
        if wanted in self._families:
            return self._families[wanted]
        within = [name for name in self._families if name.startswith(f"{wanted}.")]
        within = within or [name for name in self._families if name.endswith(f".{wanted}")]
        if within:
            return self._families[self._likeliest(within)]
        return [choose_table(replace(self._reading.request, array=wanted), self._contents)]

    def _likeliest(self, families: list[str]) -> str:
        """Return the only one that is more than a single value, or whose name says spike times."""
        tables = set(self._contents.tables)
        families = [
            name
            for name in families
            if tables.intersection(self._families[name]) or names.is_time(_leaf(name))
        ] or families
        found = families
        for test in (
            lambda name: names.speaks_of_spikes(name) and not names.is_unit(_leaf(name)),
            lambda name: names.is_time(_leaf(name)),
            lambda name: "times" in names.words_of(_leaf(name)),
        ):
            found = found if len(found) == 1 else list(filter(test, found))
        is_sure = len(found) == 1 and (
            names.is_time(_leaf(found[0])) or "train" in found[0].lower()
        )
        if len(families) > 1 and not is_sure:
            raise InputError(
                f"{self._reading.name} holds {listing(map(quote, families), 12)}. Choose one with "
                f"{argument('array')}, or list several cells, as in {argument('array', 'a,b')}."
            )
        return found[0]

    def _labels_by_name(self, key: str) -> list[str]:
        siblings = self.siblings(key)
        units = [k for k in siblings if names.is_unit(_leaf(k))]
        units = units or [k for k in siblings if names.may_be_unit(_leaf(k)) and self._repeats(k)]
        places = [k for k in siblings if names.is_site(_leaf(k)) or names.is_channel(_leaf(k))]
        if len(units) > 1:
            raise InputError(
                f"{self._reading.name}: {listing(map(quote, units))} may each label the times of "
                f"{quote(key)}. Choose with {argument('array', 'LABELS,TIMES')}."
            )
        if not units:
            return list(filter(self._repeats, places))
        tells = telling_places(list(map(self.column, places)), self.column(units[0]), False)
        return [place for place, told in zip(places, tells, strict=True) if told] + units

    def siblings(self, key: str) -> list[str]:
        """Return the other vectors of this length, in the same struct."""
        return [other for other in self._struct_of(key) if self._alike(other, key)]

    def _struct_of(self, key: str) -> list[str]:
        others = [] if key.endswith("}") else self._structs.get(key.rpartition(".")[0], [])
        return [other for other in others if other != key and not other.endswith("}")]

    def _alike(self, key: str, other: str) -> bool:
        return self._sizes.get(key, 0) == self._sizes.get(other) and self._sizes[key] > 1

    def _names_units(self, key: str) -> bool:
        grid = self.grid(key) if names.is_unit(_leaf(key)) else None
        return grid is not None and is_whole(grid.numbers)

    def _repeats(self, key: str) -> bool:
        if self._sizes.get(key, 0) < 2:
            return False
        column = self.column(key)
        has_words = column.marks is not None and bool((column.marks >= FIRST_WORD).all())
        return has_words or (column.marks is None and looks_like_labels(column.numbers))


def _leaf(key: str) -> str:
    """Return a field's own name, without its struct and subscripts."""
    return _SUBSCRIPT.sub("", key).rpartition(".")[2]
