/* Minus the mutual information of two students' soft classes, and its gradient, in two passes.
 *
 * A lane is a row. The views are stored as floats to halve the traffic, but all arithmetic is in
 * doubles, since a line search needs a smooth loss.
 */
#include "narrow.h"

#include <math.h>

#include "_objective.h"
#include "vector.h"

#define PARTS (IMAX_TILE / VD_LANES)
#define EACH_PART(part) _Pragma("GCC unroll 8") for (int part = 0; part < PARTS; part++)
#define TABLE_FLOOR 1e-12
#define CHANCE_FLOOR 1e-9

typedef struct {
    size_t width, offset; /* the offset is into the point */
    const double *weights;
    double norm, thresholds[IMAX_MAX_CLASSES];
} student;

OLM_INLINE vd widen(const float *from) {
#if defined(OLM_X86) && OLM_BYTES == 32
    /* GCC 12 would convert the two halves apart. */
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    typedef float half __attribute__((vector_size(OLM_BYTES / 2), aligned(1)));
    return __builtin_convertvector(*(const half *)from, vd);
#endif
}

OLM_INLINE void add_to(double *sums, size_t index, vd term) {
    vd_store(sums + index * VD_LANES, vd_load(sums + index * VD_LANES) + term);
}

OLM_INLINE double total(const double *sums, size_t index) { return vd_sum(vd_load(sums + index * VD_LANES)); }

/* 1 / n_rows in the lanes that hold a row, and 0 in the padding. */
OLM_INLINE vd row_weights(size_t row, size_t n_rows) {
    vd weights = vd_splat(1.0 / n_rows);
    if (row + VD_LANES > n_rows)
        for (size_t lane = 0; lane < VD_LANES; lane++)
            if (row + lane >= n_rows) weights[lane] = 0;
    return weights;
}

static void unpack(const imax_job *job, int view, student *s) {
    s->width = job->width[view];
    s->offset = view ? job->width[0] + job->n_classes - 1 : 0;
    s->weights = job->point + s->offset;
    double square = 0;
    for (size_t j = 0; j < s->width; j++) square += s->weights[j] * s->weights[j];
    s->norm = square > 0 ? sqrt(square) : 1;
    const double *cuts = s->weights + s->width;
    s->thresholds[0] = cuts[0];
    for (size_t k = 1; k + 1 < job->n_classes; k++) s->thresholds[k] = s->thresholds[k - 1] + exp(cuts[k]);
}

OLM_INLINE void project(const student *s, const float *tile, vd *fields) {
    vd sum[PARTS] = {{0}};
    for (size_t j = 0; j < s->width; j++, tile += IMAX_TILE) {
        EACH_PART(part) sum[part] += s->weights[j] * widen(tile + part * VD_LANES);
    }
    EACH_PART(part) fields[part] = sum[part] * (1 / s->norm);
}

OLM_INLINE void project_back(const student *s, const float *tile, const vd *pull, double *sums) {
    sums += s->offset * VD_LANES;
    for (size_t j = 0, width = s->width; j < width; j++, tile += IMAX_TILE) {
        vd sum = pull[0] * widen(tile);
#pragma GCC unroll 8
        for (int part = 1; part < PARTS; part++) sum += pull[part] * widen(tile + part * VD_LANES);
        add_to(sums, j, sum);
    }
}

/* Where one view's soft steps are kept for the tile at `start`, as [threshold][row]. */
OLM_INLINE double *steps_of(const imax_job *job, size_t start, int view) {
    return job->steps + (2 * start + view * IMAX_TILE) * (job->n_classes - 1);
}

/* In three short loops, since the processor cannot overlap the turns of a long one. */
static void soften(const imax_job *job, const student *s, const vd *fields, double *steps) {
    const size_t count = job->n_classes - 1;
    const double sharpness = 1 / job->temperature;
    for (size_t k = 0; k < count; k++)
        EACH_PART(part) {
            /* The cap keeps products of memberships clear of denormal numbers, which are slow. */
            vd depth = vd_min((s->thresholds[k] - fields[part]) * sharpness, vd_splat(100));
            vd_store(steps + k * IMAX_TILE + part * VD_LANES, vd_max(depth, vd_splat(-100)));
        }
    for (size_t at = 0; at < count * IMAX_TILE; at += VD_LANES) vd_store(steps + at, vd_exp(vd_load(steps + at)));
    for (size_t at = 0; at < count * IMAX_TILE; at += VD_LANES) vd_store(steps + at, 1.0 / (1.0 + vd_load(steps + at)));
}

/* A class's membership is the step at its lower threshold minus that at its upper one. */
OLM_INLINE void share_out(size_t n, const double *steps, vd (*member)[PARTS]) {
    EACH_PART(part) member[0][part] = vd_splat(1);
    for (size_t k = 0; k + 1 < n; k++)
        EACH_PART(part) {
            member[k + 1][part] = vd_load(steps + k * IMAX_TILE + part * VD_LANES);
            member[k][part] -= member[k + 1][part];
        }
}

static void fill_table(imax_job *job, const student *students) {
    const size_t n = job->n_classes;
    double *const sums = job->sums;
    vd fields[PARTS], weights[PARTS], member[2][IMAX_MAX_CLASSES][PARTS];
    memset(sums, 0, n * n * sizeof(vd));
    for (size_t start = 0; start < job->n_rows; start += IMAX_TILE) {
        for (int v = 0; v < 2; v++) {
            project(students + v, job->tiles[v] + start * job->width[v], fields);
            soften(job, students + v, fields, steps_of(job, start, v));
            share_out(n, steps_of(job, start, v), member[v]);
        }
        EACH_PART(part) weights[part] = row_weights(start + part * VD_LANES, job->n_rows);
        for (size_t a = 0; a < n; a++) {
            vd first[PARTS];
            EACH_PART(part) first[part] = member[0][a][part] * weights[part];
            for (size_t b = 0; b < n; b++) {
                vd sum = vd_load(sums + (a * n + b) * VD_LANES);
                EACH_PART(part) sum += first[part] * member[1][b][part];
                vd_store(sums + (a * n + b) * VD_LANES, sum);
            }
        }
    }
    for (size_t cell = 0; cell < n * n; cell++) job->table[cell] = total(job->sums, cell) + TABLE_FLOOR;
}

/* Set the loss, and replace the table by the loss's derivatives, up to a common constant. */
static void score_table(imax_job *job) {
    size_t n = job->n_classes;
    double *table = job->table, rows[IMAX_MAX_CLASSES] = {0}, columns[IMAX_MAX_CLASSES] = {0};
    double disagreement = 1, chance = 1 + CHANCE_FLOOR;
    for (size_t a = 0; a < n; a++)
        for (size_t b = 0; b < n; b++) rows[a] += table[a * n + b], columns[b] += table[a * n + b];
    for (size_t a = 0; a < n; a++) disagreement -= table[a * n + a], chance -= rows[a] * columns[a];
    /* The floors of a large table could push it to zero when both students have collapsed. */
    chance = fmax(chance, CHANCE_FLOOR);
    double ratio = disagreement / chance;
    job->loss = job->penalty * ratio;
    for (size_t a = 0; a < n; a++)
        for (size_t b = 0; b < n; b++) {
            double *cell = table + a * n + b, pointwise = log(*cell / (rows[a] * columns[b]));
            job->loss -= *cell * pointwise;
            *cell = job->penalty * (ratio * (columns[a] + rows[b]) - (a == b)) / chance - pointwise;
        }
}

/* Sum the derivatives by each unit weight vector and by each threshold. */
static void sum_gradient(imax_job *job, const student *students) {
    const size_t n = job->n_classes;
    vd weights[PARTS], member[IMAX_MAX_CLASSES][PARTS];
    memset(job->sums, 0, (job->width[0] + job->width[1] + 2 * (n - 1)) * sizeof(vd));
    for (size_t start = 0; start < job->n_rows; start += IMAX_TILE) {
        EACH_PART(part) weights[part] = row_weights(start + part * VD_LANES, job->n_rows) * (1 / job->temperature);
        for (int v = 0; v < 2; v++) {
            const size_t own = v ? 1 : n, other = v ? n : 1;
            const double *steps = steps_of(job, start, v);
            share_out(n, steps_of(job, start, 1 - v), member);
            vd pull[PARTS] = {{0}};
            for (size_t k = 0; k + 1 < n; k++) {
                const double *cell = job->table + k * own;
                vd slope[PARTS] = {{0}};
                for (size_t b = 0; b < n; b++, cell += other)
                    EACH_PART(part) slope[part] += (cell[own] - cell[0]) * member[b][part];
                EACH_PART(part) {
                    const vd above = vd_load(steps + k * IMAX_TILE + part * VD_LANES);
                    slope[part] *= weights[part] * above * (1.0 - above);
                    pull[part] += slope[part];
                    add_to(job->sums, students[v].offset + students[v].width + k, -slope[part]);
                }
            }
            project_back(students + v, job->tiles[v] + start * job->width[v], pull, job->sums);
        }
    }
}

/* The chain rule, through the normalisation of the weights and the gaps of the thresholds. */
static void finish_gradient(imax_job *job, const student *s) {
    double *gradient = job->gradient + s->offset, radial = 0, later = 0;
    for (size_t j = 0; j < s->width; j++) {
        gradient[j] = total(job->sums, s->offset + j) / s->norm;
        radial += gradient[j] * s->weights[j];
    }
    radial /= s->norm * s->norm;
    for (size_t j = 0; j < s->width; j++) gradient[j] -= radial * s->weights[j];
    for (size_t k = job->n_classes - 1; k--;) {
        later += total(job->sums, s->offset + s->width + k);
        gradient[s->width + k] = k ? later * exp(s->weights[s->width + k]) : later;
    }
}

void OLM_KERNEL(imax_loss)(imax_job *job) {
    student students[2];
    for (int v = 0; v < 2; v++) unpack(job, v, students + v);
    fill_table(job, students);
    score_table(job);
    sum_gradient(job, students);
    for (int v = 0; v < 2; v++) finish_gradient(job, students + v);
}
