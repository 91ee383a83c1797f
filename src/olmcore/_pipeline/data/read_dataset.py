"""Step: a user's table to a prepared data set."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._datasets.reduced import read_reduced
from olmcore.data._tables.categories import read_categories
from olmcore.data._tables.table import Table, read_binary, read_numbers
from olmcore.data._tables.weights import side_options, weights_of
from olmcore.rbm._model.letters import learn_letters
from olmcore.rbm._training.binary_rows import check_probabilities
from olmcore.rbm._training.rows import Epochs


def run(job: Job) -> None:
    options, key = dict(job.params["options"]), f"datasets.{job.wildcards['dataset']}"
    is_potts, column = options["units"] == "potts", options.pop("weights")
    path = job.input("table")
    if path.parent == job.output("data").parent and path.is_symlink():
        # The link stands in for a path with braces, which is the one to name in errors.
        path = path.resolve()
    try:
        side = None
        if column is not None:
            side = read_numbers(path, columns=[column], **side_options(options))
            options["drop"] = [*options["drop"], *side.column_numbers]
        table = _read(path, key, **options)
        weights = None if side is None else weights_of(table, side, path)
    except InputError as error:
        if "`" not in str(error):
            raise
        raise InputError(f"{error} In a config, each such option is a key of {key}.") from error
    print(f"Read {path}: {table.description}")
    try:
        values, alphabet = learn_letters(table.values) if is_potts else (table.values, None)
        if options["probabilities"]:
            check_probabilities(values)
        if weights is not None:
            values, weights = _weigh(values, weights)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    save_prepared(job.output("data"), values, table.names, table.description, alphabet, weights)


def _read(
    path: Path, key: str, *, units: str, reduce: bool, probabilities: bool, **options: Any
) -> Table:
    if units == "binary" and not probabilities:
        return (
            read_reduced(path, **options) if reduce else read_binary(path, mapped=True, **options)
        )
    if reduce or options.pop("threshold") is not None:
        wanted = "Potts units take letters" if units == "potts" else "probabilities is set"
        raise InputError(f"{key}: threshold and reduce make bits, but {wanted}.")
    if units == "potts" and probabilities:
        raise InputError(f"{key}: Potts units take letters, not probabilities.")
    return read_numbers(path, **options) if probabilities else read_categories(path, **options)


def _weigh(
    values: NDArray[Any], weights: NDArray[np.float64]
) -> tuple[NDArray[Any], NDArray[np.float64] | None]:
    """Repeat rows that are counted, so that what is held out is a share of the observations."""
    epochs = Epochs(len(values), weights)
    if not (weights % 1).any() and epochs.size == weights.sum():
        return values[epochs.order(0)], None
    return values[weights > 0], weights[weights > 0]
