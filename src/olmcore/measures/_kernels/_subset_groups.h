/* Groups the rows by their state in some columns, one column at a time. */
#ifndef OLM_SUBSET_GROUPS_H
#define OLM_SUBSET_GROUPS_H

#include "_subset_tally.h"

#define SIZE_CLASSES 64

/* For each i below `count`, finds `place` and takes a step that stores there. On many hosts a load
 * waits until every earlier store has its address, so eight places are found before any is used. */
#define IN_BATCHES(i, count, place, find, step) \
    do { \
        size_t first = 0, i; \
        uint32_t places[8], place; \
        for (; first + 8 <= (count); first += 8) { \
            OLM_UNROLL \
            for (int b = 0; b < 8; b++) i = first + b, places[b] = (find); \
            OLM_UNROLL \
            for (int b = 0; b < 8; b++) { \
                i = first + b, place = places[b]; \
                step; \
            } \
        } \
        for (i = first; i < (count); i++) { \
            place = (find); \
            step; \
        } \
    } while (0)

OLM_INLINE uint64_t low_bits(int count) { return count < 64 ? (1ULL << count) - 1 : ~0ULL; }

/* Leaves each letter's mass and rows in the halves of its cell, and notes each row's letter and its
 * rank among its like. Returns the letters' bits if `one_hot`, or else how many `seen` lists. */
OLM_INLINE uint64_t count_letters(const subset_job *job, subset_group group, subset_field field, const int one_hot) {
    const uint64_t *words = job->words + field.word * job->n_rows, mask = low_bits(field.width);
    const uint32_t *rows = job->order + group.start, *weights = job->weights;
    subset_note *notes = job->notes;
    uint64_t *cells = job->cells, present = 0;
    uint32_t n_seen = 0, *seen = job->seen;
    const int once_each = group.mass == group.count;
    for (uint32_t i = 0; i < group.count; i++) {
        const uint32_t row = rows[i];
        const uint64_t bits = words[row] >> field.shift;
        present |= bits;
        notes[i].row = row, notes[i].letter = one_hot ? (uint32_t)__builtin_ctzll(bits) : bits & mask;
    }
    IN_BATCHES(i, group.count, letter, notes[i].letter, {
        const uint64_t cell = cells[letter];
        if (!one_hot && !cell) seen[n_seen++] = letter;
        cells[letter] = cell + 1 + ((uint64_t)(once_each ? 1 : weights[rows[i]]) << 32);
        notes[i].rank = (uint32_t)cell;
    });
    return one_hot ? present & mask : n_seen;
}

typedef struct {
    subset_group *next;
    uint32_t n_once;
} kept_groups;

/* Branches are few here and below, since the sizes of groups cannot be predicted. */
OLM_INLINE void keep(const subset_job *job, subset_level *level, subset_group group, kept_groups *kept) {
    *kept->next = group;
    kept->next += group.count > 1;
    kept->n_once += group.mass == 1;
    if ((group.mass & -(group.count == 1)) > 1) {
        add_state(&level->alone, group.mass);
        level->alone.excess += excess_of(job, group.mass, 1);
    }
}

OLM_INLINE void split_by_letter(subset_job *job, subset_level *level, subset_group group, subset_field field,
                                kept_groups *kept, const int one_hot) {
    uint64_t left = count_letters(job, group, field, one_hot), *cells = job->cells;
    uint32_t *starts = job->starts, *order = job->order;
    for (uint32_t start = group.start; left; left = one_hot ? left & (left - 1) : left - 1) {
        const uint32_t letter = one_hot ? (uint32_t)__builtin_ctzll(left) : job->seen[left - 1];
        const uint64_t cell = cells[letter];
        keep(job, level, (subset_group){start, (uint32_t)cell, cell >> 32}, kept);
        starts[letter] = start;
        start += (uint32_t)cell;
        cells[letter] = 0;
    }
    const subset_note *notes = job->notes;
    IN_BATCHES(i, group.count, place, starts[notes[i].letter] + notes[i].rank, order[place] = notes[i].row);
}

OLM_INLINE void split_by_bit(subset_job *job, subset_level *level, subset_group group, subset_field field,
                             kept_groups *kept) {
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
    keep(job, level, (subset_group){group.start, zeros, group.mass - mass}, kept);
    keep(job, level, (subset_group){group.start + zeros, ones, mass}, kept);
}

OLM_INLINE uint32_t size_class(subset_group group) { return group.count < SIZE_CLASSES ? group.count : SIZE_CLASSES; }

/* Makes the level after `from`. Rows move only within their groups, so earlier levels stay true. */
APART void refine(subset_job *job, subset_level *from, int32_t column) {
    subset_level *level = from + 1;
    *level = (subset_level){column, 0, from->groups + from->n_groups, from->alone};
    const subset_field field = job->fields[column];
    kept_groups kept = {job->unsorted, 0};
    for (size_t g = 0; g < from->n_groups; g++) {
        if (field.kind == SUBSET_BIT) split_by_bit(job, level, from->groups[g], field, &kept);
        else if (field.kind == SUBSET_LETTERS) split_by_letter(job, level, from->groups[g], field, &kept, 1);
        else split_by_letter(job, level, from->groups[g], field, &kept, 0);
    }
    level->n_groups = kept.next - job->unsorted;
    level->alone.small[1] += kept.n_once;

    /* In order of size, the loops over the groups' rows end where the processor expects. */
    size_t starts[SIZE_CLASSES + 2] = {0};
    for (size_t g = 0; g < level->n_groups; g++) starts[size_class(job->unsorted[g]) + 1]++;
    for (int size = 1; size <= SIZE_CLASSES; size++) starts[size] += starts[size - 1];
    for (size_t g = 0; g < level->n_groups; g++)
        level->groups[starts[size_class(job->unsorted[g])]++] = job->unsorted[g];
}

static const subset_level *group_rows(subset_job *job, const int32_t *parent) {
    size_t shared = 0;
    while (shared < job->depth && shared < job->n_levels && job->levels[shared + 1].column == parent[shared]) shared++;
    if (!shared) /* Rows are read fastest in the table's order. */
        for (size_t row = 0; row < job->n_rows; row++) job->order[row] = (uint32_t)row;
    for (size_t d = shared; d < job->depth; d++) refine(job, job->levels + d, parent[d]);
    job->n_levels = job->depth;
    return job->levels + job->depth;
}

#endif
