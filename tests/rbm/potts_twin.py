"""Potts machines by their definition, and models to try it on."""

import itertools

import numpy as np
from rbm.spectrum_twin import all_states
from scipy.special import logsumexp

from olmcore.rbm._model.parameters import RBMParameters


def random_potts(n_hidden, n_sites, n_letters, scale=1.0, seed=0, alphabet=None):
    rng = np.random.default_rng(seed)
    shapes = (n_hidden, n_sites, n_letters), n_hidden, (n_sites, n_letters)
    return RBMParameters(*(scale * rng.normal(size=shape) for shape in shapes), alphabet)


def hidden_log_weights(model):
    states = all_states(model.n_hidden)
    fields = np.tensordot(states, model.weights, 1) + model.visible_bias
    return states @ model.hidden_bias + logsumexp(fields, axis=2).sum(axis=1)


def all_sequences(model):
    return np.array(list(itertools.product(range(model.n_letters), repeat=model.n_visible)))


def joint(model):
    """p(s, x), as hidden states x `all_sequences`."""
    states, one_hot = all_states(model.n_hidden), np.eye(model.n_letters)[all_sequences(model)]
    log_weights = np.einsum("si,ija,xja->sx", states, model.weights, one_hot)
    log_weights += (states @ model.hidden_bias)[:, None]
    log_weights += np.einsum("ja,xja->x", model.visible_bias, one_hot)
    return np.exp(log_weights - logsumexp(log_weights))


def sequence_numbers(model, codes):
    return np.ravel_multi_index(np.asarray(codes).T, (model.n_letters,) * model.n_visible)
