"""The results of selecting variables."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._result import Nats, Result, frame

if TYPE_CHECKING:
    import pandas as pd

ENTROPIES = ("resolution", "relevance", "mapping_entropy")


class SubsetNull(Result, eq=True):
    """The best subsets of one size in copies of a table whose columns were each shuffled.

    A frame has one row.

    Attributes
    ----------
    count : int
        The number of copies, on each of which the whole search was repeated.
    resolution, relevance, mapping_entropy : float
        The means over the copies' best subsets, in nats.
    score, score_sd : float
        The mean and the standard deviation of their criterion. One copy has no deviation: None.
    p_value : float
        (1 + the copies that score as well as the data) / (1 + `count`).

    Examples
    --------
    >>> from olmcore.measures import select_variables
    >>> select_variables([[0, 0], [0, 1], [1, 1]], 1, n_null=3).subsets[0].null.p_value
    1.0
    """

    count: int
    resolution: Nats
    relevance: Nats
    mapping_entropy: Nats
    score: Nats
    score_sd: float | None
    p_value: float

    _shown = ("count", "score", "p_value")


class Subset(Result, eq=True):
    """The best subset of one size.

    A frame has one row, with the null's values as `null_*`.

    Attributes
    ----------
    size : int
        The number of columns.
    columns : tuple of int
        Counted from 0, and rising.
    names : tuple of str
        Those of the columns.
    resolution, relevance, mapping_entropy : float
        In nats.
    score : float
        The value of the criterion: H[k], H[s] + H[k] or the mapping entropy.
    exhaustive : bool
        Whether every subset of this size was scored. If not, a better one may exist.
    n_starts, n_found : int or None
        How many climbs by swaps were made, and how many reached this score. If only one or two
        did, more starts may well do better. None if the search was exhaustive.
    null : SubsetNull or None
        The same search on shuffled copies, if `n_null` asked for any.
    converged, reason
        False, and why, if so few states repeat that these columns are no better than others. There
        are then no columns, names or null, and the entropies are NaN.

    Examples
    --------
    >>> from olmcore.measures import select_variables
    >>> best = select_variables([[0, 0], [0, 1], [0, 1]], 1).subsets[0]
    >>> best.columns, round(best.relevance, 3), best.exhaustive
    ((1,), 0.637, True)
    """

    size: int
    columns: tuple[int, ...]
    names: tuple[str, ...]
    resolution: Nats
    relevance: Nats
    mapping_entropy: Nats
    score: Nats
    exhaustive: bool
    n_starts: int | None
    n_found: int | None
    null: SubsetNull | None
    converged: bool
    reason: str | None

    _shown = ("columns", "resolution", "relevance", "exhaustive")

    def _table(self) -> Any:
        return [_flat(self)]

    def _holds(self, name: str) -> bool:
        return self.converged if name in ("columns", "names") else super()._holds(name)

    def _withheld(self, **parts: Any) -> Self:
        return self if self.converged else super()._withheld(columns=(), names=(), null=None)


class Selection(Result):
    """The best subsets of a table's columns, and how often each column is chosen.

    A frame has a row for each size.

    Attributes
    ----------
    by : str
        The criterion.
    n_samples : int
        The rows that were counted.
    names : tuple of str
        Of all columns. Unnamed ones are called by their numbers from 1.
    subsets : tuple of Subset
        The best of each size, by rising size.
    chosen : ndarray
        For each column, the share of the leading subsets that hold it, averaged over the sizes.
        They are the ends of those climbs that score nearer the best than the median, or after an
        exhaustive search the best twentieth of all subsets, 100 at most.
    stability : ndarray or None
        For each column, the share of random halves of the rows whose best subset holds it,
        averaged over the sizes.
    random_subsets : ndarray
        H[s], H[k] and the mapping entropy of random subsets, in nats: sizes x subsets x 3.
    singleton_share : float
        The share of the samples whose whole row was seen once. From 0.9, all mapping entropies
        are NaN, since the source's would be far higher than the sample's.
    rows : str or None
        How the rows were found to depend on each other, if they were shuffled or halved.

    Examples
    --------
    >>> from olmcore.measures import select_variables
    >>> found = select_variables([[0, 0, 0], [0, 1, 0], [0, 1, 0], [0, 1, 1], [0, 2, 1]], 1)
    >>> found.ranking.tolist(), found.best_tradeoff.columns
    ([1, 0, 2], (1,))
    """

    by: str
    n_samples: int
    names: tuple[str, ...]
    subsets: tuple[Subset, ...]
    chosen: NDArray[np.float64]
    stability: NDArray[np.float64] | None
    random_subsets: NDArray[np.float64]
    singleton_share: float
    rows: str | None

    @property
    def best_tradeoff(self) -> Subset:
        """The converged subset with the largest H[s] + H[k]. A tie goes to the smallest."""
        sound = [each for each in self.subsets if each.converged] or self.subsets
        return max(
            sound, key=lambda each: round(each._computed.resolution + each._computed.relevance, 10)
        )

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The columns, counted from 0, with the most often chosen first."""
        times_best = np.zeros(len(self.names))
        for subset in self.subsets:
            times_best[list(subset.columns)] += 1
        return np.lexsort([-times_best, -self.chosen])

    def ranking_frame(self) -> "pd.DataFrame":
        """Return a row for each column, in the order of `ranking`."""
        table = {"column": range(len(self.names)), "name": self.names, "chosen": self.chosen}
        stability = {} if self.stability is None else {"stability": self.stability}
        return frame(table | stability).iloc[self.ranking].reset_index(drop=True)

    def __repr__(self) -> str:
        sizes, best = [subset.size for subset in self.subsets], self.best_tradeoff
        verdict = f"best_tradeoff={best.columns}" if best.converged else "not converged"
        return f"Selection(by={self.by!r}, sizes={sizes}, {verdict})"

    def _table(self) -> Any:
        return [_flat(subset) for subset in self.subsets]


class SubsetScores(Result):
    """Every subset of one size, in lexicographic order.

    A frame has a row for each subset.

    Attributes
    ----------
    columns : ndarray
        A row for each subset, counted from 0.
    resolution, relevance, mapping_entropy : ndarray
        In nats. The last is NaN if nine whole rows in ten occur once, since it is then near 0
        whatever the source.
    singleton_share : ndarray
        The share of the samples whose state was seen once. From 0.9, the entropies mostly reflect
        the sample's size.

    Examples
    --------
    >>> from olmcore.measures import score_subsets
    >>> score_subsets([[0, 0, 1], [0, 1, 1]], 2).columns.tolist()
    [[0, 1], [0, 2], [1, 2]]
    """

    columns: NDArray[np.int32]
    resolution: NDArray[np.float64]
    relevance: NDArray[np.float64]
    mapping_entropy: NDArray[np.float64]
    singleton_share: NDArray[np.float64]

    def __repr__(self) -> str:
        return "SubsetScores({:,} subsets of {} columns)".format(*self.columns.shape)

    def _table(self) -> Any:
        return vars(self) | {"columns": list(map(tuple, self.columns.tolist()))}


def _flat(subset: Subset) -> dict[str, Any]:
    row = {key: x if subset._holds(key) else None for key, x in vars(subset._computed).items()}
    del row["null"]
    cells = vars(subset.null) if subset.null else {}
    return row | {f"null_{key}": value for key, value in cells.items()}
