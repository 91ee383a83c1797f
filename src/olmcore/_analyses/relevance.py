"""Measure the resolution and relevance of samples, or compare several."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from olmcore._analyses._analysis import Analysis
from olmcore._analyses._console import progress_bar
from olmcore._analyses._names import distinct_names
from olmcore._analyses._report import (
    Report,
)
from olmcore._analyses._samples import Replicated, report_samples
from olmcore._analyses._settings import option, positional
from olmcore._analyses._states import Binned, match_rows, read_label_column, read_label_file
from olmcore._analyses._tables import ReadsBits, TableReader
from olmcore._analyses._weights import (
    Counted,
    read_rows,
)
from olmcore._errors import InputError
from olmcore.data import Table
from olmcore.measures._analysis import measure_sample
from olmcore.measures._comparison import as_curve

if TYPE_CHECKING:
    pass


class Relevance(Binned, Counted, Replicated, Analysis, ReadsBits):
    """Measure the resolution H[s] and the relevance H[k] of the rows of DATA.

    A row is a sample: bits, +-1, whole numbers or words. Real numbers need --threshold or --bins.
    Several files, the arrays of an .npz, or --each-column give a curve, with its highest relevance
    and its best trade-off, the largest H[s] + H[k]. Samples within two standard errors of either
    are listed as ties. The exponent is that of m_k ~ k^-exponent, by maximum likelihood.
    """

    notes = """\
Each file is a sample, and so is each array or sheet, unless --array a,b picks some. A sample of
one column has no null.

In the result, `n_states` counts the distinct rows, and `n_singletons` those that occur once.
`max_relevance` is the bound on H[k], and `gap` the bound less H[k]. `frequencies` and
`multiplicities` are k and m_k. `null` and `subsample` have the means and standard deviations over
their random samples. --plot draws the samples under their bound, and for a single sample m_k too.
"""

    data: tuple[Path, ...] = positional()
    each_column: bool = option(
        False, "Take each column as a sample of its own, such as the labels of one clustering."
    )
    labels: str | None = option(
        None,
        "A label for each row: a file of them, or a column or array of DATA. Adds the states' "
        "information about the labels, and its mean if they are shuffled.",
        metavar="FILE_OR_COLUMN",
        or_file=True,
    )

    def check(self) -> None:
        if self.each_column and self.reduce:
            raise InputError("--reduce makes images, not labels. Give it or --each-column.")

    def run(self) -> Report:
        tables = [
            (path, array, len(arrays) > 1 or self.array is not None)
            for path in self.data
            for arrays in [self._arrays(path)]
            for array in arrays
        ]
        settings = self.pick("seed", "threads") | {"paired": len(tables) > 1 or self.each_column}
        settings |= {"n_null": self.null, "n_subsamples": self.subsamples}
        results, origins = [], []
        for path, array, is_named in tables:
            table, beside = self._read(path, array)
            for name, values in self._samples(table, path, array if is_named else None):
                with progress_bar(name) as progress:
                    results.append(
                        measure_sample(values, name=name, progress=progress, **beside, **settings)
                    )
                origins.append((path, name))
            del table, values  # or they would stay in memory while the next is read
        named = zip(results, distinct_names(origins), strict=True)
        return report_samples(
            as_curve([replace(each, name=name) for each, name in named]), self.unit
        )

    def _arrays(self, path: Path) -> list[str | None]:
        """Return the file's arrays, but for those that hold the weights or the labels."""
        arrays, aside = self.reader.arrays(path), (self.weights, self.labels)
        return [array for array in arrays if array is None or array not in aside] or list(arrays)

    def _read(self, path: Path, array: str | None) -> tuple[Table, dict[str, Any]]:
        """Return the states, and the weights and labels of their rows."""
        reader, labels = self.reader, self.labels
        if array is not None:
            reader = replace(reader, settings=reader.settings | {"array": array})
        column, aside = None, None
        if labels is not None:
            is_file = Path(labels).is_file() or Path(labels).is_fifo()
            column = None if is_file else read_label_column(reader, path, labels)
            aside = column.column_numbers if column else ()
        read = partial(TableReader.states, path=path, array=array, bins=self.bins)
        table, counts, kept = read_rows(reader, path, self.weights, read, counts=True, aside=aside)
        if labels is None:
            return table, {"weights": counts, "labels": None}
        given = column or read_label_file(labels, len(kept))
        cells, rows = match_rows(given, table, kept, reader, path)
        counts = None if counts is None else counts[rows]
        return replace(table, values=table.values[rows]), {"weights": counts, "labels": cells}

    def _samples(
        self, table: Table, path: Path, array: str | None
    ) -> Iterator[tuple[str, NDArray[Any]]]:
        if not self.each_column:
            yield array or path.name, table.values
            return
        for index, number in enumerate(table.column_numbers):
            name = (table.names and table.names[index]) or f"column {number}"
            yield f"{array}:{name}" if array else name, table.values[:, index]
