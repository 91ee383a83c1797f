#include <math.h>

#include "_weigh.h"
#include "vector.h"

#define EACH_LEVEL(l) for (size_t l = 0; l < n_levels; l += VD_LANES)

/* The entropy of bins of -ln p(s) = J excess + log_z. Levels ascend, so a bin's are side by side. */
static double binned_entropy(const weigh_job *job, double coupling, double log_z, double z) {
    const double slope = coupling / job->delta, start = log_z / job->delta + 0.5;
    double entropy = 0;
    int n_bins = 0;
    for (size_t l = 0; l < job->n_levels;) {
        const double edge = floor(slope * job->excess[l] + start) + 1;
        double sum = job->weights[l++];
        while (l < job->n_levels && slope * job->excess[l] + start < edge) sum += job->weights[l++];
        if (sum > 0) entropy -= sum / z * log(sum / z), n_bins++;
    }
    return n_bins > 1 && entropy > 0 ? entropy : 0;
}

static void weigh(const weigh_job *job, size_t index) {
    const size_t n_levels = job->n_levels;
    const double *excess = job->excess, *log_degeneracy = job->log_degeneracy;
    const double coupling = job->couplings[index];
    double *weights = job->weights;

    /* Stored, so that the likeliest level's weight is exactly 1 however the compiler rounds. */
    vd highest = vd_splat(-INFINITY);
    EACH_LEVEL(l) {
        const vd log_weight = vd_load(log_degeneracy + l) - coupling * vd_load(excess + l);
        vd_store(weights + l, log_weight);
        highest = vd_max(highest, log_weight);
    }
    double top = highest[0];
    for (size_t lane = 1; lane < VD_LANES; lane++) top = fmax(top, highest[lane]);

    vd total = {0}, surprise = {0}, states = {0}, energy = {0}, spread = {0};
    EACH_LEVEL(l) {
        /* The floor keeps the products away from subnormal numbers, which are slow. */
        const vd depth = vd_min(top - vd_load(weights + l), vd_splat(600));
        const vd weight = vd_select(depth < 600.0, vd_exp(-depth), vd_splat(0));
        vd_store(weights + l, weight);
        total += weight, surprise += weight * depth;
        states += weight * vd_load(log_degeneracy + l), energy += weight * vd_load(excess + l);
    }
    const double z = vd_sum(total), mean = vd_sum(energy) / z;
    EACH_LEVEL(l) {
        const vd deviation = vd_load(excess + l) - mean;
        spread += vd_load(weights + l) * deviation * deviation;
    }

    const double relevance = log(z) + vd_sum(surprise) / z;
    const double binned = job->delta > 0 ? binned_entropy(job, coupling, top + log(z), z) : relevance;
    const double found[] = {relevance + vd_sum(states) / z, binned, mean, vd_sum(spread) / z};
    for (size_t row = 0; row < 4; row++) job->averages[row * job->n_couplings + index] = found[row];
}

void OLM_KERNEL(olm_weigh)(weigh_job *job) {
    for (size_t index = 0; index < job->n_couplings; index++) weigh(job, index);
}
