"""The exact energy spectrum of an RBM's hidden layer.

Bins are fixed in E = -ln p(s), so one pass over the states finds ln Z and a second bins them.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_positive
from olmcore._native.threads import Progress
from olmcore._numerics import entropy
from olmcore.rbm._exact.energy_bins import MIN_DELTA, EnergyGrids, sparse_bins
from olmcore.rbm._exact.enumeration import require_enumerable
from olmcore.rbm._exact.passes import Passes, sum_smaller_side
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.observables import clamp
from olmcore.rbm._model.parameters import Model, as_parameters, checked_parameters
from olmcore.rbm._spectrum_result import BinnedSpectrum, RBMSpectrum


def log_partition(
    model: Model, *, threads: int | None = None, progress: Progress | None = None
) -> float:
    """Return ln Z exactly, where Z is the sum that makes an RBM's probabilities add up to 1.

    It sums Eq. 26 of the relevance paper over the states of the smaller layer, of at most 36 units.
    The other may have any size. For larger machines use `estimate_log_z`.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted machine, or its weights and biases.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    float
        ln Z, in nats.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, log_partition
    >>> coins = RBMParameters(np.zeros((3, 2)), np.zeros(3), np.zeros(2))
    >>> round(log_partition(coins), 3)  # 5 ln 2
    3.466
    """
    return sum_smaller_side(as_parameters(model), threads, progress)[0]


def exact_spectrum(
    model: Model,
    delta: float | Sequence[float] = 0.5,
    *,
    data: ArrayLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RBMSpectrum:
    """Measure an RBM exactly, by visiting all 2^n states s of its n hidden units.

    The energy of a state is E = -ln p(s). The resolution H[s] is its mean, and the relevance
    H_Delta[E] the entropy of its histogram (Eqs. 27 to 29 of the relevance paper). n may be at most
    36, and each further unit doubles the time. `measure_spectrum` takes any size.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted machine, or its weights and biases.
    delta : float or sequence of float
        The width of a bin in nats, or several widths.
    data : array_like, optional
        Rows as in training. They add the log-likelihood, H[s|x] and N(E).
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    RBMSpectrum
        In nats, with errors of 0 and no null.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, exact_spectrum
    >>> coins = RBMParameters(np.zeros((3, 2)), np.zeros(3), np.zeros(2))
    >>> round(exact_spectrum(coins).resolution, 3)  # 3 ln 2
    2.079
    """
    return enumerate_spectrum(model, delta, data, threads, progress)[0]


def enumerate_spectrum(
    model: Model,
    delta: float | Sequence[float],
    data: ArrayLike | None,
    threads: int | None,
    progress: Progress | None,
) -> tuple[RBMSpectrum, Passes]:
    """Return `exact_spectrum` and its passes, from which states can be drawn without another."""
    parameters = checked_parameters(model)
    require_enumerable(
        parameters, "Estimate the spectrum instead, with measure_spectrum's method 'estimate'."
    )
    deltas = as_deltas(delta)
    sample_states, data_log_weight, conditional_entropy = np.empty(0, np.int64), None, None
    if data is not None:
        states, log_weights, entropies = clamp(parameters, as_visible(model, data), threads)
        sample_states = np.sort(states)
        data_log_weight, conditional_entropy = float(log_weights.mean()), float(entropies.mean())

    passes = Passes(parameters, threads, progress, n_passes=2)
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
    spectrum = RBMSpectrum(
        log_z=log_z,
        # The mass differs from 1 by the error of the first pass's ln Z, which this form cancels.
        resolution=max(0.0, energy / mass + math.log(mass)),
        min_energy=float(moments[:, 2].min()),
        max_energy=float(moments[:, 3].max()),
        binned=tuple(binned),
        log_likelihood=None if data_log_weight is None else data_log_weight - log_z,
        conditional_entropy=conditional_entropy,
        n_hidden=parameters.n_hidden,
    )
    return spectrum, passes


def as_deltas(delta: float | Sequence[float]) -> list[float]:
    """Return one width of the bins, or several, as a checked list."""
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
    return BinnedSpectrum(
        delta=delta,
        relevance=entropy(probability),
        energy=multiple * delta,
        probability=probability,
        degeneracy=degeneracy.astype(np.int64),
        clamped=clamped.astype(np.int64) if has_data else None,
        relevance_error=0.0,
        probability_error=np.zeros(len(mass)),
        log_degeneracy=np.log(degeneracy),
        log_degeneracy_error=np.zeros(len(mass)),
    )
