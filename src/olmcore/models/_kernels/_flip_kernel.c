#include "_flip.h"
#include "vector.h"

OLM_INLINE vd mean_factor(const double *p, const double *factor, size_t n_letters, size_t n_sites) {
    vd mean = vd_load(p) * vd_load(factor);
    for (size_t a = 1; a < n_letters; a++)
        mean += vd_load(p + a * n_sites) * vd_load(factor + a * n_sites);
    return mean;
}

OLM_INLINE void offer_flip(const flip_job *job, size_t walker, size_t unit, size_t n_letters) {
    const size_t n_sites = job->n_sites, size = n_letters * n_sites;
    const size_t place = walker * job->n_hidden + unit, stretch = job->run * VD_LANES;
    const uint8_t is_on = job->states[place];
    const double *factor = job->factors + (2 * unit + is_on) * size;
    double *p = job->letters + walker * size;

    vd logs = {0};
    for (size_t first = 0; first < n_sites; first += stretch) {
        const size_t end = first + stretch < n_sites ? first + stretch : n_sites;
        vd product = vd_splat(1.0);
        for (size_t j = first; j < end; j += VD_LANES)
            product *= mean_factor(p + j, factor + j, n_letters, n_sites);
        logs += vd_log(product);
    }
    const double gain = vd_sum(logs) + (is_on ? -job->bias[unit] : job->bias[unit]);
    if (job->beta * gain <= job->noise[place]) return;

    job->states[place] = !is_on;
    job->log_weights[walker] += gain;
    for (size_t j = 0; j < n_sites; j += VD_LANES) {
        const vd scale = 1.0 / mean_factor(p + j, factor + j, n_letters, n_sites);
        for (size_t at = j; at < size; at += n_sites)
            vd_store(p + at, vd_load(p + at) * vd_load(factor + at) * scale);
    }
}

/* A unit's factors are fetched once for this many walkers. */
#define ABREAST_WALKERS 16

void OLM_KERNEL(olm_flip)(flip_job *job) {
    for (size_t first = 0; first < job->n_walkers; first += ABREAST_WALKERS)
        for (size_t unit = 0; unit < job->n_hidden; unit++)
            for (size_t k = first; k < first + ABREAST_WALKERS && k < job->n_walkers; k++) {
                if (job->n_letters == 2) offer_flip(job, k, unit, 2);
                else offer_flip(job, k, unit, job->n_letters);
            }
}
