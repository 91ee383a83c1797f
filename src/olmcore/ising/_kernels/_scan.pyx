"""One pass over a run of states. _scan.h says what each mode gathers."""

from libc.stdint cimport int64_t, uint64_t

include "guard.pxi"

cdef extern from "_scan.h" nogil:
    enum:
        SCAN_BLOCK_BITS, SCAN_COPIES, SCAN_FINE_SHIFT
        SCAN_COUNT, SCAN_HASH, SCAN_RANGE, SCAN_WEIGH, SCAN_FINE, SCAN_BINS

    ctypedef struct scan_job:
        int mode, n_bits, copies
        double constant
        const double *linear
        const double *quadratic
        uint64_t first_block, n_blocks
        size_t size
        double scale, offset
        int64_t *counts
        double *sums
        int64_t room

    void olm_scan(int path, scan_job *job)

BLOCK_BITS, COPIES, FINE_BITS = SCAN_BLOCK_BITS, SCAN_COPIES, 52 - SCAN_FINE_SHIFT
RANGE, WEIGH, FINE, BINS = SCAN_RANGE, SCAN_WEIGH, SCAN_FINE, SCAN_BINS


cdef int64_t _run(int path, scan_job *job, form, blocks) except? -2:
    cdef const double[::1] linear = form.linear
    cdef const double[:, ::1] quadratic = form.quadratic
    job.n_bits, job.constant = linear.shape[0], form.constant
    job.linear, job.quadratic = &linear[0], &quadratic[0, 0]
    job.first_block, job.n_blocks = blocks.start, len(blocks)
    with nogil:
        olm_scan(path, job)
    return job.room


def count(int path, form, blocks, int64_t[:, ::1] counts):
    """Add each state to column Q of a row of `counts`, which has 1 or COPIES rows."""
    cdef scan_job job
    job.mode, job.counts, job.room = SCAN_COUNT, &counts[0, 0], 0
    job.copies, job.size = counts.shape[0], counts.shape[1]
    _run(path, &job, form, blocks)


def count_hashed(int path, form, blocks, int64_t[:, ::1] slots, int64_t room):
    """Add each state to a hash table of rows (Q, count), and return what is left of `room`."""
    cdef scan_job job
    job.mode, job.counts, job.size, job.room = SCAN_HASH, &slots[0, 0], slots.shape[0], room
    return _run(path, &job, form, blocks)


def add_up(int path, form, blocks, int mode, double[:, ::1] sums, double scale, double offset):
    """Gather into the two columns of `sums`, in one of the modes RANGE, WEIGH, FINE and BINS."""
    cdef scan_job job
    job.mode, job.sums, job.size, job.room = mode, &sums[0, 0], sums.shape[0], 0
    job.scale, job.offset = scale, offset
    _run(path, &job, form, blocks)
