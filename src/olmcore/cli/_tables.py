"""The options of commands that read a table, and the reading that they steer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from olmcore._errors import InputError
from olmcore.cli._console import note
from olmcore.cli._options import Decorator, option_group
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._datasets.reduced import read_reduced
from olmcore.data._tables.table import (
    Bins,
    Table,
    list_arrays,
    read_binary,
    read_numbers,
    read_states,
    read_table,
)

_READER_OPTIONS = {
    "header": click.option(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns, for when it cannot be told.",
    ),
    "columns": click.option(
        "--columns",
        metavar="LIST",
        multiple=True,
        help="Read only these columns: names, numbers from 1 or ranges, such as age,3,5-9.",
    ),
    "drop": click.option("--drop", metavar="LIST", multiple=True, help="Leave these columns out."),
    "array": click.option(
        "--array",
        metavar="NAME",
        help="The array, struct field (as data.X) or sheet to read, if the file has several.",
    ),
    "separator": click.option(
        "--separator",
        metavar="TEXT",
        help="The separator, if it cannot be told: ',', ';', '|', tab, space, none for one "
        "column, or bits or digits to make each character a column.",
    ),
    "decimal": click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it cannot be told."
    ),
    "encoding": click.option(
        "--encoding",
        metavar="NAME",
        help="A text file's encoding, such as cp1251 or shift_jis. UTF-8, UTF-16, UTF-32 and "
        "Windows-1252 are recognised without it.",
    ),
    "missing": click.option(
        "--missing",
        type=click.Choice(["error", "drop", "keep"], case_sensitive=False),
        help="At a missing cell, stop (the default), drop its row, or keep it as a value.",
    ),
    "threshold": click.option(
        "--threshold", type=float, help="Read numbers above this as 1, and the others as 0."
    ),
}

_REDUCE_OPTION = click.option(
    "--reduce",
    is_flag=True,
    help="Turn 28 x 28 grey images into the 12 x 12 bits of the reduced MNIST.",
)


@dataclass(frozen=True)
class TableReader:
    """Reads files as the options ask, and says on standard error what it read."""

    settings: dict[str, Any]
    reduce: bool | None = None  # None where the command has no --reduce

    def numbers(self, path: Path) -> Table:
        """Return a table of real numbers."""
        return _announce(path, read_numbers(path, mapped=True, **self.settings))

    def binary(self, path: Path) -> Table:
        """Return a table of 0s and 1s."""
        if self.reduce:
            return _announce(path, read_reduced(path, **self.settings))
        try:
            return _announce(path, read_binary(path, mapped=True, **self.settings))
        except InputError as error:
            if self.reduce is None or "threshold" in self.settings or not self._is_grey(path):
                raise
            raise InputError(
                f"{path}: holds 28 x 28 grey images, not bits. Give --reduce for the 12 x 12 bits "
                "of the reduced MNIST, or --threshold 127 to keep every pixel."
            ) from error

    def arrays(self, path: Path) -> tuple[str | None, ...]:
        """Return the file's arrays or sheets, or those that --array lists. None is a lone table."""
        wanted = self.settings.get("array")
        # A pipe cannot be read a second time.
        names = list_arrays(path) if path.is_file() else ()
        if wanted is None:
            return names if len(names) > 1 else (None,)
        return (wanted,) if wanted in names else tuple(wanted.split(","))

    def states(self, path: Path, array: str | None, bins: Bins) -> Table:
        """Return a table of discrete states, from one of `arrays`."""
        settings = self.settings if array is None else self.settings | {"array": array}
        label = path if array is None else f"{path}[{array!r}]"
        if not self.reduce:
            return _announce(label, read_states(path, bins=bins, mapped=True, **settings))
        if bins is not None:
            raise InputError("--reduce has its own threshold. Give it or --bins, not both.")
        return _announce(label, read_reduced(path, **settings))

    def _is_grey(self, path: Path) -> bool:
        try:
            # A pipe cannot be read a second time.
            return path.is_file() and bool(
                reduce_images(read_table(path, mapped=True, **self.settings).values).any()
            )
        except InputError:
            return False


def table_options(*, reduce: bool = False, threshold: bool = True) -> Decorator:
    """Add the reader's options, and on request --reduce, as the argument `reader`."""
    extra = {"reduce": _REDUCE_OPTION} if reduce else {}
    options = {
        key: each for key, each in _READER_OPTIONS.items() if threshold or key != "threshold"
    }
    return option_group("reader", _reader, **options, **extra)


def layout_options() -> Decorator:
    """Add, as `reader`, only the options that suit a table which is not a list of samples."""
    names = ("header", "drop", "array", "separator", "decimal", "encoding")
    return option_group("reader", _reader, **{name: _READER_OPTIONS[name] for name in names})


def _reader(reduce: bool | None = None, **settings: Any) -> TableReader:
    given = {key: value for key, value in settings.items() if value not in (None, ())}
    return TableReader(given, reduce)


def _announce(path: Path | str, table: Table) -> Table:
    note(f"Read {path}: {table.description.rstrip('.')}.")
    return table
