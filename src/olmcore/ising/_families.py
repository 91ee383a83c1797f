"""Architectures whose spectrum is known at large n (section 3.3)."""

import math

import numpy as np

from olmcore._errors import require_integer
from olmcore.measures._spectrum import Spectrum


def ferromagnet_spectrum(n_spins: int) -> Spectrum:
    """Return the spectrum of J_ij = 1: E = (n - m^2) / 2 at magnetisation m (Eq. 19)."""
    n = require_integer("n_spins", n_spins, 2, 1000)
    down = range(n + 1)
    energy = (n - (n - 2 * np.array(down)) ** 2) / 2
    return Spectrum.from_counts(energy, [math.comb(n, k) for k in down])
