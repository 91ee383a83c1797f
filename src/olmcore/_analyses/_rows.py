"""The options --groups and --independent, for every analysis with an error, a null or a split."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._analyses._settings import Settings, option
from olmcore._analyses._states import read_label_file
from olmcore._analyses._tables import TableReader
from olmcore._analyses._weights import Counted, Read, column_unless_file, kept_rows, read_weighted
from olmcore._errors import InputError
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore.data import Table

Labels = NDArray[Any] | None


class Independent(Settings):
    """The setting of an analysis that tests whether its rows depend on each other."""

    independent: bool = option(
        False, "Take the rows to be independent, where by default that is tested."
    )


class Grouped(Independent):
    """The settings that say which rows depend on each other."""

    groups: str | None = option(
        None,
        "The column, array or file that names each row's group, such as its subject or session. A "
        "group stays together in every split, error and null.",
        metavar="FILE_OR_COLUMN",
        or_file=True,
    )

    def read_arranged(
        self, reader: TableReader, path: Path, weights: str | None, read: Read
    ) -> tuple[Table, NDArray[np.float64] | None, Rows]:
        """Do as `read_weighted`, and add the arrangement, which the library takes as `groups`."""
        column = self.group_column(reader, path)
        table, mass = read_weighted(
            reader, path, weights, read, column, counts=isinstance(self, Counted)
        )
        return table, mass, self.arrange(table, mass, self.group_labels(column, kept_rows(table)))

    def arrange(
        self, table: Table, weights: NDArray[np.float64] | None, groups: Labels, *more: NDArray[Any]
    ) -> Rows:
        """Return which rows of a table, and of `more` beside it, depend on each other."""
        return arrange_rows(
            table.values,
            *more,
            weights=weights,
            groups=groups,
            independent=self.independent,
            aligned=table.alphabet is not None,
            source=table._source,
            threads=getattr(self, "threads", None),
        )

    def group_column(self, reader: TableReader, path: Path) -> Table | None:
        """Return --groups if it lies in the file `path`."""
        if self.groups is not None and self.independent:
            raise InputError("Give --groups or --independent, not both.")
        return column_unless_file(reader, path, self.groups, "--groups")

    def group_labels(self, column: Table | None, kept: NDArray[np.bool_]) -> Labels:
        """Return the group of each `kept` row, from `group_column` or from a file of their own."""
        if self.groups is None:
            return None
        table = column or read_label_file(self.groups, len(kept), "--groups")
        cells = table.values
        if len(cells) != len(kept):
            raise InputError(f"--groups has {len(cells):,} rows, but the data have {len(kept):,}.")
        if table.gaps is not None and (gaps := table.gaps.any(axis=1) & kept).any():
            raise InputError(f"--groups names none for row {gaps.argmax() + 1:,}. Fill it in.")
        return cells[kept, 0] if cells.shape[1] == 1 else cells[kept].argmax(axis=1)
