/* The two sums in the gradient of the log-likelihood: over given rows, and over all hidden states. */
#ifndef OLM_MOMENTS_H
#define OLM_MOMENTS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Rows of floats are padded to a multiple of PADDING, the lanes of the widest vector. */
enum { PADDING = 16, ROWS_AT_ONCE = 128, MOST_LOW_BITS = 6 };

/* The table has a row for each visible indicator, and a last row with the hidden biases. Column
 * n_hidden has the visible biases: those are the weights of a hidden unit that is always on. */
typedef struct {
    size_t n_rows, row_bytes, n_indicators, n_hidden, width;
    size_t n_letters; /* zero for bits, which are packed into whole words of 64 */
    int by_fours;     /* if so, the table has a row for each of the 16 states of every four bits */
    const uint8_t *rows;
    const float *table;
    const double *shares; /* of each row; or NULL, and then `moments` is left alone */
    uint32_t *lists;      /* scratch: ROWS_AT_ONCE x (the most units that a row can have on + 1) */
    double *log_weights;  /* ln Z p(x); zero at first */
    float *moments;       /* like the table; gains share x p(s|x) x */
} rows_job;

/* A state's lowest bits choose a row of `low_odds`, and the others a block. Potts units come letter by
 * letter, each letter with all sites, and bits as one letter. */
typedef struct {
    size_t first_block, n_blocks, n_low, n_high_bits, n_letters, n_sites;
    double negligible;
    const double *shares;      /* block, low state: p(s) */
    const float *low_odds;     /* site / PADDING, low state, letter, PADDING: e^-field for bits, else e^field */
    const float *high_weights; /* bit and then the bias, letter, site */
    float *low_sums;           /* like low_odds: gains p(s) p(x|s) */
    double *high_sums;         /* like high_weights */
} states_job;

OLM_DECLARE_KERNEL(olm_sum_rows, rows_job)
OLM_DECLARE_KERNEL(olm_sum_states, states_job)

#endif
