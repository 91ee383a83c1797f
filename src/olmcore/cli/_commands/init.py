"""Start a study of RBMs on your own data."""

import os
import shlex
from functools import partial
from pathlib import Path

import click

from olmcore._engine.config import STUDY_FILE
from olmcore._errors import InputError
from olmcore._pipeline.study.template import study_text
from olmcore._storage.atomic import write_text
from olmcore.cli._console import printable
from olmcore.cli._paths import InputPath, check_output
from olmcore.cli._rbm_shared import advising_potts, read_letters, units_option
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._training import probabilities_option, read_activities
from olmcore.cli._weights import read_weighted, weights_option
from olmcore.data._tables.advice import options_for_bits
from olmcore.data._tables.table import Table
from olmcore.rbm._letters import learn_letters
from olmcore.rbm._training_rows import Epochs


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--data",
    type=InputPath(),
    metavar="FILE",
    required=True,
    help="A table with a row for each sample: bits, or letters for Potts units.",
)
@units_option
@weights_option()
@probabilities_option
@table_options(reduce=True)
def command(
    folder: Path,
    data: Path,
    units: str,
    weights: str | None,
    probabilities: bool,
    reader: TableReader,
) -> None:
    """Start a study of RBMs on your data, by writing DIR/study.yaml.

    The data are read at once, and the options that read them are kept in the study. Edit the file
    if you like, and then give `olmcore run --cores N` in DIR. Nothing is ever overwritten.
    """
    config = folder / STUDY_FILE
    for path in (config, folder / "results", folder / "Snakefile"):
        if os.path.lexists(path):
            remedy = "Edit it, or choose" if path == config else "Choose"
            raise InputError(f"{path}: exists already. {remedy} another folder for the study.")
    check_output(config, [data])
    if data.exists() and not data.is_file():
        raise InputError(f"{data}: is not a file that the study could read again. Name a file.")
    place = _place(data, folder)

    if units == "potts" and probabilities:
        raise InputError("Potts units take letters. Give --units potts or --probabilities.")
    read = _read_letters if units == "potts" else partial(_read_bits, probabilities=probabilities)
    table, counts = read_weighted(reader, data, weights, partial(read, data))
    if units == "potts":
        options = {"units": units, **reader.settings}
    else:
        # Kept cells would have been refused, so there are none.
        options = {k: v for k, v in reader.settings.items() if (k, v) != ("missing", "keep")}
    # Counts that were not asked for are dimod's.
    column = None if counts is None else weights or "num_occurrences"
    given = {"reduce": reader.reduce, "probabilities": probabilities, "weights": column}
    dataset = {"path": place, **options, **{key: value for key, value in given.items() if value}}
    shape = Epochs(len(table.values), counts).size, table.values.shape[1]
    write_text(config, study_text(dataset, *shape))
    click.echo(printable(f"Wrote {config}. Edit it if you like, and then run the study:"))
    click.echo(printable(f"cd {shlex.quote(str(folder))} && olmcore run --cores 2"))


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
    file, home = Path(os.path.realpath(data.parent), data.name), os.path.realpath(folder)
    place = file.relative_to(home).as_posix() if file.is_relative_to(home) else file.as_posix()
    if any("\ud800" <= character <= "\udfff" for character in place):
        raise InputError(f"{data}: its path is not UTF-8, so a config cannot hold it. Rename it.")
    return f"./{place}" if place.startswith("~") else place
