"""Measure the spread over seeds: `python -m olmcore._pipeline.report.spread RESULTS...`."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from statistics import stdev

from olmcore._engine.tables import read_rows
from olmcore._errors import InputError
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.report.numbers import (
    Number,
    exact_margin,
    of_claims,
    read_numbers,
    statistics,
)
from olmcore._storage.bundle import bundle_root
from olmcore._storage.tables import write_csv

MIN_SEEDS = 3


@dataclass(frozen=True)
class Spread:
    """How a trained number varies over `n_seeds` runs, the published one among them."""

    name: str
    n_seeds: int
    lowest: float
    highest: float
    sd: float


def measure(published: Sequence[Number], runs: Sequence[Mapping[str, float]]) -> list[Spread]:
    """Return the spread of each trained number that at least `MIN_SEEDS` runs show to vary."""
    spreads = []
    for number in published:
        if number.kind == "exact" or number.value is None:
            continue
        values = [number.value, *(run[number.name] for run in runs if number.name in run)]
        is_measured = len(values) >= MIN_SEEDS and all(map(math.isfinite, values))
        if is_measured and max(values) - min(values) > exact_margin(number.value):
            spreads.append(
                Spread(number.name, len(values), min(values), max(values), stdev(values))
            )
    return spreads


def write_spreads(path: Path, spreads: Sequence[Spread]) -> None:
    """Write a row for each number."""
    rows = (
        {key: f"{v:.9g}" if isinstance(v, float) else v for key, v in asdict(spread).items()}
        for spread in spreads
    )
    write_csv(path, rows, [field.name for field in fields(Spread)])


def read_spreads(path: Path) -> dict[str, Spread]:
    """Read what `write_spreads` wrote, by name."""
    spreads = {}
    for row in read_rows(path):
        name, n_seeds = row.pop("name"), row.pop("n_seeds")
        sizes = {key: float(cell) for key, cell in row.items()}
        spreads[name] = Spread(name, n_seeds=int(n_seeds), **sizes)
    return spreads


def _values_of(results: Path) -> dict[str, float]:
    claims = of_claims(read_claims(sorted(results.glob("claims/*.csv"))))
    values = {claim.name: claim.value for claim in claims if claim.value is not None}
    for table in sorted(results.glob("tables/*.csv")):
        values.update(statistics(table))
    if not values:
        raise InputError(f"{results}: has no claims/*.csv or tables/*.csv. Name a run's results.")
    return values


def update(docs: Path, folders: Sequence[Path]) -> list[str]:
    """Write spread.csv in `docs` from these runs with other seeds, and return what to tell."""
    if len(folders) < MIN_SEEDS - 1:
        raise InputError(f"Name the results folders of at least {MIN_SEEDS - 1} other seeds.")
    published = of_claims(read_claims([docs / "claims.csv"])) + read_numbers(docs / "numbers.csv")
    values = {n.name: n.value for n in published if n.value is not None}
    trained = {n.name for n in published if n.kind == "trained"} & values.keys()
    runs = {"the docs": values}
    for folder in folders:
        run = _values_of(folder)
        for label, other in runs.items():
            if not _differing(other, run) & trained:
                raise InputError(f"{folder}: has the trained numbers of {label}. Use another seed.")
        runs[str(folder)] = run

    others = list(runs.values())[1:]
    spreads = measure(published, others)
    write_spreads(docs / "spread.csv", spreads)
    lines = [f"Wrote the spread of {len(spreads)} numbers to {docs / 'spread.csv'}."]
    if moved := set().union(*(_differing(values, run) for run in others)) - trained:
        lines.append(f"Exact, yet not the same in every run: {', '.join(sorted(moved))}.")
    return lines


def _differing(one: Mapping[str, float], other: Mapping[str, float]) -> set[str]:
    shared = one.keys() & other.keys()
    return {name for name in shared if abs(one[name] - other[name]) > exact_margin(one[name])}


if __name__ == "__main__":
    try:
        print("\n".join(update(bundle_root() / "docs", list(map(Path, sys.argv[1:])))))
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
