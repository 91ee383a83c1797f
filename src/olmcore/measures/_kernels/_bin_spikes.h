/* H[s] and H[k] of one spike train, at each number of bins. */
#ifndef OLM_BIN_SPIKES_H
#define OLM_BIN_SPIKES_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Spikes are taken a machine word at a time, so this many ticks past the last must be readable. */
#define SPIKE_WORD 64

typedef struct {
    const double *ticks; /* whole numbers, rising, below n_ticks */
    int64_t n_spikes;
    int64_t n_ticks; /* at most 2^48 */
    const int64_t *n_bins;
    size_t n_scales;
    uint32_t *multiplicities; /* n_spikes + 1 zeros, which are zeros again afterwards */
    double *resolution;       /* for each scale, in nats */
    double *relevance;
} spike_job;

OLM_DECLARE_KERNEL(bin_spikes, spike_job)

#endif
