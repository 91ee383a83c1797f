"""Quasi-Newton ascent of an Ising machine's log-likelihood."""

from libc.stdint cimport int64_t, uint32_t

import numpy as np

include "guard.pxi"

cdef extern from "_ascend.h" nogil:
    enum: STATE_TILE

    ctypedef struct grouping:
        size_t count
        const uint32_t *starts
        const uint32_t *patterns
        const uint32_t *partners

    ctypedef struct ascend_job:
        size_t n_states, n_rows, n_visible, n_patterns
        const double *prior
        const double *design
        const double *frequencies
        grouping by_low, by_high
        size_t n_starts, stride, max_iterations
        double tolerance
        double *points
        double *gradients
        double *values
        int64_t *iterations
        double *scratch

    size_t padded(size_t count)
    size_t low_bits(const ascend_job *job)
    size_t ascend_scratch(const ascend_job *job)
    void olm_ascend(int path, ascend_job *job)


cdef widen(rows, size_t width):
    """Copy a matrix into one of `width` columns."""
    wide = np.zeros((len(rows), width))
    wide[:, : rows.shape[1]] = rows
    return wide


cdef group(grouping *by, size_t count, rows, partners):
    """Group the patterns by their `rows` of a table. Keep the result for as long as `by`."""
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(count + 1))
    cdef uint32_t[::1] lists = np.concatenate([starts, order, partners[order]]).astype(np.uint32)
    by.count, by.starts, by.patterns = count, &lists[0], &lists[count + 1]
    by.partners = by.patterns + len(order)
    return lists


def ascend(
    int path,
    prior,
    design,
    const uint32_t[::1] patterns,
    frequencies,
    starts,
    size_t max_iterations,
    double tolerance,
):
    """Climb by BFGS from each of `starts`, which is starts x rows of `design` x visible units.

    Returns where each ascent ended, the log-likelihood and its gradient there, and its iterations.
    """
    cdef ascend_job job
    job.n_starts, job.n_rows, job.n_visible = starts.shape
    job.n_states = (len(prior) + STATE_TILE - 1) // STATE_TILE * STATE_TILE
    job.n_patterns, job.stride = patterns.shape[0], padded(job.n_rows * job.n_visible)
    job.max_iterations, job.tolerance = max_iterations, tolerance

    cdef double[:, ::1] states = widen(np.vstack([prior, design]), job.n_states)
    cdef double[:, ::1] shares = widen(frequencies[None], padded(job.n_patterns))
    cdef double[:, ::1] points = widen(starts.reshape(job.n_starts, -1), job.stride)
    cdef double[:, ::1] gradients = np.zeros((job.n_starts, job.stride))
    cdef double[::1] values = np.empty(job.n_starts)
    cdef int64_t[::1] iterations = np.empty(job.n_starts, np.int64)
    cdef double[::1] scratch = np.zeros(ascend_scratch(&job) + 8)

    job.prior, job.design = &states[0, 0], &states[1, 0]
    job.frequencies = &shares[0, 0]
    cdef size_t n_low = 1 << low_bits(&job), n_high = (1 << job.n_visible) // n_low
    high, low = np.divmod(np.asarray(patterns), n_low)
    low_lists = group(&job.by_low, n_low, low, high * job.n_states)
    high_lists = group(&job.by_high, n_high, high, low * job.n_states)
    job.points, job.gradients = &points[0, 0], &gradients[0, 0]
    job.values, job.iterations = &values[0], &iterations[0]
    job.scratch = &scratch[(-<size_t>&scratch[0]) % 64 // 8]
    with nogil:
        olm_ascend(path, &job)

    size = job.n_rows * job.n_visible
    return (
        np.asarray(points)[:, :size].reshape(starts.shape),
        np.asarray(values),
        np.asarray(gradients)[:, :size].reshape(starts.shape),
        np.asarray(iterations),
    )
