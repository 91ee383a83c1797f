"""The paper's data model: two Gaussian views that share only their teachers' class."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from olmcore._errors import InputError, require_integer
from olmcore._native.seeds import stream
from olmcore._numerics import entropy
from olmcore._result import Result, numbered


class TeacherViews(Result):
    """Two made-up views that share only a class. A frame has a row for each pair.

    Attributes
    ----------
    X1, X2 : ndarray
        The views, with a row for each sample.
    classes : ndarray
        The class of each pair of rows, from 0.
    teachers : (ndarray, ndarray)
        For each view, the unit vector along which the class can be read.
    information : float
        I(X1; X2), which is the entropy of the classes, in nats.

    Examples
    --------
    >>> from olmcore.imax import make_views
    >>> make_views(100, (3, 5), thresholds=[0])
    TeacherViews(X1=<100 x 3>, X2=<100 x 5>, information=0.69315)
    """

    X1: NDArray[np.float64]
    X2: NDArray[np.float64]
    classes: NDArray[np.intp]
    teachers: tuple[NDArray[np.float64], NDArray[np.float64]]
    information: float

    _shown = ("X1", "X2", "information")

    def _table(self) -> Any:
        return {**numbered("X1", self.X1), **numbered("X2", self.X2), "class": self.classes}


def make_views(
    n_samples: int, n_features: int | tuple[int, int], thresholds: ArrayLike = (), *, seed: int = 0
) -> TeacherViews:
    """Make two views with a known shared class, on which to try `IMAX`.

    Each view alone is standard normal. Its teacher cuts a random projection of it into classes, and
    both teachers always give the same class (Eqs. 2 and 7 of Urbanczik's paper).

    Parameters
    ----------
    n_samples : int
        The number of pairs.
    n_features : int or (int, int)
        The number of columns of both views, or of each.
    thresholds : array_like
        Where the teachers cut, rising. With none, the views are independent.
    seed : int
        Fixes the random numbers. The teachers depend only on it and on the widths.

    Returns
    -------
    TeacherViews
        The views, and the information that they share, in nats.

    Examples
    --------
    >>> from olmcore.imax import make_views
    >>> views = make_views(100, 3, thresholds=[0])
    >>> bool(((views.X1 @ views.teachers[0] > 0) == views.classes).all())
    True
    """
    n_samples = require_integer("n_samples", n_samples, 1)
    widths = n_features if isinstance(n_features, tuple | list) else (n_features, n_features)
    if len(widths) != 2:
        raise InputError(f"n_features must be one width or two, not {n_features!r}.")
    edges = ndtr(np.concatenate([[-np.inf], _as_thresholds(thresholds), [np.inf]]))
    shares = np.diff(edges)
    classes = stream(seed, "imax classes").choice(len(shares), n_samples, p=shares)

    def draw(view: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        rng = stream(seed, "imax view", view)
        teacher = rng.standard_normal(require_integer("n_features", widths[view], 1))
        teacher /= np.linalg.norm(teacher)
        quantiles = edges[classes] + rng.random(n_samples) * shares[classes]
        fields = ndtri(np.clip(quantiles, np.finfo(float).tiny, np.nextafter(1, 0)))
        rows = rng.standard_normal((n_samples, len(teacher)))
        rows += np.outer(fields - np.einsum("ij,j->i", rows, teacher), teacher)
        return rows, teacher

    (X1, first), (X2, second) = draw(0), draw(1)
    return TeacherViews(X1, X2, classes, (first, second), entropy(shares))


def _as_thresholds(thresholds: ArrayLike) -> NDArray[np.float64]:
    refusal = InputError(f"thresholds must be finite numbers that ascend, not {thresholds!r}.")
    try:
        values = np.atleast_1d(np.asarray(thresholds, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise refusal from error
    if values.ndim != 1 or not np.isfinite(values).all() or (np.diff(values) <= 0).any():
        raise refusal
    return values
