/* A layer's state as bits: unit i is bit i % 8 of byte i / 8. */
#ifndef OLM_BITS_H
#define OLM_BITS_H

#include "vector.h"

/* Stores the units of one vector. Vectors come in order, since two of four lanes share a byte. */
OLM_INLINE void put_bits(uint8_t *bits, size_t vector, uint32_t mask) {
    if (VF_LANES == 4)
        bits[vector / 2] = (uint8_t)(vector % 2 ? bits[vector / 2] | mask << 4 : mask);
    else
        for (size_t i = 0; 8 * i < VF_LANES; i++) bits[vector * (VF_LANES / 8) + i] = (uint8_t)(mask >> 8 * i);
}

/* The sum of the values of the units that are on. */
OLM_INLINE float sum_where_on(const float *values, const uint8_t *bits, size_t vectors) {
    vi bit;
#pragma GCC unroll 16
    for (int lane = 0; lane < VF_LANES; lane++) bit[lane] = 1 << lane;
    vf sum = {0};
    for (size_t i = 0; i < vectors; i++) {
        const uint8_t *byte = bits + i * VF_LANES / 8;
        const int on = VF_LANES == 4 ? *byte >> i % 2 * 4 : VF_LANES == 8 ? *byte : byte[0] | byte[1] << 8;
        sum += (vf)(((bit & on) == bit) & (vi)vf_load(values + i * VF_LANES));
    }
    /* Four lanes at a time, which halves the wait of a sum lane by lane. */
    typedef float four __attribute__((vector_size(16)));
    four parts[VF_LANES / 4];
    memcpy(parts, &sum, sizeof sum);
    for (int i = 1; i < VF_LANES / 4; i++) parts[0] += parts[i];
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

#endif
