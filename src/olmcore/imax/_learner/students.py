"""The two kinds of student, each of which sorts one view into classes, and the file of a pair."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from olmcore._errors import InputError
from olmcore._native.blas import single_blas_thread
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.imax._contingency import Labels
from olmcore.imax._learner.views import Names, Rows, View, blocks

# Version 2 adds softmax students, and the names of the columns.
FORMAT_VERSION = 2


@dataclass(frozen=True, eq=False)
class Student:
    """The class of x is the number of `thresholds` that its field reaches (Eq. 7).

    The field is (x - mean) . weights, with weights of unit length.
    """

    mean: NDArray[np.float64]
    weights: NDArray[np.float64]
    thresholds: NDArray[np.float64]

    def project(self, view: View, rows: Rows | None = None) -> NDArray[np.float64]:
        """Return the field of each row, or of these `rows`."""
        # Unlike BLAS, einsum gives a row the same bits whatever the other rows and the threads.
        parts = _centred(view, rows, self.mean)
        return np.concatenate([np.einsum("ij,j->i", part, self.weights) for part in parts])

    def classify(self, view: View, rows: Rows | None = None) -> Labels:
        """Return the class of each row, or of these `rows`."""
        return np.searchsorted(self.thresholds, self.project(view, rows), side="right")

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """Return 1 for each row's class, and 0 for the others."""
        return np.eye(len(self.thresholds) + 1)[self.classify(view)]

    def mirrored(self) -> "Student":
        """Return the student whose classes are these in reverse order."""
        return Student(self.mean, -self.weights, -self.thresholds[::-1])


@dataclass(frozen=True, eq=False)
class SoftmaxStudent:
    """The class of x is the k with the highest score, (x - mean) . weights[k] + biases[k]."""

    mean: NDArray[np.float64]
    weights: NDArray[np.float64]
    biases: NDArray[np.float64]

    def project(self, view: View, rows: Rows | None = None) -> NDArray[np.float64]:
        """Return the scores of each row, or of these `rows`, with a column for each class."""
        with single_blas_thread():
            parts = _centred(view, rows, self.mean)
            return np.concatenate([part @ self.weights.T + self.biases for part in parts])

    def classify(self, view: View, rows: Rows | None = None) -> Labels:
        """Return the class of each row, or of these `rows`."""
        return np.asarray(self.project(view, rows).argmax(axis=1))

    def probabilities(self, view: View) -> NDArray[np.float64]:
        """Return the softmax of each row's scores."""
        return np.asarray(softmax(self.project(view), axis=1))


AnyStudent = Student | SoftmaxStudent


def _centred(view: View, rows: Rows | None, mean: View) -> Iterator[NDArray[np.float64]]:
    for block in blocks(len(view if rows is None else rows), len(mean)):
        yield np.subtract(view[block if rows is None else rows[block]], mean, order="C")


@dataclass(frozen=True, eq=False)
class Pair:
    """Two trained students, and the counts of their joint classes on the training rows.

    `columns` are the names of each view's columns, if it had any.
    """

    students: tuple[AnyStudent, AnyStudent]
    table: NDArray[np.intp]
    columns: tuple[Names, Names] = (None, None)


def save_pair(path: StrPath, pair: Pair, settings: Mapping[str, Any]) -> None:
    """Write a model and the settings that made it."""
    arrays: dict[str, Any] = {}
    for view, student, names in zip((1, 2), pair.students, pair.columns, strict=True):
        arrays |= {f"{each.name}_{view}": getattr(student, each.name) for each in fields(student)}
        if names is not None:
            arrays[f"columns_{view}"] = np.array(names, dtype=str)
    arrays["table"] = pair.table.astype(np.int64)
    arrays["settings"] = json.dumps(dict(settings), sort_keys=True)
    save_arrays(path, arrays, version=FORMAT_VERSION)


def load_pair(path: StrPath) -> tuple[Pair, dict[str, Any]]:
    """Undo `save_pair`."""
    required = ("mean_1", "weights_1", "mean_2", "weights_2", "table", "settings")
    arrays = load_arrays(path, kind="an IMAX model", version=FORMAT_VERSION, required=required)
    try:
        table = arrays["table"]
        if table.ndim != 2 or not 2 <= len(table) == table.shape[1] or table.dtype.kind not in "iu":
            raise ValueError("table is not a square of whole numbers")
        if table.min() < 0 or not table.any():
            raise ValueError("table does not hold counts")
        settings = dict(json.loads(str(arrays["settings"])))
        read = _softmax_student if settings.get("student") == "softmax" else _threshold_student
        students = read(arrays, 1, len(table)), read(arrays, 2, len(table))
        columns = _names(arrays, 1), _names(arrays, 2)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: is damaged ({error}). Fit the model again.") from error
    return Pair(students, table.astype(np.intp), columns), settings


Arrays = Mapping[str, NDArray[Any]]


def _threshold_student(arrays: Arrays, view: int, n_classes: int) -> Student:
    width = arrays[f"mean_{view}"].size
    student = Student(
        *_parts(arrays, view, mean=(width,), weights=(width,), thresholds=(n_classes - 1,))
    )
    if not student.weights.any():
        raise ValueError(f"weights_{view} are all zero")
    if (np.diff(student.thresholds) < 0).any():
        raise ValueError(f"thresholds_{view} do not ascend")
    return student


def _softmax_student(arrays: Arrays, view: int, n_classes: int) -> SoftmaxStudent:
    width = arrays[f"mean_{view}"].size
    shapes = {"mean": (width,), "weights": (n_classes, width), "biases": (n_classes,)}
    return SoftmaxStudent(*_parts(arrays, view, **shapes))


def _parts(arrays: Arrays, view: int, **shapes: tuple[int, ...]) -> Iterator[NDArray[np.float64]]:
    for name, shape in shapes.items():
        if (part := arrays.get(f"{name}_{view}")) is None:
            raise ValueError(f"it lacks {name}_{view}")
        if part.dtype.kind not in "iuf" or not np.isfinite(part).all():
            raise ValueError(f"{name}_{view} does not hold finite numbers")
        if part.shape != shape:
            raise ValueError(f"the arrays of view {view} do not fit together")
        yield part.astype(np.float64)


def _names(arrays: Arrays, view: int) -> Names:
    if (names := arrays.get(f"columns_{view}")) is None:
        return None
    if names.dtype.kind != "U" or names.shape != arrays[f"mean_{view}"].shape:
        raise ValueError(f"columns_{view} does not name each column")
    return tuple(names.tolist())
