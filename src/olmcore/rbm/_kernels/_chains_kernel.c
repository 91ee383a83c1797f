#include "narrow.h"

#include <math.h>

#include "_chains.h"
#include "_draws.h"
#include "_row_tables.h"
#include "_screen.h"

enum { UNLABELLED, RISING, FALLING };

/* One layer of every chain at one rung. No chain waits on another, so their work overlaps. */
typedef struct {
    const chain_layer *layer;
    float beta;
    const uint8_t *input;
    uint8_t *output;
    size_t input_bytes, output_bytes; /* of one chain */
} half_sweep;

OLM_INLINE sum_table table_of(const chain_layer *layer, const void *rows, size_t lanes_each) {
    return (sum_table){rows, layer->stride / lanes_each, layer->n_groups, layer->n_patterns};
}

/* Rows of bits are as long as whole vectors of 16-bit fields need. */
static size_t row_bytes(const chain_layer *layer) {
    return (layer->n_units + VH_LANES - 1) / VH_LANES * (VH_LANES / 8);
}

OLM_INLINE float exact_field_of(const void *context, size_t chain, size_t unit) {
    const half_sweep *half = context;
    const chain_layer *layer = half->layer;
    const sum_table table = table_of(layer, layer->table, VF_LANES);
    const uint8_t *input = half->input + chain * half->input_bytes;
    float field = 0;
    for (size_t group = 0; group < table.groups; group++)
        field += layer->table[table_offset(table, input, group) / sizeof(float) + unit];
    return half->beta * field + (1 - half->beta) * layer->reference[unit];
}

/* Takes rounded fields to beta, with an error of two units. */
static void temper_rounded(const half_sweep *half, vh *fields, size_t width, size_t n_chains) {
    const int beta = half->beta < 65535.5f / 65536 ? (int)(half->beta * 65536 + 0.5f) : 65535;
    const float scale = (1 - half->beta) * units_per_nat(half->layer->coarseness);
    /* The product is unsigned, so fields are raised by 32768 before it, and lowered again here. */
    vh *offsets = fields + n_chains * width;
    for (size_t unit = 0; unit < width * VH_LANES; unit += VF_LANES)
        store_rounded((uint16_t *)offsets + unit, scale * vf_load(half->layer->reference + unit) - 0.5f * (float)beta);
    for (size_t chain = 0; chain < n_chains; chain++, fields += width)
        for (size_t k = 0; k < width; k++) fields[k] = vh_times(fields[k] ^ 0x8000, vh_splat(beta)) + offsets[k];
}

static void draw_rounded(const chain_job *job, const half_sweep *half, vrng *rng) {
    const chain_layer *layer = half->layer;
    const size_t width = half->output_bytes / (VH_LANES / 8);
    look_up_sums(SHORTS, (lanes *)job->fields, table_of(layer, layer->rounded, VH_LANES), width, half->input,
                 half->input_bytes, job->n_chains);
    /* Each entry of the table is rounded by up to half a unit. */
    float error = 0.51f * (float)layer->n_groups * half->beta;
    if (half->beta != 1) {
        temper_rounded(half, (vh *)job->fields, width, job->n_chains);
        error += 2.1f;
    }
    draw_screened(make_screen(layer->coarseness, error), half->output, (vh *)job->fields, width, job->n_chains,
                  job->maybe, job->doubts, rng, exact_field_of, half);
}

/* Turns on one letter of each site: the one within whose share of the running odds a uniform number falls. */
static void draw_letters(uint8_t *bits, lanes *fields, size_t n_letters, size_t width, vrng *rng) {
    const size_t apart = width / n_letters;
    for (size_t first = 0; first < apart; first++) {
        vf top = fields[first], total = {0};
        for (size_t k = first + apart; k < width; k += apart) top = vf_max(top, fields[k]);
        for (size_t k = first; k < width; k += apart) fields[k] = total += vf_exp(fields[k] - top);
        const vf target = rng_uniform(rng) * total;
        uint32_t passed = 0;
        for (size_t k = first; k < width; k += apart) {
            const uint32_t beyond = vf_less_bits(target, fields[k]);
            put_bits(bits, k, beyond & ~passed);
            passed = beyond;
        }
    }
}

/* Leaves the fields at beta = 1 in job->fields, in rows of the returned width. */
static size_t draw_unrounded(const chain_job *job, const half_sweep *half, vrng *rng) {
    const chain_layer *layer = half->layer;
    const size_t width = (layer->n_units + VF_LANES - 1) / VF_LANES;
    lanes *fields = (lanes *)job->fields, *tempered = fields + job->n_chains * width;
    look_up_sums(FLOATS, fields, table_of(layer, layer->table, VF_LANES), width, half->input, half->input_bytes,
                 job->n_chains);
    for (size_t chain = 0; chain < job->n_chains; chain++, fields += width) {
        for (size_t k = 0; k < width; k++)
            tempered[k] = half->beta * fields[k] + (1 - half->beta) * vf_load(layer->reference + k * VF_LANES);
        uint8_t *bits = half->output + chain * half->output_bytes;
        if (layer->n_letters) draw_letters(bits, tempered, layer->n_letters, width, rng);
        else draw_from_fields(bits, tempered, width, rng);
    }
    return width;
}

/* Turns off the units that only fill up each row's last byte. */
static void clear_padding(const half_sweep *half, size_t n_chains) {
    const size_t n_units = half->layer->n_units;
    for (size_t chain = 0; chain < n_chains && n_units % 8; chain++)
        half->output[chain * half->output_bytes + n_units / 8] &= (1 << n_units % 8) - 1;
}

static void sweep_rung(const chain_job *job, size_t rung, float beta, vrng *rng) {
    const size_t bytes = job->hidden.stride / 8, apart = job->n_rungs * bytes;
    const size_t visible_bytes = row_bytes(&job->visible), hidden_bytes = row_bytes(&job->hidden);
    uint8_t *states = job->states + rung * bytes;
    const half_sweep down = {&job->visible, beta, states, job->visible_bits, apart, visible_bytes};
    const half_sweep up = {&job->hidden, beta, job->visible_bits, job->hidden_bits, visible_bytes, hidden_bytes};

    if (job->visible.rounded) draw_rounded(job, &down, rng);
    else draw_unrounded(job, &down, rng);
    clear_padding(&down, job->n_chains);

    /* U needs the hidden units' fields in full. */
    size_t width = 0;
    if (job->hidden.rounded && !job->weighed) draw_rounded(job, &up, rng);
    else width = draw_unrounded(job, &up, rng);
    clear_padding(&up, job->n_chains);

    for (size_t chain = 0; chain < job->n_chains; chain++) {
        const uint8_t *hidden = job->hidden_bits + chain * hidden_bytes;
        memcpy(states + chain * apart, hidden, (job->hidden.n_units + 7) / 8);
        if (!job->weighed) continue;
        lanes *gains = (lanes *)job->fields + chain * width;
        for (size_t k = 0; k < width; k++) gains[k] += vf_load(job->hidden.slope + k * VF_LANES);
        job->slopes[chain * job->n_rungs + rung] =
            (double)sum_where_on((const float *)gains, hidden, width) +
            sum_where_on(job->visible.slope, job->visible_bits + chain * visible_bytes, 8 * visible_bytes / VF_LANES);
    }
}

static void exchange(void *first, void *second, size_t size) {
    for (uint8_t *a = first, *b = second; size--; a++, b++) {
        uint8_t kept = *a;
        *a = *b, *b = kept;
    }
}

/* Metropolis swaps of the rungs `parity`, `parity` + 2, ... with their upper neighbours.
 * The visible states stay behind, as the next sweep draws them afresh. */
static void swap_rungs(const chain_job *job, const double *betas, size_t parity, vrng *rng) {
    const size_t n_rungs = job->n_rungs, bytes = job->hidden.stride / 8;
    for (size_t chain = 0; chain < job->n_chains; chain++) {
        uint8_t *states = job->states + chain * n_rungs * bytes;
        uint8_t *headings = job->headings + chain * n_rungs;
        double *slopes = job->slopes + chain * n_rungs;
        for (size_t rung = parity; rung + 1 < n_rungs; rung += 2) {
            double log_ratio = (betas[rung + 1] - betas[rung]) * (slopes[rung] - slopes[rung + 1]);
            float acceptance = expf(log_ratio < 0 ? (float)log_ratio : 0);
            job->rejections[chain * n_rungs + rung] += 1 - acceptance;
            if (rng_uniform(rng)[0] < acceptance) {
                exchange(states + rung * bytes, states + (rung + 1) * bytes, bytes);
                exchange(headings + rung, headings + rung + 1, 1);
                exchange(slopes + rung, slopes + rung + 1, sizeof(double));
            }
        }
        job->round_trips[chain] += headings[0] == FALLING;
        headings[0] = RISING;
        if (headings[n_rungs - 1] == RISING) headings[n_rungs - 1] = FALLING;
    }
}

void OLM_KERNEL(olm_sweep_chains)(chain_job *job) {
    const size_t bytes = job->hidden.stride / 8;
    size_t record = 0;
    vrng rng = rng_load(job->rng);
    for (size_t sweep = 0; sweep < job->n_sweeps; sweep++) {
        const double *betas = job->betas + sweep * job->n_rungs;
        const uint64_t age = job->first_sweep + sweep;
        for (size_t rung = 0; rung < job->n_rungs; rung++) sweep_rung(job, rung, (float)betas[rung], &rng);
        if (job->n_rungs > 1) swap_rungs(job, betas, age % 2, &rng);
        if ((age + 1) % job->record_every) continue;
        for (size_t chain = 0; chain < job->n_chains; chain++, record++) {
            size_t top = (chain + 1) * job->n_rungs - 1;
            memcpy(job->records + record * bytes, job->states + top * bytes, bytes);
            job->record_slopes[record] = job->slopes[top];
        }
    }
    rng_store(job->rng, &rng);
}
