/* Quasi-Newton ascent of an Ising machine's log-likelihood. objective.py gives the mathematics. */
#ifndef OLM_ASCEND_H
#define OLM_ASCEND_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* `n_states` is padded to a multiple of the first, and every vector of parameters or of patterns to
 * a multiple of the second, with zeros. */
enum { STATE_TILE = 32, PADDING = 8 };

/* The patterns, grouped by their row in one of the two tables, and ascending within a group. */
typedef struct {
    size_t count;
    const uint32_t *starts;   /* count + 1: where each group begins in the two lists below */
    const uint32_t *patterns; /* each one's place in `frequencies` */
    const uint32_t *partners; /* where its row of the other table begins */
} grouping;

typedef struct {
    size_t n_states, n_rows, n_visible, n_patterns;
    const double *prior;       /* states */
    const double *design;      /* rows x states: each spin's values, then ones for the bias */
    const double *frequencies; /* patterns in the order of `by_high`, padded */
    grouping by_low, by_high;

    size_t n_starts, stride, max_iterations;
    double tolerance;
    double *points;    /* starts x stride: rows x visible parameters, moved in place */
    double *gradients; /* starts x stride */
    double *values;    /* starts */
    int64_t *iterations;
    double *scratch; /* ascend_scratch(job) zeros, starting on a cache line */
} ascend_job;

static inline size_t padded(size_t count) { return (count + PADDING - 1) / PADDING * PADDING; }

/* A pattern is split into its low bits and the rest, and each part has a table. */
static inline size_t low_bits(const ascend_job *job) { return (job->n_visible + 1) / 2; }

static inline size_t ascend_scratch(const ascend_job *job) {
    size_t table_rows = (size_t)4 << low_bits(job);
    return (table_rows + 3 * job->n_visible) * job->n_states + padded(job->n_patterns) + PADDING * job->n_patterns +
           (job->stride + 5) * job->stride;
}

OLM_DECLARE_KERNEL(olm_ascend, ascend_job)

#endif
