"""Which aligned sequences agree at enough sites."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

include "guard.pxi"

cdef extern from "_identity.h" nogil:
    enum: SEQUENCES_AT_ONCE

    ctypedef struct identity_job:
        size_t n_sites, n_sequences, stride, first, last, fewest_matches
        const uint8_t *columns
        int64_t *counts
        int64_t *parents

    void olm_compare_sequences(int path, identity_job *job)


def as_columns(codes):
    """Return `codes` in the layout that `compare` takes."""
    return np.ascontiguousarray(np.pad(codes.T, ((0, 0), (0, -codes.shape[0] % SEQUENCES_AT_ONCE))))


def compare(
    int path,
    const uint8_t[:, ::1] columns,
    size_t n_sequences,
    size_t first,
    size_t last,
    size_t fewest_matches,
    bint link,
):
    """For each sequence from `first` to before `last`, count those that match it at enough sites.

    With `link`, return instead each sequence's parent in a forest that joins those to earlier ones.
    """
    found = np.arange(n_sequences, dtype=np.int64) if link else np.zeros(last - first, np.int64)
    cdef int64_t[::1] view = found
    cdef identity_job job = identity_job(
        columns.shape[0], n_sequences, columns.shape[1], first, last, fewest_matches,
        &columns[0, 0], &view[0], NULL,
    )
    if link:
        job.parents = &view[0]
    with nogil:
        olm_compare_sequences(path, &job)
    return found
