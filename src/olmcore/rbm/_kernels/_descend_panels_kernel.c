/* Training by panels: the weights of 64 hidden units, which stay in the cache while a whole batch goes up
 * through them and updates them. The way down goes by blocks of 64 visible units.
 *
 * The visible units go in pairs. A state's *terms* are the units that are on without their partner, and the
 * pairs that are on together, which have a row of summed weights. For images that saves a third of the rows.
 *
 * Threads take different panels, or different blocks, and every task has its own random numbers.
 * So the number of threads changes no bit. */
#include "_descend.h"
#include "_draws.h"
#include "_sparse_rows.h"
#include "_transpose.h"
#include "_way_down.h"
#include "_workspace.h"
#include "team.h"

/* States in a task of listing. */
#define LISTED 16
/* The visible units whose terms make a span. */
#define SPANNED 160
/* Rows or lists by which a fetch runs ahead of their use. */
#define AHEAD 16

typedef struct {
    vf *values;            /* a panel's probabilities, for each state */
    rounded_span *rounded; /* those, or a span of its weights */
    block_scratch down;
    vf *square;     /* BLOCK x BLOCK numbers */
    uint64_t *bits; /* a block's terms, each with a bit for every state; or one state's terms */
} worker;

/* States are the batch's rows and then the chains. */
typedef struct {
    const descend_job *job;
    size_t panels, blocks, spans, workers;
    vf *weights;                           /* panel by visible unit by hidden unit */
    rounded_span *kept;                    /* their rounding, panel by span, if it serves several sweeps */
    vf *hidden_bias, *hidden_means, *real; /* `real` is 0 for a unit that only pads, else 1 */
    float *visible_bias, *visible_means;
    float *visible_steps, *shifts;   /* the visible biases' update: plain, less a shift for each panel */
    uint64_t *hidden;                /* panel by chain: the hidden bits */
    uint64_t *visible;               /* block by state: the visible bits */
    selection *units_on, *states_on; /* for each state; and for each term, in threes: two units and their pair */
    bit_table bit_places, pair_places;
    worker staff[MAX_WORKERS];
    team team;
    vrng rng;

    /* The round at hand. */
    size_t first_row, rows, chains;
    size_t from, to; /* the states that it takes up to the hidden layer */
    int drawing_data, learning, is_rounded;
    float data_step, chain_step, decay;
    uint64_t seed;
} panelled;

OLM_INLINE size_t terms_of(size_t units) { return units + units / 2; }

OLM_INLINE vf *panel_weights(const panelled *m, size_t panel) {
    return m->weights + panel * m->blocks * BLOCK * PANEL_VECTORS;
}

OLM_INLINE uint8_t *panel_bits(const panelled *m, size_t panel) {
    return (uint8_t *)(m->hidden + panel * m->job->n_chains);
}

/* Asks early for a cache line that other cores have read, and this one will write. */
OLM_INLINE void claim(const void *line) { __builtin_prefetch(line, 1); }

/* The way up claims one half of each row of weights and the update the other, so that neither waits. */
OLM_INLINE void claim_half(const vf *row, int half) {
    FOR_STRIP(line, HALF / 16) claim((const float *)row + half * HALF + 16 * line);
}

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

static void take_data(const panelled *m, size_t block, uint64_t *words, worker *w, vrng *rng) {
    const descend_job *job = m->job;
    const size_t first = block * BLOCK, units = job->n_visible - first < BLOCK ? job->n_visible - first : BLOCK;
    const int64_t *order = job->order + m->first_row;
    if (!job->probabilities) {
        for (size_t i = 0; i < m->rows; i++) {
            const uint8_t *bits = job->data + order[i] * groups_of(job->n_visible, 8) + first / 8;
            words[i] = 0;
            if (units == BLOCK) memcpy(words + i, bits, 8);
            else memcpy(words + i, bits, groups_of(units, 8));
        }
        return;
    }
    if (units < BLOCK) memset(w->square, 0, BLOCK * BLOCK * sizeof(float));
    for (size_t done = 0; done < m->rows; done += BLOCK) {
        const size_t count = m->rows - done < BLOCK ? m->rows - done : BLOCK;
        for (size_t i = 0; i < count; i++)
            memcpy(w->square + i * BLOCK_VECTORS, job->probabilities + order[done + i] * job->n_visible + first,
                   units * sizeof(float));
        draw_from_probabilities((uint8_t *)(words + done), w->square, count * BLOCK_VECTORS, rng);
    }
}

static void draw_chains(const panelled *m, size_t block, uint64_t *words, worker *w, vrng *rng) {
    const block_inputs in = {m->panels,
                             m->job->n_hidden,
                             m->chains,
                             m->weights + block * BLOCK * PANEL_VECTORS,
                             m->blocks * BLOCK * PANEL_VECTORS,
                             m->visible_bias + block * BLOCK,
                             m->hidden,
                             m->job->n_chains};
    draw_block(words, &in, w->down, rng);
}

/* Lists the states that have each term of a block, and finds the plain steps of its biases. */
static void list_states(panelled *m, size_t block, const uint64_t *words, worker *w) {
    const size_t states = m->rows + m->chains, bytes = groups_of(states, 8), spans = spans_of(bytes);
    const size_t stride = groups_of(states, 64);
    int32_t in_data[BLOCK] = {0}, in_all[BLOCK] = {0};
    selection *lists = m->states_on + block * terms_of(BLOCK) * spans;
    for (size_t i = 0; i < terms_of(BLOCK) * spans; i++) claim(lists + i);
    for (size_t first = 0; first < states; first += 64) {
        uint64_t square[64] = {0};
        memcpy(square, words + first, (states - first < 64 ? states - first : 64) * sizeof(uint64_t));
        transpose_bits(square);
        const uint64_t data = m->rows <= first       ? 0
                              : m->rows - first < 64 ? (1ULL << (m->rows - first)) - 1
                                                     : UINT64_MAX;
        for (size_t unit = 0; unit < BLOCK; unit++) {
            uint64_t *terms = w->bits + terms_of(unit & ~1) * stride + first / 64;
            terms[unit % 2 * stride] = square[unit] & ~square[unit ^ 1],
                             terms[2 * stride] = square[unit] & square[unit ^ 1];
            in_data[unit] += __builtin_popcountll(square[unit] & data),
                in_all[unit] += __builtin_popcountll(square[unit]);
        }
    }
    for (size_t unit = 0; unit < BLOCK; unit++)
        m->visible_steps[block * BLOCK + unit] =
            m->data_step * (float)in_data[unit] - m->chain_step * (float)(in_all[unit] - in_data[unit]);
    for (size_t term = 0; term < terms_of(BLOCK); term++)
        select_rows(1, lists + term * spans, &m->bit_places, (uint8_t *)(w->bits + term * stride), bytes, 1);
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

/* Task: lists the terms of a few states. */
static void list_units_on(void *context, size_t task, size_t index) {
    panelled *m = context;
    uint64_t *bits = m->staff[index].bits;
    const size_t states = m->rows + m->chains, bytes = groups_of(m->job->n_visible, 8), whole = SPANNED / 8;
    const size_t first = m->from + task * LISTED, count = m->to - first < LISTED ? m->to - first : LISTED;
    for (size_t span = 0; span < m->spans; span++)
        for (size_t i = 0; i < count; i++) claim(m->units_on + span * states + first + i);
    for (size_t block = 0; block < m->blocks; block++)
        for (size_t i = 0; i < count; i++) bits[i * m->blocks + block] = m->visible[block * states + first + i];
    for (size_t span = 0; span < m->spans; span++)
        for (size_t i = 0; i < count; i++)
            select_rows(2, m->units_on + span * states + first + i, &m->pair_places,
                        (uint8_t *)(bits + i * m->blocks) + span * whole,
                        span + 1 < m->spans ? whole : bytes - span * whole, 1);
}

/* With offsets mu and lambda, the step of W is G = sum over states of +-step (p - lambda)(x - mu). The sum
 * goes over the units that are on, and mu makes a term of rank one. Without centring both are zero. */
static void update_panel(panelled *m, size_t panel, worker *w) {
    enum { width = PANEL_VECTORS };
    const size_t states = m->rows + m->chains, spans = spans_of(groups_of(states, 8));
    vf *means = m->hidden_means + panel * PANEL_VECTORS, *weights = panel_weights(m, panel);
    vf lambda[PANEL_VECTORS], hidden_step[PANEL_VECTORS], shift[PANEL_VECTORS];
    FOR_STRIP(k, width) hidden_step[k] = shift[k] = (vf){0};
    if (m->job->centred) {
        vf total[PANEL_VECTORS] = {{0}};
        for (size_t i = 0; i < m->rows; i++)
            FOR_STRIP(k, width) total[k] += w->values[i * width + k];
        FOR_STRIP(k, width) means[k] += MEANS_RATE * (total[k] / (float)m->rows - means[k]);
    }
    FOR_STRIP(k, width) lambda[k] = means[k];
    for (size_t i = 0; i < states; i++)
        FOR_STRIP(k, width) {
            const vf step = (i < m->rows ? m->data_step : -m->chain_step) * m->real[panel * PANEL_VECTORS + k];
            hidden_step[k] += w->values[i * width + k] = step * (w->values[i * width + k] - lambda[k]);
        }
    const float decay = m->decay;
    const int centred = m->job->centred;
    const size_t ahead = panel + 1 < m->panels ? m->blocks * BLOCK * width : 0;
    for (size_t span = 0; span < spans; span++)
        round_rows(0, w->rounded + span, w->values + span * SPAN * width,
                   span + 1 < spans ? SPAN : states - span * SPAN);
    for (size_t pair = 0; 2 * pair < m->job->n_visible; pair++, weights += 2 * width) {
        vf steps[2][width] = {{{0}}};
        /* The next panel is fetched meanwhile. */
        FOR_STRIP(line, 2 * PANEL / 16) __builtin_prefetch((float *)(weights + ahead) + 16 * line, 0, 2);
        FOR_STRIP(i, 2) claim_half(weights + (AHEAD + i) * width, 1);
        for (size_t span = 0; span < spans; span++) {
            vh sums[3][PANEL_SHORTS];
            FOR_STRIP(i, 3) {
                __builtin_prefetch(m->states_on + (3 * pair + i + AHEAD) * spans + span);
                sum_rounded(sums[i], w->rounded + span, m->states_on + (3 * pair + i) * spans + span);
            }
            FOR_STRIP(i, 2) {
                FOR_STRIP(k, PANEL_SHORTS) sums[i][k] += sums[2][k];
                add_unrounded(steps[i], steps[i], sums[i], w->rounded + span);
            }
        }
        FOR_STRIP(i, 2) {
            vf *step = steps[i];
            if (centred) {
                const float mu = m->visible_means[2 * pair + i];
                vf along = {0};
                FOR_STRIP(k, width)
                    step[k] -= mu * hidden_step[k], shift[k] += mu * step[k], along += lambda[k] * step[k];
                m->shifts[panel * m->blocks * BLOCK + 2 * pair + i] = add_lanes(along);
            }
            FOR_STRIP(k, width) weights[i * width + k] = decay * weights[i * width + k] + step[k];
        }
    }
    FOR_STRIP(k, width) m->hidden_bias[panel * PANEL_VECTORS + k] += hidden_step[k] - shift[k];
}

/* Task: takes the states up through a panel, and learns if it is time. */
static void go_up(void *context, size_t panel, size_t index) {
    panelled *m = context;
    worker *w = m->staff + index;
    const size_t width = PANEL_VECTORS, count = m->to - m->from;
    const int going_on = m->job->persistent || !m->learning;
    for (size_t span = 0, left = m->job->n_visible; span < m->spans; span++, left -= SPANNED) {
        const selection *on = m->units_on + span * (m->rows + m->chains) + m->from;
        rounded_span *rounded = m->kept ? m->kept + panel * m->spans + span : w->rounded;
        const vf *weights = panel_weights(m, panel) + span * SPANNED * width;
        if (!m->is_rounded) round_rows(1, rounded, weights, left < SPANNED ? left : SPANNED);
        for (size_t i = 0; i < count; i++) {
            vh sum[PANEL_SHORTS];
            __builtin_prefetch(on + i + AHEAD);
            if (m->learning && i < SPANNED) claim_half(weights + i * width, 0);
            sum_rounded(sum, rounded, on + i);
            add_unrounded(w->values + i * width, span ? w->values + i * width : m->hidden_bias + panel * width, sum,
                          rounded);
        }
    }
    to_probabilities(w->values, count * width);
    vrng rng = task_rng(m, panel);
    if (going_on)
        draw_from_probabilities(panel_bits(m, panel), w->values + (count - m->chains) * width, m->chains * width, &rng);
    if (m->learning) update_panel(m, panel, w);
}

/* Sets the visible units of these states, and takes them up. */
static void sweep(panelled *m, size_t from, size_t to, int drawing_data, int learning) {
    m->from = from, m->to = to, m->drawing_data = drawing_data, m->learning = learning;
    m->seed = rng_bits(&m->rng)[0];
    run_round(&m->team, set_block, m->blocks);
    run_round(&m->team, list_units_on, groups_of(to - from, LISTED));
    m->seed = rng_bits(&m->rng)[0];
    run_round(&m->team, go_up, m->panels);
    m->is_rounded = !learning;
}

/* Returns nonzero if interrupted. */
static int learn_by_panels(panelled *m, size_t batch, double *work) {
    const descend_job *job = m->job;
    m->first_row = batch * job->batch_size;
    m->rows = job->n_rows - m->first_row < job->batch_size ? job->n_rows - m->first_row : job->batch_size;
    m->chains = job->persistent ? job->n_chains : m->rows;
    const double step = job->rates[batch] / (double)job->batch_size, whole = step * (double)m->rows;
    m->data_step = (float)step, m->chain_step = (float)(whole / (double)m->chains),
    m->decay = (float)(1 - whole * job->l2);

    const size_t states = m->rows + m->chains, vectors = m->blocks * BLOCK_VECTORS;
    if (!job->persistent) sweep(m, 0, m->rows, 1, 0);
    for (size_t left = job->steps; left--;) {
        if (left) sweep(m, m->rows, states, 0, 0);
        else sweep(m, 0, states, job->persistent, 1);
        if (is_interrupted(job, work, m->chains)) return 1;
    }
    for (size_t k = 0; k < vectors; k++) {
        vf change = ((vf *)m->visible_steps)[k];
        for (size_t panel = 0; job->centred && panel < m->panels; panel++)
            change -= ((vf *)m->shifts)[panel * vectors + k];
        ((vf *)m->visible_bias)[k] += change;
    }
    return 0;
}

static void lay_out_panels(void *context, arena *memory, const descend_job *job) {
    panelled *m = context;
    m->job = job;
    m->panels = groups_of(job->n_hidden, PANEL), m->blocks = groups_of(job->n_visible, BLOCK);
    m->spans = groups_of(job->n_visible, SPANNED);
    m->workers = job->threads < m->panels ? job->threads : m->panels;
    if (m->workers > MAX_WORKERS) m->workers = MAX_WORKERS;
    const size_t states = job->batch_size + job->n_chains, padded = m->blocks * BLOCK;
    const size_t hidden = m->panels * PANEL * sizeof(float), visible = padded * sizeof(float);
    m->weights = take(memory, padded * hidden);
    if (job->steps > 1 || !job->persistent) m->kept = take(memory, m->panels * m->spans * sizeof(rounded_span));
    m->hidden_bias = take(memory, hidden), m->hidden_means = take(memory, hidden), m->real = take(memory, hidden);
    m->visible_bias = take(memory, visible), m->visible_means = take(memory, visible);
    m->visible_steps = take(memory, visible), m->shifts = take(memory, m->panels * visible);
    m->hidden = take(memory, m->panels * job->n_chains * sizeof(uint64_t));
    m->visible = take(memory, m->blocks * states * sizeof(uint64_t));
    m->units_on = take(memory, states * m->spans * sizeof(selection));
    m->states_on = take(memory, terms_of(padded) * groups_of(states, SPAN) * sizeof(selection));
    m->team.claims = take(memory, (m->panels + m->blocks + states) * sizeof(uint64_t));
    for (worker *w = m->staff; w < m->staff + m->workers; w++) {
        w->values = take(memory, states * PANEL * sizeof(float));
        w->rounded = take(memory, groups_of(states, SPAN) * sizeof(rounded_span));
        w->down = take_block_scratch(memory, job->n_chains);
        w->square = take(memory, BLOCK * BLOCK * sizeof(float));
        w->bits = take(memory, (2 * (states + BLOCK) + LISTED * m->blocks) * sizeof(uint64_t));
    }
}

/* Copies the state from the job, or `back` to it. */
static void exchange_panels(panelled *m, int back) {
    const descend_job *job = m->job;
    const size_t chain = groups_of(job->n_hidden, 8);
    exchange_biases(job, m->hidden_bias, m->visible_bias, m->hidden_means, m->visible_means, back);
    exchange_weights(job, m->weights, PANEL, m->blocks * BLOCK, back);
    for (size_t i = 0; job->persistent && i < job->n_chains; i++)
        for (size_t byte = 0; byte < chain; byte++)
            exchange(panel_bits(m, byte / 8) + 8 * i + byte % 8, job->chains + i * chain + byte, 1, back);
}

static int descend_by_panels(descend_job *job) {
    panelled m = {0};
    void *block = allocate(lay_out_panels, &m, job);
    if (!block) return DESCEND_NO_MEMORY;
    for (size_t i = 0; i < job->n_hidden; i++) ((float *)m.real)[i] = 1;
    for (size_t j = job->n_visible; j < m.blocks * BLOCK; j++) m.visible_bias[j] = NEVER_ON;
    exchange_panels(&m, 0);
    fill_bit_table(&m.bit_places, 1), fill_bit_table(&m.pair_places, 2);
    m.rng = rng_load(job->rng);

    m.team.context = &m;
    gather_team(&m.team, m.workers);
    int interrupted = 0;
    double work = 0;
    for (size_t batch = 0; batch * job->batch_size < job->n_rows && !interrupted; batch++)
        interrupted = learn_by_panels(&m, batch, &work);
    dismiss_team(&m.team);

    if (!interrupted) exchange_panels(&m, 1), rng_store(job->rng, &m.rng);
    free(block);
    return interrupted ? DESCEND_INTERRUPTED : DESCEND_DONE;
}

void OLM_KERNEL(olm_descend_by_panels)(descend_job *job) { job->status = descend_by_panels(job); }
