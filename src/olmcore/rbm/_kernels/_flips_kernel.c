/* Turning unit i on multiplies p(s) by e^b_i, and by the mean of e^(w_i x_j) under p(x_j|s) for each site j.
 * So a chain keeps p(x_j|s), and a trial costs a multiply-add and a multiplication for each bit or letter. */
#include <math.h>

#include "_bits.h"
#include "_flips.h"

#define EACH(k, count) \
    OLM_UNROLL \
    for (int k = 0; k < (count); k++)
#define EACH_VECTOR(j, count) for (size_t j = 0; j < (count); j += VF_LANES)

/* Single precision reaches e^87. Chances are kept above e^-80, and are found anew from the fields before
 * the flips could have raised one by e^60. */
#define LARGEST_LOG 80.0
#define LEAST_CHANCE 2e-35f
#define FARTHEST_DRIFT 60.0
#define LN2 (OLM_LN2_HIGH + OLM_LN2_LOW)

/* For bits, `chances` has the chance of a 1 and then, a row later, that of a 0. */
static void find_chances(const flips_job *job, const float *fields, float *chances) {
    const size_t n = job->n_sites, q = job->n_letters;
    EACH_VECTOR(j, n) {
        vf top = q == 1 ? (vf){0} : vf_load(fields + j), total = {0};
        for (size_t a = 0; a < q; a++) top = vf_max(top, vf_load(fields + a * n + j));
        for (size_t a = 0; a < q + (q == 1); a++) {
            const vf odds = vf_exp((a < q ? vf_load(fields + a * n + j) : (vf){0}) - top);
            vf_store(chances + a * n + j, odds);
            total += odds;
        }
        const vf scale = 1.0f / total;
        for (size_t a = 0; a < q + (q == 1); a++) vf_store(chances + a * n + j, vf_load(chances + a * n + j) * scale);
    }
}

OLM_INLINE vf site_factor(const int bits, size_t n, size_t q, const float *chances, const float *factors) {
    if (bits) return vf_load(chances) * vf_load(factors) + vf_load(chances + n);
    vf even = {0}, odd = {0};
    size_t a = 0;
    for (; a + 1 < q; a += 2) {
        even += vf_load(chances + a * n) * vf_load(factors + a * n);
        odd += vf_load(chances + (a + 1) * n) * vf_load(factors + (a + 1) * n);
    }
    return even + odd + (a < q ? vf_load(chances + a * n) * vf_load(factors + a * n) : (vf){0});
}

typedef struct {
    float mantissa, exponent;
} product;

/* Returns the product of all sites' factors, none of which is beyond e^largest. */
OLM_INLINE product all_factors(const int bits, const flips_job *job, const float *chances, const float *factors,
                               double largest) {
    const size_t n = job->n_sites, q = job->n_letters;
    const size_t run = largest * (double)n < LARGEST_LOG ? n : 4 * VF_LANES * (size_t)(LARGEST_LOG / largest);
    vf mantissas[4] = {vf_splat(1), vf_splat(1), vf_splat(1), vf_splat(1)};
    vi exponents = {0};
    for (size_t j = 0; j < n;) {
        const size_t end = n - j < run ? n : j + run;
        for (; j + 4 * VF_LANES <= end; j += 4 * VF_LANES)
            EACH(k, 4) mantissas[k] *= site_factor(bits, n, q, chances + j + k * VF_LANES, factors + j + k * VF_LANES);
        EACH(k, 3)
            if (j < end) mantissas[k] *= site_factor(bits, n, q, chances + j, factors + j), j += VF_LANES;
        EACH(k, 4) {
            exponents += ((vi)mantissas[k] >> 23) - 127;
            mantissas[k] = (vf)(((vi)mantissas[k] & 0x007fffff) | 0x3f800000);
        }
    }
    return (product){multiply_lanes((mantissas[0] * mantissas[1]) * (mantissas[2] * mantissas[3])),
                     add_lanes(__builtin_convertvector(exponents, vf))};
}

OLM_INLINE double logarithm(product of) { return logf(of.mantissa) + of.exponent * LN2; }

/* Read as a whole number, a float is 2^23 (127 + its logarithm to base 2, less 0 to 0.0861). */
OLM_INLINE double least_logarithm(product of) {
    int32_t bits;
    memcpy(&bits, &of.mantissa, sizeof bits);
    return (bits * 0x1p-23 + (of.exponent - 127)) * LN2;
}

OLM_INLINE void move_chances(const int bits, const flips_job *job, float *chances, const float *factors) {
    const size_t n = job->n_sites, q = bits ? 1 : job->n_letters;
    const vf least = vf_splat(LEAST_CHANCE);
    EACH_VECTOR(j, n) {
        const vf scale = 1.0f / site_factor(bits, n, q, chances + j, factors + j);
        for (size_t a = j; a < q * n; a += n)
            vf_store(chances + a, vf_max(vf_load(chances + a) * (vf_load(factors + a) * scale), least));
        if (bits) vf_store(chances + n + j, vf_max(vf_load(chances + n + j) * scale, least));
    }
}

static void add_row(float *restrict fields, const float *restrict row, size_t width, float sign) {
    EACH_VECTOR(j, width) vf_store(fields + j, vf_load(fields + j) + sign * vf_load(row + j));
}

/* Sets `size` vectors of the fields to the sum of the `count` rows that begin at these places. */
OLM_INLINE void sum_strip(const int size, float *fields, const float *weights, const size_t *places, size_t count) {
    vf sum[4] = {0};
    for (size_t i = 0; i < count; i++)
        EACH(k, size) sum[k] += vf_load(weights + places[i] + k * VF_LANES);
    EACH(k, size) vf_store(fields + k * VF_LANES, sum[k]);
}

static void find_fields(const flips_job *job, const uint8_t *state, float *fields) {
    const size_t width = job->n_sites * job->n_letters;
    size_t *places = job->places, count = 1, j = 0;
    places[0] = job->n_hidden * width;
    for (size_t unit = 0; unit < job->n_hidden; unit++) places[count] = unit * width, count += state[unit] != 0;
    for (; j + 4 * VF_LANES <= width; j += 4 * VF_LANES) sum_strip(4, fields + j, job->weights + j, places, count);
    for (; j < width; j += VF_LANES) sum_strip(1, fields + j, job->weights + j, places, count);
}

OLM_INLINE double flip_chain(const int bits, const flips_job *job, uint8_t *state, const float *patience) {
    const size_t width = job->n_sites * job->n_letters;
    float *fields = job->scratch, *chances = fields + width;
    find_fields(job, state, fields);
    double drift = INFINITY, risen = 0;
    for (size_t sweep = 0; sweep < job->n_sweeps; sweep++)
        for (size_t i = 0; i < job->n_tried; i++) {
            if (drift + job->largest[i] > FARTHEST_DRIFT) find_chances(job, fields, chances), drift = 0;
            const size_t unit = (size_t)job->tried[i], on = state[unit];
            const float *factors = job->factors + (2 * i + on) * width, sign = on ? -1 : 1;
            const product factor = all_factors(bits, job, chances, factors, job->largest[i]);
            const double needed = -*patience++ - sign * job->hidden_bias[i], least = least_logarithm(factor);
            /* Few trials are so close that they must wait for the logarithm. */
            if (least + 0.0862 * LN2 <= needed || (least <= needed && logarithm(factor) <= needed)) continue;
            risen += logarithm(factor);
            state[unit] = !on;
            add_row(fields, job->weights + unit * width, width, sign);
            move_chances(bits, job, chances, factors);
            drift += job->largest[i];
        }
    return risen;
}

void OLM_KERNEL(olm_flip_units)(flips_job *job) {
    for (size_t chain = 0; chain < job->n_chains; chain++) {
        uint8_t *state = job->states + chain * job->n_hidden;
        const float *patience = job->patience + chain * job->n_sweeps * job->n_tried;
        if (job->n_letters == 1) job->rises[chain] = flip_chain(1, job, state, patience);
        else job->rises[chain] = flip_chain(0, job, state, patience);
    }
}
