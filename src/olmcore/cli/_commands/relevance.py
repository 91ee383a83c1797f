"""Measure the resolution and relevance of samples, or compare several."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.cli._console import progress_bar
from olmcore.cli._names import distinct_names
from olmcore.cli._options import report_options, seed_option, threads_option
from olmcore.cli._paths import FileCommand, InputPath, check_output
from olmcore.cli._relevance_report import null_option, report_curve, subsamples_option
from olmcore.cli._report import Reporter
from olmcore.cli._states import (
    bins_option,
    labels_option,
    match_rows,
    read_label_column,
    read_label_file,
)
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._weights import read_rows, weights_option
from olmcore.data._tables.table import Bins, Table
from olmcore.measures._analysis import measure_sample
from olmcore.measures._comparison import as_curve

_NOTES = """\
Each file is a sample, and so is each array or sheet, unless --array a,b picks some. A sample of
one column has no null.

In the result, `n_states` counts the distinct rows, and `n_singletons` those that occur once.
`max_relevance` is the bound on H[k], and `gap` the bound less H[k]. `frequencies` and
`multiplicities` are k and m_k. `null` and `subsample` have the means and standard deviations over
their random samples. --plot draws the samples under their bound, and for a single sample m_k too.
"""


@click.command("relevance", cls=FileCommand, epilog=_NOTES)
@click.argument("data", type=InputPath(), nargs=-1, required=True)
@click.option(
    "--each-column",
    is_flag=True,
    help="Take each column as a sample of its own, such as the labels of one clustering.",
)
@bins_option
@weights_option(counts=True)
@labels_option
@null_option
@subsamples_option
@seed_option
@threads_option
@report_options()
@table_options(reduce=True)
def command(
    data: tuple[Path, ...],
    each_column: bool,
    bins: Bins,
    weights: str | None,
    labels: str | None,
    reporter: Reporter,
    reader: TableReader,
    **settings: Any,
) -> None:
    """Measure the resolution H[s] and the relevance H[k] of the rows of DATA.

    A row is a sample: bits, +-1, whole numbers or words. Real numbers need --threshold or --bins.
    Several files, the arrays of an .npz, or --each-column give a curve, with its highest relevance
    and its best trade-off, the largest H[s] + H[k]. Samples within two standard errors of either
    are listed as ties. The exponent is that of m_k ~ k^-exponent, by maximum likelihood.
    """
    for output in filter(None, (reporter.output, reporter.plot)):
        check_output(output, [Path(labels)] if labels else [])
    tables = [
        (path, array, len(arrays) > 1 or "array" in reader.settings)
        for path in data
        for arrays in [_arrays(reader, path, weights, labels)]
        for array in arrays
    ]
    results, origins, paired = [], [], len(tables) > 1 or each_column
    for path, array, is_named in tables:
        table, beside = _read(reader, path, array, bins, weights, labels)
        for name, values in _samples(table, path, array if is_named else None, reader, each_column):
            with progress_bar(name) as progress:
                result = measure_sample(
                    values, name=name, paired=paired, progress=progress, **beside, **settings
                )
            results.append(result)
            origins.append((path, name))
        del table, values  # or they would stay in memory while the next is read
    names = distinct_names(origins)
    curve = as_curve([replace(each, name=name) for each, name in zip(results, names, strict=True)])

    report_curve(curve, reporter)


def _arrays(reader: TableReader, path: Path, *aside: str | None) -> list[str | None]:
    """Return the file's arrays, but for those that hold the weights or the labels."""
    arrays = reader.arrays(path)
    return [array for array in arrays if array is None or array not in aside] or list(arrays)


def _read(
    reader: TableReader,
    path: Path,
    array: str | None,
    bins: Bins,
    weights: str | None,
    labels: str | None,
) -> tuple[Table, dict[str, Any]]:
    """Return the states, and the weights and labels of their rows."""
    if array is not None:
        reader = replace(reader, settings=reader.settings | {"array": array})
    column, aside = None, None
    if labels is not None:
        is_file = Path(labels).is_file() or Path(labels).is_fifo()
        column = None if is_file else read_label_column(reader, path, labels)
        aside = column.column_numbers if column else ()
    read = partial(TableReader.states, path=path, array=array, bins=bins)
    table, counts, kept = read_rows(reader, path, weights, read, counts=True, aside=aside)
    if labels is None:
        return table, {"weights": counts, "labels": None}
    given = column or read_label_file(labels, len(kept))
    cells, rows = match_rows(given, table, kept, reader, path)
    counts = None if counts is None else counts[rows]
    return replace(table, values=table.values[rows]), {"weights": counts, "labels": cells}


def _samples(
    table: Table, path: Path, array: str | None, reader: TableReader, each_column: bool
) -> Iterator[tuple[str, NDArray[Any]]]:
    if not each_column:
        yield array or path.name, table.values
    elif reader.reduce:
        raise InputError("--reduce makes images, not labels. Give it or --each-column.")
    else:
        for index, number in enumerate(table.column_numbers):
            name = (table.names and table.names[index]) or f"column {number}"
            yield f"{array}:{name}" if array else name, table.values[:, index]
