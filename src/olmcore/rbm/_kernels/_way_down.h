/* Draws a block of visible units in every chain, from weights that are stored by panels.
 *
 * The weights are rounded to 16 bits, which halves the work, and the draws are screened, so the
 * rounding changes none. The sums of each four rows are tabulated, and all chains share the table. */
#ifndef OLM_WAY_DOWN_H
#define OLM_WAY_DOWN_H

#include "_bits.h"
#include "_rounded_rows.h"
#include "_screen.h"
#include "_transpose.h"
#include "_workspace.h"

/* Visible units in a block. A state of a block, or of a panel, is one word. */
#define BLOCK 64
#define BLOCK_VECTORS (BLOCK / VF_LANES)
#define BLOCK_SHORTS (BLOCK / VH_LANES)
/* Panels that share a unit of rounding. With more, their sums would need a coarser one. */
#define ROUNDED_TOGETHER 2
/* Half a panel is tabulated at a time, so that the table stays in the fastest cache. */
#define HALF (PANEL / 2)

typedef struct {
    size_t panels, n_hidden, chains;
    const vf *weights; /* of the first panel: a row for each unit of the block */
    size_t stride;     /* from there to the next panel's, in vectors */
    const float *bias;
    const uint64_t *hidden; /* the chains' units in the first panel */
    size_t hidden_stride;
} block_inputs;

/* All but `table` have a row for each chain. `bits` and `maybe` have a word to spare. */
typedef struct {
    vh *table, *sums;
    vf *fields;
    uint8_t *bits, *maybe;
    uint32_t *doubts;
} block_scratch;

static block_scratch take_block_scratch(arena *memory, size_t chains) {
    block_scratch room;
    room.table = take(memory, 4 * HALF * BLOCK * sizeof(uint16_t));
    room.sums = take(memory, chains * BLOCK * sizeof(uint16_t));
    room.fields = take(memory, chains * BLOCK * sizeof(float));
    room.bits = take(memory, (chains + 1) * BLOCK / 8), room.maybe = take(memory, (chains + 1) * BLOCK / 8);
    room.doubts = take(memory, (chains * BLOCK + 1) * sizeof(uint32_t));
    return room;
}

/* The greatest power of two by which these panels' weights can be scaled, and no sum leave 16 bits. */
static float fitting_scale(const vf *weights, size_t stride, size_t panels) {
    float reach = 1e-3f;
    for (size_t unit = 0; unit < BLOCK; unit++, weights += PANEL_VECTORS) {
        vf highest = {0}, total = {0};
        for (size_t panel = 0; panel < panels; panel++)
            FOR_STRIP(k, PANEL_VECTORS)
                highest += vf_max(weights[panel * stride + k], (vf){0}), total += weights[panel * stride + k];
        const float bound = add_lanes(vf_max(highest, highest - total));
        reach = bound > reach ? bound : reach;
    }
    int exponent;
    frexpf(1.01f * reach, &exponent);
    return ldexpf(1, 15 - exponent);
}

/* For each four hidden units of half a panel, the 16 sums of their rounded weights. The empty sum stays zero. */
static void tabulate_fours(vh *restrict table, const vf *weights, float scale) {
    vh rows[HALF * BLOCK_SHORTS];
    transpose_rounded(rows, weights, BLOCK, PANEL_VECTORS / 2, PANEL_VECTORS, scale);
    for (int four = 0; four < HALF / 4; four++, table += 16 * BLOCK_SHORTS)
        for (int k = 0; k < BLOCK_SHORTS; k++) {
            vh sums[16] = {{0}};
            FOR_STRIP(bit, 4)
                FOR_STRIP(i, 1 << bit)
                    table[((1 << bit) + i) * BLOCK_SHORTS + k] = sums[(1 << bit) + i] =
                        sums[i] + rows[(4 * four + bit) * BLOCK_SHORTS + k];
        }
}

/* Adds half a panel's share to each chain's sums. Returns the most units that a chain has on.
 * Meanwhile it fetches the weights at `ahead`. */
static int add_half(vh *restrict sums, int afresh, const vh *table, const uint64_t *hidden, int half, size_t chains,
                    const vf *ahead) {
    int most = 0;
    for (size_t chain = 0; chain < chains; chain++, sums += BLOCK_SHORTS) {
        const uint32_t on = (uint32_t)(hidden[chain] >> half * HALF);
        vh sum[BLOCK_SHORTS];
        FOR_STRIP(line, HALF / 16) __builtin_prefetch((const float *)ahead + chain % BLOCK * PANEL + 16 * line, 0, 2);
        ABREAST(BLOCK_SHORTS, sum, afresh ? (vh){0} : sums[k])
        FOR_STRIP(four, HALF / 4) {
            const lanes *row = row_at(table, (on >> 4 * four & 15) * BLOCK * sizeof(uint16_t));
            ABREAST(BLOCK_SHORTS, sum, sum[k] + (vh)row[16 * four * BLOCK_SHORTS + k])
        }
        ABREAST(BLOCK_SHORTS, sums, sum[k])
        most = __builtin_popcount(on) > most ? __builtin_popcount(on) : most;
    }
    return most;
}

OLM_INLINE float block_field(const void *context, size_t chain, size_t unit) {
    const block_inputs *in = context;
    vf field = {0};
    for (size_t panel = 0; panel < in->panels; panel++)
        field += lanes_where_on((const float *)(in->weights + panel * in->stride + unit * PANEL_VECTORS),
                                (const uint8_t *)(in->hidden + panel * in->hidden_stride + chain), PANEL_VECTORS);
    return in->bias[unit] + add_lanes(field);
}

static void draw_block(uint64_t *words, const block_inputs *in, block_scratch room, vrng *rng) {
    const size_t vectors = in->chains * BLOCK_VECTORS;
    const float fine = units_per_nat(1);
    float error = 0.51f;
    for (size_t first = 0; first < in->panels; first += ROUNDED_TOGETHER) {
        const size_t end = first + ROUNDED_TOGETHER < in->panels ? first + ROUNDED_TOGETHER : in->panels;
        const float scale = fitting_scale(in->weights + first * in->stride, in->stride, end - first);
        for (size_t panel = first; panel < end; panel++)
            for (int half = 0; half < 2 && panel * PANEL + half * HALF < in->n_hidden; half++) {
                const size_t ahead = (panel + ROUNDED_TOGETHER) % in->panels;
                const vf *weights = in->weights + half * PANEL_VECTORS / 2;
                tabulate_fours(room.table, weights + panel * in->stride, scale);
                const int most =
                    add_half(room.sums, panel == first && !half, room.table, in->hidden + panel * in->hidden_stride,
                             half, in->chains, weights + ahead * in->stride + (ahead <= panel) * BLOCK * PANEL_VECTORS);
                error += 0.51f * (float)most * fine / scale;
            }
        for (size_t i = 0; i < vectors; i += BLOCK_VECTORS) {
            const vf *before = first ? room.fields + i : (const vf *)in->bias;
            FOR_STRIP(k, BLOCK_VECTORS)
                room.fields[i + k] =
                    before[k] + load_shorts((const int16_t *)room.sums + (i + k) * VF_LANES) * (1 / scale);
        }
    }
    for (size_t i = 0; i < vectors; i++)
        store_rounded((uint16_t *)room.sums + i * VF_LANES,
                      vf_min(vf_max(fine * room.fields[i], vf_splat(-32767)), vf_splat(32767)));
    draw_screened(make_screen(1, error), room.bits, room.sums, BLOCK_SHORTS, in->chains, room.maybe, room.doubts, rng,
                  block_field, in);
    memcpy(words, room.bits, in->chains * sizeof *words);
}

#endif
