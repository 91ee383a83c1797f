/* Canonical augmentation of switching classes, and the exact W(E) of each child.
 *
 * A new spin's links are a state x of the parent, with bit 0 clear. A child is kept only if its
 * new spin is the one that a rule blind to gauge and labels would remove, and x is the least of
 * its orbit under the parent's automorphisms. Each class then arises once, from one parent, so
 * parents need not know of each other. The rule looks first at frustrated triangles, which are
 * cheap: those that x adds are the parent's links that the state x leaves unsatisfied.
 */
#include "_canonical.h"
#include "vector.h"

enum { LANES = OLM_BYTES / 2 };
typedef int16_t vs __attribute__((vector_size(OLM_BYTES)));

typedef struct {
    model m;
    unsigned n_states, n_frustrated;
    int16_t unsatisfied[MAX_STATES]; /* by state / 2 */
    /* The states that pass the first test, and the tree of their orbits. */
    unsigned n_candidates;
    uint16_t candidates[MAX_STATES + 1], place[MAX_STATES], above[MAX_STATES];
} parent;

/* ones[y][lane] counts the bits of y ^ lane. */
typedef struct {
    vs lane, ones[LANES];
} lane_tables;

static void unpack(parent *p, unsigned n, uint64_t links) {
    model *m = &p->m;
    *m = (model){.n = n, .all = (1u << n) - 1};
    for (unsigned j = 2; j < n; links >>= j - 1, j++) {
        m->negative[j] = (unsigned)(links << 1) & ((1u << j) - 1);
        for (unsigned i = 1; i < j; i++) m->negative[i] |= (m->negative[j] >> i & 1) << j;
    }
    unsigned twice[MAX_SPINS] = {0}, total = 0;
    for (unsigned v = 1; v < n; v++)
        for (unsigned u = 0; u < v; u++) {
            unsigned count = ONES[frustrating(m, u, v)];
            twice[u] += count, twice[v] += count, total += count;
        }
    for (unsigned v = 0; v < n; v++) m->frustrated[v] = twice[v] / 2;
    p->n_frustrated = total / 3;
    p->n_states = 1u << (n - 1);
}

/* List the states that add `low` to `high` frustrated triangles, and no fewer than any old spin
 * would then have. */
static void find_candidates(parent *p, const lane_tables *t, int16_t low, int16_t high) {
    const model *m = &p->m;
    unsigned count = 0;
    for (unsigned first = 0; first < p->n_states; first += LANES) {
        vs state = (t->lane + (int16_t)first) << 1, twice = {0}, most = {0};
        for (unsigned v = 0; v < m->n; v++) {
            unsigned differ = m->negative[v] >> 1 ^ first;
            /* Where spin v is down, this counts its satisfied links and itself. */
            vs broken = t->ones[differ % LANES] + (int16_t)ONES[differ / LANES];
            vs down = (state & (int16_t)(1 << v)) != 0;
            broken = (broken ^ down) + (down & (int16_t)(m->n + 1));
            twice += broken;
            vs own = broken + (int16_t)m->frustrated[v];
            most ^= (most ^ own) & (own > most);
        }
        vs added = twice >> 1, passed = (added >= most) & (added >= low) & (added <= high);
        memcpy(p->unsatisfied + first, &added, sizeof added);
        vul words = (vul)(passed & 1 & (t->lane + (int16_t)first < (int16_t)p->n_states));
        for (unsigned k = 0; k < VD_LANES; k++)
            for (uint64_t word = words[k]; word; word &= word - 1)
                p->candidates[count++] = (uint16_t)(first + 4 * k + __builtin_ctzll(word) / 16);
    }
    p->n_candidates = count;
    for (unsigned k = 0; k < count; k++) p->place[p->candidates[k]] = p->above[k] = (uint16_t)k;
}

static unsigned orbit_root(parent *p, unsigned k) {
    while (p->above[k] != k) k = p->above[k] = p->above[p->above[k]];
    return k;
}

/* Join each candidate to its image, which is a candidate too. */
static void join_orbits(void *context, const uint8_t *image) {
    parent *p = context;
    for (unsigned k = 0; k < p->n_candidates; k++) {
        /* Spin 0 has no negative link, so the gauge change must clear those of its image. */
        unsigned state = p->m.negative[image[0]];
        for (unsigned v = 1; v < p->m.n; v++) state ^= (p->candidates[k] >> (v - 1) & 1) << image[v];
        state = (state ^ -(state & 1)) & p->m.all;
        unsigned a = orbit_root(p, k), b = orbit_root(p, p->place[state >> 1]);
        p->above[a > b ? a : b] = (uint16_t)(a > b ? b : a);
    }
}

/* The size of the new spin's orbit in the child, or 0 if the child belongs to another parent. */
static unsigned judge_child(const parent *p, unsigned candidate) {
    unsigned n = p->m.n, state = candidate << 1, added = p->unsatisfied[candidate], rivals = 0;
    model child = {.n = n + 1, .all = (2u << n) - 1};
    for (unsigned v = 0; v < n; v++) {
        unsigned down = state >> v & 1, broken = (p->m.negative[v] ^ state ^ -down) & p->m.all;
        child.negative[v] = p->m.negative[v] | down << n;
        child.frustrated[v] = p->m.frustrated[v] + ONES[broken];
        rivals |= (unsigned)(child.frustrated[v] == added) << v;
    }
    child.negative[n] = state, child.frustrated[n] = added;
    return rivals ? canonical_orbit(&child, rivals) : 1;
}

/* W of each child, a lane to a child. A parent's state with k unsatisfied links, at Hamming
 * distance d from the new links, gives the child k + d or k + n - d, as the new spin points. */
static void count_levels(const parent *p, const uint16_t *children, unsigned n_children, uint16_t *degeneracy) {
    const unsigned n = p->m.n, n_old = n * (n - 1) / 2 + 1, n_levels = n_old + n;
    uint16_t ends[MAX_LEVELS + 1] = {0}, sorted[MAX_STATES];
    for (unsigned s = 0; s < p->n_states; s++) ends[p->unsatisfied[s] + 1]++;
    for (unsigned k = 0; k < n_old; k++) ends[k + 1] += ends[k];
    for (unsigned s = 0; s < p->n_states; s++) sorted[ends[p->unsatisfied[s]]++] = (uint16_t)s;

    for (unsigned first = 0; first < n_children; first += LANES) {
        unsigned width = n_children - first < LANES ? n_children - first : LANES;
        /* Distances from the low and from the high five bits of a state. */
        vs links = {0}, low[32], high[32], levels[MAX_LEVELS + MAX_SPINS] = {0};
        for (unsigned lane = 0; lane < width; lane++) links[lane] = children[first + lane];
        low[0] = high[0] = (vs){0};
        for (unsigned b = 0; b < 5; b++) low[0] += links >> b & 1, high[0] += links >> (b + 5) & 1;
        for (unsigned b = 0; b < 5; b++)
            for (unsigned y = 0; y < 1u << b; y++) {
                low[y | 1 << b] = low[y] + 1 - 2 * (links >> b & 1);
                high[y | 1 << b] = high[y] + 1 - 2 * (links >> (b + 5) & 1);
            }

        for (unsigned k = 0, s = 0; k < n_old; k++) {
            if (s == ends[k]) continue;
            vs near[MAX_SPINS / 2] = {0};
            for (; s < ends[k]; s++) {
                vs distance = low[sorted[s] % 32] + high[sorted[s] / 32];
                /* d (n - d) tells min(d, n - d), which is all that matters. */
                vs product = distance * ((int16_t)n - distance);
                for (int d = 0; d < MAX_SPINS / 2; d++) near[d] -= product == (int16_t)(d * ((int)n - d));
            }
            for (unsigned d = 0; 2 * d <= n; d++) {
                levels[k + d] += 2 * near[d];
                levels[k + n - d] += 2 * near[d];
            }
        }
        for (unsigned lane = 0; lane < width; lane++, degeneracy += n_levels)
            for (unsigned k = 0; k < n_levels; k++) degeneracy[k] = (uint16_t)levels[k][lane];
    }
}

void OLM_KERNEL(olm_augment)(augment_job *job) {
    const unsigned n = (unsigned)job->n_spins, n_levels = n * (n + 1) / 2 + 1;
    uint32_t factorial = 1;
    for (unsigned k = 2; k <= n; k++) factorial *= k;
    lane_tables t;
    for (unsigned lane = 0; lane < LANES; lane++) {
        t.lane[lane] = (int16_t)lane;
        for (unsigned y = 0; y < LANES; y++) t.ones[y][lane] = ONES[y ^ lane];
    }

    parent p;
    job->n_children = 0;
    for (job->n_done = 0; job->n_done < job->n_parents; job->n_done++) {
        if (job->n_children + MAX_STATES > job->capacity) return;
        uint64_t links = job->parent_links[job->n_done];
        uint64_t multiplicity = job->parent_multiplicity[job->n_done];
        unpack(&p, n, links);
        int low = job->min_frustrated - (int)p.n_frustrated;
        int high = job->max_frustrated - (int)p.n_frustrated;
        /* The new spin has at least the mean number of frustrated triangles. */
        if (high * ((int)n - 2) < 3 * (int)p.n_frustrated || low > (int)(n * (n - 1) / 2)) continue;
        find_candidates(&p, &t, (int16_t)low, (int16_t)high);
        if (p.n_candidates > 1 && multiplicity != factorial) find_automorphisms(&p.m, join_orbits, &p);

        uint16_t orbit[MAX_STATES], children[MAX_STATES];
        memset(orbit, 0, p.n_candidates * sizeof *orbit);
        for (unsigned k = 0; k < p.n_candidates; k++) orbit[orbit_root(&p, k)]++;
        unsigned count = 0;
        for (unsigned k = 0; k < p.n_candidates; k++) {
            unsigned equals = orbit[k] ? judge_child(&p, p.candidates[k]) : 0;
            if (!equals) continue;
            size_t row = job->n_children + count;
            job->links[row] = links | (uint64_t)p.candidates[k] << (n - 1) * (n - 2) / 2;
            /* (n + 1)! / |Aut|, by the orbit-stabiliser theorem applied twice. */
            job->multiplicity[row] = (uint32_t)(multiplicity * (n + 1) * orbit[k] / equals);
            children[count++] = p.candidates[k];
        }
        if (count && job->degeneracy) count_levels(&p, children, count, job->degeneracy + job->n_children * n_levels);
        job->n_children += count;
    }
}
