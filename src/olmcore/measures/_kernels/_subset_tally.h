/* A subset's states by their frequency, and the sums that follow from them. */
#ifndef OLM_SUBSET_TALLY_H
#define OLM_SUBSET_TALLY_H

#include "_subsets.h"

#include <math.h>

#include "vector.h"

/* Inlined into one function, the loops would be short of registers. */
#define APART static __attribute__((noinline))

OLM_INLINE int64_t log_of(const subset_job *job, uint32_t x) {
    return x < job->n_logs ? job->logs[x] : llrint(log(x) * job->scale);
}

OLM_INLINE void add_state(subset_tally *tally, uint32_t k) {
    if (k < SUBSET_BYTE) tally->small[k]++;
    else tally->large[tally->n_large++] = k;
}

OLM_INLINE int64_t excess_of(const subset_job *job, uint32_t k, uint32_t omega) {
    return k * (log_of(job, k) - log_of(job, omega));
}

static void begin_tally(subset_tally *tally, const subset_tally *alone) {
    memcpy(tally->small, alone->small, sizeof tally->small);
    tally->n_large = 0;
    tally->excess = alone->excess;
}

APART void write_sums(subset_job *job, const subset_tally *tally, const subset_tally *alone, int64_t *sums) {
    int64_t of_states = 0, of_frequencies = 0;
    for (uint32_t first = 0; first < SUBSET_BYTE; first += 8) {
        uint64_t pairs[4];
        memcpy(pairs, tally->small + first, sizeof pairs);
        if (!(pairs[0] | pairs[1] | pairs[2] | pairs[3])) continue;
        for (uint32_t k = first; k < first + 8; k++) {
            const uint32_t mass = k * tally->small[k];
            of_states += mass * job->logs[k];
            of_frequencies += mass * log_of(job, mass);
        }
    }
    /* Equal high frequencies meet in a hash table, whose slots hold k and k m_k. */
    const uint32_t n_large = tally->n_large + alone->n_large;
    const int shift = __builtin_clz(2 * n_large + 1);
    uint32_t n_filled = 0;
    for (uint32_t i = 0; i < n_large; i++) {
        const uint64_t k = i < alone->n_large ? alone->large[i] : tally->large[i - alone->n_large];
        uint32_t slot = (uint32_t)(k * 0x9e3779b1u) >> shift;
        while (job->slots[slot] && job->slots[slot] >> 32 != k) slot = (slot + 1) & (~0u >> shift);
        if (!job->slots[slot]) job->filled[n_filled++] = slot;
        job->slots[slot] = (job->slots[slot] | k << 32) + k;
    }
    for (uint32_t i = 0; i < n_filled; i++) {
        uint64_t *slot = job->slots + job->filled[i];
        const uint32_t mass = (uint32_t)*slot;
        of_states += mass * log_of(job, *slot >> 32);
        of_frequencies += mass * log_of(job, mass);
        *slot = 0;
    }
    sums[0] = of_states, sums[1] = of_frequencies, sums[2] = job->with_excess ? tally->excess : 0;
    sums[3] = tally->small[1];
}

#endif
