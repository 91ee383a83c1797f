import numpy as np
import pytest

from olmcore._engine.job import Job
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.imax_learning import claims as imax_learning
from olmcore._pipeline.imax_learning.mnist import halves
from olmcore._storage.tables import write_csv


@pytest.mark.parametrize(
    ("alphas", "value", "verdict"),
    [((2, 10, 15), 0.99, "reproduced"), ((2, 10, 15), 0.5, "differs"), ((3,), 0.99, "not run")],
)
def test_verdicts_follow_the_table(tmp_path, alphas, value, verdict):
    runs, claims = tmp_path / "runs.csv", tmp_path / "claims.csv"
    measured = {"overlap": value, "information": value * np.log(2), "held_out_information": 0}
    names = ("two_random", "two_kappa_05", "two_kappa_1", "three_diagonal")
    rows = [{"scenario": n, "alpha": a, "n_features": 9, **measured} for n in names for a in alphas]
    write_csv(runs, rows)
    halves, bits = tmp_path / "halves.csv", 3 * value * np.log(2)
    scores = {"softmax": bits, "cca_kmeans": 2 * np.log(2)}
    columns = [f"{name}_information" for name in ("held_out", "left_digit", "right_digit")]
    size = {"n_classes": 16 if len(alphas) > 1 else 4}
    write_csv(
        halves, [{"method": m, **size, **dict.fromkeys(columns, s)} for m, s in scores.items()]
    )
    inputs = {"runs": [runs], "scores": [halves], "methods": [halves]}
    imax_learning.run(Job("imax_learning.claims", inputs, {"claims": [claims]}))
    assert [claim.verdict for claim in read_claims([claims])] == [verdict] * 7


def test_each_pixel_lies_in_one_half():
    image = np.zeros((1, 28, 28), np.uint8)
    image[0, 2, 13], image[0, 5, 14] = 4, 8
    left, right = (half.reshape(14, 7) for half in halves(image))
    assert (left[1, 6], left.sum(), right[2, 0], right.sum()) == (1, 1, 2, 2)
