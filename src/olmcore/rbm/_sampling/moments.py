"""How closely generated samples follow the means and the pair correlations of data."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import require_same_order, row_weights
from olmcore._numerics import Array
from olmcore._result import Result, Score
from olmcore.rbm._model.columns import as_visible
from olmcore.rbm._model.parameters import Model, RBMParameters, as_parameters
from olmcore.rbm._sampling.generation import GeneratedSamples

# Bits or letters whose pairs are compared: two million pairs.
_MAX_PAIRED = 2048
_ROWS_AT_ONCE = 2048


class MomentComparison(Result):
    """The means and connected correlations of samples, beside those of data.

    A frame has a row for each mean, and then one for each correlation.

    Attributes
    ----------
    data_means, sample_means : ndarray
        f_j(a), how often site j has letter a; or how often a binary unit is on.
    data_correlations, sample_correlations : ndarray
        f_jk(a, b) - f_j(a) f_k(b) for pairs of different sites, which is zero if they are
        independent.
    means_r, correlations_r : float
        Pearson's r between the samples' values and the data's, or NaN if either are all equal.
    n_paired : int
        The sites whose pairs were taken: all, or evenly spaced ones with 2,048 bits or letters.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, compare_moments
    >>> model = RBMParameters([[0, 0]], [0], [0, 0])
    >>> compare_moments(model, [[0, 1]], [[0, 0], [1, 1]]).data_correlations
    array([0.25])
    """

    data_means: Array
    sample_means: Array
    data_correlations: Array
    sample_correlations: Array
    means_r: Score
    correlations_r: Score
    n_paired: int

    def __repr__(self) -> str:
        return (
            f"MomentComparison(means_r={self.means_r:.3f}, "
            f"correlations_r={self.correlations_r:.3f})"
        )

    def _table(self) -> Any:
        sizes = len(self.data_means), len(self.data_correlations)
        return {
            "moment": np.repeat(["mean", "correlation"], sizes),
            "data": np.append(self.data_means, self.data_correlations),
            "samples": np.append(self.sample_means, self.sample_correlations),
        }


def compare_moments(
    model: Model,
    samples: GeneratedSamples | ArrayLike,
    data: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> MomentComparison:
    """Compare the means and the connected pair correlations of `samples` with those of `data`.

    Independent units can match the means, so it is the correlations that test a machine. Few
    samples lower r by their noise alone.

    Parameters
    ----------
    model : RBM or RBMParameters
        The machine, which says what the units are.
    samples : GeneratedSamples or array_like
        What `generate` returned, or any rows in the form of the data.
    data : array_like
        The rows to compare them with, such as those of training.
    sample_weight : array_like, optional
        A weight for each row of `data`, as in training.

    Returns
    -------
    MomentComparison
        Both sets of moments, and how well they agree.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, compare_moments, generate
    >>> model = RBMParameters([[4, 4, -4]], [-2], [-2, -2, 2])
    >>> found = compare_moments(model, generate(model, 2000), [[1, 1, 0], [0, 0, 1]])
    >>> round(found.correlations_r, 1)
    1.0
    """
    parameters = as_parameters(model)
    drawn = as_visible(model, samples.states if isinstance(samples, GeneratedSamples) else samples)
    rows = as_visible(model, data)
    require_same_order(data, sample_weight=sample_weight)
    weights = row_weights(sample_weight, len(rows))
    n_sites, per_site = parameters.n_visible, parameters.visible_bias[0].size
    paired = np.arange(count := min(n_sites, _MAX_PAIRED // per_site)) * n_sites // count
    data_means, data_pairs = _moments(parameters, rows, weights, paired)
    means, pairs = _moments(parameters, drawn, np.ones(len(drawn)), paired)
    return MomentComparison(
        data_means, means, data_pairs, pairs, _r(data_means, means), _r(data_pairs, pairs), count
    )


def _moments(
    parameters: RBMParameters, rows: NDArray[np.uint8], weights: Array, paired: NDArray[np.int64]
) -> tuple[Array, Array]:
    """Return the means of all sites, and the connected correlations of the `paired` ones."""
    rows, weights = np.asarray(rows), weights / weights.sum()
    letters = np.arange(parameters.n_letters) if parameters.is_potts else np.ones(1, int)
    sizes = [len(site) for site in parameters.alphabet or [letters] * parameters.n_visible]
    present = np.arange(len(letters)) < np.array(sizes)[:, None]
    means = np.array([np.bincount(site, weights, parameters.n_letters)[letters] for site in rows.T])

    place, index = np.nonzero(present[paired])
    sites, products = paired[place], np.zeros((len(place), len(place)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        offsets = (rows[part, sites] == letters[index]) - means[sites, index]
        offsets *= np.sqrt(weights[part, None])
        products += offsets.T @ offsets
    return means[present].astype(np.float64), products[sites[:, None] < sites]


def _r(first: Array, second: Array) -> float:
    # Sums of weights differ in their last bits, where the values should all be equal.
    if len(first) < 2 or min(np.ptp(first), np.ptp(second)) < 1e-12:
        return math.nan
    return float(np.corrcoef(first, second)[0, 1])
