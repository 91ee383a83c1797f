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

#endif
