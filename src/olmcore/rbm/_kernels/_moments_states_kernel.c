/* The sum over all hidden states, for one vector of sites at a time, whose tables then stay in the cache.
 *
 * A state's field is u + v, with u from its low bits and v from its block. e^u is tabulated, and v is a sum of
 * entries for every four bits. Each table has a twin that gathers p(s) p(x|s) under the same entries. */
#include <math.h>

#include "_moments.h"
#include "vector.h"

enum { MOST_LETTERS = 256, LOW_ROWS = 1 << MOST_LOW_BITS };

/* `n_groups` tables of 16 rows follow that of the low bits. A row has a vector for each letter. */
typedef struct {
    vf *terms, *sums;
    size_t n_groups;
} tables;

/* Fills `blocks` with pairs: the number of a block that has states to keep, and the end of those in `kept`. */
static size_t keep_states(const states_job *job) {
    const size_t size = (size_t)1 << job->n_low_bits;
    uint32_t n_kept = 0, n_blocks = 0;
    for (size_t index = 0; index < job->n_blocks; index++) {
        const double *shares = job->shares + index * size;
        const uint32_t before = n_kept;
        size_t count = 0;
        for (size_t low = 0; low < size; low++) count += shares[low] > job->negligible;
        for (uint32_t low = 0; n_kept < before + count; low++) {
            job->kept[n_kept] = (kept_state){low, (float)shares[low]};
            n_kept += shares[low] > job->negligible;
        }
        job->blocks[2 * n_blocks] = (uint32_t)(job->first_block + index), job->blocks[2 * n_blocks + 1] = n_kept;
        n_blocks += count > 0;
    }
    return n_blocks;
}

/* Row k becomes row 0 plus the weights of those of the `count` hidden units from `first` that k has on. */
static void tabulate(const states_job *job, vf *table, size_t first, size_t count, size_t site) {
    const size_t q = job->n_letters;
    for (size_t bit = 0; bit < count; bit++)
        for (size_t a = 0; a < q; a++) {
            const vf weight = vf_load(job->weights + ((first + bit) * q + a) * job->n_sites + site);
            for (size_t i = a; i < q << bit; i += q) table[(q << bit) + i] = table[i] + weight;
        }
}

OLM_INLINE void add_sum(const states_job *job, size_t row, size_t site, vf sum) {
    double *to = job->sums + row * job->n_sites + site;
    for (int lane = 0; lane < VF_LANES; lane++) to[lane] += sum[lane];
}

/* The reverse: each of those units gains the rows that have it on, and row 0 is left with the sum of all. */
static void fold(const states_job *job, vf *table, size_t first, size_t count, size_t site) {
    const size_t q = job->n_letters;
    for (size_t bit = count; bit--;)
        for (size_t a = 0; a < q; a++) {
            vf sum = {0};
            for (size_t i = a; i < q << bit; i += q) sum += table[(q << bit) + i], table[i] += table[(q << bit) + i];
            add_sum(job, (first + bit) * q + a, site, sum);
        }
}

/* Replaces q fields by their exponentials, less the largest. That of a bit becomes e^-field. */
OLM_INLINE void to_odds(size_t q, vf *fields) {
    vf top = fields[0];
    for (size_t a = 1; a < q; a++) top = vf_max(top, fields[a]);
    for (size_t a = 0; a < q; a++) fields[a] = vf_exp(q == 1 ? -top : fields[a] - top);
}

OLM_INLINE void sum_blocks(const size_t q, const states_job *job, tables t, size_t n_blocks) {
    const kept_state *state = job->kept;
    for (const uint32_t *block = job->blocks; block < job->blocks + 2 * n_blocks; block += 2) {
        const kept_state *const end = job->kept + block[1];
        const size_t number = block[0];
        vf high[q], totals[q];
        for (size_t a = 0; a < q; a++) high[a] = totals[a] = (vf){0};
        for (size_t group = 0; group < t.n_groups; group++) {
            const vf *row = t.terms + (LOW_ROWS + 16 * group + (number >> 4 * group & 15)) * q;
            for (size_t a = 0; a < q; a++) high[a] += row[a];
        }
        to_odds(q, high);
        for (; state < end; state++) {
            const vf *odds = t.terms + state->low * q;
            vf *sums = t.sums + state->low * q, norm = vf_splat(q == 1);
            for (size_t a = 0; a < q; a++) norm += odds[a] * high[a];
            const vf scale = state->share / norm;
            for (size_t a = 0; a < q; a++) {
                const vf on = q == 1 ? scale : odds[a] * (high[a] * scale);
                sums[a] += on, totals[a] += on;
            }
        }
        for (size_t group = 0; group < t.n_groups; group++) {
            vf *row = t.sums + (LOW_ROWS + 16 * group + (number >> 4 * group & 15)) * q;
            for (size_t a = 0; a < q; a++) row[a] += totals[a];
        }
    }
}

void OLM_KERNEL(olm_sum_states)(states_job *job) {
    const size_t q = job->n_letters, n_low = job->n_low_bits, n_high = job->n_hidden - n_low;
    const size_t n_blocks = keep_states(job);
    const tables t = {(vf *)job->tables, (vf *)job->tables + TABLE_ROWS * q, n_high ? (n_high + 3) / 4 : 1};
    for (size_t site = 0; n_blocks && site < job->n_sites; site += VF_LANES) {
        memset(t.terms, 0, q * sizeof(vf));
        memset(t.sums, 0, (LOW_ROWS + 16 * t.n_groups) * q * sizeof(vf));
        tabulate(job, t.terms, 0, n_low, site);
        for (size_t low = 0; low < (size_t)1 << n_low; low++) to_odds(q, t.terms + low * q);
        for (size_t group = 0; group < t.n_groups; group++) {
            vf *table = t.terms + (LOW_ROWS + 16 * group) * q;
            const float *bias = job->weights + job->n_hidden * q * job->n_sites + site;
            for (size_t a = 0; a < q; a++) table[a] = group ? (vf){0} : vf_load(bias + a * job->n_sites);
            tabulate(job, table, n_low + 4 * group, n_high - 4 * group < 4 ? n_high - 4 * group : 4, site);
        }

        q == 1 ? sum_blocks(1, job, t, n_blocks) : sum_blocks(q, job, t, n_blocks);

        fold(job, t.sums, 0, n_low, site);
        for (size_t group = 0; group < t.n_groups; group++)
            fold(job, t.sums + (LOW_ROWS + 16 * group) * q, n_low + 4 * group,
                 n_high - 4 * group < 4 ? n_high - 4 * group : 4, site);
        for (size_t a = 0; a < q; a++) add_sum(job, job->n_hidden * q + a, site, t.sums[a]);
    }
}
