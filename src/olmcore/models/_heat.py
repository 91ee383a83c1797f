"""The specific heat of a model against temperature, and ln W(E) against E."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from olmcore._arrays import require_same_order, row_weights
from olmcore._errors import InputError, require_choice, require_integer, require_positive
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._montecarlo.weights import resample
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress
from olmcore._numerics import Array
from olmcore._result import Result, Score
from olmcore.ising._pairwise.sample import n_samples
from olmcore.models._cells import Cells
from olmcore.models._files import AnyModel, as_law, open_model
from olmcore.models._fits import Data, fit_pairs, fit_rbm, refit_pairs
from olmcore.models._heat_curve import (
    Degeneracies,
    HeatCurve,
    HeatPeak,
    degeneracies,
    find_peak,
    heat_at,
    temperatures_for,
)
from olmcore.models._laws import DeepLaw, Effort, IsingLaw, Law, RBMLaw
from olmcore.models._levels import Levels, ising_levels, rbm_levels
from olmcore.models._score import checked_effort
from olmcore.rbm._estimator import RBM
from olmcore.rbm._model.letters import as_sequences
from olmcore.rbm._model.parameters import RBMParameters

_IS_EXACT = {"auto": None, "exact": True, "estimate": False}
_FEWEST_REFITS, _MOST_REPEATED = 3, 10**6


class SpecificHeat(Result):
    """c(T) = Var_T(E) / (n T^2) of n units, for p_T(s) ~ p(s)^(1/T) and E = -ln p(s) in nats.

    A value that cannot be vouched for is NaN. A frame has a row for each temperature.

    Attributes
    ----------
    specific_heat, specific_heat_error : float
        c at T = 1, which is the model itself.
    peak : HeatPeak or None
        The highest c at the temperatures covered. None at their edge, in doubt, or if c is 0.
    curve : HeatCurve
        c against T.
    levels : Degeneracies
        ln W(E) against E, with its slope.
    min_temperature, max_temperature : float
        The temperatures that are covered: all of them, if the result is exact.
    states, n_units
        Whose states are measured, "rows" for an Ising model and "hidden" for an RBM, and their n.
    method : {"exact", "estimate"}
        Whether the states were counted, or their numbers estimated by sampling.
    null : SpecificHeat or None
        The same of a model that was fitted after the data's columns had been made independent.
    n_refits : int
        The refits on resampled rows whose spread the errors include; 0 without data.
    rows : str
        How the rows were resampled and shuffled.
    note : str
        Why no more temperatures are covered, and anything else to know.
    converged, reason
        Whether `specific_heat` and its error can be trusted, and if not, why.

    Examples
    --------
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import specific_heat
    >>> specific_heat(IsingModel([[0, 1], [1, 0]]))
    SpecificHeat(specific_heat=0.20999, peak=HeatPeak(temperature=0.83356, specific_heat=0.21961))
    """

    specific_heat: Score
    specific_heat_error: float
    peak: HeatPeak | None
    curve: HeatCurve
    levels: Degeneracies
    min_temperature: float
    max_temperature: float
    states: Literal["rows", "hidden"]
    n_units: int
    method: Literal["exact", "estimate"]
    null: "SpecificHeat | None" = None
    n_refits: int = 0
    rows: str = ""
    note: str = ""
    converged: bool = True
    reason: str = ""

    _shown = ("specific_heat", "peak")

    @property
    def peak_converged(self) -> bool:
        """Whether there is a `peak`, with errors that can be trusted."""
        return self.peak is not None

    def _table(self) -> Any:
        columns = self.curve._table()
        if self.null is not None:
            null = self.null.curve
            columns |= {"null": null.specific_heat, "null_error": null.specific_heat_error}
        return columns


def specific_heat(
    model: AnyModel | Law,
    data: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    refits: int = 10,
    groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    delta: float = 0.5,
    method: Literal["auto", "exact", "estimate"] = "auto",
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> SpecificHeat:
    """Heat and cool a model, p_T(s) ~ p(s)^(1/T), and return its specific heat and ln W(E).

    A tall peak near T = 1 is often read as criticality. It does not prove it: an input that many
    units share gives one too. The states s are an Ising model's spins, an RBM's hidden units, or a
    deep belief network's deepest layer. Energies are in nats.

    Parameters
    ----------
    model : RBM, RBMParameters, DBN, IsingModel, PairwiseFit or path
        A fitted model, or the file in which one was saved.
    data : array_like, optional
        The rows to which it was fitted. It is then fitted again to resampled rows, which gives the
        errors that come from the data's size, and to independent columns, which gives the null.
    weights : array_like, optional
        How much each row counts.
    columns : sequence of str, optional
        The names of the columns; a data frame's by default.
    refits : int
        The number of fits to resampled rows: at least 3, or 0 for only the null.
    groups, independent
        How the rows depend on each other, as in `olmcore.arrange_rows`.
    delta : float
        The width of the bins of ln W(E), in nats. The specific heat does not depend on it.
    method : {"auto", "exact", "estimate"}
        "auto" is exact where that takes seconds.
    sweeps : int, optional
        The most sweeps of a Markov chain in an estimate.
    seed, threads, progress
        The result does not depend on `threads`. `progress` is given the work done and a forecast.

    Returns
    -------
    SpecificHeat
        c at T = 1, its peak and its curve, with their errors.

    Examples
    --------
    A chain of 100 spins, with couplings of 1, is far from critical.

    >>> import numpy as np
    >>> from olmcore.ising import IsingModel
    >>> from olmcore.models import specific_heat
    >>> round(specific_heat(IsingModel(np.eye(100, k=1))).peak.specific_heat, 3)
    0.435
    """
    opened = open_model(model)
    law, effort = as_law(opened), checked_effort(seed, threads, sweeps, progress)
    require_choice("method", method, _IS_EXACT)
    exact, delta = _IS_EXACT[method], require_positive("delta", delta)
    if refits := require_integer("refits", refits, 0, 1000):
        require_integer("refits, unless it is 0,", refits, _FEWEST_REFITS)
    if isinstance(law, DeepLaw):
        if data is not None:
            raise InputError("A deep belief network is not refitted. Leave out the data.")
        law = RBMLaw(law.machines[-1])
    if data is None:
        return _result(law, _levels(law, None, exact, effort), delta)

    cells = law.encode(data, None if columns is None else tuple(columns))
    alphabet = law.alphabet if isinstance(law, RBMLaw) else None
    require_same_order(data, weights=weights, groups=groups)
    arranged = partial(arrange_rows, groups=groups, independent=independent, threads=threads)
    rows = arranged(cells.codes, weights=weights, source=as_sequences(cells.codes, alphabet))
    given = Data(cells, row_weights(weights, len(cells.codes)), rows, alphabet, None)
    settings = {}
    if isinstance(opened, RBM):
        settings = opened.get_params() | {
            "l2": opened.trajectory_.used.get("l2", opened.l2),
            "snapshots": 0,
        }
    quiet = effort._replace(progress=None)
    if (
        isinstance(law, IsingLaw)
        and law.model.couplings.any()
        and not law.settings.keys() >= {"l2", "l2_fields"}
    ):
        # The model does not say how it was fitted, so the data choose the penalties.
        chosen = fit_pairs(given, quiet).law
        assert isinstance(chosen, IsingLaw)
        law = replace(law, settings=chosen.settings)

    def refitted(table: Data, number: int) -> Levels:
        own = quiet.part("refit", number)
        if isinstance(law, IsingLaw):
            fit = refit_pairs(law, table, own)
        else:
            fit = fit_rbm(table, own, **settings | {"n_hidden": law.parameters.n_hidden})
        levels = _levels(fit.law, table.cells, exact, own)
        if fit.reason:
            levels = replace(levels, hottest=math.nan, coldest=math.nan, limit=fit.reason)
        if progress:
            progress(number + 1, refits + 1)
        return levels

    levels = _levels(law, cells, exact, effort)
    null = refitted(_shuffled(given, stream(seed, "null")), 0)
    others = [refitted(_resampled(given, stream(seed, "rows", k)), k + 1) for k in range(refits)]
    grid = temperatures_for([levels, null])
    found = _with_refits(_result(law, levels, delta, grid), others, rows.doubt)
    return replace(found, null=_result(law, null, delta, grid), rows=rows.description)


def _levels(
    law: IsingLaw | RBMLaw, cells: Cells | None, exact: bool | None, effort: Effort
) -> Levels:
    if isinstance(law, IsingLaw):
        return ising_levels(law, None if cells is None else cells.codes, exact, effort)
    model, used = law.parameters, ~law.coins
    used[0] |= not used.any()
    rest = RBMParameters(
        model.weights[used], model.hidden_bias[used], model.visible_bias, model.alphabet
    )
    found = rbm_levels(rest, None if cells is None else law.states(cells), exact, effort)
    return found.with_coins(model.n_hidden - rest.n_hidden)


def _result(
    law: IsingLaw | RBMLaw, levels: Levels, delta: float, grid: Array | None = None
) -> SpecificHeat:
    grid = temperatures_for([levels]) if grid is None else grid
    (value,), (error,) = heat_at(levels, np.ones(1))
    peak, holds = find_peak(levels), not math.isnan(value)
    lost = "No peak lies within the temperatures covered. " * bool(
        holds and levels.limit and not peak
    )
    idle = ""
    if isinstance(law, RBMLaw) and law.coins.any():
        idle = f"{law.coins.sum()} of {levels.n_units} hidden units have no weights, and no heat. "
    return SpecificHeat(
        specific_heat=float(value),
        specific_heat_error=float(error),
        peak=peak,
        curve=HeatCurve(grid, *heat_at(levels, grid)),
        levels=degeneracies(levels, delta),
        min_temperature=1 / levels.coldest if levels.coldest else math.inf,
        max_temperature=1 / levels.hottest if levels.hottest else math.inf,
        states="rows" if isinstance(law, IsingLaw) else "hidden",
        n_units=levels.n_units,
        method="estimate" if levels.halves else "exact",
        note=(idle + lost + levels.limit * holds).strip(),
        converged=holds,
        reason="" if holds else levels.limit,
    )


def _with_refits(found: SpecificHeat, refits: list[Levels], doubt: str) -> SpecificHeat:
    """Widen each error to the spread of the refits, which includes their own computation's."""
    if not refits:
        return found
    fewest = max(_FEWEST_REFITS, len(refits) / 2)

    def widened(own: Any, values: ArrayLike) -> Any:
        known = np.ma.masked_invalid(values)
        spread = np.ma.filled(known.std(axis=0, ddof=1), np.nan)
        return np.where(known.count(axis=0) >= fewest, np.maximum(own, spread), np.nan)

    curve, peak = found.curve, found.peak
    at_one = [heat_at(each, np.ones(1))[0][0] for each in refits]
    error = float(widened(found.specific_heat_error, at_one))
    errors = widened(curve.specific_heat_error, [heat_at(r, curve.temperature)[0] for r in refits])
    if peak is not None:
        peaks = [find_peak(each) for each in refits]
        tops = [(top.temperature, top.specific_heat) if top else (math.nan,) * 2 for top in peaks]
        wide = widened([peak.temperature_error, peak.specific_heat_error], tops).tolist()
        peak = HeatPeak(peak.temperature, peak.specific_heat, *wide)
    failed = [each.limit for each, value in zip(refits, at_one, strict=True) if math.isnan(value)]
    lost = f"{len(failed)} of {len(refits)} refits did not converge. {failed[0]}" if failed else ""
    reason = found.reason or doubt or lost * math.isnan(error)
    errors = errors * (math.nan if doubt else 1)
    heats = np.where(np.isnan(errors) & bool(reason), math.nan, curve.specific_heat)
    return replace(
        found,
        specific_heat_error=error,
        peak=None if reason else peak,
        curve=HeatCurve(curve.temperature, heats, errors),
        n_refits=len(refits) - len(failed),
        note=" ".join(filter(None, (found.note, lost * (lost != reason)))),
        converged=not reason,
        reason=reason,
    )._withheld()


def _resampled(data: Data, rng: np.random.Generator) -> Data:
    weights = data.rows.resample(rng)
    part = data.part(np.flatnonzero(weights), weights[weights > 0])
    if data.rows.kind != "independent" or data.rows.weights is not None:
        return part
    # A row that was drawn twice must not land on both sides of a fit's own split.
    return replace(part, rows=replace(part.rows, kind="copies"))


def _shuffled(data: Data, rng: np.random.Generator) -> Data:
    """Move each column along the rows by itself, which keeps its own law and any memory."""
    if data.rows.weights is not None:
        # A weight belongs to a whole row, so rows are repeated as often as their weights say.
        size = min(round(n_samples(data.weights)), _MOST_REPEATED)
        seen = np.flatnonzero(data.weights)
        data = data.part(
            np.sort(seen[resample(np.log(data.weights[seen]), size, rng)]), np.ones(size)
        )
    orders = np.column_stack([data.rows.shuffle(rng) for _ in range(data.cells.codes.shape[1])])
    moved = orders, np.arange(orders.shape[1])
    return replace(data, cells=Cells(data.cells.codes[moved], data.cells.missing[moved]))
