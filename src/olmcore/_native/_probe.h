#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

enum { PROBE_EXP_FLOAT, PROBE_EXP, PROBE_LOG, PROBE_UNIFORM };

typedef struct {
    int function;
    size_t size; /* a multiple of 16 */
    double *values;
    uint64_t *rng;
} probe_job;

typedef struct {
    size_t rounds;
    double multiply_adds, sink;
} peak_job;

OLM_DECLARE_KERNEL(olm_probe, probe_job)
OLM_DECLARE_KERNEL(olm_peak, peak_job)
