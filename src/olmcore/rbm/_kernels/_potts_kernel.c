/* The weights are stored a row for each unit. A sequence's hidden fields are then a sum of one row for
 * each site, and its share of the gradient goes to those same rows. On the way down, a weight
 * multiplies a vector of chains, so no second layout is needed. */
#include "_potts.h"
#include "random.h"

#define GROUP_VECTORS (GROUP / VF_LANES)
#define EACH(k, count) \
    OLM_UNROLL \
    for (int k = 0; k < (count); k++)
/* The weight of a batch in the running means of the hidden units. */
#define MEANS_RATE 0.01f
/* Weights x chains between two looks for Ctrl-C. */
#define WORK_PER_CHECK 2e9

typedef float floats __attribute__((vector_size(OLM_BYTES), may_alias));

OLM_INLINE floats *row_of(float *rows, size_t index, size_t stride) { return (floats *)(rows + index * stride); }

/* Where a vector of the hidden layer has its weights. Those of the next unit are GROUP_VECTORS further on. */
OLM_INLINE floats *column_of(const potts_job *job, size_t vector) {
    return row_of(job->weights, vector / GROUP_VECTORS * job->n_padded, GROUP) + vector % GROUP_VECTORS;
}

OLM_INLINE void activate_strip(const int size, const potts_job *job, const uint32_t *units, size_t first, floats *p) {
    vf field[4];
    EACH(k, size) field[k] = ((floats *)job->hidden_bias)[first + k];
    for (size_t j = 0; j < job->n_sites; j++)
        EACH(k, size) field[k] += column_of(job, first + k)[(size_t)units[j] * GROUP_VECTORS];
    /* The clamp keeps products of probabilities and rates clear of subnormal numbers. */
    EACH(k, size) p[first + k] = vf_sigmoid(vf_max(field[k], vf_splat(-40)));
}

/* Sets a state's activities to p(s|x). */
static void activate(const potts_job *job, size_t state) {
    const size_t width = job->stride / VF_LANES;
    const uint32_t *units = job->units + state * job->n_sites;
    floats *p = row_of(job->activities, state, job->stride);
    size_t i = 0;
    for (; i + 4 <= width; i += 4) activate_strip(4, job, units, i, p);
    for (; i < width; i++) activate_strip(1, job, units, i, p);
}

static void draw_hidden(const potts_job *job, size_t chain, size_t state, vrng *rng) {
    const floats *p = row_of(job->activities, state, job->stride);
    floats *on = row_of(job->chains, chain, job->stride);
    for (size_t i = 0; i < job->stride / VF_LANES; i++) on[i] = (vf)((rng_uniform(rng) < p[i]) & (vi)vf_splat(1));
}

/* The fields on LETTERS_AT_ONCE units from `first`, in a group of chains. Most of the time is spent here. */
OLM_INLINE void find_fields(const potts_job *job, size_t first, vf (*fields)[GROUP_VECTORS]) {
    /* Twelve sums hide the latency of a multiply-add, and fit any processor's registers. */
    enum { UNITS = LETTERS_AT_ONCE / GROUP_VECTORS };
    for (size_t unit = first; unit < first + LETTERS_AT_ONCE; unit += UNITS, fields += UNITS) {
        const floats *on = (const floats *)job->lanes;
        vf sum[UNITS][GROUP_VECTORS];
        EACH(a, UNITS)
            EACH(c, GROUP_VECTORS) sum[a][c] = vf_splat(job->visible_bias[unit + a]);
        for (size_t done = 0; done < job->n_hidden; done += GROUP) {
            const float *weights = job->weights + done * job->n_padded + unit * GROUP;
            const size_t count = job->n_hidden - done < GROUP ? job->n_hidden - done : GROUP;
            for (size_t i = 0; i < count; i++, on += GROUP_VECTORS)
                EACH(a, UNITS)
                    EACH(c, GROUP_VECTORS) sum[a][c] += weights[a * GROUP + i] * on[c];
        }
        EACH(a, UNITS)
            EACH(c, GROUP_VECTORS) fields[a][c] = sum[a][c];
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
static void draw_sites(const potts_job *job, size_t chain, size_t state, vrng *stream) {
    const size_t n_sites = job->n_sites, q = job->n_letters;
    for (size_t i = 0; i < job->n_hidden; i++)
        EACH(lane, GROUP) job->lanes[i * GROUP + lane] = job->chains[(chain + lane) * job->stride + i];

    vf fields[MAX_LETTERS + LETTERS_AT_ONCE][GROUP_VECTORS];
    uint32_t *units = job->units + state * n_sites;
    vrng rng = *stream;
    /* Several sites at a time, so that few fields are found twice. */
    const size_t at_once = q < 96 ? 96 / q : 1;
    for (size_t first = 0; first < n_sites; first += at_once) {
        const size_t count = n_sites - first < at_once ? n_sites - first : at_once;
        for (size_t a = 0; a < count * q; a += LETTERS_AT_ONCE) find_fields(job, first * q + a, fields + a);
        for (size_t j = first; j < first + count; j++)
            for (int c = 0; c < GROUP_VECTORS; c++) {
                uint32_t drawn[VF_LANES];
                vi_store((int32_t *)drawn, draw_letter(fields[(j - first) * q] + c, q, &rng) + (int32_t)(j * q));
                EACH(lane, VF_LANES) units[(c * VF_LANES + lane) * n_sites + j] = drawn[lane];
            }
    }
    *stream = rng;
}

OLM_INLINE void add_strip(const int size, const potts_job *job, const uint32_t *units, size_t first,
                          const floats *change) {
    const size_t n_sites = job->n_sites;
    floats *columns[4];
    vf kept[4];
    EACH(k, size) columns[k] = column_of(job, first + k), kept[k] = change[first + k];
    for (size_t j = 0; j < n_sites; j++) {
        const size_t place = (size_t)units[j] * GROUP_VECTORS;
        EACH(k, size) columns[k][place] += kept[k];
    }
}

/* With offsets mu and lambda, W moves by G = sum over states of step (p - lambda)(x - mu), b by the plain
 * step less G mu, and c by the plain step less G' lambda. Without centring both offsets are zero. */
static void learn(const potts_job *job, size_t rows, size_t chains, float row_step, float decay) {
    const size_t n_sites = job->n_sites, n_units = n_sites * job->n_letters, stride = job->stride,
                 width = stride / VF_LANES;
    const float *mu = job->visible_means;
    floats *lambda = (floats *)job->hidden_means, *hidden_bias = (floats *)job->hidden_bias,
           *total = (floats *)job->lanes;
    if (job->centred)
        for (size_t i = 0; i < width; i++) {
            vf sum = {0};
            for (size_t state = 0; state < rows; state++) sum += row_of(job->activities, state, stride)[i];
            lambda[i] += MEANS_RATE * (sum / (float)rows - lambda[i]);
        }

    memset(total, 0, stride * sizeof(float));
    float total_along = 0;
    for (size_t state = 0; state < rows + chains; state++) {
        const uint32_t *units = job->units + state * n_sites;
        const float step = state < rows ? row_step : -row_step * (float)rows / (float)chains;
        floats *change = row_of(job->activities, state, stride);
        float overlap = 0, along = 0;
        if (job->centred) {
            vf sum = {0};
            for (size_t i = 0; i < width; i++) sum += (change[i] -= lambda[i]) * lambda[i];
            for (size_t j = 0; j < n_sites; j++) overlap += mu[units[j]];
            total_along += along = step * vf_sum(sum);
        }
        for (size_t i = 0; i < width; i++) {
            total[i] += change[i] *= step;
            hidden_bias[i] += (1 - overlap) * change[i];
        }
        for (size_t j = 0; j < n_sites; j++) job->visible_bias[units[j]] += step - along;
    }
    for (size_t i = 0; i < width && (job->centred || decay != 1); i++) {
        floats *column = column_of(job, i);
        const vf offset = total[i] * (float)job->centred;
        for (size_t unit = 0; unit < n_units; unit++, column += GROUP_VECTORS)
            *column = decay * *column - mu[unit] * offset;
    }
    if (job->centred) {
        float mu_squared = 0;
        for (size_t unit = 0; unit < n_units; unit++) {
            job->visible_bias[unit] += mu[unit] * total_along;
            mu_squared += mu[unit] * mu[unit];
        }
        for (size_t i = 0; i < width; i++) hidden_bias[i] += mu_squared * total[i];
    }
    for (size_t state = 0; state < rows + chains; state++) {
        const floats *change = row_of(job->activities, state, stride);
        size_t i = 0;
        for (; i + 4 <= width; i += 4) add_strip(4, job, job->units + state * n_sites, i, change);
        for (; i < width; i++) add_strip(1, job, job->units + state * n_sites, i, change);
    }
}

void OLM_KERNEL(olm_descend_potts)(potts_job *job) {
    const size_t n_sites = job->n_sites, q = job->n_letters;
    vrng rng = rng_load(job->rng);
    double work = 0;
    for (size_t first = 0, update = 0; first < job->n_rows; first += job->batch_size, update++) {
        const size_t rows = job->n_rows - first < job->batch_size ? job->n_rows - first : job->batch_size;
        const size_t chains = job->n_chains ? job->n_chains : rows;
        for (size_t row = 0; row < rows; row++) {
            const uint8_t *restrict letters = job->data + job->order[first + row] * n_sites;
            if (first + row + 8 < job->n_rows) {
                const uint8_t *later = job->data + job->order[first + row + 8] * n_sites;
                __builtin_prefetch(later), __builtin_prefetch(later + n_sites - 1);
            }
            uint32_t *restrict units = job->units + row * n_sites;
            for (uint32_t j = 0; j < (uint32_t)n_sites; j++) units[j] = j * (uint32_t)q + letters[j];
        }
        for (size_t row = 0; row < rows; row++) {
            activate(job, row);
            if (!job->n_chains) draw_hidden(job, row, row, &rng);
        }
        for (size_t group = 0; group < chains; group += GROUP)
            for (size_t step = 0; step < job->steps; step++) {
                draw_sites(job, group, rows + group, &rng);
                for (size_t chain = group; chain < chains && chain < group + GROUP; chain++) {
                    activate(job, rows + chain);
                    draw_hidden(job, chain, rows + chain, &rng);
                }
                work += (double)(GROUP * job->stride * n_sites * q);
                if (work < WORK_PER_CHECK) continue;
                work = 0;
                if ((job->was_interrupted = job->interrupted())) return;
            }
        const double rate = job->rates[update];
        learn(job, rows, chains, (float)(rate / (double)job->batch_size), (float)(1 - rate * job->l2));
    }
    rng_store(job->rng, &rng);
}
