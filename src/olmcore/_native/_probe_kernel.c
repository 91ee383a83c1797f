/* Exposes the shared vector functions to the tests, and the processor's peak to the benchmarks. */
#include "_probe.h"
#include "random.h"

void OLM_KERNEL(olm_probe)(probe_job *job) {
    double *values = job->values;
    if (job->function == PROBE_EXP || job->function == PROBE_LOG) {
        for (size_t i = 0; i < job->size; i += VD_LANES) {
            vd x = vd_load(values + i);
            vd_store(values + i, job->function == PROBE_EXP ? vd_exp(x) : vd_log(x));
        }
        return;
    }
    vrng rng = rng_load(job->rng);
    for (size_t i = 0; i < job->size; i += VF_LANES) {
        vf x = {0};
        for (int lane = 0; lane < VF_LANES; lane++) x[lane] = (float)values[i + lane];
        x = job->function == PROBE_UNIFORM ? rng_uniform(&rng) : vf_exp(x);
        for (int lane = 0; lane < VF_LANES; lane++) values[i + lane] = x[lane];
    }
    rng_store(job->rng, &rng);
}

/* Enough independent chains to hide the latency of a multiply-add. */
#define CHAINS 12

void OLM_KERNEL(olm_peak)(peak_job *job) {
    vd chain[CHAINS], factor = vd_splat(0.5 + job->sink), total = {0};
    for (int k = 0; k < CHAINS; k++) chain[k] = vd_splat(k + 2.0);
    for (size_t round = 0; round < job->rounds; round++) {
#pragma GCC unroll 12
        for (int k = 0; k < CHAINS; k++) chain[k] = chain[k] * factor + factor;
    }
    for (int k = 0; k < CHAINS; k++) total += chain[k];
    job->sink = vd_sum(total);
    job->multiply_adds = (double)job->rounds * CHAINS * VD_LANES;
}
