"""Sums over the states of subsets of a packed table's columns."""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

include "guard.pxi"

cdef extern from "_subsets.h" nogil:
    enum:
        SUBSET_BIT, SUBSET_LETTERS, SUBSET_NUMBER, SUBSET_LANES, SUBSET_BYTE

    ctypedef struct subset_field:
        pass

    ctypedef struct subset_note:
        pass

    ctypedef struct subset_group:
        uint32_t start, count, mass

    ctypedef struct subset_tally:
        uint32_t *large

    ctypedef struct subset_level:
        size_t n_groups
        subset_group *groups
        subset_tally alone

    ctypedef struct subset_job:
        size_t n_rows, n_logs, n_parents, depth
        const uint64_t *words
        const uint32_t *weights
        const subset_field *fields
        uint32_t n_samples
        const int64_t *logs
        double scale
        bint with_excess
        const int32_t *parents
        const int32_t *ranges
        int64_t *sums
        subset_level *levels
        uint32_t *order
        subset_note *notes
        uint32_t *starts
        uint32_t *seen
        uint32_t *filled
        uint64_t *cells
        uint64_t *slots
        subset_group *unsorted
        subset_tally *tallies

    void olm_score_subsets(int path, subset_job *job)

BIT, LETTERS, NUMBER = SUBSET_BIT, SUBSET_LETTERS, SUBSET_NUMBER


cdef class Scorer:
    """One thread's workspace, for subsets of at most `size` columns of a `PackedTable`."""

    cdef subset_job job
    cdef int path
    cdef size_t size, n_blocks
    cdef void *blocks[16]
    cdef object table

    def __cinit__(self, int path, table, size_t size):
        cdef const uint64_t[:, ::1] words = table.words
        cdef const uint32_t[::1] weights = table.weights
        cdef const int32_t[:, ::1] fields = table.fields
        cdef const int64_t[::1] logs = table.logs
        cdef subset_job *job = &self.job
        self.path, self.table, self.size = path, table, size
        job.n_rows, job.words, job.weights = weights.shape[0], &words[0, 0], &weights[0]
        job.fields, job.n_samples = <const subset_field *>&fields[0, 0], table.n_samples
        job.logs, job.n_logs, job.scale = &logs[0], logs.shape[0], table.scale

        cdef size_t n_letters = table.n_letters.max(), most_groups = job.n_rows // 2 + 1
        cdef size_t most_large = min(job.n_rows, <size_t>(job.n_samples // SUBSET_BYTE)) + 1
        job.order = <uint32_t *>self.take(job.n_rows, sizeof(uint32_t))
        job.notes = <subset_note *>self.take(job.n_rows, sizeof(subset_note))
        job.starts = <uint32_t *>self.take(n_letters, sizeof(uint32_t))
        job.seen = <uint32_t *>self.take(n_letters + 1, sizeof(uint32_t))
        job.cells = <uint64_t *>self.take(n_letters, sizeof(uint64_t))
        job.filled = <uint32_t *>self.take(most_large, sizeof(uint32_t))
        job.slots = <uint64_t *>self.take(4 * most_large, sizeof(uint64_t))
        job.unsorted = <subset_group *>self.take(most_groups, sizeof(subset_group))
        job.tallies = <subset_tally *>self.take(SUBSET_LANES, sizeof(subset_tally))
        job.levels = <subset_level *>self.take(size, sizeof(subset_level))
        job.levels.groups = <subset_group *>self.take(size * most_groups, sizeof(subset_group))
        job.levels.groups[0] = subset_group(0, job.n_rows, job.n_samples)
        job.levels.n_groups = 1
        job.levels.alone.large = <uint32_t *>self.take((SUBSET_LANES + 1) * most_large, sizeof(uint32_t))
        cdef size_t lane
        for lane in range(SUBSET_LANES):
            job.tallies[lane].large = job.levels.alone.large + (lane + 1) * most_large

    cdef void *take(self, size_t count, size_t size) except NULL:
        # The worst case is seldom reached, and pages that are never written cost no memory.
        cdef void *block = PyMem_RawCalloc(count, size)
        if block == NULL:
            raise MemoryError
        self.blocks[self.n_blocks] = block
        self.n_blocks += 1
        return block

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.n_blocks):
            PyMem_RawFree(self.blocks[i])

    def score(
        self,
        const int32_t[:, ::1] parents,
        const int32_t[:, ::1] ranges,
        bint with_excess,
        int64_t[:, ::1] sums,
    ):
        """Fill a row of `sums` for each parent and each column of its range. See the header."""
        if <size_t>parents.shape[1] >= self.size:
            raise ValueError("the parents have too many columns")
        self.job.n_parents, self.job.depth = parents.shape[0], parents.shape[1]
        self.job.parents, self.job.ranges = &parents[0, 0], &ranges[0, 0]
        self.job.with_excess, self.job.sums = with_excess, &sums[0, 0]
        with nogil:
            olm_score_subsets(self.path, &self.job)
