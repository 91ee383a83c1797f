"""Spike times from any file or folder: telling its format, and handing it to its reader."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import get_args

import numpy as np

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.data._source import EmptyTableError, open_source, peek, warn
from olmcore.data._spikes import names, nest, pairs, phy, saves
from olmcore.data._spikes.arrays import read_arrays
from olmcore.data._spikes.long_list import read_long_list
from olmcore.data._spikes.nwb import read_nwb
from olmcore.data._spikes.per_cell import cells_of_grid, cells_of_lines, with_full_rows
from olmcore.data._spikes.tables import trains_of_grid
from olmcore.data._spikes.trains import Clock, Found, Layout, Reading, SpikeTrains, describe
from olmcore.data._tables.contents import Contents, choose_table
from olmcore.data._tables.formats import open_contents
from olmcore.data._tables.request import Columns, Missing, Request
from olmcore.data._tables.rows import read_text
from olmcore.data._tables.text import is_remark

_EXPORT = (
    "Export its units as NWB, or as a table of units and times; SpikeInterface or Neo reads it."
)
# What a format is called, a pattern for its first bytes, and one for the names that it has without.
_OTHER_FORMATS = (
    ("a Plexon file", rb"PLEX[\0-\xff]\0", r"\.pl2"),
    ("a NeuroExplorer file", rb"NEX[15][\0-\xff][\0-\x08]", None),
    ("a Blackrock file", rb"NEURALEV|BREVENTS|NEURAL(CD|SG)", None),
    ("a Neuralynx file", rb"#{8} Neuralynx", None),
    ("an Axona file", rb"trial_date |n_clusters: ", None),
    ("a Spike2 file", rb"(?s)..\(C\) CED", r"\.smrx"),
    ("a Tucker-Davis file", None, r"\.(tsq|tev|tbk)"),
    ("a MountainSort file", None, r"\.mda"),
    ("a Klusta file", None, r"\.kwik"),
    ("a NIX file", None, r"\.nix"),
    ("a SpyKING CIRCUS file", None, r"\.result(-merged)?\.hdf5"),
    ("a file of waveforms or features for Klusters", None, r"\.(spk|fet)\.\d+"),
)


def read_spikes(
    path: StrPath,
    *,
    time_unit: str | None = None,
    sample_rate: float | None = None,
    groups: str | Sequence[str] = (),
    layout: Layout | None = None,
    one_clock: bool = False,
    mapped: bool = False,
    header: bool | None = None,
    columns: Columns = None,
    drop: Columns = None,
    array: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Missing = "error",
) -> SpikeTrains:
    """Read each cell's spike times, in seconds.

    Parameters
    ----------
    path : str or path
        A table in any format, with one cell's times, with a unit and a time for each spike, or with
        a row or a column for each cell. Or an NWB file, or what Kilosort, Phy, pynapple,
        SpikeInterface, Neuroscope, ALF, NEST or Brian save. An empty table is a silent cell.
    time_unit : {"s", "ms", "us", "samples"}, optional
        By default what the format or the column's name says, or else "s".
    sample_rate : float, optional
        In Hz, for times in samples whose file does not give it.
    groups : str or sequence of str
        Read only the clusters with these labels, such as "good".
    layout : {"rows", "columns"}, optional
        Says that each row, or each column, is a cell. Times that rise along each show it as well.
    one_clock : bool
        Refuse trials, sessions or segments whose times start again, which no raster can hold.
    mapped : bool
        Let the times of a long recording lie in a temporary file, read-only, to spare memory.
    columns : str or sequence, optional
        The columns that tell the cells apart, and last the times, if the header does not say.
    array : str, optional
        The array, cell array or field to read. "a,b" lists several cells, or labels and times.
    header, drop, separator, decimal, encoding, missing
        As for `read_table`. Missing cells cannot be kept.

    Returns
    -------
    SpikeTrains
        Each cell's times, and an account of what was read.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from olmcore.data import read_spikes
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.savez(f"{folder}/run.npz", i=[0, 1, 0], t=[0.5, 0.7, 1.5])
    ...     read_spikes(f"{folder}/run.npz").times
    {'0': array([0.5, 1.5]), '1': array([0.7])}
    """
    if layout not in (None, *get_args(Layout)):
        raise InputError(f"layout must be 'rows', 'columns' or None, not {layout!r}.")
    options = header, columns, drop, array, separator, decimal, encoding, missing
    request, file = Request(os.fspath(path), *options), Path(path)
    labels = [groups] if isinstance(groups, str) else groups
    reading = Reading(request, Clock(time_unit, sample_rate), labels, layout, one_clock, mapped)
    found = _read_folder(file, reading) if file.is_dir() else _read_file(file, reading)
    if not any(map(len, found.times.values())):
        warn(f"{request.name} holds no spikes. Save it again, unless the cell never fired.")
    return found


def without_partners(paths: Sequence[Path]) -> list[Path]:
    """Leave out each file of clusters that is read with its times, as when `rec.*` lists both."""
    found = {path: pairs.find_pair(path) for path in paths if path.is_file()}
    partners = {pair[1] for path, pair in found.items() if pair and pair[0] == path}
    return [path for path in paths if path not in partners]


def _read_folder(folder: Path, reading: Reading) -> SpikeTrains:
    if (folder / phy.TIMES).is_file():
        return phy.read_phy(folder, reading)
    if any(folder.glob(pairs.ALF_TIMES)):
        return pairs.read_alf(folder, reading)
    # An analyzer keeps its sorting in a folder of that name.
    for sorting in (folder, folder / "sorting"):
        if (sorting / saves.SORTING_INFO).is_file():
            return saves.read_sorting_folder(sorting, reading)
    if (cached := folder / "sorting_cached.npz").is_file():
        return _read_file(cached, reading)
    if (folder / ".zgroup").is_file() or (folder / "zarr.json").is_file():
        raise InputError(f"{folder} is a Zarr store. Export it as HDF5 NWB, or as a NumPy folder.")
    raise InputError(
        f"{folder} has no {phy.TIMES}, so it is not a Kilosort or Phy folder, nor is it one of ALF "
        f"or SpikeInterface. To read the files in it, name them, as in {folder / '*.mat'}."
    )


def _read_file(file: Path, reading: Reading) -> SpikeTrains:
    folder, stem = file.parent, Path(file.name.removesuffix(".gz")).stem
    if file.name in (phy.TIMES, *phy.CLUSTERS) and pairs.find_pair(file):
        raise InputError(f"{file} holds the spikes of every cluster. Name its folder instead.")
    if (pair := pairs.find_pair(file)) and not pairs.stands_alone(pair[0], reading):
        return pairs.read_pair(*pair, reading)
    is_attribute = re.fullmatch(r"(_\w+_)?spikes\.(?!times\.).+\.npy", file.name)
    if is_attribute and any(folder.glob(pairs.ALF_TIMES)):
        raise InputError(f"{file} describes the spikes of an ALF folder. Name that folder.")
    if pairs.is_neuroscope(file, "clu") and file.is_file():
        raise InputError(
            f"{file} holds Neuroscope's clusters. Put its .res file of times beside it."
        )
    if file.is_file() and (pairs.is_neuroscope(file, "res") or file.match(pairs.ALF_TIMES)):
        warn(f"{file} has no file of clusters beside it, so all its spikes count as one cell's.")
    is_gdf = file.name.removesuffix(".gz").endswith(".gdf")  # NEST 2
    try:
        if not reading.groups and (listed := read_long_list(file, reading)):
            trains, notes = listed
        # A pipe can be read only once, and holds a table.
        elif file.is_file() and (found := _read_by_signature(file, reading)):
            return found
        else:
            reading.refuse_groups()
            with open_contents(file) as contents:
                if contents.tables:
                    found = saves.read_save(contents, reading, stem)
                    return found or read_arrays(contents, reading, stem)
                trains, notes = _read_only_table(contents, reading, is_gdf)
    except EmptyTableError:
        trains, notes = {} if is_gdf else {"": np.empty(0)}, []
    return describe({unit or stem: times for unit, times in trains.items()}, notes)


def _read_by_signature(file: Path, reading: Reading) -> SpikeTrains | None:
    with open_source(file) as source:
        start = peek(source, 64)
        for kind, signature, suffix in _OTHER_FORMATS:
            is_named = suffix and re.search(f"{suffix}$", file.name.lower())
            if is_named or (signature and re.match(signature, start)):
                raise InputError(f"{reading.name} is {kind}. {_EXPORT}")
        return read_nwb(source, reading) if start.startswith(b"\x89HDF") else None


def _read_only_table(contents: Contents, reading: Reading, is_gdf: bool) -> Found:
    request = reading.request
    key = choose_table(request, contents)
    text = contents.text(request.encoding) if contents.text else ""
    if heading := _only_line(text):
        # A recorder whose cells never fired writes its header alone.
        titles = [title.strip('" ') for title in re.split(r"[\t,;|]| +(?![ (\[])", heading)]
        if any(map(names.is_time, titles)) and any(map(names.is_unit, titles)):
            return {}, []
    if text and not is_gdf and (found := cells_of_lines(text, reading)):
        return found
    try:
        grid = contents.read(request, key)
    except EmptyTableError:
        raise
    except InputError:
        if text:
            with suppress(InputError):
                grid = read_text(request, with_full_rows(request.name, text))
                if found := cells_of_grid(grid, key, reading):
                    return found
        raise
    return trains_of_grid(grid, key, nest.name_gdf(grid, text, reading) if is_gdf else reading)


def _only_line(text: str) -> str:
    """Return the line of a short text that has only one, beside its remarks."""
    lines = text.splitlines() if len(text) < 2**16 else []
    lines = [line.strip() for line in lines if line.strip() and not is_remark(line)]
    return lines[0] if len(lines) == 1 else ""
