"""Histograms of states over E = -ln p(s), with bins centred on multiples of Delta (Eq. 28)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._native import cpu
from olmcore.rbm._kernels import _enumerate

MAX_BINS = 2**21
# Narrower bins would sort the states by their rounding errors.
MIN_DELTA = 1e-9

# Up to this many bins in all, each task fills a histogram of its own.
_MAX_PRIVATE_BINS = 2**15
# Up to this many, several copies of each bin stay in the cache.
_MAX_COPIED_BINS = 2**9
_COPIES = 4


def require_few_bins(delta: float, span: float, n_states: int) -> None:
    """Refuse a `delta` at which energies that differ by `span` could fill too many bins."""
    if min(span / delta, n_states) > MAX_BINS:
        raise InputError(
            f"The energies span at least {span:.3g} nats, which makes more than {MAX_BINS:,} bins "
            f"of width {delta:g}. Choose a delta well above {span / MAX_BINS:.2g}."
        )


class EnergyGrids:
    """Bins for several Delta, laid end to end, that cover the energies from `low` to `high`.

    A histogram on them has the axes bin, copy and (probability, count).
    """

    def __init__(self, deltas: Sequence[float], log_z: float, low: float, high: float) -> None:
        self._path = cpu.path_index()
        self._log_z = log_z
        self._inverse_delta = 1 / np.array(deltas, np.float64)
        self._first_bin = np.floor(low * self._inverse_delta).astype(np.int64)
        sizes = np.ceil(high * self._inverse_delta).astype(np.int64) - self._first_bin + 1
        self._offsets = np.concatenate([[0], np.cumsum(sizes)])
        self.n_bins = int(self._offsets[-1])
        self.is_small = self.n_bins <= _MAX_PRIVATE_BINS

    def new_histogram(self) -> NDArray[np.float64]:
        """Return a histogram of no states."""
        return np.zeros((self.n_bins, _COPIES if self.n_bins <= _MAX_COPIED_BINS else 1, 2))

    def add(
        self, histogram: NDArray[np.float64], log_weights: NDArray[np.float64]
    ) -> tuple[float, float, float, float]:
        """Add states, and return their sums of p and p E, and their least and greatest E."""
        grids = self._inverse_delta, self._first_bin, self._offsets
        return _enumerate.add_to_bins(self._path, log_weights, self._log_z, *grids, histogram)

    def occupied(
        self, grid: int, states: NDArray[np.float64], samples: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return E / Delta, p, and the counts of states and samples, for one grid's used bins."""
        own = slice(*self._offsets[grid : grid + 2])
        probability, degeneracy = states[own].sum(axis=1).T
        used = np.flatnonzero(degeneracy)
        clamped = samples[own][used, :, 1].sum(axis=1)
        multiple = used + self._first_bin[grid]
        return np.stack([multiple, probability[used], degeneracy[used], clamped])


def sparse_bins(
    delta: float, energies: NDArray[np.float64], sample_states: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return what `EnergyGrids.occupied` does, by sorting: for more bins than states."""
    multiple, place = np.unique(np.rint(energies / delta), return_inverse=True)
    probability = np.bincount(place, np.exp(-energies))
    clamped = np.bincount(place[sample_states], minlength=len(multiple))
    return np.stack([multiple, probability, np.bincount(place), clamped])
