#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

enum { DESCEND_DONE, DESCEND_INTERRUPTED, DESCEND_NO_MEMORY };

/* Rows of bits hold eight units to a byte, the first unit in the lowest bit. */
typedef struct {
    size_t n_hidden, n_visible, n_rows, batch_size, steps;
    int persistent;
    const uint8_t *data;  /* rows of bits */
    const int64_t *order; /* the n_rows rows to learn from */
    const double *rates;  /* one for each batch */
    int (*interrupted)(void);

    /* The state: written only when the status is DESCEND_DONE. */
    float *weights, *hidden_bias, *visible_bias;
    uint8_t *chains; /* if persistent, batch_size rows of hidden bits */
    uint64_t *rng;

    int status;
} descend_job;

OLM_DECLARE_KERNEL(olm_descend, descend_job)
