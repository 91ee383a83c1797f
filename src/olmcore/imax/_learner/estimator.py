"""Mutual information maximisation as an estimator in scikit-learn's manner."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, asdict, dataclass, fields, replace
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import is_numbering, labels_of, require_same_order
from olmcore._errors import InputError
from olmcore._estimator import Estimator
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.threads import Progress
from olmcore._storage.atomic import StrPath
from olmcore.imax._contingency import Labels, count_pairs, table_information
from olmcore.imax._learner.annealing import Settings, StudentKind
from olmcore.imax._learner.canonical import shared_directions
from olmcore.imax._learner.choice import ClassChoice, choose_classes
from olmcore.imax._learner.learning import IMAXEvaluation, learn
from olmcore.imax._learner.students import (
    AnyStudent,
    Pair,
    SoftmaxStudent,
    Student,
    load_pair,
    save_pair,
)
from olmcore.imax._learner.views import Names, View, as_view, check_pairing, paired

_Result = TypeVar("_Result")
Vector = NDArray[np.float64]

RESTARTS = 4
HELD_OUT = 0.2
NULL_FITS = 5


@dataclass(eq=False, repr=False)
class IMAX(Estimator):
    """Two students that each sort their view into classes, and maximise those classes' information.

    A view is one of two tables about the same samples, such as the sound and the picture of each
    scene. A student sees only its own view, so the two can agree only on what the views share.

    The information is sum p ln(p / (r c)) over the joint table p of the two classes, whose margins
    are r and c, in nats (Eqs. 5 to 7 of Urbanczik's paper).

    Parameters
    ----------
    n_classes : int
        The number of classes K, from 2 to 64.
    student : {"auto", "threshold", "softmax"}
        The paper's student cuts one projection of its view at K - 1 thresholds. A softmax student
        has a direction for each class, which suits clusters and most real data. "auto" tries both
        on a part of the training rows, and trains the better: see `student_`.
    standardize : bool
        Give every column unit variance on the training rows. Use it if the columns' units differ.
    restarts : int
        The number of runs, of which that with the most training information is kept.
    agreement : float
        The weight of a penalty, in bits, on rows whose two classes differ; 1 is a good value.
    seed : int
        The seed of the starts, the held-out rows and the null.
    threads : int, optional
        All cores by default. The result does not depend on it.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.imax import IMAX
    >>> rng = np.random.default_rng(0)
    >>> cluster = rng.integers(6, size=600)
    >>> X1, X2 = 10 * np.eye(6)[cluster] + rng.normal(size=(2, 600, 6))
    >>> model = IMAX(6, restarts=1).fit(X1, X2)
    >>> model.student_, round(model.information_, 1)  # ln 6
    ('softmax', 1.8)
    """

    n_classes: int = 2
    _: KW_ONLY
    student: StudentKind = "auto"
    standardize: bool = False
    restarts: int = RESTARTS
    agreement: float = 0.0
    seed: int = 0
    threads: int | None = None

    def fit(
        self,
        X1: ArrayLike,
        X2: ArrayLike,
        *,
        groups: ArrayLike | Rows | None = None,
        independent: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Train on every row of two views, and return the model.

        Parameters
        ----------
        X1, X2 : array_like
            The views: two tables of real numbers, whose rows are the same samples.
        groups, independent
            As for `arrange_rows`, which decides how the rows are split and shuffled.
        progress : callable, optional
            Called with the work done and the total.
        """
        needs_split = self.student == "auto"
        self._fit(
            X1, X2, 0, 0, groups, independent or (groups is None and not needs_split), progress
        )
        return self

    def fit_evaluate(
        self,
        X1: ArrayLike,
        X2: ArrayLike,
        *,
        held_out: float = HELD_OUT,
        n_null: int = NULL_FITS,
        groups: ArrayLike | Rows | None = None,
        independent: bool = False,
        progress: Progress | None = None,
    ) -> IMAXEvaluation:
        """Train on most of the rows, and judge the fit on the others.

        Parameters
        ----------
        X1, X2 : array_like
            The views, whose rows are the same samples.
        held_out : float
            The share of the rows to keep out of training.
        n_null : int
            Repeat the training this often with the pairs shuffled, which shows how much information
            it finds in views that share none.
        groups, independent
            As for `arrange_rows`, which decides how the rows are split and shuffled.
        progress : callable, optional
            Called with the work done and the total.

        Returns
        -------
        IMAXEvaluation
            The information on both sets of rows, in nats.
        """
        return self._fit(X1, X2, held_out, n_null, groups, independent, progress)

    def choose_classes(
        self,
        X1: ArrayLike,
        X2: ArrayLike,
        candidates: Iterable[int],
        *,
        held_out: float = HELD_OUT,
        groups: ArrayLike | Rows | None = None,
        independent: bool = False,
        progress: Progress | None = None,
    ) -> ClassChoice:
        """Compare numbers of classes by their held-out information. The model stays as it is.

        Parameters
        ----------
        X1, X2 : array_like
            The views, whose rows are the same samples.
        candidates : iterable of int
            The numbers of classes to try, each with this model's other settings.
        held_out : float
            The share of the rows that `fit_evaluate` will hold out. They are never seen here, so
            that the choice cannot flatter its score.
        groups, independent
            As for `arrange_rows`, which decides how the rows are split and shuffled.
        progress : callable, optional
            Called with the candidates done and their number.

        Returns
        -------
        ClassChoice
            The fewest classes that do as well as any, and each candidate's information.
        """
        settings = self._checked_settings()
        views, rows = self._arranged(X1, X2, groups, independent)
        return choose_classes(views, rows, settings, candidates, held_out, self.threads, progress)

    def shared_directions(self, X1: ArrayLike, X2: ArrayLike) -> int:
        """Count the directions along which the views `X1` and `X2` are clearly correlated.

        A threshold student can use only one of them.
        """
        return shared_directions(*paired(X1, X2), self.standardize, self.seed)

    @overload
    def predict(self, X1: ArrayLike, X2: None = None) -> Labels: ...
    @overload
    def predict(self, X1: None = None, *, X2: ArrayLike) -> Labels: ...
    @overload
    def predict(self, X1: ArrayLike, X2: ArrayLike) -> tuple[Labels, Labels]: ...
    def predict(
        self, X1: ArrayLike | None = None, X2: ArrayLike | None = None
    ) -> Labels | tuple[Labels, Labels]:
        """Return each row's class, from 0: one array for the view `X1` or `X2`, or two for both."""
        return _one_or_both([student.classify(view) for student, view in self._given(X1, X2)])

    @overload
    def predict_proba(self, X1: ArrayLike, X2: None = None) -> Vector: ...
    @overload
    def predict_proba(self, X1: None = None, *, X2: ArrayLike) -> Vector: ...
    @overload
    def predict_proba(self, X1: ArrayLike, X2: ArrayLike) -> tuple[Vector, Vector]: ...
    def predict_proba(
        self, X1: ArrayLike | None = None, X2: ArrayLike | None = None
    ) -> Vector | tuple[Vector, Vector]:
        """Return each row's probability of each class: one array for `X1` or `X2`, or two for both.

        A softmax student gives the softmax of its scores. Training rewards sharp classes, so these
        are surer than the other view's agreement warrants. A threshold student gives only 0 and 1.
        """
        return _one_or_both([student.probabilities(view) for student, view in self._given(X1, X2)])

    def transform(self, X1: ArrayLike) -> Any:
        """Return `predict_proba(X1)`, so that a later step of a pipeline gets view 1's classes."""
        return self._as_output(self.predict_proba(X1), X1)

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Any:
        """Fit to view 1, `X`, and view 2, which a pipeline calls `y`. Return `transform(X)`."""
        return self.fit(X, y).transform(X)

    def score(self, X1: ArrayLike, X2: ArrayLike) -> float:
        """Return the mutual information of the classes given to `X1` and `X2`, in nats."""
        one, two = self.predict(X1, X2)
        check_pairing(one, two, X1, X2)
        return table_information(count_pairs(one, two, len(self.table_)))

    def save(self, path: StrPath) -> None:
        """Write the model and its settings to `path`, as .npz."""
        save_pair(path, self._fitted, self._settings)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open the file `path` that `save` or `olmcore imax fit` wrote."""
        pair, settings = load_pair(path)
        known = {field.name for field in fields(Settings)} & settings.keys()
        model = cls(student="threshold").set_params(**{name: settings[name] for name in known})
        model.n_classes = len(pair.table)
        model._pair, model._settings = pair, settings
        return model

    @property
    def student_(self) -> StudentKind:
        """The student that was trained: "threshold" or "softmax"."""
        return "threshold" if isinstance(self._fitted.students[0], Student) else "softmax"

    @property
    def weights_(self) -> tuple[Vector, Vector]:
        """Each student's weights, on the columns as they were given.

        They are one vector of unit length, or for a softmax student a row for each class.
        """
        first, second = self._fitted.students
        return first.weights, second.weights

    @property
    def thresholds_(self) -> tuple[Vector, Vector]:
        """Each threshold student's ascending thresholds on x . weights."""
        first, second = self._fitted.students
        if not (isinstance(first, Student) and isinstance(second, Student)):
            raise AttributeError("Softmax students have biases_, not thresholds_.")
        one, two = (s.thresholds + s.mean @ s.weights for s in (first, second))
        return one, two

    @property
    def biases_(self) -> tuple[Vector, Vector]:
        """Each softmax student's biases: class k scores x . weights[k] + biases[k]."""
        first, second = self._fitted.students
        if not (isinstance(first, SoftmaxStudent) and isinstance(second, SoftmaxStudent)):
            raise AttributeError("Threshold students have thresholds_, not biases_.")
        one, two = (s.biases - s.weights @ s.mean for s in (first, second))
        return one, two

    @property
    def columns_(self) -> tuple[Names, Names]:
        """The names of each view's columns, or None. Data frames are matched to them by name."""
        return self._fitted.columns

    @columns_.setter
    def columns_(self, names: tuple[Names, Names]) -> None:
        for each, student in zip(names, self._fitted.students, strict=True):
            if each is not None and len(each) != len(student.mean):
                raise InputError(f"columns_ has {len(each)} names for {len(student.mean)} columns.")
        one, two = (None if each is None else tuple(map(str, each)) for each in names)
        self._pair = replace(self._fitted, columns=(one, two))

    @property
    def table_(self) -> NDArray[np.intp]:
        """The number of training rows with each class of view 1 (down) and of view 2 (across)."""
        return self._fitted.table

    @property
    def information_(self) -> float:
        """The mutual information on the training rows, in nats. It is biased upwards."""
        return table_information(self.table_)

    @property
    def n_features_in_(self) -> int:
        """The number of columns of view 1."""
        return len(self._fitted.students[0].mean)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # View 2 stands where scikit-learn puts the targets, as in its own CCA.
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _input_names(self) -> Names:
        return None if is_numbering(self.columns_[0]) else self.columns_[0]

    def _n_outputs(self) -> int:
        return len(self.table_)

    def _fit(
        self,
        X1: ArrayLike,
        X2: ArrayLike,
        held_out: float,
        null: int,
        groups: ArrayLike | Rows | None,
        independent: bool,
        progress: Progress | None,
    ) -> IMAXEvaluation:
        settings = self._checked_settings()
        views, rows = self._arranged(X1, X2, groups, independent)
        self._pair, evaluation = learn(
            views, rows, settings, held_out, null, self.threads, progress
        )
        self._settings = asdict(replace(settings, student=evaluation.student))
        self.columns_ = labels_of(X1, "columns"), labels_of(X2, "columns")
        return evaluation

    def _arranged(
        self, X1: ArrayLike, X2: ArrayLike, groups: ArrayLike | Rows | None, independent: bool
    ) -> tuple[tuple[View, View], Rows]:
        views = paired(X1, X2)
        require_same_order(X1, groups=groups)
        rows = arrange_rows(*views, groups=groups, independent=independent, threads=self.threads)
        return views, rows

    def _checked_settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def _given(self, *views: ArrayLike | None) -> Iterator[tuple[AnyStudent, View]]:
        """Yield each view that was given, in the order of the fitted columns, with its student."""
        pair = self._fitted
        if all(view is None for view in views):
            raise InputError("A prediction needs X1, X2 or both.")
        for number, view, student, names in zip(
            (1, 2), views, pair.students, pair.columns, strict=True
        ):
            if view is not None:
                yield student, as_view(view, f"View {number}", len(student.mean), names)

    @property
    def _fitted(self) -> Pair:
        self._require_fitted("_pair")
        return self._pair


def _one_or_both(results: list[_Result]) -> _Result | tuple[_Result, _Result]:
    return results[0] if len(results) == 1 else (results[0], results[1])
