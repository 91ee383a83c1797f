"""Sweeps of an RBM's hidden units under p(s)^beta."""

from libc.stdint cimport uint8_t

include "guard.pxi"

cdef extern from "_flip.h" nogil:
    enum:
        FLIP_SITES

    ctypedef struct flip_job:
        size_t n_walkers, n_hidden, n_letters, n_sites, run
        double beta
        const double *bias
        const double *factors
        const double *noise
        uint8_t *states
        double *letters
        double *log_weights

    void olm_flip(int path, flip_job *job)

SITES = FLIP_SITES


def sweep(
    int path,
    const double[::1] bias,
    const double[:, :, :, ::1] factors,
    size_t run,
    double beta,
    const double[:, ::1] noise,
    uint8_t[:, ::1] states,
    double[:, :, ::1] letters,
    double[::1] log_weights,
):
    """Flip each unit of each walker if beta times the gain in ln p(s) exceeds its `noise`."""
    cdef flip_job job = flip_job(
        states.shape[0], states.shape[1], letters.shape[1], letters.shape[2], run, beta,
        &bias[0], &factors[0, 0, 0, 0], &noise[0, 0], &states[0, 0], &letters[0, 0, 0], &log_weights[0],
    )
    with nogil:
        olm_flip(path, &job)
