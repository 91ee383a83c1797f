/* Visit states x of 0/1 bits, and gather Q(x) = constant + sum a_i x_i + sum_{i<j} b_ij x_i x_j. */
#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* A block is every state of the lowest bits, at one state of the others. */
enum { SCAN_BLOCK_BITS = 10, SCAN_MAX_BITS = 48, SCAN_COPIES = 4, SCAN_FINE_SHIFT = 40 };

enum {
    SCAN_COUNT, /* counts[Q + copy * size] += 1, in `copies` histograms */
    SCAN_HASH,  /* counts holds `size` slots, a power of two, of (Q, count) */
    SCAN_RANGE, /* sums = (min Q, max Q) */
    SCAN_WEIGH, /* sums = (sum of w, sum of w Q), with w = exp(-Q) */
    SCAN_FINE,  /* y = min(Q + offset, top) has a group, its leading bits less offset's, and a bin,
                 * round(y scale + shift). counts[group + bin] gains 1 << count_shift, and y's next
                 * `place_bits` bits, which place it in its group */
    SCAN_BINS   /* sums[cell + copy * size] += w; the cell is floor(Q scale + offset), below `size` */
};

typedef struct {
    int mode, n_bits, copies, count_shift, place_bits;
    double constant;
    const double *linear, *quadratic; /* b is symmetric, with a zero diagonal */
    uint64_t first_block, n_blocks;
    size_t size;
    double scale, offset, shift, top;
    int64_t *counts;
    double *sums;
    int64_t room; /* slots that SCAN_HASH may still take; negative once it has given up */
} scan_job;

OLM_DECLARE_KERNEL(olm_scan, scan_job)
