/* Tables over all the states of a byte of units, for weights that serve many Gibbs steps. A product
 * with a vector of bits then takes one look-up for each byte, and no branch. */
#ifndef OLM_ROW_TABLES_H
#define OLM_ROW_TABLES_H

#include "_strips.h"

/* For each byte of units, the 256 sums of their rows. The first byte's sums include the bias. */
OLM_INLINE void fill_sum_table(const int kind, lanes *table, const lanes *bias, const lanes *matrix, size_t width,
                               size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte++, table += 256 * width) {
        byte ? memset(table, 0, width * sizeof(lanes)) : memcpy(table, bias, width * sizeof(lanes));
        for (size_t bit = 0; bit < 8; bit++, matrix += width)
            for (size_t i = 0; i < width << bit; i += width)
                for (size_t k = 0; k < width; k++) table[(width << bit) + i + k] = plus(kind, table[i + k], matrix[k]);
    }
}

/* Rows are `stride` vectors apart. A group has 256 of them, or 16 if it stands for half a byte. */
typedef struct {
    const lanes *rows;
    size_t stride, groups, patterns;
} sum_table;

/* The offset in bytes of the row that a state selects in one group. */
OLM_INLINE size_t table_offset(sum_table table, const uint8_t *bits, size_t group) {
    const size_t pattern = table.patterns == 256 ? bits[group] : bits[group / 2] >> group % 2 * 4 & 15;
    return (group * table.patterns + pattern) * table.stride * sizeof(lanes);
}

/* As in _sparse_rows.h, each offset is found a turn before it is needed. */
OLM_INLINE void look_up_strip(const int size, size_t first, const int kind, lanes *sums, sum_table table, size_t width,
                              const uint8_t *bits, size_t bytes, size_t states) {
    for (size_t state = 0; state < states; state++, bits += bytes) {
        vf sum[STRIP];
        const lanes *row = row_at(table.rows + first, table_offset(table, bits, 0));
        size_t next = table_offset(table, bits, table.groups > 1);
        FOR_STRIP(k, size) sum[k] = row[k];
        for (size_t group = 1; group < table.groups; group++) {
            row = row_at(table.rows + first, next);
            next = table_offset(table, bits, group + 1 < table.groups ? group + 1 : 0);
            FOR_STRIP(k, size) sum[k] = plus(kind, sum[k], row[k]);
        }
        FOR_STRIP(k, size) sums[state * width + first + k] = sum[k];
    }
}

/* sums[state], `width` vectors long, from states that are `bytes` apart. */
static void look_up_sums(int kind, lanes *sums, sum_table table, size_t width, const uint8_t *bits, size_t bytes,
                         size_t states) {
    if (kind == SHORTS) BY_STRIPS(width, look_up_strip, SHORTS, sums, table, width, bits, bytes, states)
    if (kind == FLOATS) BY_STRIPS(width, look_up_strip, FLOATS, sums, table, width, bits, bytes, states)
}

#endif
