"""Mutual information maximisation as an estimator in scikit-learn's manner."""

from dataclasses import asdict, fields
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._estimator import Estimator
from olmcore._native.threads import Progress
from olmcore._storage.atomic import StrPath
from olmcore.imax._annealing import Settings
from olmcore.imax._contingency import Labels, table_information
from olmcore.imax._learning import IMAXEvaluation, learn
from olmcore.imax._students import Pair, joint_table, load_pair, save_pair
from olmcore.imax._views import as_pairs, as_view

Vector = NDArray[np.float64]

RESTARTS = 4
HELD_OUT = 0.2
NULL_FITS = 5


class IMAX(Estimator):
    """Two students that each cut one projection of their view into `n_classes` classes.

    They are trained to maximise the mutual information of those classes (Eqs. 5 to 7), and the best
    of `restarts` runs is kept. `standardize` gives every column unit variance on the training rows.
    `agreement` weighs a penalty, in bits, on rows whose two classes differ; 1 is a good value.
    """

    def __init__(
        self,
        n_classes: int = 2,
        *,
        standardize: bool = False,
        restarts: int = RESTARTS,
        agreement: float = 0.0,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.standardize = standardize
        self.restarts = restarts
        self.agreement = agreement
        self.seed = seed
        self.threads = threads

    def fit(self, X1: ArrayLike, X2: ArrayLike, *, progress: Progress | None = None) -> Self:
        """Train on every row of two views, whose rows are the same samples."""
        self._fit(X1, X2, 0, 0, progress)
        return self

    def fit_evaluate(
        self,
        X1: ArrayLike,
        X2: ArrayLike,
        *,
        held_out: float = HELD_OUT,
        null: int = NULL_FITS,
        progress: Progress | None = None,
    ) -> IMAXEvaluation:
        """Train on all but a random share `held_out` of the rows, and judge the fit on those.

        The training is repeated `null` times with the pairs shuffled, which shows how much
        information it finds in views that share none.
        """
        return self._fit(X1, X2, held_out, null, progress)

    @overload
    def predict(self, X1: ArrayLike, X2: None = None) -> Labels: ...
    @overload
    def predict(self, X1: None = None, *, X2: ArrayLike) -> Labels: ...
    @overload
    def predict(self, X1: ArrayLike, X2: ArrayLike) -> tuple[Labels, Labels]: ...
    def predict(
        self, X1: ArrayLike | None = None, X2: ArrayLike | None = None
    ) -> Labels | tuple[Labels, Labels]:
        """Return each row's class, from 0: one array for one view, or a pair for both."""
        students = self._fitted.students
        classes = [
            student.classify(as_view(data, f"View {number}", len(student.weights)))
            for number, student, data in zip((1, 2), students, (X1, X2), strict=True)
            if data is not None
        ]
        if not classes:
            raise InputError("predict needs X1, X2 or both.")
        return classes[0] if len(classes) == 1 else (classes[0], classes[1])

    def score(self, X1: ArrayLike, X2: ArrayLike) -> float:
        """Return the mutual information of the two students' classes on these pairs, in nats."""
        first, second = students = self._fitted.students
        views = as_pairs(X1, X2, (len(first.weights), len(second.weights)))
        return table_information(joint_table(students, *views))

    def save(self, path: StrPath) -> None:
        """Write the model and its settings as .npz."""
        save_pair(path, self._fitted, self._settings)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open a file that `save` or `olmcore imax fit --model` wrote."""
        pair, settings = load_pair(path)
        known = {field.name for field in fields(Settings)} & settings.keys()
        model = cls().set_params(**{name: settings[name] for name in known})
        model.n_classes = len(pair.table)
        model._pair, model._settings = pair, settings
        return model

    @property
    def weights_(self) -> tuple[Vector, Vector]:
        """Each student's weights, of unit length, on the columns as they were given."""
        first, second = self._fitted.students
        return first.weights, second.weights

    @property
    def thresholds_(self) -> tuple[Vector, Vector]:
        """Each student's ascending thresholds on x . weights."""
        first, second = (s.thresholds + s.mean @ s.weights for s in self._fitted.students)
        return first, second

    @property
    def table_(self) -> NDArray[np.intp]:
        """The number of training rows with each class of view 1 (down) and of view 2 (across)."""
        return self._fitted.table

    @property
    def information_(self) -> float:
        """The mutual information on the training rows, in nats. It is biased upwards."""
        return table_information(self.table_)

    def __sklearn_is_fitted__(self) -> bool:
        return "_pair" in vars(self)

    def _fit(
        self, X1: ArrayLike, X2: ArrayLike, held_out: float, null: int, progress: Progress | None
    ) -> IMAXEvaluation:
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        self._pair, evaluation = learn(
            *as_pairs(X1, X2),
            settings,
            held_out=held_out,
            null=null,
            threads=self.threads,
            progress=progress,
        )
        self._settings = asdict(settings)
        return evaluation

    @property
    def _fitted(self) -> Pair:
        self._require_fitted("_pair")
        return self._pair
