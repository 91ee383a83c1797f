/* Sums of whole numbers do not drift, so a chain keeps its fields from sweep to sweep, and reads only
 * the rows of the units that flipped. */
#include "_anneal.h"
#include "random.h"
#include "shorts.h"

typedef uint16_t row_vector __attribute__((vector_size(OLM_BYTES), may_alias));

static anneal_changes list_changes(uint32_t *offsets, size_t room, size_t row_bytes, uint64_t *summed,
                                   const uint64_t *state, size_t words) {
    int n_on = 0, n_flipped = 0;
    for (size_t i = 0; i < words; i++) {
        n_on += __builtin_popcountll(state[i]);
        n_flipped += __builtin_popcountll(state[i] ^ summed[i]);
    }
    const int afresh = n_on <= n_flipped;
    uint32_t *added = offsets, *removed = offsets + room;
    for (size_t i = 0; i < words; i++) {
        const uint64_t now = state[i];
        for (uint64_t flipped = afresh ? now : now ^ summed[i]; flipped; flipped &= flipped - 1) {
            const size_t bit = (size_t)__builtin_ctzll(flipped), on = now >> bit & 1;
            /* Writing to both ends saves a branch that cannot be predicted. */
            *added = removed[-1] = (uint32_t)((64 * i + bit) * row_bytes);
            added += on, removed -= 1 - on;
        }
        summed[i] = now;
    }
    return (anneal_changes){offsets, added, removed, offsets + room, afresh};
}

/* `size` vectors of the sums stay in registers while the rows pass. */
OLM_INLINE void update_strip(const int size, row_vector *sums, const char *rows, anneal_changes by) {
    vh sum[8];
    OLM_UNROLL for (int k = 0; k < size; k++) sum[k] = by.afresh ? (vh){0} : (vh)sums[k];
    for (const uint32_t *offset = by.first; offset < by.added; offset++) {
        const row_vector *row = (const row_vector *)(rows + *offset);
        OLM_UNROLL for (int k = 0; k < size; k++) sum[k] += row[k];
    }
    for (const uint32_t *offset = by.removed; offset < by.last; offset++) {
        const row_vector *row = (const row_vector *)(rows + *offset);
        OLM_UNROLL for (int k = 0; k < size; k++) sum[k] -= row[k];
    }
    OLM_UNROLL for (int k = 0; k < size; k++) sums[k] = sum[k];
}

static void update_sums(row_vector *sums, const row_vector *rows, size_t width, anneal_changes by) {
    size_t done = 0;
#define STRIPS_OF(size) \
    for (; done + size <= width; done += size) update_strip(size, sums + done, (const char *)(rows + done), by);
    STRIPS_OF(8) STRIPS_OF(4) STRIPS_OF(2) STRIPS_OF(1)
}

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
        OLM_UNROLL for (int k = 0; k < 32; k += VF_LANES) {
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

static float draw_letters(uint64_t *state, const int16_t *sums, const anneal_layer *layer, moment at,
                          float *odds, vrng *rng) {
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

/* Updates a layer's sums. Each strip of the weights serves every chain while it is in the cache. */
static void follow_flips(const anneal_job *job, const anneal_layer *layer, const anneal_layer *other) {
    for (size_t chain = 0; chain < job->n_chains; chain++)
        job->changes[chain] = list_changes(job->offsets + chain * other->stride, other->stride,
                                           layer->strip * sizeof(int16_t), layer->summed + chain * other->words,
                                           other->states + chain * other->words, other->words);
    for (size_t first = 0; first < layer->stride; first += layer->strip) {
        const size_t left = layer->stride - first, width = (left < layer->strip ? left : layer->strip) / VH_LANES;
        for (size_t chain = 0; chain < job->n_chains; chain++)
            update_sums((row_vector *)(layer->sums + chain * layer->stride + first),
                        (const row_vector *)(layer->rows + first * layer->n_rows), width, job->changes[chain]);
    }
}

static void draw_layer(const anneal_job *job, const anneal_layer *layer, const anneal_layer *other, size_t step,
                       vrng *rng) {
    const size_t stride = layer->stride;
    float *bias = job->floats, *gain = bias + stride;
    interpolate(bias, layer, job->times[step]);
    interpolate(gain, layer, job->times[step + 1]);
    for (size_t i = 0; i < stride; i++) gain[i] -= bias[i];
    const float scale = (float)(job->times[step] * job->unit), next = (float)(job->times[step + 1] * job->unit);
    /* s.W.x is counted once, with the layer that is drawn last. */
    const moment at = {scale, layer == &job->hidden ? next - scale : 0, bias, gain};

    follow_flips(job, layer, other);
    for (size_t chain = 0; chain < job->n_chains; chain++) {
        int16_t *sums = layer->sums + chain * stride;
        uint64_t *state = layer->states + chain * layer->words;
        job->gains[chain] +=
            layer->n_letters == 1 ? draw_binary(state, sums, stride, at, rng)
                                  : draw_letters(state, sums, layer, at, gain + stride, rng);
    }
}

void OLM_KERNEL(olm_anneal)(anneal_job *job) {
    vrng rng = rng_load(job->rng);
    for (size_t step = 0; step < job->n_steps; step++) {
        draw_layer(job, &job->visible, &job->hidden, step, &rng);
        draw_layer(job, &job->hidden, &job->visible, step, &rng);
    }
    rng_store(job->rng, &rng);
}
