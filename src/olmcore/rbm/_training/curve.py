"""The scores of a learning curve."""

import math

import numpy as np

from olmcore._native.seeds import stream
from olmcore.rbm._exact.enumeration import enumeration_cost
from olmcore.rbm._exact.spectrum import log_partition
from olmcore.rbm._training.check import mean_log_weight
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.moments import row_moments
from olmcore.rbm._training.sample import Sample

MOMENTS = 20
# Terms of Z that take a fraction of a second.
_INSTANT_SUM = 2**31
_SCORED_ROWS = 5000


class Scorer:
    """Scores a machine on the same training and held-out rows at every moment."""

    def __init__(self, train: Sample, held_out: Sample, seed: int, threads: int) -> None:
        rng, n_sites = stream(seed, "scored rows"), train.layer.shape[0]
        self._train, self._held_out = train.thinned(_SCORED_ROWS, rng), held_out
        count = max(min(math.ceil(held_out.size), _SCORED_ROWS), n_sites)
        self._rows, self._threads = held_out.draw(count, rng), threads

    def __call__(self, matrix: Matrix) -> list[float]:
        """Return a row of a `LearningCurve`, without its epoch."""
        model, threads = self._train.layer.model(matrix), self._threads
        own, other = (mean_log_weight(model, x, threads) for x in (self._train, self._held_out))
        log_z = math.nan
        if enumeration_cost(model) <= _INSTANT_SUM:
            log_z = log_partition(model, threads=threads)
        return [own - log_z, other - log_z, own - other, self._pseudo_likelihood(matrix)]

    def _pseudo_likelihood(self, matrix: Matrix) -> float:
        """Try every value at one site of each row, taking the sites in turn."""
        layer, rows = self._train.layer, self._rows.copy()
        numbers = np.arange(len(rows))
        sites = numbers % layer.shape[0]
        own, logs = rows[numbers, sites], []
        for value in range(layer.n_letters or 2):
            rows[numbers, sites] = value
            found = row_moments(layer, matrix, layer.packed(rows), None, self._threads)[0]
            logs.append(np.where(value < layer.sizes[sites], found, -np.inf))
        chances = np.array(logs)[own, numbers] - np.logaddexp.reduce(logs)
        return float((np.bincount(sites, chances) / np.bincount(sites)).sum())
