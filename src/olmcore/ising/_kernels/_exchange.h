/* Replica exchange for an Ising model, with one replica in each lane of a vector. */
#include <stdint.h>

#include "dispatch.h"

/* Spins are updated in groups that share one pass over their neighbours. The number of replicas is
 * a multiple of EXCHANGE_TILE. */
enum { EXCHANGE_GROUP = 4, EXCHANGE_TILE = 32, EXCHANGE_MAX_REPLICAS = 64, EXCHANGE_MAX_LAWS = 32 };
enum { EXCHANGE_MAX_SPINS = 2048 };

typedef struct {
    int n_groups, n_replicas, n_sweeps;
    /* Group g's neighbours in earlier groups run from starts[2g], and in later ones from
     * starts[2g + 1] to starts[2g + 2]. Each has a coupling to every spin of the group. */
    const int32_t *starts, *neighbours;
    const float *couplings;
    /* If given, all couplings are 0 or +-1, and a neighbour is a word of 32 spins. For each spin of
     * the group it has two masks, of the links and of the negative ones. `couplings` then holds the
     * number of links of each list and spin. */
    const uint32_t *masks;
    const float *inner; /* groups x GROUP x GROUP: the couplings within each group */
    const float *fields;
    const float *ladder; /* the coupling J of each rung */
    int32_t *replica_at; /* for each rung */
    float *spins;        /* spins x replicas, each +-1 */
    float *energies;     /* sweeps x rungs */
    uint64_t *random;

    /* If given, no replica leaves its rung, and each sweep adds every spin's mean, given the others. */
    float *means; /* spins x rungs */

    /* A law stands for one mode at one rung: ln q(s) = log_scale + sum_i bias_i s_i. If there are
     * any, a jump of `n_steps` steps follows once `wait` sweeps have passed, and then every `period`. */
    int n_laws, n_steps, period, wait;
    const int32_t *laws_at;  /* how many of them each rung uses */
    const float *biases;     /* laws x spins x rungs */
    const float *log_scales; /* laws x rungs */
    float *scratch;          /* 2 x spins x rungs */
    float *jumps;            /* 2 x rungs: counts those offered, and those taken */
} exchange_job;

OLM_DECLARE_KERNEL(olm_exchange, exchange_job)
