"""What either method is asked to maximise, and what it gives back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import OlmcoreWarning
from olmcore._native.seeds import stream
from olmcore.ising._model import Array
from olmcore.ising._pairwise.sample import Sample, UnboundedFitError, unbounded_cause
from olmcore.ising._pairwise.terms import Predictions, Terms

_MAX_TRIPLETS = 1200


class Solution(NamedTuple):
    """The free parameters, what their model predicts, and why they are not the optimum, if so.

    `log_z` is known only if it is exact. `noise` is the misfit that sampling alone would give.
    """

    parameters: Array
    predictions: Predictions
    reason: str
    log_z: float | None = None
    noise: float = 0.0


@dataclass(frozen=True, eq=False)
class Problem:
    """To maximise the mean log-likelihood of `sample`, less (l2 |J|^2 + l2_fields |h|^2) / 2."""

    sample: Sample
    terms: Terms
    l2: float
    l2_fields: float
    labels: Sequence[str]

    @cached_property
    def penalty(self) -> Array:
        """That on each free parameter."""
        return self.terms.penalty(self.l2, self.l2_fields)

    @cached_property
    def triplets(self) -> NDArray[np.intp]:
        """Every triplet of a few spins, and else a fixed random choice of them."""
        n, rng = self.terms.n_spins, stream(0, "triplets")
        if n * (n - 1) * (n - 2) <= 6 * _MAX_TRIPLETS:
            return np.array(list(combinations(range(n), 3)), np.intp).reshape(-1, 3)
        drawn = [np.sort(rng.choice(n, 3, replace=False)) for _ in range(_MAX_TRIPLETS)]
        return np.unique(drawn, axis=0)

    @cached_property
    def observed(self) -> Predictions:
        """What the data give."""
        return self.sample.measure(self.terms, self.triplets)

    @cached_property
    def target(self) -> Array:
        """The data's mean of the statistic that each free parameter multiplies."""
        return self.terms.free(self.observed.moments)

    @cached_property
    def sampling_error(self) -> Array:
        """The standard error of each of `target`, which is at least what one row would change."""
        size = self.sample.size
        return np.sqrt(np.maximum(self.terms.variance(self.observed.moments), 4 / size) / size)

    def independent(self) -> Array:
        """Return the parameters of independent units, kept finite, as a start."""
        start, n = np.zeros(self.terms.size), self.terms.n_spins
        if self.terms.fields:
            start[:n] = np.arctanh(self.target[:n] * 0.999)
        return start

    def gradient(self, parameters: Array, moments: Array) -> Array:
        """Return the gradient at `parameters`, whose model has these `moments`."""
        return self.target - self.terms.free(moments) - self.penalty * parameters

    def misfit(self, gaps: Array) -> float:
        """Return the root mean square of `gaps`, in units of the sampling error."""
        return float(np.sqrt(np.mean((gaps / self.sampling_error) ** 2)))

    def require_finite_optimum(self) -> None:
        """Refuse data that plainly need an infinite parameter; with a penalty, only warn."""
        if cause := unbounded_cause(self.sample, self.terms, self.labels):
            is_constant = np.abs(self.observed.moments[: self.terms.n_spins]) > 1 - 1e-12
            if not self.l2 or (self.terms.fields and not self.l2_fields and is_constant.any()):
                raise self.unbounded(cause)
            message = f"{cause}, so only the penalty keeps the fit finite there."
            warnings.warn(message, OlmcoreWarning, stacklevel=3)

    def unbounded(self, cause: str) -> UnboundedFitError:
        """Return the error, with the penalty that is a prior of width 1 on each parameter."""
        return UnboundedFitError(cause, 1 / self.sample.size)
