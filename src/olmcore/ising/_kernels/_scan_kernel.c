#include "_scan.h"

#include <math.h>

#include "vector.h"

enum { HALF_BITS = SCAN_BLOCK_BITS / 2, HALF = 1 << HALF_BITS, BLOCK = HALF * HALF };

typedef int32_t vcell __attribute__((vector_size(OLM_BYTES / 2)));

/* Q once some high bits are set: what is left for the lower ones. */
typedef struct {
    double constant, linear[SCAN_MAX_BITS];
} remainder_form;

/* Q = own[x] + rows[x / HALF] + columns[x % HALF] in a block, or exp(-Q) as a product of such. */
typedef struct {
    _Alignas(64) double own[BLOCK];
    double rows[HALF], columns[HALF];
} block_terms;

/* While own and columns stay within FACTOR_REACH of 0 together, no product of the three factors
 * leaves the range of a double. A weight below exp(FACTOR_REACH - ROW_REACH) is then too small to count. */
#define FACTOR_REACH 300.0
#define ROW_REACH 400.0

OLM_INLINE void set_bit(const scan_job *job, const remainder_form *from, remainder_form *to, int bit) {
    const double *row = job->quadratic + bit * job->n_bits;
    to->constant = from->constant + from->linear[bit];
    int i = 0;
    for (; i + VD_LANES <= bit; i += VD_LANES) vd_store(to->linear + i, vd_load(from->linear + i) + vd_load(row + i));
    for (; i < bit; i++) to->linear[i] = from->linear[i] + row[i];
}

/* table[x] = start + sum_i terms[i] x_i. */
OLM_INLINE void subset_sums(double *table, double start, const double *terms, int n_bits) {
    table[0] = start;
#pragma GCC unroll 10
    for (int bit = 0; bit < n_bits; bit++) {
        int step = 1 << bit;
        if (step < VD_LANES)
            for (int x = 0; x < step; x++) table[step + x] = table[x] + terms[bit];
        else
            for (int x = 0; x < step; x += VD_LANES) vd_store(table + step + x, vd_load(table + x) + terms[bit]);
    }
}

/* The couplings among a block's own bits, which are the same in every block. */
static void tabulate_block(const scan_job *job, int n_bits, double *table) {
    memset(table, 0, BLOCK * sizeof(double));
    for (int bit = 1; bit < n_bits; bit++) {
        double *upper = table + (1 << bit);
        subset_sums(upper, 0, job->quadratic + bit * job->n_bits, bit);
        for (int x = 0; x < 1 << bit; x++) upper[x] += table[x];
    }
    /* Under a block's worth of states, the rest repeat them, and the sums allow for that. */
    for (int x = 1 << n_bits; x < BLOCK; x++) table[x] = table[x - (1 << n_bits)];
    /* Neighbours often share a level, and an increment would wait for the last one's store. */
    if (job->mode == SCAN_COUNT)
        for (int x = 0; x < BLOCK; x++) table[x] += (double)((x & (job->copies - 1)) * job->size);
}

/* Run `body` with `q` holding Q of the block's states from `x`, a vector at a time. */
#define FOR_EACH_VECTOR(...) \
    for (int row = 0; row < HALF; row++) { \
        vd shared = vd_splat(terms->rows[row]); \
        _Pragma("GCC unroll 16") for (int column = 0; column < HALF; column += VD_LANES) { \
            int x = row * HALF + column; \
            vd q = vd_load(terms->own + x) + vd_load(terms->columns + column) + shared; \
            __VA_ARGS__ \
        } \
    }

OLM_INLINE void store_cells(int32_t *cells, vd x) {
    vcell whole = __builtin_convertvector(x, vcell);
    memcpy(cells, &whole, sizeof whole);
}

static void count_cells(int64_t *restrict counts, const int32_t *restrict cells, int n_states) {
#pragma GCC unroll 8
    for (int x = 0; x < n_states; x++) counts[cells[x]]++;
}

#define ADD_TO_CELLS(table, cells, values) \
    _Pragma("GCC unroll 8") for (int x = 0; x < n_states; x++) table[cells[x]] += values[x]

/* Open addressing. The table is never more than half full, so a search always ends. */
static void count_hashed(scan_job *job, const double *values, int n_states) {
    int64_t *slots = job->counts;
    const size_t mask = job->size - 1;
    const int shift = 64 - __builtin_ctzll(job->size);
    for (int x = 0; x < n_states; x++) {
        int64_t key = (int64_t)values[x];
        uint64_t mixed = (uint64_t)key * 0x9e3779b97f4a7c15ULL;
        size_t slot = ((mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15ULL) >> shift;
        while (slots[2 * slot] != key && slots[2 * slot + 1]) slot = (slot + 1) & mask;
        if (!slots[2 * slot + 1] && --job->room < 0) return;
        slots[2 * slot] = key;
        slots[2 * slot + 1]++;
    }
}

static void count(scan_job *job, const block_terms *terms, int n_states) {
    _Alignas(64) int32_t cells[BLOCK];
    FOR_EACH_VECTOR(store_cells(cells + x, q);)
    count_cells(job->counts, cells, n_states);
}

static void hash(scan_job *job, const block_terms *terms, int n_states) {
    _Alignas(64) double values[BLOCK];
    FOR_EACH_VECTOR(vd_store(values + x, q);)
    count_hashed(job, values, n_states);
}

static void widen_range(scan_job *job, const block_terms *terms) {
    enum { WAYS_APART = 2 };
    vd low[WAYS_APART], high[WAYS_APART];
    for (int k = 0; k < WAYS_APART; k++) low[k] = vd_splat(job->sums[0]), high[k] = vd_splat(job->sums[1]);
    FOR_EACH_VECTOR(const int k = column / VD_LANES % WAYS_APART;
                    low[k] = vd_min(low[k], q), high[k] = vd_max(high[k], q);)
    const vd lowest = vd_min(low[0], low[1]), highest = vd_max(high[0], high[1]);
    for (int lane = 0; lane < VD_LANES; lane++) {
        if (lowest[lane] < job->sums[0]) job->sums[0] = lowest[lane];
        if (highest[lane] > job->sums[1]) job->sums[1] = highest[lane];
    }
}

static void group(scan_job *job, const block_terms *terms, int n_states) {
    _Alignas(64) uint64_t cells[BLOCK], gains[BLOCK];
    const vd offset = vd_splat(job->offset);
    const uint64_t one = (uint64_t)1 << job->count_shift, place = ((uint64_t)1 << SCAN_FINE_SHIFT) - 1;
    const vd top = vd_splat(job->top), scale = vd_splat(job->scale), shift = vd_splat(job->shift);
    /* Adding this rounds to a whole number, and leaves it in the lowest bits. */
    const vd rounder = vd_splat(0x1.8p52);
    const int dropped = SCAN_FINE_SHIFT - job->place_bits;
    FOR_EACH_VECTOR(
        const vd height = vd_min(vd_max(q + offset, offset), top); const vul bits = (vul)height - (vul)offset;
        const vul bin = (vul)(height * scale + shift + rounder) - (vul)rounder;
        vul_store(cells + x, (bits >> SCAN_FINE_SHIFT) + bin); vul_store(gains + x, (bits & place) >> dropped | one);)
    uint64_t *restrict counts = (uint64_t *)job->counts;
    ADD_TO_CELLS(counts, cells, gains);
}

OLM_INLINE void exponentiate(double *to, const double *from, int count) {
    for (int x = 0; x < count; x += VD_LANES) vd_store(to + x, vd_exp(-vd_min(vd_load(from + x), vd_splat(ROW_REACH))));
}

/* Modes WEIGH and BINS. With `factors`, a weight costs two products instead of an exponential. */
OLM_INLINE void weigh(scan_job *job, const block_terms *terms, const block_terms *factors, int n_states) {
#define WEIGHT \
    (factors ? vd_load(factors->own + x) * vd_load(factors->columns + column) * factors->rows[row] \
             : vd_exp(-vd_min(q, vd_splat(600))))
    if (job->mode == SCAN_WEIGH) {
        enum { WAYS_APART = 4 };
        vd total[WAYS_APART] = {{0}}, moment[WAYS_APART] = {{0}};
        FOR_EACH_VECTOR(const int k = column / VD_LANES % WAYS_APART; const vd w = WEIGHT;
                        total[k] += w, moment[k] += w * q;)
        const double share = (double)n_states / BLOCK;
        job->sums[0] += share * vd_sum(total[0] + total[1] + total[2] + total[3]);
        job->sums[1] += share * vd_sum(moment[0] + moment[1] + moment[2] + moment[3]);
        return;
    }
    _Alignas(64) double weights[BLOCK], copy[HALF];
    _Alignas(64) int32_t cells[BLOCK];
    for (int x = 0; x < HALF; x++) copy[x] = (double)((x & (job->copies - 1)) * job->size);
    const vd scale = vd_splat(job->scale), offset = vd_splat(job->offset), last = vd_splat((double)job->size - 1);
    FOR_EACH_VECTOR(
        store_cells(cells + x, vd_min(vd_max(q * scale + offset, vd_splat(0)), last) + vd_load(copy + column));
        vd_store(weights + x, WEIGHT);)
    double *restrict sums = job->sums;
    ADD_TO_CELLS(sums, cells, weights);
}

static void weigh_block(scan_job *job, const block_terms *terms, block_terms *factors, double reach, int n_states) {
    if (reach < FACTOR_REACH) {
        exponentiate(factors->rows, terms->rows, HALF);
        exponentiate(factors->columns, terms->columns, HALF);
        weigh(job, terms, factors, n_states);
    } else {
        weigh(job, terms, NULL, n_states);
    }
}

void OLM_KERNEL(olm_scan)(scan_job *job) {
    const int block_bits = job->n_bits < SCAN_BLOCK_BITS ? job->n_bits : SCAN_BLOCK_BITS;
    const int n_states = 1 << block_bits;
    block_terms terms, factors;
    tabulate_block(job, block_bits, terms.own);
    exponentiate(factors.own, terms.own, BLOCK);
    double own_reach = 0;
    for (int x = 0; x < BLOCK; x++) own_reach = fabs(terms.own[x]) > own_reach ? fabs(terms.own[x]) : own_reach;

    /* stack[d] has the block number's d highest ones set. Each is one step from the last, so
     * rounding does not build up, and Q does not depend on where a task starts. */
    remainder_form stack[SCAN_MAX_BITS + 1];
    stack[0] = (remainder_form){.constant = job->constant};
    memcpy(stack[0].linear, job->linear, job->n_bits * sizeof(double));
    int depth = 0;
    for (int bit = job->n_bits - 1; bit >= block_bits; bit--)
        if (job->first_block >> (bit - block_bits) & 1) {
            set_bit(job, stack + depth, stack + depth + 1, bit);
            depth++;
        }

    for (uint64_t block = job->first_block;;) {
        const double *linear = stack[depth].linear;
        subset_sums(terms.columns, 0, linear, HALF_BITS);
        subset_sums(terms.rows, stack[depth].constant, linear + HALF_BITS, HALF_BITS);
        double reach = own_reach;
        for (int bit = 0; bit < HALF_BITS; bit++) reach += fabs(linear[bit]);
        switch (job->mode) {
        case SCAN_COUNT: count(job, &terms, n_states); break;
        case SCAN_HASH: hash(job, &terms, n_states); break;
        case SCAN_RANGE: widen_range(job, &terms); break;
        case SCAN_FINE: group(job, &terms, n_states); break;
        default: weigh_block(job, &terms, &factors, reach, n_states);
        }
        if (++block == job->first_block + job->n_blocks || job->room < 0) return;
        int carries = __builtin_ctzll(block);
        depth += 1 - carries;
        set_bit(job, stack + depth - 1, stack + depth, block_bits + carries);
    }
}
