/* Loops over rows of whole vectors, a strip of them at a time, so that sums stay in registers. */
#ifndef OLM_STRIPS_H
#define OLM_STRIPS_H

#include "shorts.h"

/* Vectors of a row that are held in registers at once. */
#define STRIP 12

#define FOR_STRIP(k, size) \
    OLM_UNROLL \
    for (int k = 0; k < (size); k++)

/* Calls body(size, first, ...) on near-equal strips, with a size that is a constant.
 * A narrow strip is the whole row, and a compiler that knows so finds rows without multiplying. */
#define STRIP_CASE(size, width, body, ...) \
    case size: \
        if (size < STRIP / 2 && (first || (width) != size)) __builtin_unreachable(); \
        body(size, first, __VA_ARGS__); \
        break;
#define BY_STRIPS(width, body, ...) \
    for (size_t first = 0, size; first < (width); first += size) { \
        size = (width) - first; \
        size = size <= STRIP ? size : size < 2 * STRIP ? size / 2 : STRIP; \
        switch (size) { \
            STRIP_CASE(1, width, body, __VA_ARGS__) \
            STRIP_CASE(2, width, body, __VA_ARGS__) \
            STRIP_CASE(3, width, body, __VA_ARGS__) \
            STRIP_CASE(4, width, body, __VA_ARGS__) \
            STRIP_CASE(5, width, body, __VA_ARGS__) \
            STRIP_CASE(6, width, body, __VA_ARGS__) \
            STRIP_CASE(7, width, body, __VA_ARGS__) \
            STRIP_CASE(8, width, body, __VA_ARGS__) \
            STRIP_CASE(9, width, body, __VA_ARGS__) \
            STRIP_CASE(10, width, body, __VA_ARGS__) \
            STRIP_CASE(11, width, body, __VA_ARGS__) \
            STRIP_CASE(12, width, body, __VA_ARGS__) \
        } \
    }

/* A vector of floats or of 16-bit integers, as a `kind` says. */
typedef float lanes __attribute__((vector_size(OLM_BYTES), may_alias));
enum { FLOATS, SHORTS };

OLM_INLINE vf plus(const int kind, vf a, vf b) { return kind == SHORTS ? (vf)((vh)a + (vh)b) : a + b; }

OLM_INLINE lanes *row_at(const void *rows, size_t offset) { return (lanes *)((const char *)rows + offset); }

#endif
