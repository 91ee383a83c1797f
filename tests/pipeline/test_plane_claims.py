import numpy as np
import pandas as pd

from olmcore._pipeline.plane.claims import judge

N = np.array([15, 30, 60, 120])


def verdicts(resolution, relevance, converged=True):
    plane = pd.DataFrame({"experiment": "pcd", "n_hidden": N, "seed": 0, "epoch": 1}).assign(
        resolution=resolution,
        relevance=relevance,
        ideal_relevance=np.log(N),
        null_relevance=np.log(N) - 0.5,
        converged=converged,
    )
    return {claim.verdict for claim in judge(plane)}


def test_an_ideal_machine_meets_every_claim_and_a_stalled_one_none():
    assert verdicts(0.4 * N, np.log(N)) == {"reproduced"}
    assert verdicts(np.log(N), [2, 2.1, 2, 2.05]) == {"differs"}
    assert verdicts(0.4 * N, np.log(N), converged=[True, True, True, False]) == {"not run"}
