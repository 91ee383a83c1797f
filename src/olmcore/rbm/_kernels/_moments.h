/* The two sums in the gradient of the log-likelihood: over given rows, and over all hidden states. */
#ifndef OLM_MOMENTS_H
#define OLM_MOMENTS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

enum {
    PADDING = 16,       /* rows of floats are padded to a multiple of this, the lanes of the widest vector */
    ROWS_AT_ONCE = 256, /* a multiple of 64 */
    MOST_LOW_BITS = 6,
    MOST_GROUPS = 8, /* of four high bits */
    TABLE_ROWS = (1 << MOST_LOW_BITS) + 16 * MOST_GROUPS,
};

/* The table has a row for each visible indicator, then zeros up to a multiple of 32, and a last row with
 * the hidden biases. Column n_hidden has the visible biases: the weights of a hidden unit that is always on. */
typedef struct {
    size_t n_rows, row_bytes, n_indicators, bias_row, n_hidden, width;
    size_t n_letters; /* zero for bits, which are packed into whole words of 64 */
    const uint8_t *rows;
    const float *table;
    const double *shares; /* of each row; or NULL, and then `moments` is left alone */
    uint32_t *lists;      /* scratch: ROWS_AT_ONCE x the most units that a row can have on */
    double *log_weights;  /* ln Z p(x); zero at first */
    float *moments;       /* like the table; gains share x p(s|x) x */
} rows_job;

/* A state of a block that counts. */
typedef struct {
    uint32_t low;
    float share;
} kept_state;

/* A state's lowest bits give its place in a block, and the others choose the block. Potts units come letter
 * by letter, each letter with all sites, and bits as one letter. */
typedef struct {
    size_t first_block, n_blocks, n_low_bits, n_hidden, n_letters, n_sites;
    double negligible;
    const double *shares; /* block, place: p(s) */
    const float *weights; /* hidden unit and then the bias, letter, site */
    double *sums;         /* like the weights; gains p(s) p(x|s) s */

    /* Scratch. */
    kept_state *kept; /* as many as the shares, and one more */
    uint32_t *blocks; /* 2 x (n_blocks + 1) */
    float *tables;    /* 2 x TABLE_ROWS x n_letters x PADDING, from the start of a cache line */
} states_job;

OLM_DECLARE_KERNEL(olm_sum_rows, rows_job)
OLM_DECLARE_KERNEL(olm_sum_states, states_job)

#endif
