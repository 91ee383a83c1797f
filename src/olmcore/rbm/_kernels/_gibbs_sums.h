/* The sums of the rows of weights that chains select.
 *
 * Sums of whole numbers do not drift, so a chain can keep them from sweep to sweep and read only
 * the rows of the units that flipped. Where many flip, tables of the sums of a few rows are quicker.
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

/* Returns the rows that one chain must read. It `may_forget` its sums if then they are fewer. */
OLM_INLINE size_t rows_to_read(const int may_forget, const product *p, size_t chain) {
    const uint32_t *now = p->inputs + chain * p->apart;
    uint32_t *before = p->summed + chain * p->words;
    size_t on = 0, flipped = 0;
    for (size_t i = 0; i < p->words; i++) {
        on += (size_t)__builtin_popcount(now[i]);
        flipped += (size_t)__builtin_popcount(now[i] ^ before[i]);
    }
    if (flipped <= on || !may_forget) return flipped < on ? flipped : on;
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
            select_rows(1, &to->added, table, (uint8_t *)on, 4 * count, 1);
            select_rows(1, &to->removed, table, (uint8_t *)off, 4 * count, 1);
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

/* The sums of `group` rows, in the order of a Gray code: each is one step from the last. */
OLM_INLINE void tabulate(const int size, const int group, vh *table, const vh *rows) {
    vh sum[ROW_VECTORS];
    ABREAST(size, table, sum[k] = (vh){0})
    FOR_STRIP(step, (1 << group) - 1) {
        const int code = (step + 1) ^ (step + 1) >> 1, bit = __builtin_ctz(step + 1);
        const vh *row = rows + bit * ROW_VECTORS;
        vh *entry = table + code * ROW_VECTORS;
        ABREAST(size, entry, sum[k] = code >> bit & 1 ? sum[k] + row[k] : sum[k] - row[k])
    }
}

/* Cuts the inputs into passes of eight groups, and returns how many passes any chain needs. They lie pass by pass,
 * so shifted that each group is the offset in bytes of an entry of its table. */
static size_t cut_into_passes(const product *p, size_t group, uint64_t *offsets) {
    size_t needed = 1;
    for (size_t pass = 0, first = 0; first < 4 * p->words; pass++, first += group) {
        /* The last eight bytes of the inputs hold all of the last pass. */
        const size_t bytes = 4 * p->words, start = first + 8 <= bytes || bytes < 8 ? first : bytes - 8;
        uint64_t any = 0;
        for (size_t chain = 0; chain < p->n_chains; chain++) {
            const uint32_t *inputs = p->inputs + chain * p->apart;
            uint64_t bits = inputs[0];
            if (bytes >= 8) memcpy(&bits, (const char *)inputs + start, 8);
            any |= *offsets++ = (bits >> 8 * (first - start) & ((1ULL << 8 * group) - 1)) * sizeof(vh[ROW_VECTORS]);
        }
        if (any) needed = pass + 1;
    }
    return needed;
}

/* The eight tables of a pass serve every chain while they are in the cache. Between passes the sums lie close
 * together, in `running`. */
OLM_INLINE void look_up_passes(const int size, const int group, const product *p, const vh *rows, vh *sums, vh *tables,
                               vh *running, const uint64_t *offsets, size_t passes) {
    static const vh zeros[ROW_VECTORS];
    const size_t n_chains = p->n_chains;
    for (size_t pass = 0; pass < passes; pass++) {
        for (int i = 0; i < 8; i++, rows += group * ROW_VECTORS) {
            FOR_STRIP(line, 2 * group) __builtin_prefetch(row_at(rows, 64 * (16 * group + line)), 0, 2);
            tabulate(size, group, tables + (i << group) * ROW_VECTORS, rows);
        }
        const vh *from = pass ? running : zeros;
        vh *to = pass + 1 < passes ? running : sums;
        const size_t from_step = pass ? ROW_VECTORS : 0, to_step = pass + 1 < passes ? ROW_VECTORS : p->vectors;
        for (size_t chain = 0; chain < n_chains; chain++, from += from_step, to += to_step) {
            const uint64_t chosen = *offsets++;
            vh sum[ROW_VECTORS];
            ABREAST(size, sum, from[k])
            FOR_STRIP(i, 8) {
                /* A rotation, unlike a shift, needs no copy of its input. */
                const uint64_t turned = chosen >> group * i | chosen << (-group * i & 63);
                const vh *entry = (const vh *)row_at(tables + (i << group) * ROW_VECTORS,
                                                     turned & ((1 << group) - 1) * sizeof(vh[ROW_VECTORS]));
                ABREAST(size, sum, sum[k] + entry[k])
            }
            ABREAST(size, to, sum[k])
        }
    }
}

OLM_INLINE void look_up(const int group, const product *p, vh *tables) {
    vh *running = tables + TABLE_BYTES / sizeof(vh);
    uint64_t *offsets = (uint64_t *)(running + p->n_chains * ROW_VECTORS);
    const size_t passes = cut_into_passes(p, group, offsets);
    for (size_t first = 0; first < p->live_vectors; first += ROW_VECTORS) {
        const vh *rows = p->rows + first * 32 * p->all_words;
        if (first + ROW_VECTORS <= p->live_vectors)
            look_up_passes(ROW_VECTORS, group, p, rows, p->sums + first, tables, running, offsets, passes);
        else look_up_passes(ROW_VECTORS / 2, group, p, rows, p->sums + first, tables, running, offsets, passes);
    }
}

/* Brings the sums up to date with the inputs. */
static void update_sums(const product *p, void *scratch, const bit_table *table) {
    const size_t step = 1 + p->n_chains / 16;
    size_t listed = 0;
    for (size_t chain = 0; chain < p->n_chains; chain += step) listed += step * rows_to_read(0, p, chain);
    /* Measured cycles, for each set of columns. Lists are made once for all the sets. */
    const size_t sets = (p->live_vectors + ROW_VECTORS - 1) / ROW_VECTORS, words = p->n_chains * p->words;
    const size_t by_fours = 20 * words + 600 * p->words, by_more = 16 * words + 1000 * p->words;
    const size_t by_lists = 3 * listed + 5 * words + 30 * words / sets;
    if (by_more < by_fours && by_more < by_lists) look_up(MOST_IN_GROUP, p, scratch);
    else if (by_fours < by_lists) look_up(4, p, scratch);
    else {
        for (size_t chain = 0; chain < p->n_chains; chain++) rows_to_read(1, p, chain);
        list_flips(p, scratch, table);
        for (size_t first = 0; first < p->live_vectors; first += ROW_VECTORS) {
            const vh *rows = p->rows + first * 32 * p->all_words;
            if (first + ROW_VECTORS <= p->live_vectors) follow_flips(ROW_VECTORS, p, rows, p->sums + first, scratch);
            else follow_flips(ROW_VECTORS / 2, p, rows, p->sums + first, scratch);
        }
    }
    for (size_t chain = 0; chain < p->n_chains; chain++)
        for (size_t i = 0; i < p->words; i++) p->summed[chain * p->words + i] = p->inputs[chain * p->apart + i];
}

#endif
