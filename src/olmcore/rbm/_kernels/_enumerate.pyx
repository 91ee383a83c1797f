"""Kernels of the exact spectrum. The layouts of their arrays are in _enumerate.h."""

from libc.stdint cimport int64_t, uint8_t, uintptr_t

import numpy as np

include "guard.pxi"

cdef extern from "_enumerate.h" nogil:
    enum: LANES, TILE_ROWS

    ctypedef struct weigh_job:
        size_t n_units, n_gentle, n_sites, n_letters, n_rows, n_block_bits, n_runs, n_blocks
        const int64_t *run_ends
        const double *lane_terms
        const double *row_terms
        const double *block_weights
        const double *lane_bias
        const double *block_bias
        const double *row_scale
        const int64_t *blocks
        double *scratch
        double *tile_sums
        double *extremes
        double *log_weights

    ctypedef struct bin_job:
        size_t n_states, n_grids, n_copies
        const double *log_weights
        double log_z
        const double *inverse_delta
        const int64_t *first_bin
        const int64_t *offsets
        double *histogram
        double mass, energy, min_energy, max_energy

    ctypedef struct clamp_job:
        size_t n_samples, n_visible, n_hidden, n_letters, width
        const uint8_t *data
        const double *weights
        const double *hidden_bias
        const double *visible_bias
        size_t *scratch
        int64_t *states
        double *log_weights
        double *entropies

    ctypedef struct potts_states_job:
        size_t n_states, n_hidden, n_sites, n_letters, width
        const uint8_t *states
        const double *weights
        const double *hidden_bias
        const double *visible_bias
        size_t *scratch
        double *log_weights

    void olm_weigh_potts_states(int path, potts_states_job *job)
    void olm_weigh(int path, weigh_job *job)
    void olm_bin(int path, bin_job *job)
    void olm_clamp(int path, clamp_job *job)

cdef uintptr_t CACHE_LINE = 64
# The field of a padding unit: it is never on, and adds nothing to any sum.
cdef double ABSENT = -1000


def weigh(int path, tables, const int64_t[::1] blocks, double[::1] log_weights, bint sums):
    """Fill `log_weights` unless it is None. If `sums`, return the blocks' tile sums and extreme weights."""
    cdef const int64_t[::1] run_ends = tables.run_ends
    cdef const double[:, :, ::1] row_terms = tables.row_terms
    cdef const double[:, ::1] lane_terms = tables.lane_terms, row_scale = tables.row_scale
    cdef const double[:, ::1] block_weights = tables.block_weights
    cdef const double[::1] lane_bias = tables.lane_bias, block_bias = tables.block_bias
    cdef size_t n_units = lane_terms.shape[0], n_rows = row_scale.shape[0]
    cdef size_t n_blocks = blocks.shape[0]
    if log_weights is not None and <size_t>log_weights.shape[0] != n_blocks * n_rows * LANES:
        raise ValueError("log_weights must have a place for each state of the blocks")
    tile_sums, extremes = np.empty((n_blocks, n_rows // TILE_ROWS)), np.empty((n_blocks, 2))
    cdef double[:, ::1] sums_view = tile_sums, extremes_view = extremes
    cdef size_t room = (2 * LANES + 1) * n_units + 2 * LANES * (n_rows + TILE_ROWS)
    cdef double[::1] scratch = np.empty(room + CACHE_LINE)
    cdef weigh_job job = weigh_job(
        n_units, tables.n_gentle, tables.n_sites, tables.n_letters,
        n_rows, block_bias.shape[0], run_ends.shape[0], n_blocks,
        &run_ends[0], &lane_terms[0, 0], &row_terms[0, 0, 0], &block_weights[0, 0],
        &lane_bias[0], &block_bias[0], &row_scale[0, 0], &blocks[0],
        <double *>((<uintptr_t>&scratch[0] + CACHE_LINE - 1) & ~(CACHE_LINE - 1)),
        &sums_view[0, 0], &extremes_view[0, 0], NULL,
    )
    if not sums:
        job.tile_sums = job.extremes = NULL
    if log_weights is not None:
        job.log_weights = &log_weights[0]
    with nogil:
        olm_weigh(path, &job)
    return tile_sums, extremes


def add_to_bins(
    int path,
    const double[::1] log_weights,
    double log_z,
    const double[::1] inverse_delta,
    const int64_t[::1] first_bin,
    const int64_t[::1] offsets,
    double[:, :, ::1] histogram,
):
    """Add states to `histogram`; return their sums of p and p E, and their least and greatest E."""
    cdef bin_job job = bin_job(
        log_weights.shape[0], inverse_delta.shape[0], histogram.shape[1], &log_weights[0], log_z,
        &inverse_delta[0], &first_bin[0], &offsets[0], &histogram[0, 0, 0], 0, 0, 0, 0,
    )
    with nogil:
        olm_bin(path, &job)
    return job.mass, job.energy, job.min_energy, job.max_energy


def clamp(int path, parameters, const uint8_t[:, ::1] data):
    """Return for each row x its likeliest state's number, ln Z p(x), and the entropy of p(s|x).

    States have numbers only up to 63 hidden units.
    """
    cdef size_t n_hidden = parameters.n_hidden, n_samples = data.shape[0]
    cdef size_t n_letters = parameters.n_letters if parameters.is_potts else 0
    if data.shape[1] != parameters.n_visible or (n_letters and np.max(data) >= n_letters):
        raise ValueError("the data must fit the model")
    terms = np.zeros((parameters.visible_bias.size + 1, n_hidden + -parameters.n_hidden % LANES))
    terms[:-1, :n_hidden] = parameters.weights.reshape(n_hidden, -1).T
    terms[-1, :n_hidden], terms[-1, n_hidden:] = parameters.hidden_bias, ABSENT
    cdef const double[:, ::1] weights = terms[:-1]
    cdef const double[::1] hidden_bias = terms[-1]
    cdef const double[::1] visible_bias = parameters.visible_bias.ravel()
    states = np.empty(n_samples, np.int64)
    log_weights, entropies = np.empty((2, n_samples))
    cdef int64_t[::1] states_view = states
    cdef double[::1] log_weights_view = log_weights, entropies_view = entropies
    cdef size_t[::1] scratch = np.empty(data.shape[1], np.uintp)
    cdef clamp_job job = clamp_job(
        n_samples, data.shape[1], n_hidden, n_letters, weights.shape[1], &data[0, 0], &weights[0, 0],
        &hidden_bias[0], &visible_bias[0], &scratch[0],
        &states_view[0], &log_weights_view[0], &entropies_view[0],
    )
    with nogil:
        olm_clamp(path, &job)
    return states, log_weights, entropies


def weigh_potts_states(int path, parameters, const uint8_t[:, ::1] states):
    """Return ln Z p(s) = b.s + sum_j ln sum_a exp(c_ja + sum_i s_i W_ija) for each row s."""
    if states.shape[1] != parameters.n_hidden:
        raise ValueError("the states must fit the model")
    terms = np.concatenate([parameters.weights, parameters.visible_bias[None]]).transpose(0, 2, 1)
    cdef const double[:, :, ::1] rows = np.ascontiguousarray(
        np.pad(terms, ((0, 0), (0, 0), (0, -parameters.n_visible % LANES)))
    )
    cdef const double[::1] hidden_bias = parameters.hidden_bias
    log_weights = np.empty(states.shape[0])
    cdef double[::1] log_weights_view = log_weights
    cdef size_t[::1] scratch = np.empty(states.shape[1], np.uintp)
    cdef potts_states_job job = potts_states_job(
        states.shape[0], states.shape[1], parameters.n_visible, rows.shape[1], rows.shape[2],
        &states[0, 0], &rows[0, 0, 0], &hidden_bias[0], &rows[states.shape[1], 0, 0],
        &scratch[0], &log_weights_view[0],
    )
    with nogil:
        olm_weigh_potts_states(path, &job)
    return log_weights
