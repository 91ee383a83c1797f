/* Metropolis flips of single hidden units, with the visible layer summed out. flips.py says why. */
#ifndef OLM_FLIPS_H
#define OLM_FLIPS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* A row over the visible layer has n_letters x n_sites numbers, letter by letter; bits count as one
 * letter. n_sites is a multiple of SITE_PADDING. */
enum { SITE_PADDING = 16 };

typedef struct {
    size_t n_chains, n_hidden, n_sites, n_letters, n_tried, n_sweeps;
    const float *weights;      /* a row for each hidden unit, and then the visible biases */
    const float *factors;      /* for each tried unit, the rows e^w and e^-w */
    const int64_t *tried;      /* the units to flip, in order */
    const double *hidden_bias; /* of the tried units */
    const double *largest;     /* the largest |w| of each, at most 30 */
    const float *patience;     /* chain, sweep, tried unit: exponential random numbers */
    uint8_t *states;           /* chain, hidden unit */
    double *rises;             /* for each chain, what its flips added to ln p(s), but for the hidden biases */
    float *scratch;            /* three rows */
    size_t *places;            /* scratch for n_hidden + 1 numbers */
} flips_job;

OLM_DECLARE_KERNEL(olm_flip_units, flips_job)

#endif
