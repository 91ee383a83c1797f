"""Exact W(E) of +-J machines with few hubs, and annealing of their relevance. See _solve.h."""

from libc.stdint cimport int8_t, uint16_t, uint64_t

import numpy as np

include "guard.pxi"

cdef extern from "_design.h" nogil:
    enum:
        DESIGN_MAX_SPINS, DESIGN_PAD, DESIGN_COST, DESIGN_COUNT, DESIGN_SCORE, DESIGN_ANNEAL

    ctypedef struct design_job:
        int mode, n, nested
        int8_t *machine
        int8_t *trial
        int8_t *best
        double *tables
        size_t capacity
        double *counts
        double resolution
        const uint16_t *spectra
        size_t n_spectra
        double *scores
        double work, pause, budget, max_cost, hot, cold
        double score, best_score, coupling, temperature
        uint64_t *rng

    void olm_design(int path, design_job *job)

MAX_SPINS = DESIGN_MAX_SPINS


cdef class Workspace:
    """The memory for machines of `n` spins, compared at `resolution`, or for 0 at their peaks."""

    cdef design_job job
    cdef int path
    cdef double[::1] tables, counts

    def __init__(self, int path, int n, double resolution=0):
        if not 2 <= n <= MAX_SPINS:
            raise ValueError("the number of spins is out of range")
        self.path, self.job.n, self.job.resolution = path, n, resolution
        self.job.capacity = (n + 1) * (n * n // 4 + 1 + DESIGN_PAD)
        self.tables = np.zeros(3 * self.job.capacity)
        self.counts = np.zeros(3 * (n * (n - 1) // 2 + 1 + DESIGN_PAD))
        self.job.tables, self.job.counts = &self.tables[0], &self.counts[0]

    cdef void run(self, int mode) noexcept:
        self.job.mode = mode
        with nogil:
            olm_design(self.path, &self.job)

    def cost(self, int8_t[:, ::1] couplings):
        """Return the work that counting the core of this matrix takes, which may be infinite."""
        self.job.machine = &couplings[0, 0]
        self.run(DESIGN_COST)
        return self.job.work

    def count(self, int8_t[:, ::1] couplings):
        """Return the number of states with 0, 1, ... broken links, for a matrix of finite cost."""
        self.job.machine = &couplings[0, 0]
        self.run(DESIGN_COUNT)
        return np.array(self.counts[: self.job.n * (self.job.n - 1) // 2 + 1])

    def score(self, const uint16_t[:, ::1] spectra):
        """Return the score of each row of counts: the peak of H[E], or else -ln <ln(W/2)>."""
        cdef double[::1] scores = np.empty(spectra.shape[0])
        self.job.spectra, self.job.n_spectra = &spectra[0, 0], spectra.shape[0]
        self.job.scores, self.job.coupling = &scores[0], 1.0 / self.job.n
        self.run(DESIGN_SCORE)
        return np.asarray(scores)

    def anneal(
        self, start, uint64_t[:, ::1] rng, double budget, double max_cost, double hot, double cold
    ):
        """Walk from `start`, a matrix or the signs of a nested machine, until `budget` is spent.

        Every fraction of a second, yield the best machine so far and its score.
        """
        cdef int8_t[:, ::1] machines = np.tile(start.ravel(), (3, 1))
        self.job.machine, self.job.trial = &machines[0, 0], &machines[1, 0]
        self.job.best, self.job.nested, self.job.rng = &machines[2, 0], start.ndim == 1, &rng[0, 0]
        self.job.work, self.job.budget, self.job.max_cost = 0, budget, max_cost
        self.job.hot, self.job.cold = hot, cold
        self.job.coupling, self.job.temperature = 1.5 / self.job.n, 0.05 / self.job.n
        while self.job.work < budget:
            self.job.pause = min(self.job.work + 1e8, budget)
            self.run(DESIGN_ANNEAL)
            yield np.array(machines[2]).reshape(start.shape), self.job.best_score
