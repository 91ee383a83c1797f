"""Measure the resolution and relevance of samples, or compare several."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.cli._console import progress_bar
from olmcore.cli._names import distinct_names
from olmcore.cli._options import report_options, seed_option, threads_option
from olmcore.cli._paths import FileCommand, InputPath
from olmcore.cli._relevance_report import null_option, report_curve, subsamples_option
from olmcore.cli._report import Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.data._tables.table import Bins
from olmcore.measures._analysis import (
    analyse_sample,
    as_curve,
)


def _parse_bins(ctx: click.Context, param: click.Parameter, text: str | None) -> Bins:
    if text is None:
        return None
    try:
        return [float(edge) for edge in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise click.BadParameter("give a number of bins, or edges such as 0,0.5,1.") from None


@click.command("relevance", cls=FileCommand)
@click.argument("data", type=InputPath(), nargs=-1, required=True)
@click.option(
    "--each-column",
    is_flag=True,
    help="Take each column as a sample of its own, such as the labels of one clustering.",
)
@click.option(
    "--bins",
    metavar="N|EDGES",
    callback=_parse_bins,
    help="Cut real numbers into N equal bins over the table's range, or at edges like 0,0.5,1.",
)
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
    reporter: Reporter,
    reader: TableReader,
    **settings: Any,
) -> None:
    """Measure the resolution H[s] and the relevance H[k] of the rows of DATA.

    A row is a sample: bits, +-1, whole numbers or words. Real numbers need --threshold or --bins.
    Several files, the arrays of an .npz, or --each-column give a curve, with its highest relevance
    and its best trade-off, the largest H[s] + H[k].
    """
    results, origins = [], []
    for path in data:
        for name, values in _samples(path, reader, bins, each_column):
            with progress_bar(name) as progress:
                results.append(analyse_sample(values, name=name, progress=progress, **settings))
            origins.append((path, name))
            del values  # or it would stay in memory while the next is read
    names = distinct_names(origins)
    curve = as_curve([replace(each, name=name) for each, name in zip(results, names, strict=True)])

    report_curve(curve, reporter)


def _samples(
    path: Path, reader: TableReader, bins: Bins, each_column: bool
) -> Iterator[tuple[str, NDArray[Any]]]:
    arrays = reader.arrays(path)
    for array in arrays:
        table = reader.states(path, array, bins)
        prefix = array if len(arrays) > 1 or "array" in reader.settings else None
        if not each_column:
            yield prefix or path.name, table.values
        elif reader.reduce:
            raise InputError("--reduce makes images, not labels. Give it or --each-column.")
        else:
            for index, number in enumerate(table.column_numbers):
                name = (table.names and table.names[index]) or f"column {number}"
                yield f"{prefix}:{name}" if prefix else name, table.values[:, index]
        del table
