"""What the theory is asked about: the students' classes, the teachers and the constraint."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from olmcore._errors import InputError, require_integer, require_positive
from olmcore.imax._kernels._integrals import CLASS_LIMIT, TEACHER_LIMIT, Transport

Floats = NDArray[np.float64]
# The class of the second student that goes with each class of the first.
Pairing = tuple[int, ...]

MAX_ALPHA = 1e5
MAX_THRESHOLD = 5.0


class Scenario:
    """A checked scenario, with the integrals of its teacher. Not to be shared between threads."""

    def __init__(self, n_classes: int, teacher: ArrayLike | None, diagonal: bool) -> None:
        self.n_classes = require_integer("the number of classes", n_classes, 2, CLASS_LIMIT)
        self.teacher = as_teacher(teacher)
        self.diagonal = bool(diagonal)
        self.shares = class_shares(self.teacher)
        self.integrals = Transport(self.n_classes, self.teacher, self.shares)
        self.symmetric = bool(np.allclose(self.teacher, -self.teacher[::-1], rtol=0, atol=1e-12))
        self.quantiles: Floats = ndtri(np.arange(1, self.n_classes) / self.n_classes)

    @property
    def identity(self) -> Pairing:
        """The pairing of equal labels."""
        return tuple(range(self.n_classes))

    @property
    def quantile_offset(self) -> float:
        """How far the thresholds of equal classes are, at most, from the teacher's nearest."""
        if not self.teacher.size:
            return np.inf
        return float(np.abs(self.quantiles[:, None] - self.teacher).min(axis=1).max())

    def pairings(self) -> Iterator[Pairing]:
        """Yield the permutations of labels that give a symmetric table, the identity first."""
        last = self.n_classes - 1
        for pairing in [self.identity] if self.diagonal else itertools.permutations(self.identity):
            mirrored = tuple(last - label for label in reversed(pairing))
            if all(pairing[b] == a for a, b in enumerate(pairing)) and (
                pairing >= mirrored or not self.symmetric
            ):
                yield pairing


def class_shares(thresholds: Floats) -> Floats:
    """Return the probability of each class of a standard normal field."""
    return np.diff(ndtr(thresholds), prepend=0.0, append=1.0)


def as_alpha(alpha: object) -> float:
    """Return the number of examples per weight, provided that the solver reaches it."""
    value = require_positive("alpha", alpha)
    if value > MAX_ALPHA:
        raise InputError(f"alpha must be at most {MAX_ALPHA:,.0f}, not {value:g}.")
    return value


def as_teacher(teacher: ArrayLike | None) -> Floats:
    """Return the teachers' distinct thresholds, ascending."""
    try:
        values = np.atleast_1d(np.asarray(() if teacher is None else teacher, dtype=np.float64))
    except (TypeError, ValueError):
        raise InputError(f"teacher must be a list of thresholds, not {teacher!r}.") from None
    if values.ndim > 1:
        raise InputError(f"teacher must be a flat list of thresholds, not of shape {values.shape}.")
    for value in values:
        if not abs(value) <= MAX_THRESHOLD:
            raise InputError(
                f"The teacher's thresholds are in standard deviations, and must lie between "
                f"-{MAX_THRESHOLD:g} and {MAX_THRESHOLD:g}. Change or leave out {value:g}."
            )
    # Eq. 7 does not depend on their order, and equal thresholds enclose no class.
    values = np.sort(values)
    values = values[np.diff(values, prepend=-np.inf) > 1e-8]
    if values.size > TEACHER_LIMIT:
        raise InputError(f"teacher has {values.size} thresholds. Give at most {TEACHER_LIMIT}.")
    return values
