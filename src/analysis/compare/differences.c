/* The figures of both runs, side by side. */
#include <inttypes.h>
#include <math.h>

#include "analysis/compare/parts.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#define MOST_COLLECTIVES 100

/* Sets one run's value of a named row; a new row starts at `absent` for both runs. Values of one
 * name add up, such as those of collectives whose sizes print alike. */
static void put(difference_list *list, int side, const char *name, enum unit unit, double value,
                double absent)
{
    struct difference *found = NULL;
    array_each (difference, list)
        found = text_equal(difference->name, name) ? difference : found;
    if (!found)
        *(found = array_push(list)) = (struct difference){name, unit, {absent, absent}};
    found->values[side] = isnan(found->values[side]) ? value : found->values[side] + value;
}

/* A simulation has no start-up, so it is held against the time within MPI_Init and MPI_Finalize, or
 * against that which it has replayed. */
static void put_time(struct run_comparison *comparison, int side)
{
    if (goes_by_steps(comparison->sides)) {
        put(&comparison->totals, side, "time of a step", UNIT_SECONDS,
            seconds_of(comparison->sides[side].measured->gpu.trace.length_ns) /
                divisor_of(comparison->sides, side),
            NAN);
        return;
    }
    const struct analysis *measured = comparison->sides[side].measured;
    bool both_measured = comparison->sides[BASE].measured && comparison->sides[NEW].measured;
    double seconds = !measured              ? comparison->sides[side].simulated->last_node_seconds
                     : both_measured        ? measured->accounting.wall_seconds.value
                     : measured->trace.text ? measured->trace.span_seconds
                     : measured->gpu.ranks.count && !measured->profile.narrowed
                         ? seconds_of(measured->gpu.trace.length_ns)
                     : measured->mpi.text ? measured->balance.span_seconds.value
                                          : measured->accounting.wall_seconds.value;
    put(&comparison->totals, side, both_measured ? "wall time" : "time", UNIT_SECONDS, seconds,
        NAN);
}

static void put_rank(struct run_comparison *comparison, int side, int64_t rank, double seconds)
{
    while (comparison->ranks.count <= (size_t)rank) {
        const char *name = pool_printf(&comparison->strings, "rank %zu", comparison->ranks.count);
        *array_push(&comparison->ranks) = (struct difference){name, UNIT_SECONDS, {NAN, NAN}};
    }
    comparison->ranks.items[rank].values[side] = seconds;
}

static void put_collectives(struct run_comparison *comparison, int side, const timing_list *timings)
{
    for (size_t i = 0; i < timings->count && i < MOST_COLLECTIVES; i++) {
        const struct collective_row *row = &timings->items[i].sample;
        put(&comparison->collectives, side,
            pool_printf(&comparison->strings, "%s, %s, %" PRId64 " ranks", row->type,
                        show_bytes((double)row->bytes).text, row->members),
            UNIT_SECONDS, timing_seconds(&timings->items[i]), NAN);
    }
}

static void put_timeline(struct run_comparison *comparison, int side, const struct gpu_report *gpu)
{
    const struct analysis *other = comparison->sides[!side].measured;
    double divisor = divisor_of(comparison->sides, side),
           absent = other && other->gpu.ranks.count ? 0 : NAN;
    const struct {
        const char *name;
        double seconds;
    } parts[] = {{"timeline: compute", compute_seconds(&gpu->mean)},
                 {"timeline: exposed communication", exposed_communication_seconds(&gpu->mean)},
                 {"timeline: exposed copies", gpu->mean.in_state[GPU_COPYING]},
                 {"timeline: idle", gpu->mean.in_state[GPU_IDLE]}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        put(&comparison->totals, side, parts[i].name, UNIT_SECONDS, parts[i].seconds / divisor,
            NAN);
    array_each (kernel, &gpu->kernels)
        put(&comparison->kernels, side, kernel->meaning->label, UNIT_SECONDS,
            kernel->seconds / (double)gpu->ranks.count / divisor, absent);
    array_each (summary, &gpu->collectives)
        put(&comparison->collectives, side,
            pool_printf(&comparison->strings, "%s, %s, %" PRId64 " ranks", summary->first->name,
                        isnan(summary->bytes) ? "of unknown size" : show_bytes(summary->bytes).text,
                        summary->first->size),
            UNIT_SECONDS, summary->transfer.value / divisor, NAN);
}

static void put_measured(struct run_comparison *comparison, int side,
                         const struct analysis *analysis)
{
    difference_list *totals = &comparison->totals;
    double in_mpi = 0, ranks = 0;
    put(totals, side, "CPU time", UNIT_SECONDS, analysis->accounting.cpu_seconds.value, NAN);
    put(totals, side, "kernel time", UNIT_SECONDS, kernel_seconds(analysis), NAN);
    if (was_preempted(analysis) || was_preempted(comparison->sides[!side].measured))
        put(totals, side, "lost to other jobs", UNIT_SECONDS, preempted_seconds(analysis), NAN);
    put(totals, side, "energy", UNIT_JOULES, analysis->nodes.energy.value, NAN);
    const struct ending *ending = &analysis->run->manifest.ending;
    put(totals, side, "peak memory", UNIT_BYTES,
        ending->seen && ending->peak_rss_bytes ? (double)ending->peak_rss_bytes : NAN, NAN);
    array_each (rank, &analysis->ranks) {
        if (analysis->ranks.count > 1 && rank->is_selected)
            put_rank(comparison, side, rank->row->id,
                     rank->useful_seconds.value / divisor_of(comparison->sides, side));
        in_mpi += quantity_or_zero(rank->mpi_seconds);
        ranks += quantity_known(rank->mpi_seconds);
    }
    put(totals, side, "communication, mean of ranks", UNIT_SECONDS, in_mpi / ranks, NAN);
    put(totals, side, "busiest rank over the mean", UNIT_COUNT, analysis->balance.imbalance.value,
        NAN);
    const struct analysis *other = comparison->sides[!side].measured;
    array_each (function, &analysis->mpi.functions)
        put(&comparison->mpi, side, function->function, UNIT_SECONDS, function->seconds.value,
            other && other->mpi.text ? 0 : NAN);
    put_collectives(comparison, side, &analysis->trace.collectives);
    if (analysis->gpu.ranks.count)
        put_timeline(comparison, side, &analysis->gpu);
}

static void put_simulated(struct run_comparison *comparison, int side,
                          const struct sim_analysis *analysis)
{
    const struct pivot *pivot = &analysis->run->pivot;
    double waiting = 0, computing = 0, most = 0, ranks = (double)pivot->sim_ranks.count;
    array_each (rank, &pivot->sim_ranks) {
        double seconds = seconds_of(rank->computing_ns);
        put_rank(comparison, side, rank->id, seconds);
        waiting += seconds_of(rank->last_node_ns) - seconds;
        computing += seconds;
        most = fmax(most, seconds);
    }
    put(&comparison->totals, side, "communication, mean of ranks", UNIT_SECONDS, waiting / ranks,
        NAN);
    put(&comparison->totals, side, "busiest rank over the mean", UNIT_COUNT,
        most * ranks / computing, NAN);
    put(&comparison->totals, side, "compute on the critical path", UNIT_SECONDS,
        analysis->computing.value, NAN);
    put(&comparison->totals, side, "exposed communication", UNIT_SECONDS,
        analysis->communicating.value, NAN);
    put_collectives(comparison, side, &analysis->timings);
}

static int by_falling_change(const void *a_pointer, const void *b_pointer)
{
    const struct difference *a = a_pointer, *b = b_pointer;
    int order =
        COMPARE(fabs(b->values[NEW] - b->values[BASE]), fabs(a->values[NEW] - a->values[BASE]));
    return order ? order : strverscmp(a->name, b->name);
}

/* Drops the rows that one of the runs lacks, except the first `always` rows. */
static void keep_common(difference_list *list, size_t always)
{
    size_t kept = always;
    for (size_t i = always; i < list->count; i++)
        if (!isnan(list->items[i].values[BASE] + list->items[i].values[NEW]))
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void list_differences(struct run_comparison *comparison)
{
    for (int side = 0; side < SIDES; side++) {
        struct side own = comparison->sides[side];
        put_time(comparison, side);
        if (own.measured)
            put_measured(comparison, side, own.measured);
        else
            put_simulated(comparison, side, own.simulated);
    }
    keep_common(&comparison->totals, 1);
    difference_list *lists[] = {&comparison->ranks, &comparison->mpi, &comparison->collectives,
                                &comparison->kernels};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        keep_common(lists[i], 0);
        array_sort(lists[i], by_falling_change);
    }
}
