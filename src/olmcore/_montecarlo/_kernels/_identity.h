/* Compare aligned sequences with all the others, letter by letter. */
#ifndef OLM_IDENTITY_H
#define OLM_IDENTITY_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

enum { SEQUENCES_AT_ONCE = 256 };

typedef struct {
    size_t n_sites, n_sequences;
    size_t stride; /* n_sequences rounded up to a multiple of SEQUENCES_AT_ONCE */
    size_t first, last, fewest_matches;
    const uint8_t *columns; /* site, stride */
    int64_t *counts;        /* for the sequences from `first` to before `last`; zero at
                               first */
    /* If not NULL, a forest in which relatives are joined, and nothing is
     * counted. Each sequence is at first its own parent. */
    int64_t *parents;
} identity_job;

OLM_DECLARE_KERNEL(olm_compare_sequences, identity_job)

#endif
