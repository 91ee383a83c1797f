"""Noisy copies of a few patterns, on which persistent chains collapse."""

from typing import NamedTuple

import numpy as np

from olmcore.rbm import generate

SHARES = np.array([0.4, 0.25, 0.2, 0.1, 0.05])


class Clusters(NamedTuple):
    """`truth` is the true log-likelihood of the test rows."""

    train: np.ndarray
    test: np.ndarray
    labels: np.ndarray
    patterns: np.ndarray
    truth: float


def letter_clusters(seed, sites=40, letters=8, rows=4000, shares=SHARES, redrawn=0.16):
    rng, size = np.random.default_rng(seed), (rows + 1000, sites)
    patterns = rng.integers(letters, size=(len(shares), sites))
    labels = rng.choice(len(shares), size[0], p=shares)
    table = np.where(rng.random(size) < redrawn, rng.integers(letters, size=size), patterns[labels])
    same, other = (table[rows:, None] == patterns).sum(axis=2), redrawn / letters
    logs = same * np.log(1 - redrawn + other) + (sites - same) * np.log(other) + np.log(shares)
    truth = np.logaddexp.reduce(logs, axis=1).mean()
    return Clusters(table[:rows], table[rows:], labels[:rows], patterns, truth)


def clusters(seed, bits=200, **options):
    return letter_clusters(seed, bits, 2, **options)


def shares_of(machine, data):
    made = generate(machine, 10_000, threads=1)
    assert made.converged
    nearest = (np.asarray(made.states)[:, None] == data.patterns).sum(axis=2).argmax(axis=1)
    return np.bincount(nearest, minlength=len(data.patterns)) / len(nearest)
