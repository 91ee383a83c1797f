"""How well a machine fits its training rows and its held-out rows, as it learns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._result import KnownNatsArray, Result


class LearningCurve(Result):
    """Scores at up to 20 moments of training, in nats per row.

    The training scores and the pseudo-likelihood take at most 5,000 rows, always the same ones.

    A frame has a row for each moment.

    Attributes
    ----------
    epoch : ndarray
        Passes over the data so far.
    log_likelihood, held_out_log_likelihood : ndarray
        The mean of ln p(x). NaN where ln Z would take more than a moment to sum.
    gap : ndarray
        The first of those less the second. ln Z cancels, so it is known at any size. A gap that
        keeps growing means overfitting.
    held_out_pseudo_likelihood : ndarray
        The sum over units j of ln p(x_j | the other units), estimated from one unit in each row.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBM
    >>> rng = np.random.default_rng(0)
    >>> rows = (rng.random((600, 1)) < 0.5) ^ (rng.random((600, 6)) < 0.1)
    >>> machine = RBM(2, method="pcd", learning_rate=0.05).fit(rows[:500], held_out=rows[500:])
    >>> curve = machine.trajectory_.learning_curve
    >>> bool(curve.held_out_log_likelihood[-1] > curve.held_out_log_likelihood[0])
    True
    """

    epoch: NDArray[np.float64]
    log_likelihood: KnownNatsArray
    held_out_log_likelihood: KnownNatsArray
    gap: KnownNatsArray
    held_out_pseudo_likelihood: KnownNatsArray

    def __repr__(self) -> str:
        return f"LearningCurve({len(self.epoch)} moments, final gap {self.gap[-1]:.3g} nats)"

    def _table(self) -> Any:
        return vars(self)
