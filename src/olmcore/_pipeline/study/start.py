"""What `olmcore init` does: tell a table from an alignment and a recording, and read it."""

import glob
import math
import os
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from olmcore._analyses._console import notes_given
from olmcore._analyses._recordings import NOT_FOR_SPIKES, ReadsSpikes, spike_span
from olmcore._analyses._settings import REQUIRED, option
from olmcore._analyses._tables import ReadsTable
from olmcore._analyses._visible import advising_potts
from olmcore._errors import InputError, blaming, require_positive
from olmcore._montecarlo.rows import Rows
from olmcore._montecarlo.units import are_counts
from olmcore._pipeline.data.inputs import files_named
from olmcore._pipeline.data.read_dataset import Dataset
from olmcore._pipeline.study.advice import options_for_bits
from olmcore._pipeline.study.template import Shape, recording_study, table_study
from olmcore.data._spikes.names import is_unit
from olmcore.data._spikes.read import read_spikes
from olmcore.data._tables.categories import read_categories
from olmcore.data._tables.table import Table
from olmcore.data._tables.two_valued import require_same_levels
from olmcore.rbm._model.columns import letters_in_order
from olmcore.rbm._model.letters import encode, learn_letters
from olmcore.rbm._training.table import as_activities_of

_DT = 0.02
_SORTERS_FILES = ("*spike_times.npy", "*spikes*.np[yz]", "spikeinterface*.json", "*sorting*.json")
_ROWS_JUDGED, _MOST_CATEGORIES, _MOST_LABELS = 5000, 32, 4


class Start(Dataset, ReadsSpikes):
    """The flags of `olmcore init`."""

    without = ("spikes",)

    spikes: tuple[Path, ...] = option((), "")
    data: tuple[Path, ...] = option(
        REQUIRED,
        "A table with a row for each sample, an alignment, or the files or folder of a recording.",
        metavar="FILE...",
    )
    held_out: Path | None = option(
        None,
        "A test set, read like the table. Without one, a part of the rows is held out.",
        metavar="FILE",
    )
    dt: float | None = option(
        None, f"Take the data for a recording, in bins of S seconds; by default {_DT}.", metavar="S"
    )

    def study(self, folder: Path) -> str:
        """Return the text of a study in `folder`."""
        files = [file for path in self.data for file in _files(path)]
        for file in (*files, *filter(None, [self.held_out])):
            if file.exists() and not (file.is_file() or file.is_dir()):
                raise InputError(
                    f"{file}: is not a file that the study could read again. Name one."
                )
        if len(files) > 1 or files[0].is_dir() or self._of_spikes() or self._lists_spikes(files[0]):
            return self._recording(files, folder)
        path, dataset = files[0], self
        if self.units is None and not self.given("threshold", "reduce", "probabilities"):
            dataset = replace(self, units="potts") if self._holds_letters(path) else self
        try:
            return dataset._table(path, folder)
        except InputError:
            if self._of_tables() or not self._holds_spikes(path):
                raise
        return self._recording(files, folder)

    def _of_spikes(self) -> dict[str, Any]:
        return self.given(
            "dt", *(x for x in ReadsSpikes.parameters() if x not in Dataset.parameters())
        )

    def _of_tables(self) -> dict[str, Any]:
        others = (x for x in Dataset.parameters() if x not in ReadsTable.parameters())
        return self.given("held_out", *others, *NOT_FOR_SPIKES)

    def _holds_letters(self, path: Path) -> bool:
        """Tell letters, and categories in most columns, from bits with a slip or a few labels."""
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            table = read_categories(path, **replace(self, missing="drop").reader.settings)
            if table.alphabet is not None:
                return len(table.alphabet) > 2 or not set(table.alphabet) <= set("01")
            sample = table.values[:: 1 + len(table.values) // _ROWS_JUDGED].astype(str)
            counts = np.array([len(np.unique(column)) for column in sample.T])
            few = counts <= min(_MOST_CATEGORIES, len(sample) / 2)
            return bool(np.mean(few & (counts > 2)) > 0.5)
        return False

    def _lists_spikes(self, path: Path) -> bool:
        """Tell a row for each spike, whose rising times a table would take for the rows' labels."""
        if self._of_tables():
            return False
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            table = read_categories(path, **self.reader.settings)
            width, n_units = table.values.shape[1], sum(map(is_unit, table.names or ()))
            if width == 1 or (n_units == 1 and width <= _MOST_LABELS):
                # Even steps are the bins of a table.
                steps = np.diff(np.array(table.row_names or (), np.float64))
                return (
                    len(steps) > 1 and steps.std() > steps.mean() / 4 and self._holds_spikes(path)
                )
        return False

    def _holds_spikes(self, path: Path) -> bool:
        """A lone column of numbers counts only if they rise, as the times of a cell do."""
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            cells = read_spikes(path, **self.reader.settings).times.values()
            times = np.concatenate([np.empty(0), *cells])
            # A few whole numbers are the cells of a table, even if they could be read as times.
            like_times = (times % 1).any() or len(np.unique(times)) > _MOST_CATEGORIES
            return bool(like_times and (len(cells) > 1 or (np.diff(times) >= 0).all()))
        return False

    def _recording(self, files: list[Path], folder: Path) -> str:
        if given := self._of_tables():
            flag = next(iter(given)).replace("_", "-")
            raise InputError(f"--{flag} is for one table, but these data are read as a recording.")
        trains, window = replace(self, spikes=tuple(files)).recording()
        reading = self.given(*(name for name in ReadsSpikes.parameters() if name != "spikes"))
        spikes = _pattern(files, folder) or [_place(file, folder) for file in files]
        first, last = spike_span(trains)
        if np.isnan(first):
            raise InputError("The recording holds no spikes.")
        span = {} if window else {"window": [math.floor(first), math.floor(last) + 1]}
        dt = _DT if self.dt is None else require_positive("--dt", self.dt)
        return recording_study(spikes, reading, span, dt, len(trains))

    def _table(self, path: Path, folder: Path) -> str:
        options = self.given(*Dataset.parameters())
        if self.groups and Path(self.groups).is_file():
            if self.held_out:
                raise InputError("With --held-out, --groups must name a column of both files.")
            options["groups"] = _place(Path(self.groups), folder)
        table, weights, _ = self._read(path)
        with blaming(path):
            alphabet = learn_letters(table.values)[1] if self.units == "potts" else None
        datasets = {"table": {"path": _place(path, folder), **options}}
        if self.held_out:
            test = self._read(self.held_out)[0]
            with blaming(self.held_out):
                if alphabet:
                    encode(letters_in_order(test.values, test.names, table.names), alphabet)
                else:
                    as_activities_of(test.values, test.names, table.names, table.values.shape[1])
                    require_same_levels(test.levels, test.names, table.levels, test.values.shape[1])
            datasets["test"] = {"path": _place(self.held_out, folder), **options}
        counted = weights is not None and are_counts(weights)
        shape = Shape(
            n_rows=int(weights.sum()) if weights is not None and counted else len(table.values),
            n_columns=table.values.shape[1],
            cells="probabilities"
            if self.probabilities
            else "sites"
            if table.alphabet
            else "categories"
            if alphabet
            else "bits",
            can_count=weights is None or not (weights % 1).any(),
        )
        return table_study(datasets, shape)

    def _read(self, path: Path) -> tuple[Table, Any, Rows]:
        if self.units == "potts" or self.probabilities:
            return self.read(path)
        with advising_potts(path, self.reader), notes_given() as said:
            try:
                return self.read(path)
            except InputError as error:
                # Dropping a column of counts would lose them, and a warning has said what to do.
                if self.reduce or any("--weights" in text for text in said):
                    raise
                if not (advice := options_for_bits(path, self.reader.settings)):
                    raise
                raise InputError(f"{error}\n{advice}") from error


def _files(path: Path) -> list[Path]:
    """Return the files of a pattern, or the commonest kind in a folder that no sorter wrote."""
    if not path.is_dir():
        with suppress(InputError):
            return list(map(Path, files_named(str(path), ())))
        return [path]
    inside = [file for file in sorted(path.glob("[!.]*")) if file.is_file()]
    if not inside or any(file.match(name) for file in inside for name in _SORTERS_FILES):
        return [path]
    ((suffix, _),) = Counter(file.suffix for file in inside).most_common(1)
    return [file for file in inside if file.suffix == suffix]


def _pattern(files: list[Path], folder: Path) -> str | None:
    """Return one name for all the files, such as cells/*.mat, if there is one."""
    if len(files) == 1:
        return _place(files[0], folder)
    parent, name = files[0].parent, f"*{files[0].suffix}"
    if set(parent.glob(f"[!.]{name}")) != set(files) or glob.escape(name[1:]) != name[1:]:
        return None
    return glob.escape(_place(parent / "_", folder)[:-1]) + name


def _place(data: Path, folder: Path) -> str:
    """Return a path to `data` that holds wherever `folder` is moved."""
    file, home = Path(os.path.realpath(data.parent), data.name), os.path.realpath(folder)
    place = file.relative_to(home).as_posix() if file.is_relative_to(home) else file.as_posix()
    if any("\ud800" <= character <= "\udfff" for character in place):
        raise InputError(f"{data}: its path is not UTF-8, so a config cannot hold it. Rename it.")
    # A bare word could be taken for the name of an analysis.
    return f"./{place}" if place.startswith("~") or place.isidentifier() else place
