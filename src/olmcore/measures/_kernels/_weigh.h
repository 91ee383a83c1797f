/* Averages over p(E) ~ W(E) exp(-J E), at each of some couplings J. */
#ifndef OLM_WEIGH_H
#define OLM_WEIGH_H

#include <stddef.h>

#include "dispatch.h"

/* The number of levels is padded to a multiple of this, with levels of no weight. */
enum { LEVEL_PADDING = 8 };

typedef struct {
    size_t n_levels, n_couplings;
    const double *excess, *log_degeneracy, *couplings;
    double delta;     /* if above 0, H[E] is the entropy of bins of -ln p(s) this wide */
    double *weights;  /* scratch: one for each level */
    double *averages; /* 4 x couplings: H[s], H[E], and the mean and variance of `excess` */
} weigh_job;

OLM_DECLARE_KERNEL(olm_weigh, weigh_job)

#endif
