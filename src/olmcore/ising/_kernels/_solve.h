/* Counts the states of a +-J machine by their number of down spins, and by their cut: the negative
 * links whose ends differ. Those two numbers fix the energy.
 *
 * Spins with one sign towards all that remain are peeled off, and form the tail. Of the core that is
 * left, a few hubs touch every negative link, and the others are its bulk. For each state of the hubs
 * the bulk is added a spin at a time. The tail is then added once, to the sum. */
#include <math.h>

#include "_design.h"
#include "vector.h"

#define MERGE_WORK 14.0

typedef struct {
    int n_hubs, n_bulk, n_tail, core_links, n_negative;
    uint32_t hub_links[DESIGN_MAX_HUBS], bulk_links[DESIGN_MAX_SPINS]; /* negative, a bit a hub */
    int8_t tail[DESIGN_MAX_SPINS];                                     /* from the last spin inwards */
} plan;

typedef struct {
    const double *counts;
    int low, length; /* of the cuts */
} row;

static void count_degrees(const int8_t *couplings, int n, int16_t *degree) {
    for (int i = 0; i < n; i++) {
        int16_t total = 0;
        for (int j = 0; j < n; j++) total += couplings[i * n + j] < 0;
        degree[i] = total;
    }
}

static void take_out(const int8_t *couplings, int n, int spin, int16_t *degree, int8_t *gone) {
    gone[spin] = 1;
    if (degree[spin])
        for (int j = 0; j < n; j++) degree[j] -= couplings[spin * n + j] < 0;
}

/* Returns the work that the core will take, which is infinite if it has too many hubs. */
static double plan_matrix(const int8_t *couplings, int n, plan *p) {
    int16_t degree[DESIGN_MAX_SPINS], hubs[DESIGN_MAX_HUBS];
    int8_t gone[DESIGN_MAX_SPINS];
    memset(gone, 0, (size_t)n);
    count_degrees(couplings, n, degree);
    p->n_hubs = p->n_bulk = p->n_tail = p->n_negative = 0;
    for (int i = 0; i < n; i++) p->n_negative += degree[i];
    p->core_links = p->n_negative /= 2;

    for (int before = -1; before < p->n_tail;) {
        before = p->n_tail;
        for (int i = 0; i < n && p->n_tail < n - 1; i++) {
            if (gone[i] || (degree[i] && degree[i] < n - 1 - p->n_tail)) continue;
            p->tail[p->n_tail++] = degree[i] ? -1 : 1;
            p->core_links -= degree[i];
            take_out(couplings, n, i, degree, gone);
        }
    }
    for (int left = p->core_links; left || !p->n_hubs;) {
        if (p->n_hubs == DESIGN_MAX_HUBS) return INFINITY;
        int hub = 0;
        for (int i = 1; i < n; i++)
            if (!gone[i] && (gone[hub] || degree[i] > degree[hub])) hub = i;
        hubs[p->n_hubs++] = (int16_t)hub;
        left -= degree[hub];
        take_out(couplings, n, hub, degree, gone);
        gone[hub] = 2;
    }
    for (int i = 0; i < n; i++) {
        if (gone[i] == 1) continue;
        uint32_t links = 0;
        int own = -1;
        for (int k = 0; k < p->n_hubs; k++) {
            links |= (uint32_t)(couplings[hubs[k] * n + i] < 0) << k;
            if (hubs[k] == i) own = k;
        }
        if (own < 0) p->bulk_links[p->n_bulk++] = links;
        else p->hub_links[own] = links;
    }
    const double merges = (p->n_bulk + 1) * (p->n_bulk + 2) / 2;
    return ldexp(merges * (MERGE_WORK + p->core_links / 16.0), p->n_hubs - 1);
}

/* Spin k has the sign signs[k] towards every earlier spin. */
static void plan_nested(const int8_t *signs, int n, plan *p) {
    p->n_hubs = 1, p->n_tail = n - 1;
    p->n_bulk = p->core_links = p->n_negative = p->hub_links[0] = 0;
    for (int k = 1; k < n; k++) {
        p->tail[n - 1 - k] = signs[k];
        p->n_negative += signs[k] < 0 ? k : 0;
    }
}

OLM_INLINE void copy_cells(double *to, const double *from, int count) {
    for (int k = 0; k < count; k += VD_LANES) vd_store(to + k, vd_load(from + k));
}

OLM_INLINE row shifted(row r, int cut) { return (row){r.counts, r.low + cut, r.length}; }

/* Writes x + y at *to, and moves that on. Each stretch overwrites what the last one spilled. */
OLM_INLINE row merge(double **to, row x, row y) {
    if (y.low < x.low) {
        const row first = y;
        y = x, x = first;
    }
    double *out = *to;
    const int gap = y.low - x.low, end = gap + y.length;
    const int shared = x.length < end ? x.length : end, length = x.length + end - shared;
    copy_cells(out, x.counts, gap < x.length ? gap : x.length);
    for (int k = x.length; k < gap; k += VD_LANES) vd_store(out + k, (vd){0});
    for (int k = gap; k < shared; k += VD_LANES) vd_store(out + k, vd_load(x.counts + k) + vd_load(y.counts + k - gap));
    const int rest = shared > gap ? shared : gap;
    copy_cells(out + rest, x.length < end ? y.counts + rest - gap : x.counts + rest, length - rest);
    *to += length;
    return (row){out, x.low, length};
}

OLM_INLINE row copied(double **to, row x) {
    copy_cells(*to, x.counts, x.length);
    x.counts = *to;
    *to += x.length;
    return x;
}

/* Fills `rows` for up to half of the core's spins down; flipping every spin gives the others. */
static void count_core(design_job *job, const plan *p, row *rows) {
    static const double one[DESIGN_PAD] = {1};
    const int size = p->n_hubs + p->n_bulk, most = size * size / 4;
    const int width = (p->core_links < most ? p->core_links : most) + 1;
    double *sums = job->tables + 2 * job->capacity;
    memset(sums, 0, sizeof(double) * (size_t)(size / 2 + 1) * (size_t)width);
    for (uint32_t down = 0; down < 1u << (p->n_hubs - 1); down++) {
        rows[0] = (row){one, 0, 1};
        for (int k = 0; k < p->n_hubs; k++)
            if (down >> k & 1) rows[0].low += __builtin_popcount(p->hub_links[k] & ~down);
        for (int k = 0; k < p->n_bulk; k++) {
            const int if_up = __builtin_popcount(p->bulk_links[k] & down);
            const int if_down = __builtin_popcount(p->bulk_links[k] & ~down);
            double *to = job->tables + (k & 1) * job->capacity;
            rows[k + 1] = copied(&to, shifted(rows[k], if_down));
            for (int d = k; d > 0; d--) rows[d] = merge(&to, shifted(rows[d], if_up), shifted(rows[d - 1], if_down));
            rows[0] = copied(&to, shifted(rows[0], if_up));
        }
        for (int d = 0; d <= p->n_bulk; d++) {
            const int all = d + __builtin_popcount(down);
            double *sum = sums + (2 * all < size ? all : size - all) * width + rows[d].low;
            const double copies = 2 * all == size ? 2 : 1;
            for (int k = 0; k < rows[d].length; k++) sum[k] += copies * rows[d].counts[k];
        }
    }
    for (int d = 0; d <= size / 2; d++) {
        row r = {sums + d * width, 0, width};
        while (r.counts[0] == 0) r.counts++, r.low++, r.length--;
        while (r.counts[r.length - 1] == 0) r.length--;
        rows[d] = r;
    }
}

/* Fills job->counts. Only positive numbers are added, so every level keeps its relative precision. */
static void count_states(design_job *job, const plan *p) {
    const int n = job->n;
    row rows[DESIGN_MAX_SPINS + 1];
    count_core(job, p, rows);
    for (int size = n - p->n_tail; size < n; size++) {
        const int negative = p->tail[n - 1 - size] < 0;
        double *start = job->tables + (size & 1) * job->capacity, *to = start;
        if (size & 1) rows[size / 2 + 1] = rows[size / 2];
        for (int d = (size + 1) / 2; d > 0; d--)
            rows[d] = merge(&to, shifted(rows[d], negative * d), shifted(rows[d - 1], negative * (size - d + 1)));
        rows[0] = copied(&to, rows[0]);
        job->work += MERGE_WORK * (size / 2 + 1) + (double)(to - start) / 3;
    }
    memset(job->counts, 0, sizeof(double) * (size_t)(n * (n - 1) / 2 + 1));
    for (int d = 0; d <= n / 2; d++) {
        double *level = job->counts + d * (n - d) + p->n_negative - 2 * rows[d].low;
        const double copies = 2 * d == n ? 1 : 2;
        for (int k = 0; k < rows[d].length; k++) level[-2 * k] += copies * rows[d].counts[k];
    }
}
