/* A Potts site's factor in a state's weight, sum_a e^(u_a + v_a). */
#ifndef OLM_POTTS_WEIGHTS_H
#define OLM_POTTS_WEIGHTS_H

#include "_products.h"

/* The largest of n vectors that lie `apart` numbers from each other, once x[a] has shifts[a] added. */
OLM_INLINE vd largest_field(const double *x, size_t apart, const double *shifts, size_t shifts_apart, size_t n) {
    vd top = vd_splat(-INFINITY);
    for (size_t a = 0; a < n; a++) top = vd_max(top, vd_load(x + a * apart) + shifts[a * shifts_apart]);
    return top;
}

/* Join the block's field to the lane terms. Each site's largest v is taken out, into `biases`. */
static void fill_potts_panel(const weigh_job *job, const double *field, double *panel, vd *biases) {
    const size_t q = job->n_letters;
    for (size_t lane = 0; lane < LANES; lane += VD_LANES) {
        double *strip = panel + lane / STRIP_LANES * STRIP_LANES * job->n_units + lane % STRIP_LANES;
        for (size_t j = 0; j < job->n_sites * q; j += q) {
            const double *terms = job->lane_terms + j * LANES + lane;
            const vd top = largest_field(terms, LANES, field + j, 1, q);
            biases[lane / VD_LANES] += top;
            for (size_t a = 0; a < q; a++) {
                const vd v = vd_load(terms + a * LANES) + field[j + a] - top;
                vd_store(strip + (j + a) * STRIP_LANES, j < job->n_gentle ? vd_exp(v) : v);
            }
        }
    }
}

/* Weigh a strip of a tile. A gentle site's factor is a dot product of tabulated exponentials. */
static void multiply_sites(const weigh_job *job, const double *panel, const double *rows, const double *row_scale,
                           const vd *lane_mantissa, const vd *lane_exponent, double *mantissas, double *exponents) {
    const size_t q = job->n_letters;
    vd product[TILE_ROWS][STRIP], exponent[TILE_ROWS][STRIP];
    EACH_PRODUCT(r, c) {
        product[r][c] = lane_mantissa[c] * row_scale[2 * r];
        exponent[r][c] = lane_exponent[c] + row_scale[2 * r + 1];
    }
    for (size_t j = 0; j < job->n_sites * q; j += q, panel += q * STRIP_LANES, rows += q * TILE_ROWS) {
        vd factor[TILE_ROWS][STRIP] = {0};
        if (j < job->n_gentle) {
            for (size_t a = 0; a < q; a++)
                EACH_PRODUCT(r, c)
                    factor[r][c] += vd_load(panel + a * STRIP_LANES + c * VD_LANES) * rows[a * TILE_ROWS + r];
        } else
            EACH_PRODUCT(r, c) {
                const double *fields = panel + c * VD_LANES;
                const vd top = largest_field(fields, STRIP_LANES, rows + r, TILE_ROWS, q);
                vd sum = {0}, whole;
                for (size_t a = 0; a < q; a++)
                    sum += vd_exp(vd_load(fields + a * STRIP_LANES) + rows[a * TILE_ROWS + r] - top);
                factor[r][c] = sum * split_exp(top, &whole);
                exponent[r][c] += whole;
            }
        EACH_PRODUCT(r, c) {
            product[r][c] *= factor[r][c];
            exponent[r][c] += as_doubles(take_exponent(&product[r][c])) - EXPONENT_BIAS;
        }
    }
    EACH_PRODUCT(r, c) {
        vd_store(mantissas + r * LANES + c * VD_LANES, product[r][c]);
        vd_store(exponents + r * LANES + c * VD_LANES, exponent[r][c]);
    }
}

/* ln Z p(s) of given states. Here a vector holds several sites. */
void OLM_KERNEL(olm_weigh_potts_states)(potts_states_job *job) {
    const size_t q = job->n_letters, width = job->width;
    for (size_t state = 0; state < job->n_states; state++) {
        size_t *on = job->scratch, n_on = 0;
        for (size_t i = 0; i < job->n_hidden; i++) on[n_on] = i, n_on += job->states[state * job->n_hidden + i] != 0;
        vd total = {0};
        for (size_t j = 0; j < width; j += LANES) {
            vd fields[MAX_LETTERS][LANES / VD_LANES];
            for (size_t a = 0; a < q; a++) {
                vd sums[LANES / VD_LANES];
                memcpy(sums, job->visible_bias + a * width + j, sizeof sums);
                for (size_t k = 0; k < n_on; k++) OLM_UNROLL
                for (int c = 0; c < LANES / VD_LANES; c++)
                    sums[c] += vd_load(job->weights + (on[k] * q + a) * width + j + c * VD_LANES);
                memcpy(fields[a], sums, sizeof sums);
            }
            for (int c = 0; c < LANES / VD_LANES; c++) {
                vd top = fields[0][c], sum = {0};
                for (size_t a = 1; a < q; a++) top = vd_max(top, fields[a][c]);
                for (size_t a = 0; a < q; a++) sum += vd_exp(fields[a][c] - top);
                const vd site = as_doubles(lane_numbers() + j + c * VD_LANES);
                total += vd_select(site < (double)job->n_sites, top + vd_log(sum), vd_splat(0));
            }
        }
        job->log_weights[state] = vd_sum(total);
        for (size_t k = 0; k < n_on; k++) job->log_weights[state] += job->hidden_bias[on[k]];
    }
}

#endif
