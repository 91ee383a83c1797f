#include <stddef.h>

#include "dispatch.h"

enum {
    IMAX_TILE = 16,     /* rows in a tile */
    IMAX_MAX_LANES = 4, /* doubles in a narrow vector */
    IMAX_MAX_CLASSES = 64
};

/* `point` and `gradient` hold one student and then the other: its weights, its first threshold,
 * and the logarithms of the gaps to its next ones. */
typedef struct {
    size_t n_rows, n_classes, width[2];
    const float *tiles[2]; /* [tile][column][row], zero past the last row */
    const double *point;
    double temperature, penalty;
    double *steps; /* scratch: 2 (n_classes - 1) for each row of the tiles */
    double *sums;  /* scratch: IMAX_MAX_LANES for each entry of the point or cell of the table */
    double *table; /* scratch: n_classes^2 */
    double *gradient, loss;
} imax_job;

OLM_DECLARE_KERNEL(imax_loss, imax_job)
