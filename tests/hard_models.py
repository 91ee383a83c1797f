"""Large RBMs with several modes, whose ln Z, H[s] and H[E] can still be summed exactly.

Hidden units come in groups of equal ones, so a sum over states is one over the groups' counts.
Random swaps of 0 and 1 then hide that structure. Each family draws its model from a seed.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, gammaln, logsumexp, softmax

from olmcore.rbm import RBMParameters


class Solved:
    """`sizes[a]` copies of the hidden unit with the weights `weights[a]`, binary or Potts."""

    def __init__(self, sizes, weights, hidden_bias, visible_bias, rng):
        sizes, self.rng = np.array(sizes), rng
        self.counts = k = np.indices(sizes + 1).reshape(len(sizes), -1).T
        self.ways = (gammaln(sizes + 1) - gammaln(k + 1) - gammaln(sizes - k + 1)).sum(axis=1)
        self.group = np.repeat(np.arange(len(sizes)), sizes)
        self.weights, self.bias, self.visible_bias = weights, np.array(hidden_bias), visible_bias
        self.fields = np.tensordot(k, weights, 1) + visible_bias
        sums = logsumexp(self.fields, 2) if weights.ndim == 3 else np.logaddexp(0, self.fields)
        self.free = sums.sum(axis=1)
        self.swapped = rng.random(len(self.group)) < 0.5
        self.inverted = (rng.random(len(visible_bias)) < 0.5) & (weights.ndim == 2)

    def log_weights(self):
        return self.counts @ self.bias + self.free

    def probability(self):
        return softmax(self.ways + self.log_weights())

    def balance(self, group, share):
        """Set one group's bias so that it is mostly on with this probability."""
        on = self.counts[:, group] > 0.75 * self.counts[:, group].max()

        def miss(bias):
            self.bias[group] = bias
            return self.probability()[on].sum() - share

        miss(brentq(miss, self.bias[group] - 500, self.bias[group] + 500))
        return self

    def model(self):
        """Return the machine, and its exact values."""
        log_z = logsumexp(self.ways + self.log_weights())
        energy, p = log_z - self.log_weights(), self.probability()
        w, b = self.weights[self.group], self.bias[self.group]
        s, x = self.swapped, self.inverted
        log_z, c = log_z - b[s].sum(), self.visible_bias + w[s].sum(axis=0)
        w[s], b[s] = -w[s], -b[s]
        if x.any():
            log_z, b = log_z - c[x].sum(), b + w[:, x].sum(axis=1)
            w[:, x], c[x] = -w[:, x], -c[x]
        relevance = entr(np.bincount(np.rint(energy / 0.5).astype(int), p)).sum()
        exact = {"log_z": log_z, "resolution": p @ energy, "relevance": relevance}
        return RBMParameters(w, b, c), exact

    def counts_of(self, hidden):
        return (hidden ^ self.swapped) @ (self.group[:, None] == np.arange(len(self.bias))).astype(
            int
        )

    def data(self, n_rows, only=True):
        """Exact visible draws, from the counts that `only` marks."""
        p = self.probability() * only
        fields = self.fields[self.rng.choice(len(p), n_rows, p=p / p.sum())]
        if fields.ndim == 3:
            return (fields + self.rng.gumbel(size=fields.shape)).argmax(axis=2)
        return (self.rng.logistic(size=fields.shape) < fields) ^ self.inverted


def ferromagnet(rng):
    """Two wide modes, of any weights."""
    n, m = rng.integers(50, 130, 2)
    w = np.full((1, m), rng.uniform(6, 12) / np.sqrt(n * m))
    return Solved([n], w, [-w.sum() / 2], -n * w[0] / 2, rng).balance(0, rng.uniform(0.02, 0.9))


def switched(rng):
    """The hidden units are coins, unless a few visible units turn on together and align them."""
    n, k, strength = rng.integers(40, 200), rng.integers(4, 14), rng.uniform(3, 8)
    w, c = np.full((1, 80), 0.01), np.full(80, -0.005 * n)
    w[0, :k] = strength / k
    c[:k] = -(n * np.logaddexp(0, strength) - n * np.log(2)) / k
    return Solved([n], w, [-0.005 * (80 - k)], c, rng).balance(0, rng.uniform(0.05, 0.95))


def clusters(rng, n_letters=None):
    """A background, and three patterns that each turn on their own group and exclude the others."""
    n_visible = rng.integers(40, 90)
    shape = (4, n_visible) if n_letters is None else (4, n_visible, n_letters)
    if n_letters is None:
        patterns = rng.choice([-1.0, 1.0], shape)
    else:
        patterns = 1.5 * (
            rng.integers(n_letters, size=shape[:2])[..., None] == np.arange(n_letters)
        )
    patterns *= rng.uniform(1.5, 3.5, (4,) + (1,) * (len(shape) - 1))
    patterns[0] *= 0.1
    return _with_shares(rng, [12, 12, 12], patterns, rng.dirichlet([1.5] * 4))


def letters(rng):
    """The same with Potts units."""
    return clusters(rng, n_letters=rng.integers(3, 8))


def trap(rng):
    """Loose units, and a few strong ones that together freeze the visible layer on one pattern."""
    m = rng.integers(80, 160)
    pattern, loose = rng.choice([-1.0, 1.0], m), rng.normal(0, 0.03, (1, m))
    w = np.vstack([pattern * rng.uniform(1, 2), loose])
    made = Solved([5, 60], w, [-w[0].clip(0).sum() / 2, 0.0], -30 * loose[0], rng)
    return made.balance(0, rng.uniform(0.01, 0.95))


def blocks(rng):
    """Three independent ferromagnets, whose eight modes all count."""
    m = rng.integers(15, 30)
    w = np.kron(np.eye(3), np.ones(m)) * rng.uniform(7, 11, (3, 1)) / np.sqrt(14 * m)
    bias = -w.sum(axis=1) / 2 + rng.normal(0, 0.08, 3)
    return Solved([14] * 3, w, bias, -7 * w.sum(axis=0), rng)


def _with_shares(rng, sizes, patterns, shares):
    weights = patterns[1:] / np.reshape(sizes, (-1,) + (1,) * (patterns.ndim - 1))
    made = Solved(sizes, weights, np.zeros(len(sizes)), patterns[0], rng)
    corners = [np.flatnonzero((made.counts == row).all(axis=1))[0] for row in np.diag(sizes)]
    made.bias = (np.log(shares[1:] / shares[0]) - made.free[corners] + made.free[0]) / sizes
    return made


FAMILIES = ferromagnet, switched, clusters, letters, trap, blocks
