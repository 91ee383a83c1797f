"""Fitting each family of models to the same rows, whose cells may be missing."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import OlmcoreWarning
from olmcore._montecarlo.rows import Rows, Split
from olmcore._native.seeds import stream
from olmcore._numerics import Array, sigmoid
from olmcore.ising._model import MAX_MODEL_SPINS, IsingModel
from olmcore.ising._pairwise.fit import fit_model, fit_pairwise
from olmcore.ising._pairwise.incomplete import fit_incomplete
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.ising._pairwise.sample import n_samples
from olmcore.ising._pairwise.terms import Terms
from olmcore.models._cells import Cells
from olmcore.models._files import law_of_fit
from olmcore.models._laws import Effort, IsingLaw, Names, RBMLaw
from olmcore.rbm._estimator import RBM
from olmcore.rbm._model.letters import spell
from olmcore.rbm._model.parameters import Alphabet, RBMParameters
from olmcore.rbm._sampling.chains import gibbs
from olmcore.rbm._training.settings import is_exact

# Missing cells are summed over in a pairwise fit up to this many columns.
_MAX_SUMMED_SPINS = 22
_FILLING_SWEEPS, _FILLING_ROUNDS = 20, 2
# Penalties times the number of rows: Gaussian priors of width 1/2 and 3.
_ROUGH_PRIOR, _FAINT_PRIOR = 4.0, 0.1
_FILLING_UNITS = 12
_FILLED = "It is too large to fit exactly, so missing cells were drawn from a fitted model."


@dataclass(frozen=True)
class Data:
    """Cells with their rows' weights and dependence. Bits have no `alphabet`.

    `is_fold` says that the fit is one of several whose scores are averaged.
    """

    cells: Cells
    weights: Array
    rows: Rows
    alphabet: Alphabet | None
    columns: Names
    is_fold: bool = False

    def part(self, chosen: NDArray[np.intp], weights: Array | None) -> "Data":
        """Return some of the rows, with these weights."""
        shares = np.ones(len(chosen)) if weights is None else weights
        return replace(
            self,
            cells=self.cells.take(chosen),
            weights=shares,
            rows=self.rows.take(chosen, weights),
        )


class _RowsOfFold(Rows):
    """Rows that offer a penalty's search two folds. Folds within folds took most of the time."""

    def folds(self, count: int = 5, seed: int = 0) -> list[Split]:
        def largest_unit(split: Split) -> int:
            return int(np.bincount(self.units[split.held_out]).max(initial=0))

        return sorted(super().folds(count, seed), key=largest_unit)[:2]


class Fitted(NamedTuple):
    """A model's law, the object that fitting gave, why it failed if it did, and what to know."""

    law: IsingLaw | RBMLaw
    source: RBM | PairwiseFit | None = None
    reason: str = ""
    note: str = ""


def frequencies(data: Data) -> Array:
    """Return columns x letters of probabilities from the known cells, with half a count added."""
    codes, missing = data.cells
    sizes = np.array([len(site) for site in data.alphabet or ["01"] * codes.shape[1]])
    weights = data.weights * n_samples(data.weights) / data.weights.sum()
    counts = [
        np.bincount(column, weights * ~lacks, sizes.max())
        for column, lacks in zip(codes.T, missing.T, strict=True)
    ]
    smoothed = (np.array(counts) + 0.5) * (np.arange(sizes.max()) < sizes[:, None])
    return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))


def fit_independent(data: Data, effort: Effort) -> Fitted:
    """Return an Ising model without couplings or, where none exists, an RBM without weights."""
    logs = np.log(np.maximum(frequencies(data), 1e-300))
    bias = logs if data.alphabet else logs[:, 1] - logs[:, 0]
    if data.alphabet or len(bias) > MAX_MODEL_SPINS:
        idle = RBMParameters(np.zeros((1, *bias.shape)), [0], bias, data.alphabet)
        return _named(RBM.from_parameters(idle), data.columns)
    return Fitted(IsingLaw(IsingModel(np.zeros((len(bias),) * 2), bias / 2), data.columns))


def fit_pairs(data: Data, effort: Effort, penalties: Mapping[str, Any] | None = None) -> Fitted:
    """Fit the pairwise model, with the `l2` and `l2_fields` that it needs unless they are given."""
    missing, n = data.cells.missing, data.cells.codes.shape[1]
    least, codes = 1 / n_samples(data.weights), _filled(data, effort)
    shared: dict[str, Any] = {"seed": effort.seed, "threads": effort.threads, **(penalties or {})}
    # Rows that drift put the whole comparison in doubt, and are no fault of this one model.
    rows = replace(data.rows, doubt="")
    with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
        found = fit_pairwise(codes, weights=data.weights, groups=rows, names=data.columns, **shared)
    if not missing.any() or n > _MAX_SUMMED_SPINS:
        return Fitted(law_of_fit(found), found, found.reason, _FILLED * bool(missing.any()))

    # Cells that are never seen together leave a coupling free, so some penalty must stay.
    l2, l2_fields = (max(each, _FAINT_PRIOR * least) for each in (found.l2, found.l2_fields))
    terms, spins = Terms(n), np.where(missing, 0.0, 2.0 * codes - 1)
    penalty = terms.vector(np.full(n, l2_fields), np.full((n, n), l2))
    start = terms.vector(found.model.fields, found.model.couplings)
    parameters, reason = fit_incomplete(spins, data.weights, penalty, effort.threads, start)
    model = IsingModel(*terms.model(parameters), reason=reason)
    return Fitted(IsingLaw(model, data.columns, {"l2": l2, "l2_fields": l2_fields}), None, reason)


def refit_pairs(law: IsingLaw, data: Data, effort: Effort) -> Fitted:
    """Fit other rows as `law` was fitted. If it has couplings, it must know its penalties."""
    if not law.model.couplings.any():
        return fit_independent(data, effort)
    # A resample may lack a pattern that was rare, and then only a penalty keeps the fit finite.
    faint = _FAINT_PRIOR / n_samples(data.weights)
    penalties = {key: max(law.settings[key], faint) for key in ("l2", "l2_fields")}
    has_fields = law.settings.get("fit_fields", True)
    symmetrise = law.settings.get("symmetrise", False)
    # Missing cells are summed over only in the plain model, whose coding is a matter of form.
    if data.cells.missing.any() and has_fields and not symmetrise:
        return fit_pairs(data, effort, penalties)
    model = fit_model(
        _filled(data, effort),
        data.weights,
        fields=has_fields,
        coding=law.model.coding,
        symmetrise=symmetrise,
        seed=effort.seed,
        threads=effort.threads,
        **penalties,
    )
    return Fitted(IsingLaw(model))


def fit_rbm(data: Data, effort: Effort, **settings: Any) -> Fitted:
    """Train an RBM with these `settings`, which include `n_hidden`."""
    (codes, missing), alphabet, note = data.cells, data.alphabet, ""
    machine = RBM(**settings).set_params(units="potts" if alphabet else "binary", seed=effort.seed)
    size = machine.n_hidden, codes.shape[1], max(map(len, alphabet)) if alphabet else None
    if missing.any() and not (machine.method in ("auto", "exact") and is_exact(*size)):
        small = fit_rbm(data, effort.part("filling"), n_hidden=_FILLING_UNITS).law
        assert isinstance(small, RBMLaw)
        codes = _filled_by_rbm(small.parameters, data.cells, stream(effort.seed, "filling"))
        missing, note = np.zeros_like(missing), _FILLED
    table, rows = spell(codes, alphabet), data.rows
    if data.is_fold:
        rows = _RowsOfFold(**{each.name: getattr(rows, each.name) for each in fields(rows)})
    # The result says whether the machine converged, so its warning would say it twice.
    with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
        machine.fit(
            np.ma.masked_array(table, missing) if missing.any() else table,
            sample_weight=data.rows.weights,
            alphabet=alphabet,
            groups=rows,
            threads=effort.threads,
        )
    return _named(machine, data.columns)._replace(reason=machine.reason_, note=note)


def _named(machine: RBM, columns: Names) -> Fitted:
    machine.trajectory_ = replace(machine.trajectory_, columns=columns)
    return Fitted(RBMLaw(machine.parameters_, columns), machine)


def _filled(data: Data, effort: Effort) -> NDArray[np.uint8]:
    """Return the bits, with any missing ones drawn from a rough pairwise model."""
    (codes, missing), rng = data.cells, stream(effort.seed, "filling")
    if not missing.any():
        return codes
    least = 1 / n_samples(data.weights)
    rough = partial(fit_model, l2=_ROUGH_PRIOR * least, l2_fields=least, threads=effort.threads)
    codes = np.where(missing, rng.random(codes.shape) < frequencies(data)[:, 1], codes)
    # Fillings from independent units weaken the couplings, and each round restores them more.
    for _ in range(_FILLING_ROUNDS):
        model = rough(codes, data.weights, seed=effort.seed)
        codes = _filled_by_pairs(model, Cells(codes, missing), rng)
    return codes


def _filled_by_pairs(
    model: IsingModel, cells: Cells, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Draw the missing cells given the others, by Gibbs sweeps from their present values."""
    spins = 2.0 * cells.codes - 1
    gaps = [(j, np.flatnonzero(lacks)) for j, lacks in enumerate(cells.missing.T)]
    for column, rows in gaps * _FILLING_SWEEPS:
        felt = spins[rows] @ model.couplings[column] + model.fields[column]
        spins[rows, column] = np.where(rng.random(len(rows)) < sigmoid(2 * felt), 1, -1)
    return (spins > 0).astype(np.uint8)


def _filled_by_rbm(
    model: RBMParameters, cells: Cells, rng: np.random.Generator
) -> NDArray[np.uint8]:
    """Do the same under an RBM."""
    codes, rows = cells.codes.copy(), np.flatnonzero(cells.missing.any(axis=1))
    for _ in range(_FILLING_SWEEPS):
        drawn = gibbs(model, 1, rng, visible=codes[rows])[0]
        codes[rows] = np.where(cells.missing[rows], drawn, codes[rows])
    return codes
