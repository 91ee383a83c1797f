"""Flips of single hidden units. The layouts of the arrays are in _flips.h."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

include "guard.pxi"

cdef extern from "_flips.h" nogil:
    enum:
        _SITE_PADDING "SITE_PADDING"

    ctypedef struct flips_job:
        size_t n_chains, n_hidden, n_sites, n_letters, n_tried, n_sweeps
        const float *weights
        const float *factors
        const int64_t *tried
        const double *hidden_bias
        const double *largest
        const float *patience
        uint8_t *states
        double *rises
        float *scratch
        size_t *places

    void olm_flip_units(int path, flips_job *job)

SITE_PADDING = _SITE_PADDING


def flip_units(
    int path,
    const float[:, :, ::1] weights,
    const float[:, :, :, ::1] factors,
    const int64_t[::1] tried,
    const double[::1] hidden_bias,
    const double[::1] largest,
    const float[:, :, ::1] patience,
    uint8_t[:, ::1] states,
):
    """Flip each tried unit of `states` in place, if that lowers ln p(s) by less than its `patience`.

    Returns what each chain's flips added to ln p(s), leaving out the hidden biases.
    """
    cdef float[::1] scratch = np.empty(3 * weights.shape[1] * weights.shape[2] + SITE_PADDING, np.float32)
    cdef size_t[::1] places = np.empty(weights.shape[0], np.uintp)
    result = np.empty(len(states))
    cdef double[::1] rises = result
    cdef flips_job job = flips_job(
        states.shape[0], states.shape[1], weights.shape[2], weights.shape[1], tried.shape[0],
        patience.shape[1], &weights[0, 0, 0], &factors[0, 0, 0, 0], &tried[0], &hidden_bias[0],
        &largest[0], &patience[0, 0, 0], &states[0, 0], &rises[0],
        &scratch[(-<size_t> &scratch[0]) % 64 // 4], &places[0],
    )
    with nogil:
        olm_flip_units(path, &job)
    return result
