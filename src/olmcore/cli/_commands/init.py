"""Start a study of RBMs on your own data."""

import os
import shlex
from functools import partial
from pathlib import Path
from typing import Any, Literal

import click

from olmcore._analyses._console import printable
from olmcore._analyses._paths import check_output
from olmcore._analyses._settings import REQUIRED, option
from olmcore._analyses._tables import TableReader
from olmcore._analyses._visible import (
    ReadsActivities,
    advising_potts,
    read_activities,
    read_letters,
)
from olmcore._analyses._weights import Weighted, read_weighted
from olmcore._engine.config import STUDY_FILE
from olmcore._errors import InputError
from olmcore._pipeline.study.template import study_text
from olmcore._storage.atomic import write_text
from olmcore.cli._advice import options_for_bits
from olmcore.data._tables.table import Table
from olmcore.rbm._model.columns import letters_in_order
from olmcore.rbm._model.letters import encode, learn_letters
from olmcore.rbm._training.binary_rows import as_activities_of
from olmcore.rbm._training.rows import Epochs

_NOTES = """\
The sizes and epochs suit the data: 200 updates for each training row, from about 20,000 to 300,000
in all. A DIR that has a study.yaml, results or a Snakefile is refused.
"""


class _Start(Weighted, ReadsActivities):
    data: Path = option(
        REQUIRED,
        "A table with a row for each sample: bits, or letters for Potts units.",
        metavar="FILE",
    )
    held_out: Path | None = option(
        None,
        "A test set, read like the data. Without one, a fifth of the rows are held out.",
        metavar="FILE",
    )
    units: Literal["binary", "potts"] = option(
        "binary",
        "The visible units: bits, or Potts units for an alignment or a table of categories.",
    )


@click.command("init", params=[p.for_click() for p in _Start.parameters().values()], epilog=_NOTES)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
def command(folder: Path, **settings: Any) -> None:
    """Start a study of RBMs on your data, by writing DIR/study.yaml.

    The data are read at once, and the options that read them are kept in the study. Edit the file
    if you like, and then give `olmcore run --cores N` in DIR. Nothing is ever overwritten.
    """
    start = _Start(**settings)
    data, held_out, units, weights = start.data, start.held_out, start.units, start.weights
    probabilities, reader = start.probabilities, start.reader
    config = folder / STUDY_FILE
    for path in (config, folder / "results", folder / "Snakefile"):
        if os.path.lexists(path):
            remedy = "Edit it, or choose" if path == config else "Choose"
            raise InputError(f"{path}: exists already. {remedy} another folder for the study.")
    check_output(config, [data, held_out or data])
    if units == "potts" and probabilities:
        raise InputError("Potts units take letters. Give --units potts or --probabilities.")
    read = _read_letters if units == "potts" else partial(_read_bits, probabilities=probabilities)
    options = {"units": units, **reader.settings} if units == "potts" else reader.settings

    def describe(path: Path) -> tuple[dict[str, Any], Table, int]:
        """Return the entry under `datasets`, the table and the rows of an epoch."""
        place = _place(path, folder)
        table, counts = read_weighted(reader, path, weights, partial(read, path))
        # Counts that were not asked for are dimod's.
        column = None if counts is None else weights or "num_occurrences"
        given = {"reduce": reader.reduce, "probabilities": probabilities, "weights": column}
        entry = {"path": place, **options, **{key: value for key, value in given.items() if value}}
        return entry, table, Epochs(len(table.values), counts).size

    (dataset, table, n_rows), test_set = describe(data), None
    if held_out:
        test_set, other, _ = describe(held_out)
        try:
            _require_alike(table, other, units)
        except InputError as error:
            raise InputError(f"{held_out}: {error}") from error
    write_text(config, study_text(dataset, n_rows, table.values.shape[1], test_set))
    click.echo(printable(f"Wrote {config}. Edit it if you like, and then run the study:"))
    click.echo(printable(f"cd {shlex.quote(str(folder))} && olmcore run --cores 2"))


def _require_alike(table: Table, test: Table, units: str) -> None:
    if units == "potts":
        encode(
            letters_in_order(test.values, test.names, table.names), learn_letters(table.values)[1]
        )
    else:
        as_activities_of(test.values, test.names, table.names, table.values.shape[1])


def _read_bits(data: Path, reader: TableReader, probabilities: bool) -> Table:
    if probabilities:
        return read_activities(reader, data, probabilities)
    with advising_potts(data, reader):
        try:
            return reader.binary(data)
        except InputError as error:
            if reader.reduce or not (advice := options_for_bits(data, reader.settings)):
                raise
            raise InputError(f"{error}\n{advice}") from error


def _read_letters(data: Path, reader: TableReader) -> Table:
    table = read_letters(data, reader)
    try:
        learn_letters(table.values)
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
    return table


def _place(data: Path, folder: Path) -> str:
    """Return a path to `data` that holds wherever `folder` is moved."""
    if data.exists() and not data.is_file():
        raise InputError(f"{data}: is not a file that the study could read again. Name a file.")
    file, home = Path(os.path.realpath(data.parent), data.name), os.path.realpath(folder)
    place = file.relative_to(home).as_posix() if file.is_relative_to(home) else file.as_posix()
    if any("\ud800" <= character <= "\udfff" for character in place):
        raise InputError(f"{data}: its path is not UTF-8, so a config cannot hold it. Rename it.")
    return f"./{place}" if place.startswith("~") else place
