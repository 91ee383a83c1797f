"""Small models, and their distributions by brute force, for the tests of the samplers."""

import numpy as np
from scipy.linalg import block_diag
from scipy.signal import fftconvolve
from scipy.special import entr, logsumexp
from scipy.stats import chisquare

from olmcore.rbm._exact.spectrum import exact_spectrum
from olmcore.rbm._model.parameters import RBMParameters


def random_model(n_hidden, n_visible, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return RBMParameters(
        rng.normal(0, scale, (n_hidden, n_visible)),
        rng.normal(size=n_hidden),
        rng.normal(size=n_visible),
    )


def potts_model(n_hidden, n_sites, n_letters, seed=1):
    rng = np.random.default_rng(seed)
    shape = (n_hidden, n_sites, n_letters)
    return RBMParameters(
        rng.normal(0, 0.5, shape), rng.normal(size=n_hidden), rng.normal(size=shape[1:])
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
    fields = np.tensordot(states, model.weights, 1) + model.visible_bias
    sums = logsumexp(fields, axis=2) if model.is_potts else np.logaddexp(0, fields)
    log_weight = states @ model.hidden_bias + sums.sum(axis=1)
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


def shuffled_product(blocks, delta, seed=0):
    """Independent machines as one, with its ln Z, H[s] and H_delta[E]: sums, and a convolution."""
    rng = np.random.default_rng(seed)
    weights = block_diag(*(block.weights for block in blocks))
    rows, columns = (rng.permutation(size) for size in weights.shape)
    model = RBMParameters(
        weights[rows][:, columns],
        np.concatenate([block.hidden_bias for block in blocks])[rows],
        np.concatenate([block.visible_bias for block in blocks])[columns],
    )
    spectra = {id(block): exact_spectrum(block, delta / 51) for block in blocks}
    fine = np.ones(1)
    for block in blocks:
        (bins,) = spectra[id(block)].binned
        places = np.rint(bins.energy / bins.delta).astype(int)
        fine = fftconvolve(fine, np.bincount(places, bins.probability)).clip(min=0)
    relevance = entr(np.bincount((np.arange(len(fine)) + 25) // 51, fine)).sum()
    log_z, resolution = (
        sum(getattr(spectra[id(block)], name) for block in blocks)
        for name in ("log_z", "resolution")
    )
    return model, {"log_z": log_z, "resolution": resolution, "relevance": relevance}
