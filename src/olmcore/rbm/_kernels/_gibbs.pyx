"""Block Gibbs sweeps along a list of RBMs."""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_gibbs.h" nogil:
    enum: TABLE_BYTES, LIST_BYTES

    ctypedef struct gibbs_layer:
        const int16_t *rows
        size_t first, width, n_sites, n_letters
        int16_t *sums
        uint32_t *summed

    ctypedef struct gibbs_job:
        gibbs_layer visible, hidden
        size_t n_rungs, n_planes, n_chains, n_steps
        const double *scales
        const int64_t *live
        const float *biases
        const double *times
        int from_visible
        uint32_t *states
        double *gains
        uint64_t *streams
        float *floats
        void *lists

    void olm_gibbs(int path, gibbs_job *job)


cdef void *scratch(list owner, size_t size, make) except NULL:
    """Memory that starts on a cache line, so that no vector straddles two."""
    cdef uint8_t[::1] memory = make(size + 64, np.uint8)
    owner.append(memory)
    return &memory[(-<size_t>&memory[0]) % 64]


cdef gibbs_layer as_layer(layer, const int16_t[:, :, :, ::1] rows, size_t n_chains, list owner):
    cdef size_t width = layer.width, n_sums = rows.shape[0] * n_chains
    return gibbs_layer(
        &rows[0, 0, 0, 0], layer.first, width, layer.n_sites, layer.n_letters,
        <int16_t *>scratch(owner, 2 * n_sums * width, np.zeros),
        <uint32_t *>scratch(owner, n_sums * rows.shape[2] // 8, np.zeros),
    )


def sweep(
    int path,
    rungs,
    const double[::1] times,
    bint from_visible,
    uint32_t[:, ::1] states,
    uint64_t[:, :, ::1] streams,
):
    """At each of `times` but the last, draw x given s and then s given x, in place.

    Returns each chain's log importance weight: the sum over the steps of what the log weight of
    (x, s) gains up to the next time.
    """
    cdef gibbs_job job
    cdef const double[:, ::1] scales = rungs.scales
    cdef const int64_t[::1] live = rungs.live
    cdef const float[:, ::1] biases = rungs.biases
    job.n_rungs, job.n_planes = scales.shape[0], scales.shape[1]
    job.n_chains, job.n_steps, job.from_visible = len(states), len(times) - 1, from_visible
    owner = []
    job.visible = as_layer(rungs.layers.visible, rungs.down, job.n_chains, owner)
    job.hidden = as_layer(rungs.layers.hidden, rungs.up, job.n_chains, owner)
    widest = max(job.visible.width, job.hidden.width)
    job.floats = <float *>scratch(owner, 5 * 4 * widest, np.empty)
    job.lists = scratch(owner, TABLE_BYTES + job.n_chains * (widest + 256) * LIST_BYTES, np.empty)

    result = np.zeros(job.n_chains)
    cdef double[::1] gains = result
    job.scales, job.live, job.biases, job.times = &scales[0, 0], &live[0], &biases[0, 0], &times[0]
    job.states, job.gains, job.streams = &states[0, 0], &gains[0], &streams[0, 0, 0]
    with nogil:
        olm_gibbs(path, &job)
    return result
