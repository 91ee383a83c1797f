/* The integrals of Eqs. 17 and 18: the table and the cost of moving fields into cells.
 *
 * Fields (y1, y2) go to the cell (a, b) with the least d_a(y1) + d_b(y2) - g_ab, where d_a is the
 * squared distance to class a. At fixed y1 each class owns an interval of y2, so the inner integral
 * is a difference of distribution functions. The outer one is cut wherever it is not smooth.
 */
#ifndef OLM_TRANSPORT_H
#define OLM_TRANSPORT_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define MAX_CLASSES 6
#define MAX_TEACHER_CLASSES 17
#define TERMS 10
#define MAX_PANELS 320
#define MAX_CUTS 1100
#define REACH 8.5
/* Stands for an infinite end of a class, and for minus the bonus of a closed cell. */
#define FAR 1e30
/* Merged thresholds keep this gap, which breaks ties between cells. */
#define LEAST_GAP 1e-11
/* The numbers of classes are passed down through inlined calls, so that common ones are constants. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 6")
#define COUNT(array) ((int)(sizeof(array) / sizeof(*(array))))

/* For each teacher class k, phi(y) P_k(y) / sqrt(Z_k) and its integral, as piecewise polynomials. */
typedef struct {
    int classes, panels;
    double kappa[MAX_TEACHER_CLASSES], scale[MAX_TEACHER_CLASSES];
    /* Chebyshev's nodes, and the matrix from values at them to powers. */
    double node[TERMS], to_powers[TERMS][TERMS];
    double log_variance, overlap, sigma;
    double edge[MAX_PANELS + 1], whole[MAX_TEACHER_CLASSES];
    double density[MAX_PANELS][MAX_TEACHER_CLASSES][TERMS];
    double integral[MAX_PANELS][MAX_TEACHER_CLASSES][TERMS + 1];
} field_law;

typedef struct {
    double end[MAX_CLASSES + 1], bonus[MAX_CLASSES][MAX_CLASSES];
} student;

/* At one y1, class b owns y2 up to top[b] and is paired with partner[b]. */
typedef struct {
    int partner[MAX_CLASSES];
    double distance[MAX_CLASSES], top[MAX_CLASSES];
} section;

typedef struct {
    int nodes, fine;
    const double *node, *weight;
} quadrature;

static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }

/* Insert y into sorted cuts, whose first and last are -REACH and REACH. */
static int add_cut(double *cuts, int count, double y) {
    if (!(fabs(y) < REACH)) return count;
    int at = count - 1;
    while (cuts[at - 1] > y) at--;
    if (cuts[at - 1] == y) return count;
    memmove(cuts + at + 1, cuts + at, (size_t)(count - at) * sizeof *cuts);
    cuts[at] = y;
    return count + 1;
}

/* Cut evenly, and at these multiples of sigma around each step of the teacher. */
static int teacher_cuts(const field_law *law, double *cuts, int even, const double *steps, int n) {
    int count = even + 1;
    for (int i = 0; i <= even; i++) cuts[i] = REACH * (2.0 * i / even - 1);
    for (int k = 0; law->sigma < 0.5 && k < law->classes - 1; k++)
        for (int i = 0; i < n; i++)
            for (int sign = -1; sign <= 1; sign += 2)
                count = add_cut(cuts, count, law->overlap * law->kappa[k] + sign * steps[i] * law->sigma);
    return count;
}

static void tabulate(field_law *law, double log_variance) {
    static const double steps[] = {0, 1, 2, 3, 4, 6, 8, 10};
    law->log_variance = log_variance;
    law->sigma = exp(log_variance / 2);
    law->overlap = sqrt(greater(0, -expm1(log_variance)));
    law->panels = teacher_cuts(law, law->edge, 34, steps, COUNT(steps)) - 1;
    double *below = law->whole, value[MAX_TEACHER_CLASSES][TERMS];
    memset(below, 0, sizeof law->whole);
    for (int p = 0; p < law->panels; p++) {
        double half = (law->edge[p + 1] - law->edge[p]) / 2;
        for (int i = 0; i < TERMS; i++) {
            double y = law->edge[p] + half * (1 + law->node[i]), above = 1;
            double phi = 0.3989422804014327 * exp(-y * y / 2);
            for (int k = 0; k < law->classes; k++) {
                double z = (law->kappa[k] - law->overlap * y) / law->sigma;
                double next = k == law->classes - 1 ? 0 : erfc(z * 0.7071067811865476) / 2;
                value[k][i] = phi * (above - next) * law->scale[k];
                above = next;
            }
        }
        for (int k = 0; k < law->classes; k++) {
            double *integral = law->integral[p][k], at_start = 0, at_end = 0;
            for (int n = 0; n < TERMS; n++) {
                double sum = 0;
                for (int i = 0; i < TERMS; i++) sum += law->to_powers[n][i] * value[k][i];
                law->density[p][k][n] = sum;
                integral[n + 1] = half * sum / (n + 1);
                at_end += integral[n + 1];
                at_start += n % 2 ? integral[n + 1] : -integral[n + 1];
            }
            integral[0] = below[k] - at_start;
            below[k] = integral[0] + at_end;
        }
    }
}

/* Return the panel of y, searching from the one given, and write y's place in it, in [-1, 1]. */
static inline int locate(const field_law *law, int p, double y, double *place) {
    while (p > 0 && y < law->edge[p]) p--;
    while (p < law->panels - 1 && y > law->edge[p + 1]) p++;
    *place = 2 * (y - law->edge[p]) / (law->edge[p + 1] - law->edge[p]) - 1;
    return p;
}

INLINE double polynomial(const double *c, double x) {
    double xx = x * x, even = c[TERMS - 2], odd = c[TERMS - 1];
    UNROLLED for (int n = TERMS - 4; n >= 0; n -= 2) even = even * xx + c[n], odd = odd * xx + c[n + 1];
    return even + x * odd;
}

static inline double distance(const student *s, int a, double y) {
    double outside = greater(0, greater(s->end[a] - y, y - s->end[a + 1]));
    return outside * outside;
}

/* The y at which d_a(y) - d_b(y) = v, for a < b, and which of its five formulas gave it. */
INLINE double crossing(const student *s, int a, int b, double v, int *formula) {
    double a0 = s->end[a], a1 = s->end[a + 1], b0 = s->end[b], b1 = s->end[b + 1];
    if (v < -(b0 - a0) * (b0 - a0)) return *formula = 0, (a0 + b0 + v / (b0 - a0)) / 2;
    if (v <= -(b0 - a1) * (b0 - a1)) return *formula = 1, b0 - sqrt(-v);
    if (v < (b0 - a1) * (b0 - a1)) return *formula = 2, (a1 + b0 + v / (b0 - a1)) / 2;
    if (v <= (b1 - a1) * (b1 - a1)) return *formula = 3, a1 + sqrt(v);
    return *formula = 4, (a1 + b1 + v / (b1 - a1)) / 2;
}

/* Fill the section at y. Return a hash of its shape: where that is constant, it is smooth. */
INLINE uint64_t cut_section(const student *s, int n, double y, section *out) {
    int formula;
    double least[MAX_CLASSES];
    UNROLLED for (int a = 0; a < n; a++) out->distance[a] = distance(s, a, y);
    UNROLLED for (int b = 0; b < n; b++) {
        least[b] = FAR / 2, out->partner[b] = -1;
        UNROLLED for (int a = 0; a < n; a++) {
            double cost = out->distance[a] - s->bonus[a][b];
            if (cost < least[b]) least[b] = cost, out->partner[b] = a;
        }
    }
    uint64_t shape = 0;
    double bottom = -REACH;
    UNROLLED for (int b = 0; b < n; b++) {
        double top = out->partner[b] < 0 ? -REACH : REACH;
        int used = 0;
        UNROLLED for (int c = b + 1; c < n; c++) {
            if (!(top > bottom) || out->partner[c] < 0) continue;
            double x = crossing(s, b, c, least[c] - least[b], &formula);
            if (x < top) top = x, used = formula + 1;
        }
        if (top > bottom) {
            /* Beside a narrow class the border sweeps all of y2 at once, so its height counts. */
            int band = used == 1 || used == 5 ? (int)((top + REACH) / 3) : 0;
            shape = shape * 1000003 + (uint64_t)(((b * 8 + out->partner[b]) * 8 + used) * 8 + band + 1);
            bottom = top;
        }
        out->top[b] = bottom;
    }
    return shape;
}

static uint64_t shape_at(const student *s, int n, double y) {
    section unused;
    return n == 2   ? cut_section(s, 2, y, &unused)
           : n == 3 ? cut_section(s, 3, y, &unused)
                    : cut_section(s, n, y, &unused);
}

/* Add the y1 at which two cells that lead their columns tie: there the section can jump. */
static int tie_cuts(const student *s, int n, double *cuts, int count) {
    int formula;
    for (int u = 0; u < n * n; u++)
        for (int v = (u / n + 1) * n; v < n * n; v++) {
            int a = u / n, c = u % n, b = v / n, d = v % n, leads = 1;
            if (s->bonus[a][c] <= -FAR || s->bonus[b][d] <= -FAR) continue;
            double y = crossing(s, a, b, s->bonus[a][c] - s->bonus[b][d], &formula);
            double cost = distance(s, a, y) - s->bonus[a][c] - 1e-12;
            for (int e = 0; e < n && leads; e++)
                leads = distance(s, e, y) - greater(s->bonus[e][c], s->bonus[e][d]) >= cost;
            if (leads) count = add_cut(cuts, count, y);
        }
    return count;
}

/* Add one smooth panel to the table, and to the first student's cost. */
INLINE void sum_panel(const field_law *law, int m, const student *s, int n, const quadrature *rule, double from,
                      double to, int *hint, double *restrict table, double *restrict cost) {
    for (int i = 0; i < rule->nodes; i++) {
        double y = from + (to - from) * rule->node[i], weight[MAX_TEACHER_CLASSES], x;
        int p = hint[n] = locate(law, hint[n], y, &x);
        double all = 0, below = 0, bottom = -REACH;
        for (int k = 0; k < m; k++) {
            weight[k] = (to - from) * rule->weight[i] * polynomial(law->density[p][k], x);
            /* The tabulated total, not the exact one: its error must cancel where D is tiny. */
            all += weight[k] * law->whole[k];
        }
        section cut;
        cut_section(s, n, y, &cut);
        UNROLLED for (int b = 0; b < n; b++) {
            if (cut.top[b] <= bottom) continue;
            double mass = all;
            if ((bottom = cut.top[b]) < REACH) {
                p = hint[b] = locate(law, hint[b], bottom, &x);
                mass = 0;
                for (int k = 0; k < m; k++) {
                    const double *c = law->integral[p][k];
                    mass += weight[k] * (c[0] + x * polynomial(c + 1, x));
                }
            }
            table[cut.partner[b] * n + b] += mass - below;
            *cost += (mass - below) * cut.distance[cut.partner[b]];
            below = mass;
        }
    }
}

static void add_panel(const field_law *law, const student *s, int n, const quadrature *rule, double from, double to,
                      int *hint, double *table, double *cost) {
    int m = law->classes;
    if (n == 2) sum_panel(law, m, s, 2, rule, from, to, hint, table, cost);
    else if (n == 3 && m == 1) sum_panel(law, 1, s, 3, rule, from, to, hint, table, cost);
    else if (n == 3) sum_panel(law, m, s, 3, rule, from, to, hint, table, cost);
    else sum_panel(law, m, s, n, rule, from, to, hint, table, cost);
}

/* `point` holds ln(1 - R^2), the n - 1 thresholds and the n x n bonuses, which are symmetric.
 * `out` receives I in nats, the cost D and the table. */
static void transport(field_law *law, int n, const quadrature *rule, const double *point, double *out) {
    static const double fine[] = {0, 1, 2, 3, 4.5, 6.5, 9}, rough[] = {0, 2, 4.5, 9};
    if (point[0] != law->log_variance) tabulate(law, point[0]);
    student s = {0};
    s.end[0] = -FAR, s.end[n] = FAR;
    for (int a = 1; a < n; a++) s.end[a] = greater(point[a], s.end[a - 1] + LEAST_GAP);
    for (int u = 0; u < n * n; u++) s.bonus[u / n][u % n] = greater(point[n + u], -FAR);

    double cuts[MAX_CUTS], cost = 0, *table = out + 2;
    int count =
        rule->fine ? teacher_cuts(law, cuts, 26, fine, COUNT(fine)) : teacher_cuts(law, cuts, 12, rough, COUNT(rough));
    for (int a = 1; a < n; a++) count = add_cut(cuts, count, s.end[a]);
    count = tie_cuts(&s, n, cuts, count);

    int hint[MAX_CLASSES + 1] = {0}, halvings = rule->fine ? 24 : 18;
    memset(table, 0, (size_t)(n * n) * sizeof *table);
    for (int i = 0; i + 1 < count; i++) {
        double from = cuts[i], to = cuts[i + 1], margin = 1e-7 * (to - from);
        if (rule->fine ? to - from < 1e-14 : to - from < 1e-10 || to < -7 || from > 7) continue;
        /* The remaining kinks, such as where three cells meet, are found by bisection. */
        uint64_t last = shape_at(&s, n, to - margin);
        for (int kinks = 0; kinks < 8; kinks++) {
            double low = from + margin, high = to - margin;
            uint64_t shape = shape_at(&s, n, low);
            if (shape == last || low >= high) break;
            for (int step = 0; step < halvings; step++) {
                double middle = (low + high) / 2;
                *(shape_at(&s, n, middle) == shape ? &low : &high) = middle;
            }
            add_panel(law, &s, n, rule, from, high, hint, table, &cost);
            from = high;
        }
        add_panel(law, &s, n, rule, from, to, hint, table, &cost);
    }

    double total = 0, row[MAX_CLASSES] = {0}, information = 0;
    for (int a = 0; a < n; a++)
        for (int b = 0; b <= a; b++)
            table[a * n + b] = table[b * n + a] = greater(0, (table[a * n + b] + table[b * n + a]) / 2);
    for (int u = 0; u < n * n; u++) total += table[u];
    for (int u = 0; u < n * n; u++) row[u / n] += table[u] /= total;
    for (int u = 0; u < n * n; u++)
        if (table[u] > 1e-100) information += table[u] * log(table[u] / (row[u / n] * row[u % n]));
    out[0] = information;
    /* By symmetry the second student pays as much as the first. */
    out[1] = 2 * cost / total;
}

#endif
