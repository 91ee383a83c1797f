"""Sweeps of replica exchange. _exchange.h describes the arrays."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_exchange.h" nogil:
    enum:
        EXCHANGE_GROUP, EXCHANGE_TILE, EXCHANGE_MAX_REPLICAS, EXCHANGE_MAX_LAWS, EXCHANGE_MAX_SPINS

    ctypedef struct exchange_job:
        int n_groups, n_replicas, n_sweeps
        const int32_t *starts
        const int32_t *neighbours
        const float *couplings
        const uint32_t *masks
        const float *inner
        const float *fields
        const float *ladder
        int32_t *replica_at
        float *spins
        float *energies
        uint64_t *random
        float *means
        int n_laws, n_steps, period, wait
        const int32_t *laws_at
        const float *biases
        const float *log_scales
        float *scratch
        float *jumps

    void olm_exchange(int path, exchange_job *job)

GROUP, TILE = EXCHANGE_GROUP, EXCHANGE_TILE
MAX_REPLICAS, MAX_LAWS, MAX_SPINS = EXCHANGE_MAX_REPLICAS, EXCHANGE_MAX_LAWS, EXCHANGE_MAX_SPINS


def sweep(
    int path,
    links,
    const float[::1] ladder,
    int32_t[:, ::1] replica_at,
    float[:, :, ::1] spins,
    uint64_t[:, ::1] random,
    int n_sweeps,
    float[:, ::1] means=None,
    jumps=None,
    int wait=0,
):
    """Advance every replica of some runs, which `replica_at`, `spins` and the energies list first.

    Return the energy at each rung after each sweep, the counts of jumps, and the `wait` that is left.
    """
    cdef const int32_t[::1] starts = links.starts, neighbours = links.neighbours
    cdef const float[:, ::1] couplings = links.couplings, inner = links.inner
    cdef const float[::1] fields = links.fields
    cdef const uint32_t[:, :, ::1] masks = links.masks
    cdef const int32_t[::1] laws_at
    cdef const float[:, :, ::1] biases
    cdef const float[:, ::1] log_scales
    cdef float[::1] scratch
    counts = np.zeros((2, ladder.shape[0]), np.float32)
    found = np.empty((spins.shape[0], n_sweeps, ladder.shape[0]), np.float32)
    cdef float[:, :, ::1] energies = found
    cdef float[:, ::1] counted = counts
    cdef Py_ssize_t k
    cdef exchange_job job = exchange_job(
        inner.shape[0] // EXCHANGE_GROUP, ladder.shape[0], n_sweeps,
        &starts[0], &neighbours[0], &couplings[0, 0], NULL, &inner[0, 0], &fields[0],
        &ladder[0], NULL, NULL, NULL, &random[0, 0],
        NULL, 0, 0, 0, wait, NULL, NULL, NULL, NULL, &counted[0, 0],
    )
    if masks is not None:
        job.masks = &masks[0, 0, 0]
    if means is not None:
        job.means = &means[0, 0]
    if jumps is not None:
        laws_at, biases, log_scales, job.n_steps, job.period = jumps
        scratch = np.empty(2 * spins.shape[1] * spins.shape[2], np.float32)
        job.n_laws, job.biases, job.log_scales = biases.shape[0], &biases[0, 0, 0], &log_scales[0, 0]
        job.laws_at, job.scratch = &laws_at[0], &scratch[0]
    with nogil:
        for k in range(spins.shape[0]):
            job.replica_at, job.spins, job.energies = &replica_at[k, 0], &spins[k, 0, 0], &energies[k, 0, 0]
            olm_exchange(path, &job)
    return found, counts, job.wait
