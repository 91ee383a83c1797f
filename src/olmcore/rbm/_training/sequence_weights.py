"""Weights that keep a cluster of nearly equal sequences from counting many times."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import require_share
from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore.rbm._kernels import _potts
from olmcore.rbm._model.letters import learn_letters

# Letters compared in one call of the kernel: a fraction of a second.
_WORK_PER_TASK = 2**30


def sequence_weights(
    data: ArrayLike, identity: float = 0.8, *, threads: int | None = None
) -> NDArray[np.float64]:
    """Return for each row 1 over the number of rows that are like it, itself included.

    The weights add up to the effective number of sequences. The time grows as rows^2 x sites.

    Parameters
    ----------
    data : array_like
        Aligned sequences, or a table of categories with a row for each sample.
    identity : float
        Two rows are alike if they agree in at least this share of the columns. A gap counts as a
        letter.
    threads : int, optional
        All cores by default.

    Returns
    -------
    ndarray
        A weight in (0, 1] for each row.

    Examples
    --------
    >>> from olmcore.rbm import sequence_weights
    >>> sequence_weights(["ACDEF", "ACDEY", "KLMNP"], identity=0.8).tolist()
    [0.5, 0.5, 1.0]
    """
    share = require_share("identity", identity)
    codes = learn_letters(data)[0]
    n_rows, n_sites = codes.shape
    # 0.7 x 10 is a little over 7 in floating point.
    fewest = math.ceil(round(share * n_sites, 9))
    path, columns = cpu.path_index(), _potts.as_columns(codes)
    step = max(1, _WORK_PER_TASK // codes.size)

    def count(first: int) -> NDArray[np.int64]:
        last = min(first + step, n_rows)
        return _potts.count_neighbours(path, columns, n_rows, first, last, fewest)

    return 1 / np.concatenate(list(ordered_map(count, range(0, n_rows, step), threads)))
