"""Architectures whose spectrum is known at large n (section 3.3)."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, require_choice, require_integer
from olmcore.measures._spectrum import Spectrum

Family = Literal["ferromagnet", "star", "recursive"]

MAX_SPINS: dict[Family, int] = {"ferromagnet": 200_001, "star": 2049, "recursive": 768}
# Up to this size the counts fit in 64 bits, and are kept exactly.
_MAX_COUNTED_SPINS = 62
_MAX_MATRIX_SPINS = 4096


def family_spectrum(family: Family, n_spins: int, ell: int | None = None) -> Spectrum:
    """Return the energy levels of one of those families, from formulas that reach large sizes.

    Parameters
    ----------
    family, ell
        As for `family_couplings`.
    n_spins : int
        At most 200,001 for the ferromagnet, 2,049 for the star and 768 for the recursive model.

    Returns
    -------
    Spectrum
        The levels and ln W(E). Up to 62 spins, it has W(E) as exact integers too.

    Examples
    --------
    >>> from olmcore.ising import family_spectrum
    >>> spectrum = family_spectrum("star", 5, ell=1)
    >>> spectrum.energy.tolist(), spectrum.degeneracy
    ([-8.0, -4.0, 0.0, 4.0], (2, 4, 18, 8))
    """
    n, ell = family_settings(family, n_spins, ell)
    if family == "recursive":
        return _threshold_spectrum(_recursive_signs(n, ell))
    return _star_spectrum(n, ell)


def family_couplings(family: Family, n_spins: int, ell: int | None = None) -> NDArray[np.int8]:
    """Return the couplings of one of the relevance paper's three families of Ising models.

    Parameters
    ----------
    family : {"ferromagnet", "star", "recursive"}
        The ferromagnet has J_ij = +1 everywhere. With spins numbered from 1, the star differs by
        J_1j = -1 for j = 2, ..., ell + 1, and the recursive model by J_ij = -1 where
        i + j > n + ell.
    n_spins : int
        The number of spins, n.
    ell : int, optional
        By default n // 2 for the star, and 1 for the recursive model.

    Returns
    -------
    ndarray
        The symmetric matrix J, with a zero diagonal.

    Examples
    --------
    >>> from olmcore.ising import family_couplings
    >>> family_couplings("star", 3, ell=1).tolist()
    [[0, -1, 1], [-1, 0, 1], [1, 1, 0]]
    """
    n, ell = family_settings(family, n_spins, ell)
    require_integer("The number of spins of a matrix", n, maximum=_MAX_MATRIX_SPINS)
    couplings = np.ones((n, n), np.int8)
    if family == "recursive":
        spins = np.arange(1, n + 1)
        couplings[spins[:, None] > n + ell - spins] = -1
    else:
        couplings[0, 1 : ell + 1] = couplings[1 : ell + 1, 0] = -1
    np.fill_diagonal(couplings, 0)
    return couplings


def family_settings(family: Family, n_spins: int, ell: int | None) -> tuple[int, int]:
    """Return n and ell, checked and with the default filled in. The ferromagnet's ell is 0."""
    require_choice("family", family, MAX_SPINS)
    n = require_integer(f"The {family} model's number of spins", n_spins, 2, MAX_SPINS[family])
    if ell is None:
        return n, {"ferromagnet": 0, "star": n // 2, "recursive": 1}[family]
    if family == "ferromagnet" and ell != 0:
        raise InputError("The ferromagnet has no negative links. Leave ell out.")
    return n, require_integer(f"With {n} spins, ell", ell, 0, n - (family == "star"))


def _star_spectrum(n: int, ell: int) -> Spectrum:
    """Sum Eq. 22 from k = q = 0, with the hub up: flipping every spin gives the other half."""
    opposed = 2 * np.arange(ell + 1)[:, None] - ell
    aligned = 2 * np.arange(n - ell) - (n - 1 - ell)
    energy = (opposed - aligned + (n - 1 - (opposed + aligned) ** 2) // 2).ravel()
    if n <= _MAX_COUNTED_SPINS:
        counts = [
            2 * math.comb(ell, q) * math.comb(n - 1 - ell, k)
            for q in range(ell + 1)
            for k in range(n - ell)
        ]
        return Spectrum.from_counts(energy, counts)
    log_counts = (_log_binomials(ell)[:, None] + _log_binomials(n - 1 - ell)).ravel()
    order = np.argsort(energy, kind="stable")
    levels, starts = np.unique(energy[order], return_index=True)
    return Spectrum(levels, np.logaddexp.reduceat(log_counts[order], starts) + math.log(2))


def _log_binomials(n: int) -> NDArray[np.float64]:
    log_factorials = np.array([math.lgamma(k + 1) for k in range(n + 1)])
    return np.asarray(log_factorials[-1] - log_factorials - log_factorials[::-1])


def _recursive_signs(n: int, ell: int) -> list[int]:
    """Order the spins so that each has one sign with all before it, and return those signs."""
    signs, first, last = [], 1, n
    while first < last:
        if first + last > n + ell:
            signs.append(-1)
            last -= 1
        else:
            signs.append(1)
            first += 1
    return signs[::-1]


def _threshold_spectrum(signs: list[int]) -> Spectrum:
    """Add spins to a first one, each coupled with its sign to all before it (Eq. 24).

    States are counted by their number of down spins, up to half of them, and by their cut: the
    negative links whose ends differ. Only positive numbers below 2^n are added, so doubles keep
    their relative precision in every level, as logarithms would.
    """
    n = len(signs) + 1
    dtype = np.int64 if n <= _MAX_COUNTED_SPINS else np.float64
    # For each number of down spins: the lowest cut, and the counts from there.
    rows: list[tuple[int, NDArray[Any]]] = [(0, np.ones(1, dtype))]
    for size, sign in enumerate(signs, 1):
        grown = [rows[0]]
        for down in range(1, (size + 1) // 2 + 1):
            (up_cut, up), (down_cut, flipped) = rows[min(down, size - down)], rows[down - 1]
            if sign < 0:
                up_cut, down_cut = up_cut + down, down_cut + size - down + 1
            lowest = min(up_cut, down_cut)
            row = np.zeros(max(up_cut + len(up), down_cut + len(flipped)) - lowest, dtype)
            row[up_cut - lowest :][: len(up)] = up
            row[down_cut - lowest :][: len(flipped)] += flipped
            grown.append((lowest, row))
        rows = grown

    n_links = n * (n - 1) // 2
    n_negative = sum(size for size, sign in enumerate(signs, 1) if sign < 0)
    counts: NDArray[Any] = np.zeros(n_links + 1, dtype)
    for down, (lowest, row) in enumerate(rows):
        broken = down * (n - down) + n_negative - 2 * (lowest + np.arange(len(row)))
        counts[broken] += row if 2 * down == n else 2 * row
    broken = np.flatnonzero(counts)
    exact = tuple(counts[broken].tolist()) if dtype is np.int64 else None
    return Spectrum(2.0 * broken - n_links, np.log(counts[broken]), exact)
