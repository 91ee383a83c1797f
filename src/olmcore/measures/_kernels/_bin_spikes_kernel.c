/* Sorted spikes that share a bin form a run, so m_k is a count of run lengths. No empty bin is
 * ever visited, and a run of one spike costs only a bit in a mask. */
#include <math.h>
#include <string.h>

#include "_bin_spikes.h"

#define LANES (OLM_BYTES / 8)
typedef double reals __attribute__((vector_size(OLM_BYTES)));
typedef uint64_t words __attribute__((vector_size(OLM_BYTES)));

/* Adding this rounds a double to the nearest whole number. */
#define ROUNDER 0x1.8p52

/* Set bit j if ticks[j] and ticks[j + 1] lie in different bins.
 *
 * A tick's bin is that of the nearest centre. Its distance from a tie is at least 1 / (2 width),
 * which the rounding errors cannot cross below 2^48 ticks: every CPU path finds the same bins. */
static inline uint64_t run_ends(const double *ticks, double centre, double inverse_width) {
    words found = {0}, bit;
    for (int lane = 0; lane < LANES; lane++) bit[lane] = (uint64_t)1 << lane;
#pragma GCC unroll 16
    for (int j = 0; j < SPIKE_WORD; j += LANES) {
        reals here, next;
        memcpy(&here, ticks + j, sizeof here);
        memcpy(&next, ticks + j + 1, sizeof next);
        here = (here - centre) * inverse_width + ROUNDER;
        next = (next - centre) * inverse_width + ROUNDER;
        found |= (words)(here != next) & (bit << j);
    }
    uint64_t ends = 0;
    for (int lane = 0; lane < LANES; lane++) ends |= found[lane];
    return ends;
}

/* Add to m_k the spikes in bins of one width that begin at `origin`. Return the largest k. */
static int64_t count_runs(const double *ticks, int64_t count, int64_t origin, int64_t width, uint32_t *multiplicities) {
    const double centre = origin + 0.5 * (width - 1), inverse_width = 1.0 / width;
    int64_t last_end = -1, longest = 1;
    for (int64_t base = 0; base < count; base += SPIKE_WORD) {
        uint64_t ends = run_ends(ticks + base, centre, inverse_width);
        if (count - base <= SPIKE_WORD) {
            uint64_t last = (uint64_t)1 << (count - base - 1);
            ends = (ends & (last - 1)) | last;
        }
        if (!ends) continue;
        uint64_t starts = ends << 1 | (last_end == base - 1);
        multiplicities[1] += __builtin_popcountll(ends & starts);
        uint64_t long_ends = ends & ~starts, long_starts = starts & ~ends;
        if (!(starts & 1)) {
            int64_t length = base + __builtin_ctzll(long_ends) - last_end;
            multiplicities[length]++;
            longest = length > longest ? length : longest;
            long_ends &= long_ends - 1;
        }
        for (; long_ends; long_ends &= long_ends - 1, long_starts &= long_starts - 1) {
            int64_t length = __builtin_ctzll(long_ends) - __builtin_ctzll(long_starts) + 1;
            multiplicities[length]++;
            longest = length > longest ? length : longest;
        }
        last_end = base + SPIKE_WORD - 1 - __builtin_clzll(ends);
    }
    return longest;
}

static int64_t count_below(const double *ticks, int64_t count, double limit) {
    int64_t low = 0, high = count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (ticks[middle] < limit) low = middle + 1;
        else high = middle;
    }
    return low;
}

void OLM_KERNEL(bin_spikes)(spike_job *job) {
    const double total = job->n_spikes;
    uint32_t *multiplicities = job->multiplicities;
    for (size_t scale = 0; scale < job->n_scales; scale++) {
        /* The first n_ticks mod n bins are one tick longer. */
        int64_t width = job->n_ticks / job->n_bins[scale];
        int64_t border = job->n_ticks % job->n_bins[scale] * (width + 1);
        int64_t early = count_below(job->ticks, job->n_spikes, border);
        int64_t first = count_runs(job->ticks, early, 0, width + 1, multiplicities);
        int64_t second = count_runs(job->ticks + early, job->n_spikes - early, border, width, multiplicities);

        double resolution = 0, relevance = 0;
        for (int64_t k = first > second ? first : second; k > 0; k--) {
            if (!multiplicities[k]) continue;
            double spikes = (double)k * multiplicities[k], surprise = log(total / k);
            resolution += spikes * surprise;
            relevance += spikes * (multiplicities[k] == 1 ? surprise : log(total / spikes));
            multiplicities[k] = 0;
        }
        job->resolution[scale] = resolution / total;
        job->relevance[scale] = relevance / total;
    }
}
