"""The coordinates in which a view is learned.

Annealing needs fields of about unit variance, as in the paper's isotropic data. So a view is
centred, and each principal axis of variance v is divided by sqrt(v + ridge), as in regularised
canonical correlation analysis. Isotropic data are only rescaled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from olmcore._errors import InputError
from olmcore.imax._kernels._objective import TILE
from olmcore.imax._learner.students import Student
from olmcore.imax._learner.views import View, varying_columns

# Whitening more dimensions than this allows would let chance correlations outweigh real ones.
ROWS_PER_DIMENSION = 10
# An axis with less than this share of the largest variance is rounding error.
_NEGLIGIBLE = 1e-12
# A column with less than this share of the variance that the learner resolves is all but unseen.
_FAINT = 0.05


@dataclass(frozen=True, eq=False)
class Conditioned:
    """`rows` is (view - mean) @ basis / unit. `faint` lists the columns that others drown.

    Each coordinate is a principal axis, and `variances` are theirs before whitening, ascending.
    """

    rows: NDArray[np.float32]
    mean: NDArray[np.float64]
    basis: NDArray[np.float64]
    unit: float
    faint: NDArray[np.intp]
    variances: NDArray[np.float64]

    def student(self, weights: NDArray[np.float64], thresholds: NDArray[np.float64]) -> Student:
        """Return, in the view's own units, the student with unit `weights` on `rows`."""
        direction = self.basis @ weights
        length = np.hypot.reduce(direction, initial=0)
        return Student(self.mean, direction / length, thresholds * (self.unit / length))


def condition(view: View, name: str, standardize: bool) -> Conditioned:
    """Learn the coordinates from the training rows. A constant column gets no weight."""
    varying = varying_columns(view)
    if not varying.any():
        raise InputError(
            f"{name} is the same in every training row, so it has no classes. Check its columns."
        )
    # Summing differences keeps the mean's precision when the spread is tiny beside it.
    mean = view[0] + (view - view[0]).mean(axis=0)
    centred = view[:, varying]
    centred -= mean[varying]
    # Dividing by the extremes first keeps squares from underflowing.
    scales = np.maximum(centred.max(axis=0), -centred.min(axis=0))
    if not standardize:
        scales[:] = scales.max()
    centred /= scales
    spreads = np.einsum("ij,ij->j", centred, centred) / len(view)
    if standardize:
        centred /= np.sqrt(spreads)
        scales, spreads = scales * np.sqrt(spreads), np.ones_like(spreads)

    variances, axes = _spanning_axes(centred)
    ridge = max(_ledoit_wolf_ridge(centred, variances), _ridge_for_rows(variances, len(view)))
    gains = 1 / (1 + variances / ridge) if ridge else 1 / variances
    # The variance of a field that is fitted to noise, which favours the broad axes, becomes 1.
    gains *= (gains * variances).sum() / ((gains * variances) ** 2).sum()
    axes *= np.sqrt(gains)

    unit = float(scales.min())
    basis = np.zeros((view.shape[1], len(variances)))
    basis[varying] = axes * (unit / scales)[:, None]
    resolved = max(min(ridge, spreads.mean()), _NEGLIGIBLE * variances.max() / _FAINT)
    faint = np.flatnonzero(varying)[spreads < _FAINT * resolved]
    return Conditioned((centred @ axes).astype(np.float32), mean, basis, unit, faint, variances)


def tile(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the rows as [tile, column, row], padded with zeros: the kernel's layout."""
    padded = np.pad(rows, ((0, -len(rows) % TILE), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, TILE, rows.shape[1]).transpose(0, 2, 1))


def _spanning_axes(centred: View) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the variances and unit axes that span the rows, from the smaller Gram matrix."""
    n_rows, width = centred.shape
    wide = width > n_rows
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = variances > _NEGLIGIBLE * variances[-1]
    variances, vectors = variances[kept], vectors[:, kept]
    return variances / n_rows, centred.T @ (vectors / np.sqrt(variances)) if wide else vectors


def _ledoit_wolf_ridge(centred: View, variances: NDArray[np.float64]) -> float:
    """Return the ridge of Ledoit and Wolf's shrinkage: infinite if the view looks isotropic."""
    n_rows, width = centred.shape
    level, square = variances.sum() / width, variances @ variances
    anisotropy = square - width * level**2
    noise = max(0, np.mean(np.einsum("ij,ij->i", centred, centred) ** 2) - square) / n_rows
    return float(level * noise / (anisotropy - noise)) if anisotropy > noise else np.inf


def _ridge_for_rows(variances: NDArray[np.float64], n_rows: int) -> float:
    """Return the least ridge at which the rows suffice for sum v / (v + ridge) dimensions."""
    allowed = n_rows / ROWS_PER_DIMENSION
    if len(variances) <= allowed:
        return 0.0

    def excess(ridge: float) -> float:
        return float((variances / (variances + ridge)).sum() - allowed)

    return float(brentq(excess, 0, 2 * variances.sum() / allowed, xtol=_NEGLIGIBLE**2))
