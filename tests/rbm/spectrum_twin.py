"""The exact spectrum by its definition, in extended precision, and models to try it on."""

import numpy as np

from olmcore.rbm._model.parameters import RBMParameters


def random_model(n_hidden, n_visible, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    shapes = (n_hidden, n_visible), n_hidden, n_visible
    return RBMParameters(*(scale * rng.normal(size=shape) for shape in shapes))


def all_states(n):
    return (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(np.uint8)


def state_numbers(states):
    return states.astype(np.int64) @ (1 << np.arange(states.shape[1]))


def clamped_states(model, data):
    """The most probable hidden state of each row. A unit with no field is off."""
    return data @ model.weights.T + model.hidden_bias > 0


def log_z_and_energies(model):
    states = all_states(model.n_hidden)
    softplus = np.logaddexp(0, states @ model.weights + model.visible_bias)
    log_weights = states @ model.hidden_bias + softplus.sum(axis=1, dtype=np.longdouble)
    log_z = log_weights.max() + np.log(np.exp(log_weights - log_weights.max()).sum())
    return float(log_z), (log_z - log_weights).astype(float)


def entropy(probabilities):
    positive = probabilities[probabilities > 0]
    return -(positive * np.log(positive)).sum()


def bins(energies, delta):
    """Return the centres of the occupied bins, and the bin of each state."""
    multiples, place = np.unique(np.floor(energies / delta + 0.5), return_inverse=True)
    return multiples * delta, place
