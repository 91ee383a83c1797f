/* The weights of all hidden states, their histogram over energy, and the terms of the data. */
#include "_potts_weights.h"
#include "_products.h"

/* Factors between 1 and 2 that may be multiplied without rescaling. */
#define STEEP_RUN 512
/* Tiles whose products fit the registers together. Each load then serves more of them. */
#define TILES (OLM_BYTES == 64 ? 2 : 1)

/* Find the block's field on each unit, as an exponential for a gentle bit, and return the block's bias. */
static double block_field(const weigh_job *job, uint64_t block, double *field) {
    const size_t n_units = job->n_units, n_gentle = job->n_letters ? 0 : job->n_gentle;
    const double *active[64];
    size_t n_active = 0;
    double bias = 0;
    for (size_t bit = 0; bit < job->n_block_bits; bit++) {
        if (block >> bit & 1) {
            active[n_active++] = job->block_weights + bit * n_units;
            bias += job->block_bias[bit];
        }
    }
    vd unit = as_doubles(lane_numbers());
    for (size_t j = 0; j < n_units; j += VD_LANES, unit += VD_LANES) {
        vd sum = {0};
        for (size_t k = 0; k < n_active; k++) sum += vd_load(active[k] + j);
        vd_store(field + j, vd_select(unit < (double)n_gentle, vd_exp(sum), sum));
    }
    return bias;
}

/* Join the block's field to the lane terms, strip by strip. */
static void fill_panel(const weigh_job *job, const double *field, double *panel) {
    const size_t n_units = job->n_units, n_gentle = job->n_gentle;
    for (size_t lane = 0; lane < LANES; lane += STRIP_LANES) {
        for (size_t j = 0; j < n_units; j++) {
            for (int c = 0; c < STRIP; c++, panel += VD_LANES) {
                vd term = vd_load(job->lane_terms + j * LANES + lane + c * VD_LANES);
                vd_store(panel, j < n_gentle ? term * field[j] : term + field[j]);
            }
        }
    }
}

/* Multiply in a run of gentle units' factors, e^-u + e^v, for a strip of TILES tiles whose rows' terms lie `apart`.
 * Nearly all the time is spent here. Inlined, it would lose its registers to the callers' constants. */
__attribute__((noinline)) static void multiply_run(const double *panel, const double *rows, size_t apart, size_t count,
                                                   double *mantissas, double *exponents) {
    vd product[TILES * TILE_ROWS][STRIP];
    EACH_PRODUCT_OF(TILES, r, c) product[r][c] = vd_load(mantissas + r * LANES + c * VD_LANES);
    /* AVX-512 spreads a row's term over the lanes within the addition, if only that one uses it. That trades a
     * shuffle for a load, and is best done for half of the rows: through a pointer that hides its being the same. */
    const double *volatile opaque = rows;
    const double *again = OLM_BYTES == 64 ? opaque : rows;
#pragma GCC unroll 2
    for (size_t j = 0; j < count; j++)
        EACH_PRODUCT_OF(TILES, r, c) {
            const double *terms = (c && r % 2 ? again : rows) + r / TILE_ROWS * apart;
            product[r][c] *= vd_load(panel + j * STRIP_LANES + c * VD_LANES) + terms[j * TILE_ROWS + r % TILE_ROWS];
        }
    EACH_PRODUCT_OF(TILES, r, c) {
        const size_t state = r * LANES + c * VD_LANES;
        vd_store(exponents + state, vd_load(exponents + state) + as_doubles(take_exponent(&product[r][c])));
        vd_store(mantissas + state, product[r][c]);
    }
}

/* A block of a single tile takes it TILES times, and the scratch has room for that. */
static void multiply_gentle(const weigh_job *job, const double *panel, const double *rows, const double *row_scale,
                            const vd *lane_mantissa, const vd *lane_exponent, double *mantissas, double *exponents) {
    const size_t apart = job->n_rows > TILE_ROWS ? TILE_ROWS * job->n_units : 0;
    const double bias = (double)job->n_runs * EXPONENT_BIAS;
    EACH_PRODUCT_OF(TILES, r, c) {
        const double *scale = row_scale + 2 * (r & (job->n_rows - 1));
        vd_store(mantissas + r * LANES + c * VD_LANES, lane_mantissa[c] * scale[0]);
        vd_store(exponents + r * LANES + c * VD_LANES, lane_exponent[c] + (scale[1] - bias));
    }
    for (size_t run = 0, first = 0; run < job->n_runs; first = job->run_ends[run++])
        multiply_run(panel + first * STRIP_LANES, rows + first * TILE_ROWS, apart, job->run_ends[run] - first,
                     mantissas, exponents);
}

/* Multiply in the steep units' factors, as e^max(x, 0) (1 + e^-|x|) with x = u + v. */
static void multiply_steep(const weigh_job *job, const double *panel, const double *rows, double *mantissas,
                           double *exponents) {
    for (int k = 0; k < TILE_ROWS * STRIP; k++) {
        const size_t r = k / STRIP, lane = k % STRIP * VD_LANES, state = r * LANES + lane;
        vd product = vd_load(mantissas + state), exponent = vd_load(exponents + state);
        for (size_t j = job->n_gentle; j < job->n_units;) {
            size_t end = j + STEEP_RUN < job->n_units ? j + STEEP_RUN : job->n_units;
            vd linear = {0}, whole;
            for (; j < end; j++) {
                vd x = vd_load(panel + j * STRIP_LANES + lane) + rows[j * TILE_ROWS + r];
                linear += vd_max(x, vd_splat(0));
                product *= 1.0 + vd_exp(-magnitude(x));
            }
            product *= split_exp(linear, &whole);
            exponent += whole + (as_doubles(take_exponent(&product)) - EXPONENT_BIAS);
        }
        vd_store(mantissas + state, product);
        vd_store(exponents + state, exponent);
    }
}

/* Find the extremes and the tiles' sums of the block at this place in the list. */
static void sum_block(const weigh_job *job, size_t place, const double *mantissas, const double *exponents) {
    const size_t n_states = job->n_rows * LANES;
    vd low = vd_splat(INFINITY), high = -low;
    for (size_t i = 0; i < n_states; i += STRIP_LANES) {
        /* With mantissas in [1, 2), these sums rise with the weight. */
        vd first = vd_load(exponents + i) + vd_load(mantissas + i);
        vd second = vd_load(exponents + i + VD_LANES) + vd_load(mantissas + i + VD_LANES);
        low = vd_min(low, vd_min(first, second));
        high = vd_max(high, vd_max(first, second));
    }
    job->extremes[2 * place] = lowest_lane(low) - 1;
    job->extremes[2 * place + 1] = -lowest_lane(-high) - 1;
    const double unit = floor(job->extremes[2 * place + 1]);
    for (size_t tile = 0; tile < n_states; tile += TILE_STATES) {
        vd sum = {0};
        for (size_t i = tile; i < tile + TILE_STATES; i += VD_LANES)
            sum += vd_load(mantissas + i) * power_of_two(vd_load(exponents + i) - unit);
        job->tile_sums[(place * n_states + tile) / TILE_STATES] = vd_sum(sum);
    }
}

static void take_logs(double *log_weights, const double *mantissas, const double *exponents, size_t n_states) {
    for (size_t i = 0; i < n_states; i += MOST_WAYS * VD_LANES) {
        vd logs[MOST_WAYS];
        ABREAST(MOST_WAYS, logs, vd_load(mantissas + i + k * VD_LANES))
        vd_log_ratio_abreast(MOST_WAYS, logs, M_SQRT2);
        OLM_UNROLL
        for (int k = 0; k < MOST_WAYS; k++)
            vd_store(log_weights + i + k * VD_LANES, (vd_load(exponents + i + k * VD_LANES) + 0.5) * M_LN2 + logs[k]);
    }
}

void OLM_KERNEL(olm_weigh)(weigh_job *job) {
    const size_t n_units = job->n_units;
    double *field = job->scratch, *panel = field + n_units, *mantissas = panel + LANES * n_units;
    const size_t n_states = LANES * job->n_rows;
    double *exponents = mantissas + n_states + TILE_STATES;
    for (size_t place = 0; place < job->n_blocks; place++) {
        const double bias = block_field(job, job->blocks[place], field);
        vd lane_mantissa[LANES / VD_LANES], lane_exponent[LANES / VD_LANES], biases[LANES / VD_LANES];
        for (int c = 0; c < LANES / VD_LANES; c++) biases[c] = vd_load(job->lane_bias + c * VD_LANES) + bias;
        if (job->n_letters) fill_potts_panel(job, field, panel, biases);
        else fill_panel(job, field, panel);
        for (int c = 0; c < LANES / VD_LANES; c++) lane_mantissa[c] = split_exp(biases[c], &lane_exponent[c]);
        for (size_t row = 0; row < job->n_rows; row += TILE_ROWS) {
            const double *rows = job->row_terms + row * n_units;
            for (size_t lane = 0; lane < LANES; lane += STRIP_LANES) {
                const double *strip = panel + lane * n_units;
                const size_t state = row * LANES + lane, c = lane / VD_LANES;
                if (job->n_letters) {
                    multiply_sites(job, strip, rows, job->row_scale + 2 * row, lane_mantissa + c, lane_exponent + c,
                                   mantissas + state, exponents + state);
                    continue;
                }
                if (row % (TILES * TILE_ROWS) == 0)
                    multiply_gentle(job, strip, rows, job->row_scale + 2 * row, lane_mantissa + c, lane_exponent + c,
                                    mantissas + state, exponents + state);
                if (job->n_gentle < n_units) multiply_steep(job, strip, rows, mantissas + state, exponents + state);
            }
        }
        if (job->tile_sums) sum_block(job, place, mantissas, exponents);
        if (job->log_weights) take_logs(job->log_weights + place * n_states, mantissas, exponents, n_states);
    }
}

/* States that are binned at a time. */
#define BATCH 256

typedef double pair __attribute__((vector_size(16), aligned(8)));

/* Add a batch's (probability, 1) pairs to one grid. Neighbours go to different copies of a bin,
 * so that a narrow spectrum does not make each addition wait for the last. */
OLM_INLINE void add_to_grid(const bin_job *job, size_t grid, size_t size, const double *energies,
                            const double *probabilities) {
    const double inverse_delta = job->inverse_delta[grid], shift = ROUNDER - job->first_bin[grid];
    const vd first = vd_splat(ROUNDER);
    const vd last = first + (double)(job->offsets[grid + 1] - job->offsets[grid] - 1);
    const size_t n_copies = job->n_copies;
    const int bin_bits = __builtin_ctzll(n_copies * sizeof(pair));
    char *bins = (char *)((pair *)job->histogram + job->offsets[grid] * n_copies);
    uint64_t places[BATCH];
    vul copies[MOST_WAYS];
    ABREAST(MOST_WAYS, copies, ((lane_numbers() + k * VD_LANES) & (n_copies - 1)) * sizeof(pair))
    for (size_t i = 0; i < size; i += MOST_WAYS * VD_LANES) OLM_UNROLL
    for (int k = 0; k < MOST_WAYS; k++) {
        vd bin = vd_min(vd_max(vd_load(energies + i + k * VD_LANES) * inverse_delta + shift, first), last);
        vul_store(places + i + k * VD_LANES, ((vul)bin - (vul)first) << bin_bits | copies[k]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < size; i++) *(pair *)(bins + places[i]) += (pair){probabilities[i], 1};
}

void OLM_KERNEL(olm_bin)(bin_job *job) {
    vd mass = {0}, energy = {0}, low = vd_splat(INFINITY), high = -low;
    for (size_t start = 0; start < job->n_states; start += BATCH) {
        size_t size = job->n_states - start < BATCH ? job->n_states - start : BATCH;
        const double *log_weights = job->log_weights + start;
        __attribute__((aligned(64))) double padded[BATCH], energies[BATCH], probabilities[BATCH];
        if (size < BATCH) {
            for (size_t i = 0; i < BATCH; i++) padded[i] = log_weights[i < size ? i : 0];
            log_weights = padded;
        }
        for (size_t i = 0; i < BATCH; i += MOST_WAYS * VD_LANES) {
            vd e[MOST_WAYS];
            ABREAST(MOST_WAYS, e, vd_max(job->log_z - vd_load(log_weights + i + k * VD_LANES), vd_splat(0)))
            OLM_UNROLL
            for (int k = 0; k < MOST_WAYS; k++) vd_store(energies + i + k * VD_LANES, e[k]);
            low = vd_min(low, vd_min(vd_min(e[0], e[1]), vd_min(e[2], e[3])));
            high = vd_max(high, vd_max(vd_max(e[0], e[1]), vd_max(e[2], e[3])));
            vd p[MOST_WAYS];
            ABREAST(MOST_WAYS, p, -e[k])
            vd_exp_bounded_abreast(MOST_WAYS, p);
            /* Past this energy a probability is no normal number. */
            OLM_UNROLL
            for (int k = 0; k < MOST_WAYS; k++)
                vd_store(probabilities + i + k * VD_LANES,
                         vd_select(vd_load(energies + i + k * VD_LANES) < 708.0, p[k], vd_splat(0)));
        }
        for (size_t i = size; i < BATCH; i++) probabilities[i] = 0;
        vd masses[MOST_WAYS] = {0}, moments[MOST_WAYS] = {0};
        for (size_t i = 0; i < BATCH; i += MOST_WAYS * VD_LANES) OLM_UNROLL
        for (int k = 0; k < MOST_WAYS; k++) {
            const vd p = vd_load(probabilities + i + k * VD_LANES);
            masses[k] += p, moments[k] += p * vd_load(energies + i + k * VD_LANES);
        }
        mass += (masses[0] + masses[1]) + (masses[2] + masses[3]);
        energy += (moments[0] + moments[1]) + (moments[2] + moments[3]);
        for (size_t grid = 0; grid < job->n_grids; grid++) add_to_grid(job, grid, size, energies, probabilities);
    }
    job->mass = vd_sum(mass), job->energy = vd_sum(energy);
    job->min_energy = lowest_lane(low), job->max_energy = -lowest_lane(-high);
}

void OLM_KERNEL(olm_clamp)(clamp_job *job) {
    const size_t n_visible = job->n_visible, width = job->width;
    size_t *on = job->scratch;
    for (size_t sample = 0; sample < job->n_samples; sample++) {
        const uint8_t *x = job->data + sample * n_visible;
        size_t n_on = 0;
        if (job->n_letters) {
            for (; n_on < n_visible; n_on++) on[n_on] = n_on * job->n_letters + x[n_on];
        } else {
#pragma GCC unroll 8
            for (size_t j = 0; j < n_visible; j++) on[n_on] = j, n_on += x[j] != 0;
        }
        double bias = 0;
        for (size_t k = 0; k < n_on; k++) bias += job->visible_bias[on[k]];
        vd product = vd_splat(1), linear = {0}, entropy = {0}, log_product = {0};
        uint64_t state = 0;
        for (size_t i = 0; i < width; i += LANES) {
            vd fields[LANES / VD_LANES];
            memcpy(fields, job->hidden_bias + i, sizeof fields);
            for (size_t k = 0; k < n_on; k++) {
#pragma GCC unroll 8
                for (int c = 0; c < LANES / VD_LANES; c++)
                    fields[c] += vd_load(job->weights + on[k] * width + i + c * VD_LANES);
            }
            for (size_t c = 0; c < LANES / VD_LANES && i + c * VD_LANES < job->n_hidden; c++) {
                const vd size = magnitude(fields[c]), odds = vd_select(size < 708.0, vd_exp(-size), vd_splat(0));
                product *= 1.0 + odds;
                linear += vd_max(fields[c], vd_splat(0));
                entropy += size * odds / (1.0 + odds);
                for (int lane = 0; lane < VD_LANES && width <= 64; lane++)
                    state |= (uint64_t)(fields[c][lane] > 0) << (i + c * VD_LANES + lane);
            }
            if (i + LANES == width || (i + LANES) % STEEP_RUN == 0) {
                log_product += vd_log(product);
                product = vd_splat(1);
            }
        }
        job->states[sample] = (int64_t)state;
        job->log_weights[sample] = bias + vd_sum(linear + log_product);
        job->entropies[sample] = vd_sum(entropy + log_product);
    }
}
