"""What a sample's states say about given labels, and what they would say by chance."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError
from olmcore._result import KnownNats, Nats, Result
from olmcore.measures._inputs import Counts, as_states
from olmcore.measures._states import number_states

Numbers = NDArray[np.intp]

_MOST_BIAS = 0.1  # as a share of the labels' entropy
_DEVIATIONS = 8


@dataclass(frozen=True, repr=False)
class LabelInformation(Result):
    """The mutual information I(s; y) = H[s] + H[y] - H[s, y] of states and labels, in nats.

    Counted frequencies overstate it, since a state that is seen once seems to tell its label.

    A frame has one row.

    Attributes
    ----------
    information, information_error : float
        From the counted frequencies, and its standard error, which leaves out that bias.
    null : float
        Its exact mean over all permutations of the labels: the bias, if they are unrelated.
    entropy : float
        H[y], the most that it can be.
    converged : bool
        Whether the null is at most a tenth of H[y]. If not, `reason` says so.
    reason : str or None
        Why it has not converged.

    Examples
    --------
    >>> from olmcore.measures import analyse_sample
    >>> found = analyse_sample([0, 0, 1, 1] * 25, labels=list("aabb") * 25).labels
    >>> round(found.information, 3), round(found.null, 3), round(found.excess, 3)
    (0.693, 0.005, 0.688)
    """

    information: KnownNats
    information_error: float
    null: KnownNats
    entropy: KnownNats
    converged: bool
    reason: str | None

    _shown = ("information", "null", "entropy")

    @property
    def excess(self) -> Nats:
        """The information above the null, which is 0 on average for unrelated labels."""
        return self.information - self.null

    def _table(self) -> Any:
        return [self._row("excess")]


def number_labels(labels: ArrayLike) -> Numbers:
    """Return each label as a number from 0. A row of several cells, as if one-hot, is one label."""
    try:
        return number_states(as_states(labels))
    except InputError as error:
        raise InputError(f"labels: {error}") from error


def label_information(states: Numbers, labels: Numbers, counts: Counts | None) -> LabelInformation:
    """Compare two numberings of the rows, which were seen `counts` times."""
    if len(labels) != len(states):
        raise InputError(f"There are {len(labels):,} labels for {len(states):,} rows.")
    of_state, of_label = np.bincount(states, counts), np.bincount(labels, counts)
    pairs, pair_of_row = np.unique(states * len(of_label) + labels, return_inverse=True)
    of_pair = np.bincount(pair_of_row, counts)
    state, label = np.divmod(pairs[of_pair > 0], len(of_label))
    total = int(of_pair.sum())
    shares = of_pair[of_pair > 0] / total
    pointwise = np.log(shares * (total / of_state[state]) * (total / of_label[label]))
    information = max(0.0, float(shares @ pointwise))
    error = math.sqrt(shares @ (pointwise - information) ** 2 / total)
    entropy = float(shares @ np.log(total / of_label[label]))
    null = _chance_information(of_state[of_state > 0], of_label[of_label > 0], total)
    reason = None
    if null > _MOST_BIAS * entropy + 1e-12:
        reason = f"States repeat so seldom that shuffled labels reach {null / entropy:.0%} of H[y]."
    return LabelInformation(information, error, null, entropy, reason is None, reason)


def _chance_information(of_state: ArrayLike, of_label: ArrayLike, total: int) -> float:
    """Sum over the hypergeometric number n of a state's k rows that get a label of c rows."""
    sizes, n_labels = np.unique(of_label, return_counts=True)
    c, result = sizes.astype(np.float64)[:, None], 0.0
    for k, n_states in zip(*np.unique(of_state, return_counts=True), strict=True):
        mean = k * c / total
        reach = _DEVIATIONS * (np.sqrt(mean) + 1)
        low = np.maximum(np.maximum(0, k + c - total), np.floor(mean - reach))
        high = np.minimum(np.minimum(k, c), np.ceil(mean + reach))
        n = low + np.arange((high - low).max() + 1)
        # P(n) / P(n - 1), where both are possible.
        ratios = (k - n + 1) * (c - n + 1) / np.maximum(n * (total - k - c + n), 1)
        logs = np.log(np.where((low < n) & (n <= high), ratios, 1)).cumsum(axis=1)
        odds = np.exp(logs - logs.max(axis=1, keepdims=True)) * (n <= high)
        terms = (odds * n * np.log(np.maximum(n, 1) / mean)).sum(axis=1) / odds.sum(axis=1)
        result += n_states * (n_labels @ terms) / total
    return max(0.0, float(result))
