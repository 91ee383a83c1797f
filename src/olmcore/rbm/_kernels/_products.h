/* Long products as a mantissa and an exponent, which cannot overflow, for a strip of a tile at a time. */
#ifndef OLM_PRODUCTS_H
#define OLM_PRODUCTS_H

#include <math.h>

#include "_enumerate.h"
#include "vector.h"

/* A strip of STRIP vectors by TILE_ROWS rows is as many products as hide a multiply's latency. */
#define STRIP 2
#define STRIP_LANES (STRIP * VD_LANES)
#define EACH_PRODUCT_OF(tiles, r, c) \
    OLM_UNROLL \
    for (int r = 0; r < (tiles) * TILE_ROWS; r++) OLM_UNROLL \
    for (int c = 0; c < STRIP; c++)
#define EACH_PRODUCT(r, c) EACH_PRODUCT_OF(1, r, c)

/* Adding this rounds to an integer, and leaves it in the lowest bits. */
#define ROUNDER 0x1.8p52
#define EXPONENT_BIAS 1023

OLM_INLINE vd magnitude(vd x) { return vd_max(x, -x); }

/* Bring *x into [1, 2), and return the biased exponent that was taken out. */
OLM_INLINE vul take_exponent(vd *x) {
    vul bits = (vul)*x;
    *x = (vd)((bits & 0x000fffffffffffffULL) | 0x3ff0000000000000ULL);
    return bits >> 52;
}

OLM_INLINE vd as_doubles(vul small) { return (vd)(small | 0x4330000000000000ULL) - 0x1p52; }

/* e^x as the result, which is near 1, times 2 to the *exponent. */
OLM_INLINE vd split_exp(vd x, vd *exponent) {
    *exponent = (x * M_LOG2E + ROUNDER) - ROUNDER;
    return vd_exp((x - *exponent * OLM_LN2_HIGH) - *exponent * OLM_LN2_LOW);
}

/* 2^k for whole k <= 0, and 0 where that is no normal number. */
OLM_INLINE vd power_of_two(vd k) {
    return (vd)((vul)(vd_max(k, vd_splat(-EXPONENT_BIAS)) + (ROUNDER + EXPONENT_BIAS)) << 52);
}

OLM_INLINE vul lane_numbers(void) {
    vul numbers = {0};
    for (int lane = 0; lane < VD_LANES; lane++) numbers[lane] = lane;
    return numbers;
}

OLM_INLINE double lowest_lane(vd x) {
    double lowest = x[0];
    for (int lane = 1; lane < VD_LANES; lane++) lowest = x[lane] < lowest ? x[lane] : lowest;
    return lowest;
}

#endif
