"""The learner's loss and its gradient."""

import numpy as np

include "guard.pxi"

cdef extern from "_objective.h" nogil:
    enum:
        IMAX_TILE, IMAX_MAX_LANES, IMAX_MAX_CLASSES

    ctypedef struct imax_job:
        size_t n_rows, n_classes
        size_t width[2]
        const float *tiles[2]
        const double *point
        double temperature, penalty
        double *steps
        double *sums
        double *table
        double *gradient
        double loss

    void imax_loss(int path, imax_job *job)

TILE = IMAX_TILE
MAX_CLASSES = IMAX_MAX_CLASSES


cdef class Loss:
    """penalty (1 - tr P) / (1 - sum_k r_k c_k) - I(P), in nats, of the soft table P.

    The views are [tile, column, row]. An instance has its own scratch, so it serves one thread.
    """

    cdef imax_job job
    cdef int path
    cdef Py_ssize_t size
    cdef object buffers

    def __init__(
        self,
        int path,
        const float[:, :, ::1] first,
        const float[:, :, ::1] second,
        Py_ssize_t n_rows,
        Py_ssize_t n_classes,
        double temperature,
        double penalty,
    ):
        n_tiles = (n_rows + IMAX_TILE - 1) // IMAX_TILE
        if not (
            0 < n_tiles == first.shape[0] == second.shape[0]
            and first.shape[2] == second.shape[2] == IMAX_TILE
            and 2 <= n_classes <= IMAX_MAX_CLASSES
        ):
            raise ValueError("the tiles, the rows and the classes do not fit together")
        self.path = path
        self.size = first.shape[1] + second.shape[1] + 2 * (n_classes - 1)
        cdef double[::1] steps = np.empty(2 * IMAX_TILE * n_tiles * (n_classes - 1))
        cdef double[::1] sums = np.empty(IMAX_MAX_LANES * max(self.size, n_classes * n_classes))
        cdef double[::1] table = np.empty(n_classes * n_classes)
        self.buffers = (first, second, steps, sums, table)
        self.job.n_rows, self.job.n_classes = n_rows, n_classes
        self.job.width[0], self.job.width[1] = first.shape[1], second.shape[1]
        self.job.tiles[0], self.job.tiles[1] = &first[0, 0, 0], &second[0, 0, 0]
        self.job.temperature, self.job.penalty = temperature, penalty
        self.job.steps, self.job.sums, self.job.table = &steps[0], &sums[0], &table[0]

    def __call__(self, const double[::1] point):
        """Return the loss and its gradient. _objective.h gives the layout of `point`."""
        if point.shape[0] != self.size:
            raise ValueError(f"the point must have {self.size} entries")
        gradient = np.empty(self.size)
        cdef double[::1] entries = gradient
        self.job.point, self.job.gradient = &point[0], &entries[0]
        with nogil:
            imax_loss(self.path, &self.job)
        return self.job.loss, gradient
