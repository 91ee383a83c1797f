/* The sum of a block's weights in single precision, which takes half as long as in double. */
#ifndef OLM_ROUGH_SUMS_H
#define OLM_ROUGH_SUMS_H

#include "_enumerate.h"
#include "vector.h"

#define ROUGH_STRIP (VF_LANES < LANES ? 2 : 1)
#define EACH_ROUGH_PRODUCT \
    OLM_UNROLL for (int r = 0; r < TILE_ROWS; r++) OLM_UNROLL for (int c = 0; c < ROUGH_STRIP; c++)
#define FLOAT_BIAS 127

/* What a block's states share, and room for their weights. */
typedef struct {
    float lane_mantissas[LANES];
    int32_t lane_exponents[LANES];
    float *panel; /* unit, lane */
    float *mantissas;
    int32_t *exponents;
} rough_block;

/* Weighs a strip of the tile that starts at this row. The mantissas are in [1, 2). */
OLM_INLINE void weigh_roughly(const weigh_job *job, const rough_block *block, size_t row, size_t lane) {
    const float *terms = block->panel + lane, *rows = job->rough_row_terms + row * job->n_units;
    vf product[TILE_ROWS][ROUGH_STRIP];
    vi taken[TILE_ROWS][ROUGH_STRIP];
    EACH_ROUGH_PRODUCT {
        const double *scale = job->row_scale + 2 * (row + r);
        product[r][c] = vf_load(block->lane_mantissas + lane + c * VF_LANES) * (float)scale[0];
        taken[r][c] = vi_load(block->lane_exponents + lane + c * VF_LANES) +
                      ((int32_t)scale[1] - FLOAT_BIAS * (int32_t)job->n_runs);
    }
    for (size_t run = 0, j = 0; run < job->n_runs; run++) {
        const size_t end = job->run_ends[run];
#pragma GCC unroll 4
        for (; j < end; j++, terms += LANES, rows += TILE_ROWS)
            EACH_ROUGH_PRODUCT product[r][c] *= vf_load(terms + c * VF_LANES) + rows[r];
        EACH_ROUGH_PRODUCT {
            taken[r][c] += (vi)product[r][c] >> 23;
            product[r][c] = (vf)(((vi)product[r][c] & 0x007fffff) | 0x3f800000);
        }
    }
    EACH_ROUGH_PRODUCT {
        vf_store(block->mantissas + (row + r) * LANES + lane + c * VF_LANES, product[r][c]);
        vi_store(block->exponents + (row + r) * LANES + lane + c * VF_LANES, taken[r][c]);
    }
}

/* Returns the block's sum in units of 2^*highest. That and *lowest are its extreme exponents. */
static double sum_roughly(const weigh_job *job, const rough_block *block, double *lowest, double *highest) {
    for (size_t row = 0; row < job->n_rows; row += TILE_ROWS)
        for (size_t lane = 0; lane < LANES; lane += ROUGH_STRIP * VF_LANES) weigh_roughly(job, block, row, lane);

    const size_t n_states = job->n_rows * LANES;
    int32_t low = INT32_MAX, high = INT32_MIN;
    for (size_t i = 0; i < n_states; i++) {
        low = block->exponents[i] < low ? block->exponents[i] : low;
        high = block->exponents[i] > high ? block->exponents[i] : high;
    }
    *lowest = low, *highest = high;

    /* A long sum of floats would lose its small terms, so only a tile's are added as such. */
    double sums[VF_LANES] = {0}, total = 0;
    for (size_t tile = 0; tile < n_states; tile += TILE_STATES) {
        vf sum = {0};
        OLM_UNROLL for (size_t i = 0; i < TILE_STATES; i += VF_LANES) {
            const vi power = vi_load(block->exponents + tile + i) - high;
            sum += (vf)((vi)((vu)vf_load(block->mantissas + tile + i) + ((vu)power << 23)) & (power > -FLOAT_BIAS));
        }
        for (int lane = 0; lane < VF_LANES; lane++) sums[lane] += sum[lane];
    }
    for (int lane = 0; lane < VF_LANES; lane++) total += sums[lane];
    return total;
}

#endif
