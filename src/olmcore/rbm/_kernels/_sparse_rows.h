/* Matrix products with a vector of bits: add up the rows of the units that are on.
 * Rows are `width` whole vectors long. */
#ifndef OLM_SPARSE_ROWS_H
#define OLM_SPARSE_ROWS_H

#include "_strips.h"

/* Units are numbered within spans, so that a number fits a byte. */
#define SPAN 256

/* The units of one span that are on. A state has one of these for each of its spans. */
typedef struct {
    uint8_t units[SPAN + 8];
    size_t count;
} selection;

OLM_INLINE size_t spans_of(size_t bytes) { return (8 * bytes + SPAN - 1) / SPAN; }

/* For each byte, the places of its set bits, and their number. */
typedef struct {
    uint64_t places[256];
    uint8_t counts[256];
} bit_table;

static void fill_bit_table(bit_table *table) {
    memset(table, 0, sizeof *table);
    for (int byte = 0; byte < 256; byte++)
        for (uint64_t bit = 0; bit < 8; bit++)
            if (byte >> bit & 1) table->places[byte] |= bit << 8 * table->counts[byte]++;
}

/* Lists the units of a few bytes. All is read before anything is stored, since a load can be made to
 * wait for a store whose address is not yet known. */
OLM_INLINE uint8_t *list_units(const int bytes, uint8_t *to, const bit_table *table, const uint8_t *bits,
                               size_t first) {
    const uint64_t eight_units = 0x0808080808080808ULL;
    uint64_t units[4];
    size_t counts[4];
    FOR_STRIP(i, bytes) {
        units[i] = table->places[bits[first + i]] + (first + i) * eight_units;
        counts[i] = table->counts[bits[first + i]];
    }
    FOR_STRIP(i, bytes) {
        memcpy(to, units + i, 8);
        to += counts[i];
    }
    return to;
}

/* A byte at a time, with no branch on the bits. */
static void select_rows(selection *to, const bit_table *table, const uint8_t *bits, size_t bytes, size_t states) {
    for (size_t state = 0; state < states; state++)
        for (size_t left = bytes, size; left; left -= size, bits += size, to++) {
            size = left < SPAN / 8 ? left : SPAN / 8;
            uint8_t *end = to->units;
            size_t i = 0;
            for (; i + 4 <= size; i += 4) end = list_units(4, end, table, bits, i);
            for (; i < size; i++) end = list_units(1, end, table, bits, i);
            to->count = (size_t)(end - to->units);
        }
}

/* The loops here read a row's number one turn early. Read in its own turn, it would queue behind
 * the last row's loads, and leave the processor waiting for a quarter of the time. */
OLM_INLINE void sum_strip(const int size, size_t first, const int kind, lanes *sums, const lanes *bias,
                          const lanes *matrix, size_t width, const selection *on, size_t spans, size_t states) {
    const size_t stride = width * sizeof(lanes);
    for (size_t state = 0; state < states; state++) {
        vf sum[STRIP];
        const lanes *start = row_at(bias + first, 0);
        FOR_STRIP(k, size) sum[k] = start[k];
        for (size_t span = 0; span < spans; span++, on++) {
            const lanes *rows = matrix + span * SPAN * width + first;
            const uint8_t *unit = on->units, *end = unit + on->count;
            if (kind == FLOATS && size <= 5) {
                /* Narrow strips would wait on each addition, so they add two rows together first.
                 * Even an empty list begins with a unit's number. */
                const vi odd = vi_splat(-(int)(on->count % 2));
                FOR_STRIP(k, size) sum[k] += (vf)(odd & (vi)row_at(rows, *unit * stride)[k]);
                unit += on->count % 2;
                for (size_t next = unit[0] * stride, after = unit[1] * stride; unit < end; unit += 2) {
                    const lanes *a = row_at(rows, next), *b = row_at(rows, after);
                    next = unit[2] * stride, after = unit[3] * stride;
                    FOR_STRIP(k, size) sum[k] += a[k] + b[k];
                }
            } else {
                for (size_t next = unit[0] * stride; unit < end; unit++) {
                    const lanes *row = row_at(rows, next);
                    next = unit[1] * stride;
                    FOR_STRIP(k, size) sum[k] = plus(kind, sum[k], row[k]);
                }
            }
        }
        lanes *to = row_at(sums + first, state * stride);
        FOR_STRIP(k, size) to[k] = sum[k];
    }
}

/* sums[state] = bias + the rows of the matrix that the state selects. */
static void sum_rows(int kind, lanes *sums, const lanes *bias, const lanes *matrix, size_t width,
                     const selection *on, size_t spans, size_t states) {
    if (kind == SHORTS) BY_STRIPS(width, sum_strip, SHORTS, sums, bias, matrix, width, on, spans, states)
    if (kind == FLOATS) BY_STRIPS(width, sum_strip, FLOATS, sums, bias, matrix, width, on, spans, states)
}

#endif
