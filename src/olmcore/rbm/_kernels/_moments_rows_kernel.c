/* The sum over rows of data. Its two products, up to the fields and back to the moments, go by lists of the
 * indicators that are on where those are few, and otherwise by tables of the sums of every four rows. */
#include <math.h>

#include "_bits.h"
#include "_moments.h"
#include "_strips.h"
#include "_transpose.h"

/* In vectors. The eight tables of a word of 32 bits take 16 kB. */
enum { LISTED_STRIP = 8, TABLED_STRIP = OLM_BYTES == 64 ? 2 : 4 };

/* The rows from `first`, and for each of them a strip's part of ln Z p(x) = linear + ln factor. */
typedef struct {
    size_t first, count;
    uint32_t *ends[ROWS_AT_ONCE + 1];
    double linear[ROWS_AT_ONCE], factor[ROWS_AT_ONCE];
} batch;

/* Sums out `size` vectors of hidden units from `column`, and turns their fields into share x p(s|x).
 * ln(1 + e^f) = max(f, 0) + ln(1 + e^-|f|), with one logarithm for all units. */
OLM_INLINE void sum_out(const int size, vf *field, const rows_job *job, size_t column, batch *rows, size_t row) {
    const float share = job->shares ? (float)job->shares[rows->first + row] : 0;
    const vf zero = {0}, one = vf_splat(1);
    vi place;
    for (int lane = 0; lane < VF_LANES; lane++) place[lane] = (int32_t)(column - job->n_hidden) + lane;
    /* From a half in each lane, so that the product of 128 factors of 2 is still a float. */
    vf linear = zero, product = vf_splat(0.5f);
    FOR_STRIP(k, size) {
        const vi real = place + k * VF_LANES < 0, bias = place + k * VF_LANES == 0;
        const vf f = field[k];
        if (k == size - 1 && column + k * VF_LANES == job->n_hidden) {
            linear += f, field[k] = vf_select(bias, vf_splat(share), zero);
            break;
        }
        const vf tail = vf_exp2_bounded(vf_max(vf_min(f, -f), vf_splat(-40)) * 1.44269504f);
        linear += vf_select(real, vf_max(f, zero), f);
        product *= vf_select(real, one + tail, one);
        field[k] = share * vf_select(real, vf_select(f > 0, one, tail) / (one + tail), vf_select(bias, one, zero));
    }
    rows->linear[row] = add_lanes(linear), rows->factor[row] = multiply_lanes(product);
}

static void take_logs(const rows_job *job, batch *rows) {
    for (size_t row = 0; row < rows->count; row += VD_LANES)
        vd_store(rows->linear + row,
                 vd_load(rows->linear + row) + vd_log(vd_load(rows->factor + row) * (1 << VF_LANES)));
    for (size_t row = 0; row < rows->count; row++) job->log_weights[rows->first + row] += rows->linear[row];
}

/* Lists the table's rows that a row of data has on, as offsets, and returns the end of the list. */
OLM_INLINE uint32_t *list_units(const rows_job *job, const uint8_t *row, uint32_t *list) {
    const uint32_t width = (uint32_t)job->width, q = (uint32_t)job->n_letters;
    if (q)
        for (uint32_t site = 0; site < job->row_bytes; site++) *list++ = (site * q + row[site]) * width;
    else
        for (uint32_t byte = 0; byte < job->row_bytes; byte += 8) {
            uint64_t word;
            for (memcpy(&word, row + byte, 8); word; word &= word - 1)
                *list++ = (8 * byte + (uint32_t)__builtin_ctzll(word)) * width;
        }
    return list;
}

OLM_INLINE void add_strip(const int size, float *to, const vf *terms) {
    FOR_STRIP(k, size) vf_store(to + k * VF_LANES, vf_load(to + k * VF_LANES) + terms[k]);
}

OLM_INLINE void sum_by_lists(const int size, const rows_job *job, size_t column, batch *rows) {
    const float *table = job->table + column, *bias = table + job->bias_row * job->width;
    vf total[LISTED_STRIP] = {0};
    for (size_t row = 0; row < rows->count; row++) {
        /* Two sums for a narrow strip, so that an addition need not wait for the last. */
        vf field[LISTED_STRIP], other[LISTED_STRIP] = {0};
        const uint32_t *unit = rows->ends[row], *const end = rows->ends[row + 1];
        ABREAST(size, field, vf_load(bias + k * VF_LANES))
        for (; size <= 4 && unit + 1 < end; unit += 2)
            FOR_STRIP(k, size) {
                field[k] += vf_load(table + unit[0] + k * VF_LANES);
                other[k] += vf_load(table + unit[1] + k * VF_LANES);
            }
        for (; unit < end; unit++) ABREAST(size, field, field[k] + vf_load(table + *unit + k * VF_LANES))
        ABREAST(size, field, field[k] + other[k])
        sum_out(size, field, job, column, rows, row);
        if (!job->shares) continue;
        ABREAST(size, total, total[k] + field[k])
        float *const moments = job->moments + column;
        for (unit = rows->ends[row]; unit < end; unit++) add_strip(size, moments + *unit, field);
    }
    if (job->shares) add_strip(size, job->moments + job->bias_row * job->width + column, total);
}

/* Rows of floats, or of words of bits, and the distance from one to the next. */
typedef struct {
    const void *start;
    size_t apart;
} strided;

/* Each of the `count` rows of `sums` gains those of the 32 rows of `terms` that its word selects. */
OLM_INLINE void add_selected(const int size, strided sums, strided terms, strided words, size_t count) {
    vf tables[8][16][size];
    for (int group = 0; group < 8; group++) {
        vf sum[TABLED_STRIP];
        ABREAST(size, tables[group][0], sum[k] = (vf){0})
        FOR_STRIP(bit, 4) {
            ABREAST(size, sum, row_at(terms.start, (4 * group + bit) * terms.apart)[k])
            FOR_STRIP(i, 1 << bit) ABREAST(size, tables[group][(1 << bit) + i], tables[group][i][k] + sum[k])
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, (const char *)words.start + i * words.apart, 4);
        if (!word) continue;
        /* So shifted, each four bits are the offset in bytes of a row of their table. */
        const uint64_t offsets = (uint64_t)word * sizeof tables[0][0];
        const lanes *entry[8];
        ABREAST(8, entry, row_at(tables[k], offsets >> 4 * k & 15 * sizeof tables[0][0]))
        lanes *to = row_at(sums.start, i * sums.apart);
        FOR_STRIP(k, size) {
            const vf low = (entry[0][k] + entry[1][k]) + (entry[2][k] + entry[3][k]);
            to[k] += low + ((entry[4][k] + entry[5][k]) + (entry[6][k] + entry[7][k]));
        }
    }
}

OLM_INLINE void sum_by_tables(const int size, const rows_job *job, size_t column, batch *rows) {
    vf fields[ROWS_AT_ONCE][size], total[TABLED_STRIP] = {0};
    const size_t apart = job->width * sizeof(float), count = rows->count;
    const uint8_t *bits = job->rows + rows->first * job->row_bytes;
    const float *table = job->table + column;
    for (size_t row = 0; row < count; row++)
        ABREAST(size, fields[row], vf_load(table + job->bias_row * job->width + k * VF_LANES))
    for (size_t unit = 0; unit < job->n_indicators; unit += 32)
        add_selected(size, (strided){fields, sizeof *fields}, (strided){table + unit * job->width, apart},
                     (strided){bits + unit / 8, job->row_bytes}, count);
    for (size_t row = 0; row < count; row++) {
        sum_out(size, fields[row], job, column, rows, row);
        ABREAST(size, total, total[k] + fields[row][k])
    }
    if (!job->shares) return;

    add_strip(size, job->moments + job->bias_row * job->width + column, total);
    memset(fields + count, 0, (ROWS_AT_ONCE - count) * sizeof *fields);
    for (size_t row = 0; row < count; row += 32) {
        const uint32_t *words = job->lists + row / 64 * 16 * job->row_bytes + row / 32 % 2;
        add_selected(size, (strided){job->moments + column, apart}, (strided){fields + row, sizeof *fields},
                     (strided){words, 8}, job->n_indicators);
    }
}

/* For every 64 rows, a word for each indicator, with a bit for each row. */
static void transpose_rows(const rows_job *job, const batch *rows) {
    uint64_t words[64];
    char *to = (char *)job->lists;
    for (size_t row = 0; row < rows->count; row += 64)
        for (size_t byte = 0; byte < job->row_bytes; byte += 8, to += sizeof words) {
            const uint8_t *from = job->rows + (rows->first + row) * job->row_bytes + byte;
            const size_t count = rows->count - row < 64 ? rows->count - row : 64;
            for (size_t i = 0; i < count; i++) memcpy(words + i, from + i * job->row_bytes, 8);
            for (size_t i = count; i < 64; i++) words[i] = 0;
            transpose_bits(words);
            memcpy(to, words, sizeof words);
        }
}

/* A listed indicator costs about as much as 16 bits do by tables, and the tables as 32 rows. */
static int is_dense(const rows_job *job, const batch *rows) {
    size_t on = 0;
    for (size_t byte = 0; !job->n_letters && byte < rows->count * job->row_bytes; byte += 8) {
        uint64_t word;
        memcpy(&word, job->rows + rows->first * job->row_bytes + byte, 8);
        on += (size_t)__builtin_popcountll(word);
    }
    return 16 * on > (rows->count + 32) * job->n_indicators;
}

void OLM_KERNEL(olm_sum_rows)(rows_job *job) {
    const size_t vectors = job->n_hidden / VF_LANES + 1;
    batch rows = {.ends = {job->lists}};
    for (; rows.first < job->n_rows; rows.first += ROWS_AT_ONCE) {
        rows.count = job->n_rows - rows.first < ROWS_AT_ONCE ? job->n_rows - rows.first : ROWS_AT_ONCE;
        const int by_tables = is_dense(job, &rows);
        if (by_tables && job->shares) transpose_rows(job, &rows);
        for (size_t row = 0; !by_tables && row < rows.count; row++)
            rows.ends[row + 1] = list_units(job, job->rows + (rows.first + row) * job->row_bytes, rows.ends[row]);
        /* A strip of the table stays in the cache while these rows pass it. */
        for (size_t done = 0; done < vectors; take_logs(job, &rows)) {
            const size_t left = vectors - done, column = done * VF_LANES;
            if (by_tables && left >= TABLED_STRIP)
                sum_by_tables(TABLED_STRIP, job, column, &rows), done += TABLED_STRIP;
            else if (by_tables && left >= 2) sum_by_tables(2, job, column, &rows), done += 2;
            else if (by_tables) sum_by_tables(1, job, column, &rows), done += 1;
            else if (left >= 8) sum_by_lists(8, job, column, &rows), done += 8;
            else if (left >= 4) sum_by_lists(4, job, column, &rows), done += 4;
            else if (left == 3) sum_by_lists(3, job, column, &rows), done += 3;
            else if (left == 2) sum_by_lists(2, job, column, &rows), done += 2;
            else sum_by_lists(1, job, column, &rows), done += 1;
        }
    }
}
