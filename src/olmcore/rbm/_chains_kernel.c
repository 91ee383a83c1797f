#include <math.h>

#include "_bits.h"
#include "_chains.h"
#include "random.h"

/* Sums held in registers at once: 144 units are two such tiles with AVX2, one with AVX-512. */
#define TILE 9

enum { UNLABELLED, RISING, FALLING };

/* A unit's field is the sum of one table entry for each group of input bits. */
OLM_INLINE void sum_tile(const chain_layer *layer, const uint8_t *input, size_t first_unit,
                         float *fields, const int width) {
    const size_t stride = layer->stride, n_patterns = layer->n_patterns;
    const float *group = layer->table + first_unit;
    vf sums[TILE] = {{0}};
    for (size_t g = 0; g < layer->n_groups; g++, group += n_patterns * stride) {
        size_t pattern = n_patterns == 256 ? input[g] : (input[g / 2] >> (g % 2 * 4)) & 15;
        const float *row = group + pattern * stride;
#pragma GCC unroll 9
        for (int k = 0; k < width; k++) sums[k] += vf_load(row + k * VF_LANES);
    }
#pragma GCC unroll 9
    for (int k = 0; k < width; k++) vf_store(fields + first_unit + k * VF_LANES, sums[k]);
}

static void sum_fields(const chain_layer *layer, const uint8_t *input, float *fields) {
    for (size_t unit = 0; unit < layer->n_units; unit += TILE * VF_LANES) {
        /* A constant width lets the compiler keep the sums in registers. */
        switch ((layer->n_units - unit + VF_LANES - 1) / VF_LANES) {
            case 1: sum_tile(layer, input, unit, fields, 1); break;
            case 2: sum_tile(layer, input, unit, fields, 2); break;
            case 3: sum_tile(layer, input, unit, fields, 3); break;
            case 4: sum_tile(layer, input, unit, fields, 4); break;
            case 5: sum_tile(layer, input, unit, fields, 5); break;
            case 6: sum_tile(layer, input, unit, fields, 6); break;
            case 7: sum_tile(layer, input, unit, fields, 7); break;
            case 8: sum_tile(layer, input, unit, fields, 8); break;
            default: sum_tile(layer, input, unit, fields, TILE);
        }
    }
}

/* Draws a layer from its fields, and returns its share of U if `tempered`; else beta is 1. */
OLM_INLINE float draw_units(const chain_layer *layer, const float *fields, float beta, vrng *rng,
                            uint8_t *state, const int is_hidden, const int tempered) {
    const float *reference = layer->reference, *slope = layer->slope;
    const size_t n_units = layer->n_units;
    vf total = {0};
    for (size_t unit = 0; unit < n_units; unit += VF_LANES) {
        vf field = vf_load(fields + unit), gain = vf_load(slope + unit);
        vf odds_against =
            vf_exp(tempered ? (beta - 1) * vf_load(reference + unit) - beta * field : -field);
        /* u < 1 / (1 + odds against), without the division. */
        vf u = rng_uniform(rng), scaled = u * odds_against + u, one = vf_splat(1);
        put_bits(state, unit / VF_LANES, vf_less_bits(scaled, one));
        total += (vf)((scaled < one) & (vi)(is_hidden ? gain + field : gain));
    }
    if (n_units % 8) state[n_units / 8] &= (1 << n_units % 8) - 1;
    return tempered ? vf_sum(total) : 0;
}

/* One layer of every replica. No replica waits on another, so their work overlaps. */
OLM_INLINE void draw_layer(const chain_job *job, const double *betas, const int is_hidden,
                           const int tempered) {
    const chain_layer layer = is_hidden ? job->hidden : job->visible;
    const size_t input_bytes = (is_hidden ? job->visible : job->hidden).stride / 8;
    const uint8_t *input = is_hidden ? job->visible_states : job->states;
    uint8_t *output = is_hidden ? job->states : job->visible_states;
    double *slope = job->slopes;
    vrng rng = rng_load(job->rng);
    for (size_t chain = 0; chain < job->n_chains; chain++)
        for (size_t rung = 0; rung < job->n_rungs; rung++) {
            sum_fields(&layer, input, job->fields);
            float share = draw_units(&layer, job->fields, (float)betas[rung], &rng, output,
                                     is_hidden, tempered);
            *slope = is_hidden ? *slope + share : share;
            input += input_bytes, output += layer.stride / 8, slope++;
        }
    rng_store(job->rng, &rng);
}

static void exchange(void *first, void *second, size_t size) {
    for (uint8_t *a = first, *b = second; size--; a++, b++) {
        uint8_t kept = *a;
        *a = *b, *b = kept;
    }
}

/* Metropolis swaps of the rungs `parity`, `parity` + 2, ... with their upper neighbours.
 * The visible states stay behind, as the next sweep draws them afresh. */
static void swap_rungs(const chain_job *job, const double *betas, size_t parity) {
    const size_t n_rungs = job->n_rungs, bytes = job->hidden.stride / 8;
    vrng rng = rng_load(job->rng);
    for (size_t chain = 0; chain < job->n_chains; chain++) {
        uint8_t *states = job->states + chain * n_rungs * bytes;
        uint8_t *headings = job->headings + chain * n_rungs;
        double *slopes = job->slopes + chain * n_rungs;
        for (size_t rung = parity; rung + 1 < n_rungs; rung += 2) {
            double log_ratio = (betas[rung + 1] - betas[rung]) * (slopes[rung] - slopes[rung + 1]);
            float acceptance = expf(log_ratio < 0 ? (float)log_ratio : 0);
            job->rejections[chain * n_rungs + rung] += 1 - acceptance;
            if (rng_uniform(&rng)[0] < acceptance) {
                exchange(states + rung * bytes, states + (rung + 1) * bytes, bytes);
                exchange(headings + rung, headings + rung + 1, 1);
                exchange(slopes + rung, slopes + rung + 1, sizeof(double));
            }
        }
        job->round_trips[chain] += headings[0] == FALLING;
        headings[0] = RISING;
        if (headings[n_rungs - 1] == RISING) headings[n_rungs - 1] = FALLING;
    }
    rng_store(job->rng, &rng);
}

void OLM_KERNEL(olm_sweep_chains)(chain_job *job) {
    const size_t bytes = job->hidden.stride / 8;
    size_t record = 0;
    for (size_t sweep = 0; sweep < job->n_sweeps; sweep++) {
        const double *betas = job->betas + sweep * job->n_rungs;
        const uint64_t age = job->first_sweep + sweep;
        const int recorded = (age + 1) % job->record_every == 0;
        if (recorded || job->n_rungs > 1 || betas[0] != 1) {
            draw_layer(job, betas, 0, 1);
            draw_layer(job, betas, 1, 1);
        } else {
            draw_layer(job, betas, 0, 0);
            draw_layer(job, betas, 1, 0);
        }
        if (job->n_rungs > 1) swap_rungs(job, betas, age % 2);
        if (!recorded) continue;
        for (size_t chain = 0; chain < job->n_chains; chain++, record++) {
            size_t top = (chain + 1) * job->n_rungs - 1;
            memcpy(job->records + record * bytes, job->states + top * bytes, bytes);
            job->record_slopes[record] = job->slopes[top];
        }
    }
}
