"""What a sample's states say about given labels, and what they would say by chance."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import blaming
from olmcore._montecarlo.rows import Rows
from olmcore._native.seeds import stream
from olmcore._numerics import Array, entropy
from olmcore._result import KnownNats, Nats, Result
from olmcore.measures._inputs import Counts, as_states
from olmcore.measures._states import number_states

Numbers = NDArray[np.intp]

_DEVIATIONS = 8
_SHUFFLES = 20


class LabelInformation(Result, eq=True):
    """The mutual information I(s; y) = H[s] + H[y] - H[s, y] of states and labels, in nats.

    Counted frequencies overstate it, since a state that is seen once seems to tell its label.

    A frame has one row.

    Attributes
    ----------
    information, information_error : float
        From the counted frequencies, and its standard error, which leaves out that bias.
    null : float
        Its mean once the labels are shuffled: the bias, if they are unrelated. It is exact for
        independent rows.
    entropy : float
        H[y], the most that it can be.
    converged : bool
        Whether the bias is within the error. If not, `information` is NaN beside its range.
    reason : str or None
        Why it has not converged.
    information_lower, information_upper : float
        The range of the source's information: from two errors below the excess to about two above
        the counted value.

    Examples
    --------
    >>> from olmcore.measures import analyse_sample
    >>> found = analyse_sample([0, 0, 1, 1] * 25, labels=list("aabb") * 25).labels
    >>> round(found.information, 3), round(found.null, 3), round(found.excess, 3)
    (0.693, 0.005, 0.688)
    """

    information: Nats
    information_error: float
    null: KnownNats
    entropy: KnownNats
    converged: bool
    reason: str | None
    information_lower: float
    information_upper: float

    def __repr__(self) -> str:
        if not self.converged:
            low, high = self.information_lower, self.information_upper
            return f"LabelInformation(from {low:.3f} to {high:.3f}, not converged)"
        return f"LabelInformation({self.information:.3f} +- {self.information_error:.3f})"

    @property
    def excess(self) -> Nats:
        """The information above the null, which is 0 on average for unrelated labels."""
        return self.information - self.null

    def _table(self) -> Any:
        return [self._row("excess")]


def number_labels(labels: ArrayLike) -> Numbers:
    """Return each label as a number from 0. A row of several cells, as if one-hot, is one label."""
    with blaming("labels"):
        return number_states(as_states(labels))


def label_information(
    states: Numbers, labels: Numbers, counts: Counts | None, rows: Rows | None = None, seed: int = 0
) -> LabelInformation:
    """Compare two numberings of rows that were seen `counts` times, by default independently."""
    of_state, of_label = np.bincount(states, counts), np.bincount(labels, counts)
    shares, pointwise, pair_of_row = _pairs(states, labels, counts)
    total = int(of_label.sum())
    information = max(0.0, float(shares @ pointwise))
    error = math.sqrt(shares @ (pointwise - information) ** 2 / total)
    of_state, of_label = of_state[of_state > 0], of_label[of_label > 0]
    labels_entropy = entropy(of_label / total)
    null = exact_null = _chance_information(of_state, of_label, total)
    if rows is not None and rows.kind != "independent":
        error = rows.mean(pointwise[pair_of_row])[1]
        moved = (labels[rows.shuffle(stream(seed, "labels", n))] for n in range(_SHUFFLES))
        null = float(np.mean([np.dot(*_pairs(states, each, counts)[:2]) for each in moved]))

    # The bias is below the null where states decide their labels. Miller and Madow's count of the
    # free cells shows that, doubled for those not seen, but it is blind to singletons.
    free = max(int(np.count_nonzero(shares)) - len(of_state) - len(of_label) + 1, 0)
    counted = (free + np.count_nonzero(of_state == 1) * labels_entropy) / total
    bias = null if null > 1.5 * exact_null else min(null, counted)
    is_biased = bias > error + 1e-12
    # That error vanishes at both ends. But a pair that was not seen may have a share of 3 / N, and
    # near independence it is the root of the information that has a steady error, 1 / sqrt(2 N).
    has_unseen = np.count_nonzero(shares) < len(of_state) * len(of_label)
    least = (1.5 * math.log(total) if has_unseen else 1) / total
    error = math.hypot(error, least if labels_entropy else 0)
    low = max(0.0, information - null - 2 * error)
    high = min(information + 2 * error + 1 / total, math.log(len(of_label)))
    reason = None
    if rows is not None and rows.doubt:
        reason, low, high = rows.doubt, 0.0, math.log(len(of_label))
    elif is_biased:
        reason = (
            f"States repeat too seldom: shuffled labels reach {null / labels_entropy:.1%} of H[y], "
            "which is more than the error."
        )
    found = information, error, null, labels_entropy
    return LabelInformation(*found, reason is None, reason, low, high)


def _pairs(states: Numbers, labels: Numbers, counts: Counts | None) -> tuple[Array, Array, Numbers]:
    """Return p and ln(p / (p_s p_y)) of each pair of a state and a label, and each row's pair."""
    of_state, of_label = np.bincount(states, counts), np.bincount(labels, counts)
    pairs, pair_of_row = np.unique(states * len(of_label) + labels, return_inverse=True)
    of_pair = np.bincount(pair_of_row, counts)
    state, label = np.divmod(pairs, len(of_label))
    total = float(of_pair.sum())
    chance = np.maximum(of_state[state] / total * of_label[label], 1e-300)
    return of_pair / total, np.log(np.where(of_pair > 0, of_pair / chance, 1)), pair_of_row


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
