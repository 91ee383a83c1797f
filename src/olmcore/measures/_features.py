"""The feature bound I(s; phi) >= H[E] (Eq. 9), exactly, on a machine whose features are known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import as_real
from olmcore._errors import InputError
from olmcore._numerics import entropy
from olmcore._result import Result

Array = NDArray[np.float64]
Labels = NDArray[np.intp]

# Numbers are equal if they differ by less than this share of the terms that make them up.
_ROUNDING = 1e-13


class FeatureBound(Result, eq=True):
    """The three sides of H[s] >= I(s; phi) >= H[E], in nats. A frame has one row.

    Attributes
    ----------
    resolution : float
        H[s], the entropy of the states.
    information : float
        I(s; phi), how much the features say about the state.
    relevance : float
        H[E], the entropy of the energy.
    n_feature_values, n_levels : int
        The numbers of distinct feature vectors, and of distinct energies.

    Examples
    --------
    With equal parameters, the states 01 and 10 differ in their features but share an energy.

    >>> from olmcore.measures import feature_bound
    >>> bound = feature_bound([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 1])
    >>> bound.n_feature_values, bound.n_levels, bound.tight
    (4, 3, False)
    """

    resolution: float
    information: float
    relevance: float
    n_feature_values: int
    n_levels: int

    @property
    def gap(self) -> float:
        """I(s; phi) - H[E] = H[phi | E]: what the energy leaves unknown about the features."""
        return self.information - self.relevance

    @property
    def tight(self) -> bool:
        """Whether no two feature vectors share an energy, which is when the gap is zero."""
        return self.n_levels == self.n_feature_values

    def _table(self) -> Any:
        return [self._row("gap", "tight")]


def feature_bound(
    features: ArrayLike, parameters: ArrayLike, mixture: ArrayLike | None = None
) -> FeatureBound:
    """Compare the relevance of a model with the information that its features hold.

    The model is p(s) = exp(g . phi(s)) / Z(g), or a mixture of such (Eq. 7 of the relevance paper).
    Its energy E = -ln p(s) depends on a state s only through the features phi(s). So
    I(s; phi) = H[phi] is at least I(s; E) = H[E], which is Eq. 9.

    Parameters
    ----------
    features : array_like
        A row phi(s) for every state s. The states need not be spins.
    parameters : array_like
        The vector g, or a row g for each component of a mixture.
    mixture : array_like, optional
        The components' relative weights; by default, equal.

    Returns
    -------
    FeatureBound
        Both sides, exactly and in nats.

    Examples
    --------
    >>> from olmcore.measures import feature_bound
    >>> round(feature_bound([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 1]).gap, 3)
    0.273
    """
    phi = as_real("features", features, 2)
    g = _components(parameters, phi.shape[1])
    weights = np.ones(len(g)) if mixture is None else as_real("mixture", mixture, 1)
    if len(weights) != len(g) or not (weights > 0).all():
        raise InputError(f"mixture must hold a weight above zero for each of {len(g)} components.")
    with np.errstate(over="ignore"):
        scale = (np.abs(phi) @ np.abs(g).T).max()
    if scale > 1e6:
        raise InputError(
            f"g . phi reaches {scale:.3g}, where rounding would merge levels. Keep it below 1e6."
        )

    exponents = g @ phi.T
    exponents -= np.logaddexp.reduce(exponents, axis=1)[:, None]
    log_p = np.logaddexp.reduce(exponents + np.log(weights)[:, None], axis=0)
    log_p -= np.logaddexp.reduce(log_p, axis=0)
    p = np.exp(log_p)
    p /= p.sum()

    by_feature = _label_rows(phi)
    by_energy = _label(log_p, 1 + scale + np.log(len(phi)))
    return FeatureBound(
        resolution=entropy(p),
        information=entropy(np.bincount(by_feature, p)),
        relevance=entropy(np.bincount(by_energy, p)),
        n_feature_values=int(by_feature.max()) + 1,
        n_levels=int(by_energy.max()) + 1,
    )


def _components(parameters: ArrayLike, n_features: int) -> Array:
    try:
        rows = np.atleast_2d(parameters)
    except ValueError as error:
        raise InputError("The rows of parameters differ in length.") from error
    g = as_real("parameters", rows, 2)
    if g.shape[1] != n_features:
        raise InputError(
            f"There are {n_features} features, but {g.shape[1]} parameters. Give one for each."
        )
    return g


def _label(values: Array, scale: float) -> Labels:
    """Number the values from 0, giving one number to those that differ only by rounding."""
    order = np.argsort(values)
    labels = np.zeros(len(values), np.intp)
    labels[order[1:]] = np.cumsum(np.diff(values[order]) > _ROUNDING * scale)
    return labels


def _label_rows(table: Array) -> Labels:
    """Number the distinct rows from 0, refining the numbers by one column at a time."""
    labels = np.zeros(len(table), np.intp)
    for column in table.T:
        pairs = labels * len(table) + _label(column, np.abs(column).max())
        labels = np.unique(pairs, return_inverse=True)[1]
    return labels
