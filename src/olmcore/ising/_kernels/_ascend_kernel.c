#include <math.h>

#include "_ascend.h"
#include "vector.h"

#define TILE (STATE_TILE / VD_LANES)
#define EACH(i, count) for (size_t i = 0; i < (count); i += VD_LANES)
#define EACH_OF_TILE(t) _Pragma("GCC unroll 16") for (int t = 0; t < TILE; t++)
#define ROWS 4
#define EACH_OF_ROWS(r) _Pragma("GCC unroll 4") for (size_t r = 0; r < ROWS; r++)

/* The ascent ends once this many iterations together gain less than the tolerance. */
#define WINDOW 10
#define MAX_TRIALS 24
/* No parameter moves further in one iteration, so that a unit is not thrown into saturation. */
#define MAX_MOVE 3.0

typedef struct {
    /* p(x, s) = low[x's low bits][s] * high[x's other bits][s], and dL/d of each entry. */
    double *low, *high, *low_slopes, *high_slopes;
    double *on, *off, *field_slopes; /* visible x states: p(x_j = 1 | s), p(x_j = 0 | s), dL/dh */
    double *ratios;                  /* patterns: p(x), then frequency / p(x) */
    double *lanes;                   /* patterns x lanes: the terms of p(x) */
    double *inverse;                 /* stride x stride: BFGS's estimate of -1 / Hessian */
    double *direction, *trial, *trial_gradient, *change, *image;
} workspace;

static workspace divide_scratch(const ascend_job *job) {
    const size_t table = job->n_states << low_bits(job), layer = job->n_visible * job->n_states;
    workspace w;
    w.low = job->scratch, w.high = w.low + table;
    w.low_slopes = w.high + table, w.high_slopes = w.low_slopes + table;
    w.on = w.high_slopes + table, w.off = w.on + layer, w.field_slopes = w.off + layer;
    w.ratios = w.field_slopes + layer, w.lanes = w.ratios + padded(job->n_patterns);
    w.inverse = w.lanes + PADDING * job->n_patterns;
    w.direction = w.inverse + job->stride * job->stride, w.trial = w.direction + job->stride;
    w.trial_gradient = w.trial + job->stride, w.change = w.trial_gradient + job->stride;
    w.image = w.change + job->stride;
    return w;
}

OLM_INLINE double dot(const double *a, const double *b, size_t count) {
    vd sum = {0};
    EACH(i, count) sum += vd_load(a + i) * vd_load(b + i);
    return vd_sum(sum);
}

/* The dot products of `vector` with each row. Several at once hide the latency of their sums. */
static void multiply(const double *matrix, size_t n_rows, const double *vector, size_t count, double *products) {
    size_t row = 0;
    for (; row + ROWS <= n_rows; row += ROWS, matrix += ROWS * count) {
        vd sums[ROWS] = {{0}};
        EACH(i, count)
            EACH_OF_ROWS(r) sums[r] += vd_load(matrix + r * count + i) * vd_load(vector + i);
        EACH_OF_ROWS(r) products[row + r] = vd_sum(sums[r]);
    }
    for (; row < n_rows; row++, matrix += count) products[row] = dot(matrix, vector, count);
}

/* In three short loops, since the processor cannot overlap the turns of a long one. */
static void set_conditionals(const ascend_job *job, const workspace *w, const double *point) {
    const size_t n = job->n_states, m = job->n_visible;
    double *const on = w->on, *const off = w->off;
    /* Keeps a product of m probabilities normal, and moves none by more than e^-37. */
    const vd limit = vd_splat(600.0 / (double)m);
    for (size_t j = 0; j < m; j++)
        for (size_t tile = 0; tile < n; tile += STATE_TILE) {
            vd fields[TILE] = {{0}};
            for (size_t i = 0; i < job->n_rows; i++)
                EACH_OF_TILE(t) fields[t] += point[i * m + j] * vd_load(job->design + i * n + tile + t * VD_LANES);
            EACH_OF_TILE(t) vd_store(on + j * n + tile + t * VD_LANES, vd_min(vd_max(fields[t], -limit), limit));
        }
    EACH(at, m * n) vd_store(on + at, vd_exp(vd_load(on + at)));
    EACH(at, m * n) {
        const vd odds = vd_load(on + at), share = 1.0 / (1.0 + odds);
        vd_store(on + at, odds * share), vd_store(off + at, share);
    }
}

/* Extends a table's first row by the units from `first` to `last`, each of which doubles it. */
static void grow_table(const workspace *w, double *table, size_t n, size_t first, size_t last) {
    for (size_t j = first, size = n; j < last; j++, size *= 2)
        EACH(s, n) {
            const vd on = vd_load(w->on + j * n + s), off = vd_load(w->off + j * n + s);
            for (size_t at = s; at < size; at += n) {
                vd entry = vd_load(table + at);
                vd_store(table + size + at, entry * on), vd_store(table + at, entry * off);
            }
        }
}

/* The reverse of grow_table: halves the posterior mass, unit by unit, and notes where x_j = 1. */
static void fold_table(const workspace *w, const double *table, double *mass, size_t n, size_t first, size_t last) {
    size_t size = n << (last - first);
    EACH(at, size) vd_store(mass + at, vd_load(mass + at) * vd_load(table + at));
    for (size_t j = last; j-- > first;) {
        size /= 2;
        EACH(s, n) {
            vd with = {0}, without = {0};
            for (size_t at = s; at < size; at += n) {
                vd upper = vd_load(mass + size + at), lower = vd_load(mass + at);
                with += upper, without += lower;
                vd_store(mass + at, upper + lower);
            }
            const size_t unit = j * n + s;
            vd_store(w->field_slopes + unit, with * vd_load(w->off + unit) - without * vd_load(w->on + unit));
        }
    }
}

/* Adds a tile of states to each p(x). The row that a group shares stays in registers. */
static void sum_states(const ascend_job *job, const workspace *w, size_t tile) {
    const size_t n = job->n_states;
    const grouping by = job->by_high;
    const double *const low = w->low + tile;
    double *restrict const lanes = w->lanes, *restrict const ratios = w->ratios;
    for (size_t group = 0; group < by.count; group++) {
        vd high[TILE];
        EACH_OF_TILE(t) high[t] = vd_load(w->high + group * n + tile + t * VD_LANES);
        for (size_t k = by.starts[group], end = by.starts[group + 1]; k < end; k++) {
            const double *row = low + by.partners[k];
            vd sums[2] = {{0}};
            EACH_OF_TILE(t) sums[t % 2] += high[t] * vd_load(row + t * VD_LANES);
            vd_store(lanes + k * VD_LANES, sums[0] + sums[1]);
        }
    }
    /* Apart from the loop above, this one is vectorised across patterns. */
    for (size_t k = 0, end = job->n_patterns; k < end; k++) {
        double sum = lanes[k * VD_LANES];
        for (size_t lane = 1; lane < VD_LANES; lane++) sum += lanes[k * VD_LANES + lane];
        ratios[k] += sum;
    }
}

/* Sets dL/d of each row of one table, from the `other` table's rows that patterns pair with it. */
static void sum_patterns(grouping by, const double *ratios, const double *other, size_t n, double *slopes) {
    for (size_t tile = 0; tile < n; tile += STATE_TILE)
        for (size_t group = 0; group < by.count; group++) {
            vd sums[TILE] = {{0}};
            for (size_t k = by.starts[group], end = by.starts[group + 1]; k < end; k++) {
                const double ratio = ratios[by.patterns[k]], *row = other + tile + by.partners[k];
                EACH_OF_TILE(t) sums[t] += ratio * vd_load(row + t * VD_LANES);
            }
            EACH_OF_TILE(t) vd_store(slopes + group * n + tile + t * VD_LANES, sums[t]);
        }
}

/* Returns the log-likelihood at `point`. */
static double evaluate(const ascend_job *job, const workspace *w, const double *point) {
    const size_t n = job->n_states, m = job->n_visible, bits = low_bits(job);
    const size_t n_ratios = padded(job->n_patterns);
    set_conditionals(job, w, point);
    EACH(s, n) vd_store(w->low + s, vd_splat(1)), vd_store(w->high + s, vd_load(job->prior + s));
    grow_table(w, w->low, n, 0, bits), grow_table(w, w->high, n, bits, m);

    /* The floor serves the padding, whose frequency is zero. */
    EACH(k, n_ratios) vd_store(w->ratios + k, vd_splat(1e-300));
    for (size_t tile = 0; tile < n; tile += STATE_TILE) sum_states(job, w, tile);
    vd value = {0};
    EACH(k, n_ratios) {
        const vd frequency = vd_load(job->frequencies + k), probability = vd_load(w->ratios + k);
        value += frequency * vd_log(probability);
        vd_store(w->ratios + k, frequency / probability);
    }
    return vd_sum(value);
}

/* Sets the gradient at the point last evaluated. */
static void differentiate(const ascend_job *job, const workspace *w, double *gradient) {
    const size_t n = job->n_states, m = job->n_visible, bits = low_bits(job);
    sum_patterns(job->by_low, w->ratios, w->high, n, w->low_slopes);
    sum_patterns(job->by_high, w->ratios, w->low, n, w->high_slopes);
    fold_table(w, w->low, w->low_slopes, n, 0, bits);
    fold_table(w, w->high, w->high_slopes, n, bits, m);
    for (size_t i = 0; i < job->n_rows; i++) multiply(w->field_slopes, m, job->design + i * n, n, gradient + i * m);
}

/* Brackets a step along `direction` that meets Wolfe's weak conditions, and leaves it in `trial`.
 * Returns its length, or 0 if no step gains. */
static double search_line(const ascend_job *job, const workspace *w, const double *point, const double *gradient,
                          double *value) {
    const size_t d = job->stride;
    const double slope = dot(gradient, w->direction, d);
    if (!(slope > 0)) return 0;
    double largest = 0;
    for (size_t i = 0; i < d; i++)
        if (fabs(w->direction[i]) > largest) largest = fabs(w->direction[i]);
    const double longest = MAX_MOVE / largest;

    double step = fmin(1, longest), too_short = 0, too_long = INFINITY;
    for (int trial = 1; trial <= MAX_TRIALS; trial++) {
        EACH(i, d) vd_store(w->trial + i, vd_load(point + i) + step * vd_load(w->direction + i));
        const double reached = evaluate(job, w, w->trial);
        const int gains = reached >= *value + 1e-4 * step * slope;
        if (gains) differentiate(job, w, w->trial_gradient);
        if (!gains) {
            too_long = step;
        } else if (step < longest && trial < MAX_TRIALS && dot(w->trial_gradient, w->direction, d) > 0.9 * slope) {
            too_short = step;
        } else {
            *value = reached;
            return step;
        }
        step = isinf(too_long) ? fmin(3 * step, longest) : (too_short + too_long) / 2;
    }
    return 0;
}

/* The BFGS update for the move just taken, and from it the next direction. */
static void turn(const ascend_job *job, const workspace *w, const double *gradient, double step) {
    const size_t d = job->stride, n_parameters = job->n_rows * job->n_visible;
    double *const old = w->direction, *const ahead = w->trial;
    /* With H the estimate, old = H g. So H g' alone gives H (g - g'), and one product serves. */
    multiply(w->inverse, n_parameters, w->trial_gradient, d, ahead);
    for (size_t i = n_parameters; i < d; i++) ahead[i] = 0;
    for (size_t i = 0; i < d; i++) w->change[i] = gradient[i] - w->trial_gradient[i], w->image[i] = old[i] - ahead[i];

    const double curvature = dot(old, w->change, d);
    if (curvature > 1e-8 * dot(old, gradient, d)) {
        /* H gains old u' + u old', and u replaces the image H (g - g'). */
        const double along = (step + dot(w->change, w->image, d) / curvature) / 2;
        EACH(i, d) vd_store(w->image + i, (along * vd_load(old + i) - vd_load(w->image + i)) * (1 / curvature));
        const double *u = w->image;
        const double u_g = dot(u, w->trial_gradient, d), old_g = dot(old, w->trial_gradient, d);
        /* The padding, which this leaves as it is, makes d a multiple of ROWS. */
        for (size_t i = 0; i < n_parameters; i += ROWS) {
            double *rows = w->inverse + i * d;
            vd old_i[ROWS], u_i[ROWS];
            EACH_OF_ROWS(r) old_i[r] = vd_splat(old[i + r]), u_i[r] = vd_splat(u[i + r]);
            EACH(k, d) {
                const vd u_k = vd_load(u + k), old_k = vd_load(old + k);
                EACH_OF_ROWS(r) vd_store(rows + r * d + k, vd_load(rows + r * d + k) + old_i[r] * u_k + u_i[r] * old_k);
            }
        }
        for (size_t i = 0; i < n_parameters; i++) ahead[i] += old[i] * u_g + u[i] * old_g;
    }
    memcpy(w->direction, ahead, d * sizeof(double));
}

static int64_t ascend(const ascend_job *job, const workspace *w, double *point, double *gradient, double *value) {
    const size_t d = job->stride;
    /* A unit's curvature is at most 1/4, and far less once it is nearly decided. */
    const double first_inverse = 30;
    *value = evaluate(job, w, point);
    differentiate(job, w, gradient);
    memset(w->inverse, 0, d * d * sizeof(double));
    for (size_t i = 0; i < d; i++) w->inverse[i * d + i] = first_inverse, w->direction[i] = first_inverse * gradient[i];

    double history[WINDOW];
    size_t done = 0;
    for (; done < job->max_iterations; done++) {
        if (done >= WINDOW && *value - history[done % WINDOW] < job->tolerance) break;
        history[done % WINDOW] = *value;
        const double step = search_line(job, w, point, gradient, value);
        if (step == 0) break;
        memcpy(point, w->trial, d * sizeof(double));
        turn(job, w, gradient, step);
        memcpy(gradient, w->trial_gradient, d * sizeof(double));
    }
    return (int64_t)done;
}

void OLM_KERNEL(olm_ascend)(ascend_job *job) {
    const workspace w = divide_scratch(job);
    for (size_t start = 0; start < job->n_starts; start++) {
        const size_t at = start * job->stride;
        job->iterations[start] = ascend(job, &w, job->points + at, job->gradients + at, job->values + start);
    }
}
