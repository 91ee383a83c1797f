"""The final machines of each way of training, with their gap under the ideal limit."""

import math

import numpy as np
import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.tidy import last_snapshot, of_experiments
from olmcore.measures._ideal import ideal_relevance


def ends(snapshots: pd.DataFrame) -> pd.DataFrame:
    """Return the last snapshot of each run, with its `gap`."""
    final = last_snapshot(snapshots)
    machines = zip(final["resolution"], final["n_hidden"], strict=True)
    ideal = [ideal_relevance(resolution, n * math.log(2)) for resolution, n in machines]
    return final.assign(gap=np.array(ideal) - np.log(final["delta"]) - final["relevance"])


def papers_ends(job: Job) -> pd.DataFrame:
    """Return `ends` of the machines of Figures 8 and 10."""
    cd = of_experiments(job.read_table("spectra"), "cd")
    pcd = of_experiments(job.read_table("plane"), "pcd")
    both = [cd[cd["delta"] == job.params["delta"]].assign(converged=True), pcd]
    return ends(pd.concat(both, ignore_index=True)).dropna(subset="gap")
