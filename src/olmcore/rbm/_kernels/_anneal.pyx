"""Block Gibbs sweeps along a path of RBMs."""

from libc.stdint cimport int16_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_anneal.h" nogil:
    ctypedef struct anneal_layer:
        const int16_t *rows
        const float *bias
        size_t n_rows, strip, n_knots, stride, words, n_sites, n_letters
        uint64_t *states
        int16_t *sums
        uint64_t *summed

    enum: LIST_BYTES

    ctypedef struct anneal_job:
        anneal_layer visible, hidden
        float unit
        size_t n_chains, n_steps
        const double *times
        double *gains
        uint64_t *rng
        float *floats
        void *lists

    void olm_anneal(int path, anneal_job *job)


cdef anneal_layer as_layer(
    layer, uint64_t[:, ::1] states, int16_t[::1] sums, uint64_t[:, ::1] summed
):
    cdef const int16_t[:, :, ::1] rows = layer.rows
    cdef const float[:, ::1] bias = layer.bias
    # The sums start on a cache line, so that no vector straddles two.
    return anneal_layer(
        &rows[0, 0, 0], &bias[0, 0], rows.shape[1], rows.shape[2], bias.shape[0], bias.shape[1],
        states.shape[1], layer.n_sites, layer.n_letters,
        &states[0, 0], &sums[(-<size_t>&sums[0]) % 64 // 2], &summed[0, 0],
    )


def sweep(
    int path, visible, hidden, float unit, const double[::1] times, x, s, uint64_t[:, ::1] rng
):
    """At each of `times` but the last, draw x given s and then s given x, in place.

    `x` and `s` have a row of words for each chain. Returns each chain's log importance weight:
    the sum over the steps of what the log weight of (x, s) gains up to the next time.
    """
    cdef anneal_job job
    job.unit, job.n_chains, job.n_steps = unit, len(s), len(times) - 1
    strides = visible.bias.shape[1], hidden.bias.shape[1]
    sums = [np.zeros(job.n_chains * stride + 32, np.int16) for stride in strides]
    summed = np.zeros_like(s), np.zeros_like(x)
    job.visible = as_layer(visible, x, sums[0], summed[0])
    job.hidden = as_layer(hidden, s, sums[1], summed[1])

    result = np.zeros(job.n_chains)
    cdef double[::1] gains = result
    cdef float[::1] floats = np.empty(3 * max(strides) + 16, np.float32)
    cdef unsigned char[::1] lists = np.empty(len(s) * (max(strides) + 256) * LIST_BYTES, np.uint8)
    job.times, job.gains, job.rng = &times[0], &gains[0], &rng[0, 0]
    job.floats = &floats[(-<size_t>&floats[0]) % 64 // 4]
    job.lists = &lists[(-<size_t>&lists[0]) % 64]
    with nogil:
        olm_anneal(path, &job)
    return result
