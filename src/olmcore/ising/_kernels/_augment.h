#ifndef OLM_AUGMENT_H
#define OLM_AUGMENT_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* A model is a word of negative links, in the gauge where spin 0 has none: link (i, j), with
 * 0 < i < j, is bit (j - 1)(j - 2)/2 + i - 1. Twelve spins fill 55 bits. */
enum { MAX_SPINS = 12, MAX_LEVELS = 67, MAX_STATES = 1 << (MAX_SPINS - 2) };

/* Adds a spin to each parent, and keeps one child of each class. */
typedef struct {
    int n_spins;                        /* of a parent: 2 to MAX_SPINS - 1 */
    int min_frustrated, max_frustrated; /* triangles of the children that are wanted */
    size_t n_parents;
    const uint64_t *parent_links;
    const uint32_t *parent_multiplicity;
    size_t capacity; /* of the outputs; the kernel stops before a parent that might not fit */
    uint64_t *links;
    uint32_t *multiplicity;
    uint16_t *degeneracy; /* child, number of unsatisfied links; or NULL */
    size_t n_done, n_children;
} augment_job;

OLM_DECLARE_KERNEL(olm_augment, augment_job)

#endif
