"""The paper's rescaled entropies, and their limits at large n, for figures and claims."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from olmcore._engine.tables import read_tidy

FITTED_SIZES = 3


def read_rescaled(path: Path) -> pd.DataFrame:
    """Read a table, and add h_s = H[s] / (n ln 2) and h_E = H[E] / ln n (Eqs. 16, 17)."""
    table = read_tidy(path)
    return table.assign(
        h_s=table["resolution"] / (table["n_spins"] * math.log(2)),
        h_e=table["relevance"] / np.log(table["n_spins"]),
    )


def of_series(table: pd.DataFrame, series: str) -> pd.DataFrame:
    """Return the rows of one series."""
    return table[table["series"] == series]


def extrapolate(rows: pd.DataFrame) -> tuple[float, float]:
    """Fit H[E] = a ln n + b to the three largest sizes, and return a and b; NaN without two.

    Then h_E = a + b / ln n, and a is its limit.
    """
    largest = rows.nlargest(FITTED_SIZES, "n_spins")
    if len(largest) < 2:
        return math.nan, math.nan
    slope, intercept = np.polyfit(np.log(largest["n_spins"]), largest["relevance"], 1)
    return float(slope), float(intercept)


def local_slopes(rows: pd.DataFrame) -> "pd.Series[float]":
    """Return the slope of H[E] against ln n from each size to the next, whose limit is h_E's."""
    log_sizes = rows["n_spins"].map(math.log)
    return (rows["relevance"].diff() / log_sizes.diff()).iloc[1:]


def slope_error(rows: pd.DataFrame) -> float:
    """Return the standard error of `extrapolate`'s a, for independent means at each size."""
    largest = rows.nlargest(FITTED_SIZES, "n_spins")
    x = np.log(largest["n_spins"].to_numpy())
    x -= x.mean()
    return float(np.linalg.norm(x * largest["relevance_error"].to_numpy()) / (x @ x))
