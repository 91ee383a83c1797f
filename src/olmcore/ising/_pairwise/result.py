"""A fitted pairwise model, with all that is reported of it."""

from dataclasses import field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import labels_of, match_labels, require_same_order, row_weights
from olmcore._result import Known, KnownNats, Nats, Result, Score
from olmcore._storage.atomic import StrPath
from olmcore.ising._measure import MachineMeasures
from olmcore.ising._model import Array, IsingModel, as_bits, parameter_table
from olmcore.ising._model_file import save_model
from olmcore.ising._pairwise.sample import ROWS_AT_ONCE


class PairwiseFit(Result):
    """The model p(s) = exp(sum_{i<j} J_ij s_i s_j + sum_i h_i s_i) / Z that `fit_pairwise` found.

    Entropies are in nats, and log-likelihoods in nats per row. Errors are standard errors. They
    include the size of the data, except those of `log_likelihood`, the misfit and the curve.

    A frame has a row for each field and then each coupling, with columns named or from 1, and the
    couplings' errors.

    Attributes
    ----------
    model : IsingModel
        An `IsingModel` in the coding asked for, whose `couplings` and `fields` are here too. If
        the fit has not converged, only the model has them, and it and its file are marked so.
    names : tuple of str or None
        Those of the columns, or None.
    method : {"exact", "sampled"}
        "exact", or "sampled" for the pseudo-likelihood refined by sampling.
    n_samples : float
        The rows fitted: the sum of whole weights w, and (sum w)^2 / sum w^2 of any others.
    split : str
        How the rows depend on each other, which held-out rows, folds and errors respect.
    l2, l2_fields, l2_reason
        The penalties on J and on h, and why they were chosen, unless they were given or are 0.
    couplings_error : ndarray
        The error of each coupling, which is at least what the penalty may have taken from it.
    log_z, log_likelihood, log_likelihood_error : float
        ln Z; the mean of ln p(s) over the rows fitted, without the penalty; the error of both.
    held_out_log_likelihood, held_out_error : float or None
        The same over the rows held out, or None.
    resolution, resolution_error, relevance, relevance_error : float
        The model's H[s], which without a penalty is minus `log_likelihood`, and its H_Delta[E]. The
        errors include the bias from fitting noise; `curve.at_error` has those of the computation.
    independent_entropy, data_entropy : float
        S1, of independent units (n ln 2 without fields), and that of the rows' frequencies.
    captured, captured_error, captured_lower, captured_upper : float
        (S1 + log_likelihood) / (S1 - data_entropy), the share of the multi-information, and a range
        for it. Only the range is given if the bias exceeds the error, and nothing if the rows show
        no dependence. What is not given is NaN.
    unique_share : float
        The share of rows seen once. If it is large, `data_entropy` is too low.
    largest_gap : float
        The most by which a mean or a pair's mean product differs from the data's, for +-1 spins.
    misfit, misfit_error, largest_misfit : float
        Those differences over the data's sampling errors: their root mean square, what the
        chains' own noise would give alone, and the largest.
    converged, reason
        Whether the optimum was reached and measured, and if not, why. The estimates are then NaN.
    curve : MachineMeasures
        The model's relevance curve, whose point `at` is the model itself, J = 1.
    triplets, data_triplets, model_triplets : ndarray
        The columns, from 0, of up to 1,200 triplets, and their connected correlations.
    data_activity, model_activity : ndarray
        The probability that 0, 1, ..., n units are on.

    Examples
    --------
    >>> from olmcore.ising import fit_pairwise
    >>> fit = fit_pairwise([[0, 0], [0, 1], [1, 0], [1, 1]], weights=[400, 100, 100, 400])
    >>> fit.couplings.round(4).tolist(), round(fit.captured, 4)
    ([[0.0, 0.6931], [0.6931, 0.0]], 1.0)
    """

    model: IsingModel
    names: tuple[str, ...] | None
    method: Literal["exact", "sampled"]
    n_samples: float
    split: str
    l2: float
    l2_fields: float
    l2_reason: str
    couplings_error: Array
    log_z: Nats
    log_likelihood: Nats
    log_likelihood_error: float
    held_out_log_likelihood: Nats | None
    held_out_error: Nats | None
    resolution: Nats
    resolution_error: float
    relevance: Nats
    relevance_error: float
    independent_entropy: KnownNats
    data_entropy: KnownNats
    captured: Score
    captured_error: float
    captured_lower: float
    captured_upper: float
    unique_share: float
    largest_gap: float
    misfit: Known
    misfit_error: float
    largest_misfit: float
    converged: bool
    reason: str
    curve: MachineMeasures
    triplets: NDArray[np.intp]
    data_triplets: Array
    model_triplets: Array
    data_activity: Array
    model_activity: Array
    _settings: dict[str, bool] = field(kw_only=True)

    def __repr__(self) -> str:
        state = self.method + ("" if self.converged else ", not converged")
        return f"PairwiseFit({self.model.n_spins} spins, {state}, l2 {self.l2:g})"

    @property
    def couplings(self) -> Array:
        """The symmetric matrix J, or NaN if the fit has not converged."""
        return self.model.couplings if self.converged else self.model.couplings * np.nan

    @property
    def fields(self) -> Array:
        """The vector h, or likewise NaN."""
        return self.model.fields if self.converged else self.model.fields * np.nan

    def score(self, data: ArrayLike, weights: ArrayLike | None = None) -> float:
        """Return the mean of ln p(s) over the rows of `data`, in nats, with any `weights`.

        A data frame's columns are matched by name.
        """
        bits = as_bits(data, self.model.n_spins)
        order = match_labels(labels_of(data, "columns"), self.names, "the data's columns")
        bits = bits if order is None else bits[:, order]
        require_same_order(data, weights=weights)
        shares = row_weights(weights, len(bits))
        return float(np.average(log_weights(self.model, bits), weights=shares)) - self.log_z

    def save(self, path: StrPath) -> None:
        """Write the model to `path` as .npz, which `IsingModel.load` and `numpy.load` open."""
        fitting = self._attributes("couplings_error", "l2", "l2_fields") | self._settings
        save_model(path, self.model._arrays() | fitting)

    def _holds(self, name: str) -> bool:
        return self.converged if name.startswith("model_") else super()._holds(name)

    def _table(self) -> Any:
        n = self.model.n_spins
        errors = np.append(np.full(n, np.nan), self.couplings_error[np.triu_indices(n, 1)])
        table = parameter_table(self.model, self.names) | {"error": errors}
        return table if self.converged else table | {"value": np.nan}


def log_weights(model: IsingModel, bits: NDArray[np.uint8]) -> Array:
    """Return -E(s) of each row of 0s and 1s."""
    parts = []
    for start in range(0, len(bits), ROWS_AT_ONCE):
        rows = bits[start : start + ROWS_AT_ONCE].astype(np.float64)
        rows = rows if model.coding == "binary" else 2 * rows - 1
        parts.append(((rows @ model.couplings / 2 + model.fields) * rows).sum(axis=1))
    return np.concatenate(parts)
