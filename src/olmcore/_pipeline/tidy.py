"""Picking rows of tidy tables, for figures and claims."""

import pandas as pd

RUN = ["experiment", "n_hidden", "seed"]


def of_experiments(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Return the rows of these experiments, in order of size, seed and epoch."""
    rows = table[table["experiment"].isin(names)]
    return rows.sort_values(["n_hidden", "seed", "epoch"], kind="stable")


def first_seed(table: pd.DataFrame) -> pd.DataFrame:
    """Keep one run of each experiment and size: that of the lowest seed, whatever its results."""
    return table[table["seed"] == table.groupby(RUN[:2])["seed"].transform("min")]


def last_snapshot(table: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows from the end of each run."""
    return table[table["epoch"] == table.groupby(RUN)["epoch"].transform("max")]


def by_size(table: pd.DataFrame, size: str = "n_hidden") -> dict[int, pd.DataFrame]:
    """Split the rows by the column `size`, smallest first."""
    return {int(n): table[table[size] == n] for n in sorted(table[size].unique())}


def size_or_largest(table: pd.DataFrame, wanted: int) -> int:
    """Return `wanted` if the table has that many hidden units, or else its largest size."""
    sizes = by_size(table)
    return wanted if wanted in sizes else max(sizes)


def share_of_bound(samples: pd.DataFrame, prefix: str = "") -> "pd.Series[float]":
    """Return H[k] over its bound, or NaN where the bound is zero; `prefix` "null_" for the null."""
    bound = samples[f"{prefix}max_relevance"]
    return samples[f"{prefix}relevance"] / bound.where(bound > 1e-9)
