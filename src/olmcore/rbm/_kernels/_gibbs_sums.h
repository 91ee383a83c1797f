/* The sums of the rows of weights that chains select.
 *
 * Sums of whole numbers do not drift, so a chain can keep them from sweep to sweep and read only
 * the rows of the units that flipped. Where many flip, tables of the sums of four rows are quicker.
 * Both ways give the same numbers. */
#ifndef OLM_GIBBS_SUMS_H
#define OLM_GIBBS_SUMS_H

#include "_gibbs.h"
#include "_sparse_rows.h"

enum { ROW_VECTORS = COLUMNS / VH_LANES };

/* One plane of one layer. The inputs are the other layer's words, of which a state has `apart`.
 * Of the `all_words` of rows and their `vectors`, only the first `words` and `live_vectors` are not zero. */
typedef struct {
    const vh *rows;
    vh *sums;
    const uint32_t *inputs;
    uint32_t *summed;
    size_t vectors, live_vectors, words, all_words, apart, n_chains;
} product;

/* The units of one span that a chain has turned on and off. */
typedef struct {
    selection added, removed;
} flips;
_Static_assert(sizeof(flips) + 64 <= SPAN * LIST_BYTES, "the lists must fit their scratch");

/* Returns the rows that one chain must read. It forgets its sums if then they are fewer. */
static size_t rows_to_read(const product *p, size_t chain) {
    const uint32_t *now = p->inputs + chain * p->apart;
    uint32_t *before = p->summed + chain * p->words;
    size_t on = 0, flipped = 0;
    for (size_t i = 0; i < p->words; i++) {
        on += (size_t)__builtin_popcount(now[i]);
        flipped += (size_t)__builtin_popcount(now[i] ^ before[i]);
    }
    if (flipped <= on) return flipped;
    memset(before, 0, p->words * sizeof *before);
    memset(p->sums + chain * p->vectors, 0, p->vectors * sizeof(vh));
    return on;
}

/* The lists lie span by span, and within a span chain by chain. */
static void list_flips(const product *p, flips *to, const bit_table *table) {
    for (size_t first = 0; first < p->words; first += SPAN / 32) {
        const size_t count = p->words - first < SPAN / 32 ? p->words - first : SPAN / 32;
        for (size_t chain = 0; chain < p->n_chains; chain++, to++) {
            const uint32_t *now = p->inputs + chain * p->apart + first;
            const uint32_t *before = p->summed + chain * p->words + first;
            uint32_t on[SPAN / 32], off[SPAN / 32];
            for (size_t i = 0; i < count; i++) on[i] = now[i] & ~before[i], off[i] = before[i] & ~now[i];
            select_rows(&to->added, table, (uint8_t *)on, 4 * count, 1);
            select_rows(&to->removed, table, (uint8_t *)off, 4 * count, 1);
        }
    }
}

/* As add_listed does for floats. */
OLM_INLINE void apply_rows(const int size, const int sign, vh *sum, const vh *rows, const selection *on) {
    const uint8_t *unit = on->units, *end = unit + on->count;
    uint32_t four;
    for (memcpy(&four, unit, 4); unit + 4 <= end; unit += 4) {
        const vh *row[4];
        ABREAST(4, row, rows + (four >> 8 * k & 255) * ROW_VECTORS)
        memcpy(&four, unit + 4, 4);
        ABREAST(size, sum, sum[k] + (row[0][k] + row[1][k] + row[2][k] + row[3][k]) * vh_splat(sign))
    }
    for (; unit < end; unit++, four >>= 8)
        ABREAST(size, sum, sum[k] + rows[(four & 255) * ROW_VECTORS + k] * vh_splat(sign))
}

/* A span of the rows serves every chain while it is in the cache. */
OLM_INLINE void follow_flips(const int size, const product *p, const vh *rows, vh *sums, const flips *by) {
    const size_t n_chains = p->n_chains, vectors = p->vectors;
    for (size_t first = 0; first < 32 * p->words; first += SPAN, rows += SPAN * ROW_VECTORS)
        for (size_t chain = 0; chain < n_chains; chain++, by++) {
            vh sum[ROW_VECTORS], *kept = sums + chain * vectors;
            /* The first 32 chains fetch the whole of the next span. */
            if (chain < 32)
                FOR_STRIP(line, 16)
                    __builtin_prefetch(row_at(rows, SPAN * COLUMNS * 2 + 64 * (16 * chain + line)), 0, 2);
            __builtin_prefetch(&by[2].added), __builtin_prefetch(&by[2].removed);
            ABREAST(size, sum, (vh){0})
            apply_rows(size, 1, sum, rows, &by->added);
            apply_rows(size, -1, sum, rows, &by->removed);
            ABREAST(size, kept, kept[k] + sum[k])
        }
}

/* The 16 sums of four rows, in the order of a Gray code: each is one step from the last. */
OLM_INLINE void tabulate(const int size, vh *table, const vh *rows) {
    vh sum[ROW_VECTORS];
    ABREAST(size, table, sum[k] = (vh){0})
    FOR_STRIP(step, 15) {
        const int code = (step + 1) ^ (step + 1) >> 1, bit = __builtin_ctz(step + 1);
        const vh *row = rows + bit * ROW_VECTORS;
        vh *entry = table + code * ROW_VECTORS;
        ABREAST(size, entry, sum[k] = code >> bit & 1 ? sum[k] + row[k] : sum[k] - row[k])
    }
}

/* The eight tables of a word of inputs serve every chain while they are in the cache. */
OLM_INLINE void look_up_words(const int size, const product *p, const vh *rows, vh *sums, vh *tables) {
    const size_t n_chains = p->n_chains, vectors = p->vectors, apart = p->apart;
    for (size_t word = 0; word < p->words; word++) {
        for (int group = 0; group < 8; group++, rows += 4 * ROW_VECTORS)
            tabulate(size, tables + group * 16 * ROW_VECTORS, rows);
        const uint32_t *input = p->inputs + word;
        vh *kept = sums;
        for (size_t chain = 0; chain < n_chains; chain++, input += apart, kept += vectors) {
            /* So shifted, each four bits are the offset in bytes of a row of their table. */
            const uint64_t offsets = (uint64_t)*input * sizeof(vh[ROW_VECTORS]);
            vh sum[ROW_VECTORS];
            __builtin_prefetch(row_at(rows, 64 * (chain % 64)));
            ABREAST(size, sum, word ? kept[k] : (vh){0})
            FOR_STRIP(group, 8) {
                const vh *entry = (const vh *)row_at(tables + 16 * group * ROW_VECTORS,
                                                     offsets >> 4 * group & 15 * sizeof(vh[ROW_VECTORS]));
                ABREAST(size, sum, sum[k] + entry[k])
            }
            ABREAST(size, kept, sum[k])
        }
    }
}

/* Brings the sums up to date with the inputs. */
static void update_sums(const product *p, void *scratch, const bit_table *table) {
    size_t listed = 0;
    for (size_t chain = 0; chain < p->n_chains; chain++) listed += rows_to_read(p, chain);
    /* Measured cycles, for each set of columns. Lists are made once for all the sets. */
    const size_t sets = (p->live_vectors + ROW_VECTORS - 1) / ROW_VECTORS, words = p->n_chains * p->words;
    const int by_tables = 22 * words + 600 * p->words < 3 * listed + 5 * words + 30 * words / sets;

    flips *lists = (flips *)((char *)scratch + TABLE_BYTES);
    if (!by_tables) list_flips(p, lists, table);
    for (size_t first = 0; first < p->live_vectors; first += ROW_VECTORS) {
        const vh *rows = p->rows + first * 32 * p->all_words;
        const int whole = first + ROW_VECTORS <= p->live_vectors;
        if (by_tables && whole) look_up_words(ROW_VECTORS, p, rows, p->sums + first, scratch);
        else if (by_tables) look_up_words(ROW_VECTORS / 2, p, rows, p->sums + first, scratch);
        else if (whole) follow_flips(ROW_VECTORS, p, rows, p->sums + first, lists);
        else follow_flips(ROW_VECTORS / 2, p, rows, p->sums + first, lists);
    }
    for (size_t chain = 0; chain < p->n_chains; chain++)
        for (size_t i = 0; i < p->words; i++) p->summed[chain * p->words + i] = p->inputs[chain * p->apart + i];
}

#endif
