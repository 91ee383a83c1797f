/* Matrix products with a vector of bits: add up the rows of the units that are on.
 * Rows are `width` whole vectors long. */
#ifndef OLM_SPARSE_ROWS_H
#define OLM_SPARSE_ROWS_H

#include "_strips.h"

/* Units are numbered within spans, so that a number fits a byte. */
#define SPAN 256
/* The most vectors of floats for which two sets of sums fit the registers. */
#define NARROW 5

/* The units of one span that are on. A state has one of these for each of its spans.
 * A short list takes one cache line. */
typedef struct {
    _Alignas(64) uint32_t count;
    uint8_t units[SPAN + 8];
} selection;

OLM_INLINE size_t spans_of(size_t bytes) { return (8 * bytes + SPAN - 1) / SPAN; }

/* For each byte, the rows that it selects, and their number. */
typedef struct {
    uint64_t places[256];
    uint8_t counts[256];
} bit_table;

/* Each group of `together` units has a row for each of its states but the empty one. */
static void fill_bit_table(bit_table *table, int together) {
    const uint64_t rows = (1 << together) - 1;
    memset(table, 0, sizeof *table);
    for (uint64_t byte = 0; byte < 256; byte++)
        for (int group = 0; group < 8 / together; group++) {
            const uint64_t state = byte >> group * together & rows;
            if (state) table->places[byte] |= (group * rows + state - 1) << 8 * table->counts[byte]++;
        }
}

/* Lists the units of a few bytes. All is read before anything is stored, since a load can be made to
 * wait for a store whose address is not yet known. */
OLM_INLINE uint8_t *list_units(const int bytes, uint8_t *to, const bit_table *table, const uint8_t *bits, size_t first,
                               uint64_t next) {
    uint64_t units[4];
    size_t counts[4];
    FOR_STRIP(i, bytes) {
        units[i] = table->places[bits[first + i]] + (first + i) * next;
        counts[i] = table->counts[bits[first + i]];
    }
    FOR_STRIP(i, bytes) {
        memcpy(to, units + i, 8);
        to += counts[i];
    }
    return to;
}

/* A byte at a time, with no branch on the bits. */
static void select_rows(const int together, selection *to, const bit_table *table, const uint8_t *bits, size_t bytes,
                        size_t states) {
    const uint64_t next = 8 / together * ((1 << together) - 1) * 0x0101010101010101ULL;
    for (size_t state = 0; state < states; state++)
        for (size_t left = bytes, size; left; left -= size, bits += size, to++) {
            size = left < SPAN / 8 ? left : SPAN / 8;
            uint8_t *end = to->units;
            size_t i = 0;
            for (; i + 4 <= size; i += 4) end = list_units(4, end, table, bits, i, next);
            for (; i < size; i++) end = list_units(1, end, table, bits, i, next);
            to->count = (uint32_t)(end - to->units);
        }
}

/* Adds the listed rows to `size` sums. The loops read a row's number one turn early. Read in its own
 * turn, it would queue behind the last row's loads, and leave the processor waiting. */
OLM_INLINE void add_listed(const int size, const int kind, vf *sum, const lanes *rows, size_t stride,
                           const selection *on) {
    const uint8_t *unit = on->units, *end = unit + on->count;
    if (kind == SHORTS || size > NARROW) {
        for (size_t next = unit[0] * stride; unit < end; unit++) {
            const lanes *row = row_at(rows, next);
            next = unit[1] * stride;
            ABREAST(size, sum, plus(kind, sum[k], row[k]))
        }
        return;
    }
    /* So few sums would wait on each addition, so every other row goes to a second set. */
    vf other[NARROW] = {{0}};
    uint32_t four;
    for (memcpy(&four, unit, 4); unit + 4 <= end; unit += 4) {
        const lanes *row[4];
        ABREAST(4, row, row_at(rows, (four >> 8 * k & 255) * stride))
        memcpy(&four, unit + 4, 4);
        FOR_STRIP(i, 2)
            FOR_STRIP(k, size) sum[k] += row[2 * i][k], other[k] += row[2 * i + 1][k];
    }
    /* The processor cannot guess how many rows are left, so three are added, some of them times zero. Past its
     * end a list holds other rows of its span. */
    static const float is_left[6] = {1, 1, 1};
    const float *left = is_left + 3 - (end - unit);
    FOR_STRIP(i, 3) {
        vf *to = i % 2 ? sum : other;
        ABREAST(size, to, to[k] + left[i] * row_at(rows, (four >> 8 * i & 255) * stride)[k])
    }
    ABREAST(size, sum, sum[k] + other[k])
}

/* All the states pass through one span before the next, while its rows are in the fastest cache. */
OLM_INLINE void sum_strip(const int size, size_t first, const int kind, lanes *sums, const lanes *bias,
                          const lanes *matrix, size_t width, const selection *on, size_t spans, size_t states) {
    for (size_t span = 0; span < spans; span++)
        for (size_t state = 0; state < states; state++) {
            lanes *to = sums + state * width + first;
            const lanes *start = span ? to : bias + first;
            vf sum[STRIP];
            __builtin_prefetch(on + (state + 4) * spans + span);
            ABREAST(size, sum, start[k])
            add_listed(size, kind, sum, matrix + span * SPAN * width + first, width * sizeof(lanes),
                       on + state * spans + span);
            ABREAST(size, to, sum[k])
        }
}

/* sums[state] = bias + the rows of the matrix that the state selects. Annealing has its own way. */
__attribute__((unused)) static void sum_rows(int kind, lanes *sums, const lanes *bias, const lanes *matrix,
                                             size_t width, const selection *on, size_t spans, size_t states) {
    if (kind == SHORTS) BY_STRIPS(width, sum_strip, SHORTS, sums, bias, matrix, width, on, spans, states)
    if (kind == FLOATS) BY_STRIPS(width, sum_strip, FLOATS, sums, bias, matrix, width, on, spans, states)
}

#endif
