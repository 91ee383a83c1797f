/* Sums of long rows, whose cost is that of loading them. States go in pairs, and the rows that both select
 * are loaded once. A row takes so long that the next can be found in the bits meanwhile, with no list. */
#ifndef OLM_LONG_ROWS_H
#define OLM_LONG_ROWS_H

#include "_strips.h"

/* Rows are long from this many vectors. */
#define LONG_ROW 8

/* A word holds the bits of this many units and, above them, the number of the first. */
#define WORD_UNITS 48
#define WORD_BITS (((uint64_t)1 << WORD_UNITS) - 1)
#define MAX_PAIRED_UNITS (1 << (64 - WORD_UNITS))

/* For each pair of states, three sets of units: those on in both, in the first alone and in the second alone. */
typedef struct {
    size_t *counts;  /* room for unit_sets */
    uint64_t *words; /* set after set, with no empty word: room for paired_words */
} pairing;

OLM_INLINE size_t unit_sets(size_t states) { return 3 * ((states + 1) / 2); }

OLM_INLINE size_t words_of(size_t bytes) { return (8 * bytes + WORD_UNITS - 1) / WORD_UNITS; }

OLM_INLINE size_t paired_words(size_t bytes, size_t states) { return unit_sets(states) * words_of(bytes) + 2; }

/* Appends the units from `first` that are on in `a`, and in `b` once that is flipped. Returns their number. */
OLM_INLINE size_t append_word(uint64_t **words, const uint8_t *a, const uint8_t *b, uint64_t flip, uint64_t first,
                              uint64_t mask) {
    uint64_t word, other;
    memcpy(&word, a + first / 8, sizeof word);
    memcpy(&other, b + first / 8, sizeof other);
    word &= (other ^ flip) & mask;
    **words = first << WORD_UNITS | word;
    *words += word != 0;
    return (size_t)__builtin_popcountll(word);
}

OLM_INLINE size_t append_set(uint64_t **words, const uint8_t *a, const uint8_t *b, uint64_t flip, size_t bytes) {
    const size_t last = (words_of(bytes) - 1) * WORD_UNITS;
    size_t count = 0;
    for (size_t first = 0; first < last; first += WORD_UNITS) count += append_word(words, a, b, flip, first, WORD_BITS);
    return count + append_word(words, a, b, flip, last, ((uint64_t)1 << (8 * bytes - last)) - 1);
}

/* Returns the most units that any state has on. An odd state is its own partner. The bits need seven
 * bytes to spare. */
static size_t pair_states(pairing to, const uint8_t *bits, size_t bytes, size_t states) {
    size_t most = 0;
    for (size_t state = 0; state < states; state += 2, to.counts += 3) {
        const uint8_t *a = bits + state * bytes, *b = state + 1 < states ? a + bytes : a;
        const size_t both = to.counts[0] = append_set(&to.words, a, b, 0, bytes);
        const size_t first = to.counts[1] = append_set(&to.words, a, b, UINT64_MAX, bytes);
        const size_t second = to.counts[2] = append_set(&to.words, b, a, UINT64_MAX, bytes);
        const size_t larger = both + (first > second ? first : second);
        most = larger > most ? larger : most;
    }
    /* The sums look a unit and a word ahead. */
    to.words[0] = to.words[1] = 1;
    return most;
}

typedef struct {
    uint64_t word;
    const uint64_t *rest;
    size_t offset; /* of the next row */
} bit_walk;

OLM_INLINE void find_next_row(bit_walk *walk, size_t stride) {
    walk->offset = (__builtin_ctzll(walk->word) + (walk->word >> WORD_UNITS)) * stride;
    walk->word &= walk->word - 1;
#ifdef __x86_64__
    /* Left to itself, gcc may branch here, and when a word runs out cannot be foreseen. */
    __asm__("test %4, %0\n\tcmovz %2, %0\n\tcmovz %3, %1"
            : "+&r"(walk->word), "+r"(walk->rest)
            : "r"(*walk->rest), "r"(walk->rest + 1), "r"(WORD_BITS)
            : "cc");
#else
    if (!(walk->word & WORD_BITS)) walk->word = *walk->rest++;
#endif
}

OLM_INLINE void add_next_rows(const int size, const int kind, vf *sum, const lanes *rows, size_t stride,
                              bit_walk *walk, size_t count) {
    for (; count; count--) {
        const lanes *row = row_at(rows, walk->offset);
        find_next_row(walk, stride);
        FOR_STRIP(k, size) sum[k] = plus(kind, sum[k], row[k]);
    }
}

OLM_INLINE void pair_strip(const int size, size_t first, const int kind, lanes *sums, const lanes *bias,
                           const lanes *matrix, size_t width, pairing by, size_t states) {
    const size_t stride = width * sizeof(lanes);
    bit_walk walk = {by.words[0], by.words + 1, 0};
    find_next_row(&walk, stride);
    for (size_t state = 0; state < states; state += 2, by.counts += 3) {
        vf sum[STRIP], shared[STRIP];
        const lanes *start = row_at(bias + first, 0);
        FOR_STRIP(k, size) sum[k] = start[k];
        add_next_rows(size, kind, sum, matrix + first, stride, &walk, by.counts[0]);
        FOR_STRIP(k, size) shared[k] = sum[k];
        add_next_rows(size, kind, sum, matrix + first, stride, &walk, by.counts[1]);
        lanes *to = row_at(sums + first, state * stride);
        FOR_STRIP(k, size) to[k] = sum[k], sum[k] = shared[k];
        add_next_rows(size, kind, sum, matrix + first, stride, &walk, by.counts[2]);
        to = row_at(to, stride);
        FOR_STRIP(k, size) to[k] = sum[k];
    }
}

/* sums[state] = bias + the rows of the matrix that the state selects. `sums` needs room for whole pairs. */
static void sum_long_rows(int kind, lanes *sums, const lanes *bias, const lanes *matrix, size_t width, pairing by,
                          size_t states) {
    if (kind == SHORTS) BY_STRIPS(width, pair_strip, SHORTS, sums, bias, matrix, width, by, states)
    if (kind == FLOATS) BY_STRIPS(width, pair_strip, FLOATS, sums, bias, matrix, width, by, states)
}

#endif
