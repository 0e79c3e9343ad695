#include "analysis/gpu/report.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

/* One rank's timeline, and the times of its GPU that the selection means. */
struct survey {
    const struct gpu_rank *rank;
    gpu_stretch_list stretches;
    idle_piece_list pieces;
    int64_t *done_ns; /* when the GPU is done with the first so many ops; NULL without a GPU */
    window_list selected;
};

struct quantity gpu_seconds(const struct gpu_report *report, const char *name, double seconds)
{
    return quantity_doubt(quantity_measured(name, seconds, UNIT_SECONDS), report->doubt);
}

const struct idle_site *gpu_idle_site(const struct gpu_report *report, enum idle_cause cause,
                                      int64_t rank)
{
    array_each (site, &report->idle_sites)
        if (site->key.cause == cause && site->key.rank == rank &&
            (site->key.site.within || site->key.site.frame))
            return site;
    return NULL;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static int64_t *done_times(const struct gpu_trace *trace, const struct gpu_rank *rank,
                           int64_t first_ns)
{
    int64_t *done_ns = memory_new(rank->ops.count + 1, sizeof *done_ns), *last = done_ns;
    *last = first_ns;
    array_each (op, &rank->ops) {
        last[1] = is_in_span(trace, op) && op->row->end_ns > *last ? op->row->end_ns : *last;
        last++;
    }
    return done_ns;
}

/* The GPU lags behind the host: this is when it is done with all that was issued before `host_ns`.
 */
static int64_t done_at(const struct survey *survey, int64_t host_ns)
{
    const struct gpu_rank *rank = survey->rank;
    const struct gpu_stretch *first = survey->stretches.items;
    return survey->done_ns
               ? survey->done_ns[array_count_below(rank->ops.items, rank->ops.count,
                                                   sizeof *rank->ops.items, (uint64_t)host_ns)]
               : clamp(host_ns, first->start_ns, first[survey->stretches.count - 1].end_ns);
}

/* A phase is the host's, so on the GPU it lasts as long as the work that was issued within it. */
static void select_times(struct survey *survey, const struct region *region)
{
    const window_list *windows = region->ranks[survey->rank->id].windows;
    for (size_t i = 0; i + 1 < windows->count; i++) {
        const struct window_edge *edge = &windows->items[i];
        if (edge->density > 0)
            windows_add_times(
                &survey->selected,
                clamp(done_at(survey, edge->time_ns), region->from_ns, region->to_ns),
                clamp(done_at(survey, edge[1].time_ns), region->from_ns, region->to_ns));
    }
    windows_finish(&survey->selected);
}

static double selected_seconds(const struct survey *survey, int64_t start_ns, int64_t end_ns,
                               int64_t from_ns, int64_t to_ns)
{
    return windows_overlap_ns(&survey->selected, clamp(start_ns, from_ns, to_ns),
                              clamp(end_ns, from_ns, to_ns)) /
           NS_PER_S;
}

static struct gpu_times times_between(const struct survey *survey, int64_t from_ns, int64_t to_ns)
{
    struct gpu_times times = {.span =
                                  windows_overlap_ns(&survey->selected, from_ns, to_ns) / NS_PER_S};
    const struct gpu_stretch *stretches = survey->stretches.items;
    const struct idle_piece *pieces = survey->pieces.items;
    for (size_t i = array_count_below(stretches, survey->stretches.count, sizeof *stretches,
                                      (uint64_t)from_ns);
         i < survey->stretches.count && stretches[i].start_ns < to_ns; i++)
        times.in_state[stretches[i].state] +=
            selected_seconds(survey, stretches[i].start_ns, stretches[i].end_ns, from_ns, to_ns);
    for (size_t i =
             array_count_below(pieces, survey->pieces.count, sizeof *pieces, (uint64_t)from_ns);
         i < survey->pieces.count && pieces[i].start_ns < to_ns; i++) {
        double seconds = pieces[i].share * selected_seconds(survey, pieces[i].start_ns,
                                                            pieces[i].end_ns, from_ns, to_ns);
        times.idle[pieces[i].reason.cause] += seconds;
        times.meanwhile[pieces[i].meanwhile.cause] += seconds;
    }
    return times;
}

static void add_sites(struct map *sites, const struct survey *survey)
{
    array_each (piece, &survey->pieces) {
        double seconds =
            piece->share * selected_seconds(survey, piece->start_ns, piece->end_ns, 0, INT64_MAX);
        const struct idle_key keys[] = {
            {piece->reason.cause, NO_ROW, piece->reason.site},
            {piece->meanwhile.cause, survey->rank->id, piece->meanwhile.site}};
        for (size_t i = 0; i < COUNT_OF(keys) && seconds > 0; i++)
            ((struct idle_site *)map_add(sites, &keys[i], NULL))->seconds += seconds;
    }
}

static int64_t count_devices(const struct pivot *pivot, int64_t rank)
{
    struct map devices = MAP_OF(struct { int64_t key[2]; });
    array_each (track, &pivot->tracks)
        if (track->rank == rank && text_equal(track->kind, TRACK_STREAM))
            map_add(&devices, (int64_t[]){track->pid, track->device}, NULL);
    int64_t count = (int64_t)devices.count;
    map_free(&devices);
    return count;
}

static void add_steps(struct gpu_rank_report *own, const struct survey *survey, bool is_partial)
{
    array_each (span, &own->rank->steps) {
        struct gpu_times times = times_between(survey, done_at(survey, (*span)->start_ns),
                                               done_at(survey, (*span)->end_ns));
        if (times.span > 0 || !is_partial)
            *array_push(&own->steps) = (struct gpu_step){*span, times};
    }
}

static void add_rank(struct gpu_report *report, const struct gpu_rank *rank,
                     const struct region *region, struct map *sites)
{
    const struct gpu_trace *trace = &report->trace;
    struct survey survey = {rank, gpu_stretches_of(trace, rank)};
    if (!survey.stretches.count)
        return;
    survey.pieces = idle_pieces_of(trace, rank, &survey.stretches);
    survey.done_ns =
        trace->has_device ? done_times(trace, rank, survey.stretches.items->start_ns) : NULL;
    select_times(&survey, region);
    struct gpu_rank_report own = {rank, times_between(&survey, 0, INT64_MAX - 1),
                                  .devices = count_devices(trace->pivot, rank->id)};
    if (own.times.span > 0) {
        add_steps(&own, &survey, region->limits_time);
        add_sites(sites, &survey);
        *array_push(&report->ranks) = own;
    }
    array_free(&survey.stretches);
    array_free(&survey.pieces);
    array_free(&survey.selected);
    free(survey.done_ns);
}

static void take_mean(struct gpu_report *report)
{
    double count = (double)report->ranks.count;
    array_each (rank, &report->ranks) {
        report->mean.span += rank->times.span / count;
        for (int state = 0; state < GPU_STATE_COUNT; state++)
            report->mean.in_state[state] += rank->times.in_state[state] / count;
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
            report->mean.idle[cause] += rank->times.idle[cause] / count;
            report->mean.meanwhile[cause] += rank->times.meanwhile[cause] / count;
        }
    }
}

static int by_falling_time(const void *a_pointer, const void *b_pointer)
{
    const struct idle_site *a = a_pointer, *b = b_pointer;
    return a->seconds != b->seconds ? COMPARE(b->seconds, a->seconds)
                                    : COMPARE(a->key.cause, b->key.cause);
}

void gpu_report_build(struct gpu_report *report, const struct profile *profile)
{
    const struct region *region = &profile->region;
    struct map sites = MAP_OF(struct idle_site);
    *report =
        (struct gpu_report){.doubt = run_is_degraded(profile->whole, DEGRADED_GPU_TRACE_INCOMPLETE)
                                         ? "a part of the GPU's work is missing"
                                         : NULL};
    gpu_trace_open(&report->trace, &profile->whole->pivot);
    array_each (rank, &report->trace.ranks)
        if (profile_has_rank(profile, rank->id))
            add_rank(report, rank, region, &sites);
    take_mean(report);
    map_each (struct idle_site, site, &sites) {
        site->seconds /= site->key.rank == NO_ROW ? (double)report->ranks.count : 1;
        *array_push(&report->idle_sites) = *site;
    }
    map_free(&sites);
    array_sort(&report->idle_sites, by_falling_time);
    gpu_sum_kernels(report, region);
    gpu_sum_collectives(report, region);
}

void gpu_report_free(struct gpu_report *report)
{
    array_each (rank, &report->ranks)
        array_free(&rank->steps);
    array_each (kernel, &report->kernels)
        array_free(&kernel->launchers);
    array_free(&report->ranks);
    array_free(&report->kernels);
    array_free(&report->idle_sites);
    array_free(&report->collectives);
    gpu_trace_close(&report->trace);
}
