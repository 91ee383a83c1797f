"""Small models, and their distributions by brute force, for the tests of the samplers."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import chisquare

from olmcore.rbm._parameters import RBMParameters


def random_model(n_hidden, n_visible, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return RBMParameters(
        rng.normal(0, scale, (n_hidden, n_visible)),
        rng.normal(size=n_hidden),
        rng.normal(size=n_visible),
    )


def two_wells(n_hidden, n_visible, coupling, tilt=1.0):
    """A ferromagnet, in which all units on is e^tilt times as likely as all off."""
    return RBMParameters(
        np.full((n_hidden, n_visible), coupling),
        np.full(n_hidden, tilt / n_hidden - coupling * n_visible / 2),
        np.full(n_visible, -coupling * n_hidden / 2),
    )


def hidden_distribution(model):
    """p(s) with unit i as bit i of the index, and ln Z."""
    states = np.arange(2**model.n_hidden)[:, None] >> np.arange(model.n_hidden) & 1
    fields = states @ model.weights + model.visible_bias
    log_weight = states @ model.hidden_bias + np.logaddexp(0, fields).sum(axis=1)
    log_z = logsumexp(log_weight)
    return np.exp(log_weight - log_z), log_z


def chi_square_p(states, probability):
    """Pearson's p-value, with the rarest states pooled until ten draws are expected of them."""
    counts = np.bincount(states @ (1 << np.arange(states.shape[1])), minlength=len(probability))
    order = np.argsort(probability)
    expected = len(states) * probability[order]
    pooled = max(np.searchsorted(expected, 10), np.searchsorted(expected.cumsum(), 10) + 1)
    starts = [0, *range(pooled, len(order))]
    return chisquare(np.add.reduceat(counts[order], starts), np.add.reduceat(expected, starts))[1]
