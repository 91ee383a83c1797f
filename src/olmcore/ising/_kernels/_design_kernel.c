/* Scores a spectrum by its relevance, and anneals a machine for that score. */
#include "_solve.h"
#include "random.h"

#define LN2 0.6931471805599453
/* The score of a machine whose ground states alone exceed the resolution lies below this. */
#define OUT_OF_REACH (-100.0)
#define TIE 1e-11

/* The occupied levels: heights above the ground, and ln(W/2). */
typedef struct {
    double *height, *log_pairs;
    int size;
} levels;

typedef struct {
    double resolution, deficit, variance, slope, bend; /* the last two are H[E]' and H[E]'' in J */
} averages;

static levels occupied(design_job *job) {
    const int n_levels = job->n * (job->n - 1) / 2 + 1, stride = n_levels + DESIGN_PAD;
    levels l = {job->counts + stride, job->counts + 2 * stride, 0};
    int ground = 0;
    while (job->counts[ground] == 0) ground++;
    for (int k = ground; k < n_levels; k++) {
        l.height[l.size] = 2 * (k - ground);
        l.log_pairs[l.size] = job->counts[k] / 2;
        l.size += job->counts[k] > 0;
    }
    const int real = l.size;
    for (; l.size % VD_LANES; l.size++) l.height[l.size] = 0, l.log_pairs[l.size] = 1;
    for (int k = 0; k < l.size; k += VD_LANES) vd_store(l.log_pairs + k, vd_log(vd_load(l.log_pairs + k)));
    for (int k = real; k < l.size; k++) l.log_pairs[k] = -1000;
    return l;
}

/* The ground level weighs at least 1 and none more than 2^n, so no weight needs rescaling. */
static averages average(design_job *job, levels l, double coupling) {
    vd z = {0}, e = {0}, ee = {0}, w = {0}, we = {0}, wee = {0}, eee = {0};
    for (int k = 0; k < l.size; k += VD_LANES) {
        const vd height = vd_load(l.height + k), log_pairs = vd_load(l.log_pairs + k);
        const vd p = vd_exp(vd_max(log_pairs - coupling * height, vd_splat(-600)));
        const vd pe = p * height, pee = pe * height;
        z += p, e += pe, ee += pee, eee += pee * height;
        w += p * log_pairs, we += pe * log_pairs, wee += pee * log_pairs;
    }
    job->work += 100 + 1.5 * l.size;
    const double total = vd_sum(z), mean = vd_sum(e) / total, square = vd_sum(ee) / total;
    const double deficit = vd_sum(w) / total, variance = square - mean * mean;
    const double skew = vd_sum(eee) / total - mean * (square + 2 * variance);
    const double with_height = vd_sum(we) / total - deficit * mean;
    const double with_square = vd_sum(wee) / total - deficit * square - 2 * mean * with_height;
    return (averages){LN2 + log(total) + coupling * mean, deficit, variance, with_height - coupling * variance,
                      coupling * skew - with_square - variance};
}

/* The peak of H[E] that Newton's method reaches from *coupling. */
static double peak_score(design_job *job, levels l, double *coupling) {
    double best = -INFINITY, at = *coupling, reach = 0.5 / job->n;
    for (int round = 0; round < 30; round++) {
        const averages a = average(job, l, at);
        const double relevance = a.resolution - LN2 - a.deficit;
        if (relevance < best) {
            reach = fabs(at - *coupling) / 2;
            at = (at + *coupling) / 2;
            continue;
        }
        best = relevance, *coupling = at;
        const double step = a.bend < 0 ? -a.slope / a.bend : copysign(reach, a.slope);
        at = fmax(at + fmax(fmin(step, reach), -reach), 0);
        const double gain = a.slope * (at - *coupling) / 2;
        if (gain < 1e-8) return best + gain;
    }
    return best;
}

/* At equal H[s], H[E] = H[s] - ln 2 - deficit. The logarithm tells nearly frozen machines apart. */
static double resolution_score(design_job *job, levels l, double *coupling) {
    const double frozen = LN2 + l.log_pairs[0];
    const int is_free = job->n * LN2 - job->resolution < 1e-13 * job->n; /* J = 0 */
    if (frozen >= job->resolution) return OUT_OF_REACH - frozen;
    double low = 0, high = INFINITY, at = is_free ? 0 : *coupling;
    averages a = average(job, l, at);
    for (int round = 0; round < 100 && !is_free; round++) {
        const double excess = a.resolution - job->resolution;
        if (fabs(excess) < 1e-14 * job->n) break;
        if (excess > 0) low = at;
        else high = at;
        /* H[s] leaves its maximum as J^2, so Newton's step is taken in that. */
        at = sqrt(fmax(fmin(at * at + 2 * excess / a.variance, 4 * at * at + 0.01), 0));
        if (!(low < at && at < high)) at = isinf(high) ? 2 * low + 0.01 : (low + high) / 2;
        a = average(job, l, at);
    }
    *coupling = at;
    return -log(fmax(a.deficit, 1e-300));
}

static double score(design_job *job, double *coupling) {
    return (job->resolution ? resolution_score : peak_score)(job, occupied(job), coupling);
}

static double score_machine(design_job *job, const int8_t *machine, double *coupling) {
    plan p;
    job->work += 500 + job->n * job->n;
    if (job->nested) {
        plan_nested(machine, job->n, &p);
    } else {
        const double cost = plan_matrix(machine, job->n, &p);
        if (cost > job->max_cost) return -INFINITY;
        job->work += cost;
    }
    count_states(job, &p);
    return score(job, coupling);
}

static double uniform(vrng *rng) { return (double)(rng_bits(rng)[0] >> 11) * 0x1p-53; }
static int below(vrng *rng, int count) { return (int)(uniform(rng) * count); }
/* From 1 to `most`, evenly in the logarithm. */
static int any_scale(vrng *rng, int most) { return (int)pow(most + 1, uniform(rng)); }

/* The place of a random negative entry, or of any entry if none is negative. */
static int negative_entry(vrng *rng, const int8_t *signs, int size) {
    int count = 0, at = 0;
    for (int k = 0; k < size; k++) count += signs[k] < 0;
    if (!count) return below(rng, size);
    for (int skip = below(rng, count); (skip -= signs[at] < 0) >= 0;) at++;
    return at;
}

/* The first and the last sign are a matter of gauge, so only those between them change. */
static void change_signs(vrng *rng, int8_t *signs, int n) {
    int8_t *inner = signs + 1;
    const int size = n - 2;
    do {
        const double kind = uniform(rng);
        const int from = negative_entry(rng, inner, size), side = below(rng, 2) ? 1 : -1;
        if (kind < 0.12) {
            inner[from] = 1;
        } else if (kind < 0.24) {
            const int depth = any_scale(rng, size);
            inner[side > 0 ? depth - 1 : size - depth] *= -1;
        } else if (kind < 0.4) {
            /* Moves one sign elsewhere, and with it shifts all those in between. */
            const int a = below(rng, size), b = below(rng, size), step = a < b ? 1 : -1;
            const int8_t moved = inner[a];
            for (int k = a; k != b; k += step) inner[k] = inner[k + step];
            inner[b] = moved;
        } else {
            const int to = kind < 0.44 ? size - 1 - from : from + side * any_scale(rng, size / 8 + 1);
            if (to < 0 || to >= size) continue;
            const int8_t moved = inner[from];
            inner[from] = inner[to], inner[to] = moved;
        }
    } while (uniform(rng) < 0.35);
}

/* Flips a few links, most often those of spins that already have negative ones. */
static void change_links(vrng *rng, int8_t *couplings, int n) {
    int i = -1;
    do {
        const int link = negative_entry(rng, couplings, n * n);
        const double kind = uniform(rng);
        if (i < 0 || below(rng, 2)) i = kind < 0.1 ? below(rng, n) : link / n;
        int j = below(rng, n);
        if (kind > 0.55) j = negative_entry(rng, couplings + i * n, n);
        else if (kind > 0.4) j = negative_entry(rng, couplings, n * n) / n;
        couplings[i * n + j] = couplings[j * n + i] = (int8_t)-couplings[i * n + j];
    } while (uniform(rng) < 0.55);
}

static void anneal(design_job *job) {
    const size_t size = (size_t)job->n * (size_t)(job->nested ? 1 : job->n);
    vrng rng = rng_load(job->rng);
    if (job->work == 0) {
        job->best_score = job->score = score_machine(job, job->machine, &job->coupling);
        memcpy(job->best, job->machine, size);
    }
    while (job->work < job->pause) {
        memcpy(job->trial, job->machine, size);
        (job->nested ? change_signs : change_links)(&rng, job->trial, job->n);
        job->work += 100 + 4.0 * (double)size;
        if (!memcmp(job->trial, job->machine, size)) continue;
        double coupling = job->coupling;
        const double found = score_machine(job, job->trial, &coupling), loss = job->score - found;
        if (isinf(found)) continue;
        if (loss > TIE) {
            /* The temperature follows the acceptance rate, since scores have no common scale. */
            const double wanted = job->hot * pow(job->cold / job->hot, job->work / job->budget);
            const int accepted = uniform(&rng) < exp(-loss / job->temperature);
            job->temperature *= exp(0.1 * (wanted - accepted));
            if (!accepted) continue;
        }
        memcpy(job->machine, job->trial, size);
        job->score = found, job->coupling = coupling;
        if (found > job->best_score + TIE) {
            job->best_score = found;
            memcpy(job->best, job->machine, size);
        }
    }
    rng_store(job->rng, &rng);
}

void OLM_KERNEL(olm_design)(design_job *job) {
    const size_t n_levels = (size_t)(job->n * (job->n - 1) / 2 + 1);
    if (job->mode == DESIGN_ANNEAL) {
        anneal(job);
    } else if (job->mode == DESIGN_SCORE) {
        for (size_t index = 0; index < job->n_spectra; index++) {
            for (size_t k = 0; k < n_levels; k++) job->counts[k] = job->spectra[index * n_levels + k];
            job->scores[index] = score(job, &job->coupling);
        }
    } else {
        plan p;
        job->work = plan_matrix(job->machine, job->n, &p);
        if (job->mode == DESIGN_COUNT && !isinf(job->work)) count_states(job, &p);
    }
}
