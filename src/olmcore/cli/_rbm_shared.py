"""What the `olmcore rbm` commands have in common."""

from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.cli._console import note
from olmcore.cli._paths import InputPath
from olmcore.cli._tables import TableReader
from olmcore.rbm._columns import in_training_order
from olmcore.rbm._trajectory import Trajectory

model_argument = click.argument("model", type=InputPath())
data_option = click.option(
    "--data", type=InputPath(), metavar="FILE", help="Binary data, whose log-likelihood is added."
)


def read_visible(
    path: Path | None, reader: TableReader, trajectory: Trajectory
) -> NDArray[np.uint8] | None:
    """Return the rows of --data, if it was given, with their columns as in training."""
    if path is None:
        if reader.settings or reader.reduce:
            raise InputError("Options for reading a table were given, but no table. Add --data.")
        return None
    table, n_visible = reader.binary(path), trajectory.final.n_visible
    try:
        bits = in_training_order(table.values, table.names, trajectory.columns)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if bits.shape[1] != n_visible:
        raise InputError(
            f"{path}: has {bits.shape[1]:,} columns, but the model has {n_visible:,} "
            "visible units. Read the data as for training: see --columns, --drop and --reduce."
        )
    if trajectory.columns is not None and table.names != trajectory.columns:
        note(
            "Matched the columns to the model's by name."
            if table.names
            else "The data name no columns, so they are taken to be in the order of training."
        )
    return bits
