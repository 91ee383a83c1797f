"""The Gaussian machine's relevance: the differential entropy h[E] of its energy."""

import math

from olmcore._errors import require_integer
from olmcore.gaussian._machine import GaussianMachine


def exact_relevance(n_hidden: int) -> float:
    """Return the relevance of a Gaussian machine, which does not depend on its weights.

    h[E] = n/2 + ln Gamma(n/2) + (1 - n/2) psi(n/2) is the entropy of the gamma distribution of the
    relevance paper's Eq. 42, and tends to ln(pi e n) / 2. Its Eq. 43 misprints both.

    Parameters
    ----------
    n_hidden : int
        The number of hidden units, n.

    Returns
    -------
    float
        The differential entropy h[E], in nats.

    Examples
    --------
    >>> from olmcore.gaussian import exact_relevance
    >>> exact_relevance(2)
    1.0
    """
    from scipy.special import digamma

    half = require_integer("n_hidden", n_hidden, 1, 10**9) / 2
    return half + math.lgamma(half) + (1 - half) * float(digamma(half))


def sampled_relevance(machine: GaussianMachine, n_samples: int = 50_000, *, seed: int = 0) -> float:
    """Estimate a Gaussian machine's relevance from draws, as a check on `exact_relevance`.

    Ebrahimi's estimator reads the density from the spacings of the sorted energies, and assumes no
    shape for it.

    Parameters
    ----------
    machine : GaussianMachine
        The machine whose hidden states are drawn.
    n_samples : int
        The number of draws, at least 100.
    seed : int
        Fixes the random numbers, so that a call can be repeated.

    Returns
    -------
    float
        h[E] in nats, with an error of about 1 / sqrt(n_samples).

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.gaussian import GaussianMachine, sampled_relevance
    >>> round(sampled_relevance(GaussianMachine(0.5 * np.eye(2), [0, 0])), 1)
    1.0
    """
    from scipy.stats import differential_entropy

    n_samples = require_integer("n_samples", n_samples, 100)
    energies = machine.energy(machine.sample_hidden(n_samples, seed=seed))
    return float(differential_entropy(energies, method="ebrahimi"))
