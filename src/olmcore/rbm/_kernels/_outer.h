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

/* The visible units of a bunch. The arrays of numbers have room for whole spans. */
typedef struct {
    vh *chains, *data; /* the states that have a unit on, as bits */
    vh *balance;       /* the data's count less the chains' */
    uint8_t *bits;     /* two rows: the units that are on in three states or more, and in one or two */
    selection *on;     /* the same */
} bunch_units;

/* All ones in lane k if bit k of these bytes is set. */
OLM_INLINE vh vh_load_bits(const uint8_t *from) {
    uint32_t word = 0;
    memcpy(&word, from, VH_LANES / 8);
#ifdef __AVX512BW__
    return (vh)OLM_X86(movm_epi16)(word);
#else
    vh bit, halves;
    OLM_UNROLL
    for (int lane = 0; lane < VH_LANES; lane++) bit[lane] = 1 << lane % 16, halves[lane] = word >> lane / 16 * 16;
    return (vh)((halves & bit) == bit);
#endif
}

OLM_INLINE void gather_units(bunch_units to, bunch_side chains, bunch_side data, size_t bytes, size_t states) {
    for (size_t i = 0, byte = 0; byte < bytes; i++, byte += VH_LANES / 8) {
        vh in_chains = {0}, in_data = {0}, n_chains = {0}, n_data = {0};
#pragma GCC unroll 2
        for (size_t state = states; state--;) {
            const vh free = vh_load_bits(chains.bits + state * bytes + byte);
            const vh clamped = vh_load_bits(data.bits + state * bytes + byte);
            in_chains += in_chains - free, in_data += in_data - clamped;
            n_chains -= free, n_data -= clamped;
        }
        to.chains[i] = in_chains, to.data[i] = in_data, to.balance[i] = n_data - n_chains;
        const vh count = n_chains + n_data, crowded = 2 - count;
        vh_store_two_signs(to.bits + byte, crowded, to.bits + bytes + byte, -count & ~crowded);
    }
}

/* Adds to each selected row its entry in every group's table or, unless `crowded`, in the two
 * groups at most that have it on. */
OLM_INLINE void add_entries(const int size, const int crowded, vf *rows, const vf *table, float scale, size_t width,
                            const uint16_t *chains, const uint16_t *data, const selection *selected) {
    const size_t entry = size * sizeof(vf);
    const uint8_t *on = selected->units, *end = on + selected->count;
    /* As in sum_strip, each number is read a turn before it is needed. */
    size_t unit = on[0], next = on[1], states = chains[unit] | data[unit] << BUNCH;
    for (; on < end; on++) {
        lanes *row = row_at(rows, unit * width * sizeof(vf));
        const lanes *part[GROUPS];
        if (crowded) {
            FOR_STRIP(group, GROUPS)
                part[group] = row_at(table, (states >> 4 * group & 15) * entry) + 16 * group * size;
        } else {
            FOR_STRIP(turn, 2) {
                /* With no state left, this is the last group's entry of zeros. */
                const size_t shift = __builtin_ctzll(states | 1 << 4 * (GROUPS - 1)) & ~3;
                part[turn] = row_at(table, (4 * shift + (states >> shift & 15)) * entry);
                states &= ~((size_t)15 << shift);
            }
        }
        unit = next, next = on[2], states = chains[unit] | data[unit] << BUNCH;
        FOR_STRIP(k, size) {
            const vf sum = part[0][k] + part[1][k];
            row[k] += scale * (crowded ? sum + (part[2][k] + part[3][k]) + part[4][k] : sum);
        }
    }
}

OLM_INLINE void bunch_strip(const int size, size_t first, vf *restrict matrix, vf *restrict table,
                            const vf *const *values, float scale, size_t width, bunch_units units, size_t spans) {
#pragma GCC unroll 1
    for (int group = 0; group < GROUPS; group++) {
#pragma GCC unroll 1
        for (int k = 0; k < size; k++) {
            vf sums[16], *column = table + 16 * group * size + k;
            column[0] = (vf){0};
            FOR_STRIP(bit, 4) {
                const int state = 4 * group + bit;
                const vf value = (state < BUNCH ? -1.0f : 1.0f) * values[state][first + k];
                FOR_STRIP(i, 1 << bit) {
                    sums[(1 << bit) + i] = i ? sums[i] + value : value;
                    column[((1 << bit) + i) * size] = sums[(1 << bit) + i];
                }
            }
        }
    }
    for (size_t span = 0; span < spans; span++) {
        const uint16_t *chains = (const uint16_t *)units.chains + span * SPAN;
        const uint16_t *data = (const uint16_t *)units.data + span * SPAN;
        vf *rows = matrix + span * SPAN * width + first;
        add_entries(size, 1, rows, table, scale, width, chains, data, units.on + span);
        add_entries(size, 0, rows, table, scale, width, chains, data, units.on + spans + span);
    }
}

/* Adds scale * values[state] of the data, less that of the chains, to each row that the state has on. */
static void add_bunch(vf *matrix, vf *table, bunch_side chains, bunch_side data, size_t states, float scale,
                      size_t width, bunch_units units, size_t spans) {
    /* No unit selects the states that a short bunch lacks, so any values will do for them. */
    const vf *values[2 * BUNCH];
    for (size_t i = 0; i < BUNCH; i++) {
        values[i] = chains.values + (i < states ? i : 0) * width;
        values[BUNCH + i] = data.values + (i < states ? i : 0) * width;
    }
    BY_STRIPS(width, bunch_strip, matrix, table, values, scale, width, units, spans)
}

#endif
