/* Training with Potts visible units, and the counts behind sequence weights. */
#ifndef OLM_POTTS_H
#define OLM_POTTS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Chains go down to the sites in groups, a chain in each lane, and meet several letters at a time. */
enum { GROUP = 16, LETTERS_AT_ONCE = 12, MAX_LETTERS = 256 };

/* A unit is one letter of one site. Rows over the hidden layer are `stride` long, a multiple of GROUP,
 * and start on cache lines. Arrays over the units have LETTERS_AT_ONCE to spare. */
typedef struct {
    size_t n_hidden, stride, n_sites, n_letters;
    size_t n_rows, batch_size, n_chains, steps; /* n_chains is zero for CD */
    int centred;
    double l2;
    const uint8_t *data; /* row, site */
    const int64_t *order;
    const double *rates;
    int (*interrupted)(void);
    size_t n_padded; /* units, with those to spare */
    float *weights;  /* panel of GROUP hidden units, unit, GROUP */
    float *hidden_bias, *visible_bias, *hidden_means;
    const float *visible_means;
    float *chains; /* chain, stride: hidden states, with room for whole groups */
    uint64_t *rng;

    /* Scratch. A state is a row of the batch or a chain, and there is room for GROUP more. */
    float *activities; /* state, stride */
    uint32_t *units;   /* state, site: the unit that is on */
    float *lanes;      /* stride, GROUP */
    int was_interrupted;
} potts_job;

OLM_DECLARE_KERNEL(olm_descend_potts, potts_job)

#endif
