/* Block Gibbs sweeps along a path of RBMs with 16-bit weights. path.py gives the mathematics. */
#ifndef OLM_ANNEAL_H
#define OLM_ANNEAL_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

enum { LIST_BYTES = 3 };

/* A layer is a row of indicators, padded to `stride`, a multiple of 32. Its state is a bit for each,
 * in `words` words. */
typedef struct {
    const int16_t *rows; /* strips x the other layer's indicators x the columns of a strip */
    const float *bias;   /* knots x stride, at even times from 0 to 1; linear between them */
    size_t n_rows, strip, n_knots, stride, words, n_sites, n_letters;
    uint64_t *states; /* chains x words */

    /* Scratch, zero at first. */
    int16_t *sums;    /* chains x stride: the sum of the rows of the indicators in `summed` */
    uint64_t *summed; /* chains x the other layer's words */
} anneal_layer;

typedef struct {
    anneal_layer visible, hidden;
    float unit; /* of the weights, in nats */
    size_t n_chains, n_steps;
    const double *times; /* steps + 1 */
    double *gains;       /* chains: the log weight gained so far */
    uint64_t *rng;

    /* Scratch, for the wider layer. */
    float *floats; /* 3 x stride */
    void *lists;   /* chains x (stride + 256) x LIST_BYTES, from the start of a cache line */
} anneal_job;

OLM_DECLARE_KERNEL(olm_anneal, anneal_job)

#endif
