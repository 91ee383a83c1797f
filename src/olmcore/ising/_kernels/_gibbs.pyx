"""Gibbs sampling of a dense Ising model."""

from libc.stdint cimport uint64_t

include "guard.pxi"

cdef extern from "_gibbs.h" nogil:
    enum:
        GIBBS_BUNDLE

    ctypedef struct gibbs_job:
        size_t n_spins, n_bundles, n_sweeps
        const float *couplings
        const float *fields
        const float *schedule
        float *spins
        uint64_t *rng

    void olm_gibbs(int path, gibbs_job *job)

BUNDLE = GIBBS_BUNDLE


def sweep(
    int path,
    const float[:, ::1] couplings,
    const float[::1] fields,
    const float[::1] schedule,
    float[:, :, ::1] spins,
    uint64_t[:, ::1] rng,
):
    """Advance `spins`, bundles x spins x BUNDLE, by a sweep at each coupling J of `schedule`."""
    cdef gibbs_job job = gibbs_job(
        spins.shape[1], spins.shape[0], schedule.shape[0],
        &couplings[0, 0], &fields[0], &schedule[0], &spins[0, 0, 0], &rng[0, 0],
    )
    with nogil:
        olm_gibbs(path, &job)
