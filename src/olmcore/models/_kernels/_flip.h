/* One sweep of an RBM's hidden units under p(s)^beta, with the visible units summed over.
 *
 * A visible unit is a site with some letters; a bit has two. Flipping hidden unit i multiplies the
 * weight of each letter by a factor, and so p(s) by e^(+-b_i) times the product over the sites of
 * that factor's mean under p(letter | s). A walker therefore keeps those probabilities. */
#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Sites are padded to a multiple of this, the doubles in the widest vector. */
enum { FLIP_SITES = 8 };

typedef struct {
    size_t n_walkers, n_hidden, n_letters, n_sites;
    size_t run; /* so many factors can be multiplied without overflow */
    double beta;
    const double *bias;
    const double *factors; /* hidden x (turning on, turning off) x letters x sites */
    const double *noise;   /* walkers x hidden, logistic */
    uint8_t *states;       /* walkers x hidden */
    double *letters;       /* walkers x letters x sites */
    double *log_weights;
} flip_job;

OLM_DECLARE_KERNEL(olm_flip, flip_job)
