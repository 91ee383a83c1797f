"""Comparing machines that share their data, seed and resolution, and differ in the reward."""

import math
from typing import NamedTuple

import pandas as pd
from scipy.special import stdtrit

# Machines with the same values of these began as one machine.
KIN = ["dataset", "n_rows", "seed", "target_resolution"]
NAMES = {"digits": "digits", "flat": "flat features", "tree": "hierarchical features"}


class Effect(NamedTuple):
    """A mean over seeds, and half the width of its 95% interval."""

    mean: float
    margin: float

    @classmethod
    def of(cls, by_seed: "pd.Series[float]") -> "Effect":
        """Sum up a value for each seed."""
        error = by_seed.std() / math.sqrt(len(by_seed))
        return cls(float(by_seed.mean()), float(stdtrit(len(by_seed) - 1, 0.975) * error))

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ± {self.margin:.3f}"


def with_rows(machines: pd.DataFrame, many: bool) -> pd.DataFrame:
    """Keep the machines that had the most training rows, or else the fewest."""
    return machines[machines["n_rows"] == machines["n_rows"].agg("max" if many else "min")]


def changes(machines: pd.DataFrame, column: str) -> "pd.Series[float]":
    """Return how far each machine's value lies above that of its kin without a reward."""
    plain = machines[column].where(machines["reward"] == 0)
    return machines[column] - plain.groupby([machines[key] for key in KIN]).transform("max")


def gain(machines: pd.DataFrame, column: str) -> Effect:
    """Return what the highest reward adds to `column`, averaged over the resolutions."""
    rewarded = machines["reward"] == machines["reward"].max()
    return Effect.of(changes(machines, column)[rewarded].groupby(machines["seed"]).mean())


def slope(machines: pd.DataFrame, column: str) -> Effect:
    """Return the least-squares slope of `column` against H[E], among kin."""
    x, y = (
        machines[name] - machines.groupby(KIN)[name].transform("mean")
        for name in ("relevance", column)
    )
    seeds = machines["seed"]
    return Effect.of((x * y).groupby(seeds).sum() / (x * x).groupby(seeds).sum())
