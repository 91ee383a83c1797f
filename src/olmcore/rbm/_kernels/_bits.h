/* A layer's state as bits: unit i is bit i % 8 of byte i / 8. */
#ifndef OLM_BITS_H
#define OLM_BITS_H

#include "vector.h"

/* Stores the units of one vector. Vectors come in order, since two of four lanes share a byte. */
OLM_INLINE void put_bits(uint8_t *bits, size_t vector, uint32_t mask) {
    if (VF_LANES == 4) bits[vector / 2] = (uint8_t)(vector % 2 ? bits[vector / 2] | mask << 4 : mask);
    else memcpy(bits + vector * (VF_LANES / 8), &mask, VF_LANES / 8);
}

/* Four lanes at a time, which is quicker than vf_sum's one by one. */
OLM_INLINE float add_lanes(vf x) {
    typedef float four __attribute__((vector_size(16)));
    four sum = {x[0], x[1], x[2], x[3]};
#pragma GCC unroll 4
    for (int i = 4; i < VF_LANES; i += 4) sum += (four){x[i], x[i + 1], x[i + 2], x[i + 3]};
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

OLM_INLINE float multiply_lanes(vf x) {
    typedef float four __attribute__((vector_size(16)));
    four product = {x[0], x[1], x[2], x[3]};
    OLM_UNROLL
    for (int i = 4; i < VF_LANES; i += 4) product *= (four){x[i], x[i + 1], x[i + 2], x[i + 3]};
    return (product[0] * product[2]) * (product[1] * product[3]);
}

/* The values of the units that are on, summed in each lane. */
OLM_INLINE vf lanes_where_on(const float *values, const uint8_t *bits, size_t vectors) {
    vi bit;
#pragma GCC unroll 16
    for (int lane = 0; lane < VF_LANES; lane++) bit[lane] = 1 << lane;
    vf sum = {0};
    for (size_t i = 0; i < vectors; i++) {
        const uint8_t *byte = bits + i * VF_LANES / 8;
        const int on = VF_LANES == 4 ? *byte >> i % 2 * 4 : VF_LANES == 8 ? *byte : byte[0] | byte[1] << 8;
        sum += (vf)(((bit & on) == bit) & (vi)vf_load(values + i * VF_LANES));
    }
    return sum;
}

OLM_INLINE float sum_where_on(const float *values, const uint8_t *bits, size_t vectors) {
    return add_lanes(lanes_where_on(values, bits, vectors));
}

#endif
