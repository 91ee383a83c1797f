"""A fit that needs no ln Z: that of the pseudo-likelihood, sum_i ln p(s_i | the others)."""

import numpy as np
from numpy.typing import NDArray

from olmcore._native.threads import ordered_map
from olmcore.ising._model import Array
from olmcore.ising._pairwise.problem import Problem
from olmcore.ising._pairwise.sample import Sample
from olmcore.ising._pairwise.terms import Terms

Singles = NDArray[np.float32]

_ROWS_PER_TASK = 1024
# No coupling moves further in one step.
_MAX_MOVE = 0.5
# A climb ends once a step gains under this share of what fitting noise gains.
_SETTLED = 1e-3


class Metric:
    """Turns a gradient into Newton's step for a Gaussian with the data's covariance.

    Without it, the few collective modes of correlated units would force tiny steps on all others.
    """

    def __init__(self, problem: Problem, l2: float, l2_fields: float) -> None:
        terms, moments, n = problem.terms, problem.observed.moments, problem.terms.n_spins
        means, self._terms = moments[:n], terms
        self._centre = means if terms.fields else np.full(n, -terms.tie)
        crossed = np.outer(means - self._centre / 2, self._centre)
        covariance = terms.matrix(moments) + np.eye(n) - crossed - crossed.T
        # The floor keeps one chance coincidence of two rare units from throwing their coupling.
        floor = 0.05 * covariance.diagonal() + 0.02
        precision = np.linalg.inv(covariance + np.diag(floor + np.sqrt(l2)))
        self._precision = precision.astype(np.float32)
        self._diagonal = np.linalg.inv(precision**2).astype(np.float32)
        # A penalty on the couplings alone must not slow the fields.
        loose = np.sqrt(l2_fields) + min(np.sqrt(l2), 1) * covariance.diagonal()
        self._of_fields = np.linalg.inv(covariance + np.diag(floor + loose))

    def __call__(self, gradient: Array) -> Array:
        """Return the step, over the free parameters."""
        terms, precision = self._terms, self._precision
        singles = gradient[: terms.n_spins] * terms.fields
        crossed = np.outer(singles, self._centre)
        half = precision @ (terms.matrix(gradient) - crossed - crossed.T).astype(np.float32)
        # A spin has no coupling to itself, which fixes what the gradient's diagonal must be.
        half -= precision * (self._diagonal @ (half * precision).sum(axis=1))
        pairs = half @ precision
        step = terms.vector(self._of_fields @ singles - pairs @ self._centre, pairs)
        return step[-terms.size :]


class PseudoLikelihood:
    """That of some rows, with one symmetric J for all spins."""

    def __init__(self, sample: Sample, terms: Terms, threads: int) -> None:
        self._terms, self._threads, self._size = terms, threads, sample.size
        self._parts = [
            _Part(sample.spins[k:][:_ROWS_PER_TASK], sample.shares[k:][:_ROWS_PER_TASK])
            for k in range(0, len(sample.shares), _ROWS_PER_TASK)
        ]

    def mean(self, parameters: Array) -> float:
        """Return its mean over the rows, in nats."""
        model = single(self._terms.model(parameters))
        return sum(ordered_map(lambda part: part.total(*model), self._parts, self._threads))

    def gradient(self, parameters: Array) -> Array:
        """Return the gradient of `mean`."""
        terms, model = self._terms, single(self._terms.model(parameters))
        slopes = ordered_map(lambda part: part.slopes(*model), self._parts, self._threads)
        total = sum(slopes, np.zeros(1, np.float32))
        return terms.free(terms.vector(total[-1], total[:-1] + total[:-1].T))

    def climb(
        self, problem: Problem, start: Array, l2: float, l2_fields: float, steps: int
    ) -> Array:
        """Climb by conjugate gradients, under penalties that mean what the likelihood's do."""
        terms, metric = self._terms, Metric(problem, l2, l2_fields)
        # A coupling is in the terms of both of its spins, so its penalty counts twice too.
        penalty = terms.penalty(2 * l2, l2_fields)
        parameters, direction, last_gradient, last_norm = start, np.zeros_like(start), start, np.inf
        for _ in range(steps):
            gradient = self.gradient(parameters) - penalty * parameters
            step = metric(gradient)
            if (norm := float(gradient @ step)) < 1e-10:
                break
            memory = float((gradient - last_gradient) @ step) / last_norm
            direction = step + max(memory, 0.0) * direction
            last_gradient, last_norm = gradient, norm
            model = single(terms.model(direction))
            bends = ordered_map(lambda part: part.curvature(*model), self._parts, self._threads)  # noqa: B023
            slope = float(gradient @ direction)
            length = slope / (sum(bends) + penalty @ direction**2)
            furthest = _MAX_MOVE / (np.abs(model[0]).max() + 1e-30)
            parameters = parameters + np.clip(length, 0, furthest) * direction
            if length * slope < _SETTLED * terms.size / self._size / (1 + l2):
                break
        return parameters


def single(model: tuple[Array, Array]) -> tuple[Singles, Singles]:
    """Return couplings and fields in single precision, which sampling error hides."""
    return model[0].astype(np.float32), model[1].astype(np.float32)


class _Part:
    """Some rows, and each spin's mean given the others where the slopes were last taken."""

    def __init__(self, spins: NDArray[np.int8], shares: Array) -> None:
        self._spins, self._shares = spins.astype(np.float32), shares.astype(np.float32)[:, None]
        self._means = np.zeros_like(self._spins)

    def total(self, couplings: Singles, fields: Singles) -> float:
        against = -2 * self._spins * (self._spins @ couplings + fields)
        losses = np.maximum(against, 0) + np.log(1 + np.exp(-np.abs(against)))
        return -float((losses * self._shares).sum(dtype=np.float64))

    def slopes(self, couplings: Singles, fields: Singles) -> Singles:
        """Return a row for the links from each spin, and a last one for the fields."""
        self._means = np.tanh(self._spins @ couplings + fields)
        errors = (self._spins - self._means) * self._shares
        return np.vstack([self._spins.T @ errors, errors.sum(axis=0)])

    def curvature(self, couplings: Singles, fields: Singles) -> float:
        change = self._spins @ couplings + fields
        return float((change**2 * (1 - self._means**2) * self._shares).sum())
