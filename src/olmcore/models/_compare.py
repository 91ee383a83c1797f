"""Which model explains a table: independent units, pairs, or an RBM."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import require_same_order, row_weights
from olmcore._errors import InputError, argument, require_integer, require_positive
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.threads import Progress
from olmcore._numerics import Array
from olmcore.ising._pairwise.sample import n_samples
from olmcore.models._cells import row_names
from olmcore.models._comparison import ComparedModel, ModelComparison
from olmcore.models._fits import Data, Fitted, fit_independent, fit_pairs, fit_rbm
from olmcore.models._held_out import FEW_ROWS, Plan, encode_tables, given_plan, split_plan
from olmcore.models._laws import Effort
from olmcore.models._plane import Place, independent_place, normalised, place_of
from olmcore.models._score import checked_effort
from olmcore.rbm._model.columns import column_names
from olmcore.rbm._model.letters import as_sequences

# The default sizes. With few rows the first is added, to show whether the last is worth its time.
HIDDEN = (4, 8, 32)
_HELD_OUT = ("log_likelihood", "log_likelihood_error", "behind", "behind_error")
# A model ties with the best while it is at most this many errors behind.
_TIE = 2.0
# Beyond, the pairwise fit would take far longer than all the others.
_MAX_PAIRWISE_COLUMNS = 512


class _Trial(NamedTuple):
    """A model's ln p of each held-out row, and the error that computing leaves in their mean."""

    fit: Fitted
    log_p: Array
    error: float
    reason: str
    place: Place


def compare_models(
    data: ArrayLike,
    hidden: int | Sequence[int] | None = None,
    *,
    held_out: float | ArrayLike | None = None,
    folds: int | None = None,
    pairwise: bool = True,
    units: Literal["auto", "binary", "potts"] = "auto",
    weights: ArrayLike | None = None,
    held_out_weights: ArrayLike | None = None,
    groups: ArrayLike | Rows | None = None,
    held_out_groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    names: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    delta: float = 0.5,
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> ModelComparison:
    """Fit independent units, the pairwise model and RBMs, and score them on the same held-out rows.

    Each model chooses its own penalty, from the training rows alone. Likelihoods are in nats.

    Parameters
    ----------
    data : array_like
        A row for each sample: bits, categories, or aligned sequences. Cells may be missing, as
        masked, NaN or None. Scoring sums over them, and so does an exact fit. Other fits draw them
        from a fitted model.
    hidden : int or sequence of int, optional
        The hidden units of each RBM. By default 8 and 32. Under 2,000 rows get 4 and 8, and 32
        only if 8 leads 4 by more than its error, and there are more cells than 32 have weights.
    held_out : float or array_like, optional
        The share of the rows on which to score, or other rows. By default a fifth, or with under
        2,000 rows each of five folds in turn.
    folds : int, optional
        Hold out each of this many parts in turn.
    pairwise : bool
        Whether to fit the pairwise model, which takes 2 to 512 columns of bits.
    units : {"auto", "binary", "potts"}
        Whether cells are bits or letters. "auto" takes 0 and 1, or -1 and +1, as bits.
    weights, held_out_weights : array_like, optional
        How much each row counts, in `data` and among any other rows. Whole numbers are counts.
    groups, held_out_groups, independent
        How the rows of each depend on each other, as in `olmcore.arrange_rows`.
    names, columns : sequence of str, optional
        Those of the rows and of the columns, which are saved; a data frame's by default.
    delta : float
        The precision of the relevance H_Delta[E], in nats.
    sweeps : int, optional
        The most sweeps of a Markov chain, where ln Z is estimated.
    seed, threads, progress
        The result does not depend on `threads`. `progress` is given the fits done and their total.

    Returns
    -------
    ModelComparison
        Each model's held-out likelihood, the best, and those that tie with it.

    Examples
    --------
    Six noisy copies of a coin are far from independent.

    >>> import numpy as np
    >>> from olmcore.models import compare_models
    >>> rng = np.random.default_rng(0)
    >>> rows = (rng.random((3000, 1)) < 0.5) ^ (rng.random((3000, 6)) < 0.1)
    >>> found = compare_models(rows, hidden=2)
    >>> [model.name for model in found.models if model.behind > 1]
    ['independent']
    """
    effort = checked_effort(seed, threads, sweeps, None)
    asked = np.array(HIDDEN if hidden is None else hidden, object).ravel()
    sizes = sorted({require_integer("hidden", n, 1) for n in asked})
    delta = require_positive("delta", delta)
    if held_out is not None and folds is not None:
        raise InputError("Give rows to hold out, or a number of folds, but not both.")
    other: Any = None if held_out is None or np.ndim(held_out) == 0 else held_out
    labels = column_names(data) if columns is None else tuple(columns)
    (cells, *others), alphabet = encode_tables(data, other, labels, units)
    n_rows, n_columns = cells.codes.shape
    is_two_valued = alphabet and max(map(len, alphabet)) <= 2 and units == "auto"
    if is_two_valued and "pairwise" in model_names((), pairwise, n_columns):
        raise InputError(
            "No column has more than two values. Code them as 0 and 1, as `read_binary` does, so "
            f"that the pairwise model is compared too, or give {argument('units', 'potts')}."
        )
    called = row_names(data) if names is None else tuple(map(str, names))
    for what, given, count in (("names", called, n_rows), ("columns", labels, n_columns)):
        if given is not None and len(given) != count:
            raise InputError(f"{what} must list {count:,} names, not {len(given):,}.")
    require_same_order(data, weights=weights, groups=groups)
    require_same_order(other, held_out_weights=held_out_weights, held_out_groups=held_out_groups)
    if other is None and not (held_out_weights is None and held_out_groups is None):
        raise InputError("held_out_weights and held_out_groups need a table as held_out.")

    is_aligned = bool(alphabet) and np.ndim(data) == 1
    arranged = partial(arrange_rows, independent=independent, aligned=is_aligned, threads=threads)
    letters = as_sequences(cells.codes, alphabet)
    rows = arranged(cells.codes, weights=weights, groups=groups, source=letters)
    whole = Data(cells, row_weights(weights, n_rows), rows, alphabet, labels)
    if others:
        shares = row_weights(held_out_weights, len(others[0].codes))
        if np.array_equal(others[0].codes, cells.codes) and np.array_equal(shares, whole.weights):
            raise InputError("The held-out rows are the training rows. Give others, or a share.")
        codes, letters = others[0].codes, as_sequences(others[0].codes, alphabet)
        theirs = arranged(codes, weights=held_out_weights, groups=held_out_groups, source=letters)
        plan = given_plan(whole, Data(others[0], shares, theirs, alphabet, labels))
    else:
        plan = split_plan(whole, held_out, folds, n_samples(whole.weights), seed)  # type: ignore[arg-type]

    is_gradual = hidden is None and n_samples(whole.weights) < FEW_ROWS
    sizes = sizes[1:] if hidden is None and not is_gradual else sizes
    every: dict[str, Callable[[Data, Effort], Fitted]] = {
        "independent": fit_independent,
        "pairwise": fit_pairs,
    }
    every |= {f"rbm{size}": partial(fit_rbm, n_hidden=size) for size in sizes}
    fitters = {
        name: every[name] for name in model_names(sizes, pairwise, n_columns, bool(alphabet))
    }
    total, done = len(fitters) * (len(plan.parts) + plan.is_folded), iter(range(1, 10**9))

    def tick() -> None:
        if progress:
            progress(next(done), total)

    trials: dict[str, _Trial] = {}
    for name, fitter in fitters.items():
        if is_gradual and name == f"rbm{HIDDEN[-1]}":
            smallest, middle = (trials[f"rbm{size}"] for size in HIDDEN[:2])
            lead, error = plan.scored.rows.mean(middle.log_p - smallest.log_p)
            if lead <= error and not (smallest.reason or middle.reason):
                break
            if _has_more_weights_than_cells(HIDDEN[-1], whole):
                said = f"A larger RBM may do better. Ask for one with {argument('hidden')}."
                fit = middle.fit._replace(note=f"{middle.fit.note} {said}".strip())
                trials[f"rbm{HIDDEN[1]}"] = middle._replace(fit=fit)
                break
        trials[name] = _try(name, fitter, plan, whole, delta, effort.part(name), tick)
    if progress:
        progress(total, total)
    sound = [name for name, trial in trials.items() if not trial.reason]
    best = max(sound, key=lambda name: plan.scored.rows.mean(trials[name].log_p)[0])
    models = tuple(_compared(name, trials[name], trials[best], plan) for name in trials)
    reason = plan.scored.rows.doubt
    close = (each.name for each in models if each.behind <= _TIE * each.behind_error)
    unknown = dict.fromkeys(_HELD_OUT if reason else (), math.nan)
    return ModelComparison(
        best=best,
        tied=tuple(name for name in close if name in sound and name != best),
        models=tuple(each._withheld(**unknown) for each in models),
        split=f"{plan.description} {rows.description}",
        fold=plan.fold,
        n_samples=n_rows,
        n_variables=n_columns,
        n_incomplete=int(cells.missing.any(axis=1).sum()),
        delta=delta,
        converged=not reason,
        reason=reason,
        _fits={name: trial.fit for name, trial in trials.items()},
        _split=plan.table(called),
    )


def model_names(
    hidden: Sequence[int], pairwise: bool, n_columns: int = 2, has_letters: bool = False
) -> list[str]:
    """Return the models that exist for a table, in the order of a comparison."""
    has_pairs = pairwise and not has_letters and 2 <= n_columns <= _MAX_PAIRWISE_COLUMNS
    return ["independent", *["pairwise"] * has_pairs, *(f"rbm{n}" for n in sorted(set(hidden)))]


def _has_more_weights_than_cells(n_hidden: int, data: Data) -> bool:
    free = float(np.mean([len(site) - 1 for site in data.alphabet or ["01"]]))
    return n_hidden * free > n_samples(data.weights)


def _try(
    name: str,
    fitter: Callable[[Data, Effort], Fitted],
    plan: Plan,
    whole: Data,
    delta: float,
    effort: Effort,
    tick: Callable[[], None],
) -> _Trial:
    """Fit and score on each part. After folds, the model that is kept is fitted to all the rows."""
    scored = plan.scored
    sums, variance, reasons = np.zeros(len(scored.weights)), 0.0, []
    for number, (train, places, weights) in enumerate(plan.parts):
        own = effort.part("fold", number)
        fit = fitter(replace(train, is_fold=plan.is_folded), own)
        log_z = normalised(fit, train, n_samples(weights), own)
        found = fit.law.weigh(scored.cells.take(places), own)
        doubt = log_z.reason or found.reason
        # A row that was seen several times may be held out in several folds.
        sums[places] += weights * (found.values - (math.nan if doubt else log_z.log_z))
        shares = weights / scored.weights.sum()
        variance += (shares.sum() * log_z.error) ** 2 + float(((shares * found.errors) ** 2).sum())
        if reason := fit.reason or doubt:
            reasons.append(f"In fold {number + 1}: " * plan.is_folded + reason)
        tick()
    if plan.is_folded:
        train, fit = whole, fitter(whole, effort)
        reasons += [f"On all the rows: {fit.reason}"] * bool(fit.reason)
        tick()
    is_plain = name == "independent"
    place = independent_place(train, delta) if is_plain else place_of(fit, train, delta, effort)
    log_p = sums / np.where(scored.weights > 0, scored.weights, 1)
    return _Trial(fit, log_p, math.sqrt(variance), next(iter(reasons), ""), place)


def _compared(name: str, trial: _Trial, best: _Trial, plan: Plan) -> ComparedModel:
    likelihood, error = plan.scored.rows.mean(trial.log_p)
    behind, paired = plan.scored.rows.mean(best.log_p - trial.log_p)
    unknown = 0 * likelihood
    place = trial.place._asdict()
    return ComparedModel(
        name=name,
        log_likelihood=likelihood,
        log_likelihood_error=math.hypot(error, trial.error) + unknown,
        behind=behind,
        behind_error=0.0
        if trial is best
        else math.hypot(paired, trial.error, best.error) + unknown,
        converged=not trial.reason,
        reason=trial.reason,
        note=" ".join(filter(None, (trial.fit.note, place.pop("note")))),
        **place,
    )
