"""Measure the resolution and relevance of samples, or compare several."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from olmcore._analyses._analysis import Analysis
from olmcore._analyses._console import progress_bar
from olmcore._analyses._names import distinct_names
from olmcore._analyses._report import Report
from olmcore._analyses._rows import Grouped
from olmcore._analyses._samples import Replicated, report_samples
from olmcore._analyses._settings import option, positional
from olmcore._analyses._states import Binned, match_rows, read_label_file
from olmcore._analyses._tables import ReadsBits, TableReader
from olmcore._analyses._weights import Counted, column_unless_file, kept_rows, read_weighted
from olmcore._errors import InputError
from olmcore._montecarlo.rows import Rows
from olmcore.data import Table
from olmcore.measures import RelevanceCurve, SampleAnalysis, analyse_sample
from olmcore.measures._label_information import number_labels


class Relevance(Binned, Counted, Grouped, Replicated, Analysis, ReadsBits):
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
their random samples, and `rows` says how the rows were found to depend on each other. The
information about labels is only a range where its bias passes its error. --plot draws the samples
under their bound, and for a single sample m_k too.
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
        paired = len(tables) > 1 or self.each_column
        found = [self._measure(*each, paired, None) for each in tables]
        # Samples are compared on the same halves, which must suit them all.
        shared = Rows.most_cautious([rows for rows, _ in found if rows]) if paired else None
        for index, (rows, _) in enumerate(found):
            if shared and rows and rows.n_units != shared.n_units and tables[index][0].is_file():
                found[index] = self._measure(*tables[index], paired, shared)
        results = [
            (t[0], each) for t, (_, part) in zip(tables, found, strict=True) for each in part
        ]
        names = distinct_names([(path, each.name) for path, each in results])
        named = zip(results, names, strict=True)
        return report_samples(
            RelevanceCurve(tuple(replace(each, name=name) for (_, each), name in named)), self.unit
        )

    def _measure(
        self, path: Path, array: str | None, is_named: bool, paired: bool, rows: Rows | None
    ) -> tuple[Rows | None, list[SampleAnalysis]]:
        """Return the arrangement by which one table's samples are compared, and those."""
        table, settings, arrange = self._read(path, array)
        rows = rows or (arrange() if paired else None)
        settings |= self.pick("seed", "threads") | {"paired": paired}
        settings |= {"n_null": self.null, "n_subsamples": self.subsamples}
        if rows:
            settings["groups"] = rows
        results = []
        for name, values in self._samples(table, path, array if is_named else None):
            with progress_bar(name) as progress:
                results.append(analyse_sample(values, name=name, progress=progress, **settings))
        return rows, results

    def _arrays(self, path: Path) -> list[str | None]:
        """Return the file's arrays, but for those that hold the weights, labels or groups."""
        arrays, aside = self.reader.arrays(path), (self.weights, self.labels, self.groups)
        return [array for array in arrays if array is None or array not in aside] or list(arrays)

    def _read(
        self, path: Path, array: str | None
    ) -> tuple[Table, dict[str, Any], Callable[[], Rows]]:
        """Return the states, what describes their rows, and what arranges those."""
        reader = self.reader if array is None else self.reader.with_options(array=array)
        named = self.group_column(reader, path)
        column = column_unless_file(reader, path, self.labels, "--labels")
        read = partial(TableReader.states, path=path, array=array, bins=self.bins)
        table, counts = read_weighted(reader, path, self.weights, read, named, column, counts=True)
        kept = kept_rows(table)
        groups, cells = self.group_labels(named, kept), None
        if self.labels is not None:
            given = column or read_label_file(self.labels, len(kept), spelling=self.spelling)
            cells, rows = match_rows(given, table, reader, path)
            counts, groups = (None if each is None else each[rows] for each in (counts, groups))
            source = None if table._source is None else table._source[rows]
            table = replace(table, values=table.values[rows], _source=source)
        classes = [] if cells is None else [number_labels(cells)]
        arrange = partial(self.arrange, table, counts, groups, *classes)
        settings: dict[str, Any] = {"weights": counts, "labels": cells, "groups": groups}
        settings |= {"independent": self.independent, "aligned": table.alphabet is not None}
        return table, settings | {"source": table._source}, arrange

    def _samples(
        self, table: Table, path: Path, array: str | None
    ) -> Iterator[tuple[str, NDArray[Any]]]:
        if not self.each_column:
            yield array or path.name, table.values
            return
        for index, number in enumerate(table.column_numbers):
            name = (table.names and table.names[index]) or f"column {number}"
            yield f"{array}:{name}" if array else name, table.values[:, index]
