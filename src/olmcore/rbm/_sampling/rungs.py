"""A list of RBMs of one shape, in the form that the Gibbs kernel walks along.

The rungs lie evenly from time 0 to time 1, and all parameters are linear in between. A rung's
weights are a sum of planes, each a matrix of 16-bit whole numbers times a scale, so rungs whose
weights are multiples of each other share their planes. Rounding makes a rung differ a little from
its model. `excess` is the factor of an importance weight that makes up for it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.indicators import Array, Bits, Layers

MAX_PARAMETER = 1e6
"""Past this, a field in single precision is too coarse to give a probability."""

COARSE, FINE = 0.45, 0.03
"""How far rounding may move a state's log weight, in nats, before a second plane takes up the
rest: where importance weights make up for it, and where nothing does."""

_COLUMNS, _SPARE_ROWS = 64, 40  # as in _gibbs.h, where the second is eight groups
_WEIGHTS_PER_UNIT = 48

Plane = tuple[NDArray[np.int16], float]


@dataclass(frozen=True, eq=False)
class Rungs:
    """`down` and `up` hold the planes for each direction, and `scales` and `biases` a row for each
    rung. `live` counts each plane's hidden units, up to the last that has weights."""

    layers: Layers
    planes: tuple[NDArray[np.int16], ...]
    down: NDArray[np.int16]
    up: NDArray[np.int16]
    live: NDArray[np.int64]
    scales: Array
    biases: NDArray[np.float32]
    cost: int

    @classmethod
    def of(cls, models: Sequence[RBMParameters], rounding: float = COARSE) -> Self:
        """Return these models as rungs. One model alone holds at all times."""
        layers = Layers.of(models[0])
        rounded = [_planes(layers, model, rounding) for model in models]
        owners = np.repeat(np.arange(len(models)), [len(planes) for planes in rounded])
        planes, units = zip(*(plane for planes in rounded for plane in planes), strict=True)
        rungs = np.arange(max(len(models), 2)) % len(models)
        biases = np.array([layers.biases(model) for model in models], np.float32)[rungs]
        down, up = _by_columns(planes), _by_columns([plane.T for plane in planes])
        scales = (owners == rungs[:, None]) * np.array(units)
        live = np.array([np.flatnonzero(each.any(axis=1)).max(initial=0) + 1 for each in planes])
        return cls(layers, planes, down, up, live, scales, biases, sweep_cost(models[0]))

    def scaled(self, factors: Array, biases: Array) -> Self:
        """Return rungs with the last one's weights times each factor, and these biases."""
        scales = factors[:, None] * self.scales[-1]
        return replace(self, scales=scales, biases=np.asarray(biases, np.float32))

    def model(self, rung: int) -> RBMParameters:
        """Return one rung, as it is after rounding."""
        visible, hidden = self.layers.both
        weights = sum(
            scale * plane for scale, plane in zip(self.scales[rung], self.planes, strict=True)
        )
        bias = self.biases[rung]
        return RBMParameters(
            visible.unflatten(np.asarray(weights)[: hidden.n_units]),
            hidden.unflatten(bias[hidden.place]),
            visible.unflatten(bias[visible.place]),
        )


def excess(model: RBMParameters, rung: RBMParameters, hidden: Bits, threads: int) -> Array:
    """Return by how much ln Z p(s) of each row is higher in `model` than in its rounded `rung`."""
    return hidden_log_weight(model, hidden, threads) - hidden_log_weight(rung, hidden, threads)


def sweep_cost(model: RBMParameters) -> int:
    """Return the time of one sweep of one chain, in that of one weight (some 0.01 ns)."""
    return model.weights.size + _WEIGHTS_PER_UNIT * (model.n_hidden + model.visible_bias.size + 32)


def _planes(layers: Layers, model: RBMParameters, rounding: float) -> list[Plane]:
    """Round the weights to the finest unit in which every field fits 16 bits."""
    arrays = model.weights, model.visible_bias, model.hidden_bias
    if (largest := max(max(array.max(), -array.min()) for array in arrays)) > MAX_PARAMETER:
        raise InputError(
            f"The model has a parameter of size {largest:.3g}, but Markov chains take at most "
            f"{MAX_PARAMETER:.0e}. If training diverged, lower the learning rate."
        )
    # Rounding adds at most a half to each term of a field, and at most doubles it.
    room = max(32760 - max(model.n_hidden, model.n_visible) / 2, 16000)
    rest, planes = layers.matrix(model), []
    while True:
        reach = max(layers.visible.largest_field(rest), layers.hidden.largest_field(rest.T), 1e-6)
        unit = np.float32(reach / room)
        whole = np.rint(rest / unit)
        planes.append((whole.astype(np.int16), float(unit)))
        # Each weight is off by 0.29 units, and counts in a fifth of the states or fewer.
        if unit * math.sqrt(model.n_hidden * model.n_visible) / 8 < rounding or len(planes) == 2:
            return planes
        rest -= unit * whole


def _by_columns(planes: Sequence[NDArray[np.int16]]) -> NDArray[np.int16]:
    """Cut each plane into sets of columns that fit the cache, with rows on cache lines."""
    n_rows, width = planes[0].shape
    shape = len(planes), -(-width // _COLUMNS), n_rows, _COLUMNS
    memory = np.zeros(math.prod(shape) + (1 + _SPARE_ROWS) * _COLUMNS, np.int16)
    sets = memory[-memory.ctypes.data % 128 // 2 :][: math.prod(shape)].reshape(shape)
    for parts, plane in zip(sets, planes, strict=True):
        for part, first in zip(parts, range(0, width, _COLUMNS), strict=True):
            part[:, : width - first] = plane[:, first : first + _COLUMNS]
    return sets
