/* Sums of a panel's rows in 16 bits, which take half the loads that floats do.
 *
 * Each column of a span has its own unit of rounding: the least power of two in which every sum fits. What is
 * rounded is the running total down the column, so that the errors of neighbours cancel and no value is
 * lost for being small. Each 32-bit lane holds two columns, from two vectors of floats. */
#ifndef OLM_ROUNDED_ROWS_H
#define OLM_ROUNDED_ROWS_H

#include "_sparse_rows.h"

/* Hidden units in a panel. */
#define PANEL 64
#define PANEL_VECTORS (PANEL / VF_LANES)
#define PANEL_SHORTS (PANEL / VH_LANES)

typedef struct {
    vf unit[PANEL_VECTORS]; /* over 65536, since a sum is read from the upper half of a lane */
    vh rows[SPAN * PANEL_SHORTS];
} rounded_span;

/* With `paired`, the sum of every two rows follows them. */
OLM_INLINE void round_rows(const int paired, rounded_span *restrict span, const vf *rows, size_t count) {
    vf highest[PANEL_VECTORS] = {{0}}, total[PANEL_VECTORS] = {{0}}, scale[PANEL_VECTORS];
    for (const vf *row = rows; row < rows + count * PANEL_VECTORS; row += PANEL_VECTORS)
        FOR_STRIP(k, PANEL_VECTORS) highest[k] += vf_max(row[k], (vf){0}), total[k] += row[k];
    FOR_STRIP(k, PANEL_VECTORS) {
        const vf reach = vf_max(vf_max(highest[k], highest[k] - total[k]), vf_splat(1e-20f));
        scale[k] = (vf)((vu)((32767 - SPAN) / reach) & 0x7f800000);
        span->unit[k] = 0x1p-16f / scale[k], total[k] = (vf){0};
    }
    vh last[PANEL_SHORTS] = {{0}}, *to = span->rows;
    for (size_t done = 0; done < count; done += 1 + paired, to += (1 + 2 * paired) * PANEL_SHORTS)
        FOR_STRIP(k, PANEL_SHORTS) {
            const vh before = last[k];
            FOR_STRIP(i, 1 + paired) {
                const vf *row = rows + (done + i) * PANEL_VECTORS + 2 * k;
                FOR_STRIP(half, 2) total[2 * k + half] += row[half] * scale[2 * k + half];
                const vh now = pack_rounded(total[2 * k] + LOW_BITS_ROUNDER, total[2 * k + 1] + LOW_BITS_ROUNDER);
                to[i * PANEL_SHORTS + k] = now - last[k], last[k] = now;
            }
            if (paired) to[2 * PANEL_SHORTS + k] = last[k] - before;
        }
}

OLM_INLINE void add_row(vh *sum, const rounded_span *span, size_t row) {
    const lanes *at = row_at(span->rows, row * PANEL * sizeof(int16_t));
    ABREAST(PANEL_SHORTS, sum, sum[k] + (vh)at[k])
}

/* sum = the listed rows. */
OLM_INLINE void sum_rounded(vh *sum, const rounded_span *span, const selection *on) {
    const uint8_t *unit = on->units, *end = unit + on->count;
    ABREAST(PANEL_SHORTS, sum, (vh){0})
    for (; unit + 4 <= end; unit += 4)
        FOR_STRIP(i, 4) add_row(sum, span, unit[i]);
    for (; unit < end; unit++) add_row(sum, span, *unit);
}

/* to = start + a sum of rounded rows. */
OLM_INLINE void add_unrounded(vf *to, const vf *start, const vh *sum, const rounded_span *span) {
    FOR_STRIP(k, PANEL_VECTORS) {
        const vu both = (vu)sum[k / 2];
        to[k] = start[k] + __builtin_convertvector((vi)(k % 2 ? both & 0xffff0000 : both << 16), vf) * span->unit[k];
    }
}

#endif
