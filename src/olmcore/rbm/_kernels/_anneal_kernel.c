/* Sums of whole numbers do not drift, so a chain keeps its fields from sweep to sweep, and reads only
 * the rows of the units that flipped. */
#include "_anneal.h"
#include "_sparse_rows.h"
#include "random.h"

/* The units of one span that a chain has turned on and off. */
typedef struct {
    selection added, removed;
} flips;
_Static_assert(sizeof(flips) + 64 <= SPAN * LIST_BYTES, "the lists must fit their scratch");

/* One layer at one time. An indicator's field is scale x sum + bias, and if it is on, it adds
 * sum_gain x sum + gain to the log weight of the next time. */
typedef struct {
    float scale, sum_gain;
    const float *bias, *gain;
} moment;

static float draw_binary(uint64_t *state, const int16_t *sums, size_t stride, moment at, vrng *stream) {
    vrng rng = *stream;
    vf total = {0};
    for (size_t first = 0; first < stride; first += 32) {
        uint32_t bits = 0;
        OLM_UNROLL
        for (int k = 0; k < 32; k += VF_LANES) {
            const vf sum = load_shorts(sums + first + k);
            const vf u = rng_uniform(&rng);
            /* u < 1 / (1 + e^-field), without the division. */
            const vf odds = vf_exp(-at.scale * sum - vf_load(at.bias + first + k));
            const vf level = u * odds + u, gain = at.sum_gain * sum + vf_load(at.gain + first + k);
            bits |= vf_less_bits(level, vf_splat(1)) << k;
            total += (vf)((level < 1) & (vi)gain);
        }
        state[first / 64] = first % 64 ? state[first / 64] | (uint64_t)bits << 32 : bits;
    }
    *stream = rng;
    return vf_sum(total);
}

static float draw_letters(uint64_t *state, const int16_t *sums, const anneal_layer *layer, moment at, float *odds,
                          vrng *rng) {
    const size_t q = layer->n_letters;
    for (size_t i = 0; i < layer->stride; i += VF_LANES)
        vf_store(odds + i, at.scale * load_shorts(sums + i) + vf_load(at.bias + i));
    for (float *site = odds; site < odds + layer->n_sites * q; site += q) {
        float top = site[0];
        for (size_t a = 1; a < q; a++) top = site[a] > top ? site[a] : top;
        for (size_t a = 0; a < q; a++) site[a] -= top;
    }
    for (size_t i = 0; i < layer->stride; i += VF_LANES) vf_store(odds + i, vf_exp(vf_load(odds + i)));

    memset(state, 0, layer->words * sizeof *state);
    float total = 0;
    vf u = {0};
    for (size_t site = 0; site < layer->n_sites; site++) {
        if (site % VF_LANES == 0) u = rng_uniform(rng);
        float *running = odds + site * q;
        for (size_t a = 1; a < q; a++) running[a] += running[a - 1];
        const float target = u[site % VF_LANES] * running[q - 1];
        size_t on = site * q;
        for (size_t a = 0; a + 1 < q; a++) on += running[a] < target;
        state[on / 64] |= 1ULL << on % 64;
        total += at.gain[on];
    }
    return total;
}

static void interpolate(float *bias, const anneal_layer *layer, double time) {
    const double place = time * (double)(layer->n_knots - 1);
    const size_t knot = time < 1 ? (size_t)place : layer->n_knots - 2;
    const float share = (float)(place - (double)knot);
    const float *before = layer->bias + knot * layer->stride, *after = before + layer->stride;
    for (size_t i = 0; i < layer->stride; i++) bias[i] = (1 - share) * before[i] + share * after[i];
}

/* Lists the flips from `summed` to `state`, a span every `stride`. Returns 1 if it took them from an
 * empty state instead, because those are fewer. */
static int list_flips(flips *to, size_t stride, const bit_table *table, uint64_t *summed, const uint64_t *state,
                      size_t words) {
    int excess = 0;
    for (size_t i = 0; i < words; i++)
        excess += __builtin_popcountll(state[i] ^ summed[i]) - __builtin_popcountll(state[i]);
    const uint64_t kept = excess > 0 ? 0 : UINT64_MAX;
    for (size_t first = 0; first < words; first += SPAN / 64, to += stride) {
        const size_t count = words - first < SPAN / 64 ? words - first : SPAN / 64;
        uint64_t on[SPAN / 64], off[SPAN / 64];
        for (size_t i = 0; i < count; i++) {
            const uint64_t now = state[first + i], before = summed[first + i] & kept;
            on[i] = now & ~before, off[i] = before & ~now, summed[first + i] = now;
        }
        select_rows(&to->added, table, (uint8_t *)on, 8 * count, 1);
        if (kept) select_rows(&to->removed, table, (uint8_t *)off, 8 * count, 1);
        else to->removed.count = 0;
    }
    return !kept;
}

/* As add_listed does for floats. */
OLM_INLINE void apply_rows(const int size, const int sign, vh *sum, const lanes *rows, size_t stride,
                           const selection *on) {
    const uint8_t *unit = on->units, *end = unit + on->count;
    uint32_t four;
    for (memcpy(&four, unit, 4); unit + 4 <= end; unit += 4) {
        const lanes *row[4];
        ABREAST(4, row, row_at(rows, (four >> 8 * k & 255) * stride))
        memcpy(&four, unit + 4, 4);
        ABREAST(size, sum, sum[k] + ((vh)row[0][k] + (vh)row[1][k] + (vh)row[2][k] + (vh)row[3][k]) * vh_splat(sign))
    }
    for (; unit < end; unit++, four >>= 8)
        ABREAST(size, sum, sum[k] + (vh)row_at(rows, (four & 255) * stride)[k] * vh_splat(sign))
}

OLM_INLINE void update_strip(const int size, size_t first, lanes *sums, size_t stride, const lanes *rows,
                             size_t row_bytes, const flips *by, size_t chains) {
    for (size_t chain = 0; chain < chains; chain++, sums += stride, by++) {
        vh sum[STRIP];
        /* A block of 32 chains fetches the whole of the next span. */
        FOR_STRIP(line, 16) __builtin_prefetch(row_at(rows, SPAN * row_bytes + 64 * (16 * chain + line)), 0, 2);
        __builtin_prefetch(&by[2].added), __builtin_prefetch(&by[2].removed);
        ABREAST(size, sum, (vh){0})
        apply_rows(size, 1, sum, rows + first, row_bytes, &by->added);
        apply_rows(size, -1, sum, rows + first, row_bytes, &by->removed);
        FOR_STRIP(k, size) sums[first + k] = (lanes)((vh)sums[first + k] + sum[k]);
    }
}

/* Updates a layer's sums. A span of a strip of the weights serves every chain while it is in the cache. */
static void follow_flips(const anneal_job *job, const anneal_layer *layer, const anneal_layer *other,
                         const bit_table *table) {
    flips *lists = job->lists;
    const size_t chains = job->n_chains, strip = layer->strip;
    for (size_t chain = 0; chain < chains; chain++)
        if (list_flips(lists + chain, chains, table, layer->summed + chain * other->words,
                       other->states + chain * other->words, other->words))
            memset(layer->sums + chain * layer->stride, 0, layer->stride * sizeof(int16_t));
    for (size_t column = 0; column < layer->stride; column += strip) {
        const size_t width = (layer->stride - column < strip ? layer->stride - column : strip) / VH_LANES;
        for (size_t row = 0; row < layer->n_rows; row += SPAN)
            BY_STRIPS(width, update_strip, (lanes *)(layer->sums + column), layer->stride / VH_LANES,
                      (const lanes *)(layer->rows + column * layer->n_rows + row * strip), strip * sizeof(int16_t),
                      lists + row / SPAN * chains, chains)
    }
}

static void draw_layer(const anneal_job *job, const anneal_layer *layer, const anneal_layer *other, size_t step,
                       const bit_table *table, vrng *rng) {
    const size_t stride = layer->stride;
    float *bias = job->floats, *gain = bias + stride;
    interpolate(bias, layer, job->times[step]);
    interpolate(gain, layer, job->times[step + 1]);
    for (size_t i = 0; i < stride; i++) gain[i] -= bias[i];
    const float scale = (float)(job->times[step] * job->unit), next = (float)(job->times[step + 1] * job->unit);
    /* s.W.x is counted once, with the layer that is drawn last. */
    const moment at = {scale, layer == &job->hidden ? next - scale : 0, bias, gain};

    follow_flips(job, layer, other, table);
    for (size_t chain = 0; chain < job->n_chains; chain++) {
        int16_t *sums = layer->sums + chain * stride;
        uint64_t *state = layer->states + chain * layer->words;
        job->gains[chain] += layer->n_letters == 1 ? draw_binary(state, sums, stride, at, rng)
                                                   : draw_letters(state, sums, layer, at, gain + stride, rng);
    }
}

void OLM_KERNEL(olm_anneal)(anneal_job *job) {
    bit_table table;
    fill_bit_table(&table);
    vrng rng = rng_load(job->rng);
    for (size_t step = 0; step < job->n_steps; step++) {
        draw_layer(job, &job->visible, &job->hidden, step, &table, &rng);
        draw_layer(job, &job->hidden, &job->visible, step, &table, &rng);
    }
    rng_store(job->rng, &rng);
}
