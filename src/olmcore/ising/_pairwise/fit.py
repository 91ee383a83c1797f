"""The pairwise maximum-entropy model of a table: the Ising model of highest likelihood."""

import math
import numbers
import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import require_same_order
from olmcore._errors import InputError, OlmcoreWarning, argument, require_integer
from olmcore._montecarlo.budget import Clock
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.blas import single_blas_thread
from olmcore._native.threads import Progress, resolve_threads
from olmcore._numerics import entropy
from olmcore.ising._exact.spectrum import checked_delta
from olmcore.ising._measure import checked_time_limit, measure_machine
from olmcore.ising._model import MAX_MODEL_SPINS, Array, Bits, Coding, IsingModel, as_bits
from olmcore.ising._pairwise.errors import (
    Captured,
    captured_share,
    entropy_errors,
    parameter_errors,
)
from olmcore.ising._pairwise.optimum import MAX_EXACT_FIT_SPINS, FitMethod, Fitter, is_exact
from olmcore.ising._pairwise.problem import Problem
from olmcore.ising._pairwise.result import PairwiseFit, log_weights
from olmcore.ising._pairwise.sample import gather
from olmcore.ising._pairwise.terms import Terms, connected
from olmcore.ising._sampling.estimate import MAX_SWEEPS, MIN_SWEEPS

# Parameters this small are rounding, as the couplings of independent columns are.
_ROUNDING = 1e-12
_LAW = "The rows list the states with their probabilities, which are taken to be exact."


def fit_pairwise(
    data: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    fields: bool = True,
    coding: Coding = "spin",
    symmetrise: bool = False,
    l2: float | None = None,
    l2_fields: float | None = None,
    held_out: float = 0.0,
    groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    method: FitMethod = "auto",
    steps: int | None = None,
    delta: float = 0.5,
    sweeps: int | None = None,
    time_limit: float | None = None,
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
        A row for each sample, and 2 to 2,048 columns of 0 and 1, or of -1 and +1.
    weights : array_like, optional
        One for each row. Whole numbers are taken as how often it was seen.
    fields : bool
        Whether to fit h, or else hold it at 0.
    coding : {"spin", "binary"}
        Whether J and h are for spins of +-1, or for "binary" units of 0 and 1.
    symmetrise : bool
        Whether to take each row flipped as well, as for votes whose sides have no fixed meaning.
    l2 : float, optional
        The fit maximises the mean of ln p(s) less l2 (sum J^2 + sum h^2) / 2, with the free J and
        h written for +-1 spins whatever the coding. By default it is 0 unless that fit would
        overfit or be infinite, and is then chosen by cross-validation.
    l2_fields : float, optional
        Takes the place of `l2` for h. Beside a chosen `l2` it is 1 / N, for N rows.
    held_out : float
        The share of the rows to leave out of the fit, and to score it on.
    groups, independent
        As in `olmcore.arrange_rows`, which decides how rows are held out, and what they are worth.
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
    time_limit : float, optional
        About the most seconds for refining the fit and measuring it, which "auto" also heeds. A
        seed then no longer fixes the result.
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
    require_same_order(data, weights=weights, groups=groups)
    n = require_integer("The number of columns", bits.shape[1], 2, MAX_MODEL_SPINS)
    given_names, labels = _names(data, names, n)
    clock = Clock(time_limit=checked_time_limit(time_limit))
    exact = is_exact(method, n, clock.time_limit / 2)
    held_out = _number("held_out", held_out, 1)
    if l2 is not None:
        l2 = _number("l2", l2, math.inf)
        l2_fields = l2 if l2_fields is None else _number("l2_fields", l2_fields, math.inf)
    elif l2_fields is not None:
        raise InputError(f"Give {argument('l2')} too, or leave {argument('l2_fields')} out.")
    steps = None if steps is None else require_integer("steps", steps, 2)
    if sweeps is not None:
        require_integer("sweeps", sweeps, MIN_SWEEPS, MAX_SWEEPS)
    # A stand-in for the fitted model, so that a bad coding or delta is refused before the work.
    checked_delta(delta, IsingModel(np.eye(2, k=1) / 2, coding=coding))
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    every = arrange_rows(
        bits, weights=weights, groups=groups, independent=independent, threads=threads
    )
    if held_out and gather(bits, every.weights, symmetrise).is_law:
        message = f"{_LAW} So none is held out. To hold out a part of a sample, give its counts."
        warnings.warn(message, OlmcoreWarning, stacklevel=2)
        held_out = 0
    split = every.split(held_out, seed) if held_out else None
    rows = every.take(split.train, split.train_weights) if split else every
    fitted = bits[split.train] if split else bits

    with single_blas_thread():
        terms = _terms(n, fields, coding, symmetrise)
        sample = gather(fitted, rows.weights, symmetrise)
        problem = Problem(sample, terms, l2 or 0.0, l2_fields or 0.0, labels)
        fitter = Fitter(exact, seed, threads, steps, clock.time_limit / 2, progress)
        if l2 is None:
            problem, solution, l2_reason = fitter.choose(problem, fitted, rows)
        else:
            problem.require_finite_optimum()
            solution, l2_reason = fitter.solve(problem), ""
        model, shift = _in_coding(terms, solution.parameters, coding)
        measure = partial(
            measure_machine,
            model,
            delta,
            at=1,
            method="auto" if n <= MAX_EXACT_FIT_SPINS else "estimate",
            data=fitted,
            time_limit=max(clock.time_limit - clock.elapsed, 0),
            seed=seed,
            threads=threads,
            progress=progress,
        )
        # The curve matters near J = 1, which mostly takes far fewer sweeps than its frozen end.
        curve = measure(sweeps=sweeps or int(np.clip(2**29 // n**2, 2**10, 2**14)))
        is_short = curve.max_coupling < 1 or math.isnan(curve.peak.coupling)
        if is_short and sweeps is None and time_limit is None and not solution.reason:
            curve = measure()
        log_z, log_z_error = (
            curve.log_z(1) if solution.log_z is None else (solution.log_z + shift, 0.0)
        )
        likelihood = float(solution.parameters @ problem.target) + shift - log_z
        held = held_error = None
        if split:
            scores = log_weights(model, bits[split.held_out]) - log_z
            held, held_error = every.take(split.held_out, split.held_out_weights).mean(scores)
            held_error = math.hypot(held_error, log_z_error)
        errors, optimism = parameter_errors(problem, solution.parameters, fitted, rows, threads)
        log_p = log_weights(model, fitted) - log_z
        captured = captured_share(problem, fitted, rows, log_p, log_z_error, optimism)
    # A penalty holds the model's moments back from the data's, by l2 times each parameter.
    lift, of_rows = float(problem.penalty @ solution.parameters**2), (0.0, 0.0)
    if not sample.is_law:
        of_rows = entropy_errors(rows, log_p, optimism, lift, curve.spectrum)
    if rows.doubt:
        errors, of_rows, captured = errors * math.nan, (math.nan, math.nan), Captured()

    assert curve.at is not None
    observed, predicted = problem.observed, solution.predictions
    on = (1 + observed.moments[:n] * terms.fields) / 2
    gaps = terms.free(predicted.moments) - problem.target
    doubt = f"The entropy and the likelihood, at J = 1, are in doubt. {curve.reason}"
    reason = " ".join(filter(None, (solution.reason, doubt * (curve.max_coupling < 1), rows.doubt)))
    return PairwiseFit(
        model=IsingModel(model.couplings, model.fields, coding, reason=reason, names=given_names),
        names=given_names,
        method="exact" if exact else "sampled",
        n_samples=sample.size,
        split=_LAW if sample.is_law else every.description,
        l2=problem.l2,
        l2_fields=problem.l2_fields,
        l2_reason=l2_reason,
        couplings_error=errors * (4 if coding == "binary" else 1),
        log_z=log_z,
        log_likelihood=likelihood,
        log_likelihood_error=log_z_error,
        held_out_log_likelihood=held,
        held_out_error=held_error,
        resolution=curve.at.resolution,
        resolution_error=math.hypot(curve.at_error.resolution, of_rows[0]),
        relevance=curve.at.relevance,
        relevance_error=math.hypot(curve.at_error.relevance, of_rows[1]),
        independent_entropy=entropy(on) + entropy(1 - on),
        data_entropy=entropy(sample.shares),
        **captured._asdict(),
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
        _settings={"fit_fields": bool(fields), "symmetrise": bool(symmetrise)},
    )._withheld()


def fit_model(
    bits: Bits,
    weights: Array | None,
    *,
    l2: float,
    l2_fields: float,
    fields: bool = True,
    coding: Coding = "spin",
    symmetrise: bool = False,
    seed: int = 0,
    threads: int = 1,
) -> IsingModel:
    """Return the model alone, for refits under known penalties. Nothing is measured or judged."""
    n = bits.shape[1]
    terms, labels = _terms(n, fields, coding, symmetrise), _names(None, None, n)[1]
    with single_blas_thread():
        problem = Problem(gather(bits, weights, symmetrise), terms, l2, l2_fields, labels)
        if not l2:
            problem.require_finite_optimum()
        solution = Fitter(is_exact("auto", n), seed, threads).solve(problem)
    return _in_coding(terms, solution.parameters, coding)[0]


def _terms(n: int, fields: bool, coding: Coding, symmetrise: bool) -> Terms:
    # The spins of symmetric data have no fields, which sampling would only find roughly.
    return Terms(n, False) if symmetrise and fields else Terms(n, bool(fields), coding)


def _names(
    data: object, names: Sequence[str | int] | None, n: int
) -> tuple[tuple[str, ...] | None, list[str]]:
    """Return the columns' names, unless they are only counted from 1, and how to cite each."""
    given = list(getattr(data, "columns", range(1, n + 1)) if names is None else names)
    if len(given) != n:
        raise InputError(f"Give one of names for each of the {n} columns, not {len(given)}.")
    labels = [repr(str(name)) if isinstance(name, str) else str(name) for name in given]
    return None if given == list(range(1, n + 1)) else tuple(map(str, given)), labels


def _number(name: str, value: object, limit: float) -> float:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < limit):
        below = "finite" if limit == math.inf else f"below {limit:g}"
        raise InputError(f"{name} must be 0 or more, and {below}, not {value!r}.")
    return float(value)


def _in_coding(terms: Terms, parameters: Array, coding: Coding) -> tuple[IsingModel, float]:
    """Return the model, and what its coding adds to -E(s), and so to ln Z."""
    couplings, fields = terms.model(np.where(np.abs(parameters) < _ROUNDING, 0, parameters))
    if coding == "spin":
        return IsingModel(couplings, fields), 0.0
    # With s = 2x - 1.
    binary = IsingModel(4 * couplings, 2 * (fields - couplings.sum(axis=1)), coding)
    return binary, float(fields.sum() - couplings.sum() / 2)
