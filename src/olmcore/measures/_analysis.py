"""A sample's place in the resolution-relevance plane: its bound, null and uncertainty."""

import math
import warnings
from dataclasses import field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import MAX_COUNTED, require_same_order
from olmcore._errors import InputError, OlmcoreWarning, blaming, require_integer
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native import seeds
from olmcore._native.threads import Progress, ordered_map, resolve_threads
from olmcore._result import Nats, Result
from olmcore.measures._bound import max_relevance
from olmcore.measures._inputs import Bins, as_counts, as_states, uncut
from olmcore.measures._label_information import LabelInformation, label_information, number_labels
from olmcore.measures._power_law import PowerLaw, fit_power_law, tail_exponent
from olmcore.measures._replicates import Draw, halver, row_halver, shuffler
from olmcore.measures._sample import SampleRelevance, count_states, frequency_entropies
from olmcore.measures._states import number_states

MAX_REPLICATES = 10**6

_FEWEST_PAIRED, _HALVES_FOR_EXPONENT = 50, 20
SINGLETON_SHARE = 0.9
# Each thread holds a shuffled copy, so large samples get fewer.
_CELLS_AT_ONCE = 2**30


class Replicates(Result, eq=True):
    """The resolution and the relevance of several random samples, in nats. A frame has one row.

    Attributes
    ----------
    count, n_samples : int
        The number of samples, and of rows in each.
    resolution, relevance : float
        The means of H[s] and H[k] over the samples.
    resolution_sd, relevance_sd : float or None
        Their standard deviations. A single sample has none, and nor have halves of rows that
        depend on each other too much.
    exponent, exponent_sd : float or None
        For a null, the same of the exponent of m_k, over the frequencies that the data's fit takes.

    Examples
    --------
    >>> from olmcore.measures import analyse_sample
    >>> halves = analyse_sample(list("aaabbccdef"), n_subsamples=20).subsample
    >>> halves.count, halves.n_samples
    (20, 5)
    """

    count: int
    n_samples: int
    resolution: Nats
    relevance: Nats
    resolution_sd: float | None
    relevance_sd: float | None
    exponent: float | None
    exponent_sd: float | None

    _shown = ("count", "resolution", "relevance")


class SampleAnalysis(SampleRelevance):
    """A `SampleRelevance`, with what is needed to judge it. Entropies are in nats.

    A frame has one row.

    Attributes
    ----------
    n_samples, n_variables, n_states, resolution, relevance, frequencies, multiplicities
        As in `SampleRelevance`.
    name : str
        What messages and plots call the sample.
    max_relevance : float
        The most that H[k] could be, at this resolution and number of rows.
    null : Replicates or None
        Copies with each column shuffled, which show what independent variables would give.
    subsample : Replicates or None
        Random halves, whose deviations estimate the standard errors of the whole sample.
    labels : LabelInformation or None
        What the states say about the labels, if any were given.
    power_law : PowerLaw
        The fit of m_k ~ k^-exponent, with its error.
    rows : str
        How the rows were found to depend on each other, which every error and null allows for.
        It is empty if there is neither.

    Examples
    --------
    >>> from olmcore.measures import analyse_sample
    >>> analyse_sample(list("aaabbcde"), name="letters")
    SampleAnalysis('letters', n_samples=8, resolution=1.4942, relevance=1.0822)
    """

    name: str
    max_relevance: Nats
    null: Replicates | None
    subsample: Replicates | None
    labels: LabelInformation | None
    power_law: PowerLaw
    rows: str
    # H[s] and H[k] of halves that hold the same rows in every sample of a comparison.
    _paired: NDArray[np.float64] | None = field(default=None, repr=False)

    @property
    def gap(self) -> Nats:
        """How far H[k] lies below its bound."""
        return max(0.0, self.max_relevance - self.relevance)

    @property
    def n_singletons(self) -> int:
        """m_1, the number of states seen once."""
        return int(self.multiplicities[self.frequencies == 1].sum())

    @property
    def exponent(self) -> float | None:
        """The exponent of `power_law`."""
        return self.power_law.exponent

    @property
    def label_information(self) -> float | None:
        """The information of `labels`, or NaN if they have only a range for it."""
        return self.labels.information if self.labels else None

    def _table(self) -> Any:
        keys = "name n_samples n_variables n_states resolution relevance max_relevance gap"
        row, law = self._attributes(*keys.split()), self.power_law._row()
        row |= {key: law[key] for key in ("exponent", "exponent_error")}
        for prefix, part in (
            ("label", self.labels),
            ("null", self.null),
            ("subsample", self.subsample),
        ):
            row |= {f"{prefix}_{key}": value for key, value in part._row().items()} if part else {}
        return [row]

    def __repr__(self) -> str:
        return (
            f"SampleAnalysis({self.name!r}, n_samples={self.n_samples}, "
            f"resolution={self.resolution:.4f}, relevance={self.relevance:.4f})"
        )


def analyse_sample(
    samples: ArrayLike,
    *,
    name: str = "sample",
    threshold: float | None = None,
    bins: Bins = None,
    weights: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    groups: ArrayLike | Rows | None = None,
    independent: bool = False,
    aligned: bool = False,
    source: ArrayLike | None = None,
    n_null: int = 0,
    n_subsamples: int = 0,
    paired: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> SampleAnalysis:
    """Return `sample_relevance(samples)` with its bound, and on request a null and an uncertainty.

    It warns if 90% of the rows or more occur only once.

    Parameters
    ----------
    samples, threshold, bins, weights
        As for `sample_relevance`.
    name : str
        For messages and plots.
    labels : array, optional
        A label for each row, about which the states' information is measured.
    groups, independent, aligned, source
        As for `arrange_rows`, which decides how the rows are shuffled and halved.
    n_null : int
        The number of copies with each column shuffled on its own.
    n_subsamples : int
        The number of halves, drawn without replacement since a bootstrap would invent repeats.
        Their standard deviation is the delete-half jackknife's error of the whole sample.
    paired : bool
        Add the halves by which a `RelevanceCurve` judges ties, as `compare_samples` does.
    seed, threads, progress
        The result does not depend on `threads`. `progress(done, total)` follows the random copies.

    Returns
    -------
    SampleAnalysis
        H[s], H[k] and the bound in nats, with whatever else was asked for.

    Examples
    --------
    >>> from olmcore.measures import analyse_sample
    >>> result = analyse_sample(list("aaabbccdef"), n_subsamples=20)
    >>> round(result.relevance, 2), round(result.max_relevance, 2), result.subsample.n_samples
    (1.09, 1.14, 5)
    """
    n_null = require_integer("n_null", n_null, 0, MAX_REPLICATES)
    n_subsamples = require_integer("n_subsamples", n_subsamples, 0, MAX_REPLICATES)
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    with blaming(name):
        states = as_states(samples, threshold, bins)
        require_same_order(samples, weights=weights, labels=labels, groups=groups)
        seen = as_counts(weights, states.shape[0])
        counts = count_states(states, seen)
        can_halve = 2 <= counts.n_samples <= MAX_COUNTED
        if n_subsamples and not can_halve:
            raise InputError(f"Subsampling takes from 2 to {MAX_COUNTED:,} rows.")
        n_paired = max(n_subsamples, _FEWEST_PAIRED) if paired and can_halve else 0
        classes = [] if labels is None else [number_labels(labels)]
        if classes and len(classes[0]) != states.shape[0]:
            raise InputError(f"There are {len(classes[0]):,} labels for {states.shape[0]:,} rows.")
        law = fit_power_law(counts.frequencies, counts.multiplicities)
        rows = Rows("independent", "", states.shape[0])
        if classes or n_null or n_subsamples or n_paired or law.converged:
            rows = arrange_rows(
                states,
                *classes,
                weights=seen,
                groups=groups,
                independent=independent,
                aligned=aligned,
                source=uncut(samples, threshold, bins) if source is None else source,
                threads=threads,
            )
        is_free, numbers = rows.kind == "independent", np.empty(0, np.intp)
        if n_paired or classes or n_subsamples or not is_free:
            numbers = number_states(states)
        known = label_information(numbers, classes[0], seen, rows, seed) if classes else None
        if n_null and counts.n_variables == 1:
            _warn(f"{name} has one column, which shuffling leaves as it is, so it gets no null.")
            n_null = 0
        shuffled = shuffler(states, seen, rows) if n_null else None
    cells = states.size * max(counts.n_samples // states.shape[0] if n_null else 1, 1)
    threads = min(threads, max(1, _CELLS_AT_ONCE // max(cells, 16 * len(numbers), 1)))
    done = 0
    # The fit's own error of the exponent holds only for independent rows.
    n_halves = 0 if is_free or rows.doubt or law.exponent is None else _HALVES_FOR_EXPONENT

    def replicate(kind: str, draw: Draw, count: int, *, fit: bool = False) -> NDArray[np.float64]:
        """Return a row of H[s], H[k] and the exponent for each of `count` draws."""
        nonlocal done
        points = []
        streams = (seeds.stream(seed, kind, index) for index in range(count))
        for repeats in ordered_map(draw, streams, threads):
            exponent = tail_exponent(*repeats, law.min_frequency) if fit else math.nan
            points.append([*frequency_entropies(*repeats), exponent])
            done += 1
            if progress:
                progress(done, n_null + n_subsamples + n_paired + n_halves)
        return np.array(points)

    by_rows, null, subsample, pairs = row_halver(numbers, seen, rows), None, None, None
    suited, spread = rows, 1.0 if is_free else None if rows.doubt else rows.widening
    if shuffled:
        null = _summary(replicate("shuffled columns", shuffled, n_null, fit=True), counts.n_samples)
    if n_subsamples and rows.n_units > 1:
        draw, factor = halver(counts) if is_free else by_rows, spread
        # H[s] is ln N less the mean of ln k.
        if (suited := rows.for_mean(np.log(np.bincount(numbers)[numbers]))) is not rows:
            draw, factor = (
                row_halver(numbers, seen, suited),
                None if rows.doubt else suited.widening,
            )
        subsample = _summary(replicate("half", draw, n_subsamples), counts.n_samples // 2, factor)
    if n_paired and rows.n_units > 1:
        pairs = replicate("rows", by_rows, n_paired)[:, :2] * (spread or math.nan)
    if not is_free:
        halves = replicate("exponent", by_rows, n_halves, fit=True)
        found = _summary(halves, 0, spread).exponent_sd if n_halves else None
        least = law.exponent_error or 0
        law = replace(law, exponent_error=None if found is None else max(found, least))
    if rows.doubt and (n_null or n_subsamples or n_paired):
        _warn(f"{name}: {rows.doubt}")
    result = SampleAnalysis(
        **vars(counts),
        name=name,
        max_relevance=max_relevance(counts.resolution, counts.n_samples),
        null=null,
        subsample=subsample,
        labels=known and known._withheld(),
        power_law=law._withheld(),
        rows=suited.description,
        _paired=pairs,
    )
    if result.n_samples == 1 and result.n_variables > 1:
        _warn(f"{name} has one row, a singleton. If it is a vector of labels, make it a column.")
    elif result.n_singletons >= SINGLETON_SHARE * result.n_samples:
        _warn(
            f"{name}: nearly every state is a singleton ({result.n_singletons:,} of "
            f"{result.n_samples:,} rows occur once), so H[s] and H[k] mostly reflect the sample's "
            "size. Use fewer columns, coarser values or more rows."
        )
    return result


def _summary(points: NDArray[np.float64], n_samples: int, factor: float | None = 1) -> Replicates:
    """Return the means and the deviations times `factor`. An exponent needs most of the samples."""
    found: list[Any] = []
    for values in points.T:
        known = values[~np.isnan(values)]
        is_known = 2 * len(known) > len(values)
        spread = factor * float(known.std(ddof=1)) if factor and len(known) > 1 else None
        found.append((float(known.mean()), spread) if is_known else (None, None))
    means, spreads = zip(*found[:2], strict=True)
    return Replicates(len(points), n_samples, *means, *spreads, *found[2])


def _warn(message: str) -> None:
    warnings.warn(message, OlmcoreWarning, stacklevel=3)
