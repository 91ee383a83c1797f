"""Selection of variables as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import labels_of, match_labels
from olmcore._errors import InputError
from olmcore._estimator import Estimator
from olmcore.measures._inputs import Bins
from olmcore.measures._selection import Method, Sizes, select_variables
from olmcore.measures._states import is_sparse
from olmcore.measures._subset_scores import Criterion


class RelevanceSelector(Estimator):
    """Keeps the columns that `select_variables` finds. It uses no labels.

    Parameters
    ----------
    size : int or iterable of int, optional
        Of several sizes, or of those scanned by default, the best trade-off is kept.
    by, unique, threshold, bins, method, n_starts, n_null, n_subsamples, seed, threads
        As for `select_variables`. `threshold` and `bins` serve only to choose the columns.

    Attributes
    ----------
    selection_ : Selection
        The best subset of each size, the ranking, and any null and stability.
    support_ : ndarray of bool
        Which columns are kept.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after a fit to a data frame.

    Examples
    --------
    >>> rows = [[0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 1], [0, 1, 0], [1, 1, 1]]
    >>> selector = RelevanceSelector(2).fit(rows)
    >>> selector.get_support().tolist(), selector.transform([[7, 8, 9]]).tolist()
    ([True, True, False], [[7, 8]])
    """

    def __init__(
        self,
        size: Sizes = None,
        *,
        by: Criterion | None = None,
        unique: bool = False,
        threshold: float | None = None,
        bins: Bins = None,
        method: Method = "auto",
        n_starts: int | None = None,
        n_null: int = 0,
        n_subsamples: int = 0,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.size = size
        self.by = by
        self.unique = unique
        self.threshold = threshold
        self.bins = bins
        self.method = method
        self.n_starts = n_starts
        self.n_null = n_null
        self.n_subsamples = n_subsamples
        self.seed = seed
        self.threads = threads

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Choose columns of `X`, whose rows were each seen `sample_weight` times."""
        self.selection_ = select_variables(X, weights=sample_weight, **self.get_params())
        self.n_features_in_ = len(self.selection_.names)
        kept = self.selection_.best_tradeoff.columns
        self.support_ = np.isin(np.arange(self.n_features_in_), kept)
        vars(self).pop("feature_names_in_", None)
        if names := labels_of(X, "columns"):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """Return a mask of the kept columns, or with `indices` their numbers from 0."""
        self._require_fitted("support_")
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[Any]:
        """Return the kept columns' names, which are x0, x1, ... if they had none."""
        support = self.get_support()
        default = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(support))])
        names = np.array(default if input_features is None else input_features, dtype=object)
        self._require_width("input_features", len(names))
        return names[support]

    def transform(self, X: ArrayLike) -> Any:
        """Return the kept columns of `X` unchanged, as a data frame or sparse matrix if it is."""
        kept = self.get_support(indices=True)
        table: Any = X if is_sparse(X) or hasattr(X, "iloc") else np.asarray(X)
        if table.ndim > 2:
            table = table.reshape(len(table), -1)
        if table.ndim != 2:
            raise InputError(f"X must be a table with a row for each sample, not {table.shape}.")
        self._require_width("X", table.shape[1])
        if hasattr(table, "iloc"):
            fitted = getattr(self, "feature_names_in_", None)
            order = match_labels(labels_of(X, "columns"), fitted, "the columns of X")
            return table.iloc[:, kept if order is None else np.array(order)[kept]]
        return (table.tocsr() if is_sparse(table) else table)[:, kept]

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Fit to `X`, and transform it."""
        return self.fit(X, y, sample_weight).transform(X)

    def _require_width(self, name: str, width: int) -> None:
        if width != self.n_features_in_:
            raise InputError(
                f"{name} has {width:,} columns, but the selector was fitted to "
                f"{self.n_features_in_:,}."
            )
