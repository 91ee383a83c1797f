"""One pass over a run of states. _scan.h says what each mode gathers."""

from libc.stdint cimport int64_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_scan.h" nogil:
    enum:
        SCAN_BLOCK_BITS, SCAN_COPIES, SCAN_FINE_SHIFT
        SCAN_COUNT, SCAN_HASH, SCAN_RANGE, SCAN_WEIGH, SCAN_FINE, SCAN_BINS

    ctypedef struct scan_job:
        int mode, n_bits, copies, count_shift, place_bits
        double constant
        const double *linear
        const double *quadratic
        uint64_t first_block, n_blocks
        size_t size
        double scale, offset, shift, top
        int64_t *counts
        double *sums
        int64_t room

    void olm_scan(int path, scan_job *job)

BLOCK_BITS, COPIES, FINE_BITS = SCAN_BLOCK_BITS, SCAN_COPIES, 52 - SCAN_FINE_SHIFT
COUNT, HASH, RANGE, WEIGH, BINS = SCAN_COUNT, SCAN_HASH, SCAN_RANGE, SCAN_WEIGH, SCAN_BINS


cdef int64_t _run(int path, scan_job *job, form, blocks) except? -2:
    cdef const double[::1] linear = form.linear
    cdef const double[:, ::1] quadratic = form.quadratic
    job.n_bits, job.constant = linear.shape[0], form.constant
    job.linear, job.quadratic = &linear[0], &quadratic[0, 0]
    job.first_block, job.n_blocks = blocks.start, len(blocks)
    with nogil:
        olm_scan(path, job)
    return job.room


def count(int path, form, blocks, int mode, int64_t[:, ::1] table, int64_t room):
    """Add each state to `table`, and return what is left of `room`, which only HASH uses up.

    For COUNT it has 1 or COPIES rows with a column for each Q, and for HASH rows of (Q, count).
    """
    cdef scan_job job
    job.mode, job.counts, job.room, job.copies = mode, &table[0, 0], room, table.shape[0]
    job.size = table.shape[0] if mode == SCAN_HASH else table.shape[1]
    return _run(path, &job, form, blocks)


def add_up(int path, form, blocks, int mode, sums, double scale, double offset):
    """Gather into `sums` and return it. It is one pair, or for BINS 1 or COPIES rows of cells."""
    cdef double[:, ::1] cells = sums
    cdef scan_job job
    job.mode, job.sums, job.room = mode, &cells[0, 0], 0
    job.copies, job.size, job.scale, job.offset = cells.shape[0], cells.shape[1], scale, offset
    _run(path, &job, form, blocks)
    return sums


def group(int path, form, blocks, size_t size, double offset, double top, double scale, double shift):
    """Return the FINE cells that have states, their counts, and their summed places from 0 to 1."""
    # Count and sum share a word, which halves the table and makes one addition of two.
    state_bits = (len(blocks) - 1).bit_length() + SCAN_BLOCK_BITS
    place_bits = min(62 - 2 * state_bits, SCAN_FINE_SHIFT)
    packed = np.zeros(size, np.int64)
    cdef int64_t[::1] words = packed
    cdef scan_job job
    job.mode, job.counts, job.size, job.room = SCAN_FINE, &words[0], size, 0
    job.offset, job.top, job.scale, job.shift = offset, top, scale, shift
    job.place_bits, job.count_shift = place_bits, place_bits + state_bits
    _run(path, &job, form, blocks)
    cells = np.flatnonzero(packed != 0)
    counts, places = np.divmod(packed[cells], <int64_t>1 << job.count_shift)
    return cells, counts, (places + counts / 2) / 2.0**place_bits
