#include "_exchange.h"

#include "random.h"

/* Two vectors of replicas and four spins make eight sums, which hide the latency of an addition. */
enum { GROUP = EXCHANGE_GROUP, PAIR = 2, LANES = PAIR * VF_LANES, MOST = EXCHANGE_MAX_REPLICAS };

/* A sweep may also sum the spins' means, or be drawn towards a law, taking the spins in either order. */
typedef enum { PLAIN, AVERAGED, FROM_LAW, TO_LAW } sweep_kind;

#define EACH_SPIN(a) \
    OLM_UNROLL \
    for (int a = 0; a < GROUP; a++)
#define EACH_VECTOR(v) \
    OLM_UNROLL \
    for (int v = 0; v < PAIR; v++)

/* A spin is drawn up if its field is above this: ln(u / (1 - u)) / 2 for a uniform u, to 1e-6. Unlike
 * a sigmoid of the field, it need not wait for the spin before. */
OLM_INLINE vf threshold(vrng *rng) {
    const vf u = rng_uniform(rng), rest = 1.0f - u;
    /* u / rest = 2^power (1 + s) / (1 - s) with |s| <= 1/5, and half of the last logarithm is artanh s. */
    const vi power = ((vi)u - (vi)rest + (1 << 22)) >> 23;
    const vf near = (vf)((vu)u - ((vu)power << 23)), s = (near - rest) / (near + rest), s2 = s * s;
    return __builtin_convertvector(power, vf) * 0.346573590f + s * (1.0f + s2 * (0.3333f + s2 * 0.2059f));
}

/* The number of ones in each byte. */
OLM_INLINE vu byte_counts(vu x) {
    x -= x >> 1 & 0x55555555u;
    x = (x & 0x33333333u) + (x >> 2 & 0x33333333u);
    return (x + (x >> 4)) & 0x0f0f0f0fu;
}

/* For couplings of +-1, a field is the number of links less twice the number that pull down. */
OLM_INLINE void add_words(const exchange_job *job, vu words[][PAIR], int list, vf field[GROUP][PAIR]) {
    const int32_t start = job->starts[list], end = job->starts[list + 1];
    EACH_SPIN(a) {
        vu total[PAIR] = {{0}};
        /* A byte holds the counts of 31 words. */
        for (int32_t from = start; from < end; from += 31) {
            vu counts[PAIR] = {{0}};
            for (int32_t k = from; k < end && k < from + 31; k++) {
                const uint32_t *masks = job->masks + ((size_t)k * GROUP + a) * 2;
                EACH_VECTOR(v) counts[v] += byte_counts((words[job->neighbours[k]][v] ^ masks[1]) & masks[0]);
            }
            EACH_VECTOR(v) total[v] += (counts[v] & 0x00ff00ffu) + (counts[v] >> 8 & 0x00ff00ffu);
        }
        EACH_VECTOR(v) {
            const vi down = (vi)((total[v] & 0xffffu) + (total[v] >> 16));
            field[a][v] += job->couplings[list * GROUP + a] - 2 * __builtin_convertvector(down, vf);
        }
    }
}

/* Copy a group of spins into their word, as 1 where they are down. */
OLM_INLINE void pack(const exchange_job *job, const float *spins, int group, vu words[][PAIR]) {
    const int first = group * GROUP, shift = first % 32;
    EACH_VECTOR(v) {
        vu bits = {0};
        EACH_SPIN(a) bits |= (vu)vf_load(spins + (size_t)(first + a) * job->n_replicas + v * VF_LANES) >> 31 << a;
        words[first / 32][v] = (words[first / 32][v] & ~(((1u << GROUP) - 1) << shift)) | bits << shift;
    }
}

OLM_INLINE void add_neighbours(const exchange_job *job, const float *spins, vu words[][PAIR], int list,
                               vf field[GROUP][PAIR]) {
    if (job->masks) {
        add_words(job, words, list, field);
        return;
    }
    for (int32_t k = job->starts[list]; k < job->starts[list + 1]; k++) {
        const float *neighbour = spins + (size_t)job->neighbours[k] * job->n_replicas;
        const float *coupling = job->couplings + (size_t)k * GROUP;
        EACH_VECTOR(v) {
            const vf spin = vf_load(neighbour + v * VF_LANES);
            EACH_SPIN(a) field[a][v] += coupling[a] * spin;
        }
    }
}

/* A heat-bath sweep of LANES replicas, for p^share q^(1 - share). `beside` is laid out as the spins,
 * and holds the biases of q, or takes the means. Each spin's links to earlier spins are final once
 * it is drawn, so the new energy is summed afresh on the way, and rounding never builds up. */
OLM_INLINE void sweep(const exchange_job *job, const sweep_kind kind, float *spins, float *beside, float share,
                      const float *coupling, float *energies, vrng *rng) {
    const int backwards = kind == TO_LAW;
    vf energy[PAIR] = {{0}};
    vu words[EXCHANGE_MAX_SPINS / 32][PAIR];
    if (job->masks) memset(words, 0, (job->n_groups * GROUP + 31) / 32 * sizeof words[0]);
    for (int group = 0; job->masks && group < job->n_groups; group++) pack(job, spins, group, words);
    for (int turn = 0; turn < job->n_groups; turn++) {
        const int group = backwards ? job->n_groups - 1 - turn : turn;
        const float *inner = job->inner + group * GROUP * GROUP;
        const size_t own = (size_t)group * GROUP * job->n_replicas;
        vf earlier[GROUP][PAIR], later[GROUP][PAIR], spin[GROUP][PAIR], noise[GROUP][PAIR];
        EACH_SPIN(a)
            EACH_VECTOR(v) noise[a][v] = threshold(rng);
        EACH_SPIN(a)
            EACH_VECTOR(v) earlier[a][v] = vf_splat(job->fields[group * GROUP + a]);
        add_neighbours(job, spins, words, 2 * group + backwards, earlier);
        EACH_SPIN(a)
            EACH_VECTOR(v) later[a][v] = vf_splat(0);
        add_neighbours(job, spins, words, 2 * group + !backwards, later);
        EACH_SPIN(a)
            EACH_VECTOR(v) spin[a][v] = vf_load(spins + own + a * job->n_replicas + v * VF_LANES);
        EACH_SPIN(i)
            EACH_VECTOR(v) {
                const int a = backwards ? GROUP - 1 - i : i;
                const size_t place = own + a * job->n_replicas + v * VF_LANES;
                EACH_SPIN(j) {
                    const int b = backwards ? GROUP - 1 - j : j;
                    if (j < i) earlier[a][v] += inner[a * GROUP + b] * spin[b][v];
                    if (j > i) later[a][v] += inner[a * GROUP + b] * spin[b][v];
                }
                vf pull = vf_load(coupling + v * VF_LANES) * (earlier[a][v] + later[a][v]);
                if (kind >= FROM_LAW) pull = share * pull + (1 - share) * vf_load(beside + place);
                if (kind == AVERAGED) vf_store(beside + place, vf_load(beside + place) + 2 * vf_sigmoid(2 * pull) - 1);
                spin[a][v] = vf_select(noise[a][v] < pull, vf_splat(1), vf_splat(-1));
                vf_store(spins + place, spin[a][v]);
                energy[v] -= spin[a][v] * earlier[a][v];
            }
        if (job->masks) pack(job, spins, group, words);
    }
    EACH_VECTOR(v) vf_store(energies + v * VF_LANES, energy[v]);
}

/* Offer a swap to every other pair of rungs. With the pairs taken in turn, a replica keeps its
 * direction along the ladder until a swap is refused. */
OLM_INLINE void swap(const exchange_job *job, const float *energies, int first, vrng *rng) {
    float gain[MOST] = {0};
    for (int rung = first; rung + 1 < job->n_replicas; rung += 2)
        gain[rung] = (job->ladder[rung + 1] - job->ladder[rung]) * (energies[rung + 1] - energies[rung]);
    for (int rung = 0; rung < job->n_replicas; rung += VF_LANES)
        vf_store(gain + rung, vf_exp(vf_load(gain + rung)) - rng_uniform(rng));
    for (int rung = first; rung + 1 < job->n_replicas; rung += 2) {
        const int32_t pair[] = {job->replica_at[rung], job->replica_at[rung + 1]};
        const int accepted = gain[rung] > 0;
        job->replica_at[rung] = pair[accepted], job->replica_at[rung + 1] = pair[!accepted];
    }
}

/* ln q(s) for one vector of rungs. */
static vf log_law(const exchange_job *job, const float *spins, const float *biases, const float *log_scales) {
    vf sum[GROUP] = {vf_load(log_scales)};
    for (size_t i = 0; i < (size_t)job->n_groups * GROUP; i += GROUP)
        EACH_SPIN(a) sum[a] += vf_load(spins + (i + a) * job->n_replicas) * vf_load(biases + (i + a) * job->n_replicas);
    return sum[0] + sum[1] + sum[2] + sum[3];
}

/* Each law's share of the sum of q(s) over the laws, for the LANES rungs from `first` on. */
static void share_out(const exchange_job *job, int first, float shares[][LANES]) {
    const size_t size = (size_t)job->n_groups * GROUP * job->n_replicas;
    for (int lane = 0; lane < LANES; lane += VF_LANES) {
        const int rung = first + lane;
        vf q[EXCHANGE_MAX_LAWS], top = vf_splat(-3e38f), total = {0};
        for (int law = 0; law < job->n_laws; law++) {
            q[law] = log_law(job, job->scratch + rung, job->biases + law * size + rung,
                             job->log_scales + law * job->n_replicas + rung);
            q[law] = vf_select(vi_load(job->laws_at + rung) > law, q[law], vf_splat(-1e30f));
            top = vf_max(top, q[law]);
        }
        for (int law = 0; law < job->n_laws; law++) total += q[law] = vf_exp(q[law] - top);
        for (int law = 0; law < job->n_laws; law++) vf_store(shares[law] + lane, q[law] / total);
    }
}

/* Anneal the trial states to each lane's `law`, or from it, and add the log weight to `gain`. The
 * way down takes the spins backwards, so that it is the exact reverse of the way up. */
OLM_INLINE void anneal(const exchange_job *job, const sweep_kind kind, int first, const int *law, const float *start,
                       float *energy, float *gain, vrng *rng) {
    const size_t size = (size_t)job->n_groups * GROUP * job->n_replicas;
    float *trial = job->scratch + first, *biases = trial + size, log_scale[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        const float *own = job->biases + law[lane] * size + first + lane;
        for (size_t place = 0; place < size; place += job->n_replicas) biases[place + lane] = own[place];
        log_scale[lane] = job->log_scales[law[lane] * job->n_replicas + first + lane];
    }
    const float step = (kind == TO_LAW ? -1.0f : 1.0f) / job->n_steps;
    for (int k = 0; k < job->n_steps; k++) {
        if (k || kind == FROM_LAW)
            sweep(job, kind, trial, biases, (kind == TO_LAW) + k * step, job->ladder + first, energy, rng);
        for (int lane = 0; lane < LANES; lane += VF_LANES) {
            const vf log_p = vf_load(job->ladder + first + lane) * (vf_load(start + lane) - vf_load(energy + lane));
            const vf log_q = log_law(job, trial + lane, biases + lane, log_scale + lane);
            vf_store(gain + lane, vf_load(gain + lane) + step * (log_p - log_q));
        }
    }
}

/* Offer LANES rungs a jump between modes. A state is annealed down to a law that fits it, a fresh
 * draw of any law is annealed up, and Metropolis's rule judges the whole path. So the laws may be
 * rough, or overlap, and every rung keeps its distribution. */
static __attribute__((noinline)) void jump(const exchange_job *job, int first, const float *energies, vrng *rng) {
    const size_t size = (size_t)job->n_groups * GROUP * job->n_replicas;
    const int32_t *replica = job->replica_at + first;
    float *trial = job->scratch + first, shares[EXCHANGE_MAX_LAWS][LANES], u[3][LANES];
    float start[LANES], energy[LANES], gain[LANES] = {0}, left[LANES];
    int from[LANES], to[LANES];
    for (int k = 0; k < 3; k++)
        EACH_VECTOR(v) vf_store(u[k] + v * VF_LANES, rng_uniform(rng));
    for (size_t place = 0; place < size; place += job->n_replicas)
        for (int lane = 0; lane < LANES; lane++) trial[place + lane] = job->spins[place + replica[lane]];
    share_out(job, first, shares);
    for (int lane = 0; lane < LANES; lane++) {
        int law = 0;
        while (law + 1 < job->laws_at[first + lane] && (u[0][lane] -= shares[law][lane]) > 0) law++;
        from[lane] = law, left[lane] = shares[law][lane];
        to[lane] = (int)((double)u[1][lane] * job->laws_at[first + lane]);
        start[lane] = energy[lane] = energies[replica[lane]];
    }
    anneal(job, TO_LAW, first, from, start, energy, gain, rng);
    anneal(job, FROM_LAW, first, to, start, energy, gain, rng);
    share_out(job, first, shares);
    EACH_VECTOR(v) vf_store(gain + v * VF_LANES, vf_exp(vf_load(gain + v * VF_LANES)));
    for (int lane = 0; lane < LANES; lane++) {
        job->jumps[first + lane]++;
        if (u[2][lane] * left[lane] >= gain[lane] * shares[to[lane]][lane]) continue;
        job->jumps[job->n_replicas + first + lane]++;
        for (size_t place = 0; place < size; place += job->n_replicas)
            job->spins[place + replica[lane]] = trial[place + lane];
    }
}

void OLM_KERNEL(olm_exchange)(exchange_job *given) {
    const exchange_job copy = *given, *job = &copy;
    vrng rng = rng_load(job->random);
    float coupling[MOST], energy[MOST];
    for (int done = 0; done < job->n_sweeps; done++) {
        float *by_rung = job->energies + (size_t)done * job->n_replicas;
        for (int rung = 0; rung < job->n_replicas; rung++) coupling[job->replica_at[rung]] = job->ladder[rung];
        for (int first = 0; first < job->n_replicas; first += LANES) {
            float *spins = job->spins + first;
            if (job->means) sweep(job, AVERAGED, spins, job->means + first, 1, coupling + first, energy + first, &rng);
            else sweep(job, PLAIN, spins, NULL, 1, coupling + first, energy + first, &rng);
        }
        for (int rung = 0; rung < job->n_replicas; rung++) by_rung[rung] = energy[job->replica_at[rung]];
        if (!job->means) swap(job, by_rung, done & 1, &rng);
        if (job->n_laws && --given->wait <= 0) {
            vrng passed = rng; /* whose address is taken, so that `rng` can stay in registers */
            for (int first = 0; first < job->n_replicas; first += LANES) jump(given, first, energy, &passed);
            rng = passed, given->wait = job->period;
        }
    }
    rng_store(job->random, &rng);
}
