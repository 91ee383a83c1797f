"""ln p of each row of a table, under any model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import require_same_order, row_weights
from olmcore._errors import InputError, require_integer
from olmcore._native.blas import single_blas_thread
from olmcore._native.threads import Progress, resolve_threads
from olmcore._numerics import Array, number_rows
from olmcore._result import Nats, Result
from olmcore.models._cells import Cells, row_names
from olmcore.models._files import AnyModel, as_law
from olmcore.models._laws import DeepLaw, Effort, Law, Names, Weights
from olmcore.rbm._model.columns import column_names


class RowScores(Result):
    """ln p of each row under one model, in nats. A frame has a row for each.

    Errors are those of the computation, and 0 where it is exact. They leave out the choice of rows.

    Attributes
    ----------
    log_likelihood, log_likelihood_error : float
        The mean of `log_p`.
    log_likelihood_lower, log_likelihood_upper : float
        The range in which that mean lies, which is all that is known if it has not converged.
    log_p, log_p_error : ndarray
        ln p of each row. It is NaN if ln Z has not converged, or was not needed.
    difference : ndarray or None
        ln p of each row less that of the reference, or None without one.
    names : tuple of str or None
        Those of the rows.
    n_missing : ndarray
        The cells of each row that were missing, and summed over.
    family : str
        That of the model, such as "RBM".
    is_bound : bool
        Whether `log_p` is only a lower bound, on average, as it is for a deep belief network.
    converged, reason
        Whether the values can be trusted, and if not, why.

    Examples
    --------
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import score_rows
    >>> score_rows(IsingModel([[0, 1], [1, 0]]), [[1, 1], [1, 0]]).log_p.round(3).tolist()
    [-0.82, -2.82]
    """

    log_likelihood: Nats
    log_likelihood_error: float
    log_likelihood_lower: float
    log_likelihood_upper: float
    log_p: Array
    log_p_error: Array
    difference: Array | None
    names: tuple[str, ...] | None
    n_missing: Any
    family: str
    is_bound: bool
    converged: bool
    reason: str

    _shown = ("log_p", "log_likelihood")

    def _table(self) -> Any:
        columns: dict[str, Any] = {"row": np.arange(1, len(self.log_p) + 1)}
        if self.names is not None:
            columns["name"] = self.names
        columns["log_p"] = self.log_p
        if np.nan_to_num(self.log_p_error).any():
            columns["log_p_error"] = self.log_p_error
        if self.difference is not None:
            columns["difference"] = self.difference
        return columns | ({"n_missing": self.n_missing} if self.n_missing.any() else {})


def score_rows(
    model: AnyModel | Law,
    data: ArrayLike,
    *,
    reference: int | str | ArrayLike | None = None,
    weights: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RowScores:
    """Return ln p of each row, in nats: the higher it is, the more the model expects that row.

    ln Z is exact where that takes seconds, and otherwise estimated. A deep belief network gives
    only a lower bound, from 64 draws of its hidden layers for each row.

    Parameters
    ----------
    model : RBM, RBMParameters, DBN, IsingModel, PairwiseFit or path
        A fitted model, or the file in which one was saved.
    data : array_like
        Rows as in training. Cells that are masked, NaN or None are summed over, so that such a row
        has the probability of its other cells.
    reference : int, str or array_like, optional
        A row with which to compare the others, such as a protein's wild type: its place from 0, its
        name, or the row itself. Differences need no ln Z, which is then found only if it is quick.
    weights : array_like, optional
        How much each row counts in the mean.
    names, columns : sequence of str, optional
        Those of the rows and of the columns; a data frame's by default. Columns are matched to the
        model's by name.
    sweeps : int, optional
        The most sweeps of a Markov chain, where ln Z is estimated.
    seed, threads, progress
        The result does not depend on `threads`. `progress` is given the work done and a forecast.

    Returns
    -------
    RowScores
        ln p of each row, and their mean.

    Examples
    --------
    Two spins that like to agree. The last row says only that the first is up.

    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import score_rows
    >>> rows = [[1, 1], [1, 0], [1, None]]
    >>> score_rows(IsingModel([[0, 1], [1, 0]]), rows, reference=0).difference.round(3).tolist()
    [0.0, -2.0, 0.127]
    """
    law = as_law(model)
    effort = checked_effort(seed, threads, sweeps, progress)
    labels = column_names(data) if columns is None else tuple(columns)
    cells = law.encode(data, labels)
    require_same_order(data, weights=weights)
    shares = row_weights(weights, len(cells.codes))
    called = row_names(data) if names is None else tuple(map(str, names))
    if called is not None and len(called) != len(shares):
        raise InputError(f"Give a name for each of the {len(shares):,} rows, not {len(called):,}.")
    base = None if reference is None else _reference(law, reference, cells, called, labels)

    with single_blas_thread():
        found, difference = law.weigh(cells, effort), None
        if base is not None:
            own = law.weigh(base, effort)
            found = found._replace(reason=found.reason or own.reason)
            difference = found.values - (math.nan if found.reason else own.values[0])
        log_z = law.log_z(effort, cells) if base is None or law.is_quick else None

    mean, noise = mean_weight(found, shares)
    reason = found.reason or ("" if log_z is None else log_z.reason)
    known, error = (math.nan,) * 2 if log_z is None or reason else (log_z.log_z, log_z.error)
    low, high = (math.nan,) * 2 if log_z is None or found.reason else (log_z.lower, log_z.upper)
    return RowScores(
        log_likelihood=mean - known,
        log_likelihood_error=math.hypot(error, noise),
        log_likelihood_lower=mean - 2 * noise - high,
        log_likelihood_upper=mean + 2 * noise - low,
        log_p=np.minimum(found.values - known, 0),
        log_p_error=np.hypot(found.errors, error),
        difference=difference,
        names=called,
        n_missing=cells.missing.sum(axis=1),
        family=law.kind,
        is_bound=isinstance(law, DeepLaw),
        converged=not reason,
        reason=reason,
    )


def checked_effort(
    seed: int, threads: int | None, sweeps: int | None, progress: Progress | None
) -> Effort:
    """Check the arguments that every function of this package takes."""
    limit = None if sweeps is None else require_integer("sweeps", sweeps, 256, 10**8)
    return Effort(require_integer("seed", seed), resolve_threads(threads), limit, progress)


def mean_weight(found: Weights, weights: Array) -> tuple[float, float]:
    """Return the weighted mean of ln Z p(row), and the error that sums by sampling leave in it."""
    shares = weights / weights.sum()
    # Equal rows may share their random numbers, and then their errors add.
    alike = np.unique(found.values, return_inverse=True)[1]
    noise = np.bincount(alike, shares * found.errors)
    return float((shares * found.values).sum()), math.sqrt((noise**2).sum())


def _reference(law: Law, reference: Any, cells: Cells, rows: Names, columns: Names) -> Cells:
    if isinstance(reference, int | np.integer):
        return cells.take([require_integer("reference", reference, 0, len(cells.codes) - 1)])
    if isinstance(reference, str) and rows and reference not in rows:
        # The first word of a FASTA header is the record's name.
        rows = tuple(name.partition(" ")[0] for name in rows)
    if isinstance(reference, str) and rows and reference in rows:
        places = [place for place, name in enumerate(rows) if name == reference]
        if number_rows(np.hstack(cells.take(places))).any():
            raise InputError(
                f"{len(places):,} rows are named {reference[:40]!r}, and they differ. Give the "
                "reference by its number."
            )
        return cells.take(places[:1])
    if isinstance(reference, str) and len(reference) != cells.codes.shape[1]:
        raise InputError(
            f"No row is named {reference[:40]!r}, and that is no sequence of the model's "
            f"{cells.codes.shape[1]:,} letters either."
        )
    if hasattr(reference, "to_frame"):
        reference = reference.to_frame().T
    elif isinstance(reference, str):
        reference = [list(map(int, reference)) if reference.isdecimal() else reference]
    elif np.ndim(reference) == 1 and np.size(reference) == cells.codes.shape[1]:
        reference = reference[None] if isinstance(reference, np.ndarray) else [list(reference)]
    base = law.encode(reference, column_names(reference) or columns)
    if len(base.codes) != 1:
        raise InputError(f"The reference must be one row, not {len(base.codes):,}.")
    return base
