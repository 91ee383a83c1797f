"""Selection of variables as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import is_numbering, labels_of, match_labels
from olmcore._errors import InputError
from olmcore._estimator import Estimator
from olmcore.measures._inputs import Bins
from olmcore.measures._selection import Method, Sizes, select_variables
from olmcore.measures._states import is_sparse
from olmcore.measures._subset_scores import Criterion


@dataclass(eq=False, repr=False)
class RelevanceSelector(Estimator):
    """Keeps the columns that `select_variables` finds. It uses no labels.

    Parameters
    ----------
    size : int or iterable of int, optional
        Of several sizes, or of those scanned by default, the best trade-off is kept.
    by, unique, independent, threshold, bins, method, n_starts, n_null, n_subsamples, seed, threads
        As for `select_variables`. `threshold` and `bins` serve only to choose the columns.

    Attributes
    ----------
    selection_ : Selection
        The best subset of each size, the ranking, and any null and stability.
    support_ : ndarray of bool
        Which columns are kept. If no size has converged, a warning says that others are as good.

    Examples
    --------
    >>> from olmcore.measures import RelevanceSelector
    >>> rows = [[0, 0, 0], [0, 0, 1], [0, 0, 0], [0, 1, 1], [0, 1, 0], [1, 1, 1]]
    >>> selector = RelevanceSelector(2).fit(rows)
    >>> selector.get_support().tolist(), selector.transform([[7, 8, 9]]).tolist()
    ([True, True, False], [[7, 8]])
    """

    size: Sizes = None
    _: KW_ONLY
    by: Criterion | None = None
    unique: bool = False
    independent: bool = False
    threshold: float | None = None
    bins: Bins = None
    method: Method = "auto"
    n_starts: int | None = None
    n_null: int = 0
    n_subsamples: int = 0
    seed: int = 0
    threads: int | None = None

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Choose columns of `X`, whose rows were seen `sample_weight` times. `y` is ignored."""
        self.selection_ = select_variables(X, weights=sample_weight, **self.get_params())
        kept = self.selection_.best_tradeoff._computed.columns
        self.support_ = np.isin(np.arange(self.n_features_in_), kept)
        self._columns = labels_of(X, "columns")
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        self._require_fitted("selection_")
        return len(self.selection_.names)

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """Return a mask of the kept columns, or with `indices` their numbers from 0."""
        self._require_fitted("support_")
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[Any]:
        """Return the kept columns' names: from training, else `input_features`, else x0, x1, ..."""
        return self._checked_names(input_features)[self.support_]

    def transform(self, X: ArrayLike) -> Any:
        """Return the kept columns of `X` unchanged, as an array, or a sparse matrix if it is."""
        kept = self.get_support(indices=True)
        table: Any = X if is_sparse(X) or hasattr(X, "iloc") else np.asarray(X)
        if table.ndim > 2:
            table = table.reshape(len(table), -1)
        if table.ndim != 2:
            raise InputError(f"X must be a table with a row for each sample, not {table.shape}.")
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]:,} columns, but the selector was fitted to "
                f"{self.n_features_in_:,}."
            )
        order = match_labels(labels_of(X, "columns"), self._columns, "the columns of X")
        places = kept if order is None else np.array(order)[kept]
        cells = table.tocsr() if is_sparse(table) else getattr(table, "iloc", table)
        return self._as_output(cells[:, places], X, self.get_feature_names_out())

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Call `fit` with `X`, `y` and `sample_weight`, and return `transform(X)`."""
        return self.fit(X, y, sample_weight).transform(X)

    def _input_names(self) -> tuple[str, ...] | None:
        self._require_fitted("selection_")
        return None if is_numbering(self._columns) else self._columns
