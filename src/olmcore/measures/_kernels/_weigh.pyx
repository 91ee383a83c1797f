"""Boltzmann averages over energy levels."""

import numpy as np

include "guard.pxi"

cdef extern from "_weigh.h" nogil:
    enum: LEVEL_PADDING

    ctypedef struct weigh_job:
        size_t n_levels, n_couplings
        const double *excess
        const double *log_degeneracy
        const double *couplings
        double delta
        double *weights
        double *averages

    void olm_weigh(int path, weigh_job *job)


def weigh(int path, excess, log_degeneracy, const double[::1] couplings, double delta=0):
    """Return rows of H[s], H[E], and the mean and variance of `excess`, with a column for each J.

    There is at least one level and one coupling.
    """
    cdef size_t size = len(excess)
    cdef size_t n_levels = (size + LEVEL_PADDING - 1) // LEVEL_PADDING * LEVEL_PADDING
    padded = np.empty((3, n_levels))
    padded[0, :size], padded[0, size:] = excess, 0
    padded[1, :size], padded[1, size:] = log_degeneracy, -1e300
    averages = np.empty((4, couplings.shape[0]))
    cdef double[:, ::1] levels = padded, rows = averages
    cdef weigh_job job = weigh_job(
        n_levels, couplings.shape[0], &levels[0, 0], &levels[1, 0], &couplings[0], delta,
        &levels[2, 0], &rows[0, 0],
    )
    with nogil:
        olm_weigh(path, &job)
    return averages
