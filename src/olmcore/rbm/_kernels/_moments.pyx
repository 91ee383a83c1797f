"""The sums in the gradient of the log-likelihood. The layouts of their arrays are in _moments.h."""

from libc.stdint cimport uint8_t, uint32_t

import numpy as np

include "guard.pxi"

cdef extern from "_moments.h" nogil:
    enum:
        _PADDING "PADDING"
        _MOST_LOW_BITS "MOST_LOW_BITS"
        ROWS_AT_ONCE

    ctypedef struct rows_job:
        size_t n_rows, row_bytes, n_indicators, n_hidden, width, n_letters
        int by_fours
        const uint8_t *rows
        const float *table
        const double *shares
        uint32_t *lists
        double *log_weights
        float *moments

    ctypedef struct states_job:
        size_t first_block, n_blocks, n_low, n_high_bits, n_letters, n_sites
        double negligible
        const double *shares
        const float *low_odds
        const float *high_weights
        float *low_sums
        double *high_sums

    void olm_sum_rows(int path, rows_job *job)
    void olm_sum_states(int path, states_job *job)

PADDING, MOST_LOW_BITS = _PADDING, _MOST_LOW_BITS


def sum_rows(
    int path,
    const float[:, ::1] table,
    size_t n_hidden,
    size_t n_letters,
    bint by_fours,
    const uint8_t[:, ::1] rows,
    const double[::1] shares,
    float[:, ::1] moments,
):
    """Return ln Z p(x) of each row. With `shares`, add their sum of p(s|x) x to `moments`."""
    log_weights = np.zeros(rows.shape[0])
    cdef double[::1] logs = log_weights
    cdef size_t most_on = rows.shape[1] * (1 if n_letters else 8) + 1
    cdef uint32_t[::1] lists = np.empty(ROWS_AT_ONCE * most_on, np.uint32)
    cdef rows_job job = rows_job(
        rows.shape[0], rows.shape[1], table.shape[0] - 1, n_hidden, table.shape[1], n_letters, by_fours,
        &rows[0, 0], &table[0, 0], NULL, &lists[0], &logs[0], NULL,
    )
    if shares is not None:
        job.shares, job.moments = &shares[0], &moments[0, 0]
    with nogil:
        olm_sum_rows(path, &job)
    return log_weights


def sum_states(
    int path,
    const float[:, :, :, ::1] low_odds,
    const float[:, :, ::1] high_weights,
    size_t first_block,
    const double[:, ::1] shares,
    double negligible,
):
    """Return the sums of p(s) p(x|s): for each low state, and for each high bit and then all states."""
    sums = np.zeros_like(low_odds), np.zeros_like(high_weights, dtype=np.float64)
    cdef float[:, :, :, ::1] low_sums = sums[0]
    cdef double[:, :, ::1] high_sums = sums[1]
    cdef states_job job = states_job(
        first_block, shares.shape[0], shares.shape[1], high_weights.shape[0] - 1,
        high_weights.shape[1], high_weights.shape[2], negligible, &shares[0, 0],
        &low_odds[0, 0, 0, 0], &high_weights[0, 0, 0], &low_sums[0, 0, 0, 0], &high_sums[0, 0, 0],
    )
    with nogil:
        olm_sum_states(path, &job)
    return sums
