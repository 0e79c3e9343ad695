#include "machine/calibrator/team.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/statistics.h"

/* Long against the barrier, and short enough to fit between other programs' time slices. */
#define REPETITION_NS (NS_PER_MS / 2)
#define HUGE_PAGE (2 * MIB)
/* Arrays start at different places in a page, or loads would wait for unrelated stores. */
#define STAGGER_BYTES 1344
enum {
    MAX_THREADS = 4096,
    MAX_REPETITIONS = 2000,
    LEAST_REPETITIONS = 3,
    SPINS_BEFORE_YIELD = 20000,
};

struct member {
    _Alignas(64) struct team *team;
    char *memory; /* kept from trial to trial: the thread's CPU is the same each time */
    size_t memory_bytes;
    double *a, *b, *c;
    double work;
    int64_t start_ns, end_ns;
    double cpu_share;
    bool failed;
};

struct team {
    const struct trial *trial;
    size_t length; /* of each array */
    size_t turns;  /* in a repetition; 0 tells the threads to stop */
    int64_t deadline_ns;
    _Atomic size_t arrived, generation;
    _Atomic int gate; /* 1: go, -1: give up */
    ARRAY(double) rates;
};

static struct member members[MAX_THREADS];

/* Notes the repetition that has just ended, and sizes the next. */
static void plan_next(struct team *team)
{
    int64_t start_ns = INT64_MAX, end_ns = 0;
    double work = 0;
    bool failed = false;
    for (const struct member *member = members; member < members + team->trial->threads; member++) {
        start_ns = member->start_ns < start_ns ? member->start_ns : start_ns;
        end_ns = member->end_ns > end_ns ? member->end_ns : end_ns;
        work += member->work;
        failed |= member->failed;
    }
    if (!team->deadline_ns)
        team->deadline_ns = now_ns() + (int64_t)(team->trial->seconds * NS_PER_S);
    else if (members->end_ns - members->start_ns < REPETITION_NS)
        team->turns *= 2;
    else
        *array_push(&team->rates) = work / seconds_of(end_ns - start_ns);
    if (failed || team->rates.count >= MAX_REPETITIONS ||
        (end_ns > team->deadline_ns && team->rates.count >= LEAST_REPETITIONS))
        team->turns = 0;
}

/* The last thread to arrive plans for all. A sleeping barrier would wake them too far apart. */
static void meet(struct team *team)
{
    size_t generation = team->generation;
    if (++team->arrived == team->trial->threads) {
        team->arrived = 0;
        plan_next(team);
        team->generation++;
    }
    for (int spins = 0; team->generation == generation; spins++)
        if (spins > SPINS_BEFORE_YIELD)
            sched_yield();
}

static void release_memory(struct member *member)
{
    if (member->memory)
        munmap(member->memory, member->memory_bytes);
    *member = (struct member){.team = member->team};
}

/* Each thread touches its own memory first, so that it lies on the thread's NUMA node. */
static bool prepare_arrays(struct member *member, size_t length)
{
    size_t span = (length * sizeof(double) + 4095) / 4096 * 4096 + STAGGER_BYTES;
    size_t needed = 3 * span + 2 * HUGE_PAGE;
    if (member->memory_bytes < needed) {
        release_memory(member);
        char *memory =
            mmap(NULL, needed, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return false;
        madvise(memory, needed, MADV_HUGEPAGE);
        member->memory = memory;
        member->memory_bytes = needed;
    }
    char *base = member->memory + (HUGE_PAGE - (uintptr_t)member->memory % HUGE_PAGE);
    member->a = (double *)base;
    member->b = (double *)(base + span);
    member->c = (double *)(base + 2 * span);
    for (size_t at = 0; at < length; at++) {
        member->a[at] = 0;
        member->b[at] = (double)at;
        member->c[at] = 2;
    }
    return true;
}

static void repeat_once(struct member *member)
{
    const struct team *team = member->team;
    member->start_ns = now_ns();
    if (team->trial->peak) {
        member->work = team->trial->peak(team->turns);
    } else if (team->trial->triad) {
        team->trial->triad(member->a, member->b, member->c, team->length, team->turns);
        member->work = 3.0 * sizeof(double) * (double)team->length * (double)team->turns;
    }
    member->end_ns = now_ns();
    member->failed = member->work <= 0;
}

static void *take_part(void *argument)
{
    struct member *member = argument;
    struct team *team = member->team;
    while (!team->gate)
        sched_yield();
    if (team->gate < 0)
        return NULL;
    member->failed = team->trial->triad && !prepare_arrays(member, team->length);
    meet(team);
    int64_t wall_ns = now_ns(), cpu_ns = thread_cpu_ns();
    while (team->turns) {
        repeat_once(member);
        meet(team);
    }
    member->cpu_share = (double)(thread_cpu_ns() - cpu_ns) / (double)(now_ns() - wall_ns);
    /* Checks the results. A prime stride visits every vector lane. */
    for (size_t at = 0; team->trial->triad && !member->failed && at < team->length; at += 61)
        member->failed = member->a[at] != (double)at + 2 * TRIAD_FACTOR;
    return NULL;
}

static bool start_pinned(pthread_t *thread, int cpu, struct member *member)
{
    cpu_set_t set[MAX_THREADS / CPU_SETSIZE] = {0};
    CPU_SET_S((size_t)cpu, sizeof set, set);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool started = pthread_attr_setaffinity_np(&attributes, sizeof set, set) == 0 &&
                   pthread_create(thread, &attributes, take_part, member) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static int run_team(struct team *team, struct error *err)
{
    static pthread_t threads[MAX_THREADS];
    const struct trial *trial = team->trial;
    size_t started = 0;
    for (; started < trial->threads && started < MAX_THREADS; started++) {
        members[started].team = team;
        if (!start_pinned(&threads[started], trial->cpus[started], &members[started]))
            break;
    }
    team->gate = started == trial->threads ? 1 : -1;
    bool failed = false;
    for (size_t i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
        failed |= members[i].failed;
    }
    if (team->gate < 0)
        return error_set(err, "cannot start a thread on CPU %d", trial->cpus[started]);
    return failed || !team->rates.count
               ? error_set(err, "out of memory, or a kernel's result was wrong")
               : 0;
}

int team_measure(const struct trial *trial, struct timing *timing, struct error *err)
{
    size_t steps = trial->bytes_per_thread / (3 * sizeof(double) * TRIAD_STEP);
    static struct team team; /* static, as `members` point to it */
    team = (struct team){.trial = trial, .length = (steps ? steps : 1) * TRIAD_STEP, .turns = 1};
    for (size_t i = trial->threads; trial->triad && i < MAX_THREADS && members[i].memory; i++)
        if (members->memory_bytes < trial->bytes_per_thread)
            release_memory(&members[i]); /* stay within the memory that one trial may take */
    int result = run_team(&team, err);
    if (result == 0) {
        sort_values(team.rates.items, team.rates.count);
        *timing = (struct timing){
            .best = team.rates.items[team.rates.count - 1],
            .median = team.rates.items[team.rates.count / 2],
            .cpu_share = 1,
            .bytes = trial->triad ? 3 * sizeof(double) * team.length * trial->threads : 0,
        };
        for (size_t i = 0; i < trial->threads; i++)
            timing->cpu_share = fmin(timing->cpu_share, members[i].cpu_share);
    }
    array_free(&team.rates);
    return result;
}

void team_release(void)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        release_memory(&members[i]);
}
