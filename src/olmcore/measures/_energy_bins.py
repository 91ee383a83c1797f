"""The mean and the histogram of many energies, with their errors, found a piece at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.jackknife import Array, Groups, Index
from olmcore._numerics import entropy, entropy_terms

_PIECE = 2**18


def pieces(length: int) -> list[slice]:
    """Cut a long vector into parts whose copies take little memory."""
    return [slice(start, start + _PIECE) for start in range(0, length, _PIECE)]


def histogram(
    energies: Array, weights: Array | None, delta: float, shift: float = 0.0
) -> tuple[Array, Array]:
    """Return the multiples of `delta` that are nearest to some shifted energy, and their shares."""
    found = []
    for part in pieces(len(energies)):
        nearest = np.rint((energies[part] + shift) / delta)
        found.append(_totals(nearest, np.ones(len(nearest)) if weights is None else weights[part]))
    multiples, mass = _totals(*map(np.concatenate, zip(*found, strict=True)))
    return multiples, mass / mass.sum()


class Bins:
    """Draws in the bins at `multiples` of `delta`. The histogram's `entropy` lacks `correction`.

    The draws lie in independent `units`. With none, `weights` count independent ones.
    """

    def __init__(
        self, energies: Array, weights: Array | None, units: Index | None, delta: float
    ) -> None:
        multiples, probability = histogram(energies, weights, delta)
        # e^E is taken relative to each bin's highest energy, so that nothing overflows.
        top, n_bins = np.full(len(multiples), -np.inf), len(multiples)
        for part in pieces(len(energies)):
            np.maximum.at(top, _places(multiples, energies[part] / delta), energies[part])
        centre, found = float(probability @ top), []
        for part in pieces(len(energies)):
            place, excess = _places(multiples, energies[part] / delta), energies[part] - centre
            mass = np.ones(len(place)) if weights is None else weights[part]
            states = np.exp(energies[part] - top[place])
            cells = place if units is None else units[part] * n_bins + place
            terms = (mass * each for each in (1, excess, excess**2, states, states**2))
            found.append(_totals(cells, *terms))
        cells, mass, *sums = _totals(*map(np.concatenate, zip(*found, strict=True)))
        excess, square, states, states_square = (each / mass for each in sums)
        total, place = float(mass.sum()), (cells % n_bins).astype(np.intp)
        shift = float((mass * excess).sum() / total)
        variance = max(float((mass * square).sum() / total) - shift**2, 0.0)
        self.energies, self.weights, self.delta = energies, weights, delta
        self.multiples, self.probability = multiples, probability
        self.mean, self.variance = centre + shift, variance

        if units is None:
            # The jackknife, in which all the draws of a bin are alike.
            count, self.entropy, rest = probability * states, entropy(probability), total - 1
            change = entropy_terms((mass - 1) / total) - entropy_terms(probability)
            without = math.log1p(-1 / total) + (self.entropy / total + change) / (1 - 1 / total)
            moved = float(probability @ without)
            self.correction = -rest * moved
            self.mean_error = math.sqrt(variance / rest)
            self.entropy_error = math.sqrt(rest * float(probability @ (without - moved) ** 2))
            self.probability_error = np.sqrt(probability * (1 - probability) / rest)
            count_error = np.sqrt((probability * states_square - count**2).clip(min=0) / rest)
        else:
            groups = Groups((cells // n_bins).astype(np.intp), mass)
            self.entropy, self.correction, self.entropy_error = groups.entropy(place)
            self.mean_error = groups.error(groups.mean(excess)[1])
            self.probability_error = groups.histogram(place)[1]
            count, count_error = groups.histogram(place, states)
        self.log_degeneracy, self.log_degeneracy_error = top + np.log(count), count_error / count

    def widen(self, factor: float) -> None:
        """Multiply every error."""
        vars(self).update({name: factor * x for name, x in vars(self).items() if "_error" in name})


def _places(multiples: Array, scaled: Array) -> Index:
    """Return the place among `multiples` of the one that is nearest to each number."""
    nearest = np.rint(scaled)
    if (span := multiples[-1] - multiples[0]) > _PIECE:
        return np.searchsorted(multiples, nearest)
    table = np.searchsorted(multiples, multiples[0] + np.arange(span + 1))
    return table[(nearest - multiples[0]).astype(np.intp)]


def _totals(keys: Array | Index, *values: Array) -> tuple[NDArray[Any], ...]:
    """Return the distinct whole numbers among `keys`, and the sums of `values` for each."""
    low = keys.min()
    if keys.max() - low <= 4 * len(keys):
        places = (keys - low).astype(np.intp)
        kept = np.flatnonzero(np.bincount(places))
        return kept + low, *(np.bincount(places, each)[kept] for each in values)
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, *(np.bincount(places, each) for each in values)
