/* CD-k and PCD-k in single precision. States are bits, so a field is a sum of rows of the weights.
 * Updates go to the copy with a row for each visible unit, and the other is its transpose. */
#include <stdlib.h>

#include "_bits.h"
#include "_descend.h"
#include "_row_tables.h"
#include "random.h"

/* States that go through each stage together. A batch that fits one tile updates the weights
 * directly; a larger one collects its gradient first. */
#define TILE 32
/* Layers are padded to whole vectors and whole bytes, by units with a bias that keeps them off. */
#define PAD (VF_LANES < 8 ? 8 : VF_LANES)
#define NEVER_ON (-1e30f)
/* States x weights between two looks for Ctrl-C: some hundredths of a second. */
#define WORK_PER_CHECK 1e9
/* A table repays its filling from this many Gibbs steps in a batch, if it fits the cache. */
#define STEPS_FOR_ODDS_TABLE 64
#define STEPS_FOR_SUM_TABLE 2000
#define TABLE_BYTES (640 << 10)

typedef struct {
    size_t units, padded, width, bytes; /* width in vectors; bytes of a padded row of bits */
    vf *bias;
    vf *weights;     /* a row of this width for each unit of the other layer */
    vf *fields;      /* a tile's fields, and then its probabilities */
    uint8_t *bits;   /* a tile's states */
    selection on;    /* their rows in the other layer's weights */
    bit_table table; /* from bits to those rows */
} layer;

typedef struct {
    layer hidden, visible;
    vf *data_probabilities;
    selection data_on;
    vf *gradient, *hidden_gradient;
    int32_t *visible_gradient;
    vf *sum_table, *odds_table; /* of the hidden and of the visible units; NULL if not worthwhile */
    int odds_in_range;
    uint8_t *chains;
    vrng rng;
} machine;

/* Hands out aligned parts of one block. With no block yet, it only adds up their sizes. */
typedef struct {
    char *block;
    size_t used;
} arena;

static void *take(arena *memory, size_t bytes) {
    void *part = memory->block ? memory->block + memory->used : NULL;
    memory->used += (bytes + 63) / 64 * 64;
    return part;
}

static selection take_selection(arena *memory, const layer *of) {
    selection rows = {.capacity = of->padded + 8};
    rows.offsets = take(memory, TILE * rows.capacity * sizeof(uint32_t));
    rows.counts = take(memory, TILE * sizeof(uint32_t));
    return rows;
}

static vf *take_table(arena *memory, size_t vectors, int worthwhile) {
    return worthwhile && vectors * sizeof(vf) <= TABLE_BYTES ? take(memory, vectors * sizeof(vf)) : NULL;
}

static size_t padded(size_t units) { return (units + PAD - 1) / PAD * PAD; }

static void lay_out_layer(layer *this, arena *memory, size_t units, size_t other_units) {
    this->units = units;
    this->padded = padded(units);
    this->width = this->padded / VF_LANES;
    this->bytes = this->padded / 8;
    this->bias = take(memory, this->width * sizeof(vf));
    this->weights = take(memory, padded(other_units) * this->width * sizeof(vf));
    this->fields = take(memory, TILE * this->width * sizeof(vf));
    this->bits = take(memory, TILE * this->bytes);
    this->on = take_selection(memory, this);
}

static void lay_out(machine *m, arena *memory, const descend_job *job) {
    lay_out_layer(&m->hidden, memory, job->n_hidden, job->n_visible);
    lay_out_layer(&m->visible, memory, job->n_visible, job->n_hidden);
    const size_t row = m->hidden.width * sizeof(vf);
    m->data_probabilities = take(memory, TILE * row);
    m->data_on = take_selection(memory, &m->visible);
    m->gradient = take(memory, job->batch_size > TILE ? m->visible.padded * row : 0);
    m->hidden_gradient = take(memory, row);
    m->visible_gradient = take(memory, m->visible.padded * sizeof(int32_t));
    const size_t steps = job->batch_size * job->steps;
    m->sum_table = take_table(memory, 256 * m->visible.bytes * m->hidden.width, steps >= STEPS_FOR_SUM_TABLE);
    m->odds_table = take_table(memory, 32 * m->hidden.bytes * m->visible.width, steps >= STEPS_FOR_ODDS_TABLE);
    m->chains = take(memory, job->persistent ? job->batch_size * m->hidden.bytes : 0);
}

/* to[j][i] = from[i][j], for sizes that are multiples of eight. */
static void transpose(float *restrict to, const float *restrict from, size_t rows, size_t columns) {
    for (size_t i = 0; i < rows; i += 8)
        for (size_t j = 0; j < columns; j += 4) {
#ifdef __AVX2__
            __m256 r[4];
            for (size_t k = 0; k < 4; k++)
                r[k] = _mm256_insertf128_ps(
                    _mm256_castps128_ps256(_mm_load_ps(from + (i + k) * columns + j)),
                    _mm_load_ps(from + (i + k + 4) * columns + j), 1);
            __m256 a = _mm256_unpacklo_ps(r[0], r[1]), b = _mm256_unpacklo_ps(r[2], r[3]);
            __m256 c = _mm256_unpackhi_ps(r[0], r[1]), d = _mm256_unpackhi_ps(r[2], r[3]);
            _mm256_store_ps(to + j * rows + i, _mm256_shuffle_ps(a, b, 0x44));
            _mm256_store_ps(to + (j + 1) * rows + i, _mm256_shuffle_ps(a, b, 0xee));
            _mm256_store_ps(to + (j + 2) * rows + i, _mm256_shuffle_ps(c, d, 0x44));
            _mm256_store_ps(to + (j + 3) * rows + i, _mm256_shuffle_ps(c, d, 0xee));
#else
            for (size_t k = 0; k < 4; k++)
                for (size_t l = 0; l < 8; l++) to[(j + k) * rows + i + l] = from[(i + l) * columns + j + k];
#endif
        }
}

/* e^-field. The clamp keeps products of probabilities and rates clear of subnormal numbers. */
OLM_INLINE vf odds_against(vf field) {
    return vf_exp2_bounded(vf_min(vf_max(field * -1.44269504f, vf_splat(-60.0f)), vf_splat(60.0f)));
}

static void to_probabilities(vf *fields, size_t vectors) {
    for (size_t i = 0; i < vectors; i++) fields[i] = 1.0f / (1.0f + odds_against(fields[i]));
}

static void draw_from_probabilities(uint8_t *restrict bits, const vf *p, size_t vectors, vrng *state) {
    vrng rng = *state;
    for (size_t i = 0; i < vectors; i++) put_bits(bits, i, vf_less_bits(rng_uniform(&rng), p[i]));
    *state = rng;
}

static void to_odds(vf *fields, size_t vectors) {
    for (size_t i = 0; i < vectors; i++) fields[i] = odds_against(fields[i]);
}

/* u < 1 / (1 + odds), without the division. */
static void draw_from_odds(uint8_t *restrict bits, const vf *odds, size_t vectors, vrng *state) {
    vrng rng = *state;
    for (size_t i = 0; i < vectors; i++) {
        vf u = rng_uniform(&rng);
        put_bits(bits, i, vf_less_bits(u * odds[i] + u, vf_splat(1.0f)));
    }
    *state = rng;
}

static void sum_fields(layer *to, layer *from, size_t states) {
    for (size_t i = 0; i < states; i++)
        select_rows(from->on, i, &from->table, from->bits + i * from->bytes, from->bytes);
    sum_rows(to->fields, to->bias, to->weights, to->width, from->on, states);
}

static void draw_visible(machine *m, size_t states) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    if (m->odds_in_range) {
        look_up_odds(visible->fields, m->odds_table, visible->width, hidden->bits, hidden->bytes, states);
    } else {
        sum_fields(visible, hidden, states);
        to_odds(visible->fields, states * visible->width);
    }
    draw_from_odds(visible->bits, visible->fields, states * visible->width, &m->rng);
}

static void draw_hidden(machine *m, size_t states) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    if (m->sum_table)
        look_up_sums(hidden->fields, m->sum_table, hidden->width, visible->bits, visible->bytes, states);
    else
        sum_fields(hidden, visible, states);
    to_odds(hidden->fields, states * hidden->width);
    draw_from_odds(hidden->bits, hidden->fields, states * hidden->width, &m->rng);
}

/* counts[unit] += sign for each unit that is on. */
OLM_INLINE void count_bits(int32_t *counts, const uint8_t *bits, size_t bytes, uint32_t sign) {
    const eight_offsets shifts = {0, 1, 2, 3, 4, 5, 6, 7};
    for (size_t i = 0; i < bytes; i++)
        *(eight_offsets *)(counts + 8 * i) += (((eight_offsets){0} + bits[i]) >> shifts & 1) * sign;
}

/* Leaves p(s|x) of the data's rows in data_probabilities. */
static void clamp_to_data(machine *m, const descend_job *job, size_t first, size_t states) {
    layer *hidden = &m->hidden;
    const size_t bytes = (job->n_visible + 7) / 8;
    for (size_t i = 0; i < states; i++) {
        const uint8_t *row = job->data + job->order[first + i] * bytes;
        if (first + i + states < job->n_rows) {
            const uint8_t *next = job->data + job->order[first + i + states] * bytes;
            __builtin_prefetch(next);
            __builtin_prefetch(next + bytes - 1);
        }
        select_rows(m->data_on, i, &m->visible.table, row, bytes);
        count_bits(m->visible_gradient, row, bytes, 1);
    }
    sum_rows(m->data_probabilities, hidden->bias, hidden->weights, hidden->width, m->data_on, states);
    to_probabilities(m->data_probabilities, states * hidden->width);
}

/* Runs the chains from hidden.bits, and leaves p(s|x) of their last visible states in
 * hidden.fields. Returns nonzero if interrupted. */
static int run_chains(machine *m, const descend_job *job, size_t states, double *work) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    for (size_t step = 0; step < job->steps; step++) {
        if (step) draw_hidden(m, states);
        draw_visible(m, states);
        *work += (double)states * (hidden->padded + 16) * (visible->padded + 16);
        if (*work > WORK_PER_CHECK) {
            *work = 0;
            if (job->interrupted()) return 1;
        }
    }
    sum_fields(hidden, visible, states);
    to_probabilities(hidden->fields, states * hidden->width);
    for (size_t i = 0; i < states; i++)
        count_bits(m->visible_gradient, visible->bits + i * visible->bytes, visible->bytes, -1u);
    return 0;
}

static void apply_gradient(vf *restrict parameters, vf *restrict gradient, float scale, size_t vectors) {
    for (size_t i = 0; i < vectors; i++) {
        parameters[i] += scale * gradient[i];
        gradient[i] = (vf){0};
    }
}

static int learn_batch(machine *m, const descend_job *job, size_t first, float scale, double *work) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    const size_t rows = job->n_rows - first < job->batch_size ? job->n_rows - first : job->batch_size;
    const int direct = job->batch_size <= TILE;
    vf *weights = direct ? hidden->weights : m->gradient;
    vf *bias = direct ? hidden->bias : m->hidden_gradient;
    const float step = direct ? scale : 1.0f;

    if (m->sum_table) fill_sum_table(m->sum_table, hidden->bias, hidden->weights, hidden->width, visible->bytes);
    m->odds_in_range = m->odds_table && fill_odds_table(m->odds_table, visible->bias, visible->weights,
                                                        visible->width, hidden->bytes, visible->units);
    for (size_t done = 0; done < rows; done += TILE) {
        const size_t states = rows - done < TILE ? rows - done : TILE, vectors = states * hidden->width;
        if (job->persistent) {
            /* The chains go first, so that all that follows finds its copy of the weights in cache. */
            uint8_t *chains = m->chains + done * hidden->bytes;
            memcpy(hidden->bits, chains, states * hidden->bytes);
            if (run_chains(m, job, states, work)) return 1;
            draw_from_probabilities(chains, hidden->fields, vectors, &m->rng);
            clamp_to_data(m, job, first + done, states);
        } else {
            clamp_to_data(m, job, first + done, states);
            draw_from_probabilities(hidden->bits, m->data_probabilities, vectors, &m->rng);
            if (run_chains(m, job, states, work)) return 1;
        }
        add_to_rows(weights, bias, hidden->fields, -step, hidden->width, visible->on, states);
        add_to_rows(weights, bias, m->data_probabilities, step, hidden->width, m->data_on, states);
    }

    if (!direct) {
        apply_gradient(hidden->weights, m->gradient, scale, visible->padded * hidden->width);
        apply_gradient(hidden->bias, m->hidden_gradient, scale, hidden->width);
    }
    for (size_t i = 0; i < visible->width; i++)
        visible->bias[i] += scale * __builtin_convertvector(vi_load(m->visible_gradient + i * VF_LANES), vf);
    memset(m->visible_gradient, 0, visible->padded * sizeof(int32_t));
    transpose((float *)visible->weights, (float *)hidden->weights, visible->padded, hidden->padded);
    return 0;
}

static void copy_rows(void *to, size_t to_stride, const void *from, size_t from_stride, size_t rows) {
    for (size_t i = 0; i < rows; i++)
        memcpy((char *)to + i * to_stride, (const char *)from + i * from_stride,
               to_stride < from_stride ? to_stride : from_stride);
}

static void load_layer(layer *this, const float *bias, const layer *other) {
    for (size_t i = 0; i < this->padded; i++) ((float *)this->bias)[i] = i < this->units ? bias[i] : NEVER_ON;
    fill_bit_table(&this->table, (uint32_t)other->width);
}

void OLM_KERNEL(olm_descend)(descend_job *job) {
    machine m;
    layer *hidden = &m.hidden, *visible = &m.visible;
    arena memory = {NULL, 0};
    lay_out(&m, &memory, job);
    char *block = calloc(memory.used + 64, 1);
    job->status = DESCEND_NO_MEMORY;
    if (!block) return;
    memory = (arena){block + (64 - (uintptr_t)block % 64), 0};
    lay_out(&m, &memory, job);

    const size_t row = job->n_visible * sizeof(float), padded_row = visible->width * sizeof(vf);
    const size_t chain = (job->n_hidden + 7) / 8, n_chains = job->persistent ? job->batch_size : 0;
    load_layer(hidden, job->hidden_bias, visible);
    load_layer(visible, job->visible_bias, hidden);
    copy_rows(visible->weights, padded_row, job->weights, row, job->n_hidden);
    transpose((float *)hidden->weights, (float *)visible->weights, hidden->padded, visible->padded);
    copy_rows(m.chains, hidden->bytes, job->chains, chain, n_chains);
    m.rng = rng_load(job->rng);

    job->status = DESCEND_DONE;
    double work = 0;
    for (size_t batch = 0; batch * job->batch_size < job->n_rows && !job->status; batch++)
        if (learn_batch(&m, job, batch * job->batch_size, (float)(job->rates[batch] / job->batch_size), &work))
            job->status = DESCEND_INTERRUPTED;

    if (job->status == DESCEND_DONE) {
        memcpy(job->hidden_bias, hidden->bias, job->n_hidden * sizeof(float));
        memcpy(job->visible_bias, visible->bias, row);
        copy_rows(job->weights, row, visible->weights, padded_row, job->n_hidden);
        copy_rows(job->chains, chain, m.chains, hidden->bytes, n_chains);
        rng_store(job->rng, &m.rng);
    }
    free(block);
}
