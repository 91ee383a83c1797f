"""Reading the rows that a machine's visible units take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import note
from olmcore._analyses._settings import option, positional
from olmcore._analyses._tables import ReadsBits, TableReader
from olmcore._analyses._weights import Counted, read_weighted, repeat_rows
from olmcore._errors import InputError, blaming
from olmcore.data import Table, recorded_levels
from olmcore.data._tables.categories import read_categories
from olmcore.rbm import Trajectory
from olmcore.rbm._model.columns import match_visible, training_order
from olmcore.rbm._model.letters import learn_letters
from olmcore.rbm._training.table import check_probabilities

# With more values than this, a table is more likely one of measurements.
_MOST_ADVISED_LETTERS = 32


@dataclass(frozen=True)
class Named:
    """Rows with the names of their columns, which the library takes as it does a data frame."""

    values: NDArray[Any]
    columns: tuple[str, ...]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype, copy=copy)


class ReadsActivities(ReadsBits):
    """The settings for rows of bits, or of their probabilities."""

    probabilities: bool = option(
        False, "Read numbers from 0 to 1, each the probability that its unit is on."
    )


class OfMachine(Counted, Seeded, Analysis, ReadsBits):
    """An analysis of a saved machine, which may be given rows for its visible units."""

    model: Path = positional()

    def read_visible(self, path: Path | None, trajectory: Trajectory) -> NDArray[np.uint8] | None:
        """Return the rows of --data, if it was given, with their columns as in training."""
        if path is None:
            if self.reader.settings or self.reduce or self.weights:
                raise InputError(
                    "Options for reading a table were given, but no table. Add --data."
                )
            return None
        parameters = trajectory.final
        read = partial(
            TableReader.letters if parameters.is_potts else TableReader.binary, path=path
        )
        reader = self.reader.for_model(recorded_levels(self.model), parameters.alphabet)
        table, counts = read_weighted(reader, path, self.weights, read, counts=True)
        values = repeat_rows(path, table.values, counts)
        with blaming(path):
            training_order(table.names, trajectory.columns)
            if (width := values.shape[1]) != parameters.n_visible:
                flags = ["--columns", "--drop"] + ["--reduce"] * (not parameters.is_potts)
                if len(values) == parameters.n_visible and not table.alphabet:
                    flags.append("--transpose")
                raise InputError(
                    f"has {width:,} columns, but the model has {parameters.n_visible:,} visible "
                    f"units. Read the data as for training: see {', '.join(flags)}."
                )
            states = match_visible(parameters, values, table.names, trajectory.columns)
        if trajectory.columns is not None and table.names != trajectory.columns:
            note(
                "Matched the columns to the model's by name."
                if table.names
                else "The data name no columns, so they are taken to be in the order of training."
            )
        return states


def read_activities(reader: TableReader, path: Path, probabilities: bool) -> Table:
    """Return a table of bits or, with --probabilities, of numbers from 0 to 1."""
    if not probabilities:
        return reader.binary(path)
    if reader.reduce or "threshold" in reader.settings:
        raise InputError("--threshold and --reduce make bits. Give neither with --probabilities.")
    table = reader.numbers(path)
    with blaming(path):
        check_probabilities(table.values)
    return table


@contextmanager
def advising_potts(path: Path, reader: TableReader, probabilities: bool = False) -> Iterator[None]:
    """If the block refuses `path` as bits, and it would suit Potts units, say so."""
    try:
        yield
    except InputError as error:
        if not probabilities and _holds_categories(path, reader):
            advice = "To take its letters or categories as they are, give --units potts."
            raise InputError(f"{error}\n{advice}") from error
        raise


def _holds_categories(path: Path, reader: TableReader) -> bool:
    # A pipe cannot be read a second time.
    if reader.reduce or "threshold" in reader.settings or not path.is_file():
        return False
    try:
        alphabet = learn_letters(read_categories(path, **reader.settings).values[:10_000])[1]
    except InputError:
        return False
    return len(set().union(*alphabet)) > 2 and max(map(len, alphabet)) <= _MOST_ADVISED_LETTERS
