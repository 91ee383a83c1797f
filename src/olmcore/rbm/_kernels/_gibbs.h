/* Block Gibbs sweeps along a list of RBMs. _sampling/rungs.py gives the
 * mathematics, and _sampling/indicators.py the layout. */
#ifndef OLM_GIBBS_H
#define OLM_GIBBS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

enum {
    COLUMNS = 64,          /* of the weights, that lie together: two cache lines a row */
    CHAINS_PER_STREAM = 8, /* of random numbers */
    MOST_IN_GROUP = 5,     /* rows whose sums make a table. Eight groups may reach past the last row. */
    TABLE_BYTES = (8 << MOST_IN_GROUP) * COLUMNS * 2,
    LIST_BYTES = 3, /* of scratch, for each indicator */
};

/* A layer is a row of `width` indicators, a multiple of 32, from place `first` of a chain's state.
 * Bits have one letter. Potts units come letter by letter, each letter with all `n_sites`. */
typedef struct {
    const int16_t *rows; /* planes x sets of COLUMNS x the other layer's width x COLUMNS */
    size_t first, width, n_sites, n_letters;

    /* Scratch, zero at first. */
    int16_t *sums;    /* planes x chains x width: the rows of the indicators in `summed`, added up */
    uint32_t *summed; /* planes x chains x the other layer's words */
} gibbs_layer;

typedef struct {
    gibbs_layer visible, hidden;
    size_t n_rungs, n_planes, n_chains, n_steps;
    const double *scales; /* rungs x planes: the nats for which a weight of 1 stands */
    const int64_t *live;  /* planes: the hidden units up to the last that has weights, and at least 1 */
    const float *biases;  /* rungs x both widths */
    const double *times;  /* steps + 1; the rungs lie evenly from 0 to 1 */
    int from_visible;     /* whether to draw the hidden layer before the first sweep */
    uint32_t *states;     /* chains x both layers' words */
    double *gains;        /* chains: the log weight gained so far */
    uint64_t *streams;

    /* Scratch, each from the start of a cache line. */
    float *floats; /* 5 x the greater width */
    void *lists;   /* TABLE_BYTES, and chains x (the greater width + 256) x LIST_BYTES */
} gibbs_job;

OLM_DECLARE_KERNEL(olm_gibbs, gibbs_job)

#endif
