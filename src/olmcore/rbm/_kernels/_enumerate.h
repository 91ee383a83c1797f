#ifndef OLM_ENUMERATE_H
#define OLM_ENUMERATE_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* A state's lowest bits choose one of LANES lanes, the next bits a row, and the rest a block.
 * A tile is TILE_ROWS rows. enumeration.py builds the tables, and explains them. */
enum { LANES = 16, TILE_ROWS = 4, TILE_STATES = LANES * TILE_ROWS, MAX_LETTERS = 256 };

typedef struct {
    size_t n_units;            /* a multiple of LANES */
    size_t n_gentle;           /* the first units, whose tables hold exponentials and not fields */
    size_t n_sites, n_letters; /* zero for bits. Otherwise a unit is one letter of one site */
    size_t n_rows, n_block_bits, n_runs, n_blocks;
    const int64_t *run_ends;     /* where the product over gentle units is rescaled */
    const double *lane_terms;    /* unit, lane */
    const double *row_terms;     /* tile, unit, row in the tile */
    const double *block_weights; /* bit, unit */
    const double *lane_bias, *block_bias;
    const double *row_scale; /* row, (mantissa, exponent) */
    const int64_t *blocks;
    double *scratch;     /* (2 LANES + 1) n_units + 2 LANES (n_rows + TILE_ROWS) */
    double *tile_sums;   /* block, tile: in units of 2^floor(highest); or NULL, and then so is extremes */
    double *extremes;    /* block, (lowest, highest): the weight m 2^k is written k + m - 1 */
    double *log_weights; /* block, row, lane; or NULL */
} weigh_job;

typedef struct {
    size_t n_states, n_grids, n_copies; /* n_copies is a power of two */
    const double *log_weights;
    double log_z;
    const double *inverse_delta;
    const int64_t *first_bin; /* of each grid, as a multiple of its delta */
    const int64_t *offsets;   /* n_grids + 1: where each grid starts in the histogram */
    double *histogram;        /* bin, copy, (probability, count) */
    double mass, energy, min_energy, max_energy;
} bin_job;

typedef struct {
    size_t n_samples, n_visible, n_hidden;
    size_t n_letters; /* zero for bits */
    size_t width;     /* n_hidden rounded up to a multiple of LANES */
    const uint8_t *data;
    const double *weights; /* visible unit or (site, letter), width */
    const double *hidden_bias, *visible_bias;
    size_t *scratch; /* n_visible */
    int64_t *states; /* zero if the width is over 64 */
    double *log_weights, *entropies;
} clamp_job;

typedef struct {
    size_t n_states, n_hidden, n_sites, n_letters;
    size_t width; /* n_sites rounded up to a multiple of LANES */
    const uint8_t *states;
    const double *weights; /* hidden unit, letter, width */
    const double *hidden_bias, *visible_bias;
    size_t *scratch; /* n_hidden */
    double *log_weights;
} potts_states_job;

OLM_DECLARE_KERNEL(olm_weigh_potts_states, potts_states_job)
OLM_DECLARE_KERNEL(olm_weigh, weigh_job)
OLM_DECLARE_KERNEL(olm_bin, bin_job)
OLM_DECLARE_KERNEL(olm_clamp, clamp_job)

#endif
