"""Maximising the students' mutual information: soft classes, cooled until they are nearly hard."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import fmin_l_bfgs_b

from olmcore._errors import InputError, require_integer
from olmcore._native.cpu import path_index
from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore.imax._contingency import count_pairs, table_information
from olmcore.imax._kernels._objective import MAX_CLASSES, Loss
from olmcore.imax._learner.conditioning import Conditioned, tile

Vector = NDArray[np.float64]
StudentKind = Literal["auto", "threshold", "softmax"]
Rows = tuple[NDArray[np.float32], NDArray[np.float32]]

STUDENTS: tuple[StudentKind, ...] = ("threshold", "softmax")

# A cold start stays near its random beginning, and finds nothing.
TEMPERATURES = tuple(0.5**stage for stage in range(6))
ITERATIONS = 60
# Before this temperature the penalty would merge classes that have yet to form.
PENALTY_TEMPERATURE = 1 / 8
LOG_GAP_BOUNDS = (-8.0, 2.0)
# A class has collapsed if it has less than this part of an even share of the rows.
COLLAPSED = 0.02
# Every other restart gives up small classes too. That finds more clusters, but can lose a rare one.
SMALL = 0.3
MAX_RESTARTS = 10_000
MAX_AGREEMENT = 1000

# A stage ends early once an iteration gains less than this many nats.
_TOLERANCE = 1e-7
_POWER_STEPS = 20


@dataclass(frozen=True)
class Settings:
    """The settings of `IMAX` that decide its result, checked."""

    n_classes: int
    standardize: bool
    restarts: int
    agreement: float
    seed: int
    student: StudentKind = "threshold"

    def __post_init__(self) -> None:
        if self.student not in get_args(StudentKind):
            raise InputError(
                f"student must be 'auto', 'threshold' or 'softmax', not {self.student!r}."
            )
        if not isinstance(self.standardize, bool | np.bool_):
            raise InputError(f"standardize must be True or False, not {self.standardize!r}.")
        weight: Any = self.agreement
        if not (isinstance(weight, numbers.Real) and 0 <= float(weight) <= MAX_AGREEMENT):
            raise InputError(f"agreement must be from 0 to {MAX_AGREEMENT}, not {weight!r}.")
        vars(self).update(
            n_classes=require_integer("n_classes", self.n_classes, 2, MAX_CLASSES),
            standardize=bool(self.standardize),
            restarts=require_integer("restarts", self.restarts, 1, MAX_RESTARTS),
            agreement=float(weight),
            seed=require_integer("seed", self.seed),
        )


@dataclass(frozen=True, eq=False)
class Cut:
    """A student in conditioned coordinates: unit weights and ascending thresholds."""

    weights: Vector
    thresholds: Vector

    def fields(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        return rows @ self.weights.astype(np.float32)

    def mirrored(self) -> "Cut":
        return Cut(-self.weights, -self.thresholds[::-1])


Cuts = tuple[Cut, Cut]


def anneal(
    views: tuple[Conditioned, Conditioned],
    settings: Settings,
    threads: int | None,
    advance: Callable[[], None],
) -> Cuts:
    """Return the restart with the most training information. `advance` hears of each stage."""
    rows = views[0].rows, views[1].rows
    tiles = tile(rows[0]), tile(rows[1])

    def cool(temperature: float, candidate: tuple[int, Cuts]) -> Cuts:
        restart, cuts = candidate
        least = SMALL if restart % 2 else COLLAPSED
        # The weight is in bits, so that 1 balances the information of two even classes.
        penalty = settings.agreement * math.log(2) if temperature <= PENALTY_TEMPERATURE else 0
        loss = Loss(path_index(), *tiles, len(rows[0]), settings.n_classes, temperature, penalty)
        revived = _revived(cuts[0], rows[0], least), _revived(cuts[1], rows[1], least)
        return _aligned(_minimise(loss, revived), rows)

    candidates = [_start(rows, settings, restart) for restart in range(settings.restarts)]
    for temperature in TEMPERATURES:
        stage = ordered_map(partial(cool, temperature), list(enumerate(candidates)), threads)
        for restart, cuts in enumerate(stage):
            candidates[restart] = cuts
            advance()
    return max(candidates, key=partial(_hard_information, rows))


def _start(rows: Rows, settings: Settings, restart: int) -> Cuts:
    """Begin first at the views' most covariant directions with even classes, and then at random."""
    rng = stream(settings.seed, "imax start", restart)
    first, second = (_unit(rng.normal(size=view.shape[1:]).astype(np.float32)) for view in rows)
    shares = rng.dirichlet(np.full(settings.n_classes, 4))
    if restart == 0:
        shares[:] = 1 / settings.n_classes
        for _ in range(_POWER_STEPS):
            first = _unit((rows[1] @ second) @ rows[0], first)
            second = _unit((rows[0] @ first) @ rows[1], second)

    def cut(view: NDArray[np.float32], weights: Vector) -> Cut:
        thresholds = np.quantile(view @ weights, np.cumsum(shares[:-1]))
        return Cut(weights.astype(np.float64), thresholds.astype(np.float64))

    return _aligned((cut(rows[0], first), cut(rows[1], second)), rows)


def _revived(cut: Cut, rows: NDArray[np.float32], least: float) -> Cut:
    """Give up each class below `least` of an even share, and halve the largest in its place.

    Warm stages squeeze out classes that only colder ones can resolve, and a closed gap has no
    gradient to reopen it.
    """
    fields, thresholds = cut.fields(rows), cut.thresholds
    for _ in cut.thresholds:
        classes = np.searchsorted(thresholds, fields, side="right")
        sizes = np.bincount(classes, minlength=len(thresholds) + 1)
        if sizes.min() >= least * sizes.mean():
            break
        kept = np.delete(thresholds, min(int(sizes.argmin()), len(thresholds) - 1))
        thresholds = np.sort(np.append(kept, np.median(fields[classes == sizes.argmax()])))
    return Cut(cut.weights, thresholds)


def _minimise(loss: Loss, cuts: Cuts) -> Cuts:
    parts, bounds = [], list[tuple[float | None, float | None]]()
    for cut in cuts:
        gaps = np.clip(np.diff(cut.thresholds), *np.exp(LOG_GAP_BOUNDS))
        parts += [cut.weights, cut.thresholds[:1], np.log(gaps)]
        bounds += [(None, None)] * (len(cut.weights) + 1) + [LOG_GAP_BOUNDS] * len(gaps)
    point, *_ = fmin_l_bfgs_b(
        loss,
        np.concatenate(parts),
        bounds=bounds if len(cuts[0].thresholds) > 1 else None,
        maxiter=ITERATIONS,
        factr=_TOLERANCE / np.finfo(float).eps,
    )
    parts = np.split(point, np.cumsum([len(part) for part in parts[:-1]]))
    first, second = (
        Cut(_unit(weights), np.cumsum(np.concatenate([lowest, np.exp(log_gaps)])))
        for weights, lowest, log_gaps in (parts[:3], parts[3:])
    )
    return first, second


def _aligned(cuts: Cuts, rows: Rows) -> Cuts:
    """Mirror the second student if the fields are anticorrelated, so that like labels pair up."""
    first, second = cuts
    return (
        cuts if first.fields(rows[0]) @ second.fields(rows[1]) >= 0 else (first, second.mirrored())
    )


def _hard_information(rows: Rows, cuts: Cuts) -> float:
    first, second = (
        np.searchsorted(cut.thresholds, cut.fields(view), side="right")
        for cut, view in zip(cuts, rows, strict=True)
    )
    return table_information(count_pairs(first, second, len(cuts[0].thresholds) + 1))


def _unit(vector: NDArray[Any], fallback: NDArray[Any] | None = None) -> NDArray[Any]:
    """Scale to unit length. Exactly uncorrelated views give a zero vector, hence `fallback`."""
    length = np.linalg.norm(vector)
    return fallback if fallback is not None and not length else vector / length
