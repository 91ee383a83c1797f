"""Comparing the classes' fits at equal resolution, for Figure 7 and its claims."""

import pandas as pd

DATASETS = {"ussc": "the Supreme Court's votes", "mnist9": "the 3 x 3 MNIST patch"}
# The class that the paper says wins.
FAVOURITE = "A"
# The accuracy asked of the search, in nats per sample. A smaller lead counts as a tie.
ACCURACY = 0.005


def by_class(fits: pd.DataFrame, column: str = "log_likelihood") -> pd.DataFrame:
    """Return a row for each resolution, ascending to J = 0, and a column for each class."""
    wide = fits.pivot_table(index="resolution", columns="model", values=column)
    return wide[list(fits["model"].unique())]
