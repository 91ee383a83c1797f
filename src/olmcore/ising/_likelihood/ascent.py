"""A search for the highest likelihood along a series of couplings J.

L has very many local maxima, and random starts rarely reach the highest. So a search keeps the best
few at each J and sweeps back and forth over J. Each visit climbs from random points, from the best
points of the J just left, and from kept points with a part of them changed.
"""

from collections.abc import Callable, Sequence

import numpy as np

from olmcore.ising._likelihood.objective import Likelihood
from olmcore.ising._model import Array

_KEPT = 4
_RANDOM_STARTS = 2
_WARM_STARTS = 2
# Maxima closer than this in L are taken for copies of one, under a symmetry of p(s).
_DISTINCT = 5e-4
# A saturated unit has no gradient, so a start is first drawn back to parameters of this size.
_LARGEST_START = 5.0
_ROUGH = (400, 1e-4)
_FINE = (3000, 1e-8)

Move = Callable[[Array, np.random.Generator], None]


class Search:
    """The best maxima so far at each J, and the likelihoods that random starts reached."""

    def __init__(self, likelihoods: Sequence[Likelihood], rng: np.random.Generator) -> None:
        self._likelihoods, self._rng = likelihoods, rng
        self._shape = likelihoods[0].shape
        self._points = [np.empty((0, *self._shape)) for _ in likelihoods]
        self._values = [np.empty(0) for _ in likelihoods]
        self._order = list(range(len(likelihoods)))
        self.restarts: list[list[float]] = [[] for _ in likelihoods]

    def sweep(self) -> None:
        """Visit each J once, in the reverse order of the last sweep."""
        for last, here in zip([self._order[0], *self._order], self._order, strict=False):
            self._visit(here, last)
        self._order.reverse()

    def finish(self) -> list[tuple[Array, float]]:
        """Return the best point at each J and its L, climbed to full precision."""
        best: list[tuple[Array, float]] = []
        for here, likelihood in enumerate(self._likelihoods):
            around = self._points[max(here - 1, 0) : here + 2]
            starts = np.concatenate([self._points[here][1:2], *(kept[:1] for kept in around)])
            ends = likelihood.climb(starts, *_FINE)
            best.append((ends.points[ends.values.argmax()], float(ends.values.max())))
        return best

    def _visit(self, here: int, last: int) -> None:
        starts = list(self._rng.normal(size=(_RANDOM_STARTS, *self._shape)))
        if last != here:
            starts += map(_drawn_back, self._points[last][:_WARM_STARTS])
        parents = self._points[here] if len(self._points[here]) else self._points[last]
        for move in _MOVES if len(parents) else ():
            # The lesser of two draws favours the better parents.
            starts.append(_drawn_back(parents[self._rng.integers(len(parents), size=2).min()]))
            move(starts[-1], self._rng)
        ends = self._likelihoods[here].climb(np.array(starts), *_ROUGH)
        self.restarts[here] += ends.values[:_RANDOM_STARTS].tolist()

        values = np.concatenate([self._values[here], ends.values])
        order = np.argsort(-values, kind="stable")
        order = order[np.diff(-values[order], prepend=-np.inf) > _DISTINCT][:_KEPT]
        self._points[here] = np.concatenate([self._points[here], ends.points])[order]
        self._values[here] = values[order]


def _drawn_back(point: Array) -> Array:
    return point * (_LARGEST_START / np.abs(point).max(axis=0).clip(min=_LARGEST_START))


def _two_spins(point: Array, rng: np.random.Generator) -> list[int]:
    return rng.permutation(len(point) - 1)[:2].tolist()


def _signs(count: int, rng: np.random.Generator) -> Array:
    return 1.0 - 2.0 * rng.integers(2, size=(count, 1))


def _shake(point: Array, rng: np.random.Generator) -> None:
    point[:] = 0.5 * point + rng.normal(scale=0.7, size=point.shape)


def _redraw_spin(point: Array, rng: np.random.Generator) -> None:
    point[rng.integers(len(point) - 1)] = rng.normal(size=point.shape[1])


def _freeze_spin(point: Array, rng: np.random.Generator) -> None:
    """Leave a part of one spin's work to the bias, and give the spin a new one."""
    spin = rng.integers(len(point) - 1)
    point[-1] += 0.5 * _signs(1, rng)[0] * point[spin]
    point[spin] = rng.normal(scale=0.5, size=point.shape[1])


def _redraw_visible(point: Array, rng: np.random.Generator) -> None:
    third = rng.permutation(point.shape[1])[::3]
    point[:, third] = rng.normal(size=(len(point), len(third)))


def _mix_spins(point: Array, rng: np.random.Generator) -> None:
    pair = _two_spins(point, rng)
    point[pair] = np.sqrt(0.5) * np.array([[1, 1], [1, -1]]) @ (_signs(2, rng) * point[pair])


def _swap_spins(point: Array, rng: np.random.Generator) -> None:
    pair = _two_spins(point, rng)
    point[pair] = _signs(2, rng) * point[pair[::-1]]


def _relabel_spins(point: Array, rng: np.random.Generator) -> None:
    point[:-1] = _signs(len(point) - 1, rng) * rng.permutation(point[:-1])


_MOVES: tuple[Move, ...] = (
    _shake,
    _shake,
    _redraw_spin,
    _freeze_spin,
    _redraw_visible,
    _mix_spins,
    _swap_spins,
    _relabel_spins,
)
