"""Fitting each family of models to the same rows, whose cells may be missing."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import OlmcoreWarning
from olmcore._montecarlo.rows import Rows
from olmcore._native.seeds import stream
from olmcore._numerics import Array, sigmoid
from olmcore.ising._model import MAX_MODEL_SPINS, IsingModel
from olmcore.ising._pairwise.fit import fit_pairwise
from olmcore.ising._pairwise.incomplete import fit_incomplete
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.ising._pairwise.sample import n_samples
from olmcore.ising._pairwise.terms import Terms
from olmcore.models._cells import Cells
from olmcore.models._laws import Effort, IsingLaw, Names, RBMLaw
from olmcore.rbm._estimator import RBM
from olmcore.rbm._model.letters import spell
from olmcore.rbm._model.parameters import Alphabet, RBMParameters

# Missing cells are summed over in a pairwise fit up to this many columns.
_MAX_SUMMED_SPINS = 22
_FILLING_SWEEPS, _FILLING_ROUNDS = 20, 3
_FILLING_UNITS = 12
_FILLED = "It is too large to fit exactly, so missing cells were drawn from a fitted model."


@dataclass(frozen=True)
class Data:
    """Cells with their rows' weights and dependence. Bits have no `alphabet`."""

    cells: Cells
    weights: Array
    rows: Rows
    alphabet: Alphabet | None
    columns: Names

    def part(self, chosen: NDArray[np.intp], weights: Array | None) -> "Data":
        """Return some of the rows, with these weights."""
        shares = np.ones(len(chosen)) if weights is None else weights
        return replace(
            self,
            cells=self.cells.take(chosen),
            weights=shares,
            rows=self.rows.take(chosen, weights),
        )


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


def fit_pairs(data: Data, effort: Effort, l2: float | None = None) -> Fitted:
    """Fit the pairwise model, with the penalty that cross-validation chooses unless given."""
    (codes, missing), n = data.cells, data.cells.codes.shape[1]

    def fit(bits: NDArray[np.uint8], penalty: float | None) -> Fitted:
        with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
            found = fit_pairwise(
                bits,
                weights=data.weights,
                l2=1 / n_samples(data.weights) if penalty is None else penalty,
                seed=effort.seed,
                threads=effort.threads,
            )
        return Fitted(IsingLaw(found.model, data.columns, penalty), found, found.reason)

    if not missing.any():
        return fit(codes, l2)
    rng = stream(effort.seed, "filling")
    bits = np.where(missing, rng.random(codes.shape) < frequencies(data)[:, 1], codes)
    # Fillings from independent units weaken the couplings, and each round restores more of them.
    for _ in range(_FILLING_ROUNDS - 1):
        rough = fit(bits, 1 / n_samples(data.weights) if l2 is None else l2).law
        assert isinstance(rough, IsingLaw)
        bits = _filled_by_pairs(rough.model, Cells(bits, missing), rng)
    filled = fit(bits, l2)
    if n > _MAX_SUMMED_SPINS:
        return filled._replace(note=_FILLED)

    assert isinstance(filled.law, IsingLaw)
    # Cells that are never seen together leave a coupling free, so some penalty must stay.
    penalty = max(filled.law.l2 or 0.0, 0.01 / n_samples(data.weights))
    terms, spins = Terms(n), np.where(missing, 0.0, 2.0 * codes - 1)
    start = terms.vector(filled.law.model.fields, filled.law.model.couplings)
    parameters, reason = fit_incomplete(spins, data.weights, penalty, effort.threads, start)
    return Fitted(
        IsingLaw(IsingModel(*terms.model(parameters)), data.columns, penalty), None, reason
    )


def fit_rbm(data: Data, effort: Effort, **settings: Any) -> Fitted:
    """Train an RBM with these `settings`, which include `n_hidden`."""
    (codes, missing), alphabet, note = data.cells, data.alphabet, ""
    if missing.any():
        whole = replace(data, cells=Cells(codes, np.zeros_like(missing)))
        small = fit_rbm(whole, effort.part("filling"), n_hidden=_FILLING_UNITS).law
        assert isinstance(small, RBMLaw)
        codes = _filled_by_rbm(small.parameters, data.cells, stream(effort.seed, "filling"))
        missing, note = np.zeros_like(missing), _FILLED
    table = spell(codes, alphabet)
    machine = RBM(**settings | {"units": "potts" if alphabet else "binary", "seed": effort.seed})
    # The result says whether the machine converged, so its warning would say it twice.
    with warnings.catch_warnings(action="ignore", category=OlmcoreWarning):
        machine.fit(
            np.ma.masked_array(table, missing) if missing.any() else table,
            sample_weight=data.weights,
            threads=effort.threads,
        )
    return _named(machine, data.columns)._replace(note=note)


def _named(machine: RBM, columns: Names) -> Fitted:
    machine.trajectory_ = replace(machine.trajectory_, columns=columns)
    return Fitted(RBMLaw(machine.parameters_, columns), machine)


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
    from olmcore.rbm._sampling.chains import gibbs

    codes, rows = cells.codes.copy(), np.flatnonzero(cells.missing.any(axis=1))
    for _ in range(_FILLING_SWEEPS):
        drawn = gibbs(model, 1, rng, visible=codes[rows])[0]
        codes[rows] = np.where(cells.missing[rows], drawn, codes[rows])
    return codes
