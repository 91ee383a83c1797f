#include "_scan.h"

#include <math.h>

#include "vector.h"

enum { HALF_BITS = SCAN_BLOCK_BITS / 2, HALF = 1 << HALF_BITS, BLOCK = HALF * HALF };

typedef int32_t vcell __attribute__((vector_size(OLM_BYTES / 2)));

/* Q once some high bits are set: what is left for the lower ones. */
typedef struct {
    double constant, linear[SCAN_MAX_BITS];
} remainder_form;

OLM_INLINE void set_bit(const scan_job *job, const remainder_form *from, remainder_form *to, int bit) {
    const double *row = job->quadratic + bit * job->n_bits;
    to->constant = from->constant + from->linear[bit];
    int i = 0;
    for (; i + VD_LANES <= bit; i += VD_LANES)
        vd_store(to->linear + i, vd_load(from->linear + i) + vd_load(row + i));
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
            for (int x = 0; x < step; x += VD_LANES)
                vd_store(table + step + x, vd_load(table + x) + terms[bit]);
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
    /* Neighbours often share a level, and an increment would wait for the last one's store. */
    if (job->mode == SCAN_COUNT)
        for (int x = 0; x < BLOCK; x++) table[x] += (double)((x & (job->copies - 1)) * job->size);
}

/* Run `body` with `q` holding Q of the block's states from `x`, a vector at a time. */
#define FOR_EACH_VECTOR(body) \
    for (int row = 0; row < HALF; row++) { \
        vd shared = vd_splat(rows[row]); \
        _Pragma("GCC unroll 16") for (int column = 0; column < HALF; column += VD_LANES) { \
            int x = row * HALF + column; \
            vd q = vd_load(own + x) + vd_load(columns + column) + shared; \
            body \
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

static void add_to_cells(double *restrict sums, const int32_t *cells, const double *values, int n_states) {
    for (int x = 0; x < n_states; x++) {
        sums[2 * cells[x]] += 1;
        sums[2 * cells[x] + 1] += values[x];
    }
}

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

static void gather(scan_job *job, const double *own, const double *rows, const double *columns, int n_states) {
    double values[BLOCK];
    int32_t cells[BLOCK];
    if (job->mode == SCAN_COUNT) {
        FOR_EACH_VECTOR(store_cells(cells + x, q);)
        count_cells(job->counts, cells, n_states);
        return;
    }
    FOR_EACH_VECTOR(vd_store(values + x, q);)
    const vd zero = vd_splat(0), last = vd_splat((double)job->size - 1);
    switch (job->mode) {
    case SCAN_HASH: count_hashed(job, values, n_states); break;
    case SCAN_RANGE: {
        vd low = vd_splat(job->sums[0]), high = vd_splat(job->sums[1]);
        for (int x = n_states; x < VD_LANES; x++) values[x] = values[0];
        for (int x = 0; x < n_states; x += VD_LANES)
            low = vd_min(low, vd_load(values + x)), high = vd_max(high, vd_load(values + x));
        for (int lane = 0; lane < VD_LANES; lane++) {
            if (low[lane] < job->sums[0]) job->sums[0] = low[lane];
            if (high[lane] > job->sums[1]) job->sums[1] = high[lane];
        }
        break;
    }
    case SCAN_WEIGH: {
        vd total = zero, moment = zero;
        for (int x = n_states; x < VD_LANES; x++) values[x] = INFINITY;
        for (int x = 0; x < n_states; x += VD_LANES) {
            vd q = vd_min(vd_load(values + x), vd_splat(600)), weight = vd_exp(-q);
            total += weight, moment += weight * q;
        }
        job->sums[0] += vd_sum(total), job->sums[1] += vd_sum(moment);
        break;
    }
    case SCAN_FINE: {
        const vd offset = vd_splat(job->offset);
        for (int x = 0; x < n_states; x += VD_LANES) {
            vul cell = ((vul)(vd_max(vd_load(values + x), zero) + offset) - (vul)offset) >> SCAN_FINE_SHIFT;
            /* 2^52 + cell, read as a double. */
            store_cells(cells + x, vd_min((vd)(cell | 0x4330000000000000ULL) - 0x1p52, last));
        }
        add_to_cells(job->sums, cells, values, n_states);
        break;
    }
    default:
        for (int x = 0; x < n_states; x += VD_LANES) {
            vd q = vd_load(values + x);
            store_cells(cells + x, vd_min(vd_max(q * job->scale + job->offset, zero), last));
            vd_store(values + x, vd_exp(-vd_min(q, vd_splat(600))));
        }
        add_to_cells(job->sums, cells, values, n_states);
    }
}

void OLM_KERNEL(olm_scan)(scan_job *job) {
    const int block_bits = job->n_bits < SCAN_BLOCK_BITS ? job->n_bits : SCAN_BLOCK_BITS;
    double own[BLOCK], rows[HALF], columns[HALF];
    tabulate_block(job, block_bits, own);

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
        subset_sums(columns, 0, stack[depth].linear, HALF_BITS);
        subset_sums(rows, stack[depth].constant, stack[depth].linear + HALF_BITS, HALF_BITS);
        gather(job, own, rows, columns, 1 << block_bits);
        if (++block == job->first_block + job->n_blocks || job->room < 0) return;
        int carries = __builtin_ctzll(block);
        depth += 1 - carries;
        set_bit(job, stack + depth - 1, stack + depth, block_bits + carries);
    }
}
