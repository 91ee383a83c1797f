/* Scores every subset that adds one column to a parent.
 *
 * The rows are grouped by their state in the parent. A word of a row has a bit for each letter of
 * several columns, so adding up a group's words, a byte to a bit, counts the states of all those
 * columns at once. Most counts are small, and are tallied by comparing whole vectors too. */
#include "_subsets.h"

#include <math.h>

#include "vector.h"

typedef uint8_t vb __attribute__((vector_size(OLM_BYTES)));

#define PARTS (SUBSET_LANES / OLM_BYTES)
#define EACH_PART OLM_UNROLL for (int p = 0; p < PARTS; p++)
/* The highest frequencies that are tallied by vectors. Letters split a group finer than bits do. */
#define LOW_FOR_BITS 32
#define LOW_FOR_LETTERS 8
#define SIZE_CLASSES 32
/* Inlined into one function, the loops would be short of registers. */
#define APART static __attribute__((noinline))

/* A byte for each bit of a word. Bit 8 b + i has byte 8 i + b, which needs no shuffle. */
typedef union {
    vb part[PARTS];
    uint8_t byte[SUBSET_LANES];
    uint64_t eight[8];
} lanes;

#define EVERY_BYTE 0x0101010101010101ULL
static const lanes BIT_OF_LANE = {
    .eight = {EVERY_BYTE, EVERY_BYTE << 1, EVERY_BYTE << 2, EVERY_BYTE << 3, EVERY_BYTE << 4,
              EVERY_BYTE << 5, EVERY_BYTE << 6, EVERY_BYTE << 7}};

OLM_INLINE int lane_of(int bit) { return 8 * (bit & 7) + (bit >> 3); }

/* 1 in the lanes whose bits are set. SSE2 cannot shift each eight of lanes by its own count. */
OLM_INLINE vb ones_of(uint64_t word, int p) {
    static const lanes shifts = {.eight = {0, 1, 2, 3, 4, 5, 6, 7}};
    if (OLM_BYTES > 16) return (vb)(vul_splat(word) >> (vul)shifts.part[p] & EVERY_BYTE);
    return -(vb)(((vb)vul_splat(word) & BIT_OF_LANE.part[p]) == BIT_OF_LANE.part[p]);
}

OLM_INLINE uint64_t low_bits(int count) { return count < 64 ? (1ULL << count) - 1 : ~0ULL; }

OLM_INLINE int64_t log_of(const subset_job *job, uint32_t x) {
    return x < job->n_logs ? job->logs[x] : llrint(log(x) * job->scale);
}

/* Tallies */

OLM_INLINE void add_state(subset_tally *tally, uint32_t k) {
    if (k < SUBSET_BYTE) tally->small[k]++;
    else tally->large[tally->n_large++] = k;
}

OLM_INLINE int64_t excess_of(const subset_job *job, uint32_t k, uint32_t omega) {
    return k * (log_of(job, k) - log_of(job, omega));
}

static void begin_tally(subset_tally *tally, const subset_tally *alone) {
    memcpy(tally->small, alone->small, sizeof tally->small);
    tally->n_large = 0;
    tally->excess = alone->excess;
}

APART void write_sums(subset_job *job, const subset_tally *tally, const subset_tally *alone,
                       int64_t *sums) {
    int64_t of_states = 0, of_frequencies = 0;
    for (uint32_t first = 0; first < SUBSET_BYTE; first += 8) {
        uint64_t pairs[4];
        memcpy(pairs, tally->small + first, sizeof pairs);
        if (!(pairs[0] | pairs[1] | pairs[2] | pairs[3])) continue;
        for (uint32_t k = first; k < first + 8; k++) {
            const uint32_t mass = k * tally->small[k];
            of_states += mass * job->logs[k];
            of_frequencies += mass * log_of(job, mass);
        }
    }
    /* Equal high frequencies meet in a hash table, whose slots hold k and k m_k. */
    const uint32_t n_large = tally->n_large + alone->n_large;
    const int shift = __builtin_clz(2 * n_large + 1);
    uint32_t n_filled = 0;
    for (uint32_t i = 0; i < n_large; i++) {
        const uint64_t k = i < alone->n_large ? alone->large[i] : tally->large[i - alone->n_large];
        uint32_t slot = (uint32_t)(k * 0x9e3779b1u) >> shift;
        while (job->slots[slot] && job->slots[slot] >> 32 != k) slot = (slot + 1) & (~0u >> shift);
        if (!job->slots[slot]) job->filled[n_filled++] = slot;
        job->slots[slot] = (job->slots[slot] | k << 32) + k;
    }
    for (uint32_t i = 0; i < n_filled; i++) {
        uint64_t *slot = job->slots + job->filled[i];
        const uint32_t mass = (uint32_t)*slot;
        of_states += mass * log_of(job, *slot >> 32);
        of_frequencies += mass * log_of(job, mass);
        *slot = 0;
    }
    sums[0] = of_states, sums[1] = of_frequencies, sums[2] = job->with_excess ? tally->excess : 0;
}

/* Grouping the rows */

/* Leaves each letter's mass and rows in the halves of its cell, and lists the letters in `seen`.
 * Notes each row's letter and its rank among its like. No store here or in split_by_letter has an
 * address that waits for a cell, which would put the rows in single file. */
OLM_INLINE uint32_t count_letters(const subset_job *job, subset_group group, subset_field field,
                                  const int one_hot) {
    const uint64_t *words = job->words + field.word * job->n_rows, mask = low_bits(field.width);
    const uint32_t *rows = job->order + group.start, *weights = job->weights;
    subset_note *notes = job->notes;
    uint64_t *cells = job->cells, present = 0;
    uint32_t n_seen = 0, *seen = job->seen;
    const int once_each = group.mass == group.count;
    for (uint32_t i = 0; i < group.count; i++) {
        const uint32_t row = rows[i];
        const uint64_t bits = words[row] >> field.shift;
        const uint32_t letter = one_hot ? (uint32_t)__builtin_ctzll(bits) : bits & mask;
        const uint64_t cell = cells[letter];
        present |= bits;
        if (!one_hot && !cell) seen[n_seen++] = letter;
        cells[letter] = cell + 1 + ((uint64_t)(once_each ? 1 : weights[row]) << 32);
        notes[i].row = row, notes[i].letter = letter, notes[i].rank = (uint32_t)cell;
    }
    if (one_hot)
        for (present &= mask; present; present &= present - 1) seen[n_seen++] = __builtin_ctzll(present);
    return n_seen;
}

/* Branches are few here and below, since the sizes of groups cannot be predicted. */
OLM_INLINE void keep(subset_job *job, subset_level *level, subset_group group, uint32_t *n_once) {
    job->unsorted[level->n_groups] = group;
    level->n_groups += group.count > 1;
    *n_once += group.mass == 1;
    if ((group.count == 1) & (group.mass > 1)) {
        add_state(&level->alone, group.mass);
        level->alone.excess += excess_of(job, group.mass, 1);
    }
}

OLM_INLINE void split_by_letter(subset_job *job, subset_level *level, subset_group group,
                                subset_field field, uint32_t *n_once, const int one_hot) {
    const uint32_t n_seen = count_letters(job, group, field, one_hot);
    uint32_t *starts = job->starts, *order = job->order;
    for (uint32_t i = 0, start = group.start; i < n_seen; i++) {
        const uint32_t letter = job->seen[i];
        const uint64_t cell = job->cells[letter];
        keep(job, level, (subset_group){start, (uint32_t)cell, cell >> 32}, n_once);
        starts[letter] = start;
        start += (uint32_t)cell;
        job->cells[letter] = 0;
    }
    for (const subset_note *note = job->notes; note < job->notes + group.count; note++)
        order[starts[note->letter] + note->rank] = note->row;
}

OLM_INLINE void split_by_bit(subset_job *job, subset_level *level, subset_group group,
                             subset_field field, uint32_t *n_once) {
    const uint64_t *words = job->words + field.word * job->n_rows;
    uint32_t *rows = job->order + group.start, *spare = (uint32_t *)job->notes, ones = 0, mass = 0;
    const int once_each = group.mass == group.count;
    for (uint32_t i = 0; i < group.count; i++) {
        const uint32_t row = rows[i], bit = words[row] >> field.shift & 1;
        rows[i - ones] = spare[ones] = row;
        ones += bit;
        mass += once_each ? bit : job->weights[row] & -bit;
    }
    const uint32_t zeros = group.count - ones;
    memcpy(rows + zeros, spare, ones * sizeof *rows);
    keep(job, level, (subset_group){group.start, zeros, group.mass - mass}, n_once);
    keep(job, level, (subset_group){group.start + zeros, ones, mass}, n_once);
}

OLM_INLINE uint32_t size_class(subset_group group) {
    return group.count < SIZE_CLASSES ? group.count : SIZE_CLASSES;
}

/* Makes the level after `from`. Rows move only within their groups, so earlier levels stay true. */
APART void refine(subset_job *job, subset_level *from, int32_t column) {
    subset_level *level = from + 1;
    *level = (subset_level){column, 0, from->groups + from->n_groups, from->alone};
    const subset_field field = job->fields[column];
    uint32_t n_once = 0;
    for (size_t g = 0; g < from->n_groups; g++) {
        if (field.kind == SUBSET_BIT) split_by_bit(job, level, from->groups[g], field, &n_once);
        else if (field.kind == SUBSET_LETTERS) split_by_letter(job, level, from->groups[g], field, &n_once, 1);
        else split_by_letter(job, level, from->groups[g], field, &n_once, 0);
    }
    level->alone.small[1] += n_once;

    /* In order of size, the loops over the groups' rows end where the processor expects. */
    size_t starts[SIZE_CLASSES + 2] = {0};
    for (size_t g = 0; g < level->n_groups; g++) starts[size_class(job->unsorted[g]) + 1]++;
    for (int size = 1; size <= SIZE_CLASSES; size++) starts[size] += starts[size - 1];
    for (size_t g = 0; g < level->n_groups; g++)
        level->groups[starts[size_class(job->unsorted[g])]++] = job->unsorted[g];
}

static const subset_level *group_rows(subset_job *job, const int32_t *parent) {
    size_t shared = 0;
    while (shared < job->depth && shared < job->n_levels && job->levels[shared + 1].column == parent[shared])
        shared++;
    if (!shared) /* Rows are read fastest in the table's order. */
        for (size_t row = 0; row < job->n_rows; row++) job->order[row] = (uint32_t)row;
    for (size_t d = shared; d < job->depth; d++) refine(job, job->levels + d, parent[d]);
    job->n_levels = job->depth;
    return job->levels + job->depth;
}

/* Scoring the columns of one word */

typedef struct {
    const uint64_t *words;
    uint64_t wanted;
    subset_tally *tally[SUBSET_LANES]; /* by bit */
    /* m_k for low k, by lane: in bytes, which are emptied into the totals before they overflow. */
    lanes recent[LOW_FOR_BITS];
    uint32_t totals[LOW_FOR_BITS][SUBSET_LANES];
} word_tally;

/* Counts, for each bit, the samples and the distinct rows that have it. Their mass must fit a byte. */
OLM_INLINE void count_bits(const subset_job *job, const uint64_t *words, subset_group group, vb *k,
                           vb *omega) {
    const uint32_t *rows = job->order + group.start;
    EACH_PART k[p] = omega[p] = (vb){0};
    if (group.mass == group.count) {
        uint32_t i = 0;
        for (; i + 4 <= group.count; i += 4) EACH_PART
            omega[p] += (ones_of(words[rows[i]], p) + ones_of(words[rows[i + 1]], p)) +
                        (ones_of(words[rows[i + 2]], p) + ones_of(words[rows[i + 3]], p));
        for (; i < group.count; i++) EACH_PART omega[p] += ones_of(words[rows[i]], p);
        EACH_PART k[p] = omega[p];
        return;
    }
    for (uint32_t i = 0; i < group.count; i++) EACH_PART {
        const vb ones = ones_of(words[rows[i]], p);
        omega[p] += ones;
        k[p] += -ones & (uint8_t)job->weights[rows[i]];
    }
}

/* Tallies one by one the states that vectors do not: frequent ones, and those with an excess. */
OLM_INLINE void tally_rest(const subset_job *job, word_tally *word, const vb *k, const vb *omega,
                           uint8_t low, int with_excess) {
    lanes ks, omegas;
    vul found = {0};
    EACH_PART {
        ks.part[p] = k[p], omegas.part[p] = omega[p];
        const vb rest = (vb)(k[p] > low) | (with_excess ? (vb)(k[p] != omega[p]) : (vb){0});
        found |= (vul)(rest & BIT_OF_LANE.part[p]);
    }
    /* No two lanes share a bit, so their sum is their union. */
    for (uint64_t bits = vul_sum(found) & word->wanted; bits; bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits), lane = lane_of(bit), frequency = ks.byte[lane];
        word->tally[bit]->small[frequency] += frequency > low;
        if (with_excess) word->tally[bit]->excess += excess_of(job, frequency, omegas.byte[lane]);
    }
}

OLM_INLINE void tally_light_group(const subset_job *job, word_tally *word, subset_group group,
                                  const int binary) {
    vb k[PARTS], omega[PARTS], other_k[PARTS], other_omega[PARTS];
    count_bits(job, word->words, group, k, omega);
    EACH_PART other_k[p] = (uint8_t)group.mass - k[p], other_omega[p] = (uint8_t)group.count - omega[p];
    const uint32_t most = binary ? LOW_FOR_BITS : LOW_FOR_LETTERS, low = group.mass < most ? group.mass : most;
    vb frequency = {0};
    for (uint32_t i = 0; i < low; i++) {
        frequency += 1;
        EACH_PART {
            vb m = word->recent[i].part[p] - (vb)(k[p] == frequency);
            word->recent[i].part[p] = binary ? m - (vb)(other_k[p] == frequency) : m;
        }
    }
    const int with_excess = job->with_excess && group.mass != group.count;
    if (group.mass > low || with_excess) {
        tally_rest(job, word, k, omega, low, with_excess);
        if (binary) tally_rest(job, word, other_k, other_omega, low, with_excess);
    }
}

APART void tally_heavy_group(const subset_job *job, word_tally *word, subset_group group, int binary) {
    uint32_t ks[SUBSET_LANES] = {0}, omegas[SUBSET_LANES] = {0};
    for (uint32_t start = group.start, end = start + group.count; start < end;) {
        /* As many rows as bytes can count, or else one row, scaled by its weight. */
        subset_group piece = {start, 0, 0};
        const uint32_t *rows = job->order + start;
        if (group.mass == group.count) piece.count = piece.mass = end - start < SUBSET_BYTE ? end - start : SUBSET_BYTE - 1;
        while (piece.count < end - start && piece.mass + job->weights[rows[piece.count]] < SUBSET_BYTE)
            piece.mass += job->weights[rows[piece.count++]];
        const uint32_t scale = piece.count ? 1 : job->weights[*rows];
        if (!piece.count) piece.count = piece.mass = 1;
        vb k[PARTS], omega[PARTS];
        lanes piece_ks, piece_omegas;
        count_bits(job, word->words, piece, k, omega);
        EACH_PART piece_ks.part[p] = k[p], piece_omegas.part[p] = omega[p];
        for (int lane = 0; lane < SUBSET_LANES; lane++)
            ks[lane] += scale * piece_ks.byte[lane], omegas[lane] += piece_omegas.byte[lane];
        start += piece.count;
    }
    for (uint64_t bits = word->wanted; bits; bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits);
        uint32_t k = ks[lane_of(bit)], omega = omegas[lane_of(bit)];
        for (int side = 0; side <= binary; side++, k = group.mass - k, omega = group.count - omega) {
            add_state(word->tally[bit], k);
            if (job->with_excess) word->tally[bit]->excess += excess_of(job, k, omega);
        }
    }
}

APART void tally_word(subset_job *job, const subset_level *level, const subset_field *fields, int n_fields) {
    const int binary = fields->kind == SUBSET_BIT;
    const int most = binary ? LOW_FOR_BITS : LOW_FOR_LETTERS;
    word_tally word;
    word.words = job->words + fields->word * job->n_rows;
    word.wanted = 0;
    for (int c = 0; c < n_fields; c++) {
        word.wanted |= low_bits(fields[c].width) << fields[c].shift;
        for (int i = 0; i < fields[c].width; i++) word.tally[fields[c].shift + i] = job->tallies + c;
    }
    memset(word.totals, 0, most * sizeof *word.totals);
    /* A group adds at most 2 to a byte. */
    for (size_t g = 0; g < level->n_groups;) {
        memset(word.recent, 0, most * sizeof *word.recent);
        for (const size_t end = g + 127; g < end && g < level->n_groups; g++) {
            if (level->groups[g].mass >= SUBSET_BYTE) tally_heavy_group(job, &word, level->groups[g], binary);
            else if (binary) tally_light_group(job, &word, level->groups[g], 1);
            else tally_light_group(job, &word, level->groups[g], 0);
        }
        for (int i = 0; i < most; i++)
            for (int lane = 0; lane < SUBSET_LANES; lane++) word.totals[i][lane] += word.recent[i].byte[lane];
    }
    for (uint64_t bits = word.wanted; bits; bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits);
        for (int i = 0; i < most; i++) word.tally[bit]->small[i + 1] += word.totals[i][lane_of(bit)];
    }
}

/* For a column with too many letters to have a bit for each. */
APART void tally_numbers(subset_job *job, const subset_level *level, subset_field field) {
    for (size_t g = 0; g < level->n_groups; g++) {
        const uint32_t n_seen = count_letters(job, level->groups[g], field, 0);
        for (uint32_t i = 0; i < n_seen; i++) {
            uint64_t *cell = job->cells + job->seen[i];
            add_state(job->tallies, *cell >> 32);
            if (job->with_excess) job->tallies->excess += excess_of(job, *cell >> 32, (uint32_t)*cell);
            *cell = 0;
        }
    }
}

void OLM_KERNEL(olm_score_subsets)(subset_job *job) {
    int64_t *sums = job->sums;
    for (size_t i = 0; i < job->n_parents; i++) {
        const subset_level *level = group_rows(job, job->parents + i * job->depth);
        const subset_field *field = job->fields + job->ranges[2 * i], *end = job->fields + job->ranges[2 * i + 1];
        while (field < end) {
            int n = 1;
            if (field->kind != SUBSET_NUMBER)
                while (field + n < end && field[n].word == field->word && field[n].kind == field->kind) n++;
            for (int c = 0; c < n; c++) begin_tally(job->tallies + c, &level->alone);
            if (field->kind == SUBSET_NUMBER) tally_numbers(job, level, *field);
            else tally_word(job, level, field, n);
            for (int c = 0; c < n; c++, sums += 3) write_sums(job, job->tallies + c, &level->alone, sums);
            field += n;
        }
    }
}
