"""What the processor can run, and direct access to the shared vector functions."""

from libc.stdint cimport uint64_t

include "guard.pxi"

cdef extern from "_probe.h" nogil:
    ctypedef struct probe_job:
        int function
        size_t size
        double *values
        uint64_t *rng

    ctypedef struct peak_job:
        size_t rounds
        double multiply_adds, sink

    bint olm_path_available(int path)
    bint olm_has_full_width()
    void olm_probe(int path, probe_job *job)
    void olm_peak(int path, peak_job *job)

FUNCTIONS = ("exp_float", "exp", "log", "uniform")


def path_available(int path):
    """Whether this build has the CPU path, and this processor can run it."""
    return olm_path_available(path)


def has_full_width():
    """Whether this processor's AVX-512 is known to beat its AVX2 even on much padded rows."""
    return olm_has_full_width()


def evaluate(int path, str function, double[::1] values, uint64_t[:, ::1] rng):
    """Replace `values`, whose length is a multiple of 16, by one of FUNCTIONS of them."""
    if values.shape[0] % 16:
        raise ValueError("the length must be a multiple of 16")
    cdef probe_job job = probe_job(FUNCTIONS.index(function), values.shape[0], &values[0], &rng[0, 0])
    with nogil:
        olm_probe(path, &job)


def multiply_adds(int path, size_t rounds):
    """Run double-precision multiply-adds as fast as one core can, and return their number."""
    cdef peak_job job = peak_job(rounds, 0, 0)
    with nogil:
        olm_peak(path, &job)
    return job.multiply_adds
