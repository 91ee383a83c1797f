"""The settings of analyses that read a table, and the reading that they steer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from olmcore._analyses._console import note
from olmcore._analyses._settings import Settings, option
from olmcore._errors import InputError
from olmcore.data import (
    Table,
    list_arrays,
    read_binary,
    read_numbers,
    read_states,
    read_table,
    reduce_images,
)
from olmcore.data._datasets.reduced import read_reduced
from olmcore.data._tables.categories import MISSING_LETTER, read_categories
from olmcore.data._tables.coding import Bins
from olmcore.data._tables.levels import Levels
from olmcore.data._tables.slips import have_twins


@dataclass(frozen=True)
class TableReader:
    """Reads files as the options ask, and says on standard error what it read."""

    settings: dict[str, Any]
    reduce: bool | None = None  # None where the command has no --reduce
    levels: Levels | None = None  # of the training data, if the files are to be read like them

    def numbers(self, path: Path) -> Table:
        """Return a table of real numbers."""
        return announce(path, read_numbers(path, mapped=True, **self.settings))

    def letters(self, path: Path) -> Table:
        """Return an alignment or a table of categories, for Potts units."""
        if self.reduce or "threshold" in self.settings:
            raise InputError("--threshold and --reduce make bits, but Potts units take letters.")
        return announce(path, read_categories(path, **self.settings))

    def for_model(
        self, levels: Levels | None, alphabet: Sequence[tuple[str, ...]] | None = None
    ) -> "TableReader":
        """Return a reader that reads values as in training, and does not ask what that settles."""
        settings: dict[str, Any] = {"transpose": False}
        if letters := set().union(*alphabet or ()):
            settings["missing_codes"] = "none"
            if MISSING_LETTER in letters:
                settings["missing"] = "keep"
            else:
                settings["gap"] = "nan"
            if any(have_twins(site) for site in set(alphabet or ())):
                settings["spelling"] = "exact"
        return replace(self, settings=settings | self.settings, levels=levels or ())

    def with_options(self, **options: Any) -> "TableReader":
        """Return a reader that takes these options in place of its own."""
        return replace(self, settings=self.settings | options)

    def binary(self, path: Path) -> Table:
        """Return a table of 0s and 1s."""
        if self.reduce:
            return announce(path, read_reduced(path, **self.settings))
        try:
            return announce(
                path, read_binary(path, levels=self.levels, mapped=True, **self.settings)
            )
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
            return announce(label, read_states(path, bins=bins, mapped=True, **settings))
        if bins is not None:
            raise InputError("--reduce has its own threshold. Give it or --bins, not both.")
        return announce(label, read_reduced(path, **settings))

    def _is_grey(self, path: Path) -> bool:
        try:
            # A pipe cannot be read a second time.
            return path.is_file() and bool(
                reduce_images(read_table(path, mapped=True, **self.settings).values).any()
            )
        except InputError:
            return False


class ReadsLayout(Settings):
    """The settings that suit any table, even one that is not a list of samples."""

    header: bool | None = option(
        None, "Whether the first row names the columns, for when it cannot be told."
    )
    drop: tuple[str, ...] = option((), "Leave these columns out.", metavar="LIST")
    array: str | None = option(
        None,
        "The array, struct field (as data.X) or sheet to read, if the file has several.",
        metavar="NAME",
    )
    separator: str | None = option(
        None,
        "The separator, if it cannot be told: ',', ';', '|', tab, space, none for one column, or "
        "bits, digits or letters to make each character a column.",
    )
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, if it cannot be told.")
    encoding: str | None = option(
        None,
        "A text file's encoding, such as cp1251 or shift_jis. UTF-8, UTF-16, UTF-32 and "
        "Windows-1252 are recognised without it.",
        metavar="NAME",
    )
    spelling: Literal["exact", "loose"] | None = option(
        None,
        "Whether words that differ only in case, spaces or a closing mark are two values (exact) "
        "or one (loose), for when it cannot be told.",
    )

    @property
    def reader(self) -> TableReader:
        """The reader that those settings of this module which were given ask for."""
        given = self.given(*filter(self.parameters().__contains__, ReadsBits.parameters()))
        reduce = given.pop("reduce", False if isinstance(self, ReadsBits) else None)
        return TableReader(given, reduce)


class ReadsTable(ReadsLayout):
    """The settings for a table of samples."""

    columns: tuple[str, ...] = option(
        (),
        "Read only these columns: names, numbers from 1 or ranges, such as age,3,5-9.",
        metavar="LIST",
    )
    missing: Literal["error", "drop", "keep"] | None = option(
        None, "At a missing cell, stop (the default), drop its row, or keep it as a value."
    )
    missing_codes: tuple[str, ...] = option(
        (),
        "Further values that mean a missing cell, such as 99,-99, or age=999 for one column. "
        "`none` says that there are no others.",
        metavar="LIST",
    )
    transpose: bool | None = option(
        None,
        "Whether the file has a column for each sample, as in a table of cells by time bins. "
        "--columns and --drop then choose among its rows.",
    )


class ReadsBits(ReadsTable):
    """The settings for a table whose numbers may be turned into bits."""

    threshold: float | None = option(None, "Read numbers above this as 1, and the others as 0.")
    reduce: bool = option(
        False, "Turn 28 x 28 grey images into the 12 x 12 bits of the reduced MNIST."
    )
    insertions: bool | None = option(
        None,
        "Whether an alignment's insertions are kept as sites. By default they are left out, if "
        "the file marks them.",
    )


def announce(path: Path | str, table: Table) -> Table:
    """Say what was read, and return it."""
    note(f"Read {path}: {table.description.rstrip('.')}.")
    return table
