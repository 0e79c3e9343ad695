#include "analysis/profile/narrow/subjects.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/schema.h"

double narrowing_share(const struct narrowing *narrowing, int64_t bucket, int64_t phase)
{
    const struct bucket_row *row = &narrowing->whole->buckets.items[bucket];
    return narrowing->buckets[bucket] != NO_ROW &&
                   region_admits(narrowing->region, row->rank, phase)
               ? region_share(narrowing->region, row->rank, row->start_ns, row->end_ns)
               : 0;
}

static int64_t scaled(int64_t amount, double share)
{
    return llround((double)amount * share);
}

/* Returns the new row of each. */
static int64_t *narrow_buckets(struct pivot *into, const struct pivot *whole,
                               const struct region *region)
{
    int64_t *rows = memory_new(whole->buckets.count, sizeof *rows);
    start_anew(&into->buckets);
    array_each (bucket, &whole->buckets) {
        struct bucket_row row = *bucket;
        rows[bucket->id] = NO_ROW;
        if (!region_clip(region, row.rank, &row.start_ns, &row.end_ns))
            continue;
        double share = region_overlap_ns(region, row.rank, row.start_ns, row.end_ns) /
                       (double)(bucket->end_ns - bucket->start_ns);
        row.id = rows[bucket->id] = (int64_t)into->buckets.count;
        row.lost_samples = scaled(row.lost_samples, share);
        row.throttled_ns = scaled(row.throttled_ns, share);
        row.lost_stacks = scaled(row.lost_stacks, share);
        row.late_samples = scaled(row.late_samples, share);
        *array_push(&into->buckets) = row;
    }
    return rows;
}

/* The share of a span's time that lies in the region. A span around the selected phase counts by
 * its overlap in time, unless its row holds short spans, which may just alternate with the phase.
 * One that only runs beside it, as in another thread, has no part in it. */
static double span_share(const struct region *region, int64_t rank, const struct span_row *span)
{
    if (region_admits(region, rank, span->phase))
        return region_share(region, rank, span->start_ns, span->end_ns);
    bool is_beside =
        region->has_phase && span->phase != NO_ROW && !region->holds_phase[span->phase];
    if (is_beside || span->inside_ns < span->end_ns - span->start_ns)
        return 0;
    return region_overlap_ns(region, rank, span->start_ns, span->end_ns) /
           fmax(1, (double)span->inside_ns);
}

/* By the times of `rank`, which need not be the span's own. */
static void keep_span(struct pivot *into, const struct region *region, int64_t rank,
                      const struct span_row *span)
{
    /* One that is shorter than the clock's step has no length, but counts. */
    bool is_instant = span->start_ns == span->end_ns;
    struct span_row row = *span;
    row.end_ns += is_instant;
    row.inside_ns += is_instant;
    double share = span_share(region, rank, &row);
    if (!(share > 0) || !region_clip(region, rank, &row.start_ns, &row.end_ns))
        return;
    row.end_ns -= is_instant;
    row.inside_ns -= is_instant;
    row.count = row.count > 1 ? scaled(row.count, share) : row.count;
    row.inside_ns = scaled(row.inside_ns, share);
    *array_push(&into->spans) = row;
}

/* Ranks that never annotate keep the annotations of the ranks that were left out. */
static void narrow_spans(struct pivot *into, const struct pivot *whole, const struct region *region)
{
    bool annotates = false;
    start_anew(&into->spans);
    array_each (span, &whole->spans) {
        int64_t rank = track_of(whole, span->track)->rank;
        annotates |= region->ranks[rank].is_selected && text_equal(span->kind, SPAN_ANNOTATION);
        keep_span(into, region, rank, span);
    }
    size_t first = 0;
    while (first < region->all_ranks && !region->ranks[first].is_selected)
        first++;
    array_each (span, &whole->spans) {
        struct span_row borrowed = *span;
        borrowed.phase = NO_ROW;
        if (!annotates && first < region->all_ranks && text_equal(span->kind, SPAN_ANNOTATION))
            keep_span(into, region, (int64_t)first, &borrowed);
    }
}

/* A rank's exit code is that of its first launch to fail in the region. */
static void narrow_launches(struct pivot *into, const struct pivot *whole,
                            const struct region *region)
{
    start_anew(&into->launches);
    array_each (launch, &whole->launches)
        into->ranks.items[launch->rank].exit_code = into->ranks.items[launch->rank].signal = 0;
    array_each (launch, &whole->launches) {
        struct launch_row row = *launch;
        bool is_beside =
            region->has_phase && !region->has_phase[row.phase] && !region->holds_phase[row.phase];
        int64_t inside_ns = llround(region_overlap_ns(region, row.rank, row.start_ns, row.end_ns));
        if (is_beside || !region_clip(region, row.rank, &row.start_ns, &row.end_ns))
            continue;
        row.end_ns = row.start_ns + inside_ns;
        *array_push(&into->launches) = row;
        struct rank_row *rank = &into->ranks.items[row.rank];
        rank->signal = rank->exit_code ? rank->signal : row.signal;
        rank->exit_code = rank->exit_code ? rank->exit_code : row.exit_code;
    }
}

/* The readings next to the region stay too, as a counter's growth lies between two. */
static void narrow_sensors(struct pivot *into, const struct pivot *whole,
                           const struct region *region)
{
    struct host {
        const char *key; /* pooled */
    };
    struct map hosts = MAP_OF(struct host);
    array_each (rank, &whole->ranks)
        if (region->ranks[rank->id].is_selected)
            map_add(&hosts, &rank->host, NULL);
    int64_t origin_ns = pivot_origin_ns(whole);
    double first_ns = (double)origin_ns + (double)region->first_ns,
           last_ns = (double)origin_ns + (double)region->last_ns;
    const struct sensor_point_row *first = whole->sensor_points.items;
    start_anew(&into->sensor_points);
    array_each (point, &whole->sensor_points) {
        bool has_next =
                 point + 1 < first + whole->sensor_points.count && point[1].sensor == point->sensor,
             has_previous = point > first && point[-1].sensor == point->sensor;
        bool is_outside = (has_next && (double)point[1].unix_ns <= first_ns) ||
                          (has_previous && (double)point[-1].unix_ns >= last_ns);
        if (!(region->limits_time && is_outside) &&
            map_find(&hosts, &whole->sensors.items[point->sensor].host))
            *array_push(&into->sensor_points) = *point;
    }
    start_anew(&into->sensor_notes);
    array_each (note, &whole->sensor_notes)
        if (map_find(&hosts, &note->host))
            *array_push(&into->sensor_notes) = *note;
    map_free(&hosts);
}

static struct ending sum_ranks(struct ending ending, const struct pivot *pivot,
                               const struct region *region)
{
    ending.wall_seconds = region->seconds;
    ending.user_seconds = ending.system_seconds = 0;
    ending.peak_rss_bytes = 0;
    array_each (rank, &pivot->ranks) {
        ending.user_seconds += seconds_of(rank->user_ns);
        ending.system_seconds += seconds_of(rank->system_ns);
        if (rank->peak_rss_bytes > ending.peak_rss_bytes)
            ending.peak_rss_bytes = rank->peak_rss_bytes;
    }
    return ending;
}

struct narrowed_run *narrow_run(const struct run *whole, const struct region *region)
{
    struct narrowed_run *narrowed = memory_new(1, sizeof *narrowed);
    struct pivot *into = &narrowed->run.pivot;
    narrowed->run = *whole;
    start_anew(&into->collectors);
    array_each (agent, &whole->pivot.collectors)
        if (region->ranks[agent->rank].is_selected)
            *array_push(&into->collectors) = *agent;
    int64_t *buckets = narrow_buckets(into, &whole->pivot, region);
    struct narrowing narrowing = {&whole->pivot, region, buckets};

    struct kept_samples samples = narrow_samples(into, &narrowing);
    struct kept_calls calls = narrow_mpi_calls(into, &narrowing);
    narrowed->prorated_samples = samples.prorated_share;
    narrowed->prorated_calls = calls.prorated_share;
    narrowed->cut_calls = calls.cut;
    narrowed->lacks_mpi_calls = calls.lacks_times;
    narrowed->lacks_work = !narrow_work(into, &narrowing, &samples);
    narrowed->prorated_ranks = narrow_counters(into, &narrowing, samples.ranks, calls.busy_seconds);
    narrow_trace(into, &narrowing);
    narrow_activities(into, &narrowing);
    narrow_spans(into, &whole->pivot, region);
    narrow_launches(into, &whole->pivot, region);
    narrow_sensors(into, &whole->pivot, region);
    narrowed->run.manifest.ending = sum_ranks(whole->manifest.ending, into, region);

    kept_samples_free(&samples);
    free(calls.busy_seconds);
    free(buckets);
    return narrowed;
}

void narrowed_run_free(struct narrowed_run *narrowed, const struct run *whole)
{
    if (!narrowed)
        return;
    each_table (table)
        if (!table_is_shared(&narrowed->run.pivot, &whole->pivot, table))
            table_free(&narrowed->run.pivot, table);
    free(narrowed->prorated_ranks);
    free(narrowed->cut_calls);
    free(narrowed);
}
