/* Probabilities and draws of units, from fields in single precision. */
#ifndef OLM_DRAWS_H
#define OLM_DRAWS_H

#include "_bits.h"
#include "random.h"

/* Each unit's probability as on / total, to a relative error below 1e-6 + 1e-7 |field|.
 * With e^field = 2^(n + f) for a whole n, 2^f is a ratio of two quadratics. */
OLM_INLINE void weigh_states(const int count, vf *on, vf *total, const vf *fields) {
    const float log2_e = 1.44269504f, rounder = 12582912.0f, odd = 8.67783884f;
    vf f[WAYS], whole[WAYS], even[WAYS];
    /* The clamp keeps products of probabilities and rates clear of subnormal numbers. */
    ABREAST(count, f, vf_min(vf_max(fields[k], vf_splat(-41.5f)), vf_splat(41.5f)))
    ABREAST(count, whole, f[k] * log2_e + rounder)
    ABREAST(count, even, whole[k] - rounder)
    ABREAST(count, f, f[k] * log2_e - even[k])
    ABREAST(count, even, f[k] * f[k] + 25.0391067f)
    ABREAST(count, on, even[k] + odd * f[k])
    ABREAST(count, total, even[k] - odd * f[k])
    ABREAST(count, on, (vf)((vu)on[k] + ((vu)whole[k] << 23)))
    ABREAST(count, total, total[k] + on[k])
}

OLM_INLINE void probability_vectors(const int count, vf *fields) {
    vf on[WAYS], total[WAYS];
    weigh_states(count, on, total, fields);
    OLM_UNROLL
    for (int k = 0; k < count; k++) fields[k] = on[k] / total[k];
}

/* No kernel uses all three of the functions that are marked unused. */
__attribute__((unused)) static void to_probabilities(vf *fields, size_t vectors) {
    size_t i = 0;
    for (; i + WAYS <= vectors; i += WAYS) probability_vectors(WAYS, fields + i);
    for (; i < vectors; i++) probability_vectors(1, fields + i);
}

__attribute__((unused)) static void draw_from_probabilities(uint8_t *restrict bits, const vf *p, size_t vectors,
                                                            vrng *state) {
    vrng rng = *state;
    for (size_t i = 0; i < vectors; i++) put_bits(bits, i, vf_less_bits(rng_uniform(&rng), p[i]));
    *state = rng;
}

/* u < on / total, without the division. */
OLM_INLINE void draw_vectors(const int count, uint8_t *bits, const vf *fields, size_t first, vrng *rng) {
    vf on[WAYS], total[WAYS];
    weigh_states(count, on, total, fields + first);
    OLM_UNROLL
    for (int k = 0; k < count; k++) put_bits(bits, first + k, vf_less_bits(rng_uniform(rng) * total[k], on[k]));
}

__attribute__((unused)) static void draw_from_fields(uint8_t *restrict bits, const vf *fields, size_t vectors,
                                                     vrng *state) {
    vrng rng = *state;
    size_t i = 0;
    for (; i + WAYS <= vectors; i += WAYS) draw_vectors(WAYS, bits, fields, i, &rng);
    for (; i < vectors; i++) draw_vectors(1, bits, fields, i, &rng);
    *state = rng;
}

#endif
