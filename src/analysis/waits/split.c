#include "analysis/waits/split.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

#define LEAST_KERNEL_SHARE 0.05 /* the timer has too few samples to tell less */
#define UNCOUNTED_MPI_SHARE 0.1
#define UNCOUNTED_MPI_SECONDS 0.1

static const struct {
    const char *key, *label;
} parts[PART_COUNT] = {
    [PART_COMPUTE] = {"compute", "compute"},
    [PART_MPI] = {"mpi", "MPI"},
    [PART_OPENMP_WAIT] = {"openmp_wait", "OpenMP waiting"},
    [PART_IO] = {"io", "I/O"},
    [PART_KERNEL] = {"kernel", "kernel"},
    [PART_UNSAMPLED] = {"unsampled", "unsampled CPU"},
    [PART_OFF_CPU] = {"off_cpu", "off CPU"},
    [PART_LOCK] = {"lock", "waiting for locks"},
    [PART_CPU_WAIT] = {"cpu_wait", "waiting for a CPU"},
    [PART_COLLECTIVE] = {"collective", "collectives"},
    [PART_INPUT] = {"input", "waiting for input"},
};

/* Threads that overlap hide each other's pauses from the totals, but less so from each bucket. */
static double idle_seconds_by_bucket(const struct profile *profile)
{
    double idle = 0;
    for (size_t i = 0; i < profile->run->pivot.buckets.count; i++)
        idle += fmax(0, profile->by_bucket[i].seconds - profile->by_bucket[i].sum.weight);
    return idle;
}

static struct quantity off_cpu_seconds(const struct profile *profile,
                                       const struct accounting *accounting)
{
    struct quantity wall = accounting->sampled.wall_seconds, cpu = accounting->sampled.cpu_seconds;
    double unseen = fmax(0, cpu.value - profile->totals.weight);
    double by_totals = fmax(0, wall.value - cpu.value);
    double by_bucket = fmin(wall.value, idle_seconds_by_bucket(profile) - unseen);
    bool overlapping = cpu.value > wall.value || by_bucket > by_totals + 0.05 * wall.value;
    struct quantity seconds = quantity_from(
        "seconds", overlapping ? fmax(by_totals, by_bucket) : by_totals, UNIT_SECONDS, wall, cpu);
    return quantity_doubt(seconds,
                          overlapping ? "threads overlap, so this is a lower bound" : NULL);
}

static void split_sampled_time(struct time_split *split, const struct profile *profile,
                               const struct accounting *accounting, const struct costs *costs)
{
    double seconds[PART_COUNT] = {0}, elsewhere = 0;
    array_each (cost, costs) {
        bool computes = cost->part == PART_COMPUTE;
        double apart = computes ? cost->kernel_seconds : quantity_or_zero(cost->seconds);
        seconds[computes ? PART_KERNEL : cost->part] += apart;
        elsewhere += apart;
    }
    seconds[PART_COMPUTE] = fmax(0, profile->totals.weight - elsewhere);
    for (int part = 0; part < PART_COUNT; part++)
        split->parts[part].seconds = sampled_seconds(accounting, "seconds", seconds[part]);
}

static void split_unsampled_time(struct time_split *split, const struct profile *profile,
                                 const struct accounting *accounting)
{
    double unsampled = fmax(0, accounting->sampled.cpu_seconds.value - profile->totals.weight);
    struct quantity *kernel = &split->parts[PART_KERNEL].seconds;
    if (accounting->traits.folds_kernel) {
        *kernel =
            quantity_unavailable("seconds", UNIT_SECONDS,
                                 "the timer charges time in the kernel to the code that caused it");
    } else if (!profile->agent.sees_kernel) {
        double system = fmin(unsampled, accounting->sampled.system_seconds);
        *kernel =
            profile->run->manifest.ending.seen
                ? quantity_from("seconds", system, UNIT_SECONDS, accounting->sampled.cpu_seconds)
                : quantity_unavailable("seconds", UNIT_SECONDS,
                                       accounting->sampled.cpu_seconds.reason);
        unsampled -= system;
    }
    split->parts[PART_UNSAMPLED].seconds =
        quantity_from("seconds", unsampled, UNIT_SECONDS, accounting->sampled.cpu_seconds);
}

static void move_time(struct time_split *split, enum time_part from, enum time_part to,
                      double *seconds)
{
    double moved = fmin(fmax(0, *seconds), quantity_or_zero(split->parts[from].seconds));
    if (!quantity_known(split->parts[to].seconds))
        return;
    split->parts[from].seconds.value -= moved;
    split->parts[to].seconds.value += moved;
    *seconds -= moved;
}

/* Where the sampler cannot see the kernel, stops tell whose work it did. */
static void place_kernel_time(struct time_split *split, const struct states *states)
{
    static const enum time_part of_runtime[] = {
        [RUNTIME_NONE] = PART_KERNEL,     [RUNTIME_MPI] = PART_MPI,
        [RUNTIME_MPI_IO] = PART_IO,       [RUNTIME_OPENMP] = PART_OPENMP_WAIT,
        [RUNTIME_GPU] = PART_KERNEL,      [RUNTIME_C10D] = PART_COLLECTIVE,
        [RUNTIME_NCCL] = PART_COLLECTIVE,
    };
    double seconds[PART_COUNT] = {0};
    array_each (sample, &states->on_cpu)
        seconds[sample->state && wait_kind_of(states, sample) == WAIT_IO
                    ? PART_IO
                    : of_runtime[context_of(states, sample).runtime]] += sample->unseen_seconds;
    for (enum time_part part = 0; part < PART_COUNT; part++) {
        if (part == PART_KERNEL)
            continue;
        move_time(split, PART_KERNEL, part, &seconds[part]);
        move_time(split, PART_UNSAMPLED, part, &seconds[part]);
    }
}

/* The timer's samples are of the code that called the kernel, but it knows which were in there. */
static void take_out_kernel_time(struct time_split *split, const struct accounting *accounting,
                                 const struct states *states)
{
    double seconds = 0;
    array_each (sample, &states->of_kind[STATE_IN_KERNEL])
        if (context_of(states, sample).runtime == RUNTIME_NONE &&
            wait_kind_of(states, sample) != WAIT_IO)
            seconds += sample->amount;
    if (!(seconds > LEAST_KERNEL_SHARE * split->parts[PART_COMPUTE].seconds.value))
        return;
    split->parts[PART_KERNEL].seconds = sampled_seconds(accounting, "seconds", 0);
    move_time(split, PART_COMPUTE, PART_KERNEL, &seconds);
}

static void add_waits(struct time_split *split, const struct accounting *accounting,
                      const struct states *states, const struct waits *waits)
{
    double runnable = 0, sum = 0;
    array_each (sample, &states->of_kind[STATE_RUNNABLE])
        runnable += sample->amount;
    split->parts[PART_CPU_WAIT].seconds = quantity_measured("seconds", runnable, UNIT_SECONDS);
    split->parts[PART_LOCK].seconds = quantity_measured("seconds", 0, UNIT_SECONDS);
    split->parts[PART_OFF_CPU].seconds =
        quantity_from("seconds", 0, UNIT_SECONDS, accounting->sampled.wall_seconds);
    for (enum time_part part = 0; part < PART_COUNT; part++) {
        split->parts[part].seconds.value += waits->blocked[part];
        sum += quantity_or_zero(split->parts[part].seconds);
    }
    /* Such as the time before the first sample of states, or outside --delay and --duration. */
    split->parts[PART_OFF_CPU].seconds.value +=
        fmax(0, accounting->sampled.wall_seconds.value - sum);
    place_kernel_time(split, states);
    if (accounting->traits.folds_kernel)
        take_out_kernel_time(split, accounting, states);
    double locking = waits->locking_seconds;
    move_time(split, PART_KERNEL, PART_LOCK, &locking);
    move_time(split, PART_COMPUTE, PART_LOCK, &locking);
}

/* Samples miss the time in which MPI is in a kernel that they may not see, and without states that
 * in which it sleeps. The MPI layer's clock has that time, but misses the functions that the layer
 * does not wrap, which the samples do see. */
static void reconcile_with_mpi_layer(struct time_split *split, const struct profile *profile,
                                     const struct accounting *accounting, bool knows_states)
{
    const struct pivot *pivot = &profile->run->pivot;
    if (!pivot->mpi_calls.count || !quantity_known(split->parts[PART_MPI].seconds))
        return;
    double *of_rank = memory_new(pivot->ranks.count, sizeof *of_rank), counted = 0, once = 0;
    array_each (call, &pivot->mpi_calls)
        if (accounting->is_sampled[call->rank] && !is_mpi_io(call->function))
            of_rank[call->rank] += seconds_of(call->time_ns);
    array_each (rank, &pivot->ranks) {
        counted += of_rank[rank->id];
        /* No more than its wall time, however many threads are in MPI. */
        once += fmin(of_rank[rank->id], seconds_of(rank->wall_ns));
    }
    free(of_rank);
    double sampled = split->parts[PART_MPI].seconds.value,
           unsampled = (knows_states ? counted - split->parts[PART_CPU_WAIT].seconds.value : once) -
                       sampled;
    if (sampled - counted >
        UNCOUNTED_MPI_SHARE * accounting->sampled.wall_seconds.value + UNCOUNTED_MPI_SECONDS)
        split->mpi_doubt = "samples show more time in MPI than its counted calls take";
    if (!knows_states)
        move_time(split, PART_OFF_CPU, PART_MPI, &unsampled);
    if (!profile->agent.sees_kernel)
        move_time(split, PART_KERNEL, PART_MPI, &unsampled);
}

struct time_split time_split_of(const struct profile *profile, const struct accounting *accounting,
                                const struct costs *costs, const struct states *states,
                                const struct waits *waits)
{
    struct time_split split = {0};
    split_sampled_time(&split, profile, accounting, costs);
    split_unsampled_time(&split, profile, accounting);
    if (states->are_known) {
        add_waits(&split, accounting, states, waits);
    } else {
        split.parts[PART_OFF_CPU].seconds = off_cpu_seconds(profile, accounting);
        split.parts[PART_LOCK].seconds = split.parts[PART_CPU_WAIT].seconds =
            split.parts[PART_INPUT].seconds =
                quantity_unavailable("seconds", UNIT_SECONDS, NO_STATES_REASON);
    }
    reconcile_with_mpi_layer(&split, profile, accounting, states->are_known);
    double sum = 0;
    for (int part = 0; part < PART_COUNT; part++)
        sum += quantity_or_zero(split.parts[part].seconds);
    struct quantity whole =
        quantity_from("whole_seconds", sum, UNIT_SECONDS, accounting->sampled.cpu_seconds,
                      accounting->wall_seconds);
    for (int part = 0; part < PART_COUNT; part++) {
        struct time_share *share = &split.parts[part];
        share->key = parts[part].key;
        share->label = parts[part].label;
        share->share = quantity_ratio("share", UNIT_RATIO, share->seconds, whole);
    }
    return split;
}
