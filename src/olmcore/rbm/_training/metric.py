"""Coordinates in which the likelihood is about equally steep in every direction.

Its curvature in the weights is near the product of the two layers' covariances. On clustered data,
the directions that set the clusters' shares are thousands of times steeper than the others, so that
a plain gradient either swings between clusters or learns nothing else. Measuring each layer from
its mean, in units of its standard deviation along each principal axis, removes that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._numerics import principal_axes
from olmcore.rbm._training.matrix import Matrix

_MOST_AXES = 128
# Added to every variance. A bit's is at most 0.25.
_DAMPING = 0.05


@dataclass(frozen=True)
class Whitening:
    """The map A = (C + damping)^(-1/2) of a layer, and its mean.

    Past the leading `axes`, every direction is scaled by `rest`.
    """

    mean: Matrix
    axes: Matrix
    gains: Matrix
    rest: float

    @classmethod
    def of(cls, activity: NDArray[np.float32], rng: np.random.Generator) -> Self:
        """Return the whitening of a layer, from a row of its `activity` for each sample."""
        mean = activity.mean(axis=0)
        variances, axes = principal_axes(activity - mean, _MOST_AXES, rng)
        scales = (variances + np.float32(_DAMPING)) ** -0.5
        # An axis whose variance is small beside the damping needs no scale of its own.
        kept = scales < 0.9 * scales[-1]
        return cls(mean, np.ascontiguousarray(axes[:, kept]), scales[kept], float(scales[-1]))

    def scale(self, rows: Matrix, power: int = 1) -> Matrix:
        """Return A^power times `rows`."""
        gains = (self.gains**power - self.rest**power)[:, None]
        return self.rest**power * rows + self.axes @ (gains * (self.axes.T @ rows))

    def inward(self, gradient: Matrix, power: int = 1) -> Matrix:
        """Take a gradient, with a row for each unit and one for the constant, to the new axes."""
        centred = gradient[:-1] - self.mean[:, None] * gradient[-1]
        return np.vstack([self.scale(centred, power), gradient[-1]])

    def outward(self, step: Matrix, power: int = 1) -> Matrix:
        """Take a step back from the new axes: the transpose of `inward`."""
        scaled = self.scale(step[:-1], power) if power else step[:-1]
        return np.vstack([scaled, step[-1] - self.mean @ scaled])


@dataclass(frozen=True)
class Metric:
    """The whitenings of both layers. `movable` is 0 for a letter that a site lacks."""

    visible: Whitening
    hidden: Whitening
    movable: Matrix

    @property
    def least(self) -> float:
        """The least curvature that these coordinates suppose, in any direction of the weights."""
        return (self.visible.rest * self.hidden.rest) ** -2

    def inward(self, gradient: Matrix, power: int = 1) -> Matrix:
        """Return the gradient in the new coordinates."""
        gradient = gradient * self.movable
        gradient[-1, -1] = 0
        inner = self.hidden.inward(self.visible.inward(gradient, power).T, power).T
        inner[-1, -1] = 0
        return inner

    def outward(self, step: Matrix, power: int = 1) -> Matrix:
        """Return the change of the parameters for a step in the new coordinates."""
        change = self.visible.outward(self.hidden.outward(step.T, power).T, power) * self.movable
        change[-1, -1] = 0
        return change

    def natural(self, gradient: Matrix) -> Matrix:
        """Return the change of the parameters for a step along the gradient there."""
        return self.outward(self.inward(gradient, 2), 0)
