/* Training by panels: the weights of 64 hidden units, which stay in the cache while a whole batch goes
 * up through them, updates them, and comes down again. Threads take different panels.
 *
 * Only the visible fields add up over panels. They are summed as integers, in which order does not
 * matter, and every task has its own random numbers. So the number of threads changes no bit. */
#ifndef OLM_PANELS_H
#define OLM_PANELS_H

#include "_descend.h"
#include "_draws.h"
#include "_sparse_rows.h"
#include "_transpose.h"
#include "_workspace.h"
#include "team.h"

/* Hidden units in a panel, and visible units in a block: one word of bits. */
#define PANEL 64
#define PANEL_VECTORS (PANEL / VF_LANES)
/* The last panel is narrower, in steps of this many units. */
#define PANEL_STEP 16
/* Hidden units whose sums are tabulated together, in fours: 32 kB for a block. */
#define TABULATED 32
/* A visible field counts in these parts of a nat, so it may reach 2,048 nats. */
#define PARTS_OF_A_NAT 0x1p20f
/* States in a task of listing. */
#define LISTED 16
/* The weight of a batch in the running means of the hidden units. */
#define MEANS_RATE 0.01f

typedef struct {
    vf *values;          /* a panel's probabilities, for each state */
    vu *fields;          /* its panels' share of the visible fields: block by chain by unit */
    uint64_t filled;     /* the round in which it began them */
    vu *table;
    vf *square;          /* PANEL x PANEL numbers */
    uint64_t *bits;      /* a block's units, each with a bit for every state; or one state's units */
} worker;

/* States are the batch's rows and then the chains. */
typedef struct {
    const descend_job *job;
    size_t panels, blocks, spans, workers;
    vf *weights; /* panel by visible unit by hidden unit */
    vf *hidden_bias, *hidden_means, *real; /* `real` is 0 for a unit that only pads, else 1 */
    float *visible_bias, *visible_means;
    float *visible_steps, *shifts; /* the visible biases' update: plain, less a shift for each panel */
    uint8_t *hidden;               /* panel by chain: the hidden bits */
    uint64_t *visible;             /* block by state: the visible bits */
    selection *units_on, *states_on; /* for each state, and for each visible unit */
    bit_table bit_places;
    worker staff[MAX_WORKERS];
    team team;
    vrng rng;

    /* The round at hand. */
    size_t first_row, rows, chains;
    size_t from, to; /* the states that it takes up to the hidden layer */
    int drawing_data, learning;
    float data_step, chain_step, decay;
    uint64_t seed, fields_round;
} panelled;

OLM_INLINE size_t panel_width(const panelled *m, size_t panel) {
    const size_t left = m->job->n_hidden - panel * PANEL;
    return (left < PANEL ? groups_of(left, PANEL_STEP) * PANEL_STEP : PANEL) / VF_LANES;
}

OLM_INLINE vf *panel_weights(const panelled *m, size_t panel) {
    return m->weights + panel * m->blocks * PANEL * PANEL_VECTORS;
}

OLM_INLINE uint8_t *panel_bits(const panelled *m, size_t panel) { return m->hidden + panel * m->job->n_chains * 8; }

/* A generator for one task of this round, filled from Steele, Lea and Flood's SplitMix64. */
static vrng task_rng(const panelled *m, size_t task) {
    uint64_t words[4 * RNG_STREAMS];
    for (size_t i = 0; i < 4 * RNG_STREAMS; i++) {
        uint64_t z = m->seed + (task * 4 * RNG_STREAMS + i) * 0x9e3779b97f4a7c15ULL;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
        z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
        words[i] = z ^ z >> 31;
    }
    return rng_load(words);
}

/* For each four hidden units, the 16 sums of their weights to a block. The empty sum stays zero.
 * Meanwhile, as many weights from `ahead` are brought into the cache. */
OLM_INLINE void tabulate_fours(int fours, vu *restrict table, const float *weights, size_t stride, const float *ahead) {
    const vf reach = vf_splat(2e3f);
    for (int k = 0; k < PANEL_VECTORS; k++)
        for (int four = 0; four < fours; four++, ahead += 4 * VF_LANES) {
            vf columns[4];
            vu sums[16] = {{0}};
            FOR_STRIP(line, VF_LANES / 4) __builtin_prefetch(ahead + 16 * line, 0, 2);
            load_columns(columns, weights + k * VF_LANES * stride + 4 * four, stride);
            FOR_STRIP(bit, 4) {
                const vu parts = (vu) __builtin_convertvector(vf_min(vf_max(columns[bit], -reach), reach) * PARTS_OF_A_NAT, vi);
                FOR_STRIP(i, 1 << bit) table[(16 * four + (1 << bit) + i) * PANEL_VECTORS + k] = sums[(1 << bit) + i] = sums[i] + parts;
            }
        }
}

/* Adds to a block's fields, or if `fresh` sets them to, what `units` hidden units give them. */
OLM_INLINE void add_fields(const int units, vu *restrict fields, int fresh, const vu *table, const uint8_t *bits,
                           size_t bytes, size_t chains) {
    const int size = PANEL_VECTORS < 8 ? PANEL_VECTORS : 8;
    for (size_t chain = 0; chain < chains; chain++, fields += PANEL_VECTORS, bits += bytes) {
        uint32_t on = 0;
        memcpy(&on, bits, units / 8);
        for (int first = 0; first < PANEL_VECTORS; first += size) {
            vu sum[8];
            FOR_STRIP(k, size) sum[k] = fresh ? (vu){0} : fields[first + k];
            FOR_STRIP(four, units / 4) {
                const vu *row = (const vu *)row_at(table + first, (on >> 4 * four & 15) * PANEL * sizeof(float));
                ABREAST(size, sum, sum[k] + row[16 * four * PANEL_VECTORS + k])
            }
            FOR_STRIP(k, size) fields[first + k] = sum[k];
        }
    }
}

/* Task: adds a panel's share to the chains' visible fields. */
static void go_down(void *context, size_t panel, size_t index) {
    panelled *m = context;
    worker *w = m->staff + index;
    const size_t units = panel_width(m, panel) * VF_LANES;
    /* The last panel of a worker's share is followed by another's, which is best left where it is. */
    const float *next = (const float *)panel_weights(m, panel + ((panel + 1) * m->workers % m->panels >= m->workers));
    const int fresh = w->filled != m->fields_round;
    w->filled = m->fields_round;
    for (size_t block = 0; block < m->blocks; block++)
        for (size_t unit = 0; unit < units; unit += TABULATED) {
            vu *fields = w->fields + block * m->chains * PANEL_VECTORS;
            const float *weights = (const float *)panel_weights(m, panel) + block * PANEL * units + unit;
            const uint8_t *bits = panel_bits(m, panel) + unit / 8;
            const int whole = units - unit >= TABULATED;
            tabulate_fours((whole ? TABULATED : PANEL_STEP) / 4, w->table, weights, units, next + (block * PANEL + unit) * PANEL);
            if (whole) add_fields(TABULATED, fields, fresh && !unit, w->table, bits, units / 8, m->chains);
            else add_fields(PANEL_STEP, fields, fresh && !unit, w->table, bits, units / 8, m->chains);
        }
}

static void take_data(const panelled *m, size_t block, uint64_t *words, worker *w, vrng *rng) {
    const descend_job *job = m->job;
    const size_t first = block * PANEL, units = job->n_visible - first < PANEL ? job->n_visible - first : PANEL;
    const int64_t *order = job->order + m->first_row;
    if (!job->probabilities) {
        for (size_t i = 0; i < m->rows; i++) {
            const uint8_t *bits = job->data + order[i] * groups_of(job->n_visible, 8) + first / 8;
            words[i] = 0;
            if (units == PANEL) memcpy(words + i, bits, 8);
            else memcpy(words + i, bits, groups_of(units, 8));
        }
        return;
    }
    if (units < PANEL) memset(w->square, 0, PANEL * PANEL * sizeof(float));
    for (size_t done = 0; done < m->rows; done += PANEL) {
        const size_t count = m->rows - done < PANEL ? m->rows - done : PANEL;
        for (size_t i = 0; i < count; i++)
            memcpy(w->square + i * PANEL_VECTORS, job->probabilities + order[done + i] * job->n_visible + first, units * sizeof(float));
        draw_from_probabilities((uint8_t *)(words + done), w->square, count * PANEL_VECTORS, rng);
    }
}

static void draw_chains(const panelled *m, size_t block, uint64_t *words, worker *w, vrng *rng) {
    const vf *bias = (const vf *)m->visible_bias + block * PANEL_VECTORS;
    const vu *shares[MAX_WORKERS];
    size_t n_shares = 0;
    for (const worker *other = m->staff; other < m->staff + m->workers; other++)
        if (other->filled == m->fields_round) shares[n_shares++] = other->fields + block * m->chains * PANEL_VECTORS;
    for (size_t done = 0; done < m->chains; done += PANEL) {
        const size_t vectors = (m->chains - done < PANEL ? m->chains - done : PANEL) * PANEL_VECTORS;
        for (size_t i = 0; i < vectors; i++) {
            vu sum = {0};
            for (size_t share = 0; share < n_shares; share++) sum += shares[share][done * PANEL_VECTORS + i];
            w->square[i] = bias[i % PANEL_VECTORS] + __builtin_convertvector((vi)sum, vf) * (1 / PARTS_OF_A_NAT);
        }
        draw_from_fields((uint8_t *)(words + done), w->square, vectors, rng);
    }
}

/* Lists the states that have each unit of a block on, and finds the plain steps of its biases. */
static void list_states(panelled *m, size_t block, const uint64_t *words, worker *w) {
    const size_t states = m->rows + m->chains, bytes = groups_of(states, 8), spans = spans_of(bytes);
    const size_t stride = groups_of(states, 64);
    int32_t in_data[PANEL] = {0}, in_all[PANEL] = {0};
    for (size_t first = 0; first < states; first += 64) {
        uint64_t square[64] = {0};
        memcpy(square, words + first, (states - first < 64 ? states - first : 64) * sizeof(uint64_t));
        transpose_bits(square);
        const uint64_t data = m->rows <= first ? 0 : m->rows - first < 64 ? (1ULL << (m->rows - first)) - 1 : UINT64_MAX;
        for (size_t unit = 0; unit < PANEL; unit++) {
            w->bits[unit * stride + first / 64] = square[unit];
            in_data[unit] += __builtin_popcountll(square[unit] & data), in_all[unit] += __builtin_popcountll(square[unit]);
        }
    }
    for (size_t unit = 0; unit < PANEL; unit++) {
        const size_t place = block * PANEL + unit;
        select_rows(m->states_on + place * spans, &m->bit_places, (uint8_t *)(w->bits + unit * stride), bytes, 1);
        m->visible_steps[place] = m->data_step * (float)in_data[unit] - m->chain_step * (float)(in_all[unit] - in_data[unit]);
    }
}

/* Task: sets a block of visible units, in the rows of data or in the chains or in both. */
static void set_block(void *context, size_t block, size_t index) {
    panelled *m = context;
    worker *w = m->staff + index;
    uint64_t *words = m->visible + block * (m->rows + m->chains);
    vrng rng = task_rng(m, block);
    if (m->drawing_data) take_data(m, block, words, w, &rng);
    if (m->to > m->rows) draw_chains(m, block, words + m->rows, w, &rng);
    if (m->learning) list_states(m, block, words, w);
}

/* Task: lists the visible units that are on in a few states. */
static void list_units_on(void *context, size_t task, size_t index) {
    panelled *m = context;
    uint64_t *bits = m->staff[index].bits;
    for (size_t state = m->from + task * LISTED; state < m->to && state < m->from + (task + 1) * LISTED; state++) {
        for (size_t block = 0; block < m->blocks; block++) bits[block] = m->visible[block * (m->rows + m->chains) + state];
        select_rows(m->units_on + state * m->spans, &m->bit_places, (uint8_t *)bits, groups_of(m->job->n_visible, 8), 1);
    }
}

/* With offsets mu and lambda, the step of W is G = sum over states of +-step (p - lambda)(x - mu). The sum
 * goes over the units that are on, and mu makes a term of rank one. Without centring both are zero. */
OLM_INLINE void update_panel(const int width, panelled *m, size_t panel, worker *w) {
    const size_t states = m->rows + m->chains, spans = spans_of(groups_of(states, 8));
    vf *means = m->hidden_means + panel * PANEL_VECTORS, *weights = panel_weights(m, panel);
    vf lambda[PANEL_VECTORS], hidden_step[PANEL_VECTORS], shift[PANEL_VECTORS], zeros[PANEL_VECTORS] = {{0}};
    FOR_STRIP(k, width) hidden_step[k] = shift[k] = (vf){0};
    if (m->job->centred) {
        vf total[PANEL_VECTORS] = {{0}};
        for (size_t i = 0; i < m->rows; i++) FOR_STRIP(k, width) total[k] += w->values[i * width + k];
        FOR_STRIP(k, width) means[k] += MEANS_RATE * (total[k] / (float)m->rows - means[k]);
    }
    FOR_STRIP(k, width) lambda[k] = means[k];
    for (size_t i = 0; i < states; i++)
        FOR_STRIP(k, width) {
            const vf step = (i < m->rows ? m->data_step : -m->chain_step) * m->real[panel * PANEL_VECTORS + k];
            hidden_step[k] += w->values[i * width + k] = step * (w->values[i * width + k] - lambda[k]);
        }
    const float decay = m->decay;
    for (size_t first = 0; first < m->job->n_visible; first += PANEL_STEP) {
        const size_t count = m->job->n_visible - first < PANEL_STEP ? m->job->n_visible - first : PANEL_STEP;
        sum_rows(FLOATS, w->square, zeros, w->values, width, m->states_on + first * spans, spans, count);
        for (size_t i = 0; i < count; i++, weights += width) {
            const float mu = m->visible_means[first + i];
            vf along = {0};
            FOR_STRIP(k, width) {
                const vf step = w->square[i * width + k] - mu * hidden_step[k];
                weights[k] = decay * weights[k] + step;
                shift[k] += mu * step, along += lambda[k] * step;
            }
            m->shifts[panel * m->blocks * PANEL + first + i] = add_lanes(along);
        }
    }
    FOR_STRIP(k, width) m->hidden_bias[panel * PANEL_VECTORS + k] += hidden_step[k] - shift[k];
}

/* Task: takes the states up through a panel, learns if it is time, and sends the chains down again. */
static void go_up(void *context, size_t panel, size_t index) {
    panelled *m = context;
    worker *w = m->staff + index;
    const size_t width = panel_width(m, panel), count = m->to - m->from;
    const int going_on = m->job->persistent || !m->learning;
    sum_rows(FLOATS, w->values, m->hidden_bias + panel * PANEL_VECTORS, panel_weights(m, panel), width,
             m->units_on + m->from * m->spans, m->spans, count);
    to_probabilities(w->values, count * width);
    vrng rng = task_rng(m, panel);
    if (going_on) draw_from_probabilities(panel_bits(m, panel), w->values + (count - m->chains) * width, m->chains * width, &rng);
    if (m->learning)
        FOR_STRIP(i, PANEL / PANEL_STEP)
            if (width * VF_LANES == (size_t)(i + 1) * PANEL_STEP) update_panel((i + 1) * PANEL_STEP / VF_LANES, m, panel, w);
    if (going_on) go_down(m, panel, index);
}

/* Sets the visible units of these states, and takes them up. */
static void sweep(panelled *m, size_t from, size_t to, int drawing_data, int learning) {
    m->from = from, m->to = to, m->drawing_data = drawing_data, m->learning = learning;
    m->seed = rng_bits(&m->rng)[0];
    run_round(&m->team, set_block, m->blocks);
    run_round(&m->team, list_units_on, groups_of(to - from, LISTED));
    m->seed = rng_bits(&m->rng)[0], m->fields_round++;
    run_round(&m->team, go_up, m->panels);
}

/* Returns nonzero if interrupted. */
static int learn_by_panels(panelled *m, size_t batch, double *work) {
    const descend_job *job = m->job;
    m->first_row = batch * job->batch_size;
    m->rows = job->n_rows - m->first_row < job->batch_size ? job->n_rows - m->first_row : job->batch_size;
    m->chains = job->persistent ? job->n_chains : m->rows;
    const double step = job->rates[batch] / (double)job->batch_size, whole = step * (double)m->rows;
    m->data_step = (float)step, m->chain_step = (float)(whole / (double)m->chains), m->decay = (float)(1 - whole * job->l2);

    const size_t states = m->rows + m->chains, vectors = m->blocks * PANEL_VECTORS;
    if (!job->persistent) sweep(m, 0, m->rows, 1, 0);
    for (size_t left = job->steps; left--;) {
        if (left) sweep(m, m->rows, states, 0, 0);
        else sweep(m, 0, states, job->persistent, 1);
        if (is_interrupted(job, work, m->chains)) return 1;
    }
    for (size_t k = 0; k < vectors; k++) {
        vf change = ((vf *)m->visible_steps)[k];
        for (size_t panel = 0; job->centred && panel < m->panels; panel++) change -= ((vf *)m->shifts)[panel * vectors + k];
        ((vf *)m->visible_bias)[k] += change;
    }
    return 0;
}

static void lay_out_panels(void *context, arena *memory, const descend_job *job) {
    panelled *m = context;
    const size_t states = job->batch_size + job->n_chains, line = PANEL * sizeof(float);
    m->job = job;
    m->panels = groups_of(job->n_hidden, PANEL), m->blocks = groups_of(job->n_visible, PANEL);
    m->spans = groups_of(job->n_visible, SPAN);
    m->workers = job->threads < m->panels ? job->threads : m->panels;
    if (m->workers > MAX_WORKERS) m->workers = MAX_WORKERS;
    m->weights = take(memory, m->panels * m->blocks * PANEL * line);
    m->hidden_bias = take(memory, m->panels * line), m->hidden_means = take(memory, m->panels * line);
    m->real = take(memory, m->panels * line);
    m->visible_bias = take(memory, m->blocks * line), m->visible_means = take(memory, m->blocks * line);
    m->visible_steps = take(memory, m->blocks * line), m->shifts = take(memory, m->panels * m->blocks * line);
    m->hidden = take(memory, m->panels * job->n_chains * 8);
    m->visible = take(memory, m->blocks * states * 8);
    m->units_on = take(memory, states * m->spans * sizeof(selection));
    m->states_on = take(memory, m->blocks * PANEL * groups_of(states, SPAN) * sizeof(selection));
    m->team.claims = take(memory, (m->panels + m->blocks + states) * sizeof(uint64_t));
    for (worker *w = m->staff; w < m->staff + m->workers; w++) {
        w->values = take(memory, states * line);
        w->fields = take(memory, m->blocks * job->n_chains * line);
        w->table = take(memory, 4 * TABULATED * line);
        w->square = take(memory, PANEL * line);
        w->bits = take(memory, (states + PANEL + m->blocks) * sizeof(uint64_t));
    }
}

/* Copies the state from the job, or `back` to it. */
static void exchange_panels(panelled *m, int back) {
    const descend_job *job = m->job;
    const size_t n_hidden = job->n_hidden, n_visible = job->n_visible, chain = groups_of(n_hidden, 8);
    exchange(m->hidden_bias, job->hidden_bias, n_hidden * sizeof(float), back);
    exchange(m->visible_bias, job->visible_bias, n_visible * sizeof(float), back);
    if (job->centred) {
        exchange(m->visible_means, job->means, n_visible * sizeof(float), back);
        exchange(m->hidden_means, job->means + n_visible, n_hidden * sizeof(float), back);
    }
    for (size_t panel = 0, first = 0; panel < m->panels; panel++, first += PANEL) {
        const size_t padded = panel_width(m, panel) * VF_LANES, units = n_hidden - first < PANEL ? n_hidden - first : PANEL;
        exchange_weights((float *)panel_weights(m, panel), padded, job->weights + first * n_visible, units, n_visible, back);
        for (size_t i = 0; job->persistent && i < job->n_chains; i++)
            exchange(panel_bits(m, panel) + i * padded / 8, job->chains + i * chain + first / 8, groups_of(units, 8), back);
    }
}

static int descend_by_panels(descend_job *job) {
    panelled m = {0};
    void *block = allocate(lay_out_panels, &m, job);
    if (!block) return DESCEND_NO_MEMORY;
    for (size_t i = 0; i < job->n_hidden; i++) ((float *)m.real)[i] = 1;
    for (size_t j = job->n_visible; j < m.blocks * PANEL; j++) m.visible_bias[j] = NEVER_ON;
    exchange_panels(&m, 0);
    fill_bit_table(&m.bit_places);
    m.rng = rng_load(job->rng);

    m.team.context = &m, m.chains = job->n_chains, m.fields_round = 1;
    gather_team(&m.team, m.workers);
    if (job->persistent) run_round(&m.team, go_down, m.panels);
    int interrupted = 0;
    double work = 0;
    for (size_t batch = 0; batch * job->batch_size < job->n_rows && !interrupted; batch++)
        interrupted = learn_by_panels(&m, batch, &work);
    dismiss_team(&m.team);

    if (!interrupted) exchange_panels(&m, 1), rng_store(job->rng, &m.rng);
    free(block);
    return interrupted ? DESCEND_INTERRUPTED : DESCEND_DONE;
}

#endif
