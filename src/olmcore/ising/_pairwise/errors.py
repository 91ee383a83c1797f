"""What the size of the data leaves in doubt: couplings, entropies and the share captured."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from olmcore._montecarlo.rows import Rows
from olmcore._montecarlo.units import are_counts, widening
from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore._numerics import entropy, number_rows
from olmcore.ising._model import Array, Bits
from olmcore.ising._pairwise.problem import Problem
from olmcore.ising._pairwise.sample import ROWS_AT_ONCE, n_samples
from olmcore.measures._spectrum import Spectrum

# Units of dependent rows are pooled into at most this many batches.
_BATCHES = 64
# The information is a mean over rows, for which rows times pairs are kept to about this.
_WORK, _FEWEST_ROWS, _MOST_ROWS = 2e8, 128, 4096
# The bias of a share is known only while few rows are new, and matters only from this size on.
_MOST_NEW, _LEAST_BIAS = 0.05, 1e-3
# Levels within so many nats of the likeliest are shaken so many times.
_NEGLIGIBLE, _TRIALS = 12.0, 16


class Captured(NamedTuple):
    """The share and its error, unless its bias is larger, and the range in which it lies."""

    captured: float = math.nan
    captured_error: float = math.nan
    captured_lower: float = math.nan
    captured_upper: float = math.nan


def inflation(bits: Bits, rows: Rows, residuals: Callable[[Array], Array]) -> Array:
    """Return how many times the rows' dependence raises the variance of each mean r_i r_j.

    `residuals` turns rows of +-1 into r. A last r of 1 is added, for the means of the others.
    """
    n = bits.shape[1] + 1
    if rows.kind == "independent" or rows.n_units < 2:
        return np.ones((n, n))
    weights = np.ones(len(bits)) if rows.weights is None else rows.weights
    shares, batches = weights / weights.sum(), rows.units % _BATCHES
    mean, square, between, crossed = np.zeros((4, n, n))
    masses = np.bincount(batches, shares)
    for batch, mass in enumerate(masses):
        members, total = np.flatnonzero(batches == batch), np.zeros((n, n))
        for start in range(0, len(members), ROWS_AT_ONCE):
            chosen = members[start : start + ROWS_AT_ONCE]
            r = np.column_stack([residuals(2.0 * bits[chosen] - 1), np.ones(len(chosen))])
            total += (r.T * shares[chosen]) @ r
            square += (r.T**2 * shares[chosen]) @ r**2
        mean += total
        between += total**2
        crossed += mass * total
    overlap = float(masses @ masses)
    variance = (between - 2 * mean * crossed + overlap * mean**2) / max(1 - overlap, 1e-12)
    alone = (square - mean**2) / n_samples(weights)
    # Copies of a spin, or constant ones, leave nothing but rounding.
    return np.divide(variance, alone, out=np.ones((n, n)), where=square - mean**2 > 1e-9)


def parameter_errors(
    problem: Problem, parameters: Array, bits: Bits, rows: Rows, threads: int
) -> tuple[Array, float]:
    """Return the error of each J_ij for +-1 spins, and the fit's optimism in nats a row.

    The errors are those of a fit without the penalty, or the pull of that where it is more.
    """
    terms, size, n = problem.terms, problem.sample.size, problem.terms.n_spins
    if problem.sample.is_law:
        return np.zeros((n, n)), 0.0
    couplings, fields = terms.model(parameters)
    information = _information(problem, couplings, fields, threads)
    factors = inflation(bits, rows, lambda spins: spins - np.tanh(spins @ couplings + fields))
    fitted = factors[:n, :n] * information / (information + problem.l2 + 1e-300)
    optimism = (np.triu(fitted, 1).sum() + terms.fields * factors[n, :n].sum()) / size
    # A prior of width 1 bounds the error of what the rows say nothing about.
    information += 1 / size
    noise = np.sqrt(factors[:n, :n].clip(min=1) / (size * information))
    noise *= widening(min(rows.n_units, math.inf if rows.kind == "independent" else _BATCHES))
    errors = np.maximum(noise, problem.l2 * np.abs(couplings) / information)
    np.fill_diagonal(errors, 0)
    return errors, float(optimism)


def _information(problem: Problem, couplings: Array, fields: Array, threads: int) -> Array:
    """Return what one row tells of each coupling, if nothing is known of the pair's other fields.

    Given the other spins, a pair is a 2 x 2 table whose log odds ratio is 4 J, with the variance
    sum 1 / p. For fields a and b from the others, that makes the information 4 / (1 + A B +
    (A + B) cosh 2J), with A = cosh 2a and B = cosh 2b. The whole model knows a little more.
    """
    sample, n = problem.sample, len(fields)
    sample = sample.thinned(int(np.clip(2 * _WORK / n**2, _FEWEST_ROWS, _MOST_ROWS)), stream(0))
    spins, links = sample.spins.T.astype(np.float32, order="C"), 2 * couplings.astype(np.float32)
    local = links @ spins + 2 * fields.astype(np.float32)[:, None]

    def later(i: int) -> Array:
        link = links[i, i + 1 :, None]
        # The limit keeps the product within single precision.
        a, b, c = (
            (grown := np.exp(x.clip(-28, 28))) / 2 + 0.5 / grown
            for x in (local[i] - link * spins[i + 1 :], local[i + 1 :] - link * spins[i], link)
        )
        return np.pad(4 / (1 + a * b + (a + b) * c) @ sample.shares.astype(np.float32), (i + 1, 0))

    upper = np.array(list(ordered_map(later, range(n), threads)), np.float64)
    return upper + upper.T


def entropy_errors(
    rows: Rows, log_p: Array, optimism: float, lift: float, spectrum: Spectrum
) -> tuple[float, float]:
    """Return the errors of the model's H[s] and H_Delta[E] as those of the source, with their bias.

    H[s] is the mean of -ln p(s), which lacks half the optimism, plus the `lift` of a penalty.
    H_Delta[E] is about that of a Gaussian with the variance of ln p(s), to which the noise of the
    parameters adds the optimism.
    """
    if np.isnan(log_p).any():
        return math.nan, math.nan
    delta = spectrum.delta or 0.0
    mean, error = rows.mean(log_p)
    variance, variance_error = rows.mean((log_p - mean) ** 2)
    least = max(variance - optimism - 2 * variance_error, 0)
    # The variance that rounding to bins adds.
    rounding = delta**2 / (2 * math.pi * math.e)
    smooth = math.log((variance + rounding) / (least + rounding)) / 4
    bias = max(optimism / 2, lift - optimism / 2)
    return math.hypot(error, bias), math.hypot(smooth, _roughness(spectrum, delta, optimism))


def _roughness(spectrum: Spectrum, delta: float, variance: float) -> float:
    """Return how far H_Delta[E] moves as noise in ln p(s) takes likely states to other bins."""
    log_mass = spectrum.log_degeneracy - spectrum.energy
    likely = log_mass > log_mass.max() - _NEGLIGIBLE
    log_ways, energy = spectrum.log_degeneracy[likely], spectrum.energy[likely]
    # The noise of a level's many states averages out, but for a state and its mirror image.
    spread, rng = np.sqrt(variance * np.exp(-(log_ways - math.log(2)).clip(min=0))), stream(0)

    def relevance(moved: Array) -> float:
        surprise = moved + np.logaddexp.reduce(log_ways - moved)
        bins = np.rint(surprise / delta)
        return entropy(
            np.bincount((bins - bins.min()).astype(np.intp), np.exp(log_ways - surprise))
        )

    moved = [relevance(energy + spread * rng.normal(size=len(energy))) for _ in range(_TRIALS)]
    return math.sqrt(np.mean(np.subtract(moved, relevance(energy)) ** 2))


def captured_share(
    problem: Problem, bits: Bits, rows: Rows, log_p: Array, log_z_error: float, optimism: float
) -> Captured:
    """Return the share of the multi-information that a model of these `log_p` explains.

    The rows flatter both the model and their own frequencies. The source's entropy lies between
    that of the frequencies and the length of a code that each row had no part in: the frequencies
    of the other units' rows, or the model for a row that they lack.
    """
    sample, n = problem.sample, problem.terms.n_spins
    if rows.weights is not None and not (kept := rows.weights > 0).all():
        bits, rows, log_p = bits[kept], rows.take(kept), log_p[kept]
    weights = np.ones(len(bits)) if rows.weights is None else rows.weights
    means = problem.observed.moments[:n] * problem.terms.fields
    log_on, log_off = np.log(np.maximum((1 + np.array([means, -means])) / 2, 1e-300))
    apart = np.concatenate([
        np.where(bits[start : start + ROWS_AT_ONCE], log_on, log_off).sum(axis=1)
        for start in range(0, len(bits), ROWS_AT_ONCE)
    ])  # fmt: skip
    pattern = number_rows(np.packbits(bits ^ bits[:, :1] if sample.is_symmetric else bits, axis=1))
    seen, total, twins = (
        np.bincount(pattern, weights)[pattern],
        weights.sum(),
        1 + sample.is_symmetric,
    )
    gains, own = log_p - apart, np.log(seen / total / twins) - apart
    (gain, gain_error), information = rows.mean(gains), rows.mean(own)[0]
    if information < 1e-9 or math.isnan(gain):
        return Captured()
    share = gain / information
    if sample.is_law:
        error = log_z_error / information
        return Captured(share, error, share - 2 * error, min(share + 2 * error, 1))
    if gain - optimism < 2 * math.hypot(gain_error, log_z_error):
        # The rows show no dependence that a share could be taken of.
        return Captured()

    if rows.kind == "independent" and are_counts(weights):
        others = (seen - 1) / (total - 1)
    else:
        cell = number_rows(np.column_stack([pattern, rows.units]))
        others = seen - np.bincount(cell, weights)[cell]
        others = np.where(others > 1e-9 * seen, others, 0)
        others /= total - np.bincount(rows.units, weights)[rows.units]
    new = max(float(weights[others == 0].sum() / total), 1 / sample.size)
    with np.errstate(divide="ignore"):
        code = np.logaddexp(np.log((1 - new) * others / twins), math.log(new) + log_p - optimism)
    least = max(rows.mean(code - apart)[0], gain - optimism)
    lower, upper = (gain - optimism) / information, gain / least
    error = math.hypot(rows.mean(gains - share * own)[1], log_z_error) / information
    ends = min(max(lower - 2 * error, 0), 1), min(upper + 2 * error, 1)
    is_biased = new > _MOST_NEW or abs((lower + upper) / 2 - share) > max(error, _LEAST_BIAS)
    return Captured(math.nan, math.nan, *ends) if is_biased else Captured(share, error, *ends)
