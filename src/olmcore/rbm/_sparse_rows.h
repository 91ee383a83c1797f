/* Matrix products with a vector of bits: add up, or add to, the rows of the units that are on.
 * Rows are `width` whole vectors long. */
#ifndef OLM_SPARSE_ROWS_H
#define OLM_SPARSE_ROWS_H

#include "vector.h"

/* Vectors of a row that are held in registers at once. */
#define STRIP 12

#define FOR_STRIP(k, size) _Pragma("GCC unroll 12") for (int k = 0; k < (size); k++)

/* Calls body(size, first, ...) on near-equal strips, with a size that is a constant. */
#define STRIP_CASE(body, size, ...) case size: body(size, first, __VA_ARGS__); break;
#define BY_STRIPS(width, body, ...) \
    for (size_t first = 0, size; first < (width); first += size) { \
        size = (width) - first; \
        size = size <= STRIP ? size : size < 2 * STRIP ? size / 2 : STRIP; \
        switch (size) { \
            STRIP_CASE(body, 1, __VA_ARGS__) STRIP_CASE(body, 2, __VA_ARGS__) \
            STRIP_CASE(body, 3, __VA_ARGS__) STRIP_CASE(body, 4, __VA_ARGS__) \
            STRIP_CASE(body, 5, __VA_ARGS__) STRIP_CASE(body, 6, __VA_ARGS__) \
            STRIP_CASE(body, 7, __VA_ARGS__) STRIP_CASE(body, 8, __VA_ARGS__) \
            STRIP_CASE(body, 9, __VA_ARGS__) STRIP_CASE(body, 10, __VA_ARGS__) \
            STRIP_CASE(body, 11, __VA_ARGS__) STRIP_CASE(body, 12, __VA_ARGS__) \
        } \
    }

/* For each of several states, the offsets (in vectors) of the rows that it selects. */
typedef struct {
    uint32_t *offsets, *counts;
    size_t capacity; /* of one state's offsets */
} selection;

typedef uint32_t eight_offsets __attribute__((vector_size(32), aligned(4)));

/* For each byte, the offsets of its set bits. */
typedef struct {
    eight_offsets offsets[256];
    uint8_t counts[256];
    uint32_t width;
} bit_table;

static void fill_bit_table(bit_table *table, uint32_t width) {
    memset(table, 0, sizeof *table);
    table->width = width;
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0; bit < 8; bit++)
            if (byte >> bit & 1) table->offsets[byte][table->counts[byte]++] = bit * width;
}

/* A byte at a time, with no branch on the bits. Writes up to eight offsets past the last. */
OLM_INLINE void select_rows(selection to, size_t state, const bit_table *table, const uint8_t *bits,
                            size_t bytes) {
    uint32_t *offsets = to.offsets + state * to.capacity;
    size_t count = 0;
    eight_offsets base = {0}, step = base + 8 * table->width;
    for (size_t i = 0; i < bytes; i++, base += step) {
        size_t byte = bits[i];
        *(eight_offsets *)(offsets + count) = table->offsets[byte] + base;
        count += table->counts[byte];
    }
    to.counts[state] = (uint32_t)count;
}

OLM_INLINE void sum_strip(const int size, size_t first, vf *sums, const vf *bias, const vf *matrix,
                          size_t width, selection rows, size_t states) {
    for (size_t state = 0; state < states; state++) {
        const uint32_t *offsets = rows.offsets + state * rows.capacity;
        const size_t count = rows.counts[state];
        vf sum[STRIP];
        FOR_STRIP(k, size) sum[k] = bias[first + k];
        size_t i = 0;
        /* Narrow strips would wait on each addition, so they add two rows together first. */
        for (; size <= 5 && i + 1 < count; i += 2) {
            const vf *a = matrix + first + offsets[i], *b = matrix + first + offsets[i + 1];
            FOR_STRIP(k, size) sum[k] += a[k] + b[k];
        }
        for (; i < count; i++) {
            const vf *row = matrix + first + offsets[i];
            FOR_STRIP(k, size) sum[k] += row[k];
        }
        FOR_STRIP(k, size) sums[state * width + first + k] = sum[k];
    }
}

/* sums[state] = bias + the rows of the matrix that the state selects. */
static void sum_rows(vf *sums, const vf *bias, const vf *matrix, size_t width, selection rows,
                     size_t states) {
    BY_STRIPS(width, sum_strip, sums, bias, matrix, width, rows, states)
}

OLM_INLINE void add_strip(const int size, size_t first, vf *matrix, vf *bias, const vf *values,
                          float scale, size_t width, selection rows, size_t states) {
    for (size_t state = 0; state < states; state++) {
        const uint32_t *offsets = rows.offsets + state * rows.capacity;
        const size_t count = rows.counts[state];
        vf step[STRIP];
        FOR_STRIP(k, size) step[k] = scale * values[state * width + first + k];
        FOR_STRIP(k, size) bias[first + k] += step[k];
        for (size_t i = 0; i < count; i++) {
            vf *row = matrix + first + offsets[i];
            FOR_STRIP(k, size) row[k] += step[k];
        }
    }
}

/* Adds scale * values[state] to the bias, and to each row that the state selects. */
static void add_to_rows(vf *matrix, vf *bias, const vf *values, float scale, size_t width,
                        selection rows, size_t states) {
    BY_STRIPS(width, add_strip, matrix, bias, values, scale, width, rows, states)
}

#endif
