"""A path from independent units to an RBM, and chains that walk along it.

At time t the weights are t W, and the biases may be anything that ends at the model's. Chains pass
most easily if the mean activities, mu of the visible and lambda of the hidden units, stay where
they are. To second order in W they do if the joint log weight is

    b0.s + c0.x + t (s - lambda).W.(x - mu) + t^2 (the linear terms that complete the model),

where independent units with the biases b0 and c0 have those means. `_pilots.steered` goes further.

The path ends at a copy of the model whose weights are rounded to 16 bits. One more factor in a
chain's importance weight leads from there to the model itself, so the rounding biases nothing.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._native.cpu import path_index
from olmcore._native.seeds import lane_state
from olmcore._native.threads import ordered_map
from olmcore.rbm._kernels._anneal import sweep
from olmcore.rbm._model.observables import hidden_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.units import Array, bias_for, independent_log_z, largest_field, letters_of
from olmcore.rbm._sampling.diagnostics import unpack
from olmcore.rbm._sampling.layers import aligned_zeros
from olmcore.rbm._sampling.tempering import Context, pack, require_moderate, sweep_cost

BLOCK = 32
"""Chains that share a random stream and a kernel call, whatever the number of threads."""

KNOTS = np.linspace(0, 1, 33)
"""The times at which a path has biases. They are linear in between."""

# In weights: a few tenths of a second, the pause before Ctrl-C or progress is seen; and the
# millisecond under which starting threads does not pay.
_WEIGHTS_PER_SLICE, _WEIGHTS_FOR_THREADS = 1 << 35, 1 << 26
_ROWS_PER_TASK = 2048
# Weights beyond what the first-level cache holds are cut into strips of this many columns.
_CACHED_WEIGHTS, _STRIP = 1 << 14, 64
# The bias of the indicators that only pad a row, and must never be on.
_NEVER = -1e4


@dataclass(frozen=True)
class PathLayer:
    """A layer that is to keep its `means`, padded to whole vectors.

    `rows` has the rounded weights from each indicator of the other layer, in strips of columns
    that fit the cache. `bias` has a row for each knot.
    """

    rows: NDArray[np.int16]
    bias: NDArray[np.float32]
    means: Array

    @classmethod
    def of(cls, whole: Array, unit: float, bias: Array, means: Array, other_means: Array) -> Self:
        """The layer with the weights `whole` x `unit`, whose path ends at `bias`."""
        width = _STRIP if whole.size > _CACHED_WEIGHTS else means.size
        strips = np.split(whole, range(width, means.size, width), axis=1)
        rows = aligned_zeros(np.int16, len(strips), *strips[0].shape)
        for padded, strip in zip(rows, strips, strict=True):
            padded[:, : strip.shape[1]] = strip
        start, pull, t = bias_for(means).ravel(), unit * _field(other_means, whole), KNOTS[:, None]
        knots = aligned_zeros(np.float32, len(KNOTS), means.size)
        knots[:] = _NEVER
        knots[:, : means.size] = start - t * pull + t**2 * (bias - start + pull)
        return cls(rows, knots, means)

    @property
    def n_sites(self) -> int:
        """The number of units."""
        return len(self.means)

    @property
    def n_letters(self) -> int:
        """The number of indicators for each."""
        return letters_of(self.means)

    def bias_at(self, knot: int) -> Array:
        """Return the biases at one knot, in the shape of the model's."""
        return self.bias[knot, : self.means.size].astype(np.float64).reshape(self.means.shape)

    def shifted(self, by: Array) -> Self:
        """Return the layer with `by`, a row for each knot or one for all, added to its biases."""
        bias = aligned_zeros(np.float32, *self.bias.shape)
        bias[:] = self.bias
        bias[:, : self.means.size] += by
        return replace(self, bias=bias)


@dataclass(frozen=True)
class Path:
    """A path to the model `end`, which is `parameters` with weights in multiples of `unit`."""

    parameters: RBMParameters
    end: RBMParameters
    unit: float
    visible: PathLayer
    hidden: PathLayer

    @classmethod
    def keeping(cls, parameters: RBMParameters, visible_means: Array, hidden_means: Array) -> Self:
        """Return the path that keeps these mean activities to second order."""
        require_moderate(parameters)
        weights = parameters.weights.reshape(parameters.n_hidden, -1)
        letters = letters_of(visible_means)

        def reach(matrix: Array) -> float:
            return max(largest_field(matrix, 1), largest_field(matrix.T, letters))

        unit = float(np.float32(max(reach(weights), 1e-3) / 32500))
        while reach(whole := np.rint(weights / unit)) > 32767:
            unit = float(np.float32(1.02 * unit))
        # The biases make up for the mean of what rounding takes from a field.
        lost = weights - unit * whole
        c = parameters.visible_bias.ravel() + _field(hidden_means, lost)
        b = parameters.hidden_bias + _field(visible_means, lost.T)
        visible = PathLayer.of(whole, unit, c, visible_means, hidden_means)
        hidden = PathLayer.of(whole.T, unit, b, hidden_means, visible_means)
        rounded = (unit * whole).reshape(parameters.weights.shape)
        end = RBMParameters(rounded, hidden.bias_at(-1), visible.bias_at(-1))
        return cls(parameters, end, unit, visible, hidden)

    @property
    def start_log_z(self) -> float:
        """ln Z at t = 0."""
        return sum(independent_log_z(layer.bias_at(0)) for layer in (self.visible, self.hidden))

    def straightened(self) -> Self:
        """Return the path from fair coins to the same end, on which only the temperature falls."""
        bias = np.hstack([each.bias[:, : each.means.size] for each in (self.visible, self.hidden)])
        return self.shifted(KNOTS[:, None] * bias[-1] - bias)

    def shifted(self, by: Array) -> Self:
        """Return the path with `by` added to its biases, whose visible ones come first."""
        first, second = np.split(by, [self.visible.means.size], axis=-1)
        return replace(
            self, visible=self.visible.shifted(first), hidden=self.hidden.shifted(second)
        )

    def weigh(self, states: NDArray[np.uint8], threads: int) -> tuple[Array, Array]:
        """Return ln Z p(s) of packed states, and by how much it exceeds that at the path's end."""

        def task(first: int) -> Array:
            rows = unpack(states[first : first + _ROWS_PER_TASK], self.parameters.n_hidden)
            return np.stack([hidden_log_weight(one, rows) for one in (self.parameters, self.end)])

        tasks = range(0, len(states), _ROWS_PER_TASK)
        true, rounded = np.concatenate(list(ordered_map(task, tasks, threads)), axis=1)
        return true, true - rounded


class Walkers:
    """Independent chains on a path, from packed hidden states."""

    def __init__(self, path: Path, states: NDArray[np.uint8], context: Context) -> None:
        self.path, self.context = path, context
        self.n_chains, self._n_bytes = states.shape
        self._sizes = path.visible.means.size, path.hidden.means.size
        self._x, self._s = (np.zeros((len(states), -(-n // 64)), np.uint64) for n in self._sizes)
        self._s.view(np.uint8)[:, : self._n_bytes] = states
        self._streams = [lane_state(context.rng) for _ in range(0, self.n_chains, BLOCK)]

    @classmethod
    def at_start(cls, path: Path, n_chains: int, context: Context) -> Self:
        """Chains for t = 0, where any sweep gives an exact draw."""
        return cls(path, pack(np.zeros((n_chains, path.parameters.n_hidden), np.uint8)), context)

    @property
    def states(self) -> NDArray[np.uint8]:
        """The packed hidden states."""
        return self._s.view(np.uint8)[:, : self._n_bytes].copy()

    @property
    def indicators(self) -> NDArray[np.uint8]:
        """For each chain, the visible and then the hidden indicators after the last sweep."""
        layers = zip((self._x, self._s), self._sizes, strict=True)
        return np.hstack([unpack(words.view(np.uint8), size) for words, size in layers])

    def walk(self, times: Array) -> Array:
        """Sweep at each of `times` but the last, and return the chains' gains in log weight."""
        gains = np.zeros(self.n_chains)
        size = max(_WEIGHTS_PER_SLICE // (self.n_chains * sweep_cost(self.path.parameters)), 1)
        for first in range(0, len(times) - 1, size):
            gains += self._slice(np.ascontiguousarray(times[first : first + size + 1]))
        return gains

    def rest(self, n_sweeps: int) -> NDArray[np.uint8]:
        """Sweep at the end of the path, and return the packed states."""
        self.walk(np.ones(n_sweeps + 1))
        return self.states

    def _slice(self, times: Array) -> Array:
        path, cpu = self.path, path_index()

        def task(index: int) -> Array:
            block, rng = slice(index * BLOCK, (index + 1) * BLOCK), self._streams[index]
            layers = path.visible, path.hidden
            return sweep(cpu, *layers, path.unit, times, self._x[block], self._s[block], rng)

        work = self.n_chains * (len(times) - 1)
        is_long = work * sweep_cost(path.parameters) > _WEIGHTS_FOR_THREADS
        tasks = ordered_map(task, range(len(self._streams)), self.context.threads if is_long else 1)
        gains = np.concatenate(list(tasks))
        self.context.meter.add(work)
        return gains


def _field(means: Array, rows: Array) -> Array:
    # einsum, since the last bits of a BLAS product may depend on its threads.
    return np.asarray(np.einsum("i,ij->j", means.ravel(), rows))
