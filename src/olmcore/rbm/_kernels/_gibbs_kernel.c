#include "_draws.h"
#include "_gibbs_sums.h"

/* One layer at one time. An indicator's field is scale x sum + bias, and if it is on, it adds
 * sum_gain x sum + gain to the log weight of the next time. */
typedef struct {
    float scale, sum_gain;
    const float *bias, *gain;
} moment;

OLM_INLINE float draw_binary(const int weighed, uint8_t *restrict bits, const int16_t *sums, size_t n_units, moment at,
                             vrng *stream) {
    vrng rng = *stream;
    vf gained = {0};
    for (size_t first = 0; first < n_units; first += 2 * VF_LANES) {
        vf sum[2], field[2], on[2], total[2];
        ABREAST(2, sum, load_shorts(sums + first + k * VF_LANES))
        ABREAST(2, field, at.scale * sum[k] + vf_load(at.bias + first + k * VF_LANES))
        weigh_states(2, on, total, field);
        FOR_STRIP(k, 2) {
            const vf level = rng_uniform(&rng) * total[k];
            put_bits(bits + first / 8, k, vf_less_bits(level, on[k]));
            if (!weighed) continue;
            const vf gain = at.sum_gain * sum[k] + vf_load(at.gain + first + k * VF_LANES);
            gained += (vf)((level < on[k]) & (vi)gain);
        }
    }
    *stream = rng;
    return weighed ? add_lanes(gained) : 0;
}

/* Turns on the letter of each site within whose share of the running odds a uniform number falls. */
static float draw_letters(uint8_t *bits, const int16_t *sums, const gibbs_layer *layer, moment at, vf *odds,
                          vrng *rng) {
    const size_t apart = layer->n_sites / VF_LANES, end = apart * layer->n_letters;
    vf gained = {0};
    for (size_t first = 0; first < apart; first++) {
        vf top = vf_splat(-3e38f), total = {0};
        for (size_t k = first; k < end; k += apart) {
            odds[k] = at.scale * load_shorts(sums + k * VF_LANES) + vf_load(at.bias + k * VF_LANES);
            top = vf_max(top, odds[k]);
        }
        for (size_t k = first; k < end; k += apart) odds[k] = total += vf_exp(odds[k] - top);
        const vf target = rng_uniform(rng) * total;
        vi passed = {0};
        for (size_t k = first; k < end; k += apart) {
            const vi beyond = target < odds[k], chosen = beyond & ~passed;
            put_bits(bits, k, vf_less_bits((vf)(chosen & (vi)vf_splat(-1)), (vf){0}));
            gained += (vf)(chosen & (vi)vf_load(at.gain + k * VF_LANES));
            passed = beyond;
        }
    }
    return add_lanes(gained);
}

/* A time lies `share` of the way from one rung to the next. */
typedef struct {
    size_t rung;
    double share;
} place;

static place place_of(const gibbs_job *job, double time) {
    const double height = time * (double)(job->n_rungs - 1);
    const size_t rung = time < 1 ? (size_t)height : job->n_rungs - 2;
    return (place){rung, height - (double)rung};
}

static double scale_at(const gibbs_job *job, place at, size_t plane) {
    const double *below = job->scales + at.rung * job->n_planes + plane;
    return (1 - at.share) * below[0] + at.share * below[job->n_planes];
}

static void bias_at(float *bias, const gibbs_job *job, const gibbs_layer *layer, place at) {
    const size_t both = job->visible.width + job->hidden.width;
    const float *below = job->biases + at.rung * both + layer->first, *above = below + both;
    const float share = (float)at.share, rest = 1 - share;
    for (size_t i = 0; i < layer->width; i++) bias[i] = rest * below[i] + share * above[i];
}

static void draw_layer(const gibbs_job *job, const gibbs_layer *layer, double time, double next_time,
                       const bit_table *table) {
    const int is_last = layer == &job->hidden;
    const gibbs_layer *other = is_last ? &job->visible : &job->hidden;
    const size_t width = layer->width, words = other->width / 32, apart = width / 32 + words;
    const place now = place_of(job, time), next = place_of(job, next_time);
    float *bias = job->floats, *gain = bias + width, *own_bias = gain + width, *own_gain = own_bias + width;
    bias_at(bias, job, layer, now);
    bias_at(gain, job, layer, next);
    for (size_t i = 0; i < width; i++) gain[i] -= bias[i];

    /* Only planes that count at either time are kept up to date. The weights' gain is counted
     * once, with the layer that is drawn last. */
    size_t n_used = 0;
    struct {
        const int16_t *sums;
        float scale, gain;
    } used[job->n_planes];
    for (size_t plane = 0; plane < job->n_planes; plane++) {
        const double scale = scale_at(job, now, plane), next_scale = scale_at(job, next, plane);
        if (scale == 0 && next_scale == 0 && (n_used || plane + 1 < job->n_planes)) continue;
        int16_t *sums = layer->sums + plane * job->n_chains * width;
        const size_t columns = (width + COLUMNS - 1) / COLUMNS * COLUMNS;
        const size_t live_words = (size_t)(job->live[plane] + 31) / 32;
        const product p = {(const vh *)(layer->rows + plane * columns * other->width),
                           (vh *)sums,
                           job->states + other->first / 32,
                           layer->summed + plane * job->n_chains * words,
                           width / VH_LANES,
                           (is_last ? 32 * live_words : width) / VH_LANES,
                           is_last ? words : live_words,
                           words,
                           apart,
                           job->n_chains};
        update_sums(&p, job->lists, table);
        used[n_used].sums = sums, used[n_used].scale = (float)scale;
        used[n_used++].gain = is_last ? (float)(next_scale - scale) : 0;
    }

    for (size_t chain = 0; chain < job->n_chains; chain++) {
        moment at = {used[0].scale, used[0].gain, bias, gain};
        for (size_t u = 1; u < n_used; u++, at.bias = own_bias, at.gain = own_gain)
            for (size_t i = 0; i < width; i += VF_LANES) {
                const vf sum = load_shorts(used[u].sums + chain * width + i);
                vf_store(own_bias + i, vf_load(at.bias + i) + used[u].scale * sum);
                vf_store(own_gain + i, vf_load(at.gain + i) + used[u].gain * sum);
            }
        const int16_t *sums = used[0].sums + chain * width;
        uint8_t *bits = (uint8_t *)(job->states + chain * apart) + layer->first / 8;
        uint64_t *stream = job->streams + chain / CHAINS_PER_STREAM * 4 * RNG_STREAMS;
        vrng rng = rng_load(stream);
        if (layer->n_letters > 1)
            job->gains[chain] += draw_letters(bits, sums, layer, at, (vf *)(own_gain + width), &rng);
        else if (time == next_time) draw_binary(0, bits, sums, layer->n_sites, at, &rng);
        else job->gains[chain] += draw_binary(1, bits, sums, layer->n_sites, at, &rng);
        rng_store(stream, &rng);
    }
}

void OLM_KERNEL(olm_gibbs)(gibbs_job *job) {
    bit_table table;
    fill_bit_table(&table, 1);
    if (job->from_visible) draw_layer(job, &job->hidden, job->times[0], job->times[0], &table);
    for (size_t step = 0; step < job->n_steps; step++) {
        draw_layer(job, &job->visible, job->times[step], job->times[step + 1], &table);
        draw_layer(job, &job->hidden, job->times[step], job->times[step + 1], &table);
    }
}
