"""Rows whose hidden feature is known: the digits, and noisy copies of patterns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._native.seeds import stream
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._tables.idx import read_idx

_DEPTH, _BITS = 5, 64
# The chance that a bit flips along a branch of the tree, and in a row.
_MUTATION, _NOISE = 0.12, 0.15


class Labelled(NamedTuple):
    """Rows of bits, and the value of each one's hidden feature."""

    bits: NDArray[np.uint8]
    labels: NDArray[np.intp]

    def take(self, chosen: slice | NDArray[np.intp]) -> "Labelled":
        """Return some of the rows."""
        return Labelled(self.bits[chosen], self.labels[chosen])


def read_digits(job: Job) -> Labelled:
    """Return the reduced MNIST, from the job's `images` and `labels`."""
    bits = reduce_images(read_idx(job.input("images")), job.params["threshold"])
    return Labelled(bits, read_idx(job.input("labels")).astype(np.intp))


def noisy_patterns(kind: str, count: int, seed: int) -> Labelled:
    """Return noisy copies of 32 patterns.

    "flat" ones are unrelated and equally frequent. Those of a "tree" are the leaves of a binary
    tree, along which bits mutate, and their frequencies fall as 1/rank.
    """
    rng, shares = stream(seed, kind), np.ones(2**_DEPTH)
    patterns = rng.random((1 if kind == "tree" else len(shares), _BITS)) < 0.5
    while len(patterns) < len(shares):
        patterns = patterns.repeat(2, axis=0) ^ (rng.random((2 * len(patterns), _BITS)) < _MUTATION)
    if kind == "tree":
        shares /= 1 + rng.permutation(len(shares))
    labels = rng.choice(len(shares), count, p=shares / shares.sum())
    bits = patterns[labels] ^ (rng.random((count, _BITS)) < _NOISE)
    return Labelled(bits.astype(np.uint8), labels)
