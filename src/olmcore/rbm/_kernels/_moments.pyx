"""The sums in the gradient of the log-likelihood. The layouts of their arrays are in _moments.h."""

from libc.stdint cimport uint8_t, uint32_t

import numpy as np

include "guard.pxi"

cdef extern from "_moments.h" nogil:
    enum:
        _PADDING "PADDING"
        _MOST_LOW_BITS "MOST_LOW_BITS"
        ROWS_AT_ONCE, TABLE_ROWS

    ctypedef struct rows_job:
        size_t n_rows, row_bytes, n_indicators, bias_row, n_hidden, width, n_letters
        const uint8_t *rows
        const float *table
        const double *shares
        uint32_t *lists
        double *log_weights
        float *moments

    ctypedef struct kept_state:
        pass

    ctypedef struct states_job:
        size_t first_block, n_blocks, n_low_bits, n_hidden, n_letters, n_sites
        double negligible
        const double *shares
        const float *weights
        double *sums
        kept_state *kept
        uint32_t *blocks
        float *tables

    void olm_sum_rows(int path, rows_job *job)
    void olm_sum_states(int path, states_job *job)

PADDING, MOST_LOW_BITS = _PADDING, _MOST_LOW_BITS


def sum_rows(
    int path,
    const float[:, ::1] table,
    size_t n_indicators,
    size_t n_hidden,
    size_t n_letters,
    const uint8_t[:, ::1] rows,
    const double[::1] shares,
    float[:, ::1] moments,
):
    """Return ln Z p(x) of each row. With `shares`, add their sum of p(s|x) x to `moments`."""
    log_weights = np.zeros(rows.shape[0])
    cdef double[::1] logs = log_weights
    cdef uint32_t[::1] lists = np.empty(ROWS_AT_ONCE * rows.shape[1] * (1 if n_letters else 8), np.uint32)
    cdef rows_job job = rows_job(
        rows.shape[0], rows.shape[1], n_indicators, table.shape[0] - 1, n_hidden, table.shape[1], n_letters,
        &rows[0, 0], &table[0, 0], NULL, &lists[0], &logs[0], NULL,
    )
    if shares is not None:
        job.shares, job.moments = &shares[0], &moments[0, 0]
    with nogil:
        olm_sum_rows(path, &job)
    return log_weights


def sum_states(
    int path, const float[:, :, ::1] weights, size_t first_block, const double[:, ::1] shares, double negligible
):
    """Return the sum of p(s) p(x|s) over the states that have each hidden unit on, and then over all."""
    result = np.zeros_like(weights, dtype=np.float64)
    cdef double[:, :, ::1] sums = result
    cdef uint32_t[::1] kept = np.empty(2 * (shares.size + 1), np.uint32)
    cdef uint32_t[::1] blocks = np.empty(2 * (shares.shape[0] + 1), np.uint32)
    cdef float[::1] tables = np.empty((2 * TABLE_ROWS * weights.shape[1] + 1) * _PADDING, np.float32)
    cdef states_job job = states_job(
        first_block, shares.shape[0], int(shares.shape[1] - 1).bit_length(), weights.shape[0] - 1,
        weights.shape[1], weights.shape[2], negligible, &shares[0, 0], &weights[0, 0, 0], &sums[0, 0, 0],
        <kept_state *>&kept[0], &blocks[0], &tables[(-<size_t>&tables[0]) % 64 // 4],
    )
    with nogil:
        olm_sum_states(path, &job)
    return result
