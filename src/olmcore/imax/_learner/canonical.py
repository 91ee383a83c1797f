"""The few directions in which two views are most correlated, found without copying the views."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from olmcore._native.blas import single_blas_thread
from olmcore._native.seeds import stream
from olmcore._native.threads import ordered_map
from olmcore.imax._learner.conditioning import condition
from olmcore.imax._learner.views import Rows, View, blocks

Singles = NDArray[np.float32]
Floats = NDArray[np.float64]

# A view is reduced to this many canonical directions, and as many principal ones.
DIRECTIONS = 64
# The whitening is learned from a random sample of about this many cells, or of this many rows.
_SAMPLE_CELLS, _SAMPLE_ROWS = 2**22, 4000
# Two directions are clearly shared if they are at least this correlated on unseen rows.
_CLEAR = 0.3
# Narrow axes are damped if the leading pairs keep this share of their squared correlations.
_KEPT = 0.6
# An axis counts as narrow below this multiple of the mean variance.
_DAMPED = 8


@dataclass(frozen=True, eq=False)
class Frame:
    """The coordinates (x - mean) / scales @ basis of some `rows` of a view.

    The first step is taken in double precision, so that single precision suffices for the rest.
    `variances` are the coordinates'. `damping` would shrink those that were narrow in the view.
    """

    view: View
    rows: Rows
    mean: Floats
    scales: Floats
    basis: Singles
    faint: NDArray[np.intp]
    variances: Floats
    damping: Floats

    def scaled(self, block: slice) -> Singles:
        cells = self.view[self.rows[block]] - self.mean
        cells /= self.scales
        return cells.astype(np.float32)

    def coordinates(self, threads: int | None) -> Singles:
        parts = blocks(len(self.rows), self.view.shape[1])
        return np.vstack(list(ordered_map(lambda b: self.scaled(b) @ self.basis, parts, threads)))


def whiten(view: View, rows: Rows, name: str, standardize: bool, seed: int) -> Frame:
    """Return the frame in which these rows are as white as their number allows."""
    size = max(_SAMPLE_CELLS // view.shape[1], _SAMPLE_ROWS)
    sample = rows
    if len(rows) > size:
        # A rare feature must not look constant, so a row that has it joins the sample.
        drawn = stream(seed, "imax sample").choice(rows, size, replace=False)
        sample = np.union1d(drawn, list(_rows_that_differ(view, rows, view[drawn])))
        sample = sample.astype(np.intp)
    cells = np.asarray(view[sample], dtype=np.float64)
    found = condition(cells, name, standardize)
    scales = np.ptp(cells, axis=0)
    scales[~found.basis.any(axis=1)] = np.inf
    basis = found.basis * np.where(np.isinf(scales), 0, scales / found.unit)[:, None]
    damping = np.sqrt(found.variances / (found.variances + _DAMPED * found.variances.mean()))
    spreads = found.rows.var(axis=0, dtype=np.float64), damping / damping.max()
    return Frame(view, rows, found.mean, scales, basis.astype(np.float32), found.faint, *spreads)


def _rows_that_differ(view: View, rows: Rows, sample: View) -> Iterator[int]:
    """Yield a row for each column that varies, but not in the sample."""
    columns = np.flatnonzero((sample == sample[0]).all(axis=0))
    for block in blocks(len(rows), len(columns)) if len(columns) else []:
        differs = view[np.ix_(rows[block], columns)] != sample[0, columns]
        found = differs.any(axis=0)
        yield from rows[block][differs.argmax(axis=0)[found]].tolist()
        columns = columns[~found]


def canonical(
    first: Frame, second: Frame, n_pairs: int, threads: int | None
) -> tuple[Frame, Frame]:
    """Turn two white frames to their canonical directions, the most correlated pair first.

    Narrow axes, such as the rim of an image, mostly offer ways to overfit. So they are damped,
    unless that hides what the first `n_pairs` share. The broadest principal axes follow the
    canonical directions, since a narrow view has few partners for a wide one.
    """

    def product(block: slice) -> Singles:
        factors = [first.basis.T, first.scaled(block).T, second.scaled(block), second.basis]
        return np.asarray(np.linalg.multi_dot(factors))

    parts = blocks(len(first.rows), max(first.view.shape[1], second.view.shape[1]))
    cross = sum(ordered_map(product, parts, threads), np.zeros(1)) / len(first.rows)

    def turned(power: int) -> tuple[float, tuple[Frame, Frame]]:
        one, two = first.damping**power, second.damping**power
        left, covariances, right = np.linalg.svd(cross * np.outer(one, two), full_matrices=False)
        spreads = ((first.variances * one**2) @ left**2) * (right**2 @ (second.variances * two**2))
        shared = float((covariances**2 / spreads)[:n_pairs].sum())
        return shared, (_turned(first, one, left), _turned(second, two, right.T))

    (whole, white), (kept, damped) = ordered_map(turned, (0, 1), threads)
    return damped if kept >= _KEPT * whole else white


def _turned(frame: Frame, damping: Floats, axes: Floats) -> Frame:
    principal = np.eye(len(axes), min(len(axes), DIRECTIONS))[::-1]
    q, r = np.linalg.qr(np.hstack([axes[:, :DIRECTIONS], principal]))
    turn = damping[:, None] * q * np.where(np.diag(r) < 0, -1, 1)
    return replace(frame, basis=frame.basis @ turn.astype(np.float32))


def shared_directions(first: View, second: View, standardize: bool, seed: int) -> int:
    """Count the canonical pairs, from half of a sample, that are correlated in its other half."""
    size = max(_SAMPLE_CELLS // max(first.shape[1], second.shape[1]), _SAMPLE_ROWS)
    rows = stream(seed, "imax shared").permutation(len(first))[:size]
    fitted, unseen = rows[::2], rows[1::2]
    if any((view[fitted] == view[fitted[0]]).all() for view in (first, second)):
        return 0
    with single_blas_thread():
        left, right = (
            whiten(view, fitted, "A view", standardize, seed) for view in (first, second)
        )
        frames = canonical(left, right, 2, threads=1)
        one, two = (replace(frame, rows=unseen).coordinates(1) for frame in frames)
    n_pairs = min(one.shape[1], two.shape[1], DIRECTIONS)
    one, two = ((each - each.mean(axis=0))[:, :n_pairs] for each in (one, two))
    spreads = np.linalg.norm(one, axis=0) * np.linalg.norm(two, axis=0)
    return int(((one * two).sum(axis=0) > spreads * max(_CLEAR, 3.5 / len(unseen) ** 0.5)).sum())
