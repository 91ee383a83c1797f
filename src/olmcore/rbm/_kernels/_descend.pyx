"""The compiled updates of CD-k and PCD-k."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t, uint64_t

include "guard.pxi"

cdef extern from "_descend.h" nogil:
    enum:
        DESCEND_DONE
        DESCEND_INTERRUPTED
        DESCEND_NO_MEMORY

    ctypedef struct descend_job:
        size_t n_hidden, n_visible, n_letters, n_rows, batch_size, steps
        int persistent
        const uint8_t *data
        const int64_t *order
        const double *rates
        int (*interrupted)() except -1 nogil
        size_t n_chains, threads
        int centred
        double l2
        const float *probabilities
        float *means
        float *weights
        float *hidden_bias
        float *visible_bias
        uint8_t *chains
        uint64_t *rng
        int status

    void olm_descend_by_letters(int path, descend_job *job)
    void olm_descend_by_panels(int path, descend_job *job)
    void olm_descend_by_tiles(int path, descend_job *job)


cdef int _interrupted() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef int _run(int path, descend_job *job, bint by_panels) except -1:
    with nogil:
        if job.n_letters:
            olm_descend_by_letters(path, job)
        elif by_panels:
            olm_descend_by_panels(path, job)
        else:
            olm_descend_by_tiles(path, job)
    if job.status == DESCEND_NO_MEMORY:
        raise MemoryError("not enough memory to train a model of this size")
    # A signal handler's exception is still set, and returning -1 raises it.
    return -1 if job.status == DESCEND_INTERRUPTED else 0


def descend(
    int path,
    state,
    data,
    const int64_t[::1] order,
    const double[::1] rates,
    size_t batch_size,
    settings,
    bint by_panels,
    size_t threads,
):
    """Update `state` once for each batch of the rows `order` of `data`.

    An update adds rate / batch_size times the sum of p(s|x) x over the batch, less as much for the
    chains. `data` are letters, packed bits, or probabilities in single precision. Those last, and bits
    with a number of chains other than the batch's, need `by_panels`. If interrupted, `state` is as it was.
    """
    cdef const uint8_t[:, ::1] cells = data.view("uint8")
    cdef float[::1] means = state.means
    cdef float[:, ::1] weights = state.weights.reshape(len(state.weights), -1)
    cdef float[::1] hidden_bias = state.hidden_bias
    cdef float[::1] visible_bias = state.visible_bias.reshape(-1)
    cdef uint8_t[:, ::1] chains = state.chains
    cdef uint64_t[:, ::1] rng = state.rng
    cdef int64_t[::1] updates = state.updates
    cdef descend_job job
    job.n_hidden, job.n_visible, job.n_rows = weights.shape[0], weights.shape[1], order.shape[0]
    job.batch_size, job.steps, job.persistent = batch_size, settings.steps, settings.method == "pcd"
    job.data, job.order, job.rates = &cells[0, 0], &order[0], &rates[0]
    job.probabilities = <const float *> job.data if data.dtype == "float32" else NULL
    job.n_letters, job.threads = state.weights.shape[2] if state.weights.ndim == 3 else 0, threads
    job.n_chains = chains.shape[0] if job.persistent else batch_size
    job.centred, job.l2, job.means = settings.centred, settings.l2, &means[0]
    job.interrupted = _interrupted
    job.weights, job.hidden_bias, job.visible_bias = &weights[0, 0], &hidden_bias[0], &visible_bias[0]
    job.chains, job.rng = &chains[0, 0], &rng[0, 0]
    _run(path, &job, by_panels)
    updates[0] += rates.shape[0]
