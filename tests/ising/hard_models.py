"""Seeded Ising models with modes that no ladder of couplings leads to, and their exact spectra."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import gammaln

from olmcore.ising import IsingModel, exact_spectrum
from olmcore.measures import Spectrum


def disguise(couplings, fields, rng):
    order, signs = rng.permutation(len(fields)), rng.choice([-1, 1], len(fields))
    return IsingModel(
        (couplings * np.outer(signs, signs))[np.ix_(order, order)], (fields * signs)[order]
    )


def teams(sizes, couplings, fields, rng):
    """Spins of a team are alike, so the energy depends only on how many of each are up."""
    sizes, couplings, fields = np.array(sizes), np.array(couplings), np.array(fields)
    up = np.indices(sizes + 1).reshape(len(sizes), -1).T
    totals = 2 * up - sizes
    energy = (
        sizes @ couplings.diagonal() - np.einsum("ka,ab,kb->k", totals, couplings, totals)
    ) / 2
    levels, which = np.unique(energy - totals @ fields, return_inverse=True)
    log_degeneracy = np.full(len(levels), -np.inf)
    np.logaddexp.at(
        log_degeneracy,
        which,
        (gammaln(sizes + 1) - gammaln(up + 1) - gammaln(sizes - up + 1)).sum(axis=1),
    )
    team = np.repeat(np.arange(len(sizes)), sizes)
    links = couplings[np.ix_(team, team)] * (1 - np.eye(len(team)))
    return disguise(links, fields[team], rng), Spectrum(levels, log_degeneracy)


def switched(inner, pull, share, rng):
    """One spin turns the field on all others from 0 to 2 `pull`, and a field holds it off."""
    n = len(inner)
    couplings = block_diag(0, inner)
    couplings[0, 1:] = couplings[1:, 0] = pull
    model = disguise(couplings, np.append(-round(share * pull * n), np.full(n, pull)), rng)
    return model, exact_spectrum(model, threads=1)


def committee(rng):
    """Several spins must turn together to order the rest."""
    k, n = rng.integers(3, 9), rng.integers(40, 60)
    return teams([k, n], [[1, 1], [1, 0]], [-round(rng.uniform(0.55, 0.7) * n), k - 1], rng)


def two_switches(rng):
    """Two transitions of first order, one after the other."""
    a, b = rng.integers(22, 30, 2)
    couplings = np.kron([[0, 1], [1, 0]], np.diag([3, 2]))
    return teams([1, 1, a, b], couplings, [-round(1.7 * a), -round(1.4 * b), 3, 2], rng)


def rivals(rng):
    """Three teams of unequal size, of which only one can be up. All down is the wide mode."""
    sizes = rng.integers(14, 19) + np.arange(3)
    couplings = 2 * np.eye(3) - 1
    return teams(sizes, couplings, -np.full(3, round(0.9 * sizes[1])), rng)


def chain(rng):
    """The wide mode is a chain, whose spins are far from independent."""
    n = rng.integers(44, 60)
    return switched(np.eye(n, k=1) + np.eye(n, k=-1), 2, rng.uniform(0.7, 0.8), rng)


def glasses(rng):
    """The wide mode is a set of small glasses, so descents end in thousands of states."""
    blocks = [np.triu(rng.choice([-1, 1], (5, 5)), 1) for _ in range(10)]
    return switched(block_diag(*(each + each.T for each in blocks)), 4, rng.uniform(0.4, 0.5), rng)


def mirrored(rng):
    """No fields, so the switch is a pair of spins, and every mode has a mirror image."""
    n = rng.integers(44, 60)
    against = -round(rng.uniform(1.1, 1.4) * n)
    return teams([1, 1, n], [[0, against, 2], [against, 0, 2], [2, 2, 0]], [0, 0, 0], rng)


FAMILIES = [committee, two_switches, rivals, chain, glasses, mirrored]
