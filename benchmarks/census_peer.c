/* The peer of census.py. Reads graphs in graph6 form, the negative links among all spins but one,
 * and prints how many distinct W(E) they have, by a Gray code over the states. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 1 << 22 };

int main(void) {
    uint64_t *seen = calloc(SLOTS, sizeof *seen);
    long n_spectra = 0;
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        int n = line[0] - 63, unsatisfied = 0;
        unsigned negative[16] = {0}, counts[128] = {0}, all = (2u << n) - 1, state = 0;
        for (int j = 1, bit = 0; j < n; j++)
            for (int i = 0; i < j; i++, bit++)
                if ((line[1 + bit / 6] - 63) >> (5 - bit % 6) & 1)
                    negative[i] |= 1u << j, negative[j] |= 1u << i, unsatisfied++;
        counts[unsatisfied]++;
        for (unsigned step = 1; step < 1u << n; step++) {
            int spin = __builtin_ctz(step);
            unsigned broken = (negative[spin] ^ state ^ -(state >> spin & 1)) & all;
            unsatisfied += n - 2 * __builtin_popcount(broken);
            state ^= 1u << spin;
            counts[unsatisfied]++;
        }
        uint64_t hash = 1;
        for (int k = 0; k <= n * (n + 1) / 2; k++) {
            hash = (hash + counts[k]) * 0x9e3779b97f4a7c15u;
            hash ^= hash >> 31;
        }
        size_t slot = hash % SLOTS;
        while (seen[slot] && seen[slot] != hash) slot = (slot + 1) % SLOTS;
        n_spectra += !seen[slot];
        seen[slot] = hash;
    }
    printf("%ld\n", n_spectra);
    return 0;
}
