"""What a file holds, and the choice of one of its arrays or sheets."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from olmcore._errors import InputError, argument, listing
from olmcore.data._tables.arrays import array_grid
from olmcore.data._tables.cells import quote
from olmcore.data._tables.grid import Grid
from olmcore.data._tables.request import Request

_EXPORT = "Save its numbers as a real matrix, for a table with table2array, or use writetable."
_MAY_BE_DATA = ("cell array", "struct array", "table", "timetable", "complex matrix", "categorical")


@dataclass(frozen=True)
class Contents:
    """A file's named tables, and how to read one. A file of one table names none."""

    read: Callable[[Request, str], Grid]
    tables: tuple[str, ...] = ()
    scalars: tuple[str, ...] = ()
    load: Callable[[str], NDArray[Any]] | None = None
    """Returns a named array as it is stored."""
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The members of each cell array or struct."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """The kind of each variable that cannot be read."""
    text: Callable[[str | None], str] | None = None
    """For plain text, returns it in a given or a guessed encoding."""
    is_npz: bool = False

    def account(self, taken: Collection[str]) -> list[str]:
        """Return notes that name the tables taken, and whatever was left."""
        left = [quote(key) for key in self.tables if key not in taken] + _kinds(self.unread)
        left += [quote(key) for key in self.scalars if key not in taken]
        notes = [f"from {listing(map(quote, taken))}"] if any(taken) else []
        return notes + ([f"left in the file: {listing(left)}"] if left else [])


def named_arrays(
    name: str,
    shapes: Mapping[str, tuple[int, ...]],
    load: Callable[[str], NDArray[Any]],
    **others: Any,
) -> Contents:
    """List arrays. Single values, such as a sample rate, are set apart if there is more."""
    if not shapes:
        held = listing(_kinds(others.get("unread", {}))) or "nothing"
        raise InputError(f"{name} holds no numeric matrix, but {held}. {_EXPORT}")
    tables = tuple(key for key, shape in shapes.items() if math.prod(shape) != 1)
    scalars = tuple(key for key, shape in shapes.items() if tables and math.prod(shape) == 1)
    return Contents(
        lambda request, key: array_grid(request, load(key)),
        tables or tuple(shapes),
        scalars,
        load,
        shapes,
        **others,
    )


def choose_table(request: Request, contents: Contents) -> str:
    """Return the name of the table that `request` asks for, which is empty if it has none."""
    name, tables, wanted = request.name, contents.tables, request.array
    if not tables:
        if wanted is not None:
            raise InputError(f"{name} holds one unnamed table. Leave out {argument('array')}.")
        return ""
    choices = listing(map(quote, tables), 12)
    if wanted is None:
        if len(tables) > 1:
            raise InputError(f"{name} holds {choices}. Choose one with {argument('array')}.")
        refuse_stand_in(name, contents)
        return tables[0]
    if wanted in tables or wanted in contents.scalars:
        return wanted
    if wanted in contents.unread:
        raise InputError(
            f"{name}: the {contents.unread[wanted]} {quote(wanted)} is not read. {_EXPORT}"
        )
    folded = str(wanted).strip().casefold()
    alike = [key for key in tables if key.strip().casefold() == folded]
    alike = alike or [key for key in tables if key in contents.groups.get(wanted, ())]
    alike = alike or [key for key in tables if key.endswith(f".{wanted}")]
    if len(alike) != 1:
        problem = "several parts in" if len(alike) > 1 else "no table"
        choices = listing(map(quote, alike or tables), 12)
        raise InputError(f"{name} has {problem} {quote(str(wanted))}. Choose from {choices}.")
    return alike[0]


def refuse_stand_in(name: str, contents: Contents) -> None:
    """Refuse to take mere vectors, such as labels, where the data may be what cannot be read."""
    data = {key: kind for key, kind in contents.unread.items() if kind in _MAY_BE_DATA}
    shapes = [contents.shapes[key] for key in contents.tables] if data else []
    if data and all(math.prod(shape) == max(shape, default=1) for shape in shapes):
        raise InputError(
            f"{name}: {listing(_kinds(data))} cannot be read, which leaves only "
            f"{listing(map(quote, contents.tables))}. {_EXPORT} If what is left is the data, name "
            f"it with {argument('array')}."
        )


def _kinds(variables: Mapping[str, str]) -> list[str]:
    return [f"the {kind[:30]} {quote(key)}" for key, kind in variables.items()]
