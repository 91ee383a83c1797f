/* Block Gibbs sweeps of tempered RBM chains. tempering.py gives the mathematics. */
#ifndef OLM_CHAINS_H
#define OLM_CHAINS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Rows are `stride` numbers long, a multiple of 32. A packed state takes stride / 8 bytes. */
typedef struct {
    const float *table;     /* groups x patterns (16 or 256) x stride */
    const int16_t *rounded; /* the same in 4096ths of a nat times `coarseness`; or NULL */
    int coarseness;
    const float *reference, *slope;
    size_t n_groups, n_patterns, stride, n_units;
    /* Zero for bits. Potts units come letter by letter, each letter with all sites, padded to 16. */
    size_t n_letters;
} chain_layer;

typedef struct {
    chain_layer visible, hidden;
    size_t n_chains, n_rungs, n_sweeps;
    uint64_t first_sweep, record_every;
    int weighed;          /* whether U is needed */
    const double *betas;  /* sweeps x rungs */
    uint8_t *states;      /* chains x rungs x packed hidden state */
    uint8_t *headings;    /* chains x rungs: which end of the ladder a replica last touched */
    int64_t *round_trips; /* chains */
    double *rejections;   /* chains x rungs: summed chances of refusing a swap with the next rung */
    uint64_t *rng;
    uint8_t *records;      /* records x chains x packed hidden state, of the top rung */
    double *record_slopes; /* records x chains; zero unless weighed */

    /* Scratch. The arrays of bits have a row for each chain, and eight bytes to spare. */
    double *slopes; /* chains x rungs */
    uint8_t *visible_bits, *hidden_bits, *maybe;
    float *fields;    /* a row for each chain and one more, from the start of a cache line */
    uint32_t *doubts; /* as long as `fields` */
} chain_job;

OLM_DECLARE_KERNEL(olm_sweep_chains, chain_job)

#endif
