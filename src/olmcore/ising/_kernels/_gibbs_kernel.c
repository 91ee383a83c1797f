/* A sweep draws each spin given the others, and then offers to flip them all. */
#include "_gibbs.h"
#include "random.h"

#define VECTORS (GIBBS_BUNDLE / VF_LANES)
/* Enough partial sums to hide the latency of a multiply-add. */
#define SPLIT (VECTORS < 8 ? 8 / VECTORS : 1)

OLM_INLINE void draw_spin(const gibbs_job *job, float *spins, size_t i, float scale, vrng *rng) {
    const size_t n = job->n_spins;
    const float *links = job->couplings + i * n;
    vf sums[SPLIT * VECTORS] = {0};
    size_t j = 0;
    for (; j + SPLIT <= n; j += SPLIT) {
        OLM_UNROLL
        for (int k = 0; k < SPLIT * VECTORS; k++)
            sums[k] += links[j + k / VECTORS] * vf_load(spins + j * GIBBS_BUNDLE + k * VF_LANES);
    }
    for (; j < n; j++) {
        OLM_UNROLL
        for (int k = 0; k < VECTORS; k++) sums[k] += links[j] * vf_load(spins + j * GIBBS_BUNDLE + k * VF_LANES);
    }
    OLM_UNROLL
    for (int k = VECTORS; k < SPLIT * VECTORS; k++) sums[k % VECTORS] += sums[k];
    OLM_UNROLL
    for (int k = 0; k < VECTORS; k++) {
        const vi up = rng_uniform(rng) < vf_sigmoid(2 * scale * (sums[k] + job->fields[i]));
        vf_store(spins + i * GIBBS_BUNDLE + k * VF_LANES, vf_select(up, vf_splat(1), vf_splat(-1)));
    }
}

/* Only the fields tell a state from its mirror image, which single flips may never reach. */
OLM_INLINE void mirror(const gibbs_job *job, float *spins, float scale, vrng *rng) {
    for (float *lanes = spins; lanes < spins + GIBBS_BUNDLE; lanes += VF_LANES) {
        vf along = {0};
        for (size_t i = 0; i < job->n_spins; i++) along += job->fields[i] * vf_load(lanes + i * GIBBS_BUNDLE);
        const vf sign = vf_select(rng_uniform(rng) < vf_sigmoid(2 * scale * along), vf_splat(1), vf_splat(-1));
        for (size_t i = 0; i < job->n_spins; i++)
            vf_store(lanes + i * GIBBS_BUNDLE, sign * vf_load(lanes + i * GIBBS_BUNDLE));
    }
}

void OLM_KERNEL(olm_gibbs)(gibbs_job *job) {
    vrng rng = rng_load(job->rng);
    for (size_t bundle = 0; bundle < job->n_bundles; bundle++) {
        float *spins = job->spins + bundle * job->n_spins * GIBBS_BUNDLE;
        for (size_t sweep = 0; sweep < job->n_sweeps; sweep++) {
            for (size_t i = 0; i < job->n_spins; i++) draw_spin(job, spins, i, job->schedule[sweep], &rng);
            mirror(job, spins, job->schedule[sweep], &rng);
        }
    }
    rng_store(job->rng, &rng);
}
