/* CD-k and PCD-k in single precision. States are bits, so a field is a sum of rows of the weights.
 *
 * _descend_panels_kernel.c trains any machine in any way. This file is the short cut for a small one that
 * has a chain for each row of bits, and whose update takes microseconds. Updates go to the copy of the weights with
 * a row for each visible unit. The other copy is its transpose, which serves only to draw visible units: it
 * is rounded to 16 bits, and those draws are screened. */
#include "_draws.h"
#include "_outer.h"
#include "_row_tables.h"
#include "_screen.h"
#include "_transpose.h"
#include "_workspace.h"

/* States that go through each stage together. A plain batch that fits one tile updates the weights
 * directly; any other collects its gradient first. */
#define TILE (3 * BUNCH)
/* Layers are padded to whole vectors and whole bytes, by units with a bias that keeps them off. */
#define HIDDEN_PAD (VF_LANES > 8 ? VF_LANES : 8)
/* With more hidden units, rounding would leave too many visible ones in doubt. */
#define MAX_SCREENED_HIDDEN 256
/* A table repays its filling from this many Gibbs steps in a batch, if it fits the cache. */
#define STEPS_FOR_TABLES 2000
#define TABLE_BYTES (640 << 10)

typedef struct {
    size_t units, padded, bytes, spans; /* bytes of a padded row of bits */
    int kind;                           /* of `weights`, `table` and `fields` */
    size_t width;                       /* their rows' length, in vectors */
    vf *bias, *means;                   /* the means are zero without centring */
    lanes *weights;                     /* a row for each unit of the other layer */
    lanes *table;                       /* sums of those rows; NULL if not worthwhile */
    lanes *fields;                      /* a tile's fields, and then its probabilities */
    uint8_t *bits;                      /* a tile's states */
    selection *on;
} layer;

typedef struct {
    layer hidden, visible;
    vf *data_probabilities;
    uint8_t *data_bits;

    vf *gradient, *hidden_gradient, *visible_gradient;
    vf *activity; /* the batch's sum of p(s|x) */
    bunch_units bunch;
    vf *bunch_table;

    int coarseness; /* of the rounding: see _screen.h */
    float slack;    /* by how much a visible field may yet grow before its rounding could overflow */
    uint16_t *rounded_bias;
    uint8_t *maybe;
    uint32_t *doubts;

    uint8_t *chains;
    bit_table bit_places;
    vrng rng;
} machine;

OLM_INLINE int is_direct(const descend_job *job) { return job->batch_size <= TILE && !job->centred && !job->l2; }

static void size_layer(layer *this, size_t units, size_t pad, int kind) {
    this->units = units;
    this->padded = (units + pad - 1) / pad * pad;
    this->bytes = this->padded / 8;
    this->spans = spans_of(this->bytes);
    this->kind = kind;
    this->width = this->padded / (kind == SHORTS ? VH_LANES : VF_LANES);
}

static void lay_out_layer(layer *this, arena *memory, const layer *other, int tabulate) {
    const size_t row = this->width * sizeof(lanes), table = 256 * other->bytes * row;
    this->bias = take(memory, this->padded * sizeof(float));
    this->means = take(memory, this->padded * sizeof(float));
    this->weights = take(memory, other->padded * row);
    this->table = tabulate && table <= TABLE_BYTES ? take(memory, table) : NULL;
    this->fields = take(memory, TILE * row);
    this->bits = take(memory, TILE * this->bytes + 8);
    this->on = take(memory, TILE * this->spans * sizeof(selection));
}

static void lay_out(void *context, arena *memory, const descend_job *job) {
    machine *m = context;
    layer *hidden = &m->hidden, *visible = &m->visible;
    size_layer(hidden, job->n_hidden, HIDDEN_PAD, FLOATS);
    size_layer(visible, job->n_visible, VH_LANES, SHORTS);
    const int tabulate = job->batch_size * job->steps >= STEPS_FOR_TABLES;
    lay_out_layer(hidden, memory, visible, tabulate);
    lay_out_layer(visible, memory, hidden, tabulate);

    const size_t row = hidden->width * sizeof(vf), shorts = visible->spans * SPAN * sizeof(uint16_t);
    m->data_probabilities = take(memory, TILE * row);
    m->data_bits = take(memory, TILE * visible->bytes + 8);

    m->gradient = take(memory, is_direct(job) ? 0 : visible->padded * row);
    m->hidden_gradient = take(memory, row), m->activity = take(memory, row);
    m->visible_gradient = take(memory, visible->padded * sizeof(float));
    m->bunch.chains = take(memory, shorts);
    m->bunch.data = take(memory, shorts);
    m->bunch.balance = take(memory, shorts);
    m->bunch.bits = take(memory, 2 * visible->bytes);
    m->bunch.on = take(memory, 2 * visible->spans * sizeof(selection));
    m->bunch_table = take(memory, BUNCH_TABLE_VECTORS * sizeof(vf));

    m->rounded_bias = take(memory, shorts);
    m->maybe = take(memory, TILE * visible->bytes + 8);
    m->doubts = take(memory, (TILE * visible->padded + 1) * sizeof(uint32_t));
    m->chains = take(memory, job->persistent ? job->batch_size * hidden->bytes : 0);
}

/* Lane i of the result is the sum of the lanes of rows[i]. */
OLM_INLINE vf add_each(const vf *rows) {
    vf sum = {0}, four[4];
    FOR_STRIP(k, VF_LANES / 4) {
        load_columns(four, (const float *)rows + 4 * k, VF_LANES);
        sum += (four[0] + four[1]) + (four[2] + four[3]);
    }
    return sum;
}

/* Chooses the rounding, with room for the fields to grow by a sixth or more. */
static void fit_screen(machine *m) {
    const size_t width = m->hidden.width;
    const vf *weights = m->hidden.weights;
    vf reaches = {0};
    for (size_t group = 0; group < m->visible.padded / VF_LANES; group++) {
        vf highest[VF_LANES], lowest[VF_LANES];
        for (size_t unit = 0; unit < VF_LANES; unit++) {
            vf up = {0}, down = {0};
            for (size_t k = 0; k < width; k++, weights++)
                up += vf_max(*weights, (vf){0}), down += vf_min(*weights, (vf){0});
            highest[unit] = up, lowest[unit] = down;
        }
        const vf bias = vf_select(m->visible.bias[group] > NEVER_ON, m->visible.bias[group], (vf){0});
        reaches = vf_max(reaches, vf_max(bias + add_each(highest), -bias - add_each(lowest)));
    }
    float reach = 0;
    for (int lane = 0; lane < VF_LANES; lane++) reach = reaches[lane] > reach ? reaches[lane] : reach;
    const float room = (32767 - MAX_SCREENED_HIDDEN) / units_per_nat(1);
    /* At the coarsest, every unit is in doubt. */
    m->coarseness = 1;
    while (m->coarseness < 16384 && room * (float)m->coarseness < 1.17f * reach) m->coarseness *= 2;
    m->slack = room * (float)m->coarseness - reach;
}

/* Brings the visible layer's copy of the weights, and both tables, up to date. */
static void follow_weights(machine *m) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    if (hidden->table)
        fill_sum_table(FLOATS, hidden->table, hidden->bias, hidden->weights, hidden->width, visible->bytes);
    if (!(m->slack > 0)) fit_screen(m);
    const float scale = units_per_nat(m->coarseness);
    transpose_rounded(visible->weights, hidden->weights, visible->padded, hidden->width, hidden->width, scale);
    for (size_t k = 0; k < visible->padded / VF_LANES; k++)
        store_rounded(m->rounded_bias + k * VF_LANES, vf_max(scale * visible->bias[k], vf_splat(-32767)));
    if (visible->table)
        fill_sum_table(SHORTS, visible->table, (lanes *)m->rounded_bias, visible->weights, visible->width,
                       hidden->bytes);
}

/* Returns a bound on the number of units that a state has on, if `from` has a single span. */
static size_t sum_fields(const machine *m, lanes *fields, const layer *to, const layer *from, const uint8_t *bits,
                         size_t states) {
    selection *on = from->on;
    if (to->table) {
        const sum_table table = {to->table, to->width, from->bytes, 256};
        look_up_sums(to->kind, fields, table, to->width, bits, from->bytes, states);
        return from->units;
    }
    const lanes *bias = to->kind == SHORTS ? (lanes *)m->rounded_bias : to->bias;
    size_t most = 0;
    select_rows(1, on, &m->bit_places, bits, from->bytes, states);
    sum_rows(to->kind, fields, bias, to->weights, to->width, on, from->spans, states);
    for (size_t i = 0; i < states; i++) most = on[i].count > most ? on[i].count : most;
    return most;
}

OLM_INLINE float visible_field(const void *context, size_t state, size_t unit) {
    const machine *m = context;
    const layer *hidden = &m->hidden;
    const float *row = (const float *)(hidden->weights + unit * hidden->width);
    return ((const float *)m->visible.bias)[unit] +
           sum_where_on(row, hidden->bits + state * hidden->bytes, hidden->width);
}

static void draw_visible(machine *m, size_t states) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    const size_t most = sum_fields(m, visible->fields, visible, hidden, hidden->bits, states);
    /* The bias and each weight in a field are rounded by up to half a unit. */
    const screen by = make_screen(m->coarseness, 0.51f * (float)(most + 1));
    draw_screened(by, visible->bits, (vh *)visible->fields, visible->width, states, m->maybe, m->doubts, &m->rng,
                  visible_field, m);
}

/* Leaves p(s|x) of the data's rows in data_probabilities. */
static void clamp_to_data(machine *m, const descend_job *job, size_t first, size_t states) {
    const size_t bytes = (job->n_visible + 7) / 8;
    for (size_t i = 0; i < states; i++) {
        memcpy(m->data_bits + i * m->visible.bytes, job->data + job->order[first + i] * bytes, bytes);
        if (first + i + states < job->n_rows) {
            const uint8_t *next = job->data + job->order[first + i + states] * bytes;
            __builtin_prefetch(next);
            __builtin_prefetch(next + bytes - 1);
        }
    }
    sum_fields(m, m->data_probabilities, &m->hidden, &m->visible, m->data_bits, states);
    to_probabilities(m->data_probabilities, states * m->hidden.width);
}

/* Runs the chains from hidden.bits, and leaves p(s|x) of their last visible states in
 * hidden.fields. Returns nonzero if interrupted. */
static int run_chains(machine *m, const descend_job *job, size_t states, double *work) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    for (size_t step = 0; step < job->steps; step++) {
        if (step) draw_from_fields(hidden->bits, hidden->fields, states * hidden->width, &m->rng);
        draw_visible(m, states);
        sum_fields(m, hidden->fields, hidden, visible, visible->bits, states);
        if (is_interrupted(job, work, states)) return 1;
    }
    to_probabilities(hidden->fields, states * hidden->width);
    return 0;
}

/* Adds step times the gradient of one bunch, from state `first` of the tile, to these arrays. */
static void learn_bunch(machine *m, size_t first, size_t states, float step, vf *weights, vf *hidden_bias,
                        vf *visible_bias) {
    const layer *hidden = &m->hidden, *visible = &m->visible;
    const size_t width = hidden->width, bytes = visible->bytes, spans = visible->spans;
    const bunch_side chains = {visible->bits + first * bytes, hidden->fields + first * width};
    const bunch_side data = {m->data_bits + first * bytes, m->data_probabilities + first * width};
    gather_units(m->bunch, chains, data, bytes, states);
    select_rows(1, m->bunch.on, &m->bit_places, m->bunch.bits, bytes, 2);

    for (size_t unit = 0; unit < visible->padded; unit++)
        ((float *)visible_bias)[unit] += step * ((const int16_t *)m->bunch.balance)[unit];
    for (size_t k = 0; k < width; k++) {
        vf sum = {0}, seen = {0};
        for (size_t i = k; i < states * width; i += width)
            sum += data.values[i] - chains.values[i], seen += data.values[i];
        hidden_bias[k] += step * sum, m->activity[k] += seen;
    }

    add_bunch(weights, m->bunch_table, chains, data, states, step, width, m->bunch, spans);
}

/* With offsets mu and lambda, the step of W is the plain one less mu db and dc lambda, where db and dc are the
 * biases' plain steps. Each bias then gives up what that step adds to its field at the other layer's means. */
OLM_INLINE void step_strip(const int size, size_t first, machine *m, float scale, float decay) {
    const size_t width = m->hidden.width, units = m->visible.padded;
    const float *mu = (float *)m->visible.means, *dc = (float *)m->visible_gradient;
    vf *weights = m->hidden.weights + first, *gradient = m->gradient + first, *c = m->visible.bias;
    vf db[STRIP], lambda[STRIP], shift[STRIP];
    FOR_STRIP(k, size)
        db[k] = m->hidden_gradient[first + k], lambda[k] = m->hidden.means[first + k], shift[k] = (vf){0};
    for (size_t unit = 0; unit < units; unit += VF_LANES) {
        vf along[VF_LANES];
#pragma GCC unroll 1
        for (size_t i = 0; i < VF_LANES; i++, weights += width, gradient += width) {
            const float mean = mu[unit + i], plain = dc[unit + i];
            vf sum = {0};
            FOR_STRIP(k, size) {
                const vf step = gradient[k] - mean * db[k] - plain * lambda[k];
                shift[k] += mean * step, sum += lambda[k] * step;
                weights[k] = decay * weights[k] + scale * step, gradient[k] = (vf){0};
            }
            along[i] = sum;
        }
        *c++ -= scale * add_each(along);
    }
    FOR_STRIP(k, size) m->hidden.bias[first + k] += scale * (db[k] - shift[k]), m->hidden_gradient[first + k] = (vf){0};
}

static void apply_gradient(machine *m, const descend_job *job, size_t rows, float scale) {
    vf *means = m->hidden.means;
    for (size_t k = 0; job->centred && k < m->hidden.width; k++) {
        const vf mean = vf_select(m->hidden.bias[k] > NEVER_ON, m->activity[k] / (float)rows, (vf){0});
        means[k] += MEANS_RATE * (mean - means[k]), m->activity[k] = (vf){0};
    }
    BY_STRIPS(m->hidden.width, step_strip, m, scale, (float)(1 - scale * (double)rows * job->l2))
    for (size_t k = 0; k < m->visible.padded / VF_LANES; k++)
        m->visible.bias[k] += scale * m->visible_gradient[k], m->visible_gradient[k] = (vf){0};
}

static int learn_batch(machine *m, const descend_job *job, size_t first, float scale, double *work) {
    layer *hidden = &m->hidden, *visible = &m->visible;
    const size_t rows = job->n_rows - first < job->batch_size ? job->n_rows - first : job->batch_size;
    const int direct = is_direct(job);

    follow_weights(m);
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
        for (size_t i = 0; i < states; i += BUNCH) {
            const size_t count = states - i < BUNCH ? states - i : BUNCH;
            if (direct) learn_bunch(m, i, count, scale, hidden->weights, hidden->bias, visible->bias);
            else learn_bunch(m, i, count, 1.0f, m->gradient, m->hidden_gradient, m->visible_gradient);
        }
    }

    if (!direct) apply_gradient(m, job, rows, scale);
    /* Centred or not, a row and its chain move no term of a field by more than `scale`. */
    m->slack -= 1.01f * scale * (float)rows * (float)(hidden->units + 1);
    return 0;
}

/* Copies the state from the job, or `back` to it. */
static void exchange_state(machine *m, const descend_job *job, int back) {
    const size_t chain = groups_of(job->n_hidden, 8);
    exchange_biases(job, m->hidden.bias, m->visible.bias, m->hidden.means, m->visible.means, back);
    exchange_weights(job, m->hidden.weights, m->hidden.padded, m->visible.padded, back);
    for (size_t i = 0; job->persistent && i < job->batch_size; i++)
        exchange(m->chains + i * m->hidden.bytes, job->chains + i * chain, chain, back);
}

static int descend_by_tiles(descend_job *job) {
    machine m = {0};
    void *block = allocate(lay_out, &m, job);
    if (!block) return DESCEND_NO_MEMORY;
    for (size_t i = job->n_hidden; i < m.hidden.padded; i++) ((float *)m.hidden.bias)[i] = NEVER_ON;
    for (size_t j = job->n_visible; j < m.visible.padded; j++) ((float *)m.visible.bias)[j] = NEVER_ON;
    exchange_state(&m, job, 0);
    fill_bit_table(&m.bit_places, 1);
    m.rng = rng_load(job->rng);

    int interrupted = 0;
    double work = 0;
    for (size_t batch = 0; batch * job->batch_size < job->n_rows && !interrupted; batch++)
        interrupted =
            learn_batch(&m, job, batch * job->batch_size, (float)(job->rates[batch] / job->batch_size), &work);

    if (!interrupted) exchange_state(&m, job, 1), rng_store(job->rng, &m.rng);
    free(block);
    return interrupted ? DESCEND_INTERRUPTED : DESCEND_DONE;
}

void OLM_KERNEL(olm_descend_by_tiles)(descend_job *job) { job->status = descend_by_tiles(job); }
