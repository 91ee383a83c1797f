/* Invariants, canonical forms and automorphisms of a switching class. */
#ifndef OLM_CANONICAL_H
#define OLM_CANONICAL_H

#include "_augment.h"

/* A table, since baseline x86 has no instruction that counts bits. */
#define ONES_2(n) n, n + 1, n + 1, n + 2
#define ONES_4(n) ONES_2(n), ONES_2(n + 1), ONES_2(n + 1), ONES_2(n + 2)
#define ONES_6(n) ONES_4(n), ONES_4(n + 1), ONES_4(n + 1), ONES_4(n + 2)
#define ONES_8(n) ONES_6(n), ONES_6(n + 1), ONES_6(n + 1), ONES_6(n + 2)
#define ONES_10(n) ONES_8(n), ONES_8(n + 1), ONES_8(n + 1), ONES_8(n + 2)
static const uint8_t ONES[1 << MAX_SPINS] = {ONES_10(0), ONES_10(1), ONES_10(1), ONES_10(2)};

#define FOR_EACH_SPIN(spin, set) \
    for (unsigned left_##spin = (set), spin; left_##spin && (spin = __builtin_ctz(left_##spin), 1); \
         left_##spin &= left_##spin - 1)

typedef struct {
    unsigned n, all;                /* the number of spins, and the set of them */
    unsigned negative[MAX_SPINS];   /* the spins that each has a negative link to */
    unsigned frustrated[MAX_SPINS]; /* how many triangles at each have a negative product */
} model;

/* The spins that make a frustrated triangle with u and v. */
static inline unsigned frustrating(const model *m, unsigned u, unsigned v) {
    unsigned differ = m->negative[u] ^ m->negative[v] ^ -(m->negative[u] >> v & 1);
    return differ & m->all & ~(1u << u | 1u << v);
}

/* Twins have the same links to all others, up to gauge, so swapping them is an automorphism. */
static inline unsigned twins_among(const model *m, unsigned v, unsigned set) {
    unsigned twins = 0;
    FOR_EACH_SPIN(u, set & ~(1u << v)) {
        unsigned count = ONES[frustrating(m, u, v)];
        twins |= (unsigned)(count == 0 || count == m->n - 2) << u;
    }
    return twins;
}

/* A number that neither gauge nor labels change. A collision only costs a canonical form. */
static inline uint64_t invariant(const model *m, unsigned v) {
    uint64_t sum = 0;
    FOR_EACH_SPIN(u, m->all & ~(1u << v)) {
        uint64_t mixed = (ONES[frustrating(m, u, v)] * 64u + m->frustrated[u] + 1) * 0x9e3779b1u;
        mixed ^= mixed >> 15;
        sum += mixed * mixed;
    }
    return sum;
}

/* Told of each automorphism that a search meets: it takes spin v to image[v]. */
typedef void automorphism_found(void *context, const uint8_t *image);

/* The search for the order of spins whose links, read row by row, make the largest word. */
typedef struct {
    const model *m;
    unsigned twins[MAX_SPINS];
    unsigned negative[MAX_SPINS]; /* in the gauge of the root */
    uint8_t order[MAX_SPINS], best_order[MAX_SPINS];
    int64_t best;              /* -1 until an order is complete */
    automorphism_found *found; /* or NULL */
    void *context;
} search;

static inline void start_search(search *s, const model *m) {
    *s = (search){.m = m, .best = -1};
    for (unsigned v = 1; v < m->n; v++) s->twins[v] = twins_among(m, v, (1u << v) - 1);
}

static void complete_order(search *s, int64_t word) {
    if (word > s->best) {
        s->best = word;
        for (unsigned k = 0; k < s->m->n; k++) s->best_order[k] = s->order[k];
    } else if (s->found) {
        uint8_t image[MAX_SPINS];
        for (unsigned k = 0; k < s->m->n; k++) image[s->best_order[k]] = s->order[k];
        s->found(s->context, image);
    }
}

/* Place each spin of the first cell next, and split every cell by its links. Of twins only the
 * lowest is tried: `twins` holds those below each spin. */
static void extend_order(search *s, unsigned depth, const unsigned *cells, unsigned n_cells, int64_t word) {
    if (n_cells == 0) {
        complete_order(s, word);
        return;
    }
    unsigned later = s->m->n - depth - 1, bits_to_come = later * (later - 1) / 2;
    FOR_EACH_SPIN(v, cells[0]) {
        if (s->twins[v] & cells[0]) continue;
        unsigned split[MAX_SPINS + 1], n_split = 0;
        int64_t longer = word;
        for (unsigned k = 0; k < n_cells; k++) {
            unsigned cell = cells[k] & ~(1u << v), linked = cell & s->negative[v];
            longer = longer << ONES[cell] | ((1 << ONES[linked]) - 1);
            split[n_split] = cell ^ linked, n_split += cell != linked;
            split[n_split] = linked, n_split += linked != 0;
        }
        if (s->best >= 0 && longer < s->best >> bits_to_come) continue;
        s->order[depth] = (uint8_t)v;
        extend_order(s, depth + 1, split, n_split, longer);
    }
}

/* Continue the search with the orders that begin at `root`. */
static void search_from(search *s, unsigned root) {
    const model *m = s->m;
    unsigned flipped = m->negative[root], others = m->all & ~(1u << root);
    unsigned by_degree[MAX_SPINS] = {0}, cells[MAX_SPINS], n_cells = 0;
    FOR_EACH_SPIN(v, others) {
        s->negative[v] = (m->negative[v] ^ flipped ^ -(flipped >> v & 1)) & others & ~(1u << v);
        by_degree[ONES[s->negative[v]]] |= 1u << v;
    }
    for (unsigned degree = 0; degree < m->n; degree++)
        if (by_degree[degree]) cells[n_cells++] = by_degree[degree];
    s->order[0] = (uint8_t)root;
    extend_order(s, 1, cells, n_cells, 0);
}

/* Report automorphisms that generate the whole group. */
static void find_automorphisms(const model *m, automorphism_found *found, void *context) {
    search s;
    start_search(&s, m);
    s.found = found, s.context = context;
    uint64_t highest = 0;
    unsigned roots = 0;
    for (unsigned v = 0; v < m->n; v++) {
        if (s.twins[v]) {
            uint8_t image[MAX_SPINS], twin = (uint8_t)__builtin_ctz(s.twins[v]);
            for (unsigned u = 0; u < m->n; u++) image[u] = (uint8_t)u;
            image[v] = twin, image[twin] = (uint8_t)v;
            found(context, image);
            continue;
        }
        uint64_t value = invariant(m, v);
        if (value > highest) highest = value, roots = 0;
        if (value == highest) roots |= 1u << v;
    }
    FOR_EACH_SPIN(root, roots) search_from(&s, root);
}

/* The size of the last spin's orbit if that orbit is the canonical one, and otherwise 0.
 * `rivals` are the other spins with as many frustrated triangles; none has more. */
static unsigned canonical_orbit(const model *m, unsigned rivals) {
    unsigned last = m->n - 1, twins = twins_among(m, last, rivals), size = 1 + ONES[twins];
    if (!(rivals ^= twins)) return size;

    uint64_t own = invariant(m, last);
    FOR_EACH_SPIN(v, rivals) {
        uint64_t value = invariant(m, v);
        if (value > own) return 0;
        if (value < own) rivals ^= 1u << v;
    }
    if (!rivals) return size;

    search s;
    start_search(&s, m);
    search_from(&s, last);
    int64_t form = s.best;
    FOR_EACH_SPIN(v, rivals) {
        s.best = -1;
        search_from(&s, v);
        if (s.best > form) return 0;
        size += s.best == form;
    }
    return size;
}

#endif
