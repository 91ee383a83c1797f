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

_ROWS_AT_ONCE = 1024
# Fewer equal samples than this, or than a few for each axis, say too little to act on.
_FEWEST_SAMPLES, _SAMPLES_PER_AXIS = 20, 3
# A tilt of this many nats across one standard deviation is about as far as samples can vouch for.
_BOLDEST_TILT = 30
_ENOUGH_SAMPLES, _STEERINGS = 250, 2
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


class Tilt(NamedTuple):
    """A change of the visible biases, and what it adds to each sample's log weight."""

    bias: Array
    gains: Array

    def applied(self, matrix: Matrix) -> Matrix:
        """Return the machine after the change."""
        changed = matrix.copy()
        changed[:-1, -1] += self.bias
        return changed


def recentre(
    axes: Axes, states: NDArray[np.uint8], log_weights: Array, groups: Groups | None = None
) -> Tilt:
    """Return the tilt that gives weighted samples the data's mean, less what may be their noise.

    The samples are independent, unless they come in `groups`.
    """
    places, shares = axes.places(states), normalise(log_weights)[1]
    offset = shares @ places
    noise = ((places - offset) ** 2).T @ shares**2
    if groups is not None:
        noise = np.square([groups.error(groups.mean(each)[1]) for each in places.T])
    target = offset * np.minimum(1, noise / np.maximum(offset**2, 1e-300))
    tilt = tilt_to(target, places, log_weights, _BOLDEST_TILT)
    fewest = max(_FEWEST_SAMPLES, _SAMPLES_PER_AXIS * len(tilt))
    if effective_size(log_weights + places @ tilt) < fewest:
        tilt *= 0
    bias = axes.directions @ tilt
    return Tilt(bias, places @ tilt + axes.mean @ bias)


def steer(
    axes: Axes,
    matrix: Matrix,
    hidden: NDArray[np.uint8],
    groups: Groups,
    sticky: NDArray[np.int64],
    context: Context,
) -> Matrix:
    """Recentre a machine by long chains from its weighted states, if those are worth too few.

    Along an axis on which the chains mix, they are worth many more. Along any other, the chains of
    one group stay together, so that `recentre` sees how little they tell.
    """
    if 1 / np.square(groups.shares).sum() > _ENOUGH_SAMPLES:
        return matrix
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
        tilt = recentre(axes, visible, np.zeros(len(visible)), equal)
        matrix, hidden = tilt.applied(matrix), chains.hidden
        log_weights = axes.layer.indicators(chains.visible) @ tilt.bias
    return matrix
