"""Kernels for Potts units. The layouts of their arrays are in _potts.h."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_potts.h" nogil:
    enum: GROUP, LETTERS_AT_ONCE

    ctypedef struct potts_job:
        size_t n_hidden, stride, n_sites, n_letters, n_rows, batch_size, n_chains, steps
        int centred
        double l2
        const uint8_t *data
        const int64_t *order
        const double *rates
        int (*interrupted)() except -1 nogil
        size_t n_padded
        float *weights
        float *hidden_bias
        float *visible_bias
        float *hidden_means
        const float *visible_means
        float *chains
        uint64_t *rng
        float *activities
        uint32_t *units
        float *lanes
        int was_interrupted

    void olm_descend_potts(int path, potts_job *job)

# The bias of a hidden unit that only pads a row. It is never on.
cdef float ABSENT = -1000


cdef int _interrupted() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef int _run(int path, potts_job *job) except -1:
    with nogil:
        olm_descend_potts(path, job)
    # A signal handler's exception is still set, and returning -1 raises it.
    return -1 if job.was_interrupted else 0


cdef float *_start(array):
    cdef float[:, ::1] view = array
    return &view[0, 0]


def descend(
    int path,
    state,
    const uint8_t[:, ::1] codes,
    const int64_t[::1] order,
    const double[::1] rates,
    size_t batch_size,
    settings,
):
    """Update `state` once for each batch of the rows `order` of `codes`.

    An update adds rate / batch_size times the sum of p(s|x) x over the batch, less as much for the
    chains. If interrupted, `state` is as it was.
    """
    n_hidden, n_sites, n_letters = state.weights.shape
    n_units, stride = n_sites * n_letters, n_hidden + -n_hidden % GROUP
    persistent = settings.method == "pcd"
    n_chains = len(state.chains) if persistent else batch_size

    heights = [n_units + LETTERS_AT_ONCE, 1, 1, GROUP, n_chains + GROUP, batch_size + n_chains]
    memory = np.zeros(sum(heights) * stride + GROUP, np.float32)
    aligned = memory[-memory.ctypes.data % 64 // 4 :][: sum(heights) * stride].reshape(-1, stride)
    weights, hidden_bias, hidden_means, lanes, chains, activities = np.split(aligned, np.cumsum(heights[:5]))
    by_hidden = np.pad(state.weights.reshape(n_hidden, n_units), ((0, stride - n_hidden), (0, LETTERS_AT_ONCE)))
    panels = weights.reshape(-1, len(weights), GROUP).transpose(0, 2, 1)
    panels[:] = by_hidden.reshape(panels.shape)
    hidden_bias[0, :n_hidden], hidden_bias[0, n_hidden:] = state.hidden_bias, ABSENT
    hidden_means[0, :n_hidden] = state.means[n_units:]
    if persistent:
        chains[:n_chains, :n_hidden] = np.unpackbits(state.chains, axis=1, count=n_hidden, bitorder="little")
    visible_bias = np.pad(state.visible_bias.reshape(1, n_units), ((0, 0), (0, LETTERS_AT_ONCE)))

    cdef uint32_t[:, ::1] units = np.empty((batch_size + n_chains + GROUP, n_sites), np.uint32)
    cdef uint64_t[:, ::1] rng = state.rng
    cdef int64_t[::1] updates = state.updates
    cdef const float[::1] means = state.means
    cdef potts_job job = potts_job(
        n_hidden, stride, n_sites, n_letters, order.shape[0], batch_size, n_chains * persistent,
        settings.steps, settings.centred, settings.l2, &codes[0, 0], &order[0], &rates[0], _interrupted,
        len(weights), _start(weights), _start(hidden_bias), _start(visible_bias), _start(hidden_means),
        &means[0], _start(chains), &rng[0, 0], _start(activities), &units[0, 0], _start(lanes), 0,
    )
    _run(path, &job)

    # No Python code runs from here on, so no signal can leave the state half written.
    state.weights.reshape(n_hidden, n_units)[:] = panels.reshape(stride, -1)[:n_hidden, :n_units]
    state.hidden_bias[:], state.means[n_units:] = hidden_bias[0, :n_hidden], hidden_means[0, :n_hidden]
    state.visible_bias.reshape(n_units)[:] = visible_bias[0, :n_units]
    if persistent:
        state.chains[:] = np.packbits(chains[:n_chains, :n_hidden] > 0, axis=1, bitorder="little")
    updates[0] += rates.shape[0]
