"""Checking a machine against data, by evidence that owes nothing to the chains that trained it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import require_same_order
from olmcore._errors import InputError
from olmcore._montecarlo.dependence import Index
from olmcore._montecarlo.jackknife import Groups
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._montecarlo.weights import resample
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore._numerics import sigmoid
from olmcore.rbm._measure import equilibrium
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.fit_check import FitCheck
from olmcore.rbm._model.letters import as_sequences
from olmcore.rbm._model.observables import clamp, hidden_probabilities
from olmcore.rbm._model.parameters import Model, RBMParameters, as_parameters
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.chains import gibbs
from olmcore.rbm._sampling.draws import Draws
from olmcore.rbm._spectrum_result import RBMSpectrum
from olmcore.rbm._training.balance import Axes, Offset
from olmcore.rbm._training.matrix import Matrix, VisibleLayer
from olmcore.rbm._training.moments import row_moments
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.sequence_weights import sequence_weights
from olmcore.rbm._training.table import TrainingTable

_SAMPLES, _SHUFFLED, _AXES, _UNITS_PER_AXIS = 8192, 2000, 12, 4
# In nats, for ln Z. The verdict rests on the samples, and a large machine pays dearly for less.
_TOLERANCE = 0.2
# A fault must be this many standard errors, and of some size too: in standard deviations, a
# share of the data's strongest correlation, or nats and a share of the likelihood.
_ERRORS, _MISMATCH, _LEAST_CAPTURED, _NATS, _SHARE = 4, 0.12, 0.4, 0.01, 0.002
_WIDE_AXES, _WIDE_MISMATCH, _UNEVEN = 32, 0.2, 0.1
_MEAN_FIELD_STARTS, _MEAN_FIELD_SWEEPS, _MEAN_FIELD_ROWS = 8, 10, 256


class Evidence(NamedTuple):
    """Equilibrium samples of both layers, with their weights and independent groups, and ln Z."""

    visible: NDArray[np.uint8]
    hidden: NDArray[np.uint8]
    groups: Groups
    log_z: LogZEstimate
    doubt: str

    @classmethod
    def of(
        cls, model: RBMParameters, draws: Draws, log_z: LogZEstimate, seed: int, threads: int = 1
    ) -> "Evidence":
        """Complete draws of the hidden layer."""
        layers = gibbs(model, 1, stream(seed, "check"), hidden=draws.hidden, threads=threads)
        return cls(*layers, draws.groups, log_z, log_z.reason or draws.doubt)


def check_fit(
    model: Model,
    data: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    spectrum: RBMSpectrum | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> FitCheck:
    """Tell whether an RBM is a model of `data`: whether its equilibrium samples fall where they do.

    It fails if it is worse than independent units, if its samples are centred elsewhere, as when
    clusters have the wrong shares, or if they lack most of the data's strongest correlations.

    Parameters
    ----------
    model : RBM or RBMParameters
        A machine of any size.
    data : array_like
        A row for each sample.
    sample_weight : array_like, optional
        How much each row counts. The `identity` of an `RBM` weights sequences as in training.
    spectrum : RBMSpectrum, optional
        What `measure_spectrum` returned for this machine. Its samples are then used again.
    seed, threads, progress
        As in `measure_spectrum`.

    Returns
    -------
    FitCheck
        With the likelihood beside that of independent units.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, check_fit
    >>> twins = RBMParameters([[12, 12]], [-12], [-6, -6])
    >>> check_fit(twins, 100 * [[0, 0], [1, 1]]).converged
    True
    """
    parameters, workers = as_parameters(model), resolve_threads(threads)
    require_same_order(data, sample_weight=sample_weight)
    states = as_visible(model, data)
    table = TrainingTable(np.asarray(states), VisibleLayer.of(parameters))
    sample, reported = Sample.of(table, sample_weight), None
    if parameters.is_potts and (identity := getattr(model, "identity", None)):
        weights = sequence_weights(states, identity, threads=workers) * sample.shares
        sample, reported = Sample(table, weights), sample
    if spectrum is not None and spectrum.n_hidden != parameters.n_hidden:
        raise InputError("The spectrum is of another machine.")
    if spectrum is None or spectrum._draws is None:
        evidence = gather(parameters, sample, seed, workers, progress)
    else:
        log_z = spectrum.normalisation._computed
        evidence = Evidence.of(parameters, spectrum._draws, log_z, seed, workers)
    letters = as_sequences(table.values, parameters.alphabet)
    arrange = partial(arrange_rows, letters, weights=sample_weight, aligned=bool(reported))
    return judge(parameters, sample, arrange, evidence, seed, workers, reported)._withheld()


def gather(
    model: RBMParameters, sample: Sample, seed: int, threads: int, progress: Progress | None = None
) -> Evidence:
    """Sample a machine afresh. The rows only suggest where its modes may be."""
    rows = sample.table.marked(sample.some(stream(seed, "hints")))
    effort: Any = {"n_samples": _SAMPLES, "tolerance": _TOLERANCE, "seed": seed, "threads": threads}
    found = equilibrium(model, data=rows, progress=progress, **effort)
    return Evidence.of(model, *found, seed, threads)


def mean_log_weight(model: RBMParameters, sample: Sample, threads: int) -> float:
    """Return the mean of ln Z p(x), in double precision if the rows are plain."""
    table = sample.table
    if table.is_drawn or table.missing is not None:
        return sample.log_weight(table.layer.matrix(model), threads)
    return float(clamp(model, table.values, threads).log_weights @ sample.shares)


def judge(
    model: RBMParameters,
    sample: Sample,
    arrange: Callable[[], Rows],
    evidence: Evidence,
    seed: int,
    threads: int = 1,
    reported: Sample | None = None,
) -> FitCheck:
    """Check a machine against `sample`. The likelihoods are those of any `reported` rows.

    `arrange` finds which rows depend on each other, which few checks need to know.
    """
    log_z, rng = evidence.log_z, stream(seed, "judged rows")
    levels = [
        (mean_log_weight(model, each, threads), each.independent_log_likelihood)
        for each in (sample, reported)
        if each
    ]
    mismatch, misplaced = _compare(model, sample, evidence, rng)
    if misplaced and (arranged := arrange()).kind not in ("independent", "blocks"):
        # What only the rows of one family or subject share is not the machine's to learn.
        mismatch, misplaced = _compare(model, sample, evidence, rng, arranged)
    reason = _shortfall(levels[0][0] - log_z.lower, levels[0][1])
    if evidence.doubt and not reason:
        reason = f"The machine could not be checked against its data. {evidence.doubt}"
    log_weight, independent = levels[-1]
    return FitCheck(
        log_weight - log_z.log_z,
        log_z.error,
        log_weight - log_z.upper,
        log_weight - log_z.lower,
        log_z.converged,
        independent,
        log_z.log_z,
        mismatch,
        not (reason or misplaced),
        reason or misplaced,
    )


def _shortfall(log_likelihood: float, independent: float, noise: float = 0) -> str:
    if log_likelihood >= independent - _NATS + _SHARE * independent - noise:
        return ""
    return (
        "The machine fits its data worse than independent units do, by "
        f"{independent - log_likelihood:.3g} nats a row or more."
    )


def wide_offset(
    sample: Sample, evidence: Evidence, rng: np.random.Generator
) -> tuple[Axes, Offset]:
    """Return many axes of the rows and the samples together, and the samples' offset along them.

    A cluster that is rare in the data shows there, if the machine has made it common.
    """
    rows, logs = sample.some(rng)[::2], np.log(evidence.groups.weights + 1e-300)
    both = np.vstack([rows, evidence.visible[resample(logs, len(rows), rng)]])
    axes = Axes.of(sample, sample.layer.indicators(both), _WIDE_AXES, rng)
    return axes, Offset.of(axes.places(evidence.visible), evidence.groups)


def _compare(
    model: RBMParameters,
    sample: Sample,
    evidence: Evidence,
    rng: np.random.Generator,
    arranged: Rows | None = None,
) -> tuple[float, str]:
    """Return the distance between the means, and how the samples miss the data, if they do."""
    chosen, groups = sample.choose(sample.n_some, rng), evidence.groups
    rows, units = sample.table.states(chosen, rng), np.arange(len(chosen))
    # Axes that were fitted to the same rows, or their relatives, would find correlations in noise.
    first, second = units[::2], units[len(rows) > 1 :: 2]
    if arranged and 0 < (side := arranged.half(rng)[chosen]).sum() < len(side):
        first, second, units = units[side], units[~side], arranged.units[chosen]
    axes = Axes.of(sample, sample.layer.indicators(rows[first]), _AXES, rng)
    near = Offset.of(axes.places(evidence.visible), groups)
    mismatch, (many, wide) = near.size, wide_offset(sample, evidence, rng)
    for offset, limit in ((near, _MISMATCH), (wide, _WIDE_MISMATCH)):
        if offset.exceeds(limit, 1 / sample.size):
            return offset.size, (
                "The machine's samples do not fall where the data do: their mean is "
                f"{offset.size:.2g} standard deviations away, as when clusters have the wrong "
                "shares."
            )

    if lack := _unlearnt(model, sample, evidence, axes, rows, second, units, rng):
        return mismatch, lack
    # What stands in for a missing cell varies with nothing.
    is_whole = sample.table.missing is None
    if is_whole and (gap := _unevenness(model, sample, rows, units, evidence, many)) > _UNEVEN:
        return mismatch, (
            "The machine's samples do not fall where the data do: their mean is right, but a "
            f"hidden unit's covariance with one of their axes is off by {gap:.2g}, as when two "
            "opposite clusters have the wrong shares."
        )
    return mismatch, ""


def _unlearnt(
    model: RBMParameters,
    sample: Sample,
    evidence: Evidence,
    axes: Axes,
    rows: NDArray[np.uint8],
    others: Index,
    units: Index,
    rng: np.random.Generator,
) -> str:
    """Say which correlation the samples lack, of those that the rows `others` show along the axes.

    What correlations add to the variance along an axis is what shuffling each column takes away.
    """
    shuffled = rng.permuted(np.resize(rows, (max(len(rows), _SHUFFLED), rows.shape[1])), axis=0)
    own, apart = axes.places(rows[others]), axes.places(shuffled).var(axis=0)
    squares = (own - own.mean(axis=0)) ** 2
    noise = (squares.var(axis=0) + 2 * apart**2) / min(len(own), sample.size / 2)
    # Units that disagree add noise, but at most what they would if they shared no correlation.
    shares = np.bincount(units[others]) / len(own)
    seen = [_unit_noise(each, units[others]) for each in squares.T]
    errors = np.sqrt(np.maximum(noise, np.minimum(seen, 2 * apart**2 * (shares @ shares))))
    wanted, groups = squares.mean(axis=0) - apart, evidence.groups
    spreads = [
        groups.mean((x - groups.mean(x)[0]) ** 2)[0] for x in axes.places(evidence.visible).T
    ]
    captured, lengths = (spreads - apart).clip(0), np.square(axes.directions).sum(axis=0)
    captured[0] = captured @ (lengths[0] / lengths)
    # Any machine should have the strongest correlation, and one with units to spare the next too.
    is_due = (np.arange(len(wanted)) < model.n_hidden // _UNITS_PER_AXIS) & (wanted > 2 * apart)
    is_due[0] = True
    is_lacking = (wanted > _ERRORS * errors) & (captured < _LEAST_CAPTURED * (wanted - 2 * errors))
    for axis in np.flatnonzero(is_due & is_lacking)[:1]:
        which = f"correlation along axis {axis + 1}" if axis else "strongest correlation"
        return (
            "The machine has hardly learnt its data: its samples have "
            f"{captured[axis] / wanted[axis]:.0%} of their {which}."
        )
    return ""


def _unevenness(
    model: RBMParameters,
    sample: Sample,
    rows: NDArray[np.uint8],
    units: Index,
    evidence: Evidence,
    axes: Axes,
) -> float:
    """Return the largest gap, less its noise, in how a hidden unit varies with an axis.

    That is the likelihood's gradient, which vanishes even for a machine that is too small.
    """
    own, drawn = (
        (axes.places(each), hidden_probabilities(model, sample.table.marked(each)))
        for each in (rows, evidence.visible)
    )
    usual, groups = own[1].mean(axis=0), evidence.groups
    wanted = own[0].T @ (own[1] - usual) / len(rows)
    gaps = (drawn[0].T * groups.weights) @ (drawn[1] - usual) - wanted
    largest = 0.0
    for axis, unit in enumerate(np.abs(gaps).argmax(axis=1)):
        seen, made = (places[:, axis] * (on[:, unit] - usual[unit]) for places, on in (own, drawn))
        # Few rows may lack a cluster by chance, and then only the samples show how it varies.
        spread = max(seen.var(), groups.mean(made**2)[0] - groups.mean(made)[0] ** 2)
        noise = max(spread / min(len(rows), sample.size), _unit_noise(seen, units))
        noise += groups.error(groups.mean(made)[1]) ** 2
        largest = max(largest, abs(gaps[axis, unit]) - _ERRORS * math.sqrt(noise))
    return largest


def _unit_noise(values: NDArray[Any], units: Index) -> float:
    """Return the variance of the mean of values, which depend on each other only within units."""
    return float(np.square(np.bincount(units, values - values.mean())).sum()) / len(values) ** 2


def glance(matrix: Matrix, sample: Sample, seed: int) -> str:
    """Say if a machine is clearly worse than independent units, by a mean-field bound on ln Z.

    Training fails by leaving a deep mode far from the data, so the starts are not all near them.
    """
    layer, rng = sample.layer, stream(seed, "glance")
    rows, bias = sample.draw(_MEAN_FIELD_ROWS, rng), sample.independent_bias
    weights, hidden_bias, visible_bias = matrix[:-1, :-1], matrix[-1, :-1], matrix[:-1, -1]
    own = row_moments(layer, matrix, layer.packed(rows), None)[0]
    independent = layer.log_chances(bias)[np.arange(layer.shape[0]), rows].sum(axis=1)
    up = layer.indicators(rows[:_MEAN_FIELD_STARTS]) @ weights + hidden_bias
    up = np.vstack([up, -up, np.abs(up[:1]), -np.abs(up[:1])]).clip(-30, 30)
    noise, bounds = 3 * (own - independent).std() / math.sqrt(len(rows)), -np.inf
    for left in reversed(range(_MEAN_FIELD_SWEEPS)):
        hidden = sigmoid(up).astype(matrix.dtype)
        log_sums, visible = layer.sum_out(hidden @ weights.T + visible_bias)
        # The hidden units' entropy and bias term, and the visible layer summed out.
        now = (np.logaddexp(0, up) - hidden * (up - hidden_bias)).sum(axis=1) + log_sums
        hoped = (now + left * (now - bounds)).max()
        if not (left and _shortfall(own.mean() - hoped, independent.mean(), noise)):
            break  # Even at their present pace, the sweeps that are left would find no fault.
        bounds, up = now, visible @ weights + hidden_bias
    return _shortfall(own.mean() - now.max(), independent.mean(), noise)
