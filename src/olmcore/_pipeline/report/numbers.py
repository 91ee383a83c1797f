"""The numbers that stand for a run: each claim's value, and a summary of each table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from olmcore._engine.provenance import read_provenance
from olmcore._engine.tables import read_rows, read_tidy
from olmcore._pipeline.claim import Claim, Kind
from olmcore._storage.tables import write_csv

# Far above the rounding of another CPU path.
_EXACT_TOLERANCE = 1e-6
# The replica theory locates a transition to 1e-4 of alpha, and rounding can move it by that much.
_THEORY_TOLERANCE = 5e-4
_THEORY = ("imax.", "imax_curves.", "imax_transitions.", "imax_one_step_")
# No figure plots these, and one slow chain can move them by any amount.
_DIAGNOSTICS = ("r_hat", "effective_size", "round_trips")


@dataclass(frozen=True)
class Number:
    """A claim's value, named by its id, or a statistic, named like `rbm_spectra.relevance.mean`."""

    name: str
    kind: Kind
    value: float | None
    verdict: str | None = None


def exact_margin(value: float) -> float:
    """Return how far from `value` the same exact result may lie on another machine."""
    return _EXACT_TOLERANCE * max(1.0, abs(value))


def solver_margin(number: Number) -> float:
    """Return the wider margin of an exact number that an optimiser found, and otherwise 0."""
    is_solved = number.kind == "exact" and number.name.startswith(_THEORY)
    return _THEORY_TOLERANCE * max(1.0, abs(number.value or 0)) if is_solved else 0.0


def of_claims(claims: Iterable[Claim]) -> list[Number]:
    """Return the value and the verdict of each claim."""
    return [Number(claim.id, claim.kind, claim.computed, claim.verdict) for claim in claims]


def of_tables(tables: Iterable[Path]) -> list[Number]:
    """Summarise tables. One is `trained` if a seed went into it, or into what it was made from."""

    @cache
    def is_seeded(output: Path) -> bool:
        record = read_provenance(output)
        made = (s.file for s in record.inputs if s.file.is_relative_to("results"))
        return record.seed is not None or any(map(is_seeded, made))

    return [
        Number(name, "trained" if is_seeded(table) else "exact", value)
        for table in tables
        for name, value in statistics(table)
    ]


def statistics(table: Path) -> Iterator[tuple[str, float]]:
    """Yield a table's number of rows, and the mean and standard deviation of its finite columns."""
    rows = read_tidy(table)
    yield f"{table.stem}.rows", float(len(rows))
    for column, cells in rows.select_dtypes("number").items():
        values = cells.to_numpy(float)
        values = values[np.isfinite(values)]
        if values.size and column not in _DIAGNOSTICS:
            yield f"{table.stem}.{column}.mean", float(values.mean())
            yield f"{table.stem}.{column}.sd", float(values.std())


def write_numbers(path: Path, numbers: Iterable[Number]) -> None:
    """Write the statistics of tables, to few enough digits that rounding makes no diff."""
    rows = ({"name": n.name, "kind": n.kind, "value": f"{n.value:.9g}"} for n in numbers)
    write_csv(path, rows, ("name", "kind", "value"))


def read_numbers(path: Path) -> list[Number]:
    """Read what `write_numbers` wrote."""
    return [Number(row["name"], row["kind"], float(row["value"])) for row in read_rows(path)]
