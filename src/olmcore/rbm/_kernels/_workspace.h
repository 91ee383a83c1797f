/* What all ways of training share: their memory, the copying of their state, and Ctrl-C. */
#ifndef OLM_WORKSPACE_H
#define OLM_WORKSPACE_H

#include <stdlib.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "_descend.h"
#include "vector.h"

/* The bias of a unit that only pads a layer. */
#define NEVER_ON (-1e30f)
/* States x weights between two looks for Ctrl-C: some hundredths of a second. */
#define WORK_PER_CHECK 1e9

OLM_INLINE size_t groups_of(size_t count, size_t size) { return (count + size - 1) / size; }

/* Hands out aligned parts of one block. With no block yet, it only adds up their sizes. */
typedef struct {
    char *block;
    size_t used;
} arena;

static void *take(arena *memory, size_t bytes) {
    void *part = memory->block ? memory->block + memory->used : NULL;
    memory->used += groups_of(bytes, 64) * 64;
#ifdef __SANITIZE_ADDRESS__
    /* Without a gap, an overrun into the next part would pass unseen. */
    if (part) ASAN_POISON_MEMORY_REGION(memory->block + memory->used, 4096);
    memory->used += 4096;
#endif
    return part;
}

/* Returns the zeroed block from which `lay_out` has taken its parts, or NULL. */
static void *allocate(void lay_out(void *, arena *, const descend_job *), void *machine, const descend_job *job) {
    arena memory = {NULL, 0};
    lay_out(machine, &memory, job);
    char *block = calloc(memory.used + 64, 1);
    if (block) lay_out(machine, &(arena){block + (64 - (uintptr_t)block % 64), 0}, job);
    return block;
}

OLM_INLINE void exchange(void *own, void *jobs, size_t bytes, int back) {
    back ? memcpy(jobs, own, bytes) : memcpy(own, jobs, bytes);
}

/* Without centring, the kernel's means stay zero. */
static void exchange_biases(const descend_job *job, void *hidden, void *visible, void *hidden_means,
                            void *visible_means, int back) {
    exchange(hidden, job->hidden_bias, job->n_hidden * sizeof(float), back);
    exchange(visible, job->visible_bias, job->n_visible * sizeof(float), back);
    if (!job->centred) return;
    exchange(visible_means, job->means, job->n_visible * sizeof(float), back);
    exchange(hidden_means, job->means + job->n_visible, job->n_hidden * sizeof(float), back);
}

/* The job has a row of weights for each hidden unit. The kernel has panels of `width` hidden units, with
 * `height` rows each, one for each visible unit. */
static void exchange_weights(const descend_job *job, void *panels, size_t width, size_t height, int back) {
    for (size_t first = 0; first < job->n_hidden; first += width)
        for (size_t j = 0; j < job->n_visible; j++)
            for (size_t i = 0; i < width && first + i < job->n_hidden; i++)
                exchange((float *)panels + first * height + j * width + i,
                         job->weights + (first + i) * job->n_visible + j, sizeof(float), back);
}

/* Counts a Gibbs step of this many chains. */
static int is_interrupted(const descend_job *job, double *work, size_t chains) {
    *work += (double)(chains + 4) * (double)(job->n_hidden + 32) * (double)(job->n_visible + 32);
    if (*work < WORK_PER_CHECK) return 0;
    *work = 0;
    return job->interrupted();
}

#endif
