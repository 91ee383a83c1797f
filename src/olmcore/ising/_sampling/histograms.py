"""From the energies seen at several couplings to one ln W(E) (Ferrenberg and Swendsen 1989)."""

import math

import numpy as np
from numpy.typing import NDArray

from olmcore.ising._model import Array
from olmcore.ising._sampling.replicas import ROUNDING, Profile
from olmcore.ising._spin_form import SpinForm

MAX_CELLS = 2**16
# A cell of real energies spans at most this much of -ln p(s), in nats, and this share of a bin.
_CELL_NATS, _CELL_SHARE = 0.05, 0.05
_TAIL_CELLS = 256
_MAX_ITERATIONS = 60


class Cells:
    """Numbers the energies: one cell for each level of a whole form, or else narrow ranges."""

    def __init__(self, nodes: Array, places: Array, width: float = 0.0) -> None:
        self._nodes, self._places = nodes, places
        self.size = int(places[-1]) + 1
        self.width = width
        """The most that a cell spans of -ln p(s), in nats."""

    @classmethod
    def of_levels(cls, form: SpinForm) -> "Cells":
        """Return a cell for each value of the energy, which changes in steps of 2."""
        reach = form.reach + 1
        return cls(np.array([-reach, reach]), np.array([0, reach]))

    @classmethod
    def of_ranges(cls, form: SpinForm, ladder: Array, profile: Profile, delta: float) -> "Cells":
        """Return ranges that are narrow at the strongest coupling that reaches them."""
        highest = np.maximum.accumulate((profile.mean + 3 * np.sqrt(profile.variance))[::-1])
        floor = min(profile.lowest - 3 / ladder[-1], highest[0])
        nodes = np.array([floor, *highest, highest[-1] + 3 * form.spread])
        # Past the top rung only the lowest states count, so those get finer cells.
        nats = np.diff(nodes) * np.array([4 * ladder[-1], *ladder[:0:-1], ladder[1]])
        width = max(min(_CELL_NATS, _CELL_SHARE * delta), nats.sum() / MAX_CELLS)
        counts = np.minimum(nats / width, np.diff(nodes) / (ROUNDING * abs(floor)))
        # A run may yet find states below any that were seen.
        depths = np.geomspace(2 * form.reach, 1e-3 / ladder[-1], _TAIL_CELLS)
        places = np.cumsum([0, *np.ones(_TAIL_CELLS), *counts])
        return cls(np.append(floor - depths, nodes), places, width)

    def tally(self, energies: NDArray[np.float32], totals: Array) -> None:
        """Add to two rows of `totals` the number of energies in each cell, and their sum."""
        values = energies.ravel().astype(np.float64)
        cells = np.interp(values, self._nodes, self._places).astype(np.intp)
        np.add.at(totals[0], cells, 1.0)
        np.add.at(totals[1], cells, values)


class Reweighting:
    """Solves W(E) = visits(E) / (N sum_k exp(-J_k E) / Z_k), with N visits at each rung k.

    The Z_k are sums over W(E), and Z_0 = 2^n since the ladder starts at J = 0. They are found by
    Newton's method. Sums use einsum, which unlike BLAS adds in one order on any number of threads.
    """

    def __init__(self, n_spins: int, ladder: Array, mean: Array, energy: Array) -> None:
        # d ln Z / dJ = -<E> gives a close first guess.
        gains = -np.diff(ladder) * (mean[1:] + mean[:-1]) / 2
        log_z = n_spins * math.log(2) + np.append(0.0, np.cumsum(gains))
        exponents = -ladder[:, None] * energy - log_z[:, None]
        self._log_scale = exponents.max(axis=0)
        self._weights = np.exp(np.maximum(exponents - self._log_scale, -300.0))
        self._shifts = np.zeros(len(ladder))
        self._curvature: Array | None = None

    def log_degeneracy(self, visits: Array) -> Array:
        """Return ln W of each cell, or minus infinity where there are no visits."""
        shares = visits / visits.sum() * len(self._shifts)
        shifts, last = self._shifts.copy(), math.inf
        for _ in range(_MAX_ITERATIONS):
            factors = np.exp(shifts)
            mixture = np.einsum("k,kl->l", factors, self._weights)
            misfit = factors * np.einsum("kl,l->k", self._weights, shares / mixture) - 1
            worst = float(np.abs(misfit).max())
            if worst < 1e-9:
                break
            # The curvature is costly and hardly changes, so it serves while the misfit falls fast.
            if self._curvature is None or worst > last / 3:
                parts = factors[:, None] * self._weights * (np.sqrt(shares) / mixture)
                overlaps = np.einsum("kl,ml->km", parts, parts)
                self._curvature = np.diag(overlaps.sum(axis=1) + 1e-9) - overlaps
            step = np.linalg.solve(self._curvature[1:, 1:], misfit[1:])
            shifts[1:] -= step / max(1.0, np.abs(np.diff(step, prepend=0)).max())
            shifts, last = shifts.clip(-300, 300), worst
        self._shifts = shifts
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(shares / mixture) - self._log_scale)
