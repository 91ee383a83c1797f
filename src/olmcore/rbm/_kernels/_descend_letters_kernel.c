/* Training with Potts visible units. A unit is one letter of one site, and has a row of weights. A sequence's
 * hidden fields are then a sum of one row for each site, and its share of the gradient goes to those same rows.
 * On the way down, a weight multiplies a vector of chains, so no second layout is needed. */
#include "_draws.h"
#include "_strips.h"
#include "_workspace.h"

/* Chains go down to the sites in groups, a chain in each lane, and meet several letters at a time. */
enum { GROUP = 16, GROUP_VECTORS = GROUP / VF_LANES, LETTERS_AT_ONCE = 12, MAX_LETTERS = 256 };

/* Rows over the hidden layer are `stride` long, a multiple of GROUP. A state is a row of the batch or a chain. */
typedef struct {
    const descend_job *job;
    size_t n_hidden, stride, n_sites, n_letters;
    size_t n_padded; /* units, with LETTERS_AT_ONCE to spare */
    float *weights;  /* panel of GROUP hidden units, unit, GROUP */
    float *hidden_bias, *visible_bias, *hidden_means, *visible_means;
    float *chains, *activities; /* a row for each chain, and for each state */
    float *group;               /* the rows of a group of chains, transposed */
    uint32_t *units;            /* state, site: the unit that is on */
} lettered;

OLM_INLINE lanes *row_of(float *rows, size_t index, size_t stride) { return (lanes *)(rows + index * stride); }

/* Where a vector of the hidden layer has its weights. Those of the next unit are GROUP_VECTORS further on. */
OLM_INLINE lanes *column_of(const lettered *m, size_t vector) {
    return row_of(m->weights, vector / GROUP_VECTORS * m->n_padded, GROUP) + vector % GROUP_VECTORS;
}

OLM_INLINE void activate_strip(const int size, const lettered *m, const uint32_t *units, size_t first, lanes *p) {
    vf field[4];
    FOR_STRIP(k, size) field[k] = ((lanes *)m->hidden_bias)[first + k];
    for (size_t j = 0; j < m->n_sites; j++)
        FOR_STRIP(k, size) field[k] += column_of(m, first + k)[(size_t)units[j] * GROUP_VECTORS];
    /* The clamp keeps products of probabilities and rates clear of subnormal numbers. */
    FOR_STRIP(k, size) p[first + k] = vf_sigmoid(vf_max(field[k], vf_splat(-40)));
}

/* Sets a state's activities to p(s|x). */
static void activate(const lettered *m, size_t state) {
    const size_t width = m->stride / VF_LANES;
    const uint32_t *units = m->units + state * m->n_sites;
    lanes *p = row_of(m->activities, state, m->stride);
    size_t i = 0;
    for (; i + 4 <= width; i += 4) activate_strip(4, m, units, i, p);
    for (; i < width; i++) activate_strip(1, m, units, i, p);
}

static void draw_hidden(const lettered *m, size_t chain, size_t state, vrng *rng) {
    const lanes *p = row_of(m->activities, state, m->stride);
    lanes *on = row_of(m->chains, chain, m->stride);
    for (size_t i = 0; i < m->stride / VF_LANES; i++) on[i] = (vf)((rng_uniform(rng) < p[i]) & (vi)vf_splat(1));
}

/* The fields on LETTERS_AT_ONCE units from `first`, in a group of chains. Most of the time is spent here. */
OLM_INLINE void find_fields(const lettered *m, size_t first, vf (*fields)[GROUP_VECTORS]) {
    /* Twelve sums hide the latency of a multiply-add, and fit any processor's registers. */
    enum { UNITS = LETTERS_AT_ONCE / GROUP_VECTORS };
    for (size_t unit = first; unit < first + LETTERS_AT_ONCE; unit += UNITS, fields += UNITS) {
        const lanes *on = (const lanes *)m->group;
        vf sum[UNITS][GROUP_VECTORS];
        FOR_STRIP(a, UNITS)
            FOR_STRIP(c, GROUP_VECTORS) sum[a][c] = vf_splat(m->visible_bias[unit + a]);
        for (size_t done = 0; done < m->n_hidden; done += GROUP) {
            const float *weights = m->weights + done * m->n_padded + unit * GROUP;
            const size_t count = m->n_hidden - done < GROUP ? m->n_hidden - done : GROUP;
            for (size_t i = 0; i < count; i++, on += GROUP_VECTORS)
                FOR_STRIP(a, UNITS)
                    FOR_STRIP(c, GROUP_VECTORS) sum[a][c] += weights[a * GROUP + i] * on[c];
        }
        FOR_STRIP(a, UNITS)
            FOR_STRIP(c, GROUP_VECTORS) fields[a][c] = sum[a][c];
    }
}

/* Draws one site's letter in each lane, by where a uniform number falls among the running odds. */
OLM_INLINE vi draw_letter(vf *fields, size_t n_letters, vrng *rng) {
    vf top = fields[0], total = {0};
    for (size_t a = 1; a < n_letters; a++) top = vf_max(top, fields[a * GROUP_VECTORS]);
    for (size_t a = 0; a < n_letters; a++) {
        total += vf_exp2_bounded(vf_max(fields[a * GROUP_VECTORS] - top, vf_splat(-80)) * 1.44269504f);
        fields[a * GROUP_VECTORS] = total;
    }
    const vf target = rng_uniform(rng) * total;
    vi letter = {0};
    for (size_t a = 0; a + 1 < n_letters; a++)
        letter = vi_select(fields[a * GROUP_VECTORS] < target, letter + 1, letter);
    return letter;
}

/* Draws the sites of the group of chains from `chain`, into the states from `state`. */
static void draw_sites(const lettered *m, size_t chain, size_t state, vrng *stream) {
    const size_t n_sites = m->n_sites, q = m->n_letters;
    for (size_t i = 0; i < m->n_hidden; i++)
        FOR_STRIP(lane, GROUP) m->group[i * GROUP + lane] = m->chains[(chain + lane) * m->stride + i];

    vf fields[MAX_LETTERS + LETTERS_AT_ONCE][GROUP_VECTORS];
    uint32_t *units = m->units + state * n_sites;
    vrng rng = *stream;
    /* Several sites at a time, so that few fields are found twice. */
    const size_t at_once = q < 96 ? 96 / q : 1;
    for (size_t first = 0; first < n_sites; first += at_once) {
        const size_t count = n_sites - first < at_once ? n_sites - first : at_once;
        for (size_t a = 0; a < count * q; a += LETTERS_AT_ONCE) find_fields(m, first * q + a, fields + a);
        for (size_t j = first; j < first + count; j++)
            for (int c = 0; c < GROUP_VECTORS; c++) {
                uint32_t drawn[VF_LANES];
                vi_store((int32_t *)drawn, draw_letter(fields[(j - first) * q] + c, q, &rng) + (int32_t)(j * q));
                FOR_STRIP(lane, VF_LANES) units[(c * VF_LANES + lane) * n_sites + j] = drawn[lane];
            }
    }
    *stream = rng;
}

OLM_INLINE void add_strip(const int size, const lettered *m, const uint32_t *units, size_t first, const lanes *change) {
    const size_t n_sites = m->n_sites;
    lanes *columns[4];
    vf kept[4];
    FOR_STRIP(k, size) columns[k] = column_of(m, first + k), kept[k] = change[first + k];
    for (size_t j = 0; j < n_sites; j++) {
        const size_t place = (size_t)units[j] * GROUP_VECTORS;
        FOR_STRIP(k, size) columns[k][place] += kept[k];
    }
}

/* With offsets mu and lambda, W moves by G = sum over states of step (p - lambda)(x - mu), b by the plain
 * step less G mu, and c by the plain step less G' lambda. Without centring both offsets are zero. */
static void learn(const lettered *m, size_t rows, size_t chains, float row_step, float decay) {
    const size_t n_sites = m->n_sites, n_units = n_sites * m->n_letters, stride = m->stride, width = stride / VF_LANES;
    const float *mu = m->visible_means;
    lanes *lambda = (lanes *)m->hidden_means, *hidden_bias = (lanes *)m->hidden_bias, *total = (lanes *)m->group;
    if (m->job->centred)
        for (size_t i = 0; i < width; i++) {
            vf sum = {0};
            for (size_t state = 0; state < rows; state++) sum += row_of(m->activities, state, stride)[i];
            lambda[i] += MEANS_RATE * (sum / (float)rows - lambda[i]);
        }

    memset(total, 0, stride * sizeof(float));
    float total_along = 0;
    for (size_t state = 0; state < rows + chains; state++) {
        const uint32_t *units = m->units + state * n_sites;
        const float step = state < rows ? row_step : -row_step * (float)rows / (float)chains;
        lanes *change = row_of(m->activities, state, stride);
        float overlap = 0, along = 0;
        if (m->job->centred) {
            vf sum = {0};
            for (size_t i = 0; i < width; i++) sum += (change[i] -= lambda[i]) * lambda[i];
            for (size_t j = 0; j < n_sites; j++) overlap += mu[units[j]];
            total_along += along = step * vf_sum(sum);
        }
        for (size_t i = 0; i < width; i++) {
            total[i] += change[i] *= step;
            hidden_bias[i] += (1 - overlap) * change[i];
        }
        for (size_t j = 0; j < n_sites; j++) m->visible_bias[units[j]] += step - along;
    }
    for (size_t i = 0; i < width && (m->job->centred || decay != 1); i++) {
        lanes *column = column_of(m, i);
        const vf offset = total[i] * (float)m->job->centred;
        for (size_t unit = 0; unit < n_units; unit++, column += GROUP_VECTORS)
            *column = decay * *column - mu[unit] * offset;
    }
    if (m->job->centred) {
        float mu_squared = 0;
        for (size_t unit = 0; unit < n_units; unit++) {
            m->visible_bias[unit] += mu[unit] * total_along;
            mu_squared += mu[unit] * mu[unit];
        }
        for (size_t i = 0; i < width; i++) hidden_bias[i] += mu_squared * total[i];
    }
    for (size_t state = 0; state < rows + chains; state++) {
        const lanes *change = row_of(m->activities, state, stride);
        size_t i = 0;
        for (; i + 4 <= width; i += 4) add_strip(4, m, m->units + state * n_sites, i, change);
        for (; i < width; i++) add_strip(1, m, m->units + state * n_sites, i, change);
    }
}

/* Returns nonzero if interrupted. */
static int learn_letters(const lettered *m, size_t batch, vrng *rng, double *work) {
    const descend_job *job = m->job;
    const size_t n_sites = m->n_sites, first = batch * job->batch_size;
    const size_t rows = job->n_rows - first < job->batch_size ? job->n_rows - first : job->batch_size;
    const size_t chains = job->persistent ? job->n_chains : rows;
    for (size_t row = 0; row < rows; row++) {
        const uint8_t *restrict letters = job->data + job->order[first + row] * n_sites;
        if (first + row + 8 < job->n_rows) {
            const uint8_t *later = job->data + job->order[first + row + 8] * n_sites;
            __builtin_prefetch(later), __builtin_prefetch(later + n_sites - 1);
        }
        uint32_t *restrict units = m->units + row * n_sites;
        for (uint32_t j = 0; j < (uint32_t)n_sites; j++) units[j] = j * (uint32_t)m->n_letters + letters[j];
    }
    for (size_t row = 0; row < rows; row++) {
        activate(m, row);
        if (!job->persistent) draw_hidden(m, row, row, rng);
    }
    for (size_t group = 0; group < chains; group += GROUP)
        for (size_t step = 0; step < job->steps; step++) {
            draw_sites(m, group, rows + group, rng);
            for (size_t chain = group; chain < chains && chain < group + GROUP; chain++) {
                activate(m, rows + chain);
                draw_hidden(m, chain, rows + chain, rng);
            }
            if (is_interrupted(job, work, GROUP)) return 1;
        }
    const double scale = job->rates[batch] / (double)job->batch_size;
    learn(m, rows, chains, (float)scale, (float)(1 - scale * (double)rows * job->l2));
    return 0;
}

static void lay_out_letters(void *context, arena *memory, const descend_job *job) {
    lettered *m = context;
    m->job = job, m->n_hidden = job->n_hidden, m->stride = groups_of(job->n_hidden, GROUP) * GROUP;
    m->n_letters = job->n_letters, m->n_sites = job->n_visible / job->n_letters;
    m->n_padded = job->n_visible + LETTERS_AT_ONCE;
    const size_t row = m->stride * sizeof(float), states = job->batch_size + job->n_chains;
    m->weights = take(memory, m->n_padded * row);
    m->hidden_bias = take(memory, row), m->hidden_means = take(memory, row), m->group = take(memory, GROUP * row);
    m->visible_bias = take(memory, m->n_padded * sizeof(float));
    m->visible_means = take(memory, m->n_padded * sizeof(float));
    m->chains = take(memory, (job->n_chains + GROUP) * row), m->activities = take(memory, states * row);
    m->units = take(memory, (states + GROUP) * m->n_sites * sizeof(uint32_t));
}

/* Copies the state from the job, or `back` to it. */
static void exchange_letters(const lettered *m, int back) {
    const descend_job *job = m->job;
    exchange_biases(job, m->hidden_bias, m->visible_bias, m->hidden_means, m->visible_means, back);
    exchange_weights(job, m->weights, GROUP, m->n_padded, back);
    for (size_t chain = 0; job->persistent && chain < job->n_chains; chain++)
        for (size_t i = 0; i < m->n_hidden; i++) {
            uint8_t *byte = job->chains + chain * groups_of(m->n_hidden, 8) + i / 8;
            float *on = m->chains + chain * m->stride + i;
            if (back) *byte = (uint8_t)((*byte & ~(1 << i % 8)) | (*on > 0) << i % 8);
            else *on = *byte >> i % 8 & 1;
        }
}

void OLM_KERNEL(olm_descend_by_letters)(descend_job *job) {
    lettered m = {0};
    void *block = allocate(lay_out_letters, &m, job);
    job->status = block ? DESCEND_DONE : DESCEND_NO_MEMORY;
    if (!block) return;
    for (size_t i = m.n_hidden; i < m.stride; i++) m.hidden_bias[i] = NEVER_ON;
    exchange_letters(&m, 0);
    vrng rng = rng_load(job->rng);
    double work = 0;
    for (size_t batch = 0; batch * job->batch_size < job->n_rows && job->status == DESCEND_DONE; batch++)
        if (learn_letters(&m, batch, &rng, &work)) job->status = DESCEND_INTERRUPTED;
    if (job->status == DESCEND_DONE) exchange_letters(&m, 1), rng_store(job->rng, &rng);
    free(block);
}
