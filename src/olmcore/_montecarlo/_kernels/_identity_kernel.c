#include <string.h>

#include "_identity.h"
#include "vector.h"

typedef uint8_t bytes __attribute__((vector_size(OLM_BYTES), aligned(1), may_alias));
enum { VECTORS = 4, WIDTH = VECTORS * OLM_BYTES };

/* Count, over some sites, the letters that WIDTH sequences share with one. Tell if any has `least`. */
static inline int count_matches(const identity_job *job, size_t own, size_t others, size_t first, size_t last,
                                uint8_t least, uint8_t *tally) {
    bytes equal[VECTORS] = {{0}}, enough = {0};
    for (size_t j = first; j < last; j++) {
        const uint8_t *column = job->columns + j * job->stride;
        OLM_UNROLL
        for (int k = 0; k < VECTORS; k++) equal[k] -= (bytes)(((const bytes *)(column + others))[k] == column[own]);
    }
    OLM_UNROLL
    for (int k = 0; k < VECTORS; k++) {
        ((bytes *)tally)[k] = equal[k];
        enough |= (bytes)(equal[k] >= least);
    }
    uint64_t words[OLM_BYTES / 8], any = 0;
    memcpy(words, &enough, OLM_BYTES);
    for (int k = 0; k < OLM_BYTES / 8; k++) any |= words[k];
    return any != 0;
}

static int64_t root(int64_t *parents, int64_t node) {
    while (parents[node] != node) node = parents[node] = parents[parents[node]];
    return node;
}

void OLM_KERNEL(olm_compare_sequences)(identity_job *job) {
    const uint32_t fewest = (uint32_t)job->fewest_matches;
    /* Most strangers have too many mismatches in the first `probe` sites. A byte counts up to 255. */
    const size_t allowed = job->n_sites - fewest, wanted = 2 * allowed + 8 < 255 ? 2 * allowed + 8 : 255;
    const size_t probe = wanted < job->n_sites ? wanted : job->n_sites;
    const uint8_t hopeful = probe > allowed ? (uint8_t)(probe - allowed) : 0;
    /* A link need be seen from only one of its ends. */
    const size_t end = job->parents ? job->last : job->n_sequences;
    /* The others' letters stay in the cache while all of this task's sequences pass them. */
    for (size_t others = 0; others < end; others += WIDTH) {
        const uint32_t count = end - others < WIDTH ? (uint32_t)(end - others) : WIDTH;
        for (size_t own = job->first; own < job->last; own++) {
            uint8_t tally[WIDTH];
            if (!count_matches(job, own, others, 0, probe, hopeful, tally)) continue;
            uint32_t matches[WIDTH], found = 0;
            for (int k = 0; k < WIDTH; k++) matches[k] = tally[k];
            for (size_t first = probe; first < job->n_sites; first += 255) {
                const size_t last = first + 255 < job->n_sites ? first + 255 : job->n_sites;
                count_matches(job, own, others, first, last, 0, tally);
                for (int k = 0; k < WIDTH; k++) matches[k] += tally[k];
            }
            for (uint32_t k = 0; k < count; k++) found += matches[k] >= fewest;
            if (!job->parents) {
                job->counts[own - job->first] += found;
            } else if (found) {
                const int64_t family = root(job->parents, (int64_t)own);
                for (uint32_t k = 0; k < count; k++)
                    if (matches[k] >= fewest) job->parents[root(job->parents, (int64_t)(others + k))] = family;
            }
        }
    }
}
