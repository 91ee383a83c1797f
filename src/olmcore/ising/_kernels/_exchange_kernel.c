#include "_exchange.h"

#include "random.h"

/* Two vectors of replicas and four spins make eight sums, which hide the latency of an addition. */
enum { GROUP = EXCHANGE_GROUP, PAIR = 2, MOST = EXCHANGE_MAX_REPLICAS };

#define EACH_SPIN(a) \
    OLM_UNROLL \
    for (int a = 0; a < GROUP; a++)
#define EACH_VECTOR(v) \
    OLM_UNROLL \
    for (int v = 0; v < PAIR; v++)

OLM_INLINE void add_neighbours(const exchange_job *job, const float *spins, int list, vf field[GROUP][PAIR]) {
    for (int32_t k = job->starts[list]; k < job->starts[list + 1]; k++) {
        const float *neighbour = spins + (size_t)job->neighbours[k] * job->n_replicas;
        const float *coupling = job->couplings + (size_t)k * GROUP;
        EACH_VECTOR(v) {
            const vf spin = vf_load(neighbour + v * VF_LANES);
            EACH_SPIN(a) field[a][v] += coupling[a] * spin;
        }
    }
}

/* A heat-bath sweep. Each spin's links to earlier spins are final once it is drawn, so the new
 * energy is summed afresh on the way, and rounding never builds up. */
OLM_INLINE void sweep(const exchange_job *job, float *spins, const float *coupling, float *energies, vrng *rng) {
    vf energy[PAIR] = {{0}};
    for (int group = 0; group < job->n_groups; group++) {
        const float *inner = job->inner + group * GROUP * GROUP;
        float *own = spins + (size_t)group * GROUP * job->n_replicas;
        vf earlier[GROUP][PAIR], later[GROUP][PAIR], spin[GROUP][PAIR];
        EACH_SPIN(a)
            EACH_VECTOR(v) earlier[a][v] = vf_splat(job->fields[group * GROUP + a]);
        add_neighbours(job, spins, 2 * group, earlier);
        EACH_SPIN(a)
            EACH_VECTOR(v) later[a][v] = vf_splat(0);
        add_neighbours(job, spins, 2 * group + 1, later);
        EACH_SPIN(a)
            EACH_VECTOR(v) spin[a][v] = vf_load(own + a * job->n_replicas + v * VF_LANES);
        EACH_SPIN(a)
            EACH_VECTOR(v) {
                EACH_SPIN(b) {
                    if (b < a) earlier[a][v] += inner[a * GROUP + b] * spin[b][v];
                    if (b > a) later[a][v] += inner[a * GROUP + b] * spin[b][v];
                }
                const vf odds_down = vf_exp(-2.0f * vf_load(coupling + v * VF_LANES) * (earlier[a][v] + later[a][v]));
                const vf u = rng_uniform(rng);
                spin[a][v] = vf_select(u * odds_down < 1.0f - u, vf_splat(1), vf_splat(-1));
                vf_store(own + a * job->n_replicas + v * VF_LANES, spin[a][v]);
                energy[v] -= spin[a][v] * earlier[a][v];
            }
    }
    EACH_VECTOR(v) vf_store(energies + v * VF_LANES, energy[v]);
}

/* Offer a swap to every other pair of rungs. With the pairs taken in turn, a replica keeps its
 * direction along the ladder until a swap is refused. */
OLM_INLINE void swap(const exchange_job *job, const float *energies, int first, vrng *rng) {
    float gain[MOST] = {0};
    for (int rung = first; rung + 1 < job->n_replicas; rung += 2)
        gain[rung] = (job->ladder[rung + 1] - job->ladder[rung]) * (energies[rung + 1] - energies[rung]);
    for (int rung = 0; rung < job->n_replicas; rung += VF_LANES)
        vf_store(gain + rung, vf_exp(vf_load(gain + rung)) - rng_uniform(rng));
    for (int rung = first; rung + 1 < job->n_replicas; rung += 2) {
        const int32_t pair[] = {job->replica_at[rung], job->replica_at[rung + 1]};
        const int accepted = gain[rung] > 0;
        job->replica_at[rung] = pair[accepted], job->replica_at[rung + 1] = pair[!accepted];
    }
}

void OLM_KERNEL(olm_exchange)(exchange_job *given) {
    const exchange_job copy = *given, *job = &copy;
    vrng rng = rng_load(job->random);
    float coupling[MOST], energy[MOST];
    for (int done = 0; done < job->n_sweeps; done++) {
        float *by_rung = job->energies + (size_t)done * job->n_replicas;
        for (int rung = 0; rung < job->n_replicas; rung++) coupling[job->replica_at[rung]] = job->ladder[rung];
        for (int first = 0; first < job->n_replicas; first += PAIR * VF_LANES)
            sweep(job, job->spins + first, coupling + first, energy + first, &rng);
        for (int rung = 0; rung < job->n_replicas; rung++) by_rung[rung] = energy[job->replica_at[rung]];
        swap(job, by_rung, done & 1, &rng);
    }
    rng_store(job->random, &rng);
}
