"""The report of an analysis: its values with their units, and their forms as JSON, CSV and frame.

The values are a mapping of scalars, `Measured` numbers, lists, mappings, and tables, which are
lists of mappings. Beside an estimate `x` may stand `x_error`, and a range `x_lower` to `x_upper`.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from olmcore._errors import InputError
from olmcore._result import NATS, SCORE, Result, Unit, frame, nats_per
from olmcore._storage.atomic import StrPath, write_text
from olmcore._storage.tables import write_csv

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Measured:
    """A number with its unit."""

    value: float | None
    unit: Unit


def nats(value: float | None) -> Measured:
    """Return an entropy, an information or a log-probability that is no field of a result."""
    return Measured(value, NATS)


def score(value: float | None) -> Measured:
    """Return an estimate without a unit that is no field of a result."""
    return Measured(value, SCORE)


def entries(result: Result, *more: str, without: Sequence[str] = ()) -> dict[str, Any]:
    """Return the fields of a result that hold one number or word, and the attributes `more`."""
    return pick(result, *(name for name in (*result._scalars(), *more) if name not in without))


def pick(result: Result, *names: str) -> dict[str, Any]:
    """Return these attributes in their units, with the errors and ranges that the result has.

    A result among them becomes a mapping, and several become a table.
    """
    values: dict[str, Any] = {}
    for name in names:
        value, error = getattr(result, name), getattr(result, f"{name}_error", None)
        if isinstance(value, Result):
            values[name] = entries(value)
            if isinstance(error, Result):
                values[name] |= {f"{key}_error": each for key, each in entries(error).items()}
        elif isinstance(value, tuple) and value and isinstance(value[0], Result):
            values[name] = list(map(entries, value))
        else:
            for key in (name, f"{name}_error", f"{name}_lower", f"{name}_upper"):
                if hasattr(result, key):
                    value, unit = getattr(result, key), result._unit(key)
                    is_blank = isinstance(value, str) and not value
                    values[key] = Measured(value, unit) if unit else None if is_blank else value
    return values


def rows_of(result: Result, *names: str) -> list[dict[str, Any]]:
    """Return attributes that are arrays of one length as a table. One that is None stays empty."""
    columns = {name: getattr(result, name) for name in names}
    units = {name: result._unit(name) for name in names}
    return [
        {
            name: None if x is None else Measured(x[i], unit) if (unit := units[name]) else x[i]
            for name, x in columns.items()
        }
        for i in range(len(columns[names[0]]))
    ]


@dataclass(frozen=True, repr=False)
class Report:
    """What an analysis found. Printing it gives the command's table.

    Where it has not converged, every form of it gives ranges or nothing in place of estimates.

    Attributes
    ----------
    values : mapping
        The numbers as computed, in nats. `to_dict` gives those that can be trusted.
    summary : str
        The pattern of `sentence`, in which {name} stands for a value with its error and unit.
    draw : callable, optional
        Draws the result on the only Axes of a figure.
    files : mapping
        For each setting that names a file, its writer; or None if it cannot be trusted.
    hidden : sequence of str
        Patterns of the names that the table has no room for.
    shown : mapping, optional
        What the table gives in place of `values`, if that has another shape.
    unit : {"nats", "bits"}, optional
        The unit in which entropies are given.
    remarks : sequence of str
        What was read, and any warnings.

    Examples
    --------
    >>> import olmcore
    >>> report = olmcore.analyse("ising curve", family="star", spins=8, unit="bits")
    >>> report.converged, report.to_dict()["unit"], len(report.to_frame())
    (True, 'bits', 1)
    """

    values: Row
    summary: str = ""
    draw: "Callable[[Axes], object] | None" = None
    files: Mapping[str, Callable[[Path], object] | None] = field(default_factory=dict)
    hidden: Sequence[str] = ()
    shown: Row | None = None
    unit: str | None = None
    remarks: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"Report({self.sentence!r})"

    def __str__(self) -> str:
        from olmcore._analyses._render import as_text

        return as_text(trusted(self.shown or self.values), self.unit, self.hidden)

    @property
    def converged(self) -> bool:
        """Whether the result has converged; if it does not say, whether all of its rows have."""
        return not self._failed()

    @property
    def reason(self) -> str:
        """Why it has not converged, or nothing."""
        return " ".join(dict.fromkeys(row.get("reason") or "" for row in self._failed())).strip()

    @property
    def sentence(self) -> str:
        """The result in words."""
        from olmcore._analyses._render import as_sentence

        if not self.values.get("converged", True):
            return f"Not converged. {self.reason}"
        return as_sentence(self.summary, trusted({**self.values, **(self.shown or {})}), self.unit)

    def to_dict(self) -> dict[str, Any]:
        """Return what the command prints with --json."""
        return dict(
            plain(trusted(self.values), self.unit), **{"unit": self.unit} if self.unit else {}
        )

    def to_json(self) -> str:
        """Return `to_dict` as strict JSON."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each row of the result's first table, beside its other values."""
        return frame(flat_rows(self.to_dict()))

    def save(self, path: StrPath) -> None:
        """Write `to_frame` to a `path` that ends in .csv, and `to_json` to any other."""
        if Path(path).suffix.lower() == ".csv":
            write_csv(path, flat_rows(self.to_dict()))
        else:
            write_text(path, self.to_json())

    def plot(self, path: StrPath) -> None:
        """Draw the result in `path`, as .png, .pdf or .svg."""
        from olmcore.plots._style import plot_file

        if self.draw is None:
            raise InputError("This result has no plot.")
        with plot_file(path) as ax:
            self.draw(ax)

    def _failed(self) -> list[Row]:
        rows = [row for table in self.values.values() if is_table(table) for row in table]
        judged = [self.values] if "converged" in self.values else rows
        return [row for row in judged if not row.get("converged", True)]


def trusted(values: Row, converged: bool = True) -> dict[str, Any]:
    """Return `values` without the estimates that have not converged. Their ranges stay.

    An estimate has an error, or a unit that is not `known`. It follows the nearest verdict: `x`
    and `x_...` that of `x_converged`, and else `converged` of their mapping or of one around it.
    """
    converged = values.get("converged", converged)
    verdicts = [key.removesuffix("converged") for key in values if key.endswith("_converged")]
    kept: dict[str, Any] = {}
    for name, value in values.items():
        own = max(filter(f"{name}_".startswith, verdicts), key=len, default=None)
        holds = values[f"{own}converged"] if own else converged
        if isinstance(value, Mapping):
            value = trusted(value, holds)
        elif is_table(value):
            value = [trusted(row, holds) for row in value]
        elif not holds and not name.endswith(("_lower", "_upper")):
            if isinstance(value, Measured):
                value = value if value.unit.known else Measured(None, value.unit)
            elif name.endswith("_error") or f"{name}_error" in values:
                value = None
        kept[name] = value
    return kept


def plain(value: Any, unit: str | None = None) -> Any:
    """Return `value` in JSON's types, with entropies in `unit`. What is not finite becomes None."""
    if isinstance(value, Measured):
        scaled = value.unit.scales and value.value is not None
        value = value.value / nats_per(unit or "nats") if scaled else value.value  # type: ignore[operator]
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item, unit) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, unit) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def is_table(value: object) -> bool:
    """Whether a value is a list of rows."""
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], Mapping)


def scalars(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield what is not a table, with `peak: {coupling}` named `peak_coupling`."""
    for name, value in row.items():
        if isinstance(value, Mapping):
            yield from scalars(value, f"{prefix}{name}_")
        elif not is_table(value):
            yield prefix + name, value


def flat_rows(result: Row) -> list[Row]:
    """Return a line for each row of the first table, beside the other values."""
    rows: Sequence[Row] = next(filter(is_table, result.values()), [{}])
    return [
        {
            name: " ".join(map(str, value)) if isinstance(value, list) else value
            for name, value in (*scalars(result), *scalars(row))
        }
        for row in rows
    ]
