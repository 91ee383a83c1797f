/* Gibbs sampling of a dense Ising model, with a chain in each lane. */
#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Chains advance in bundles of this many. */
enum { GIBBS_BUNDLE = 32 };

typedef struct {
    size_t n_spins, n_bundles, n_sweeps;
    const float *couplings, *fields;
    const float *schedule; /* the factor on the energy, in each sweep */
    float *spins;          /* bundles x spins x GIBBS_BUNDLE, each +-1 */
    uint64_t *rng;
} gibbs_job;

OLM_DECLARE_KERNEL(olm_gibbs, gibbs_job)
