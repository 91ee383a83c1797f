"""Every +-J model of n spins, once for each switching class."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import require_integer
from olmcore._native.cpu import path_index
from olmcore._native.threads import Progress, ordered_map, resolve_threads
from olmcore.ising._census.table import (
    MAX_CENSUS_SPINS,
    MIN_CENSUS_SPINS,
    Census,
    frustration_range,
)
from olmcore.ising._kernels._augment import augment, enlarged, hash_rows, number_rows

_PARENTS_PER_TASK = 512

_Batch = tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.uint16]]


def take_census(
    n_spins: int,
    *,
    frustrated: tuple[int, int] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Census:
    """List every Ising model of n spins whose couplings J_ij are all +1 or -1.

    The energy is -sum_{i<j} J_ij s_i s_j (Eq. 11 of the relevance paper). Renumbering the spins
    keeps the spectrum W(E). So does a gauge, which flips some spins together with their couplings.
    Matrices that differ only in those ways are one class, and are listed once.

    Parameters
    ----------
    n_spins : int
        From 3 to 12. The whole census of 12 takes several gigabytes.
    frustrated : (int, int), optional
        Keep the classes with this range of frustrated triangles, both ends included. A triangle is
        frustrated if its three couplings multiply to -1. The third moment of W(E) fixes their
        number, so ranges that do not overlap share no spectrum.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    Census
        The classes and their spectra, the same on every processor.

    Examples
    --------
    >>> from olmcore.ising import take_census
    >>> take_census(8)
    Census(8 spins, 243 classes, 219 spectra)
    """
    n_spins = require_integer("the number of spins", n_spins, MIN_CENSUS_SPINS, MAX_CENSUS_SPINS)
    frustrated = frustration_range(n_spins, frustrated)
    threads = resolve_threads(threads)

    # The one class of two spins.
    links, multiplicity = np.zeros(1, np.uint64), np.ones(1, np.uint32)
    for n in range(2, n_spins - 1):
        batches = list(_children(n, links, multiplicity, (0, frustrated[1]), False, threads))
        links = np.concatenate([batch[0] for batch in batches])
        multiplicity = np.concatenate([batch[1] for batch in batches])

    spectra = _DistinctRows(math.comb(n_spins, 2) + 1)
    all_links, multiplicities, places = [], [], []
    for batch in _children(n_spins - 1, links, multiplicity, frustrated, True, threads, progress):
        all_links.append(batch[0])
        multiplicities.append(batch[1])
        places.append(spectra.number(batch[2]))
    return Census(
        n_spins,
        frustrated,
        spectra.finish(),
        np.concatenate(all_links),
        np.concatenate(multiplicities),
        np.concatenate(places),
    )


def _children(
    n_spins: int,
    links: NDArray[np.uint64],
    multiplicity: NDArray[np.uint32],
    frustrated: tuple[int, int],
    spectra: bool,
    threads: int,
    progress: Progress | None = None,
) -> Iterator[_Batch]:
    """Yield the classes with one spin more than these, in an order that threads do not change."""
    path = path_index()

    def task(start: int) -> list[_Batch]:
        part = slice(start, start + _PARENTS_PER_TASK)
        return augment(path, n_spins, links[part], multiplicity[part], *frustrated, spectra)

    starts = range(0, len(links), _PARENTS_PER_TASK)
    for done, batches in enumerate(ordered_map(task, starts, threads), 1):
        yield from batches
        if progress:
            progress(done, len(starts))


class _DistinctRows:
    """Numbers rows in the order of their first appearance."""

    def __init__(self, width: int) -> None:
        self._rows = np.empty((0, width), np.uint16)
        self._count = 0
        self._slots = np.zeros(1, np.uint64)

    def number(self, rows: NDArray[np.uint16]) -> NDArray[np.uint32]:
        needed = self._count + len(rows)
        if needed > len(self._rows):
            self._resize(needed + needed // 8)
        if 2 * needed > len(self._slots):
            self._slots = enlarged(self._slots, 1 << (2 * needed).bit_length())
        places, self._count = number_rows(
            rows, hash_rows(rows), self._rows, self._count, self._slots
        )
        return places

    def finish(self) -> NDArray[np.uint16]:
        self._resize(self._count)
        return self._rows

    def _resize(self, length: int) -> None:
        # In place, since a copy would double the largest array there is. No view of it is alive.
        self._rows.resize((length, self._rows.shape[1]), refcheck=False)
