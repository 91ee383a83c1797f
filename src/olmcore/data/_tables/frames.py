"""Formats that declare their columns or their shape: ARFF, Parquet and MatrixMarket."""

import io
import re
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, argument
from olmcore.data._limits import require_size
from olmcore.data._source import EmptyTableError, parsing, require_library
from olmcore.data._tables.arrays import array_grid, densify
from olmcore.data._tables.cells import quote
from olmcore.data._tables.coding import as_ticks
from olmcore.data._tables.grid import EXACT_INTEGERS, MISSING, Grid, compact
from olmcore.data._tables.lexicon import Lexicon
from olmcore.data._tables.request import Request
from olmcore.data._tables.text import decode
from olmcore.measures._times import as_doubles

_ARFF_CELL = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[^,\s%][^,\t%]*""")
_ARFF_ATTRIBUTE = re.compile(r"""@attribute\s+('.*?(?<!\\)'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_ARFF_PLAIN = re.compile(r"[^\s%]*[^\s%,]")


def read_matrix_market(request: Request, source: IO[bytes]) -> Grid:
    """Read a dense or a sparse matrix."""
    import scipy.io

    name = request.name
    contents = decode(name, source, request.encoding)[0].lstrip().replace("\u00a0", " ").encode()
    with parsing(name, "MatrixMarket"):
        n_rows, width, n_entries, layout, *_ = scipy.io.mminfo(io.BytesIO(contents))
        require_size(name, max(n_rows * width, n_entries * (8 if layout == "array" else 16)))
        if not n_rows * width:
            raise EmptyTableError(f"{name} holds no rows of data. Save it again.")
        matrix = scipy.io.mmread(io.BytesIO(contents))
        grid = array_grid(request, matrix if layout == "array" else densify(name, matrix))
    grid.notes.insert(0, "a MatrixMarket matrix")
    return grid


def read_arff(request: Request, source: IO[bytes]) -> Grid:
    """Read Weka's dense or sparse rows. An attribute of one value, such as {t}, is a tick."""
    import arff

    lines = decode(request.name, source, request.encoding)[0].split("\n")
    unread = iter(lines)
    try:
        found = arff.load(map(_strict_arff, unread), return_type=arff.DENSE_GEN)
        names, rows = [key for key, _ in found["attributes"]], []
        chosen = request.choose(len(names), names)
        for row in found["data"]:
            rows.append(row)
            require_size(request.name, 8 * len(rows) * len(names))
    except arff.ArffException as error:
        if isinstance(error, arff.BadDataFormat) or "Error parsing" in error.message:
            problem = (
                "more cells than attributes, or fewer. If the last is the row's weight, give it an "
                "attribute of its own, and no braces."
            )
        else:
            cause = re.sub(r",? at line.*", "", str(error.message), flags=re.S)
            problem = f"this ARFF file cannot be read: {cause[:120]!r}. Correct the line."
        line = len(lines) - len(list(unread))
        raise InputError(f"{request.name}, line {line:,}: {problem}") from None
    kinds = [found["attributes"][j][1] for j in chosen]
    columns = [
        np.array([row[j] for row in rows], float if kind == "NUMERIC" else object)
        for j, kind in zip(chosen, kinds, strict=True)
    ]
    grid = _grid(request, "an ARFF", names, chosen, columns)
    ticks = [j for j, kind in enumerate(kinds) if isinstance(kind, list) and len(kind) == 1]
    return (grid.marks is not None and ticks and as_ticks(grid, ticks)) or grid


def _strict_arff(line: str) -> str:
    """Spell a line as the library wants it. Weka also allows tabs, bare spaces and comments."""

    def cells(text: str) -> str:
        found = [cell.rstrip() for cell in _ARFF_CELL.findall(text) if cell[0] != "%"]
        return ",".join(f'"{x}"' if " " in x and x[0] not in "'\"" else x for x in found)

    line = line.strip()
    if declared := _ARFF_ATTRIBUTE.fullmatch(line):
        key, kind = declared[1], declared[2].lower()
        if kind.startswith("{"):
            return f"@attribute {key} {{{cells(declared[2][1:].rpartition('}')[0])}}}"
        number = kind.startswith(("numeric", "real", "integer"))
        text = kind.startswith(("string", "date"))
        return f"@attribute {key} {'numeric' if number else 'string' if text else kind}"
    if line.lower().startswith("@relation"):
        return "@relation table"
    return line if line[:1] in "@{" or _ARFF_PLAIN.fullmatch(line) else cells(line)


def read_parquet(request: Request, source: IO[bytes]) -> Grid:
    """Read the chosen columns. The index that pandas saved names the rows."""
    name = request.name
    require_library(name, "a Parquet file", "pyarrow", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    with parsing(name, "Parquet"):
        metadata = pq.read_metadata(source)
        schema = metadata.schema.to_arrow_schema()
        names, n_rows = schema.names, metadata.num_rows
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [names.index(key) for key in index if key in names]
        chosen = request.choose(len(names), names, stored)
        require_size(name, 8 * n_rows * len(chosen))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        require_size(name, sum(group.total_byte_size for group in groups))
        for field in map(schema.field, chosen):
            if pa.types.is_nested(field.type):
                raise InputError(
                    f"{name}: the Parquet column {quote(field.name)} holds lists or records. Give "
                    f"each value a column of its own, or {argument('drop')} the column."
                )
        # As a dictionary, a long word that repeats takes its memory once.
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        file = pq.ParquetFile(source, metadata=metadata, read_dictionary=flat)
        wanted = [names[j] for j in dict.fromkeys([*chosen, *stored])]
        frame = file.read(wanted, use_threads=False).to_pandas(
            ignore_metadata=True, integer_object_nulls=True, use_threads=False
        )
    grid = _grid(request, "a Parquet", names, chosen, [frame[names[j]].to_numpy() for j in chosen])
    if stored:
        grid.row_names = tuple(
            map(", ".join, zip(*(map(str, frame[names[j]]) for j in stored), strict=True))
        )
        grid.notes += [] if set(stored) & set(chosen) else ["index column skipped"]
    elif index and isinstance(index[0], dict):
        count = range(*map(index[0].__getitem__, ("start", "stop", "step")))
        grid.row_names = tuple(map(str, count)) if len(count) == n_rows else None
    return grid


def _grid(
    request: Request,
    kind: str,
    names: Sequence[str],
    chosen: Sequence[int],
    columns: Sequence[NDArray[Any]],
) -> Grid:
    """Join columns of several types. Whatever a double cannot hold is read as its text."""
    if not columns or not len(columns[0]):
        raise EmptyTableError(f"{request.name} holds no rows of data. Save it again.")
    lexicon = Lexicon(".")
    numbers, marks = [], []
    for column in columns:
        exact = column.dtype.kind in "iu" and column.min().item() > -EXACT_INTEGERS
        if column.dtype.kind in "bf" or (exact and column.max().item() < EXACT_INTEGERS):
            values, gaps = column.view(np.uint8) if column.dtype == bool else compact(column), None
            if np.isnan(values).any():
                gaps = np.isnan(values) * np.uint8(MISSING)
        else:
            cells = ["" if cell is None or cell != cell else str(cell) for cell in column]
            values, gaps = lexicon.encode(cells, 0)
        numbers.append(values)
        marks.append(np.zeros(len(column), np.uint8) if gaps is None else gaps)
    if np.result_type(*{each.dtype for each in numbers}) == np.float64:
        numbers = [as_doubles(each) if each.dtype == np.float32 else each for each in numbers]
    grid = Grid(request.name, np.column_stack(numbers), chosen, notes=[f"{kind} table"])
    grid.marks = np.column_stack(marks) if any(each.any() for each in marks) else None
    grid.names = tuple(names[j] for j in chosen)
    grid.notes += request.account(len(names), names, chosen)
    lexicon.label(grid)
    return grid
