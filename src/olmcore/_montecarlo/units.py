"""How the rows of a table may be split, folded, resampled and shuffled.

Every error, null and held-out set rests on *units*: sets of rows that may depend on each other,
but not on the rest. A unit is a row, a block of neighbours, a family or a named group.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import MAX_COUNTED, row_weights
from olmcore._errors import InputError, require_integer, require_share
from olmcore._montecarlo.dependence import Array, Index, Series, find_dependence
from olmcore._montecarlo.drift import drifting_error, faint_memory
from olmcore._montecarlo.splits import Split, deal_counts, deal_units, ranks
from olmcore._native.seeds import stream
from olmcore._result import Result

Kind = Literal["independent", "blocks", "groups", "relatives", "copies"]

# Blocks of this many memories miss a tenth of a mean's variance. More blocks gain nothing.
_MEMORIES_IN_A_BLOCK, FEWEST_UNITS, _MOST_BLOCKS = 10, 10, 100
UNRELATED = "The rows show no dependence on each other."
_DRIFTING = "The rows show only a faint drift, for which errors are taken from blocks."


class Rows(Result):
    """Which rows of a table depend on each other, and the splits, errors and nulls that follow.

    Attributes
    ----------
    kind : {"independent", "blocks", "groups", "relatives", "copies"}
        What stays together.
    description : str
        What was found and what is done about it, in a sentence.
    n_rows : int
        The length of the table.
    weights : ndarray or None
        Each row's weight.
    memory : float
        For blocks, about how many rows back a row remembers.
    families, classes : ndarray or None
        The number of each row's group or family, and of its class if the table is sorted by class.
    doubt : str
        Why no error from these rows can be trusted, or nothing.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore import arrange_rows
    >>> arrange_rows(np.eye(6), groups=list("aabbcc")).split(1 / 3).held_out.size
    2
    """

    kind: Kind
    description: str
    n_rows: int
    weights: Array | None = None
    memory: float = 0.0
    families: Index | None = None
    classes: Index | None = None
    doubt: str = ""
    _least_widening: float = 1.0

    @cached_property
    def units(self) -> Index:
        """The number of each row's unit, from 0."""
        if self.kind != "blocks":
            return np.arange(self.n_rows) if self.families is None else self.families
        wanted = self.n_rows / (_MEMORIES_IN_A_BLOCK * max(self.memory, 1))
        # A multiple of five, for even fifths.
        count = min(int(min(max(wanted, FEWEST_UNITS), _MOST_BLOCKS)) // 5 * 5, self.n_rows)
        if self.classes is None:
            sizes = np.diff(np.arange(count + 1) * self.n_rows // count)
            blocks = np.repeat(np.arange(count), sizes)
        else:
            sizes = np.bincount(self.classes)
            pieces = np.maximum(sizes * count // self.n_rows, FEWEST_UNITS // 2)
            within = ranks(self.classes) * pieces[self.classes] // sizes[self.classes]
            blocks = renumber(self.classes * pieces.max() + within)
        if self.families is None:
            return blocks
        return renumber(blocks[np.unique(self.families, return_index=True)[1]][self.families])

    @property
    def n_units(self) -> int:
        """The number of units, where each observation of a counted row is one."""
        if self.kind != "independent":
            return int(self.units.max()) + 1
        return self.n_rows if self._counts is None else int(self._counts.sum())

    def split(self, share: float = 0.2, seed: int = 0) -> Split:
        """Hold out about this `share` of the observations, in whole units that `seed` chooses.

        The result has the rows `train` and `held_out`, ascending, and if the table has weights
        `train_weights` and `held_out_weights`. A counted row can have a part on each side.
        """
        if require_share("share", share) == 1:
            raise InputError("The share that is held out must be below 1.")
        return self._deal(np.array([share, 1 - share]), stream(seed, "split"), 1)[0]

    def folds(self, count: int = 5, seed: int = 0) -> list[Split]:
        """Return `count` splits, or one a unit, that hold out every observation once, by `seed`."""
        count = min(require_integer("count", count, 2), max(self.n_units, 2))
        return self._deal(np.full(count, 1 / count), stream(seed, "folds"), count)

    def take(self, rows: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """Return the arrangement of some ascending `rows`, with new `weights` if given."""
        index = np.asarray(rows)
        index = np.flatnonzero(index) if index.dtype == bool else index
        if weights is None and self.weights is not None:
            weights = self.weights[index]
        families, classes = (
            None if each is None else renumber(each[index])
            for each in (self.families, self.classes)
        )
        return replace(
            self,
            n_rows=len(index),
            weights=None if weights is None else row_weights(weights, len(index)),
            families=families,
            classes=classes,
        )

    def for_mean(self, values: NDArray[Any]) -> Self:
        """Return the arrangement for the error of the mean of `values`, one for each row.

        A drift that is too faint to show in the table, or to harm a split, can still double it.
        """
        if not np.isfinite(values).all():
            return self
        is_tested, rows = self.description == UNRELATED and self.weights is None, self
        if is_tested and (memory := faint_memory(values)):
            rows = replace(self, kind="blocks", description=_DRIFTING, memory=memory)
        if rows.kind != "blocks" or rows.classes is not None:
            return rows
        misses = rows._misses(values)[1]
        if not 0 < (error := rows._error(misses)) < math.inf:
            return rows
        drifting = drifting_error(misses, is_faint=rows.description == _DRIFTING)
        return replace(rows, _least_widening=drifting * len(misses) / error)

    def spelt_out(self) -> Self:
        """Return the arrangement of the table in which each row is repeated as it is counted."""
        if self.weights is None:
            return self
        places = np.repeat(np.arange(self.n_rows), self.weights.astype(np.intp))
        memory = self.memory * len(places) / self.n_rows
        return replace(self, weights=None, memory=memory).take(places)

    @classmethod
    def most_cautious(cls, found: Sequence[Self]) -> Self | None:
        """Return the one of `found` that suits them all, or None if their rows differ in number."""
        if len({each.n_rows for each in found}) > 1:
            return None
        return min(found, key=lambda each: (not each.doubt, each.n_units))

    def mean(self, values: ArrayLike) -> tuple[float, float]:
        """Return the weighted mean of `values`, one for each row, and its standard error.

        With few units the error is widened, so that two errors still cover 95%.
        """
        given = np.asarray(values, np.float64)
        if given.shape != (self.n_rows,):
            raise InputError(f"values has shape {given.shape}, but there are {self.n_rows:,} rows.")
        given = given if self.weights is None else np.where(self.weights > 0, given, 0)
        if not np.isfinite(given).all():
            return float(given.mean()), math.inf
        rows, (mean, misses) = self.for_mean(given), self._misses(given)
        if rows.n_units < 2:
            return mean, math.inf
        if rows._counts is not None:
            return mean, math.sqrt(misses @ (given - mean) / (rows.n_units - 1)) * rows.widening
        # These values may forget sooner or later than the table.
        own = rows.memory and find_dependence(Series([given[:, None]])).memory
        return mean, rows._error(misses) * rows._widening(own)

    def _misses(self, values: NDArray[Any]) -> tuple[float, Array]:
        """Return the weighted mean, and each row's weighted distance from it."""
        mean = float(np.average(values, weights=self.weights))
        shares = 1 / self.n_rows if self.weights is None else self.weights / self.weights.sum()
        return mean, shares * (values - mean)

    def _error(self, misses: Array) -> float:
        shares = np.bincount(self.units, self.weights)
        if (shares := shares / shares.sum()).max() == 1:
            return math.inf
        return math.sqrt((np.bincount(self.units, misses) ** 2 / (1 - shares)).sum())

    def resample(self, rng: np.random.Generator) -> Array:
        """Return a weight for each row: a bootstrap sample of the units, drawn by `rng`."""
        if (counts := self._counts) is not None:
            return rng.multinomial(counts.sum(), counts / counts.sum()).astype(np.float64)
        count = self.n_units
        times = np.bincount(rng.integers(count, size=count), minlength=count)[self.units]
        return np.asarray(times * (1 if self.weights is None else self.weights), np.float64)

    def half(self, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Return which rows are in a random half of the units, drawn by `rng`.

        The spread of an estimate over such halves, times `widening`, is its error in the whole.
        Unlike a bootstrap, they invent no repeats.
        """
        seen = np.flatnonzero(np.bincount(self.units, self.weights))
        taken = np.zeros(int(self.units.max()) + 1, np.bool_)
        taken[rng.permutation(seen)[: max(len(seen) // 2, 1)]] = True
        return taken[self.units]

    @property
    def widening(self) -> float:
        """The factor on an error from few units or short blocks, so that two errors cover 95%."""
        return self._widening(self.memory)

    def _widening(self, memory: float) -> float:
        if self._counts is not None:
            return widening(self.n_units)
        mass = np.bincount(self.units, self.weights)
        missed = min(memory * len(mass) / self.n_rows, 0.5)
        usual = widening(float(mass.sum() ** 2 / (mass**2).sum())) / math.sqrt(1 - missed)
        return max(usual, self._least_widening)

    def shuffle(self, rng: np.random.Generator) -> Index:
        """Return a row to put in each row's place, drawn by `rng`, for a null.

        This parts a column from the others, and keeps how it depends on itself: a series is shifted
        in a circle, and groups change places with groups of about their size, stretched to fit.
        Weights are not used, so repeat counted rows first.
        """
        if self.kind == "independent":
            return rng.permutation(self.n_rows)
        if self.kind == "blocks":
            return np.roll(np.arange(self.n_rows), rng.integers(self.n_rows))
        members, sizes, places = self._members
        if (count := len(sizes)) < FEWEST_UNITS:
            # So few groups often stay where they were, so each is shifted within itself too.
            places = (places + rng.integers(sizes)[self.units]) % sizes[self.units]
        by_size = np.lexsort((rng.random(count), sizes))
        bands = np.arange(count) * (count // FEWEST_UNITS) // count
        partners = np.empty(count, np.intp)
        partners[by_size] = by_size[np.lexsort((rng.random(count), bands))]
        other = partners[self.units]
        within = places * sizes[other] // sizes[self.units]
        return np.asarray(members[(np.cumsum(sizes) - sizes)[other] + within], np.intp)

    @cached_property
    def _members(self) -> tuple[Index, Index, Index]:
        """The rows in order of their units, the units' sizes, and each row's place in its own."""
        return np.argsort(self.units, kind="stable"), np.bincount(self.units), ranks(self.units)

    @cached_property
    def _counts(self) -> NDArray[np.int64] | None:
        """The weights, if they count independent observations."""
        if self.kind != "independent" or self.weights is None or not are_counts(self.weights):
            return None
        return self.weights.astype(np.int64)

    def _deal(self, shares: Array, rng: np.random.Generator, wanted: int) -> list[Split]:
        """Deal the observations into parts, and return the splits that hold out the first ones."""
        if self.n_units < 2:
            raise InputError("A single row or group cannot be split. Give more of them.")
        if (counts := self._counts) is None:
            part = self._parts(shares, rng)[self.units]
            mass = np.ones(self.n_rows) if self.weights is None else self.weights
            held = [np.where(part == number, mass, 0) for number in range(wanted)]
        else:
            mass, held = counts.astype(np.float64), deal_counts(counts, shares, wanted, rng)
        splits = []
        for out in held:
            train, test = np.flatnonzero(mass > out), np.flatnonzero(out)
            weights = (None, None) if self.weights is None else ((mass - out)[train], out[test])
            splits.append(Split(train, test, *weights))
        return splits

    def _parts(self, shares: Array, rng: np.random.Generator) -> Index:
        """Return each unit's part, so that every part has its share of each class and period."""
        mass = np.asarray(np.bincount(self.units, self.weights), np.float64)
        strata = np.zeros(len(mass), np.intp)
        if self.classes is not None:
            strata[self.units] = self.classes
        elif self.kind == "blocks":
            strata = (np.arange(len(mass)) * shares.min()).astype(np.intp)
        return deal_units(mass, strata, shares, rng)


def widening(n_units: float) -> float:
    """Return Student's 97.5% point over the normal one, for an error found from so many units."""
    freedom = max(n_units - 1, 1)
    # Fisher's series, with a last term that suits one degree of freedom. SciPy is slow to import.
    return 1 + 1.21 / freedom + 1.44 / freedom**2 + 1.3 / freedom**3 + 1.53 / freedom**4


def are_counts(weights: Array) -> bool:
    """Tell weights that say how often each row was seen."""
    return bool(weights.max() > 1 and weights.sum() <= MAX_COUNTED and not (weights % 1).any())


def renumber(labels: NDArray[Any]) -> Index:
    """Return each label's place among the distinct ones."""
    if (
        labels.dtype.kind in "iu"
        and labels.size
        and 0 <= labels.min() <= labels.max() < len(labels)
    ):
        is_used = np.zeros(int(labels.max()) + 1, np.bool_)
        is_used[labels] = True
        return (
            labels.astype(np.intp, copy=False) if is_used.all() else (is_used.cumsum() - 1)[labels]
        )
    return np.unique(labels, return_inverse=True)[1]
