/* Draws of units from fields that are rounded to 16 bits, at no cost in accuracy.
 *
 * A unit is on if u < sigmoid(field). Its rounded field and the leading bits of u decide that for
 * some 99 units in 100, given a bound on the rounding. The others are in doubt, and are settled from
 * the exact field and the whole of u. So what is drawn does not depend on the rounding at all. */
#ifndef OLM_SCREEN_H
#define OLM_SCREEN_H

#include <math.h>

#include "random.h"
#include "shorts.h"

/* The leading bits of u choose one of this many steps: 14 bits, so that a step less a probability, give or
 * take its margin, fits a signed 16-bit lane. */
#define SCREEN_STEPS 16384
/* Past this field, the probability is within SCREEN_STEPS / (1 + e^8) = 5.5 steps of 0 or 1. */
#define CURVE_NATS 8
/* For a field of size x CURVE_NATS the rarer state has p = 1 / (1 + e^(8 x)), which is 65536 r^4 steps for
 * r = (p / 4)^(1/4). That root is nearly straight: with w = (x - 1/2)^2,
 *
 *     r = a - x / 2 + w (b - w).
 *
 * The other coefficients are powers of two, and cost no multiplication. In 65536ths, a and b are the pair with
 * the least worst error over all 32768 sizes. tests/rbm/test_screen.py searches for them again. */
#define CURVE_A 33254
#define CURVE_B 39225
/* That worst error, in steps, rounded up. */
#define CURVE_ERROR 12

typedef struct {
    int coarseness;   /* a unit of a rounded field is this many 4096ths of a nat */
    int limit;        /* CURVE_NATS in those units */
    int share, steps; /* the error of a probability: 65536ths of itself, plus steps */
} screen;

OLM_INLINE float units_per_nat(int coarseness) { return 32768.0f / CURVE_NATS / (float)coarseness; }

/* The screen for rounded fields that are off by at most `error` of their units. */
static screen make_screen(int coarseness, float error) {
    /* Taking a field's size costs one more unit. A logit that is off by e moves a probability by
     * a factor of at most exp(e), to which 1e-4 adds the rounding of floats. `share` must fit 16 bits, so from a
     * factor of 2 every unit is in doubt. The margin has four more steps: the width of u's own step, one that
     * negating by ^ loses, and one for each of the margin's two parts, which are rounded down. */
    const float factor = expf((error + 1) / units_per_nat(coarseness) + 1e-4f);
    if (!(factor < 1.99f)) return (screen){coarseness, 32767 / coarseness, 0, SCREEN_STEPS};
    return (screen){coarseness, 32767 / coarseness, (int)((factor - 1) * 65536) + 1, (int)(CURVE_ERROR * factor) + 4};
}

/* The probability of each unit's rarer state, in steps. `size` is 32768 x, and `square` 65536 w. */
OLM_INLINE void rare_steps(const int count, vh *rare, const vh *size) {
    vh square[WAYS];
    ABREAST(count, square, (size[k] + size[k]) ^ 0x8000)
    ABREAST(count, square, vh_signed_times(square[k], square[k]))
    ABREAST(count, rare, vh_times(square[k], CURVE_B - square[k]))
    ABREAST(count, rare, rare[k] + (CURVE_A - size[k]))
    ABREAST(count, rare, vh_times(rare[k], rare[k]))
    ABREAST(count, rare, vh_times(rare[k], rare[k]))
}

OLM_INLINE void screen_vectors(const int count, size_t first, screen by, uint8_t *bits, uint8_t *maybe, vh *fields,
                               vrng *rng) {
    vh negative[WAYS], size[WAYS], rare[WAYS], margin[WAYS];
    ABREAST(count, negative, (vh)((vs)fields[k] < 0))
    ABREAST(count, size, vh_signed_min(fields[k] ^ negative[k], vh_splat(by.limit)) * vh_splat(by.coarseness))
    rare_steps(count, rare, size);
    ABREAST(count, margin, vh_times(rare[k], vh_splat(by.share)))
    ABREAST(count, rare, (SCREEN_STEPS / 2 - rare[k]) ^ negative[k])
    OLM_UNROLL
    for (int k = 0; k < count; k++) {
        fields[k] = (vh)((vs)rng_bits(rng) >> 2);
        const vh excess = fields[k] - rare[k], whole = margin[k] + vh_splat(by.steps);
        const size_t byte = (first + k) * (VH_LANES / 8);
        vh_store_two_signs(bits + byte, excess + whole, maybe + byte, excess - whole);
    }
}

/* Sets the bits of the units that are surely on, and in `maybe` those of all that could be.
 * Each field is replaced by its step. */
static void screen_units(screen by, uint8_t *restrict bits, uint8_t *restrict maybe, vh *restrict fields,
                         size_t vectors, vrng *state) {
    vrng rng = *state;
    size_t i = 0;
    for (; i + WAYS <= vectors; i += WAYS) screen_vectors(WAYS, i, by, bits, maybe, fields + i, &rng);
    for (; i < vectors; i++) screen_vectors(1, i, by, bits, maybe, fields + i, &rng);
    *state = rng;
}

/* Where u lies within its step: number `place` of Steele, Lea and Flood's SplitMix64 stream. */
OLM_INLINE float within_step(uint64_t seed, uint64_t place) {
    uint64_t z = seed + place * 0x9e3779b97f4a7c15ULL;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
    return ((float)(int32_t)(z >> 41) + 0.5f) * 0x1p-23f;
}

typedef float exact_field(const void *context, size_t state, size_t unit);

/* Draws `states` rows of `width` vectors into `bits`, and spoils `fields`. `bits` and the scratch
 * `maybe` need eight bytes to spare, and `doubts` has room for a number for each unit. */
OLM_INLINE void draw_screened(screen by, uint8_t *bits, vh *fields, size_t width, size_t states, uint8_t *maybe,
                              uint32_t *doubts, vrng *rng, exact_field *exact, const void *context) {
    const uint32_t row = (uint32_t)(width * VH_LANES), units = (uint32_t)states * row;
    const uint64_t seed = rng_bits(rng)[0];
    screen_units(by, bits, maybe, fields, states * width, rng);

    memcpy(maybe + units / 8, bits + units / 8, 8);
    size_t n_doubts = 0;
    for (uint32_t first = 0; first < units; first += 64) {
        uint64_t sure, open;
        memcpy(&sure, bits + first / 8, 8);
        memcpy(&open, maybe + first / 8, 8);
        open ^= sure;
        /* Most words hold no doubt or one, and those take no branch. */
        do {
            doubts[n_doubts] = first + __builtin_ctzll(open | 1ULL << 63);
            n_doubts += open != 0;
        } while (open &= open - 1);
    }

    for (size_t done = 0; done < n_doubts; done += VF_LANES) {
        const size_t count = n_doubts - done < VF_LANES ? n_doubts - done : VF_LANES;
        float field[VF_LANES] = {0}, u[VF_LANES] = {0};
        for (size_t i = 0; i < count; i++) {
            const uint32_t place = doubts[done + i];
            const int step = ((const int16_t *)fields)[place] + SCREEN_STEPS / 2;
            field[i] = exact(context, place / row, place % row);
            u[i] = ((float)step + within_step(seed, place)) / SCREEN_STEPS;
        }
        /* Rounding can take u up to 1, and a unit that is sure to be on must stay so. */
        const uint32_t off = vf_less_bits(vf_sigmoid(vf_load(field)), vf_load(u));
        for (size_t i = 0; i < count; i++) bits[doubts[done + i] / 8] |= (~off >> i & 1) << doubts[done + i] % 8;
    }
}

#endif
