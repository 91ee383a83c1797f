"""The weights Z p(s) of all hidden states, a stretch at a time.

State number k has s_i equal to bit i of k. Its lowest bits choose a lane, the next a row and the
rest a block. Visible unit j then feels a field u from the row and v from the lane and the block,
and its factor in Eq. 27 is 1 + e^(u + v) = e^u (e^-u + e^v). With both exponentials tabulated and
e^u moved into the row's bias, a state costs one addition and one multiplication per visible unit.
A Potts site's factor is sum_a e^u_a e^v_a, which costs one of each per letter.

A weight is held as a mantissa and a power of two, and is rescaled after each run of units whose
product cannot overflow. A steep unit, whose own exponential could, is evaluated in logarithms.
"""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native import cpu
from olmcore._native.threads import ordered_map
from olmcore._numerics import Array
from olmcore.rbm._kernels import _enumerate
from olmcore.rbm._model.observables import swap_layers
from olmcore.rbm._model.parameters import RBMParameters

MAX_EXACT_UNITS = 36
# Beyond this total size of the parameters, rounding alone moves an energy by 1e-4.
MAX_PARAMETER_SUM = 1e12

# As in _enumerate.h.
_LANE_BITS = 4
_TILE_ROW_BITS = 2
TILE_BITS = _LANE_BITS + _TILE_ROW_BITS

# Blocks of this size repay their set-up, while their table of rows stays in the cache.
_BLOCK_BITS = 12
_MAX_TABLE_BITS = 21
# A task has at most 2^18 states and about 2^26 factors, which take a few milliseconds.
_TASK_BITS = 18
_TASK_FACTOR_BITS = 26

# Doubles reach from e^-708 to e^709.
_MAX_GENTLE_FIELD = 600.0
_MAX_RUN_LOG = 700.0
_LN2 = math.log(2)


def require_enumerable(parameters: RBMParameters, remedy: str) -> None:
    """Refuse a model with too many hidden states, or whose energies doubles cannot resolve."""
    if parameters.n_hidden > MAX_EXACT_UNITS:
        raise InputError(
            f"An exact result needs a sum over 2^{parameters.n_hidden} states, and the limit is "
            f"2^{MAX_EXACT_UNITS}. {remedy}"
        )
    arrays = (parameters.weights, parameters.hidden_bias, parameters.visible_bias)
    with np.errstate(over="ignore"):
        size = sum(np.abs(array).sum() for array in arrays)
    if size > MAX_PARAMETER_SUM:
        raise InputError(
            f"The sizes of the model's parameters add up to {size:.3g}. Above "
            f"{MAX_PARAMETER_SUM:g}, rounding spoils the energies. If training diverged, lower "
            "the learning rate."
        )


def without_idle_units(parameters: RBMParameters) -> tuple[RBMParameters, NDArray[np.bool_]]:
    """Return the model without the hidden units that have no weights, and which those are."""
    is_idle = np.count_nonzero(parameters.weights.reshape(parameters.n_hidden, -1), axis=1) == 0
    is_idle[0] &= not is_idle.all()
    if not is_idle.any():
        return parameters, is_idle
    kept = parameters.weights[~is_idle], parameters.hidden_bias[~is_idle]
    return RBMParameters(*kept, parameters.visible_bias), is_idle


def smaller_side(parameters: RBMParameters) -> RBMParameters:
    """Return a model with the same Z, whose hidden layer is the one that is best enumerated."""
    if parameters.is_potts or parameters.n_hidden <= parameters.n_visible:
        return parameters
    return swap_layers(parameters)


def enumeration_cost(parameters: RBMParameters) -> int:
    """Return the terms in the sum for Z: states of one layer x units or letters of the other."""
    side = smaller_side(without_idle_units(parameters)[0])
    return side.visible_bias.size << side.n_hidden


class Enumeration:
    """The kernel's tables for one model, in blocks of at most 2^`block_bits` states.

    A model smaller than a tile is padded with hidden units that change no weight.
    """

    def __init__(self, parameters: RBMParameters, block_bits: int = _BLOCK_BITS) -> None:
        self.path = cpu.path_index()
        self.n_states = 2**parameters.n_hidden
        self.n_bits = max(parameters.n_hidden, TILE_BITS)
        unit_bits = (parameters.visible_bias.size - 1).bit_length()
        block_bits = min(block_bits, _BLOCK_BITS, _LANE_BITS + _MAX_TABLE_BITS - unit_bits)
        self.block_bits = min(self.n_bits, max(TILE_BITS, block_bits))
        task_bits = min(_TASK_BITS, _TASK_FACTOR_BITS - unit_bits, self.n_bits)
        self.task_bits = max(self.block_bits, task_bits)

        spare_bits = self.n_bits - parameters.n_hidden
        hidden_bias = padded(parameters.hidden_bias, spare_bits)
        lanes, rows = slice(_LANE_BITS), slice(_LANE_BITS, self.block_bits)
        self.lane_bias = subset_sums(hidden_bias[lanes])
        self.block_bias = hidden_bias[self.block_bits :]
        weights = padded(parameters.weights, spare_bits, axis=0)
        tabulate = self._tabulate_sites if parameters.is_potts else self._tabulate_bits
        weights, lane_terms, row_terms, taken_out = tabulate(weights, parameters.visible_bias, rows)

        self.block_weights = np.ascontiguousarray(weights[self.block_bits :])
        self.lane_terms = np.ascontiguousarray(lane_terms.T)
        tiles = row_terms.reshape(-1, 2**_TILE_ROW_BITS, weights.shape[1])
        self.row_terms = np.ascontiguousarray(tiles.transpose(0, 2, 1))
        row_bias = subset_sums(hidden_bias[rows]) + taken_out
        exponent = np.rint(row_bias / _LN2)
        self.row_scale = np.stack([np.exp(row_bias - exponent * _LN2), exponent], axis=1)

    def _tabulate_bits(self, weights: Array, bias: Array, rows: slice) -> tuple[Array, ...]:
        """Return the reordered weights, the lane and row terms, and what the rows' biases gain."""
        self.n_sites = self.n_letters = 0
        # Each unit that is added doubles every weight.
        self.lane_bias -= -len(bias) % 2**_LANE_BITS * _LN2
        weights, bias = _whole_vectors(weights), _whole_vectors(bias)
        steep = np.abs(weights).sum(axis=0) + np.abs(bias) > _MAX_GENTLE_FIELD
        order = np.argsort(steep, kind="stable")
        weights, bias = weights[:, order], bias[order]
        self.n_gentle = int((~steep).sum())
        gentle = slice(self.n_gentle)
        self.run_ends = _run_ends(weights[:, gentle], bias[gentle], rows)

        lane_terms = subset_sums(weights[:_LANE_BITS]) + bias
        np.exp(lane_terms[:, gentle], out=lane_terms[:, gentle])
        row_terms = subset_sums(weights[rows])
        taken_out = row_terms[:, gentle].sum(axis=1)
        np.exp(-row_terms[:, gentle], out=row_terms[:, gentle])
        return weights, lane_terms, row_terms, taken_out

    def _tabulate_sites(self, weights: Array, bias: Array, rows: slice) -> tuple[Array, ...]:
        """Do the same for Potts units.

        With the largest u and the largest v of a site taken out, its factor is at least the least
        e^u, whatever v is. So only the rows' weights can make it steep.
        """
        self.n_sites, self.n_letters = bias.shape
        steep = np.ptp(weights[rows], axis=2).sum(axis=0) > _MAX_GENTLE_FIELD
        order, n_gentle = np.argsort(steep, kind="stable"), int((~steep).sum())
        weights, bias = weights[:, order], bias[order]
        self.n_gentle = n_gentle * self.n_letters
        self.run_ends = np.zeros(1, np.int64)  # unused: the product is rescaled at every site

        row_terms = subset_sums(weights[rows])
        largest = row_terms.max(axis=2, keepdims=True)
        row_terms -= largest
        np.exp(row_terms[:, :n_gentle], out=row_terms[:, :n_gentle])
        tables = weights, subset_sums(weights[:_LANE_BITS]) + bias, row_terms
        flat = (_whole_vectors(table.reshape(len(table), -1)) for table in tables)
        return (*flat, largest.sum(axis=(1, 2)))

    def log_weights(self, starts: NDArray[np.int64], bits: int) -> Array:
        """Return ln Z p(s) for the 2^bits states from each of `starts`, a row for each."""
        values = np.empty((len(starts), 2**bits))
        _enumerate.weigh(self.path, self, self._blocks(starts, bits), values.reshape(-1), False)
        return values[:, : self.n_states]

    def tile_masses(
        self, start: int, bits: int, log_weights: Array | None = None
    ) -> tuple[Array, float, float]:
        """Sum the weights of 2^bits states tile by tile, with no logarithm for each state.

        Return the sums in units of the highest weight, and the lowest and highest ln Z p(s).
        Fill `log_weights` too, if given.
        """
        blocks = self._blocks(np.array([start]), bits)
        sums, extremes = _enumerate.weigh(self.path, self, blocks, log_weights, True)
        exponents = np.floor(extremes)
        logs = exponents * _LN2 + np.log1p(extremes - exponents)
        lowest, highest = float(logs.min()), float(logs.max())
        # The padding repeats each state of a small model.
        sums *= np.exp(exponents[:, 1:] * _LN2 - highest) * (self.n_states / 2**self.n_bits)
        return sums.reshape(-1), lowest, highest

    def _blocks(self, starts: NDArray[np.int64], bits: int) -> NDArray[np.int64]:
        within = np.arange(2 ** (bits - self.block_bits))
        return ((starts >> self.block_bits)[:, None] + within).reshape(-1)


def hidden_log_weights(model: RBMParameters, threads: int = 1) -> Array:
    """Return ln Z p(s) of every hidden state. State k has s_i equal to bit i of k."""
    # Small blocks have small tables, which matters when they serve only once.
    enumeration = Enumeration(model, block_bits=model.n_hidden // 2 + 2)
    bits = enumeration.task_bits
    starts = np.arange(0, enumeration.n_states, 2**bits)[:, None]
    workers = min(threads, len(starts))
    parts = ordered_map(lambda start: enumeration.log_weights(start, bits)[0], starts, workers)
    return np.concatenate(list(parts))


def _whole_vectors(units: Array) -> Array:
    """Pad the last axis with zeros, since the kernel reads units a vector at a time."""
    return padded(units, -units.shape[-1] % 2**_LANE_BITS)


def padded(array: Array, count: int, axis: int = -1) -> Array:
    """Append zeros along an axis. `np.pad` takes longer than a small machine's whole sum."""
    shape = list(array.shape)
    shape[axis] = count
    return np.concatenate([array, np.zeros(shape)], axis)


def subset_sums(terms: Array) -> Array:
    """Return, as entry k, the sum of the terms that the bits of k choose."""
    sums = np.zeros((2 ** len(terms), *terms.shape[1:]))
    for bit, term in enumerate(terms):
        np.add(sums[: 2**bit], term, out=sums[2**bit : 2 ** (bit + 1)])
    return sums


def _run_ends(weights: Array, visible_bias: Array, rows: slice) -> NDArray[np.int64]:
    """Cut the units into runs over which a product of e^-u + e^v stays within doubles."""
    signed = -weights[rows], np.delete(weights, rows, axis=0)
    low_u, low_v = (np.minimum(part, 0).sum(axis=0) for part in signed)
    high_u, high_v = (np.maximum(part, 0).sum(axis=0) for part in signed)
    least = np.logaddexp(low_u, low_v + visible_bias)
    most = np.logaddexp(high_u, high_v + visible_bias)
    reach = np.concatenate([[0], np.cumsum(np.maximum(-least, most))])
    ends = [0]
    while ends[-1] < len(visible_bias):
        ends.append(int(np.searchsorted(reach, reach[ends[-1]] + _MAX_RUN_LOG, "right")) - 1)
    return np.array(ends[1:] or ends, np.int64)
