/* Flips hidden units one by one while that raises p(s). The visible layer is summed out, so a flip
 * takes along all the visible units that depend on it, which a Gibbs sweep cannot do. */
#include <math.h>

#include "_gibbs.h"
#include "vector.h"

/* Far more than an ascent takes. It ends one that rounding sends in a circle. */
#define MOST_PASSES 12

/* p(x|s) from the fields. Bits have one letter, and `off` is the chance that it is not on. */
static void find_chances(const climb_job *job, const float *fields, float *chances, float *off) {
    const size_t n_sites = job->n_sites, end = n_sites * job->n_letters;
    const vf empty = vf_splat(job->n_letters == 1 ? 0 : -3e38f);
    for (size_t first = 0; first < n_sites; first += VF_LANES) {
        vf top = empty;
        for (size_t i = first; i < end; i += n_sites) top = vf_max(top, vf_load(fields + i));
        /* The floor keeps products of chances and odds clear of subnormal numbers. */
        const vf floor = vf_splat(-45), none = vf_exp(vf_max(empty - top, floor));
        vf total = none;
        for (size_t i = first; i < end; i += n_sites) {
            vf_store(chances + i, vf_exp(vf_max(vf_load(fields + i) - top, floor)));
            total += vf_load(chances + i);
        }
        for (size_t i = first; i < end; i += n_sites) vf_store(chances + i, vf_load(chances + i) / total);
        vf_store(off + first, none / total);
    }
}

/* ln of the product over sites of the mean of `odds`. Its powers of two are kept apart. */
OLM_INLINE float log_mean_odds(const size_t n_letters, size_t n_sites, const float *odds, const float *chances,
                               const float *off) {
    vf product = vf_splat(1);
    vi powers = {0};
    for (size_t first = 0; first < n_sites; first += VF_LANES) {
        vf mean = vf_load(off + first);
        for (size_t a = 0, i = first; a < n_letters; a++, i += n_sites)
            mean += vf_load(chances + i) * vf_load(odds + i);
        const vi bits = (vi)(product * mean);
        powers += (bits >> 23) - 127;
        product = (vf)((bits & 0x7fffff) | 0x3f800000);
    }
    float whole = 1;
    for (int lane = 0; lane < VF_LANES; lane++) whole *= product[lane];
    return logf(whole) + 0.693147181f * (float)vi_sum(powers);
}

static void add_row(float *fields, const float *row, float sign, size_t size) {
    for (size_t i = 0; i < size; i++) fields[i] += sign * row[i];
}

void OLM_KERNEL(olm_climb)(climb_job *job) {
    const size_t n_hidden = job->n_hidden, n_sites = job->n_sites, size = job->n_letters * n_sites;
    float *fields = job->floats, *chances = fields + size, *off = chances + size;
    for (size_t state = 0; state < job->n_states; state++) {
        uint8_t *s = job->states + state * n_hidden;
        memcpy(fields, job->visible_bias, size * sizeof *fields);
        for (size_t unit = 0; unit < n_hidden; unit++)
            if (s[unit]) add_row(fields, job->weights + unit * size, 1, size);
        find_chances(job, fields, chances, off);
        /* Each state begins at another unit, since the order decides which peak is reached. */
        size_t unit = state * 7919 % n_hidden;
        for (size_t tries = 0, idle = 0; idle < n_hidden && tries < MOST_PASSES * n_hidden; tries++, idle++) {
            unit = unit + 1 < n_hidden ? unit + 1 : 0;
            const float sign = s[unit] ? -1 : 1, *odds = job->odds[s[unit]] + unit * size;
            const float rise = job->n_letters == 1 ? log_mean_odds(1, n_sites, odds, chances, off)
                                                   : log_mean_odds(job->n_letters, n_sites, odds, chances, off);
            if (rise + sign * job->hidden_bias[unit] < 0.01f) continue;
            s[unit] ^= 1, idle = 0;
            add_row(fields, job->weights + unit * size, sign, size);
            find_chances(job, fields, chances, off);
        }
    }
}
