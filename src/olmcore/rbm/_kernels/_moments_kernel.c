#include <math.h>

#include "_moments.h"
#include "vector.h"

#define EACH(k, count) \
    OLM_UNROLL \
    for (int k = 0; k < (count); k++)

enum { MOST_LETTERS = 256, WIDEST_STRIP = 8 };

/* Lists the table's rows that a row of data has on, as offsets, and returns the end of the list. */
OLM_INLINE uint32_t *list_units(const rows_job *job, const uint8_t *row, uint32_t *list) {
    const uint32_t width = (uint32_t)job->width, q = (uint32_t)job->n_letters;
    if (q)
        for (uint32_t site = 0; site < job->row_bytes; site++) *list++ = (site * q + row[site]) * width;
    else
        for (uint32_t byte = 0; byte < job->row_bytes; byte += 8) {
            uint64_t word;
            memcpy(&word, row + byte, 8);
            if (!job->by_fours) {
                for (; word; word &= word - 1) *list++ = (8 * byte + (uint32_t)__builtin_ctzll(word)) * width;
                continue;
            }
            for (uint64_t any = (word | word >> 1 | word >> 2 | word >> 3) & UINT64_MAX / 15; any; any &= any - 1) {
                const uint32_t bit = (uint32_t)__builtin_ctzll(any);
                *list++ = (4 * (8 * byte + bit) + (word >> bit & 15)) * width;
            }
        }
    *list++ = (uint32_t)job->n_indicators * width;
    return list;
}

/* Sums out `size` vectors of hidden units, from `column`, for the listed rows from `first`. */
OLM_INLINE void sum_strip(const int size, const rows_job *job, size_t column, size_t first, size_t count,
                          uint32_t *const *ends) {
    const float *table = job->table + column;
    vi place;
    for (int lane = 0; lane < VF_LANES; lane++) place[lane] = (int32_t)(column - job->n_hidden) + lane;
    for (size_t row = 0; row < count; row++) {
        /* Two sums for a narrow strip, so that an addition need not wait for the last. */
        vf field[WIDEST_STRIP] = {0}, other[WIDEST_STRIP] = {0};
        const uint32_t *unit = ends[row], *const end = ends[row + 1];
        for (; size <= 4 && unit + 1 < end; unit += 2)
            EACH(k, size) {
                field[k] += vf_load(table + unit[0] + k * VF_LANES);
                other[k] += vf_load(table + unit[1] + k * VF_LANES);
            }
        for (; unit < end; unit++)
            EACH(k, size) field[k] += vf_load(table + *unit + k * VF_LANES);

        /* ln(1 + e^f) = max(f, 0) + ln(1 + e^-|f|), with one logarithm for all units. */
        const vf zero = {0}, one = vf_splat(1);
        const float share = job->shares ? (float)job->shares[first + row] : 0;
        vf linear = zero, product = one;
        EACH(k, size) {
            const vf f = field[k] + other[k], tail = vf_exp(vf_max(vf_min(f, -f), vf_splat(-40)));
            const vi real = place + k * VF_LANES < 0, bias = place + k * VF_LANES == 0;
            linear += vf_select(real, vf_max(f, zero), f);
            product *= vf_select(real, one + tail, one);
            field[k] = share * vf_select(real, vf_select(f > 0, one, tail) / (one + tail), vf_select(bias, one, zero));
        }
        double sum = 0, factor = 1;
        for (int lane = 0; lane < VF_LANES; lane++) sum += linear[lane], factor *= product[lane];
        job->log_weights[first + row] += sum + log(factor);
        if (share == 0) continue;
        float *const moments = job->moments + column;
        for (unit = ends[row]; unit < end; unit++) {
            float *to = moments + *unit;
            EACH(k, size) vf_store(to + k * VF_LANES, vf_load(to + k * VF_LANES) + field[k]);
        }
    }
}

void OLM_KERNEL(olm_sum_rows)(rows_job *job) {
    const size_t vectors = job->n_hidden / VF_LANES + 1;
    uint32_t *ends[ROWS_AT_ONCE + 1] = {job->lists};
    for (size_t first = 0; first < job->n_rows; first += ROWS_AT_ONCE) {
        const size_t count = job->n_rows - first < ROWS_AT_ONCE ? job->n_rows - first : ROWS_AT_ONCE;
        for (size_t row = 0; row < count; row++)
            ends[row + 1] = list_units(job, job->rows + (first + row) * job->row_bytes, ends[row]);
        /* A strip of the table stays in the cache while these rows pass it. */
        for (size_t done = 0; done < vectors;) {
            const size_t left = vectors - done, column = done * VF_LANES;
            if (left >= 8) sum_strip(8, job, column, first, count, ends), done += 8;
            else if (left >= 4) sum_strip(4, job, column, first, count, ends), done += 4;
            else if (left == 3) sum_strip(3, job, column, first, count, ends), done += 3;
            else if (left == 2) sum_strip(2, job, column, first, count, ends), done += 2;
            else sum_strip(1, job, column, first, count, ends), done += 1;
        }
    }
}

/* The states of a block that count, and the rows of high_weights that it has on. */
typedef struct {
    size_t n_kept, n_on, kept[1 << MOST_LOW_BITS], on[64];
    float shares[1 << MOST_LOW_BITS];
} block;

OLM_INLINE vf high_field(const states_job *job, const block *b, size_t place) {
    vf field = {0};
    for (size_t i = 0; i < b->n_on; i++) field += vf_load(job->high_weights + b->on[i] + place);
    return field;
}

OLM_INLINE void add_high(const states_job *job, const block *b, size_t place, vf sum) {
    for (size_t i = 0; i < b->n_on; i++) {
        double *to = job->high_sums + b->on[i] + place;
        for (int lane = 0; lane < VF_LANES; lane++) to[lane] += sum[lane];
    }
}

/* p(x = 1|s) = 1 / (1 + e^-u e^-v), with u from the low bits and v from the block. */
static void sum_bits(const states_job *job, const block *b, size_t site, const float *odds, float *sums) {
    const vf high = vf_exp(-high_field(job, b, site));
    vf total = {0};
    for (size_t i = 0; i < b->n_kept; i++) {
        const size_t low = b->kept[i] * PADDING;
        const vf on = b->shares[i] / (1.0f + vf_load(odds + low) * high);
        vf_store(sums + low, vf_load(sums + low) + on);
        total += on;
    }
    add_high(job, b, site, total);
}

static void sum_letters(const states_job *job, const block *b, size_t site, const float *odds, float *sums) {
    const size_t q = job->n_letters;
    vf high[MOST_LETTERS], totals[MOST_LETTERS], top = vf_splat(-INFINITY);
    for (size_t a = 0; a < q; a++) top = vf_max(top, high[a] = high_field(job, b, a * job->n_sites + site));
    for (size_t a = 0; a < q; a++) high[a] = vf_exp(high[a] - top), totals[a] = (vf){0};
    for (size_t i = 0; i < b->n_kept; i++) {
        const size_t low = b->kept[i] * q * PADDING;
        vf norm = {0};
        for (size_t a = 0; a < q; a++) norm += vf_load(odds + low + a * PADDING) * high[a];
        const vf scale = b->shares[i] / norm;
        for (size_t a = 0; a < q; a++) {
            const vf on = vf_load(odds + low + a * PADDING) * (high[a] * scale);
            vf_store(sums + low + a * PADDING, vf_load(sums + low + a * PADDING) + on);
            totals[a] += on;
        }
    }
    for (size_t a = 0; a < q; a++) add_high(job, b, a * job->n_sites + site, totals[a]);
}

void OLM_KERNEL(olm_sum_states)(states_job *job) {
    const size_t q = job->n_letters;
    for (size_t index = 0; index < job->n_blocks; index++) {
        block b;
        b.n_kept = b.n_on = 0;
        for (size_t low = 0; low < job->n_low; low++) {
            const double share = job->shares[index * job->n_low + low];
            b.kept[b.n_kept] = low, b.shares[b.n_kept] = (float)share;
            b.n_kept += share > job->negligible;
        }
        if (!b.n_kept) continue;
        const size_t bits = (job->first_block + index) | (size_t)1 << job->n_high_bits;
        for (size_t bit = 0; bit <= job->n_high_bits; bit++)
            if (bits >> bit & 1) b.on[b.n_on++] = bit * q * job->n_sites;
        for (size_t site = 0; site < job->n_sites; site += VF_LANES) {
            const size_t start = site / PADDING * job->n_low * q * PADDING + site % PADDING;
            (q == 1 ? sum_bits : sum_letters)(job, &b, site, job->low_odds + start, job->low_sums + start);
        }
    }
}
