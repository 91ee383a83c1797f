"""H[s] and H[k] of a spike train at many bin widths."""

from libc.stdint cimport int64_t, uint32_t

import numpy as np

include "guard.pxi"

cdef extern from "_bin_spikes.h" nogil:
    enum: SPIKE_WORD

    ctypedef struct spike_job:
        const double *ticks
        int64_t n_spikes, n_ticks
        const int64_t *n_bins
        size_t n_scales
        uint32_t *multiplicities
        double *resolution
        double *relevance

    void bin_spikes(int path, spike_job *job)


def binned_entropies(int path, ticks, int64_t n_ticks, const int64_t[::1] n_bins):
    """Return a row of H[s] and a row of H[k] in nats, with a column for each number of bins.

    There is at least one tick, they rise from 0 to below `n_ticks`, and 1 <= n_bins <= n_ticks.
    """
    cdef int64_t n_spikes = len(ticks)
    padded = np.zeros(n_spikes + SPIKE_WORD)
    padded[:n_spikes] = ticks
    entropies = np.empty((2, n_bins.shape[0]))
    cdef const double[::1] spikes = padded
    cdef double[:, ::1] rows = entropies
    cdef uint32_t[::1] multiplicities = np.zeros(n_spikes + 1, np.uint32)
    cdef spike_job job = spike_job(
        &spikes[0], n_spikes, n_ticks, &n_bins[0], n_bins.shape[0],
        &multiplicities[0], &rows[0, 0], &rows[1, 0],
    )
    with nogil:
        bin_spikes(path, &job)
    return entropies
