"""The variables that MATLAB and Octave save."""

import math
import re
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, listing
from olmcore._storage.matlab import STRUCT, mat_variables
from olmcore.data._limits import require_size
from olmcore.data._tables.arrays import densify
from olmcore.data._tables.cells import quote
from olmcore.data._tables.contents import Contents, named_arrays
from olmcore.data._tables.text import decode

OCTAVE_EXPORT = "In Octave, load it and save it again with save -v7."

_OCTAVE_VARIABLE = re.compile(r"^# name: (.*)\n# type: (.*)\n(# ndims)?(?:#.*\n)*([^#]*)", re.M)
_OCTAVE_PLAIN = ("matrix", "float matrix", "scalar", "float scalar", "bool")


def open_mat(name: str, source: IO[bytes]) -> Contents:
    """List a .mat file's real matrices, those within structs and cell arrays included."""
    variables = mat_variables(source, partial(require_size, name))

    def load(key: str) -> NDArray[Any]:
        loader = variables[key].load
        assert loader is not None
        value = loader()
        return value if isinstance(value, np.ndarray) else densify(name, value)

    groups = {key: each.members for key, each in variables.items() if each.members}
    shapes = {key: each.shape for key, each in variables.items() if each.load}
    unread: dict[str, str] = {}
    within: set[str] = set()
    for key, each in variables.items():
        holds_table = any(m in groups or math.prod(shapes.get(m, (1,))) > 1 for m in each.members)
        if key in within or not (
            each.load or holds_table or (each.members and each.kind == STRUCT)
        ):
            if key not in within:
                unread[key] = each.kind
            within.update(each.members)
    contents = named_arrays(
        name,
        {key: shape for key, shape in shapes.items() if key not in within},
        load,
        groups=groups,
        unread=unread,
    )
    # An empty field or cell is no table to choose, though it may be a neuron that never fired.
    members = {member for group in groups.values() for member in group}
    empty = {key for key in contents.tables if key in members and 0 in shapes[key]}
    tables = tuple(key for key in contents.tables if key not in empty)
    return replace(contents, tables=tables or contents.tables, shapes=shapes)


def open_octave(name: str, source: IO[bytes]) -> Contents:
    """List the variables of Octave's text format, if each is written as a plain table."""
    found = list(_OCTAVE_VARIABLE.finditer(decode(name, source)[0]))
    if odd := [
        f"the {m[2][:30]} {quote(m[1])}" for m in found if m[3] or m[2] not in _OCTAVE_PLAIN
    ]:
        raise InputError(f"{name} is Octave text with {listing(odd)}. {OCTAVE_EXPORT}")
    cells = {match[1]: match[4].replace("NA", "NaN").strip().splitlines() for match in found}
    arrays = {key: np.loadtxt(x, ndmin=2) if x else np.empty((0, 0)) for key, x in cells.items()}
    return named_arrays(name, {key: x.shape for key, x in arrays.items()}, arrays.__getitem__)
