/* Exact W(E) of +-J machines with few hubs, and annealing of their relevance. */
#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

/* Vector loops run past the end of a row, by fewer than DESIGN_PAD cells. */
enum { DESIGN_MAX_SPINS = 512, DESIGN_MAX_HUBS = 30, DESIGN_PAD = 8 };

enum {
    DESIGN_COST,   /* work = what counting `machine` would take */
    DESIGN_COUNT,  /* counts = its states, by their number of broken links */
    DESIGN_SCORE,  /* scores = the score of each row of `spectra` */
    DESIGN_ANNEAL, /* walk on from `machine` until work reaches `pause` */
};

typedef struct {
    int mode, n;
    int nested; /* whether `machine` is n signs, or else n x n couplings */
    int8_t *machine, *trial, *best;
    double *tables;  /* three, of `capacity` cells each */
    size_t capacity; /* (n + 1) (n^2 / 4 + 1 + DESIGN_PAD) */
    double *counts;  /* three rows of n (n - 1) / 2 + 1 + DESIGN_PAD */

    double resolution; /* the H[s] at which machines are compared; 0 for each one's peak */
    const uint16_t *spectra;
    size_t n_spectra;
    double *scores;

    /* Work is counted in cells added, and weighted to be about a nanosecond a unit. */
    double work, pause, budget, max_cost;
    /* The share of worse proposals to accept falls from `hot` to `cold` over the budget. */
    double hot, cold;
    double score, best_score, coupling, temperature;
    uint64_t *rng;
} design_job;

OLM_DECLARE_KERNEL(olm_design, design_job)
