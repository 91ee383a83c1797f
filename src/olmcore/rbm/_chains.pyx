"""Block Gibbs sweeps of tempered RBM chains."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_chains.h" nogil:
    ctypedef struct chain_layer:
        const float *table
        const float *reference
        const float *slope
        size_t n_groups, n_patterns, stride, n_units

    ctypedef struct chain_job:
        chain_layer visible, hidden
        size_t n_chains, n_rungs, n_sweeps
        uint64_t first_sweep, record_every
        const double *betas
        uint8_t *states
        uint8_t *headings
        int64_t *round_trips
        double *rejections
        uint64_t *rng
        uint8_t *records
        double *record_slopes
        uint8_t *visible_states
        double *slopes
        float *fields

    void olm_sweep_chains(int path, chain_job *job)


cdef chain_layer as_layer(layer):
    cdef const float[:, :, ::1] table = layer.table
    cdef const float[::1] reference = layer.reference, slope = layer.slope
    return chain_layer(
        &table[0, 0, 0], &reference[0], &slope[0],
        table.shape[0], table.shape[1], table.shape[2], layer.n_units,
    )


def sweep(
    int path,
    visible,
    hidden,
    const double[:, ::1] betas,
    uint64_t first_sweep,
    uint64_t record_every,
    uint8_t[:, :, ::1] states,
    uint8_t[:, ::1] headings,
    int64_t[::1] round_trips,
    double[:, ::1] rejections,
    uint64_t[:, ::1] rng,
):
    """For each row of `betas`, draw x given s, draw s given x, and offer swaps, all in place.

    Returns the top rung's packed s and its U after each sweep whose number, counted on from
    `first_sweep`, is a multiple of `record_every`.
    """
    cdef chain_job job
    job.visible, job.hidden = as_layer(visible), as_layer(hidden)
    job.n_chains, job.n_rungs, job.n_sweeps = states.shape[0], states.shape[1], betas.shape[0]
    job.first_sweep, job.record_every = first_sweep, record_every

    n_records = (first_sweep + job.n_sweeps) // record_every - first_sweep // record_every
    n_replicas = job.n_chains * job.n_rungs
    recorded_states = np.empty((n_records, job.n_chains, states.shape[2]), np.uint8)
    recorded_slopes = np.empty((n_records, job.n_chains))
    cdef uint8_t[:, :, ::1] records = recorded_states
    cdef double[:, ::1] record_slopes = recorded_slopes
    cdef uint8_t[::1] visible_states = np.empty(n_replicas * job.visible.stride // 8, np.uint8)
    cdef double[::1] slopes = np.empty(n_replicas)
    cdef float[::1] fields = np.empty(max(job.visible.stride, job.hidden.stride) + 16, np.float32)

    job.betas, job.rng = &betas[0, 0], &rng[0, 0]
    job.states, job.headings = &states[0, 0, 0], &headings[0, 0]
    job.round_trips, job.rejections = &round_trips[0], &rejections[0, 0]
    job.records, job.record_slopes = &records[0, 0, 0], &record_slopes[0, 0]
    job.visible_states, job.slopes = &visible_states[0], &slopes[0]
    # Start on a cache line, so that no vector straddles two.
    job.fields = &fields[(-<size_t>&fields[0]) % 64 // 4]
    with nogil:
        olm_sweep_chains(path, &job)
    return recorded_states, recorded_slopes
