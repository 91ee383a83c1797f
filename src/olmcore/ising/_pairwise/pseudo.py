"""A first fit that needs no ln Z: that of the pseudo-likelihood, sum_i ln p(s_i | the others)."""

import numpy as np
from numpy.typing import NDArray

from olmcore._native.threads import ordered_map
from olmcore.ising._model import Array
from olmcore.ising._pairwise.problem import Problem
from olmcore.ising._pairwise.terms import Terms

Singles = NDArray[np.float32]

# It is only a start, so these many rows and steps suffice.
_MAX_ROWS, _STEPS = 16_384, 40
_ROWS_PER_TASK = 2048
# No coupling moves further in one step.
_MAX_MOVE = 0.5


class Metric:
    """Turns a gradient into Newton's step for a Gaussian with the data's covariance.

    Without it, the few collective modes of correlated units would force tiny steps on all others.
    """

    def __init__(self, problem: Problem) -> None:
        terms, moments, n = problem.terms, problem.observed.moments, problem.terms.n_spins
        means, self._terms = moments[:n], terms
        self._centre = means if terms.fields else np.full(n, -terms.tie)
        crossed = np.outer(means - self._centre / 2, self._centre)
        covariance = terms.matrix(moments) + np.eye(n) - crossed - crossed.T
        # The floor keeps one chance coincidence of two rare units from throwing their coupling.
        floor = 0.05 * covariance.diagonal() + 0.02 + np.sqrt(problem.l2)
        self._precision = np.linalg.inv(covariance + np.diag(floor))
        self._diagonal = np.linalg.inv(self._precision**2)

    def __call__(self, gradient: Array) -> Array:
        """Return the step, over the free parameters."""
        terms, precision = self._terms, self._precision
        singles = gradient[: terms.n_spins] * terms.fields
        crossed = np.outer(singles, self._centre)
        half = precision @ (terms.matrix(gradient) - crossed - crossed.T)
        # A spin has no coupling to itself, which fixes what the gradient's diagonal must be.
        half -= precision * (self._diagonal @ (half * precision).sum(axis=1))
        pairs = half @ precision
        step = terms.vector(precision @ singles - pairs @ self._centre, pairs)
        return step[-terms.size :]


def fit_pseudo_likelihood(
    problem: Problem, metric: Metric, rng: np.random.Generator, threads: int
) -> Array:
    """Climb by conjugate gradients, with one symmetric J for all spins."""
    sample, terms, start = problem.sample, problem.terms, problem.independent()
    spins, shares = sample.spins, sample.shares
    if len(shares) > _MAX_ROWS:
        counts = rng.multinomial(_MAX_ROWS, shares)
        spins, shares = spins[counts > 0], counts[counts > 0] / _MAX_ROWS
    # One spin may be a linear function of the others in so few rows, which needs a penalty.
    l2 = max(problem.l2, 1 / min(sample.size, _MAX_ROWS))
    rows = [
        _Rows(spins[k:][:_ROWS_PER_TASK], shares[k:][:_ROWS_PER_TASK])
        for k in range(0, len(shares), _ROWS_PER_TASK)
    ]

    parameters, direction, last_gradient, last_norm = start, np.zeros_like(start), start, np.inf
    for _ in range(_STEPS):
        model = single(terms.model(parameters))
        slopes = ordered_map(lambda part: part.gradient(terms, *model), rows, threads)  # noqa: B023
        # A coupling is in the terms of both of its spins, so its penalty counts twice too.
        gradient = terms.free(sum(slopes, np.zeros(1))) - 2 * l2 * parameters
        step = metric(gradient)
        if (norm := float(gradient @ step)) < 1e-10:
            break
        memory = float((gradient - last_gradient) @ step) / last_norm
        direction = step + max(memory, 0.0) * direction
        last_gradient, last_norm = gradient, norm
        model = single(terms.model(direction))
        bends = ordered_map(lambda part: part.curvature(*model), rows, threads)  # noqa: B023
        length = gradient @ direction / (sum(bends) + 2 * l2 * direction @ direction)
        parameters = (
            parameters
            + np.clip(length, 0, _MAX_MOVE / (np.abs(model[0]).max() + 1e-30)) * direction
        )
    return parameters


def single(model: tuple[Array, Array]) -> tuple[Singles, Singles]:
    """Return couplings and fields in single precision, which sampling error hides."""
    return model[0].astype(np.float32), model[1].astype(np.float32)


class _Rows:
    """Some rows, and each spin's mean given the others under the last model."""

    def __init__(self, spins: NDArray[np.int8], shares: Array) -> None:
        self._spins, self._shares = spins.astype(np.float32), shares.astype(np.float32)[:, None]
        self._means = np.zeros_like(self._spins)

    def gradient(self, terms: Terms, couplings: Singles, fields: Singles) -> Array:
        self._means = np.tanh(self._spins @ couplings + fields)
        errors = (self._spins - self._means) * self._shares
        pairs = errors.T @ self._spins
        return terms.vector(errors.sum(axis=0), pairs + pairs.T)

    def curvature(self, couplings: Singles, fields: Singles) -> float:
        change = self._spins @ couplings + fields
        return float((change**2 * (1 - self._means**2) * self._shares).sum())
