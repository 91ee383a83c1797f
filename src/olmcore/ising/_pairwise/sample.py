"""The data of a fit: their distinct rows, and whether finite parameters can match them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from olmcore._arrays import row_weights
from olmcore._errors import InputError, argument, listing
from olmcore._montecarlo.units import are_counts
from olmcore._numerics import distinct_rows, number_rows
from olmcore.ising._model import Array, Bits
from olmcore.ising._pairwise.terms import Predictions, Terms, added, summed

ROWS_AT_ONCE = 4096


class UnboundedFitError(InputError):
    """No finite parameters match the data. `cause` says why, and the penalty `l2` cures it."""

    def __init__(self, cause: str, l2: float) -> None:
        self.cause, self.l2 = cause, l2
        super().__init__(
            f"{cause}, so the fit would need an infinite field or coupling. Let the penalty be "
            f"chosen, give one such as {argument('l2', float(f'{l2:.1g}'))}, or leave a column out."
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows of +-1 with their shares, worth `size` independent rows.

    `unique_share` is the weight of the rows that were seen once. A table `is_law` if it lists
    the states with their probabilities, and so is no sample at all.
    """

    spins: NDArray[np.int8]
    shares: Array
    size: float
    unique_share: float
    is_symmetric: bool
    is_law: bool

    def thinned(self, n_rows: int, rng: np.random.Generator) -> "Sample":
        """Return a random sample of so many rows, unless this has fewer."""
        if len(self.shares) <= n_rows:
            return self
        counts = rng.multinomial(n_rows, self.shares)
        spins, shares = self.spins[counts > 0], counts[counts > 0] / n_rows
        return replace(self, spins=spins, shares=shares, size=min(self.size, n_rows))

    def measure(self, terms: Terms, triplets: NDArray[np.intp]) -> Predictions:
        """Return the moments of the rows, and what a fit does not use."""
        parts = (slice(k, k + ROWS_AT_ONCE) for k in range(0, len(self.shares), ROWS_AT_ONCE))
        return added(summed(terms, self.spins[part], self.shares[part], triplets) for part in parts)


def _are_whole(weights: Array) -> bool:
    """Whether the weights can say how often each row was seen."""
    return bool((weights == np.rint(weights)).all() and weights.max() < 2**53)


def n_samples(weights: Array) -> float:
    """Return the number of independent rows that have the precision of these weighted ones."""
    shares = weights / weights.sum()
    return float(weights.sum() if _are_whole(weights) else 1 / (shares @ shares))


def gather(bits: Bits, weights: Array | None, symmetrise: bool) -> Sample:
    """Merge equal rows, with each row's mirror image too if `symmetrise`."""
    weights = row_weights(weights, len(bits))
    bits, weights = bits[weights > 0], weights[weights > 0]
    n_rows, n = bits.shape
    shares = weights / weights.sum()
    distinct, which = distinct_rows(np.packbits(bits ^ bits[:, :1] if symmetrise else bits, axis=1))
    shares = np.bincount(which, shares)
    unique = float(shares[np.bincount(which, weights if _are_whole(weights) else None) == 1].sum())
    spins = 2 * np.unpackbits(distinct, axis=1, count=bits.shape[1]).astype(np.int8) - 1
    if symmetrise:
        spins, shares = np.concatenate([spins, -spins]), np.tile(shares / 2, 2)
    # A sample of so many rows would have repeated some, and counts of billions are all but exact.
    is_long = n_rows**2 > 8 * 2**n or n_rows == 2**n
    is_exact = weights.max() > 1 and not are_counts(weights) if _are_whole(weights) else is_long
    is_law = bool(is_exact and number_rows(bits).max() + 1 == n_rows)
    return Sample(spins.astype(np.int8), shares, n_samples(weights), unique, symmetrise, is_law)


def unbounded_cause(sample: Sample, terms: Terms, names: Sequence[str]) -> str | None:
    """Say which columns put the data on an edge of what the model can match, if some plainly do."""
    n_rows, n = sample.spins.shape
    both = np.zeros((n, n))
    for start in range(0, n_rows, ROWS_AT_ONCE):
        on = (sample.spins[start : start + ROWS_AT_ONCE] > 0).astype(np.float32)
        both += on.T @ on
    ones = both.diagonal()
    only = ones[:, None] - both
    neither = n_rows - only - ones
    if terms.fields and len(constant := np.flatnonzero((ones == 0) | (ones == n_rows))):
        if len(constant) > 1:
            return f"Columns {listing(names[i] for i in constant.tolist())} are constant"
        return f"Column {names[constant[0]]} is constant"

    if terms.fields:
        cells = {
            "both on": both,
            "both off": neither,
            "on and off, in that order": only,
            "off and on, in that order": only.T,
        }
    elif terms.tie:
        cells = {"both on": both, "off": n_rows - both}
    else:
        cells = {"equal": both + neither, "different": only + only.T}
    empty = {words: np.argwhere(np.triu(count == 0, 1)) for words, count in cells.items()}
    others = sum(map(len, empty.values())) - 1
    for words, pairs in empty.items():
        if len(pairs):
            i, j = pairs[0]
            more = f" (pairs have {others:,} more such empty cell{'s' * (others > 1)})" * (
                others > 0
            )
            return f"Columns {names[i]} and {names[j]} are never {words}{more}"
    if terms.tie:
        return None

    # If a sum of spins is constant, the model must give its square no variance.
    agreement, total = both + neither - only - only.T, 2 * ones - n_rows
    values, vectors = np.linalg.eigh(agreement - terms.fields * np.outer(total, total) / n_rows)
    if values[0] > 1e-12 * values[-1]:
        return None
    if n_rows <= n:
        return f"The {n} columns have only {n_rows} distinct rows"
    involved = np.flatnonzero(np.abs(vectors[:, 0]) > 1e-6).tolist()
    return f"A weighted sum of columns {listing(names[i] for i in involved)} is constant"
