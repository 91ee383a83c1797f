"""Fitting the Gaussian machine, in closed form and by gradient ascent.

The best b is (1 - w w') times the data's mean. With it, and C the data's covariance,

    L(w) = [tr(w' C w) + ln det(1 - w'w)] / 2 + constant,      dL/dw = C w - w (1 - w'w)^-1.

A step follows the gradient times 1 - w'w. That keeps the maxima, and lowers the curvature at them
from the square of the largest eigenvalue to the eigenvalue itself, so steps can be much longer.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, OlmcoreWarning, require_integer, require_positive
from olmcore._montecarlo.numbering import numbering_columns
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress
from olmcore._result import Result
from olmcore.gaussian._machine import GaussianMachine, log_likelihood
from olmcore.gaussian._moments import Array, Moments

MAX_HIDDEN = 10_000
_FIRST_SINGULAR_VALUE = 0.05
_CONVERGED = 1e-3


class GaussianTrajectory(Result):
    """The machines that `fit_trajectory` kept as it learnt. A frame has a row for each.

    Attributes
    ----------
    steps : tuple of int
        The steps before each snapshot, from 0 to the last.
    snapshots : tuple of GaussianMachine
        The machines.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.gaussian import fit_trajectory
    >>> data = np.random.default_rng(0).normal(0, [3, 1], size=(1000, 2))
    >>> list(fit_trajectory(data, 1, steps=300).to_frame())
    ['step', 'resolution', 'information']
    """

    steps: tuple[int, ...]
    snapshots: tuple[GaussianMachine, ...]

    @property
    def final(self) -> GaussianMachine:
        """The machine after the last step."""
        return self.snapshots[-1]

    def __repr__(self) -> str:
        return f"GaussianTrajectory({len(self.snapshots):,} snapshots of {self.steps[-1]:,} steps)"

    def _table(self) -> Any:
        return [
            {"step": step, "resolution": machine.resolution, "information": machine.information}
            for step, machine in zip(self.steps, self.snapshots, strict=True)
        ]


def fit(data: ArrayLike, n_hidden: int) -> GaussianMachine:
    """Return the Gaussian machine of highest likelihood, which is known in closed form.

    Column k of w is the covariance's k-th eigenvector times sqrt(1 - 1/eigenvalue), or zero where
    the eigenvalue is 1 or less. So the result depends on the data's scale.

    Parameters
    ----------
    data : array_like
        Real numbers, with a row for each sample.
    n_hidden : int
        The number of hidden units.

    Returns
    -------
    GaussianMachine
        With a hidden unit along each of the directions in which the data vary most.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.gaussian import fit
    >>> data = np.random.default_rng(0).normal(0, [3, 1], size=(1000, 2))
    >>> abs(fit(data, 1).weights).round(1).tolist()
    [[0.9], [0.0]]
    """
    n_hidden = require_integer("n_hidden", n_hidden, 1, MAX_HIDDEN)
    return solve(_learnable(data), n_hidden)


def fit_trajectory(
    data: ArrayLike,
    n_hidden: int,
    *,
    steps: int = 2000,
    learning_rate: float = 0.05,
    snapshots: int = 30,
    seed: int = 0,
    progress: Progress | None = None,
) -> GaussianTrajectory:
    """Fit a Gaussian machine step by step, to watch it learn.

    It climbs the exact likelihood from small random weights, with b kept at its best. It warns if
    it ends more than 0.001 nats below the maximum, which `fit` gives at once.

    Parameters
    ----------
    data, n_hidden
        As for `fit`.
    steps : int
        The number of steps.
    learning_rate : float
        Their size, which is halved for good whenever a step would lower the likelihood.
    snapshots : int
        About this many machines are kept at log-spaced steps, besides the first and the last.
    seed : int
        Fixes the random numbers, so that a call can be repeated.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    GaussianTrajectory
        Those machines.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.gaussian import fit_trajectory
    >>> data = np.random.default_rng(0).normal(0, [3, 1], size=(1000, 2))
    >>> round(fit_trajectory(data, 1, steps=300).final.information, 1)  # ln 3
    1.1
    """
    n_hidden = require_integer("n_hidden", n_hidden, 1, MAX_HIDDEN)
    steps = require_integer("steps", steps, 1)
    learning_rate = require_positive("learning_rate", learning_rate)
    snapshots = require_integer("snapshots", snapshots, 0, 10_000)
    rng = stream(seed, "gaussian weights")
    moments = _learnable(data)
    trajectory = ascend(moments, n_hidden, steps, learning_rate, snapshots, rng, progress)
    best = log_likelihood(solve(moments, n_hidden), moments)
    if (shortfall := best - log_likelihood(trajectory.final, moments)) > _CONVERGED:
        warnings.warn(
            f"After {steps:,} steps the log-likelihood is {shortfall:.3g} nats below its maximum. "
            "Take more steps, or call fit for the maximum itself.",
            OlmcoreWarning,
            stacklevel=2,
        )
    return trajectory


def solve(moments: Moments, n_hidden: int) -> GaussianMachine:
    """Do as `fit` does, given the data's moments."""
    values, vectors = moments.components
    kept = min(n_hidden, len(values))
    weights = np.zeros((len(values), n_hidden))
    weights[:, :kept] = vectors[:, :kept] * np.sqrt(1 - 1 / values[:kept].clip(min=1))
    return _centred(weights, moments)


def ascend(
    moments: Moments,
    n_hidden: int,
    steps: int,
    rate: float,
    snapshots: int,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> GaussianTrajectory:
    """Do as `fit_trajectory` does, given the data's moments."""
    weights = rng.normal(size=(len(moments.mean), n_hidden))
    weights *= _FIRST_SINGULAR_VALUE / np.linalg.norm(weights, 2)
    value, gradient = objective(weights, moments.covariance)
    wanted = {steps, *np.geomspace(1, steps, snapshots).round().astype(int).tolist()}
    kept = {0: _centred(weights, moments)}
    for step in range(1, steps + 1):
        # The slack is for rounding, which at the maximum would otherwise halve the rate for ever.
        floor = value - 1e-13 * (1 + abs(value))
        direction = gradient - gradient @ (weights.T @ weights)
        while not (trial := objective(weights + rate * direction, moments.covariance))[0] >= floor:
            rate /= 2
        weights = weights + rate * direction
        value, gradient = trial
        if step in wanted:
            kept[step] = _centred(weights, moments)
        if progress:
            progress(step, steps)
    return GaussianTrajectory(tuple(kept), tuple(kept.values()))


def objective(weights: Array, covariance: Array) -> tuple[float, Array]:
    """Return L(w) without its constant, and its gradient. L is -inf past a singular value of 1."""
    if not np.abs(weights).max() < 1:
        return -np.inf, np.zeros_like(weights)
    squares, axes = np.linalg.eigh(weights.T @ weights)
    if squares[-1] >= 1:
        return -np.inf, np.zeros_like(weights)
    pull = covariance @ weights
    value = (np.vdot(weights, pull) + np.log1p(-squares).sum()) / 2
    return float(value), pull - weights @ ((axes / (1 - squares)) @ axes.T)


def _centred(weights: Array, moments: Moments) -> GaussianMachine:
    bias = moments.mean - weights @ (moments.mean @ weights)
    return GaussianMachine(weights, bias, names=moments.names)


def _learnable(data: ArrayLike) -> Moments:
    moments = Moments.of(data)
    found = numbering_columns(np.asarray(data), moments.names)
    if 0 < len(found) < len(moments.mean):
        raise InputError(f"Column {found[0] + 1} of the data only numbers the rows. Leave it out.")
    if (largest := moments.components[0][0]) <= 1:
        warnings.warn(
            f"The data's largest variance in any direction is {largest:.3g}. The machine learns "
            "only variances above 1, so its best weights are zero. Scale the data up.",
            OlmcoreWarning,
            stacklevel=3,
        )
    return moments
