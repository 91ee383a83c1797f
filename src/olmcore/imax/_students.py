"""A student, which cuts one projection of its view into classes, and the file of a pair."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.imax._contingency import Labels, count_pairs
from olmcore.imax._views import View

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Student:
    """The class of x is the number of `thresholds` that its field reaches (Eq. 7).

    The field is (x - mean) . weights, with weights of unit length.
    """

    mean: NDArray[np.float64]
    weights: NDArray[np.float64]
    thresholds: NDArray[np.float64]

    def project(self, view: View) -> NDArray[np.float64]:
        """Return each row's field."""
        # Unlike BLAS, einsum gives a row the same bits whatever the other rows and the threads.
        return np.einsum("ij,j->i", view - self.mean, self.weights)

    def classify(self, view: View) -> Labels:
        """Return each row's class."""
        return np.searchsorted(self.thresholds, self.project(view), side="right")

    def mirrored(self) -> "Student":
        """Return the student whose classes are these in reverse order."""
        return Student(self.mean, -self.weights, -self.thresholds[::-1])


@dataclass(frozen=True, eq=False)
class Pair:
    """Two trained students, and the counts of their joint classes on the training rows."""

    students: tuple[Student, Student]
    table: NDArray[np.intp]


def joint_table(students: tuple[Student, Student], first: View, second: View) -> NDArray[np.intp]:
    """Count the students' joint classes on paired rows."""
    n_classes = len(students[0].thresholds) + 1
    return count_pairs(students[0].classify(first), students[1].classify(second), n_classes)


_FIELDS = tuple(field.name for field in fields(Student))
_NAMES = tuple(f"{name}_{view}" for view in (1, 2) for name in _FIELDS)


def save_pair(path: StrPath, pair: Pair, settings: Mapping[str, Any]) -> None:
    """Write a model and the settings that made it."""
    values = (getattr(student, name) for student in pair.students for name in _FIELDS)
    arrays = {
        **dict(zip(_NAMES, values, strict=True)),
        "table": pair.table.astype(np.int64),
        "settings": json.dumps(dict(settings), sort_keys=True),
    }
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_pair(path: StrPath) -> tuple[Pair, dict[str, Any]]:
    """Undo `save_pair`."""
    required = (*_NAMES, "table", "settings")
    arrays = load_arrays(path, kind="an IMAX model", version=FORMAT_VERSION, required=required)
    try:
        table = arrays["table"]
        if table.ndim != 2 or not 2 <= len(table) == table.shape[1] or table.dtype.kind not in "iu":
            raise ValueError("table is not a square of whole numbers")
        if table.min() < 0 or not table.any():
            raise ValueError("table does not hold counts")
        students = _student(arrays, 1, len(table)), _student(arrays, 2, len(table))
        settings = dict(json.loads(str(arrays["settings"])))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged ({error}). Fit the model again.") from error
    return Pair(students, table.astype(np.intp)), settings


def _student(arrays: Mapping[str, NDArray[Any]], view: int, n_classes: int) -> Student:
    parts = [arrays[f"{name}_{view}"] for name in _FIELDS]
    if not all(p.ndim == 1 and p.dtype.kind in "iuf" and np.isfinite(p).all() for p in parts):
        raise ValueError(f"the arrays of view {view} are not all vectors of finite numbers")
    mean, weights, thresholds = (part.astype(np.float64) for part in parts)
    if len(mean) != len(weights) or len(thresholds) != n_classes - 1 or not weights.any():
        raise ValueError(f"the arrays of view {view} do not fit together")
    if (np.diff(thresholds) < 0).any():
        raise ValueError(f"thresholds_{view} do not ascend")
    return Student(mean, weights, thresholds)
