#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* How a column is stored in its word: its one bit, a bit for each letter, or its letter's number. */
enum { SUBSET_BIT, SUBSET_LETTERS, SUBSET_NUMBER };
/* The lanes of a word, and the least frequency that a byte cannot count. */
enum { SUBSET_LANES = 64, SUBSET_BYTE = 256 };

typedef struct {
    int32_t word, shift, width, kind;
} subset_field;

/* The distinct rows order[start : start + count], which were seen `mass` times in all. */
typedef struct {
    uint32_t start, count, mass;
} subset_group;

typedef struct {
    uint32_t row, rank, letter;
} subset_note;

/* States by their frequency k: m_k below SUBSET_BYTE, and a list of the higher k. */
typedef struct {
    uint32_t small[SUBSET_BYTE], n_large, *large;
    int64_t excess;
} subset_tally;

/* The rows, grouped by their state in some columns. A row that is alone stays so whatever column
 * is added, so it leaves the groups for the tally. */
typedef struct {
    int32_t column;
    size_t n_groups;
    subset_group *groups;
    subset_tally alone;
} subset_level;

typedef struct {
    /* The table: words[word][row], for distinct rows. */
    size_t n_rows;
    const uint64_t *words;
    const uint32_t *weights;
    const subset_field *fields;
    uint32_t n_samples;
    /* ln x in units of 1 / scale, so that sums are exact in any order. The first n_logs, at
     * least SUBSET_BYTE, are listed. */
    const int64_t *logs;
    size_t n_logs;
    double scale;
    int with_excess;

    /* For each parent, a row of `depth` columns, add each column of its range in turn, and write
     * four sums over the states s, which were seen k times and hold Omega distinct rows:
     * sum_s k ln k, sum_k k m_k ln(k m_k), the excess sum_s k ln(k / Omega), and m_1. */
    size_t n_parents, depth;
    const int32_t *parents, *ranges;
    int64_t *sums;

    /* Kept between calls, so that parents share the work on their first columns. */
    size_t n_levels;
    subset_level *levels;
    uint32_t *order;

    /* Scratch. `cells` and `slots` are left at zero. */
    subset_note *notes;
    uint32_t *starts, *seen, *filled;
    uint64_t *cells, *slots;
    subset_group *unsorted;
    subset_tally *tallies;
} subset_job;

OLM_DECLARE_KERNEL(olm_score_subsets, subset_job)
