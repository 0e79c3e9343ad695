#include "analysis/profile/split.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"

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
    for (int part = 0; part <= PART_KERNEL; part++)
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

/* Samples miss the time in which MPI sleeps, or is in a kernel that they may not see. The MPI
 * layer's clock has that time, but misses the functions that the layer does not wrap, which the
 * samples do see. */
static void reconcile_with_mpi_layer(struct time_split *split, const struct profile *profile,
                                     const struct accounting *accounting)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct quantity *mpi = &split->parts[PART_MPI].seconds;
    if (!pivot->mpi_calls.count || !quantity_known(*mpi))
        return;
    double unsampled = -mpi->value;
    array_each (call, &pivot->mpi_calls)
        unsampled += accounting->is_sampled[call->rank] ? seconds_of(call->time_ns) : 0;
    if (-unsampled >
        UNCOUNTED_MPI_SHARE * accounting->sampled.wall_seconds.value + UNCOUNTED_MPI_SECONDS)
        split->mpi_doubt = "samples show more time in MPI than its counted calls take";
    static const enum time_part sources[] = {PART_OFF_CPU, PART_KERNEL};
    for (size_t i = 0; i < (profile->agent.sees_kernel ? 1 : COUNT_OF(sources)); i++) {
        struct quantity *source = &split->parts[sources[i]].seconds;
        double moved = fmin(fmax(0, unsampled), quantity_or_zero(*source));
        source->value -= moved;
        mpi->value += moved;
        unsampled -= moved;
    }
}

struct time_split time_split_of(const struct profile *profile, const struct accounting *accounting,
                                const struct costs *costs)
{
    struct time_split split = {0};
    split_sampled_time(&split, profile, accounting, costs);
    split_unsampled_time(&split, profile, accounting);
    split.parts[PART_OFF_CPU].seconds = off_cpu_seconds(profile, accounting);
    reconcile_with_mpi_layer(&split, profile, accounting);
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
