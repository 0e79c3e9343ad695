/* What makes two runs unfit to be compared. */
#include <inttypes.h>

#include "analysis/compare/parts.h"
#include "base/text.h"
#include "base/units.h"

PRINTF_LIKE(2) static void warn(struct run_comparison *comparison, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *array_push(&comparison->warnings) = pool_vprintf(&comparison->strings, format, args);
    va_end(args);
}

static void warn_if_unlike(struct run_comparison *comparison, const char *what, const char *base,
                           const char *new)
{
    if (!text_equal(base, new))
        warn(comparison, "The %s differ: `%.300s` and `%.300s`.", what, base, new);
}

static struct path machine_of(const struct run *run)
{
    const struct machine *machine = &run->manifest.machine;
    return path_of("%s, %" PRId64 " of %" PRId64 " CPUs",
                   machine->cpu_name ? machine->cpu_name : "an unknown CPU",
                   machine->allowed_threads, machine->threads);
}

static const char *gpu_of(const struct run *run)
{
    const struct activity_trace_row *first = run->pivot.activity_traces.items;
    return first && first->gpu ? first->gpu : "none that is named";
}

static size_t count_ranks(const struct side *side, const struct run *run)
{
    return side->measured && run->manifest.imported
               ? (size_t)side->measured->gpu.trace.world_size
               : run->pivot.ranks.count + run->pivot.sim_ranks.count;
}

static void warn_of_run(struct run_comparison *comparison, int side)
{
    const struct side *own = &comparison->sides[side];
    const struct run *run = comparison->runs[side];
    const char *which = side_name(side);
    if (!has_ended_well(own, run))
        warn(comparison, "The %s run failed or did not come to its end, so it may have done less.",
             which);
    if (run_is_attached(run))
        warn(comparison,
             "The %s run was attached, so its times tell how long firn watched, and not how "
             "long the work takes.",
             which);
    if (was_preempted(own->measured))
        warn(comparison,
             "The %s run waited about %s for CPUs that other jobs had, so its wall time says "
             "little.",
             which, show_seconds(preempted_seconds(own->measured)).text);
    if (own->simulated && own->simulated->doubts.count)
        warn(comparison, "The %s run is doubtful: %s.", which, own->simulated->doubt);
    if (own->measured && comparison->sides[!side].simulated && !own->measured->mpi.text &&
        !own->measured->gpu.ranks.count)
        warn(comparison,
             "The %s run has no MPI calls, so its wall time is held against the simulated time.",
             which);
}

void add_warnings(struct run_comparison *comparison)
{
    const struct run *const *runs = comparison->runs;
    const struct side *sides = comparison->sides;
    size_t ranks[SIDES];
    for (int side = 0; side < SIDES; side++) {
        warn_of_run(comparison, side);
        ranks[side] = count_ranks(&sides[side], runs[side]);
    }
    if (ranks[BASE] != ranks[NEW])
        warn(comparison, "The numbers of ranks differ: %zu and %zu.", ranks[BASE], ranks[NEW]);
    if (sides[BASE].simulated && sides[NEW].simulated)
        warn_if_unlike(comparison, "traces", sides[BASE].simulated->row->traces,
                       sides[NEW].simulated->row->traces);
    if (!sides[BASE].measured || !sides[NEW].measured)
        return;
    if (runs[BASE]->manifest.imported || runs[NEW]->manifest.imported) {
        warn_if_unlike(comparison, "GPUs", gpu_of(runs[BASE]), gpu_of(runs[NEW]));
        return;
    }
    warn_if_unlike(comparison, "commands", command_of(runs[BASE]).text, command_of(runs[NEW]).text);
    warn_if_unlike(comparison, "machines", machine_of(runs[BASE]).text, machine_of(runs[NEW]).text);
    warn_if_unlike(comparison, "samplers", sides[BASE].measured->accounting.sampler,
                   sides[NEW].measured->accounting.sampler);
}

bool are_sampled_alike(struct run_comparison *comparison)
{
    struct path times[SIDES];
    bool is_partial = false;
    for (int side = 0; side < SIDES; side++) {
        const struct profile *profile = &comparison->sides[side].measured->profile;
        const struct region *region = &profile->region;
        is_partial |= region_exceeds_sampling(region);
        times[side] =
            region_exceeds_sampling(region)
                ? describe_times(region->sampled_from_ns, region->sampled_to_ns, profile->whole)
                : path_of("throughout");
    }
    bool are_alike = text_equal(times[BASE].text, times[NEW].text);
    if (is_partial && are_alike)
        warn(comparison, "Both runs were sampled only %s, so their costs are of that time alone.",
             times[BASE].text);
    else if (is_partial)
        warn(comparison,
             "The base was sampled %s and the new run %s, so their costs are not compared; --from "
             "and --to choose a time that both have.",
             times[BASE].text, times[NEW].text);
    return are_alike;
}
