"""The exact energy spectrum of an RBM's hidden layer.

Bins are fixed in E = -ln p(s), so one pass over the states finds ln Z and a second bins them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_positive
from olmcore._native.threads import Progress, ordered_map
from olmcore.rbm._columns import as_visible
from olmcore.rbm._energy_bins import MIN_DELTA, EnergyGrids, require_few_bins, sparse_bins
from olmcore.rbm._enumeration import Enumeration, require_enumerable
from olmcore.rbm._observables import clamp, swap_layers
from olmcore.rbm._parameters import Model, RBMParameters, as_parameters

# Up to this many states (128 MB), the second pass reuses the weights of the first.
_MAX_KEPT_STATES = 2**24
# A shared histogram is emptied after this many states, which bounds its rounding error.
_STATES_PER_SUM = 2**22


@dataclass(frozen=True, eq=False)
class BinnedSpectrum:
    """The spectrum at precision `delta`, over the bins that hold a state, by rising energy.

    `energy` holds their centres, which are multiples of `delta`. `probability` is p(E) of Eq. 28,
    `degeneracy` the number of states W(E), and `relevance` H_Delta[E] of Eq. 29, in nats.
    `clamped` is N(E), the number of samples whose most probable state is in the bin, or None
    without data.
    """

    delta: float
    relevance: float
    energy: NDArray[np.float64]
    probability: NDArray[np.float64]
    degeneracy: NDArray[np.int64]
    clamped: NDArray[np.int64] | None


@dataclass(frozen=True, eq=False)
class RBMSpectrum:
    """Exact properties of p(s), in nats. `resolution` is H[s], and `binned` has an entry a delta.

    `log_likelihood` is the mean of ln p(x) and `conditional_entropy` is H[s|x]. Both are None
    without data.
    """

    log_z: float
    resolution: float
    min_energy: float
    max_energy: float
    binned: tuple[BinnedSpectrum, ...]
    log_likelihood: float | None
    conditional_entropy: float | None

    @property
    def relevance(self) -> float:
        """H_Delta[E] at the first delta."""
        return self.binned[0].relevance


def log_partition(
    model: Model, *, threads: int | None = None, progress: Progress | None = None
) -> float:
    """Return ln Z of Eq. 26, by a sum over the states of the smaller layer."""
    parameters = as_parameters(model)
    if parameters.n_visible < parameters.n_hidden:
        parameters = swap_layers(parameters)
    require_enumerable(parameters, "Estimate ln Z by sampling, with estimate_log_z.")
    return _Passes(parameters, threads, progress, n_passes=1).sum_weights()[0]


def exact_spectrum(
    model: Model,
    delta: float | Sequence[float] = 0.5,
    *,
    data: ArrayLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RBMSpectrum:
    """Return the spectrum of E = -ln p(s) (Eqs. 27 to 29), from all 2^n hidden states.

    `delta` is the width of a bin in nats, or several widths. `data`, a row of 0s and 1s for each
    sample, adds the log-likelihood, H[s|x] and N(E). n may be at most 36.
    """
    parameters = as_parameters(model)
    require_enumerable(
        parameters, "Sample the hidden states instead, with `olmcore rbm sample` or rbm.sample."
    )
    deltas = _as_deltas(delta)
    sample_states, data_log_weight, conditional_entropy = np.empty(0, np.int64), None, None
    if data is not None:
        states, log_weights, entropies = clamp(parameters, as_visible(model, data), threads)
        sample_states = np.sort(states)
        data_log_weight, conditional_entropy = float(log_weights.mean()), float(entropies.mean())

    passes = _Passes(parameters, threads, progress, n_passes=2)
    log_z, lowest, highest = passes.sum_weights(min(deltas))
    # Where bins outnumber the kept states, sorting the states takes less memory.
    most_bins = math.inf if passes.kept is None else max(len(passes.kept), 2**12)
    dense = [width for width in deltas if (highest - lowest) / width <= most_bins]
    grids = EnergyGrids(dense, log_z, log_z - highest, log_z - lowest)
    histogram, moments, sample_log_weights = passes.bin_states(grids, sample_states)
    sample_histogram = grids.new_histogram()
    grids.add(sample_histogram, sample_log_weights)

    mass, energy = math.fsum(moments[:, 0]), math.fsum(moments[:, 1])
    binned = []
    for width in deltas:
        if passes.kept is None or width in dense:
            bins = grids.occupied(dense.index(width), histogram, sample_histogram)
        else:
            energies = np.maximum(log_z - passes.kept[: 2**parameters.n_hidden], 0)
            bins = sparse_bins(width, energies, sample_states)
        binned.append(_binned_spectrum(width, bins, has_data=data is not None))
    return RBMSpectrum(
        log_z=log_z,
        # The mass differs from 1 by the rounding error of ln Z, which this form cancels.
        resolution=max(0.0, energy / mass + math.log(mass)),
        min_energy=float(moments[:, 2].min()),
        max_energy=float(moments[:, 3].max()),
        binned=tuple(binned),
        log_likelihood=None if data_log_weight is None else data_log_weight - log_z,
        conditional_entropy=conditional_entropy,
    )


class _Passes:
    """The passes over one model's states, in tasks whose results are summed in a fixed order."""

    def __init__(
        self,
        parameters: RBMParameters,
        threads: int | None,
        progress: Progress | None,
        n_passes: int,
    ) -> None:
        self._states = Enumeration(parameters)
        self._threads, self._progress = threads, progress
        size = 2**self._states.n_bits
        self._starts = range(0, size, 2**self._states.task_bits)
        self._done, self._total = 0, n_passes * len(self._starts)
        self.kept = np.empty(size) if n_passes > 1 and size <= _MAX_KEPT_STATES else None

    def sum_weights(self, delta: float = math.inf) -> tuple[float, float, float]:
        """Return ln Z, and the lowest and highest ln Z p(s)."""

        def task(start: int) -> tuple[float, float, float]:
            kept = None if self.kept is None else self.kept[start : start + self._starts.step]
            masses, low, high = self._states.tile_masses(start, self._states.task_bits, kept)
            return float(masses.sum()), low, high

        mass, lowest, highest = 0.0, math.inf, -math.inf
        for part, low, high in ordered_map(task, self._starts, self._threads):
            unit = max(highest, high)
            mass = mass * math.exp(highest - unit) + part * math.exp(high - unit)
            lowest, highest = min(lowest, low), unit
            require_few_bins(delta, highest - lowest, self._states.n_states)
            self._advance()
        return highest + math.log(mass), lowest, highest

    def bin_states(
        self, grids: EnergyGrids, wanted: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Return the histogram, each task's moments, and ln Z p(s) of the sorted `wanted` states.

        Looking those up, and not computing them anew, keeps a sample in the bin of its state.
        """
        step = self._starts.step
        moments, found = np.empty((len(self._starts), 4)), np.empty(len(wanted))

        def task(start: int) -> NDArray[np.float64]:
            if self.kept is None:
                values = self._states.log_weights(np.array([start]), self._states.task_bits)[0]
            else:
                values = self.kept[: self._states.n_states][start : start + step]
            here = slice(*np.searchsorted(wanted, [start, start + step]))
            found[here] = values[wanted[here] - start]
            if not grids.is_small:
                return values
            own = grids.new_histogram()
            moments[start // step] = grids.add(own, values)
            return own

        total, shared = grids.new_histogram(), grids.new_histogram()
        for index, result in enumerate(ordered_map(task, self._starts, self._threads)):
            if grids.is_small:
                total += result
            else:
                moments[index] = grids.add(shared, result)
                if (index + 1) * step % _STATES_PER_SUM == 0:
                    total += shared
                    shared.fill(0)
            self._advance()
        total += shared
        return total, moments, found

    def _advance(self) -> None:
        self._done += 1
        if self._progress is not None:
            self._progress(self._done, self._total)


def _as_deltas(delta: float | Sequence[float]) -> list[float]:
    widths = np.array(delta, dtype=object).reshape(-1)
    deltas = [require_positive("delta", width) for width in widths]
    if not deltas:
        raise InputError("delta is empty. Give at least one width for the energy bins.")
    if min(deltas) < MIN_DELTA:
        raise InputError(
            f"delta must be at least {MIN_DELTA:g}, the precision of the energies, "
            f"not {min(deltas):g}."
        )
    return deltas


def _binned_spectrum(delta: float, bins: NDArray[np.float64], has_data: bool) -> BinnedSpectrum:
    multiple, mass, degeneracy, clamped = bins
    probability = mass / mass.sum()
    positive = probability[probability > 0]
    return BinnedSpectrum(
        delta=delta,
        relevance=max(0.0, -float((positive * np.log(positive)).sum())),
        energy=multiple * delta,
        probability=probability,
        degeneracy=degeneracy.astype(np.int64),
        clamped=clamped.astype(np.int64) if has_data else None,
    )
