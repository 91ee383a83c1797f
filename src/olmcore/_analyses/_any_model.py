"""Reading a model of any family, and rows whose missing cells are to be summed over."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._console import note
from olmcore._analyses._couplings import ReadsCouplings
from olmcore._analyses._settings import Settings, option
from olmcore._analyses._tables import ReadsBits, ReadsLayout, TableReader
from olmcore._analyses._weights import Read
from olmcore.data import Table, read_ising_model, recorded_levels
from olmcore.models._files import Opened, array_names, open_model
from olmcore.models._laws import Law, RBMLaw

_MODEL_SUFFIXES = (".npz", ".h5", ".hdf5", ".mat")


class SumsMissing(ReadsBits):
    """The settings of an analysis that keeps rows with missing cells, and may estimate ln Z."""

    missing: Literal["error", "drop", "keep"] | None = option(
        None,
        "By default a missing cell is summed over. Instead stop, drop its row, or keep it as a "
        "letter of its own.",
    )

    def masking(self, reader: TableReader) -> TableReader:
        """Return `reader`, made to mask missing cells unless it was told otherwise."""
        return replace(reader, settings={"missing": "mask"} | reader.settings)


class Sweeping(Settings):
    """The setting that limits estimates."""

    sweeps: int | None = option(
        None,
        "Most sweeps of a Markov chain, where a model is too large to sum over.",
        minimum=256,
        budget=True,
    )


class TakesModel(SumsMissing, ReadsCouplings):
    """The settings of an analysis of one model, which may be a file of couplings, and its rows."""

    def read_any_model(self, path: Path, *, has_rows: bool = True) -> Opened:
        """Return a saved model, or else the Ising model whose couplings `path` lists.

        The settings of a table's layout are for the rows, if there are any.
        """
        of_rows = ReadsLayout.parameters() if has_rows else ()
        flags = self.given(*(name for name in ReadsCouplings.parameters() if name not in of_rows))
        if not flags and (path.suffix.lower() in _MODEL_SUFFIXES or array_names(path)):
            return open_model(path)
        return read_ising_model(path, announce=note, **flags)

    def reading_for(self, law: Law, model: Path, path: Path) -> tuple[TableReader, Read]:
        """Return the reader of rows that suit the file `model`, and the reading of `path` by it."""
        alphabet = law.alphabet if isinstance(law, RBMLaw) else None
        read = TableReader.letters if alphabet else TableReader.binary
        reader = self.reader.for_model(recorded_levels(model), alphabet)
        return self.masking(reader), lambda each: read(each, path)


def masked(table: Table, reader: TableReader) -> NDArray[Any]:
    """Return the cells of a table, masked where they are missing."""
    if table.gaps is None or reader.settings.get("missing") != "mask":
        return table.values
    return np.ma.masked_array(table.values, table.gaps)
