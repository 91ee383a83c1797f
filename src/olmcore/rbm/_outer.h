/* The update of the weights by a bunch of chains and as many rows of data, a row of W at a time.
 * Where several states share a unit, its row is then loaded and stored once, and not for each. */
#ifndef OLM_OUTER_H
#define OLM_OUTER_H

#include "_sparse_rows.h"

/* Chains in a bunch. With the data they make GROUPS groups of four, each with a table of its 16 sums. */
#define BUNCH 10
#define GROUPS (2 * BUNCH / 4)
#define BUNCH_TABLE_VECTORS (16 * GROUPS * STRIP)

/* Either side of the gradient: each state's visible bits, and its hidden probabilities. */
typedef struct {
    const uint8_t *bits;
    const vf *values;
} bunch_side;

/* For each visible unit, the states that have it on, as bits, and the data's count less the chains'.
 * The arrays have room for whole spans. */
typedef struct {
    vh *chains, *data, *balance;
    uint8_t *any; /* a bit for each unit that some state has on */
} unit_states;

OLM_INLINE void gather_states(unit_states to, bunch_side chains, bunch_side data, size_t bytes, size_t states) {
    for (size_t i = 0; i < bytes / (VH_LANES / 8); i++) {
        vh in_chains = {0}, in_data = {0}, balance = {0};
#pragma GCC unroll 10
        for (size_t later = 1; later <= states; later++) {
            const size_t place = (states - later) * bytes + i * (VH_LANES / 8);
            const vh free = vh_load_bits(chains.bits + place), clamped = vh_load_bits(data.bits + place);
            in_chains += in_chains - free, in_data += in_data - clamped;
            balance += free - clamped;
        }
        to.chains[i] = in_chains, to.data[i] = in_data, to.balance[i] = balance;
        vh_store_signs(to.any + i * (VH_LANES / 8), -(in_chains | in_data));
    }
}

OLM_INLINE void bunch_strip(const int size, size_t first, vf *restrict matrix, vf *restrict table,
                            const vf *const *values, float scale, size_t width, unit_states of,
                            const selection *any, size_t spans) {
#pragma GCC unroll 1
    for (int group = 0; group < GROUPS; group++) {
#pragma GCC unroll 1
        for (int k = 0; k < size; k++) {
            vf sums[16], *column = table + 16 * group * size + k;
            column[0] = (vf){0};
            FOR_STRIP(bit, 4) {
                const int state = 4 * group + bit;
                const vf step = (state < BUNCH ? -scale : scale) * values[state][first + k];
                FOR_STRIP(i, 1 << bit) column[((1 << bit) + i) * size] = sums[(1 << bit) + i] = i ? sums[i] + step : step;
            }
        }
    }
    for (size_t span = 0; span < spans; span++, any++) {
        const uint16_t *chains = (const uint16_t *)of.chains + span * SPAN, *data = (const uint16_t *)of.data + span * SPAN;
        const uint8_t *on = any->units, *end = on + any->count;
        /* As in sum_strip, each number is read a turn before it is needed. */
        size_t unit = on[0], next = on[1], states = chains[unit] | data[unit] << BUNCH;
        for (; on < end; on++) {
            lanes *row = row_at(matrix + span * SPAN * width + first, unit * width * sizeof(vf));
            const lanes *part[GROUPS];
            FOR_STRIP(group, GROUPS)
                part[group] = row_at(table, (states >> 4 * group & 15) * size * sizeof(vf)) + 16 * group * size;
            unit = next, next = on[2], states = chains[unit] | data[unit] << BUNCH;
            FOR_STRIP(k, size) row[k] += (part[0][k] + part[1][k]) + (part[2][k] + part[3][k]) + part[4][k];
        }
    }
}

/* Adds scale * values[state] of the data, less that of the chains, to each row that the state has on. */
static void add_bunch(vf *matrix, vf *table, bunch_side chains, bunch_side data, size_t states, float scale,
                      size_t width, unit_states of, const selection *any, size_t spans) {
    /* No unit selects the states that a short bunch lacks, so any values will do for them. */
    const vf *values[2 * BUNCH];
    for (size_t i = 0; i < BUNCH; i++) {
        values[i] = chains.values + (i < states ? i : 0) * width;
        values[BUNCH + i] = data.values + (i < states ? i : 0) * width;
    }
    BY_STRIPS(width, bunch_strip, matrix, table, values, scale, width, of, any, spans)
}

#endif
