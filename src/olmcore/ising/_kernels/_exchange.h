/* Replica exchange for an Ising model, with one replica in each lane of a vector. */
#include <stdint.h>

#include "dispatch.h"

/* Spins are updated in groups that share one pass over their neighbours. The number of replicas is
 * a multiple of EXCHANGE_TILE. */
enum { EXCHANGE_GROUP = 4, EXCHANGE_TILE = 32, EXCHANGE_MAX_REPLICAS = 64 };

typedef struct {
    int n_groups, n_replicas, n_sweeps;
    /* Group g's neighbours in earlier groups run from starts[2g], and in later ones from
     * starts[2g + 1] to starts[2g + 2]. Each has a coupling to every spin of the group. */
    const int32_t *starts, *neighbours;
    const float *couplings;
    const float *inner; /* groups x GROUP x GROUP: the couplings within each group */
    const float *fields;
    const float *ladder; /* the coupling J of each rung */
    int32_t *replica_at; /* for each rung */
    float *spins;        /* spins x replicas, each +-1 */
    float *energies;     /* sweeps x rungs */
    uint64_t *random;
} exchange_job;

OLM_DECLARE_KERNEL(olm_exchange, exchange_job)
