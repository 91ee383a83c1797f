/* Tables over all the states of a few units, for weights that serve many Gibbs steps. A product
 * with a vector of bits then takes one look-up for each group of units, and no branch. */
#ifndef OLM_ROW_TABLES_H
#define OLM_ROW_TABLES_H

#include "_sparse_rows.h"

/* For each byte of units, the 256 sums of their rows. The first byte's sums include the bias. */
static void fill_sum_table(vf *table, const vf *bias, const vf *matrix, size_t width, size_t bytes) {
    for (size_t byte = 0; byte < bytes; byte++, table += 256 * width) {
        for (size_t k = 0; k < width; k++) table[k] = byte ? (vf){0} : bias[k];
        for (size_t bit = 0; bit < 8; bit++, matrix += width)
            for (size_t k = 0; k < width; k++) {
                const vf row = matrix[k];
                for (size_t i = k; i < width << bit; i += width) table[(width << bit) + i] = table[i] + row;
            }
    }
}

OLM_INLINE void look_up_sum_strip(const int size, size_t first, vf *sums, const vf *table, size_t width,
                                  const uint8_t *bits, size_t bytes, size_t states) {
    for (size_t state = 0; state < states; state++, bits += bytes) {
        vf sum[STRIP];
        const vf *group = table + first;
        FOR_STRIP(k, size) sum[k] = group[bits[0] * width + k];
        for (size_t i = 1; i < bytes; i++) {
            group += 256 * width;
            FOR_STRIP(k, size) sum[k] += group[bits[i] * width + k];
        }
        FOR_STRIP(k, size) sums[state * width + first + k] = sum[k];
    }
}

static void look_up_sums(vf *sums, const vf *table, size_t width, const uint8_t *bits, size_t bytes,
                         size_t states) {
    BY_STRIPS(width, look_up_sum_strip, sums, table, width, bits, bytes, states)
}

/* For each four units, the 16 values of exp(-their part of the field), so that the odds against
 * a unit are a product and need no exponential. Only the first `units` columns are meant; the
 * others get high odds. Returns zero if a product could leave the range of a float. */
static int fill_odds_table(vf *table, const vf *bias, const vf *matrix, size_t width, size_t bytes,
                           size_t units) {
    const float limit = 80.0f;
    for (size_t k = 0; k < width; k++) {
        vf start = bias[k];
        for (size_t lane = 0; lane < VF_LANES; lane++)
            if (k * VF_LANES + lane >= units) start[lane] = -limit / 2;
        vf highest = vf_max(start, (vf){0}), lowest = vf_min(start, (vf){0});
        for (size_t group = 0; group < 2 * bytes; group++) {
            vf *odds = table + group * 16 * width + k;
            odds[0] = group ? vf_splat(1.0f) : vf_exp(-start);
            for (size_t bit = 0; bit < 4; bit++) {
                const vf weight = matrix[(4 * group + bit) * width + k], factor = vf_exp(-weight);
                highest += vf_max(weight, (vf){0});
                lowest += vf_min(weight, (vf){0});
                for (size_t i = 0; i < width << bit; i += width) odds[(width << bit) + i] = odds[i] * factor;
            }
        }
        if (vf_less_bits(vf_splat(limit), vf_max(highest, -lowest))) return 0;
    }
    return 1;
}

OLM_INLINE void look_up_odds_strip(const int size, size_t first, vf *odds, const vf *table, size_t width,
                                   const uint8_t *bits, size_t bytes, size_t states) {
    for (size_t state = 0; state < states; state++, bits += bytes) {
        vf product[STRIP];
        const vf *group = table + first;
        const vf *low = group + (bits[0] & 15) * width, *high = group + (16 + (bits[0] >> 4)) * width;
        FOR_STRIP(k, size) product[k] = low[k] * high[k];
        for (size_t i = 1; i < bytes; i++) {
            group += 32 * width;
            low = group + (bits[i] & 15) * width, high = group + (16 + (bits[i] >> 4)) * width;
            FOR_STRIP(k, size) product[k] *= low[k] * high[k];
        }
        FOR_STRIP(k, size) odds[state * width + first + k] = product[k];
    }
}

static void look_up_odds(vf *odds, const vf *table, size_t width, const uint8_t *bits, size_t bytes,
                         size_t states) {
    BY_STRIPS(width, look_up_odds_strip, odds, table, width, bits, bytes, states)
}

#endif
