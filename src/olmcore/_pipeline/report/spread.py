"""Measure the spread over seeds: `python -m olmcore._pipeline.report.spread RESULTS...`."""

import csv
import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from statistics import median, stdev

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
    """How a trained number varies over `n_seeds` runs, the published one among them.

    `log_sd` is the standard deviation of its logarithm, if it is always positive. `step` is 1 for a
    claim that counts something. A number that never varied has `borrowed` its `sd`.
    """

    name: str
    published: float
    n_seeds: int
    lowest: float
    highest: float
    sd: float
    log_sd: float
    step: float
    borrowed: bool = False


def measure(published: Sequence[Number], runs: Sequence[Mapping[str, float]]) -> list[Spread]:
    """Return the spread of each trained number that at least `MIN_SEEDS` runs have.

    A few equal values do not show that a number is fixed: a share or a rank may move on the next
    run. So it takes the median relative spread of its table's numbers, or of the claims, that vary.
    """
    groups: dict[str, list[Spread]] = defaultdict(list)
    for number in published:
        if number.kind == "exact" or number.value is None:
            continue
        values = [number.value, *(run[number.name] for run in runs if number.name in run)]
        if len(values) >= MIN_SEEDS and all(map(math.isfinite, values)):
            group = "" if number.verdict else number.name.partition(".")[0]
            groups[group].append(_spread(number.name, values, is_claim=bool(number.verdict)))

    spreads = []
    for members in groups.values():
        shares = [s.sd / max(-s.lowest, s.highest) for s in members if _varies(s)]
        for spread in members:
            sd = median(shares or [0.0]) * abs(spread.published)
            keeps_own = _varies(spread) or spread.step
            spreads.append(spread if keeps_own else replace(spread, sd=sd, borrowed=True))
    return spreads


def _spread(name: str, values: list[float], *, is_claim: bool) -> Spread:
    log_sd = stdev(map(math.log, values)) if min(values) > 0 else 0.0
    step = float(is_claim and all(float(value).is_integer() for value in values))
    return Spread(
        name, values[0], len(values), min(values), max(values), stdev(values), log_sd, step
    )


def _varies(spread: Spread) -> bool:
    return spread.highest - spread.lowest > 1e-8 * max(-spread.lowest, spread.highest)


def write_spreads(path: Path, spreads: Sequence[Spread]) -> None:
    """Write a row for each number."""
    rows = (
        {key: f"{v:.9g}" if isinstance(v, float) else v for key, v in asdict(spread).items()}
        for spread in spreads
    )
    write_csv(path, rows, [field.name for field in fields(Spread)])


def read_spreads(path: Path) -> dict[str, Spread]:
    """Read what `write_spreads` wrote, by name."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    spreads = {}
    for row in rows:
        name, n_seeds, borrowed = row.pop("name"), row.pop("n_seeds"), row.pop("borrowed")
        sizes = {key: float(cell) for key, cell in row.items()}
        spreads[name] = Spread(name, n_seeds=int(n_seeds), borrowed=borrowed == "True", **sizes)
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
    if unmeasured := trained - {spread.name for spread in spreads}:
        lines.append(f"Too few runs have: {', '.join(sorted(unmeasured))}.")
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
