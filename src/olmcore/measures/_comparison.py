"""Several samples side by side: which is best, and which others cannot be told from it."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.threads import Progress
from olmcore._result import Result, Results
from olmcore.measures._analysis import SampleAnalysis, analyse_sample
from olmcore.measures._inputs import Bins, as_states, uncut
from olmcore.measures._label_information import number_labels

if TYPE_CHECKING:
    import pandas as pd

# As combinations of H[s] and H[k].
RELEVANCE, TRADEOFF = (0, 1), (1, 1)

_ROUNDING = 1e-12
_ERRORS_IN_A_TIE = 2


class Deficit(NamedTuple):
    """How far a sample lies behind the best, and the standard error of that if it is known."""

    value: float
    error: float | None


class RelevanceCurve(Result):
    """Several samples, in the order given. Of equal ones, the first is the best.

    A sample ties with the best if it lies within two standard errors of their difference. That
    error comes from random halves that hold the same rows of both, as `compare_samples` draws them.
    Rows that drift give no error, so then all tie.

    Attributes
    ----------
    results : tuple of SampleAnalysis
        One for each sample.

    Examples
    --------
    >>> from olmcore.measures import compare_samples
    >>> curve = compare_samples({"coarse": [0, 0, 0, 0, 0, 1] * 10, "fine": [0, 0, 1, 2] * 15})
    >>> [each.name for each in curve.best_tradeoff_ties]
    ['fine']
    """

    results: tuple[SampleAnalysis, ...]

    def __post_init__(self) -> None:
        sizes = [result.n_samples for result in self.results]
        if len(set(sizes)) > 1:
            warnings.warn(
                f"The samples have from {min(sizes):,} to {max(sizes):,} rows. H[s] and H[k] "
                "change with that number, so rank only samples of one size.",
                OlmcoreWarning,
                stacklevel=4,
            )

    @property
    def tradeoff_deficits(self) -> list[Deficit]:
        """How far each sample's H[s] + H[k] lies behind the best, in nats, with any error."""
        return deficits(self, TRADEOFF)

    @property
    def highest_relevance(self) -> SampleAnalysis:
        """The sample with the largest H[k]."""
        return _best(self, RELEVANCE)

    @property
    def best_tradeoff(self) -> SampleAnalysis:
        """The sample with the largest H[s] + H[k]."""
        return _best(self, TRADEOFF)

    @property
    def highest_relevance_ties(self) -> tuple[SampleAnalysis, ...]:
        """`highest_relevance`, and every sample within error of it, in the order given."""
        return _ties(self, RELEVANCE)

    @property
    def best_tradeoff_ties(self) -> tuple[SampleAnalysis, ...]:
        """`best_tradeoff`, and every sample within error of it, in the order given."""
        return _ties(self, TRADEOFF)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each sample, with how far its H[s] + H[k] lies behind the best."""
        frame = Results(self.results).to_frame()
        behind, errors = zip(*self.tradeoff_deficits, strict=True)
        return frame.assign(tradeoff_deficit=list(behind), tradeoff_deficit_error=list(errors))

    def __repr__(self) -> str:
        names = [each.name for each in self.results]
        return f"RelevanceCurve({names}, best_tradeoff={self.best_tradeoff.name!r})"


def compare_samples(
    samples: Mapping[str, ArrayLike],
    *,
    threshold: float | None = None,
    bins: Bins = None,
    weights: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    n_null: int = 0,
    n_subsamples: int = 0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RelevanceCurve:
    """Run `analyse_sample` on each named sample: the layers of a network, say, or clusterings.

    Parameters
    ----------
    samples : mapping from names to arrays
        An opened .npz and a data frame of labels are such mappings.
    threshold, bins, weights, labels, groups, independent, n_null, n_subsamples, seed, threads
        As for `analyse_sample`. Ties are judged on `n_subsamples` halves, and on 50 at least.
    progress : callable, optional
        Called with the samples done and their total.

    Returns
    -------
    RelevanceCurve
        The analysis of each sample, in nats, and which are best.

    Examples
    --------
    >>> from olmcore.measures import compare_samples
    >>> compare_samples({"one": [0.2, 0.1, 0.3, 0.1], "two": [0.2, 0.7, 0.9, 0.8]}, threshold=0.5)
    RelevanceCurve(['one', 'two'], best_tradeoff='two')
    """
    if not hasattr(samples, "keys") or not (names := list(samples.keys())):
        raise InputError("Give the samples as a mapping from names to arrays, with at least one.")
    if len(names) > 1 and groups is None and not independent:
        groups = _shared_rows([samples[name] for name in names], weights, labels, threshold, bins)
    results = []
    for name in names:
        results.append(
            analyse_sample(
                samples[name],
                name=str(name),
                threshold=threshold,
                bins=bins,
                weights=weights,
                labels=labels,
                groups=groups,
                independent=independent,
                n_null=n_null,
                n_subsamples=n_subsamples,
                seed=seed,
                threads=threads,
                paired=len(names) > 1,
            )
        )
        if progress:
            progress(len(results), len(names))
    return RelevanceCurve(tuple(results))


def _shared_rows(
    tables: Iterable[ArrayLike],
    weights: ArrayLike | None,
    labels: ArrayLike | None,
    *cut: Any,
) -> Rows | None:
    """Return the most cautious arrangement of any sample, so that all are halved alike.

    Samples that are faulty, or differ in length, share none.
    """
    try:
        classes = [] if labels is None else [number_labels(labels)]
        found = [
            arrange_rows(as_states(each, *cut), *classes, weights=weights, source=uncut(each, *cut))
            for each in tables
        ]
    except InputError:
        return None
    return Rows.most_cautious(found)


def deficits(curve: RelevanceCurve, score: tuple[int, int]) -> list[Deficit]:
    """Return how far each sample's score lies behind the best one's."""
    best, found = _best(curve, score), []
    for each in curve.results:
        ours, theirs, error = each._paired, best._paired, None
        if ours is not None and theirs is not None and not np.isnan(ours[0] + theirs[0]).any():
            error = float(((theirs[: len(ours)] - ours[: len(theirs)]) @ score).std(ddof=1))
        found.append(Deficit(max(0.0, _score(best, score) - _score(each, score)), error))
    return found


def _score(result: SampleAnalysis, score: tuple[int, int]) -> float:
    return score[0] * result.resolution + score[1] * result.relevance


def _best(curve: RelevanceCurve, score: tuple[int, int]) -> SampleAnalysis:
    highest = max(_score(each, score) for each in curve.results)
    return next(each for each in curve.results if _score(each, score) >= highest - _ROUNDING)


def _ties(curve: RelevanceCurve, score: tuple[int, int]) -> tuple[SampleAnalysis, ...]:
    return tuple(
        each
        for each, (behind, error) in zip(curve.results, deficits(curve, score), strict=True)
        if behind <= _ERRORS_IN_A_TIE * (error or 0) + _ROUNDING
        or (error is None and each._paired is not None and np.isnan(each._paired).any())
    )
