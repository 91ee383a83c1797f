"""A sample's place in the resolution-relevance plane: its bound, null and uncertainty."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, OlmcoreWarning, require_integer
from olmcore._native import seeds
from olmcore._native.threads import Progress, ordered_map, resolve_threads
from olmcore.measures._bound import max_relevance
from olmcore.measures._null import count_ones, shuffle_columns, shuffled_bits
from olmcore.measures._sample import SampleRelevance, frequency_entropies, sample_relevance
from olmcore.measures._states import as_samples

MAX_REPLICATES = 10**6
MAX_SUBSAMPLED = 10**9 - 1  # NumPy's limit for hypergeometric draws

_SINGLETON_SHARE = 0.9
# Each thread holds a shuffled copy, so large samples get fewer.
_CELLS_AT_ONCE = 2**30
_TIE = 1e-12

Draw = Callable[[np.random.Generator], tuple[float, float]]


@dataclass(frozen=True)
class Replicates:
    """The mean and the standard deviation of H[s] and H[k] over `count` random samples, in nats.

    Each had `n_samples` rows. A single one has no deviation.
    """

    count: int
    n_samples: int
    resolution: float
    relevance: float
    resolution_sd: float | None
    relevance_sd: float | None


@dataclass(frozen=True, eq=False)
class SampleAnalysis(SampleRelevance):
    """A `SampleRelevance`, with what is needed to judge it. Entropies are in nats.

    `null` describes copies with each column shuffled. `subsample` describes random halves, whose
    deviations estimate the standard errors of the whole sample.
    """

    name: str
    max_relevance: float
    null: Replicates | None
    subsample: Replicates | None

    @property
    def gap(self) -> float:
        """How far H[k] lies below its bound."""
        return max(0.0, self.max_relevance - self.relevance)

    @property
    def n_singletons(self) -> int:
        """m_1, the number of states seen once."""
        return int(self.multiplicities[self.frequencies == 1].sum())


@dataclass(frozen=True, eq=False)
class RelevanceCurve:
    """Several samples, in the order given. A tie goes to the first."""

    results: tuple[SampleAnalysis, ...]

    @property
    def highest_relevance(self) -> SampleAnalysis:
        """The sample with the largest H[k]."""
        return self._best([result.relevance for result in self.results])

    @property
    def best_tradeoff(self) -> SampleAnalysis:
        """The sample with the largest H[s] + H[k]."""
        return self._best([result.resolution + result.relevance for result in self.results])

    def _best(self, scores: list[float]) -> SampleAnalysis:
        return self.results[int(np.argmax(np.array(scores) >= max(scores) - _TIE))]


def analyse_sample(
    samples: ArrayLike,
    *,
    name: str = "sample",
    n_null: int = 0,
    n_subsamples: int = 0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> SampleAnalysis:
    """Return `sample_relevance(samples)` with its bound, and on request a null and an uncertainty.

    The null is `n_null` copies with each column permuted on its own. The uncertainty comes from
    `n_subsamples` halves drawn without replacement, since a bootstrap would invent repeats. Their
    standard deviation is the delete-half jackknife's error of the whole sample.

    It warns if 90% of the rows or more occur only once. `name` is for messages and plots.
    """
    n_null = require_integer("n_null", n_null, 0, MAX_REPLICATES)
    n_subsamples = require_integer("n_subsamples", n_subsamples, 0, MAX_REPLICATES)
    seed, threads = require_integer("seed", seed), resolve_threads(threads)
    try:
        array = as_samples(samples)
        if n_subsamples and not 2 <= len(array) <= MAX_SUBSAMPLED:
            raise InputError(f"Subsampling takes from 2 to {MAX_SUBSAMPLED:,} rows.")
        counts = sample_relevance(array)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if n_null and counts.n_variables == 1:
        _warn(f"{name} has one column, which shuffling leaves as it is, so it gets no null.")
        n_null = 0
    threads = min(threads, max(1, _CELLS_AT_ONCE // array.size))
    done = 0

    def replicate(kind: str, draw: Draw, count: int, n_samples: int) -> Replicates:
        nonlocal done
        points = []
        streams = (seeds.stream(seed, kind, index) for index in range(count))
        for point in ordered_map(draw, streams, threads):
            points.append(point)
            done += 1
            if progress:
                progress(done, n_null + n_subsamples)
        means = np.mean(points, axis=0).tolist()
        spreads = np.std(points, axis=0, ddof=1).tolist() if count > 1 else [None, None]
        return Replicates(count, n_samples, *means, *spreads)

    null = subsample = None
    if n_null:
        null = replicate("shuffled columns", _shuffler(array), n_null, len(array))
    if n_subsamples:
        subsample = replicate("half", _halver(counts), n_subsamples, len(array) // 2)
    bound = max_relevance(counts.resolution, counts.n_samples)
    result = SampleAnalysis(
        **vars(counts), name=name, max_relevance=bound, null=null, subsample=subsample
    )
    if result.n_samples == 1 and result.n_variables > 1:
        _warn(f"{name} has one row, a singleton. If it is a vector of labels, make it a column.")
    elif result.n_singletons >= _SINGLETON_SHARE * result.n_samples:
        _warn(
            f"{name}: nearly every state is a singleton ({result.n_singletons:,} of "
            f"{result.n_samples:,} rows occur once), so H[s] and H[k] mostly reflect the sample's "
            "size. Use fewer columns, coarser values or more rows."
        )
    return result


def compare_samples(
    samples: Mapping[str, ArrayLike],
    *,
    n_null: int = 0,
    n_subsamples: int = 0,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> RelevanceCurve:
    """Run `analyse_sample` on each named sample: the layers of a network, say, or clusterings.

    An opened .npz and a data frame of labels are such mappings. No result depends on the others.
    """
    if not hasattr(samples, "keys") or not (names := list(samples.keys())):
        raise InputError("Give the samples as a mapping from names to arrays, with at least one.")
    results = []
    for name in names:
        results.append(
            analyse_sample(
                samples[name],
                name=str(name),
                n_null=n_null,
                n_subsamples=n_subsamples,
                seed=seed,
                threads=threads,
            )
        )
        if progress:
            progress(len(results), len(names))
    return as_curve(results)


def as_curve(results: list[SampleAnalysis]) -> RelevanceCurve:
    """Return the results as a curve, with a warning if they cannot be ranked fairly."""
    sizes = [result.n_samples for result in results]
    if min(sizes) != max(sizes):
        _warn(
            f"The samples have from {min(sizes):,} to {max(sizes):,} rows. H[s] and H[k] change "
            "with that number, so rank only samples of one size."
        )
    return RelevanceCurve(tuple(results))


def _shuffler(array: NDArray[Any]) -> Draw:
    ones = count_ones(array)

    def draw(rng: np.random.Generator) -> tuple[float, float]:
        copy = shuffle_columns(array, rng) if ones is None else shuffled_bits(ones, len(array), rng)
        result = sample_relevance(copy)
        return result.resolution, result.relevance

    return draw


def _halver(counts: SampleRelevance) -> Draw:
    """Draw how often each state is in a random half, which needs only k and m_k, not the rows."""
    repeated = counts.frequencies > 1
    sizes = np.repeat(counts.frequencies[repeated], counts.multiplicities[repeated])
    # A singleton that is drawn stays one, so they can share an urn.
    urns = np.append(sizes, counts.n_samples - sizes.sum())

    def draw(rng: np.random.Generator) -> tuple[float, float]:
        drawn = rng.multivariate_hypergeometric(urns, counts.n_samples // 2)
        multiplicities = np.bincount(drawn[:-1], minlength=2)
        multiplicities[1] += drawn[-1]
        frequencies = np.flatnonzero(multiplicities[1:]) + 1
        return frequency_entropies(frequencies, multiplicities[frequencies])

    return draw


def _warn(message: str) -> None:
    warnings.warn(message, OlmcoreWarning, stacklevel=3)
