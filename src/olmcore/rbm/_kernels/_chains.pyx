"""Block Gibbs sweeps of tempered RBM chains."""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_chains.h" nogil:
    ctypedef struct chain_layer:
        const float *table
        const int16_t *rounded
        int coarseness
        const float *reference
        const float *slope
        size_t n_groups, n_patterns, stride, n_units, n_letters

    ctypedef struct chain_job:
        chain_layer visible, hidden
        size_t n_chains, n_rungs, n_sweeps
        uint64_t first_sweep, record_every
        int weighed
        const double *betas
        uint8_t *states
        uint8_t *headings
        int64_t *round_trips
        double *rejections
        uint64_t *rng
        uint8_t *records
        double *record_slopes
        double *slopes
        uint8_t *visible_bits
        uint8_t *hidden_bits
        uint8_t *maybe
        float *fields
        uint32_t *doubts

    void olm_sweep_chains(int path, chain_job *job)


cdef chain_layer as_layer(layer):
    cdef const float[:, :, ::1] table = layer.table
    cdef const float[::1] reference = layer.reference, slope = layer.slope
    cdef const int16_t[:, :, ::1] rounded = layer.rounded
    cdef const int16_t *first_rounded = NULL
    if layer.rounded is not None:
        first_rounded = &rounded[0, 0, 0]
    return chain_layer(
        &table[0, 0, 0], first_rounded, layer.coarseness, &reference[0], &slope[0],
        table.shape[0], table.shape[1], table.shape[2], layer.n_units, layer.n_letters,
    )


def sweep(
    int path,
    visible,
    hidden,
    const double[:, ::1] betas,
    uint64_t first_sweep,
    uint64_t record_every,
    bint weighed,
    uint8_t[:, :, ::1] states,
    uint8_t[:, ::1] headings,
    int64_t[::1] round_trips,
    double[:, ::1] rejections,
    uint64_t[:, ::1] rng,
):
    """For each row of `betas`, draw x given s, draw s given x, and offer swaps, all in place.

    Returns the top rung's packed s and its U after each sweep whose number, counted on from
    `first_sweep`, is a multiple of `record_every`. Plain Gibbs chains find U only if `weighed`.
    """
    cdef chain_job job
    job.visible, job.hidden = as_layer(visible), as_layer(hidden)
    job.n_chains, job.n_rungs, job.n_sweeps = states.shape[0], states.shape[1], betas.shape[0]
    job.first_sweep, job.record_every = first_sweep, record_every
    job.weighed = weighed or job.n_rungs > 1

    n_records = (first_sweep + job.n_sweeps) // record_every - first_sweep // record_every
    recorded_states = np.empty((n_records, job.n_chains, states.shape[2]), np.uint8)
    recorded_slopes = np.empty((n_records, job.n_chains))
    cdef uint8_t[:, :, ::1] records = recorded_states
    cdef double[:, ::1] record_slopes = recorded_slopes
    cdef double[::1] slopes = np.zeros(job.n_chains * job.n_rungs)
    n_units = (job.n_chains + 1) * max(job.visible.stride, job.hidden.stride)
    cdef uint8_t[:, ::1] bits = np.zeros((3, n_units // 8 + 8), np.uint8)
    cdef float[::1] fields = np.empty(n_units + 16, np.float32)
    cdef uint32_t[::1] doubts = np.empty(n_units, np.uint32)

    job.betas, job.rng = &betas[0, 0], &rng[0, 0]
    job.states, job.headings = &states[0, 0, 0], &headings[0, 0]
    job.round_trips, job.rejections = &round_trips[0], &rejections[0, 0]
    job.records, job.record_slopes = &records[0, 0, 0], &record_slopes[0, 0]
    job.slopes, job.doubts = &slopes[0], &doubts[0]
    job.visible_bits, job.hidden_bits, job.maybe = &bits[0, 0], &bits[1, 0], &bits[2, 0]
    # Start on a cache line, so that no vector straddles two.
    job.fields = &fields[(-<size_t>&fields[0]) % 64 // 4]
    with nogil:
        olm_sweep_chains(path, &job)
    return recorded_states, recorded_slopes
