"""The data's half of the gradient, where cells are missing."""

import numpy as np
import pytest

from olmcore.models import score_rows
from olmcore.rbm._training.incomplete import IncompleteRows
from olmcore.rbm._training.matrix import VisibleLayer

LAYERS = VisibleLayer((12,)), VisibleLayer((8, 3), (("0", "1", "2"),) * 7 + (("0", "1"),))


@pytest.mark.parametrize("layer", LAYERS, ids=["bits", "letters"])
@pytest.mark.parametrize("n_hidden", [2, 7, 18])
def test_the_gradient_is_that_of_the_known_cells_weight(layer, n_hidden):
    rng, n = np.random.default_rng(0), layer.shape[0]
    matrix = rng.normal(0, 0.5, (layer.present.size + 1, n_hidden + 1))
    matrix[-1, -1] = 0
    states, shares = rng.integers(layer.sizes, size=(n, n), dtype=np.uint8), rng.dirichlet([1] * n)
    missing = rng.permuted(np.tri(n, dtype=bool), axis=1)

    def weight(matrix):
        """The last row is all missing, so it has the weight Z."""
        rows = np.ma.masked_array(states, missing)
        return shares @ score_rows(layer.model(matrix), rows, threads=1).log_p

    rows = IncompleteRows(layer, states, missing, shares)
    whole = IncompleteRows(layer, states[-1:], missing[-1:], np.ones(1))
    (total, moments), (log_z, expected) = rows.moments(matrix, 1), whole.moments(matrix, 1)
    assert total - log_z == pytest.approx(weight(matrix), abs=1e-4)
    step = rng.normal(0, 1e-4, matrix.shape)
    slope = (weight(matrix + step) - weight(matrix - step)) / 2
    assert ((moments - expected) * step).sum() == pytest.approx(slope, rel=5e-3, abs=1e-7)
