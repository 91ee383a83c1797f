"""The shape of a text table, from its first lines: title, header, width, index and bit strings."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from olmcore._errors import InputError, argument
from olmcore._sequences import are_sequences
from olmcore.data._source import EmptyTableError, HeaderError
from olmcore.data._tables.cells import (
    Kind,
    clean,
    count,
    is_name,
    kind,
    quote,
)
from olmcore.data._tables.empty_rows import may_have_empty_rows
from olmcore.data._tables.header import goes_on_with_header, is_header, is_sure_header, names_rows
from olmcore.data._tables.request import Request, as_list
from olmcore.data._tables.separator import declared_separator, find_separator
from olmcore.data._tables.strings import find_strings
from olmcore.data._tables.text import Row, hashed_values, is_remark, require_text, split_rows

_SAMPLE_LINES = 400
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_REALS = 2000
_MIN_SAMPLE_LINES = 40
_MAX_TITLE_ROWS = 30
_MAX_HEADER_ROWS = 4
_INDEX_NAMES = ("", "#", "Unnamed: 0")


@dataclass
class Layout:
    """How to read the rows. Columns count from 0, and lines from 1."""

    separator: str
    width: int
    start: int
    """The first line of data."""
    reference: int
    """A line that has the table's width."""
    unit: str
    """What messages call a line."""
    header: list[str] | None = None
    chosen: Sequence[int] = ()
    spare: Sequence[int] = ()
    """Columns left of the table, which must stay empty."""
    index: int | None = None
    """A first column that is left out, and that names the rows."""
    n_bits: int = 0
    """The length of the lines, if they are strings of bits or digits. `chosen` is among those."""
    digits: bool = False
    head: Sequence[Sequence[str]] = ()
    """The first rows of data, unless the table has a single column."""
    has_sites: bool = False
    has_empty_rows: bool = False
    """Whether a line of separators alone may be a sample."""
    hashed: Callable[[str], bool] = bool
    """Tells a first cell that begins with # and is a value from one that begins a comment."""
    notes: list[str] = field(default_factory=list)


def find_layout(request: Request, blocks: Iterator[tuple[int, list[str]]], unit: str) -> Layout:
    """Work out the layout from the first blocks of lines. `unit` is "line" or "row"."""
    lines = _sample(blocks)
    require_text(request.name, 1, "\n".join(lines))
    separator = request.separator
    if lines and (declared := declared_separator(lines[0])):
        separator, lines[0] = separator or declared, ""
    content = [line for line in lines if _has_content(line) or line.strip(",;|\t ") == '"']
    separator = separator or (find_separator(request, content) if content else "none")
    split = split_rows(request.name, 1, lines, separator)
    rows = [
        Row(row.line, cells, lines[row.line - 1].startswith('"'))
        for row in split
        if any(cells := list(map(clean, row.cells)))
    ]
    if not content or not rows:
        raise EmptyTableError(f"{request.name} holds no rows of data. Save it again.")
    width, reference = _width(rows)
    rows = [row for row in rows if not row.cells[0].startswith("#") or fits(row.cells, width)]

    n_titles = 0
    while n_titles < min(len(rows) - 1, _MAX_TITLE_ROWS) and _is_title(
        request, rows[n_titles:], width, separator
    ):
        n_titles += 1
    layout = Layout(separator, width, rows[n_titles].line, reference, unit)
    first, *below = rows[n_titles:]
    layout.hashed = hashed_values([row.cells[0] for row in below])
    below = [row for row in below if row.quoted or layout.hashed(row.cells[0])]
    # Only the first row may be a header that begins with #, and it may be a commented row too.
    if (
        below
        and first.cells[0].startswith("#")
        and not first.quoted
        and not layout.hashed(first.cells[0])
    ):
        bare = [first.cells[0][1:], *first.cells[1:width]]
        if request.header is False or is_header(bare, _cells(below, width)) is False:
            first, *below = below
            layout.start = first.line
    body = _take_header(request, layout, [first, *below], lines)
    if n_titles:
        layout.notes.append(f"{count(n_titles, 'title ' + unit)} skipped")
    _choose_columns(request, layout, body)
    layout.has_empty_rows = may_have_empty_rows(list(zip(*body, strict=False))[len(layout.spare) :])
    trailing = min(len(row.cells) for row in rows[n_titles:]) - width
    if n_empty := len(layout.spare) + max(trailing, 0):
        layout.notes.append(f"{count(n_empty, 'empty column')} skipped")
    return layout


def fits(cells: Sequence[str], width: int) -> bool:
    """Tell whether a row has `width` cells, give or take trailing separators."""
    return len(cells) >= width and not any(map(clean, cells[width:]))


def ragged(name: str, layout: Layout, row: Row) -> InputError:
    """Return the error for a row of the wrong width."""
    unit = layout.unit
    found = len(row.cells) if len(row.cells) < layout.width else _filled_width(row.cells)
    return InputError(
        f"{name}, {unit} {row.line:,}: {count(found, 'cell')}, where {unit} {layout.reference:,} "
        f"has {layout.width:,}. Correct the {unit}, put # before it if it is a remark, or give "
        f"{argument('separator')} if {layout.separator!r} is wrong."
    )


def _has_content(line: str) -> bool:
    return bool(clean(line).strip(',;|\t" ')) and not is_remark(line)


def _sample(blocks: Iterator[tuple[int, list[str]]]) -> list[str]:
    lines: list[str] = []
    n_lines = n_characters = n_quotes = n_points = 0
    for line in chain.from_iterable(block for _, block in blocks):
        lines.append(line)
        n_quotes += line.count('"')
        if _has_content(line):
            n_lines += 1
            n_characters += len(line)
            n_points += line.count(".")
        full = n_lines >= _SAMPLE_LINES or n_characters > _SAMPLE_CHARACTERS
        enough = n_lines >= _MIN_SAMPLE_LINES and (full or n_points > _SAMPLE_REALS)
        if enough and (n_quotes % 2 == 0 or n_lines > 10 * _SAMPLE_LINES):
            break
    return lines


def _filled_width(cells: Sequence[str]) -> int:
    return next((j for j in range(len(cells), 0, -1) if cells[j - 1].strip()), 0)


def _width(rows: Sequence[Row]) -> tuple[int, int]:
    """Return the commonest number of cells, less trailing separators, and a line that has it."""
    plain = [row for row in rows if not row.cells[0].startswith("#")] or rows
    overall = Counter(len(row.cells) for row in plain)
    lower = Counter(len(row.cells) for row in plain[len(plain) // 2 :])
    usual = max(lower, key=lambda length: (lower[length], overall[length], length))
    alike = [row for row in rows if len(row.cells) == usual]
    widest = max(alike, key=lambda row: _filled_width(row.cells))
    return _filled_width(widest.cells), widest.line


def _cells(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [row.cells[:width] for row in rows if fits(row.cells, width)]


def _lacks_index_name(rows: Sequence[Row], width: int) -> bool:
    """Recognise R's write.table, whose header has no cell above the row names."""
    first, body = rows[0], _cells(rows[1:], width)
    if len(first.cells) != width - 1 or len(body) < 2 or rows[1].line > first.line + 1:
        return False
    index = [cells[0] for cells in body]
    quoted = all(row.quoted for row in rows) and len(set(index)) == len(index)
    # R tells a row that was drawn again from its first copy by a suffix: 7, 7.1, 7.2.
    index = [cell for cell in index if "." not in cell or cell.rpartition(".")[0] not in index]
    if width == 2:
        counted = index[0] == "1" and names_rows(index, strict=True)
        named = (quoted or counted) and " " not in first.cells[0]
    else:
        named = quoted or (names_rows(index) and not any(cell[0] in "-0" for cell in index))
    return (
        named
        and all(first.cells)
        and not is_sure_header(body[0], body[1:])
        and is_header(first.cells, [cells[1:] for cells in body]) is True
    )


def _is_title(request: Request, rows: Sequence[Row], width: int, separator: str) -> bool:
    """Tell whether the first of the rows is text above the table, and not a damaged row of it."""
    first, below = rows[0], rows[1:]
    filled = [cell for cell in first.cells if cell]
    gap = below[0].line > first.line + 1
    if fits(first.cells, width):
        sparse = width > 1 and len(filled) == 1 and (width > 2 or bool(first.cells[0]))
        prose = separator == "space" or (width == 1 and " " in filled[0])
        apart = gap or sparse or prose or 2 * len(filled) <= width
        if apart and request.header is not False and _header_follows(below, width):
            return any(kind(cell) is Kind.WORD for cell in filled)
        return sparse and _is_foreign(filled, below, width)
    if request.header is not False and _lacks_index_name(rows, width):
        return False
    if _header_follows(below, width):
        return True
    if separator == "space":
        return _is_foreign(filled, below, width, most=True)
    return (gap or len(filled) == 1) and _is_foreign(filled, below, width)


def _header_follows(rows: Sequence[Row], width: int) -> bool:
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if fits(row.cells, width):
            if is_sure_header(row.cells[:width], _cells(rows[index + 1 :], width)):
                return True
            is_full = width > 2 and sum(map(bool, row.cells)) == width
            if is_full or (row.cells[0] and not is_name(row.cells[0])):
                return False
    return False


def _is_foreign(
    filled: Sequence[str], below: Sequence[Row], width: int, most: bool = False
) -> bool:
    """Tell whether cells hold text of a kind that the table does not."""
    body = _cells(below, width)
    known = {cell.casefold() for cells in body for cell in cells}
    foreign = [is_name(cell) and cell.casefold() not in known for cell in filled]
    # Where each row begins with a word, a lone word may be a row that lost its cells.
    if len(filled) == 1 and " " not in filled[0] and body and all(is_name(x[0]) for x in body):
        return foreign[0] and is_header(body[0], body[1:]) is not False
    return 2 * sum(foreign) > len(filled) if most else any(foreign)


def _take_header(
    request: Request, layout: Layout, rows: Sequence[Row], lines: Sequence[str]
) -> list[list[str]]:
    """Set the header and the first line of data, and return the sample's rows of data."""
    first, width, unit = rows[0], layout.width, layout.unit
    body = _cells(rows[1:], width)
    if request.header is not False and _lacks_index_name(rows, width):
        first = Row(first.line, ["", *first.cells])
        found: bool | None = True
    elif not fits(first.cells, width):
        raise ragged(request.name, layout, first)
    else:
        found = request.header if request.header is False else is_header(first.cells[:width], body)
    if found is None and request.separator == "letters" and body:
        found = len(first.cells[0]) != len(body[0][0])
    if found is False and request.header is not False:
        layout.header = _header_in_remark(request.name, layout, lines[: first.line - 1])
    if request.header and not layout.header:
        found = True
    if found is None:
        if len(rows) > 1 and not body:
            raise ragged(request.name, layout, rows[1])
        raise HeaderError(
            f"{request.name}, {unit} {first.line:,}: {quote(lines[first.line - 1])} may be a "
            f"header or a row of data. Give {argument('header', True)} or "
            f"{argument('header', False)}."
        )
    if not found:
        if request.header is None and not layout.header and first.cells == ["0", "1"][:width]:
            # pandas names columns so, but far more files simply begin with these values.
            layout.notes.append(f"the first {unit}, {', '.join(first.cells)}, taken as data")
        return [first.cells[:width], *body]
    if len(rows) == 1:
        raise EmptyTableError(f"{request.name} holds a header and no rows of data. Save it again.")
    layout.header = first.cells[:width]
    n_more = _count_more_headers(request, layout, rows[1:], lines)
    layout.start = rows[1 + n_more].line
    layout.notes += [f"{count(n_more, 'further header ' + unit)} skipped"] if n_more else []
    return body[n_more:]


def _count_more_headers(
    request: Request, layout: Layout, rows: Sequence[Row], lines: Sequence[str]
) -> int:
    """Count the rows of questions or units that surveys and instruments put below the names."""
    body = _cells(rows, layout.width)
    for number, row in enumerate(rows[: min(_MAX_HEADER_ROWS, len(rows) - 1)]):
        if '"ImportId"' in row.cells[0]:
            return number + 1  # The last of Qualtrics' three.
    for number, row in enumerate(rows[: min(_MAX_HEADER_ROWS, len(body) - 1)]):
        if not fits(row.cells, layout.width):
            return number
        if _lacks_only_its_index(layout, body[number], body[number + 1 :]):
            continue
        if (
            verdict := goes_on_with_header(body[number], body[number + 1 :], again=number > 0)
        ) is None:
            raise InputError(
                f"{request.name}, {layout.unit} {row.line:,}: {quote(lines[row.line - 1])} is "
                "unlike the rows below. If it goes on with the header, remove it. If it is a "
                "sample, move it down."
            )
        if not verdict:
            return number
    return max(min(_MAX_HEADER_ROWS, len(body) - 1), 0)


def _lacks_only_its_index(
    layout: Layout, row: Sequence[str], body: Sequence[Sequence[str]]
) -> bool:
    """Tell a further level of the columns' names, as pandas writes it."""
    is_blank = layout.header is not None and not layout.header[0] and not row[0]
    index = [cells[0] for cells in body if any(cells[1:]) and cells[0]]
    return (
        is_blank and all(row[1:]) and len(body) > 2 * (len(body) - len(index)) and names_rows(index)
    )


def _header_in_remark(name: str, layout: Layout, above: Sequence[str]) -> list[str] | None:
    """Return the names in a comment just above the data, where numpy.savetxt puts them."""
    if not above or not is_remark(above[-1]) or above[-1].count('"') % 2:
        return None
    row = next(split_rows(name, len(above), [above[-1].lstrip("#! ")], layout.separator))
    cells = [clean(cell) for cell in row.cells]
    named = len(cells) == layout.width and all(cells) and any(map(is_name, cells))
    return cells if named else None


def _choose_columns(request: Request, layout: Layout, body: Sequence[Sequence[str]]) -> None:
    header, last = layout.header, layout.width - 1
    rows = [*body, header] if header else body
    left = next((j for j in range(last) if any(cells[j] for cells in rows)), last)
    layout.spare, ignored = range(left), list(range(left))
    unnamed = header is not None and layout.width > left + 1 and header[left] in _INDEX_NAMES
    index = [cells[left] for cells in body]
    if unnamed and len(set(index)) == len(index):
        ignored.append(left)

    if layout.width == 1:
        column = [cells[0] for cells in body]
        lined = request.separator != "none" and are_sequences(column)
        by_name = header and header[0] in as_list(request.columns)
        if request.separator == "letters" or (lined and not by_name):
            layout.chosen, layout.has_sites = [0], True
            return
        layout.n_bits, layout.digits = find_strings(request, column, alone=True, named=bool(header))
        layout.notes += ["a column for each digit"] if layout.digits else []
        if layout.n_bits and header:
            layout.notes.append(f"the heading {quote(header[0])} skipped")
            layout.header = header = None
    else:
        layout.head = body
    layout.chosen = request.choose(layout.n_bits or layout.width, header, ignored)
    layout.notes += request.account(layout.n_bits or layout.width, header, layout.chosen)
    if layout.width > 1 and left not in layout.chosen and (left in ignored or names_rows(index)):
        layout.index = left
    if unnamed and left not in layout.chosen:
        layout.notes.append("index column skipped")
    elif unnamed and not request.columns:
        raise InputError(
            f"{request.name}: column {left + 1} has no name, like an index, but its values "
            f"repeat. Give {argument('drop', left + 1)} to leave it out, or "
            f"{argument('columns', str(left + 1) + '-')} to read it."
        )
