/* Scores every subset that adds one column to a parent.
 *
 * The rows are grouped by their state in the parent. A word of a row has a bit for each letter of
 * several columns, so adding up a group's words, a byte to a bit, counts the states of all those
 * columns at once. Most counts are small, and are tallied by comparing whole vectors too. */
#include "narrow.h"

#include "_subset_groups.h"

typedef uint8_t vb __attribute__((vector_size(OLM_BYTES)));

#define PARTS (SUBSET_LANES / OLM_BYTES)
#define EACH_PART(p) \
    OLM_UNROLL \
    for (int p = 0; p < PARTS; p++)
/* The highest frequencies that are tallied by vectors. Letters split a group finer than bits do. */
#define LOW_FOR_BITS 32
#define LOW_FOR_LETTERS 8
/* The states that are tallied together: an even number, which a byte can count. */
#define WAITING 128

/* A byte for each bit of a word. Bit 8 b + i has byte 8 i + b, which needs no shuffle. */
typedef union {
    vb part[PARTS];
    uint8_t byte[SUBSET_LANES];
    uint64_t eight[8];
} lanes;

#define EVERY_BYTE 0x0101010101010101ULL
static const lanes BIT_OF_LANE = {.eight = {EVERY_BYTE, EVERY_BYTE << 1, EVERY_BYTE << 2, EVERY_BYTE << 3,
                                            EVERY_BYTE << 4, EVERY_BYTE << 5, EVERY_BYTE << 6, EVERY_BYTE << 7}};

OLM_INLINE int lane_of(int bit) { return 8 * (bit & 7) + (bit >> 3); }

/* -1 in the lanes whose bits are set. */
OLM_INLINE vb set_in(uint64_t word, int p) {
    return (vb)(((vb)vul_splat(word) & BIT_OF_LANE.part[p]) == BIT_OF_LANE.part[p]);
}

/* A group's states wait here to be tallied: the samples k and the distinct rows omega in each lane,
 * and the most that k can be. */
typedef struct {
    const uint64_t *words;
    uint64_t wanted;
    subset_tally *tally[SUBSET_LANES]; /* by bit */
    uint32_t low, n_waiting;
    lanes k[WAITING], omega[WAITING];
    uint32_t most[WAITING];
    uint32_t totals[LOW_FOR_BITS][SUBSET_LANES]; /* m_k up to k = low, by lane */
} word_tally;

/* Counts, for each bit, the samples and the distinct rows that have it, in as many of the group's
 * first rows as bytes can count. Returns those rows. */
OLM_INLINE subset_group count_bits(const subset_job *job, const uint64_t *words, subset_group group, lanes *k_out,
                                   lanes *omega_out, const int with_excess, const int heavy) {
    const uint32_t *rows = job->order + group.start, *weights = job->weights;
    vb k[PARTS] = {0}, omega[PARTS] = {0};
    size_t i = 0;
    uint32_t mass = 0;
    if (group.mass == group.count) {
        mass = group.count < SUBSET_BYTE ? group.count : SUBSET_BYTE - 1;
        for (; i + 4 <= mass; i += 4)
            EACH_PART(p)
                k[p] -= (set_in(words[rows[i]], p) + set_in(words[rows[i + 1]], p)) +
                        (set_in(words[rows[i + 2]], p) + set_in(words[rows[i + 3]], p));
        for (; i < mass; i++)
            EACH_PART(p) k[p] -= set_in(words[rows[i]], p);
        EACH_PART(p) omega[p] = k[p];
    } else {
        for (; i < group.count && !(heavy && mass + weights[rows[i]] >= SUBSET_BYTE); i++) {
            mass += weights[rows[i]];
            EACH_PART(p) {
                const vb set = set_in(words[rows[i]], p);
                k[p] += set & (uint8_t)weights[rows[i]];
                if (with_excess) omega[p] -= set;
            }
        }
    }
    EACH_PART(p) k_out->part[p] = k[p];
    if (with_excess)
        EACH_PART(p) omega_out->part[p] = omega[p];
    return (subset_group){group.start, (uint32_t)i, mass};
}

OLM_INLINE void add_light_group(const subset_job *job, word_tally *word, subset_group group, int binary,
                                const int with_excess) {
    lanes *k = word->k + word->n_waiting, *omega = word->omega + word->n_waiting;
    count_bits(job, word->words, group, k, omega, with_excess, 0);
    word->most[word->n_waiting++] = group.mass;
    if (!binary) return;
    EACH_PART(p) k[1].part[p] = (uint8_t)group.mass - k->part[p];
    if (with_excess)
        EACH_PART(p) omega[1].part[p] = (uint8_t)group.count - omega->part[p];
    word->most[word->n_waiting++] = group.mass;
}

/* Low frequencies are tallied by comparing whole vectors, four frequencies at a time. */
OLM_INLINE void tally_low(word_tally *word, uint32_t most) {
    for (uint32_t first = 0; first < most && first < word->low; first += 4) {
        lanes m[4] = {0};
        for (uint32_t i = 0; i < word->n_waiting; i++)
            EACH_PART(p) OLM_UNROLL
        for (int j = 0; j < 4; j++) m[j].part[p] -= (vb)(word->k[i].part[p] == (uint8_t)(first + j + 1));
        for (int j = 0; j < 4; j++)
            for (int lane = 0; lane < SUBSET_LANES; lane++) word->totals[first + j][lane] += m[j].byte[lane];
    }
}

/* The others are tallied one by one, as is every excess. */
OLM_INLINE void tally_waiting(const subset_job *job, word_tally *word, const int with_excess) {
    const uint8_t low = word->low;
    uint32_t most = 0, n_left = 0, left[WAITING];
    uint64_t bits_left[WAITING];
    for (uint32_t i = 0; i < word->n_waiting; i++) most = word->most[i] > most ? word->most[i] : most;
    tally_low(word, most);
    const uint32_t n_states = with_excess || most > low ? word->n_waiting : 0;
    for (uint32_t i = 0; i < n_states; i++) {
        vul found = {0};
        EACH_PART(p) {
            const vb k = word->k[i].part[p];
            const vb rest = (vb)(k > low) | (with_excess ? (vb)(k != word->omega[i].part[p]) : (vb){0});
            found |= (vul)(rest & BIT_OF_LANE.part[p]);
        }
        /* No two lanes share a bit, so their sum is their union. */
        bits_left[i] = vul_sum(found) & word->wanted;
    }
    for (uint32_t i = 0; i < n_states; i++) left[n_left] = i, n_left += bits_left[i] != 0;
    /* Each round takes one bit from every state that has any, so that no branch depends on them. */
    while (n_left) {
        const uint32_t n_before = n_left;
        n_left = 0;
        for (uint32_t j = 0; j < n_before; j++) {
            const uint32_t i = left[j];
            const int bit = __builtin_ctzll(bits_left[i]), lane = lane_of(bit), k = word->k[i].byte[lane];
            left[n_left] = i, n_left += (bits_left[i] &= bits_left[i] - 1) != 0;
            word->tally[bit]->small[k] += k > low;
            if (with_excess) word->tally[bit]->excess += excess_of(job, k, word->omega[i].byte[lane]);
        }
    }
    word->n_waiting = 0;
}

OLM_INLINE void tally_heavy_group(const subset_job *job, word_tally *word, subset_group group, int binary,
                                  const int with_excess) {
    uint32_t ks[SUBSET_LANES] = {0}, omegas[SUBSET_LANES] = {0};
    for (subset_group rest = group; rest.count;) {
        /* As many rows as bytes can count, or else one row, scaled by its weight. */
        const uint32_t weight = job->weights[job->order[rest.start]], scale = weight < SUBSET_BYTE ? 1 : weight;
        lanes k, omega;
        subset_group piece = scale > 1 ? (subset_group){rest.start, 1, 1} : rest;
        piece = count_bits(job, word->words, piece, &k, &omega, with_excess, 1);
        for (int lane = 0; lane < SUBSET_LANES; lane++) {
            ks[lane] += scale * k.byte[lane];
            if (with_excess) omegas[lane] += omega.byte[lane];
        }
        rest = (subset_group){rest.start + piece.count, rest.count - piece.count, rest.mass - scale * piece.mass};
    }
    for (uint64_t bits = word->wanted; bits; bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits);
        uint32_t k = ks[lane_of(bit)], omega = omegas[lane_of(bit)];
        for (int side = 0; side <= binary; side++, k = group.mass - k, omega = group.count - omega) {
            add_state(word->tally[bit], k);
            if (with_excess) word->tally[bit]->excess += excess_of(job, k, omega);
        }
    }
}

OLM_INLINE void tally_groups(const subset_job *job, word_tally *word, const subset_level *level, int binary,
                             const int with_excess) {
    for (const subset_group *group = level->groups, *end = group + level->n_groups; group < end; group++) {
        if (group->mass >= SUBSET_BYTE) tally_heavy_group(job, word, *group, binary, with_excess);
        else add_light_group(job, word, *group, binary, with_excess);
        if (word->n_waiting == WAITING || group + 1 == end) tally_waiting(job, word, with_excess);
    }
}

APART void tally_word(subset_job *job, const subset_level *level, const subset_field *fields, int n_fields) {
    const int binary = fields->kind == SUBSET_BIT;
    word_tally word;
    word.words = job->words + fields->word * job->n_rows;
    word.low = binary ? LOW_FOR_BITS : LOW_FOR_LETTERS;
    word.wanted = word.n_waiting = 0;
    for (int c = 0; c < n_fields; c++) {
        word.wanted |= low_bits(fields[c].width) << fields[c].shift;
        for (int i = 0; i < fields[c].width; i++) word.tally[fields[c].shift + i] = job->tallies + c;
    }
    memset(word.totals, 0, word.low * sizeof *word.totals);
    if (job->with_excess) tally_groups(job, &word, level, binary, 1);
    else tally_groups(job, &word, level, binary, 0);
    for (uint64_t bits = word.wanted; bits; bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits);
        for (uint32_t i = 0; i < word.low; i++) word.tally[bit]->small[i + 1] += word.totals[i][lane_of(bit)];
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
            for (int c = 0; c < n; c++, sums += 4) write_sums(job, job->tallies + c, &level->alone, sums);
            field += n;
        }
    }
}
