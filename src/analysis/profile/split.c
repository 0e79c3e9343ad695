/* The run's time by kind. The whole is the CPU time of all threads, plus the wall time in which no
 * thread of a rank ran. In a parallel job it covers the sampled ranks. */
#include <math.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define UNCOUNTED_MPI_SHARE 0.1
#define UNCOUNTED_MPI_SECONDS 0.1

static const struct {
    const char *key, *label;
} parts[PART_COUNT] = {
    [PART_COMPUTE] = {"compute", "compute"},
    [PART_MPI] = {"mpi", "MPI"},
    [PART_OPENMP_WAIT] = {"openmp_wait", "OpenMP waiting"},
    [PART_IO] = {"io", "I/O calls"},
    [PART_KERNEL] = {"kernel", "kernel"},
    [PART_UNSAMPLED] = {"unsampled", "unsampled CPU"},
    [PART_OFF_CPU] = {"off_cpu", "off CPU"},
};

double *seconds_by_bucket(const struct pivot *pivot)
{
    double *seconds = memory_new(pivot->buckets.count, sizeof *seconds);
    array_each (sample, &pivot->samples)
        seconds[sample->bucket] += seconds_of(sample->weight);
    return seconds;
}

/* Threads that overlap hide each other's pauses from the totals, but less so from each bucket. */
static double idle_seconds_by_bucket(const struct pivot *pivot)
{
    double *busy = seconds_by_bucket(pivot), idle = 0;
    array_each (bucket, &pivot->buckets)
        idle += fmax(0, seconds_of(bucket->end_ns - bucket->start_ns) - busy[bucket->id]);
    free(busy);
    return idle;
}

static struct quantity off_cpu_seconds(const struct analysis *analysis)
{
    struct quantity wall = analysis->sampled.wall_seconds, cpu = analysis->sampled.cpu_seconds;
    double unseen = fmax(0, cpu.value - analysis->totals.sampled_seconds);
    double by_totals = fmax(0, wall.value - cpu.value);
    double by_bucket = fmin(wall.value, idle_seconds_by_bucket(&analysis->run->pivot) - unseen);
    bool overlapping = cpu.value > wall.value || by_bucket > by_totals + 0.05 * wall.value;
    struct quantity seconds = quantity_from(
        "seconds", overlapping ? fmax(by_totals, by_bucket) : by_totals, UNIT_SECONDS, wall, cpu);
    return quantity_doubt(seconds,
                          overlapping ? "threads overlap, so this is a lower bound" : NULL);
}

static void split_sampled_time(struct analysis *analysis)
{
    double seconds[PART_COUNT] = {0}, elsewhere = 0;
    array_each (cost, &analysis->costs) {
        bool computes = cost->part == PART_COMPUTE;
        double apart = computes ? cost->kernel_seconds : quantity_or_zero(cost->seconds);
        seconds[computes ? PART_KERNEL : cost->part] += apart;
        elsewhere += apart;
    }
    seconds[PART_COMPUTE] = fmax(0, analysis->totals.sampled_seconds - elsewhere);
    for (int part = 0; part <= PART_KERNEL; part++)
        analysis->split[part].seconds = sampled_seconds(analysis, "seconds", seconds[part]);
}

static void split_unsampled_time(struct analysis *analysis)
{
    double unsampled =
        fmax(0, analysis->sampled.cpu_seconds.value - analysis->totals.sampled_seconds);
    struct quantity *kernel = &analysis->split[PART_KERNEL].seconds;
    if (text_equal(analysis->sampler, "timer")) {
        *kernel =
            quantity_unavailable("seconds", UNIT_SECONDS,
                                 "the timer charges time in the kernel to the code that caused it");
    } else if (!analysis->totals.agent.sees_kernel) {
        double system = fmin(unsampled, analysis->sampled.system_seconds);
        *kernel =
            analysis->run->manifest.ending.seen
                ? quantity_from("seconds", system, UNIT_SECONDS, analysis->sampled.cpu_seconds)
                : quantity_unavailable("seconds", UNIT_SECONDS,
                                       analysis->sampled.cpu_seconds.reason);
        unsampled -= system;
    }
    analysis->split[PART_UNSAMPLED].seconds =
        quantity_from("seconds", unsampled, UNIT_SECONDS, analysis->sampled.cpu_seconds);
}

/* Samples miss the time in which MPI sleeps, or is in a kernel that they may not see. The layer's
 * clock does not. It misses functions that it does not wrap, and those the samples see. */
static void reconcile_with_mpi_layer(struct analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    struct quantity *mpi = &analysis->split[PART_MPI].seconds;
    if (!pivot->mpi_calls.count || !quantity_known(*mpi))
        return;
    double unsampled = -mpi->value;
    array_each (call, &pivot->mpi_calls)
        unsampled += analysis->ranks.items[call->rank].sampled ? seconds_of(call->time_ns) : 0;
    if (-unsampled >
        UNCOUNTED_MPI_SHARE * analysis->sampled.wall_seconds.value + UNCOUNTED_MPI_SECONDS)
        analysis->mpi_doubt = "samples show more time in MPI than its counted calls take";
    static const enum time_part sources[] = {PART_OFF_CPU, PART_KERNEL};
    for (size_t i = 0; i < (analysis->totals.agent.sees_kernel ? 1 : COUNT_OF(sources)); i++) {
        struct quantity *source = &analysis->split[sources[i]].seconds;
        double moved = fmin(fmax(0, unsampled), quantity_or_zero(*source));
        source->value -= moved;
        mpi->value += moved;
        unsampled -= moved;
    }
}

void analyse_split(struct analysis *analysis)
{
    split_sampled_time(analysis);
    split_unsampled_time(analysis);
    analysis->split[PART_OFF_CPU].seconds = off_cpu_seconds(analysis);
    reconcile_with_mpi_layer(analysis);
    double sum = 0;
    for (int part = 0; part < PART_COUNT; part++)
        sum += quantity_or_zero(analysis->split[part].seconds);
    struct quantity whole = quantity_from("whole_seconds", sum, UNIT_SECONDS,
                                          analysis->sampled.cpu_seconds, analysis->wall_seconds);
    for (int part = 0; part < PART_COUNT; part++) {
        struct time_share *share = &analysis->split[part];
        share->key = parts[part].key;
        share->label = parts[part].label;
        share->share = quantity_ratio("share", UNIT_RATIO, share->seconds, whole);
    }
}
