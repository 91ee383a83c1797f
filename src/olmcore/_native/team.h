/* Threads inside one call of a kernel, for rounds of tasks too short to hand out from Python.
 *
 * Each worker begins with the same tasks in every round, so that it finds their data in its cache,
 * and then takes any that are left. So a worker that the system has set aside is seldom waited for. */
#ifndef OLM_TEAM_H
#define OLM_TEAM_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_WORKERS 16
/* A round is announced in one word: its number, above its count of tasks. */
#define TASK_BITS 24
#define DISMISSED UINT64_MAX
/* Looks at a word before the processor is offered to other work: some microseconds. */
#define PATIENCE 20000

typedef void team_task(void *context, size_t task, size_t worker);

typedef struct {
    _Atomic uint64_t round, finished;
    _Atomic uint64_t *claims; /* for each task, the last round in which it was taken; zeros at first */
    _Atomic size_t joined;
    team_task *task;
    void *context;
    size_t workers; /* the caller is worker 0 */
    pthread_t threads[MAX_WORKERS];
} team;

static uint64_t await_change(_Atomic uint64_t *word, uint64_t from) {
    for (size_t looks = 0;; looks++) {
        const uint64_t now = *word;
        if (now != from) return now;
        if (looks > PATIENCE) sched_yield();
    }
}

/* A worker that comes after its round has ended finds every task claimed. */
static void take_tasks(team *t, uint64_t round, size_t worker, size_t workers) {
    const size_t count = round % (1 << TASK_BITS), first = worker * count / workers;
    const size_t own = (worker + 1) * count / workers - first;
    for (size_t i = 0; i < count; i++) {
        /* Others' tasks are taken from the end, which their owners reach last. */
        const size_t task = i < own ? first + i : (first + count + own - 1 - i) % count;
        uint64_t last = t->claims[task];
        if (last >= round || !atomic_compare_exchange_strong(t->claims + task, &last, round)) continue;
        t->task(t->context, task, worker);
        t->finished++;
    }
}

static void *serve_team(void *argument) {
    team *t = argument;
    const size_t worker = ++t->joined;
    for (uint64_t round = 0; (round = await_change(&t->round, round)) != DISMISSED;)
        take_tasks(t, round, worker, t->workers);
    return NULL;
}

/* `t` is zeroed but for its claims and context. Makes do with fewer threads if the system grants fewer. */
static void gather_team(team *t, size_t workers) {
    for (t->workers = 1; t->workers < workers; t->workers++)
        if (pthread_create(t->threads + t->workers, NULL, serve_team, t)) break;
}

/* Returns once task(context, i, worker) has run for each i < count. */
static void run_round(team *t, team_task *task, size_t count) {
    const uint64_t round = ((t->round >> TASK_BITS) + 1) << TASK_BITS | count;
    t->task = task;
    t->finished = 0;
    t->round = round;
    take_tasks(t, round, 0, t->workers);
    for (uint64_t finished = 0; finished < count;) finished = await_change(&t->finished, finished);
}

static void dismiss_team(team *t) {
    t->round = DISMISSED;
    for (size_t worker = 1; worker < t->workers; worker++) pthread_join(t->threads[worker], NULL);
}

#endif
