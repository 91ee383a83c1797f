"""The Gaussian learning machine and what follows from its parameters (section 4.3)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import Labels, as_real, match_labels
from olmcore._errors import InputError, require_integer
from olmcore._native.seeds import stream
from olmcore._result import Result, numbered
from olmcore.gaussian._moments import Array, Moments

_LOG_2PI = math.log(2 * math.pi)


class GaussianMachine(Result, init=False):
    """A machine whose visible units x and hidden units s are real numbers.

    p(x, s) ~ exp(-(x - b)^2 / 2 - s^2 / 2 + x' w s), which is Eq. 35 of the relevance paper.
    Entropies are in nats. A frame has a row for each visible unit.

    Parameters
    ----------
    weights : array_like
        w, visible x hidden. Its singular values must be below 1.
    visible_bias : array_like
        b, a vector.
    names : sequence of str, optional
        Those of the visible units, by which a data frame's columns are matched to them.

    Examples
    --------
    >>> from olmcore.gaussian import GaussianMachine
    >>> GaussianMachine([[0.6], [0.0]], [0, 0])
    GaussianMachine(n_visible=2, n_hidden=1, information=0.22314)
    """

    weights: Array
    visible_bias: Array
    names: Labels

    _shown = ("n_visible", "n_hidden", "information")

    def __init__(
        self, weights: ArrayLike, visible_bias: ArrayLike, *, names: Sequence[str] | None = None
    ) -> None:
        object.__setattr__(self, "names", None if names is None else tuple(map(str, names)))
        object.__setattr__(self, "weights", as_real("weights", weights, 2))
        object.__setattr__(self, "visible_bias", as_real("visible_bias", visible_bias, 1))
        for name, entries in self._attributes("visible_bias", "names").items():
            if entries is not None and len(entries) != self.n_visible:
                raise InputError(
                    f"weights is {self.n_visible} x {self.n_hidden}, visible x hidden, but "
                    f"{name} has {len(entries)} entries."
                )
        if (largest := self.singular_values[0]) >= 1:
            raise InputError(
                f"The largest singular value of weights is {largest:g}. It must be below 1, or "
                "p(x, s) cannot be normalised."
            )

    @property
    def n_visible(self) -> int:
        """The number of visible units."""
        return self.weights.shape[0]

    @property
    def n_hidden(self) -> int:
        """The number of hidden units, n."""
        return self.weights.shape[1]

    @property
    def singular_values(self) -> Array:
        """Those of w, largest first."""
        return np.linalg.svd(self.weights, compute_uv=False).astype(np.float64)

    @property
    def information(self) -> float:
        """I(x; s) = -ln det(1 - w'w) / 2, Eq. 45."""
        return float((-np.log1p(-(self.singular_values**2))).sum() / 2)

    @property
    def resolution(self) -> float:
        """H[s] = I(x; s) + n ln(2 pi e) / 2, Eq. 41."""
        return self.information + self.n_hidden * (_LOG_2PI + 1) / 2

    def energy(self, states: ArrayLike) -> Array:
        """Return E = -ln p(s), Eq. 39, for each row of hidden `states`."""
        rows = as_real("states", states, 2)
        if rows.shape[1] != self.n_hidden:
            raise InputError(
                f"states has {rows.shape[1]} columns, but there are {self.n_hidden} hidden units."
            )
        centred = rows - self._hidden_mean()
        excess = np.einsum("ki,ki->k", centred @ self._precision(), centred) / 2
        return self.resolution - self.n_hidden / 2 + excess

    def sample_hidden(self, n_samples: int, *, seed: int = 0) -> Array:
        """Return `n_samples` independent draws from p(s), Eq. 37, a row each. `seed` fixes them."""
        shape = (require_integer("n_samples", n_samples, 1), self.n_hidden)
        root = np.linalg.inv(np.linalg.cholesky(self._precision()))
        return self._hidden_mean() + stream(seed, "gaussian states").normal(size=shape) @ root

    def log_likelihood(self, data: ArrayLike) -> float:
        """Return the mean of ln p(x), Eq. 36, over the rows of `data`."""
        return log_likelihood(self, Moments.of(data))

    def _precision(self) -> Array:
        return np.eye(self.n_hidden) - self.weights.T @ self.weights

    def _hidden_mean(self) -> Array:
        return np.asarray(np.linalg.solve(self._precision(), self.visible_bias @ self.weights))

    def _table(self) -> Any:
        return {"visible_bias": self.visible_bias, **numbered("weight", self.weights)}


def log_likelihood(machine: GaussianMachine, moments: Moments) -> float:
    """Return the mean of ln p(x), where p(x) is normal with precision 1 - w w'."""
    if len(moments.mean) != machine.n_visible:
        raise InputError(
            f"The data have {len(moments.mean)} columns, but the machine has "
            f"{machine.n_visible} visible units."
        )
    order = match_labels(moments.names, machine.names, "the data's columns") or slice(None)
    w, covariance = machine.weights, moments.covariance[order][:, order]
    miss = moments.mean[order] - machine.visible_bias - w @ machine._hidden_mean()
    spread = np.trace(covariance) - np.vdot(w, covariance @ w) + miss @ miss
    spread -= np.square(miss @ w).sum()
    return float(-machine.information - (spread + machine.n_visible * _LOG_2PI) / 2)
