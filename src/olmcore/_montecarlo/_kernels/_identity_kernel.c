#include <string.h>

#include "_identity.h"
#include "vector.h"

static int64_t root(int64_t *parents, int64_t node) {
  while (parents[node] != node)
    node = parents[node] = parents[parents[node]];
  return node;
}

void OLM_KERNEL(olm_compare_sequences)(identity_job *job) {
  typedef uint8_t bytes
      __attribute__((vector_size(OLM_BYTES), aligned(1), may_alias));
  enum { VECTORS = 4, WIDTH = VECTORS * OLM_BYTES };
  const uint32_t fewest = (uint32_t)job->fewest_matches;
  /* A link need be seen from only one of its ends. */
  const size_t end = job->parents ? job->last : job->n_sequences;
  /* The others' letters stay in the cache while all of this task's sequences
   * pass them. */
  for (size_t others = 0; others < end; others += WIDTH) {
    const uint32_t count =
        end - others < WIDTH ? (uint32_t)(end - others) : WIDTH;
    for (size_t own = job->first; own < job->last; own++) {
      uint32_t matches[WIDTH] = {0}, found = 0;
      /* A byte counts up to 255. */
      for (size_t first = 0; first < job->n_sites; first += 255) {
        bytes equal[VECTORS] = {{0}};
        for (size_t j = first; j < job->n_sites && j < first + 255; j++) {
          const uint8_t *column = job->columns + j * job->stride;
          OLM_UNROLL for (int k = 0; k < VECTORS; k++) equal[k] -=
              (bytes)(((const bytes *)(column + others))[k] == column[own]);
        }
        uint8_t tally[WIDTH];
        memcpy(tally, equal, WIDTH);
        for (int k = 0; k < WIDTH; k++)
          matches[k] += tally[k];
      }
      for (uint32_t k = 0; k < count; k++)
        found += matches[k] >= fewest;
      if (!job->parents) {
        job->counts[own - job->first] += found;
      } else if (found) {
        const int64_t family = root(job->parents, (int64_t)own);
        for (uint32_t k = 0; k < count; k++)
          if (matches[k] >= fewest)
            job->parents[root(job->parents, (int64_t)(others + k))] = family;
      }
    }
  }
}
