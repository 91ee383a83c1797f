"""Where a machine's samples lie along the data's main axes, and the change that recentres them.

On clustered data, those places are the clusters' shares.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Context
from olmcore._montecarlo.jackknife import Groups
from olmcore._montecarlo.modes import scaled_axes
from olmcore._montecarlo.weights import effective_size, resample, tilt_to
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.flips import Flips
from olmcore.rbm._sampling.rungs import Rungs
from olmcore.rbm._training.matrix import Matrix, VisibleLayer
from olmcore.rbm._training.moments import Array, normalise
from olmcore.rbm._training.sample import Sample

_ROWS_AT_ONCE, _ERRORS = 1024, 4
# Fewer equal samples than this, or than a few for each axis, say too little to act on.
_FEWEST_SAMPLES, _SAMPLES_PER_AXIS = 20, 3
# A tilt of this many nats across one standard deviation is about as far as samples can vouch for.
_BOLDEST_TILT = 30
_STEERINGS = 2
# A machine of the digits takes some thousand sweeps to go from one digit to another.
_CHAINS, _RECORDS, _SWEEPS_APART = 256, 96, 96


@dataclass(frozen=True)
class Axes:
    """Directions among the indicators, in units of the data's standard deviation along them."""

    layer: VisibleLayer
    mean: Array
    directions: Matrix

    @classmethod
    def of(
        cls, sample: Sample, rows: NDArray[np.float32], count: int, rng: np.random.Generator
    ) -> Self:
        """Return the leading axes of `rows` of indicators, which come from `sample`."""
        layer = sample.layer
        mean = layer.sum_out(sample.independent_bias.reshape(1, -1))[1][0]
        return cls(layer, mean, scaled_axes(rows - mean.astype(np.float32), count, rng))

    def places(self, states: NDArray[np.uint8]) -> Array:
        """Return the coordinates of rows of bits or codes, from the data's mean."""
        parts = np.split(states, range(_ROWS_AT_ONCE, len(states), _ROWS_AT_ONCE))
        along = np.concatenate([self.layer.indicators(part) @ self.directions for part in parts])
        return along - self.mean @ self.directions


class Offset(NamedTuple):
    """The samples' mean along some axes, and its variances."""

    means: Array
    noise: Array

    @classmethod
    def of(cls, places: Array, groups: Groups) -> "Offset":
        """Return that of weighted samples in independent groups."""
        means, influences = zip(*map(groups.mean, places.T), strict=True)
        return cls(np.array(means), np.square(list(map(groups.error, influences))))

    @property
    def size(self) -> float:
        """The distance from the data's mean."""
        return float(np.linalg.norm(self.means))

    @property
    def sure_size(self) -> float:
        """The part of the size that lies over three errors along single axes."""
        return float(np.sqrt((self.means**2 - 9 * self.noise).clip(min=0).sum()))

    def exceeds(self, limit: float, more_noise: float) -> bool:
        """Tell whether the size is over `limit` by more than noise could make it."""
        noise = self.noise + more_noise
        return bool(self.size**2 > limit**2 + noise.sum() + _ERRORS * np.sqrt(2 * noise @ noise))


class Tilt(NamedTuple):
    """A change of the visible biases, and what it adds to each sample's log weight.

    It is as sure as `worth` independent samples would make it.
    """

    bias: Array
    gains: Array
    worth: float

    def applied(self, matrix: Matrix) -> Matrix:
        """Return the machine after the change."""
        changed = matrix.copy()
        changed[:-1, -1] += self.bias
        return changed


def recentre(
    axes: Axes, states: NDArray[np.uint8], log_weights: Array, noise: Array | None = None
) -> Tilt:
    """Return the tilt that gives weighted samples the data's mean, less what may be their noise.

    That is the variance of their mean along each axis: by default, that of independent samples.
    """
    places, shares = axes.places(states), normalise(log_weights)[1]
    offset = shares @ places
    if noise is None:
        noise = ((places - offset) ** 2).T @ shares**2
    target = offset * np.minimum(1, noise / np.maximum(offset**2, 1e-300))
    tilt = tilt_to(target, places, log_weights, _BOLDEST_TILT)
    fewest = max(_FEWEST_SAMPLES, _SAMPLES_PER_AXIS * len(tilt))
    if (size := effective_size(log_weights + places @ tilt)) < fewest:
        tilt *= 0
    bias = axes.directions @ tilt
    return Tilt(bias, places @ tilt + axes.mean @ bias, min(size, 1 / (noise.max() + 1e-12)))


def steer(
    axes: Axes,
    matrix: Matrix,
    hidden: NDArray[np.uint8],
    groups: Groups,
    sticky: NDArray[np.int64],
    context: Context,
) -> Matrix:
    """Recentre a machine by long chains from its weighted states.

    Along an axis on which the chains mix, they are worth many more. Along any other, the chains of
    one group stay together, so that `recentre` sees how little they tell.
    """
    labels, log_weights = groups.labels, np.log(groups.weights + 1e-300)
    for _ in range(_STEERINGS):
        chosen = resample(log_weights, _CHAINS, context.rng)
        labels = np.unique(labels[chosen], return_inverse=True)[1]
        if not labels.any():
            break
        model = axes.layer.model(matrix)
        chains = Chains.from_hidden(Rungs.of([model]), hidden[chosen], context)
        flips, records = Flips(model, sticky), []
        for _ in range(_RECORDS):
            chains.flip(flips)
            records.append(chains.rest(_SWEEPS_APART).visible)
        visible = np.concatenate(records[_RECORDS // 3 :: 2])
        equal = Groups(np.resize(labels, len(visible)), np.ones(len(visible)))
        tilt = recentre(
            axes, visible, np.zeros(len(visible)), Offset.of(axes.places(visible), equal).noise
        )
        matrix, hidden = tilt.applied(matrix), chains.hidden
        log_weights = axes.layer.indicators(chains.visible) @ tilt.bias
    return matrix
