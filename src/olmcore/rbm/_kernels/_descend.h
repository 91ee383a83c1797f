#ifndef OLM_DESCEND_H
#define OLM_DESCEND_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* The weight of a batch in the running means of the hidden units. */
#define MEANS_RATE 0.01f

enum { DESCEND_DONE, DESCEND_INTERRUPTED, DESCEND_NO_MEMORY };

/* Rows of bits hold eight units to a byte, the first unit in the lowest bit. A Potts site is a visible unit for
 * each of its letters, and a byte of the data. */
typedef struct {
    size_t n_hidden, n_visible, n_letters, n_rows, batch_size, steps;
    int persistent, centred;
    double l2;
    const uint8_t *data;  /* rows of bits or of letters */
    const int64_t *order; /* the n_rows rows to learn from */
    const double *rates;  /* one for each batch */
    int (*interrupted)(void);

    size_t n_chains;            /* by tiles, the batch's size */
    size_t threads;             /* only by panels */
    const float *probabilities; /* only by panels: rows to draw the data from, or NULL */

    /* The state: written only when the status is DESCEND_DONE. */
    float *weights, *hidden_bias, *visible_bias;
    float *means;    /* of the visible units and then of the hidden ones, for centring */
    uint8_t *chains; /* if persistent, n_chains rows of hidden bits */
    uint64_t *rng;

    int status;
} descend_job;

OLM_DECLARE_KERNEL(olm_descend_by_letters, descend_job)
OLM_DECLARE_KERNEL(olm_descend_by_panels, descend_job)
OLM_DECLARE_KERNEL(olm_descend_by_tiles, descend_job)

#endif
