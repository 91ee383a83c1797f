"""The pairwise maximum-entropy model of a table: the Ising model of highest likelihood."""

import math
import numbers
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from olmcore._arrays import require_same_order
from olmcore._errors import InputError, require_integer
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore._numerics import entropy
from olmcore.ising._exact.spectrum import checked_delta
from olmcore.ising._measure import MachineMeasures, measure_machine
from olmcore.ising._model import MAX_MODEL_SPINS, Array, Coding, IsingModel
from olmcore.ising._pairwise.exact import fit_exactly
from olmcore.ising._pairwise.problem import Problem
from olmcore.ising._pairwise.result import PairwiseFit, log_weights
from olmcore.ising._pairwise.sample import Bits, are_counts, as_bits, gather, n_samples, row_weights
from olmcore.ising._pairwise.sampled import fit_by_sampling
from olmcore.ising._pairwise.terms import Terms, connected
from olmcore.ising._sampling.estimate import MAX_SWEEPS, MIN_SWEEPS

FitMethod = Literal["auto", "exact", "sampled"]

# The exact fit is chosen up to the first size, and allowed up to the second.
AUTO_EXACT_SPINS, MAX_EXACT_FIT_SPINS = 26, 30
# Parameters this small are rounding, as the couplings of independent columns are.
_ROUNDING = 1e-12


def fit_pairwise(
    data: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    fields: bool = True,
    coding: Coding = "spin",
    symmetrise: bool = False,
    l2: float = 0.0,
    held_out: float = 0.0,
    method: FitMethod = "auto",
    steps: int | None = None,
    delta: float = 0.5,
    sweeps: int | None = None,
    names: Sequence[str | int] | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> PairwiseFit:
    """Fit p(s) ~ exp(sum_{i<j} J_ij s_i s_j + sum_i h_i s_i), with a spin for each column.

    It is the distribution of highest entropy that has the data's means and pair correlations.
    Unlike the machine of `fit_likelihood`, it has no hidden spins.

    Parameters
    ----------
    data : array_like
        A row for each sample, and 2 to 512 columns of 0 and 1, or of -1 and +1.
    weights : array_like, optional
        One for each row. Whole numbers are taken as how often it was seen.
    fields : bool
        Whether to fit h, or else hold it at 0.
    coding : {"spin", "binary"}
        Whether J and h are for spins of +-1, or for "binary" units of 0 and 1.
    symmetrise : bool
        Whether to take each row flipped as well, as for votes whose sides have no fixed meaning.
    l2 : float
        The fit maximises the mean of ln p(s) less l2 (sum J^2 + sum h^2) / 2, with the free J and
        h written for +-1 spins whatever the coding.
    held_out : float
        The share of the rows to leave out of the fit, at random, and to score it on.
    method : {"auto", "exact", "sampled"}
        "exact" sums over all states, for at most 30 columns. "sampled" fits the pseudo-likelihood
        and refines it with Markov chains. "auto" is exact up to 26 columns.
    steps : int, optional
        The steps in the first of up to three rounds of refinement. By default 150 to 2,000, more
        for more rows.
    delta : float
        The precision of the relevance H_Delta[E], in nats.
    sweeps
        As in `measure_machine`, which estimates ln Z and the curve of more than 30 columns.
    names : sequence of str or int, optional
        Those of the columns, for messages and the result. A data frame's are the default.
    seed : int
        Seed of the chains, and of the rows held out.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total, for each stage in turn.

    Returns
    -------
    PairwiseFit
        The couplings and fields, and how well they explain the data, in nats.

    Raises
    ------
    InputError
        If `l2` is 0 and the data need an infinite parameter, as a constant column does.

    Examples
    --------
    >>> from olmcore.ising import fit_pairwise
    >>> rows = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    >>> fit_pairwise(rows, weights=[30, 4, 4, 9, 4, 9, 9, 31]).converged
    True
    """
    bits = as_bits(data)
    require_same_order(data, weights=weights)
    n = require_integer("The number of columns", bits.shape[1], 2, MAX_MODEL_SPINS)
    given_names, labels = _names(data, names, n)
    exact = _is_exact(method, n)
    l2, held_out = _number("l2", l2, math.inf), _number("held_out", held_out, 1)
    steps = None if steps is None else require_integer("steps", steps, 2)
    if sweeps is not None:
        require_integer("sweeps", sweeps, MIN_SWEEPS, MAX_SWEEPS)
    # A stand-in for the fitted model, so that a bad coding or delta is refused before the work.
    checked_delta(delta, IsingModel(np.eye(2, k=1) / 2, coding=coding))
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    fitted, kept_out = _split(row_weights(weights, len(bits)), held_out, seed)

    # BLAS gets one thread, since its sums might otherwise depend on their number.
    with threadpool_limits(1, "blas"):
        # The spins of symmetric data have no fields, which sampling would only find roughly.
        terms = Terms(n, False) if symmetrise and fields else Terms(n, bool(fields), coding)
        sample = gather(bits, fitted, symmetrise)
        problem = Problem(sample, terms, l2, labels)
        problem.require_finite_optimum()
        if exact:
            solution = fit_exactly(problem, threads, progress)
        else:
            solution = fit_by_sampling(problem, steps, seed, threads, progress)
        model, shift = _in_coding(terms, solution.parameters, coding)
        curve = measure_machine(
            model,
            delta,
            at=1,
            method="exact" if n <= MAX_EXACT_FIT_SPINS else "estimate",
            # The curve matters near J = 1, which takes far fewer sweeps than its frozen end.
            sweeps=sweeps or min(2**29 // n**2, 2**14),
            seed=seed,
            threads=threads,
            progress=progress,
        )
        log_z, log_z_error = (
            curve.log_z(1) if solution.log_z is None else (solution.log_z + shift, 0.0)
        )
        likelihood = float(solution.parameters @ problem.target) + shift - log_z
        held, held_error = _held_out(model, bits, kept_out, symmetrise, log_z, log_z_error)

    assert curve.at is not None
    observed, predicted = problem.observed, solution.predictions
    on = (1 + observed.moments[:n] * terms.fields) / 2
    independent, of_data = entropy(on) + entropy(1 - on), entropy(sample.shares)
    # Independent data leave nothing to capture.
    information = independent - of_data if independent - of_data > 1e-9 else math.nan
    gaps = terms.free(predicted.moments) - problem.target
    reason = " ".join(filter(None, (solution.reason, _doubt(curve))))
    return PairwiseFit(
        model=model,
        names=given_names,
        method="exact" if exact else "sampled",
        n_samples=sample.size,
        log_z=log_z,
        log_likelihood=likelihood,
        log_likelihood_error=log_z_error,
        held_out_log_likelihood=held,
        held_out_error=held_error,
        resolution=curve.at.resolution,
        resolution_error=curve.at_error.resolution,
        independent_entropy=independent,
        data_entropy=of_data,
        captured=(independent + likelihood) / information,
        captured_error=log_z_error / information,
        unique_share=sample.unique_share,
        largest_gap=float(np.abs(gaps).max()),
        misfit=problem.misfit(gaps),
        misfit_error=solution.noise,
        largest_misfit=float(np.abs(gaps / problem.sampling_error).max()),
        converged=not reason,
        reason=reason,
        curve=curve,
        triplets=problem.triplets,
        data_triplets=connected(terms, observed, problem.triplets),
        model_triplets=connected(terms, predicted, problem.triplets),
        data_activity=observed.activity,
        model_activity=predicted.activity,
    )


def _names(
    data: object, names: Sequence[str | int] | None, n: int
) -> tuple[tuple[str, ...] | None, list[str]]:
    """Return the columns' names, unless they are only counted from 1, and how to cite each."""
    given = list(getattr(data, "columns", range(1, n + 1)) if names is None else names)
    if len(given) != n:
        raise InputError(f"Give one of names for each of the {n} columns, not {len(given)}.")
    labels = [repr(str(name)) if isinstance(name, str) else str(name) for name in given]
    return None if given == list(range(1, n + 1)) else tuple(map(str, given)), labels


def _is_exact(method: FitMethod, n: int) -> bool:
    if method not in get_args(FitMethod):
        raise InputError(f"method must be one of {', '.join(get_args(FitMethod))}, not {method!r}.")
    if method == "exact" and n > MAX_EXACT_FIT_SPINS:
        raise InputError(
            f"The data have {n} columns, and at most {MAX_EXACT_FIT_SPINS} can be fitted exactly, "
            "since each doubles the time. Choose the method 'sampled', or fewer columns."
        )
    return method == "exact" or (method == "auto" and n <= AUTO_EXACT_SPINS)


def _number(name: str, value: object, limit: float) -> float:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < limit):
        below = "finite" if limit == math.inf else f"below {limit:g}"
        raise InputError(f"{name} must be 0 or more, and {below}, not {value!r}.")
    return float(value)


def _split(weights: Array, held_out: float, seed: int) -> tuple[Array, Array | None]:
    """Share the weights between the fit and its test. A row seen often goes partly to each."""
    if not held_out:
        return weights, None
    rng = stream(seed, "held out")
    if are_counts(weights) and weights.max() > 1:
        kept_out = rng.binomial(weights.astype(np.int64), held_out).astype(np.float64)
    else:
        kept_out = weights * (rng.permutation(len(weights)) < round(held_out * len(weights)))
    if not kept_out.any() or not (weights - kept_out).any():
        raise InputError(f"held_out = {held_out:g} leaves no row on one side. Give another share.")
    return weights - kept_out, kept_out


def _in_coding(terms: Terms, parameters: Array, coding: Coding) -> tuple[IsingModel, float]:
    """Return the model, and what its coding adds to -E(s), and so to ln Z."""
    couplings, fields = terms.model(np.where(np.abs(parameters) < _ROUNDING, 0, parameters))
    if coding == "spin":
        return IsingModel(couplings, fields), 0.0
    # With s = 2x - 1.
    binary = IsingModel(4 * couplings, 2 * (fields - couplings.sum(axis=1)), coding)
    return binary, float(fields.sum() - couplings.sum() / 2)


def _held_out(
    model: IsingModel,
    bits: Bits,
    weights: Array | None,
    symmetrise: bool,
    log_z: float,
    error: float,
) -> tuple[float | None, float | None]:
    if weights is None:
        return None, None
    bits, weights = bits[weights > 0], weights[weights > 0]
    scores = log_weights(model, bits)
    if symmetrise:
        scores = (scores + log_weights(model, 1 - bits)) / 2
    mean = np.average(scores, weights=weights)
    variance = np.average((scores - mean) ** 2, weights=weights)
    size = n_samples(weights)
    return float(mean - log_z), math.sqrt(
        variance / (size - 1) + error**2
    ) if size > 1 else math.nan


def _doubt(curve: MachineMeasures) -> str:
    if curve.max_coupling >= 1:
        return ""
    return f"The entropy and the likelihood, at J = 1, are in doubt. {curve.reason}"
