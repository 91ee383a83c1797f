"""Sweeps of replica exchange. _exchange.h describes the arrays."""

from libc.stdint cimport int32_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_exchange.h" nogil:
    enum:
        EXCHANGE_GROUP, EXCHANGE_TILE, EXCHANGE_MAX_REPLICAS

    ctypedef struct exchange_job:
        int n_groups, n_replicas, n_sweeps
        const int32_t *starts
        const int32_t *neighbours
        const float *couplings
        const float *inner
        const float *fields
        const float *ladder
        int32_t *replica_at
        float *spins
        float *energies
        uint64_t *random

    void olm_exchange(int path, exchange_job *job)

GROUP, TILE, MAX_REPLICAS = EXCHANGE_GROUP, EXCHANGE_TILE, EXCHANGE_MAX_REPLICAS


def sweep(
    int path,
    links,
    const float[::1] ladder,
    int32_t[::1] replica_at,
    float[:, ::1] spins,
    uint64_t[:, ::1] random,
    int n_sweeps,
):
    """Advance every replica, and return the energy at each rung after each sweep."""
    cdef const int32_t[::1] starts = links.starts, neighbours = links.neighbours
    cdef const float[:, ::1] couplings = links.couplings, inner = links.inner
    cdef const float[::1] fields = links.fields
    found = np.empty((n_sweeps, ladder.shape[0]), np.float32)
    cdef float[:, ::1] energies = found
    cdef exchange_job job = exchange_job(
        inner.shape[0] // EXCHANGE_GROUP, ladder.shape[0], n_sweeps,
        &starts[0], &neighbours[0], &couplings[0, 0], &inner[0, 0], &fields[0],
        &ladder[0], &replica_at[0], &spins[0, 0], &energies[0, 0], &random[0, 0],
    )
    with nogil:
        olm_exchange(path, &job)
    return found
