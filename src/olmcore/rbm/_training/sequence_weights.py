"""Weights that keep a cluster of nearly equal sequences from counting many times."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import require_share
from olmcore._montecarlo.relatives import count_relatives
from olmcore.rbm._model.letters import learn_letters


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
    return 1 / count_relatives(learn_letters(data)[0], share, threads)
