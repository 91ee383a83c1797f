"""How a command's result reaches the user: a table or JSON, and files."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from olmcore._storage.atomic import write_text
from olmcore._storage.tables import write_csv
from olmcore.cli._console import printable
from olmcore.measures._units import NATS_PER_UNIT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from rich.table import Table

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Nats:
    """An entropy, an information or a log-probability, which the reporter gives in its unit."""

    value: float | None


@dataclass(frozen=True)
class Quantity:
    """A value whose unit is fixed, whatever --unit says."""

    value: float
    unit: str


@dataclass(frozen=True)
class Score:
    """A number without a unit, printed to as many decimals as an entropy."""

    value: float | None


@dataclass(frozen=True)
class Reporter:
    """What the options --json, --unit, -o and --plot ask for."""

    as_json: bool = False
    unit: str | None = None
    output: Path | None = None
    plot: Path | None = None

    def report(
        self,
        result: Row,
        *,
        shown: Row | None = None,
        draw: "Callable[[Axes], object] | None" = None,
        files: Mapping[Path | None, Callable[[Path], None]] | None = None,
    ) -> None:
        """Print `result`, and write the files that were asked for.

        Its values are scalars, `Nats`, `Quantity`, `Score`, mappings, lists of scalars, or tables,
        which are lists of rows. A CSV has a line for each row of the first table, beside the rest.
        `draw` serves --plot, and `files` maps the command's own output options to their writers.
        `shown` is printed instead of a result that is too wide for a terminal.
        """
        plain = self._plain({**result, "unit": self.unit} if self.unit else result)
        try:
            if self.output is not None and self.output.suffix.lower() == ".csv":
                write_csv(self.output, _csv_rows(plain))
            elif self.output is not None:
                write_text(self.output, _json(plain))
            for path, write in (files or {}).items():
                if path is not None:
                    write(path)
            if self.plot is not None and draw is not None:
                from olmcore.plots._style import plot_file

                with plot_file(self.plot) as ax:
                    draw(ax)
        finally:
            # A file that cannot be written must not cost the user the result of a long run.
            try:
                if self.as_json:
                    sys.stdout.write(_json(plain))
                else:
                    self._print_tables(shown or result)
                sys.stdout.flush()
            except OSError as error:
                raise OSError(error.errno, error.strerror, "standard output") from error

    def _plain(self, value: Any) -> Any:
        """Return `value` in JSON's types and in the unit; what is not finite becomes None."""
        if isinstance(value, Nats):
            if value.value is None:
                return None
            return self._plain(value.value / NATS_PER_UNIT[self.unit or "nats"])
        if isinstance(value, Quantity | Score):
            value = value.value
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {key: self._plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(item) for item in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None
        return str(value) if isinstance(value, Path) else value

    def _print_tables(self, result: Row) -> None:
        from rich.console import Console
        from rich.table import Table

        summary = Table.grid(padding=(0, 2))
        for name, value in _scalars(result):
            if self._plain(value) is not None:
                summary.add_row(name, f"{self._cell(value)} {self._unit_of(value)}")
        tables = [summary] if summary.rows else []
        tables += [self._table(rows) for rows in result.values() if _is_table(rows)]

        # Rich would cut numbers short to fit a narrow terminal, which can wrap lines by itself.
        console = Console(markup=False, emoji=False, highlight=False, width=100_000)
        with console.capture() as capture:
            for index, table in enumerate(tables):
                if index:
                    console.print()
                console.print(table)
        text = "".join(f"{line.rstrip()}\n" for line in capture.get().splitlines())
        sys.stdout.write(text.encode(console.encoding, "backslashreplace").decode(console.encoding))

    def _table(self, rows: Sequence[Row]) -> "Table":
        from rich import box
        from rich.table import Table

        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        flat = [dict(_scalars(row)) for row in rows]
        names = list(dict.fromkeys(name for row in flat for name in row))
        for name in names:
            values = [row.get(name) for row in flat]
            unit = next((f" ({unit})" for unit in map(self._unit_of, values) if unit), "")
            is_text = any(isinstance(value, str | Path) and value != "..." for value in values)
            table.add_column(printable(name) + unit, justify="left" if is_text else "right")
        for row in flat:
            table.add_row(*(self._cell(row.get(name)) for name in names))
        return table

    def _unit_of(self, value: object) -> str:
        if isinstance(value, Nats):
            return self.unit or "nats"
        return value.unit if isinstance(value, Quantity) else ""

    def _cell(self, value: object) -> str:
        plain = self._plain(value)
        if isinstance(plain, list):
            return ", ".join(map(self._cell, plain))
        if plain is None:
            return "-"
        if isinstance(plain, bool):
            return "yes" if plain else "no"
        if isinstance(plain, float):
            return f"{plain:.6f}" if isinstance(value, Nats | Score) else f"{plain:.7g}"
        return printable(str(plain)).replace("\n", "\\n")


def _is_table(value: object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Mapping)


def _scalars(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield what is not a table, with `peak: {coupling}` named `peak_coupling`."""
    for name, value in row.items():
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{name}_")
        elif not _is_table(value):
            yield prefix + name, value


def _csv_rows(result: Row) -> Iterator[Row]:
    rows: Sequence[Row] = next(filter(_is_table, result.values()), [{}])
    for row in rows:
        yield {
            name: " ".join(map(str, value)) if isinstance(value, list) else value
            for name, value in (*_scalars(result), *_scalars(row))
        }


def _json(result: Row) -> str:
    return json.dumps(result, indent=2, allow_nan=False) + "\n"
