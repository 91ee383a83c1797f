/* Blackman and Vigna's xoshiro256+ generator, one independent stream in each 64-bit lane.
 * The caller owns the state: 4 x RNG_STREAMS words, from seeds.lane_state. */
#ifndef OLM_RANDOM_H
#define OLM_RANDOM_H

#include "vector.h"

#define RNG_STREAMS 8

typedef struct {
    vul a, b, c, d;
} vrng;

OLM_INLINE vrng rng_load(const uint64_t *state) {
    return (vrng){vul_load(state), vul_load(state + RNG_STREAMS), vul_load(state + 2 * RNG_STREAMS),
                  vul_load(state + 3 * RNG_STREAMS)};
}

OLM_INLINE void rng_store(uint64_t *state, const vrng *rng) {
    vul_store(state, rng->a);
    vul_store(state + RNG_STREAMS, rng->b);
    vul_store(state + 2 * RNG_STREAMS, rng->c);
    vul_store(state + 3 * RNG_STREAMS, rng->d);
}

/* Random words. The lowest three bits of each are weak: do not use them. */
OLM_INLINE vul rng_bits(vrng *rng) {
    vul drawn = rng->a + rng->d;
    vul c = rng->c ^ rng->a, d = rng->d ^ rng->b;
    rng->a ^= d;
    rng->c = c ^ (rng->b << 17);
    rng->b ^= c;
    rng->d = (d << 45) | (d >> 19);
    return drawn;
}

/* Uniform on the midpoints of 2^23 equal parts of (0, 1), so never 0 and never 1. */
OLM_INLINE vf rng_uniform(vrng *rng) { return (vf)(((vu)rng_bits(rng) >> 9) | 0x3f800000u) - (1.0f - 0x1p-24f); }

#endif
