#include "analysis/profile/phases.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define MOSTLY 0.75
enum {
    MOST_DEPTH = 64, /* that is followed of the tree of phases */
};

struct named_phase {
    const char *key; /* pooled */
    struct phase_summary summary;
    const struct span_row *const *spans; /* by rank */
    size_t span_count;
    struct named_phase *first_inner; /* of the phases that lie within it */
    struct named_phase *next;        /* within the same phase as this one */
    bool is_matched_by_time, is_listed;
    double sampled_seconds, largest_seconds;
};

struct cost_sum {
    struct cost_key {
        int64_t phase;           /* a row of the phases table, or a place among the names */
        const struct cost *cost; /* NULL for time that has none */
    } key;
    double seconds;
};

static bool is_phase(const struct span_row *span)
{
    return text_equal(span->kind, SPAN_PHASE) || text_equal(span->kind, SPAN_ANNOTATION);
}

static int by_name_and_rank(const void *a_pointer, const void *b_pointer, void *pivot)
{
    const struct span_row *a = *(void *const *)a_pointer, *b = *(void *const *)b_pointer;
    return a->name != b->name
               ? COMPARE((uintptr_t)a->name, (uintptr_t)b->name)
               : COMPARE(track_of(pivot, a->track)->rank, track_of(pivot, b->track)->rank);
}

/* The windows of the rank whose spans begin at *at, which moves on to those of the next. */
static window_list next_rank(const struct pivot *pivot, const struct named_phase *phase, size_t *at,
                             int64_t *count)
{
    window_list windows = {0};
    int64_t rank = track_of(pivot, phase->spans[*at]->track)->rank;
    for (*count = 0;
         *at < phase->span_count && track_of(pivot, phase->spans[*at]->track)->rank == rank;
         ++*at) {
        windows_add(&windows, phase->spans[*at]);
        *count += phase->spans[*at]->count < INT64_MAX - *count ? phase->spans[*at]->count : 0;
    }
    windows_finish(&windows);
    return windows;
}

static void measure(struct named_phase *phase, const struct pivot *pivot)
{
    struct phase_summary *summary = &phase->summary;
    double longest_ns = 0;
    *summary = (struct phase_summary){phase->key, .count = 1, .start_seconds = INFINITY};
    for (size_t i = 0; i < phase->span_count; i++)
        summary->start_seconds =
            fmin(summary->start_seconds, seconds_of(phase->spans[i]->start_ns));
    for (size_t at = 0; at < phase->span_count; summary->ranks++) {
        int64_t count;
        window_list windows = next_rank(pivot, phase, &at, &count);
        longest_ns = fmax(longest_ns, windows_overlap_ns(&windows, 0, INT64_MAX));
        summary->count = count > summary->count ? count : summary->count;
        array_free(&windows);
    }
    summary->seconds = quantity_measured("seconds", longest_ns / NS_PER_S, UNIT_SECONDS);
}

static void add_to(struct map *sums, int64_t phase, const struct cost *cost, double seconds)
{
    ((struct cost_sum *)map_add(sums, &(struct cost_key){phase, cost}, NULL))->seconds += seconds;
}

static void sum_carried(struct map *sums, const struct map *names, const struct profile *profile,
                        const struct costs *costs)
{
    const struct phase_row *rows = profile->run->pivot.phases.items;
    struct map by_row = MAP_OF(struct cost_sum);
    array_each (slice, &profile->calls.slices)
        if (slice->phase != NO_ROW)
            add_to(&by_row, slice->phase, cost_of_slice(costs, slice), slice->weight);
    map_each (struct cost_sum, sum, &by_row) {
        int64_t row = sum->key.phase;
        for (int depth = 0; row != NO_ROW && depth < MOST_DEPTH; depth++, row = rows[row].parent) {
            const struct named_phase *phase = map_find(names, &rows[row].name);
            if (phase)
                add_to(sums, (int64_t)map_index(names, phase), sum->key.cost, sum->seconds);
        }
    }
    map_free(&by_row);
}

/* The time in a bucket that lies in the region, if only the time can tell that. */
static double uncarried_seconds(const struct region *region, const struct bucket_row *bucket)
{
    return region->ranks[bucket->rank].carries_phase
               ? 0
               : region_overlap_ns(region, bucket->rank, bucket->start_ns, bucket->end_ns) /
                     NS_PER_S;
}

/* In a rank whose samples do not carry the phase, the buckets that lie mostly within it stand for
 * all its time there. Returns whether there is such a rank. */
static bool sum_by_time(struct map *sums, int64_t phase, const struct region *region,
                        const struct profile *profile, const struct costs *costs)
{
    const struct pivot *pivot = &profile->run->pivot;
    double *shares = memory_new(pivot->buckets.count, sizeof *shares), all = 0, taken = 0;
    array_each (bucket, &pivot->buckets) {
        const struct bucket_sum *sum = &profile->by_bucket[bucket->id];
        double inside =
            sum->sum.samples > 0 ? fmin(sum->seconds, uncarried_seconds(region, bucket)) : 0;
        all += inside;
        if (inside > 0 && inside >= MOSTLY * sum->seconds) {
            shares[bucket->id] = inside / sum->seconds;
            taken += inside;
        }
    }
    if (taken > 0)
        array_each (slice, &profile->calls.slices)
            if (shares[slice->bucket] > 0)
                add_to(sums, phase, cost_of_slice(costs, slice),
                       slice->weight * shares[slice->bucket] * all / taken);
    free(shares);
    return all > 0;
}

/* Whether a sampled rank may be in an annotation that its samples do not carry: it is another
 * rank's, or was known to the sensors alone. */
static bool has_uncarried_annotations(const struct pivot *pivot, const bool *is_sampled)
{
    bool *carries = memory_new(pivot->ranks.count, sizeof *carries), found = false;
    array_each (span, &pivot->spans) {
        carries[track_of(pivot, span->track)->rank] |= text_equal(span->kind, SPAN_ANNOTATION);
        found |= is_phase(span) && span->phase == NO_ROW;
    }
    for (size_t rank = 0; rank < pivot->ranks.count; rank++)
        found |= is_sampled[rank] && !carries[rank];
    free(carries);
    return found;
}

static void sum_uncarried(struct map *sums, struct map *names, const struct profile *profile,
                          const struct costs *costs)
{
    struct pool strings = {0};
    map_each (struct named_phase, phase, names) {
        if (!text_equal(phase->spans[0]->kind, SPAN_ANNOTATION))
            continue;
        struct region region;
        struct error ignored;
        struct selection selection = {.phase = phase->key, .includes_unsampled = true};
        if (region_resolve(&region, profile->whole, &selection, &strings, &ignored) == 0)
            phase->is_matched_by_time =
                sum_by_time(sums, (int64_t)map_index(names, phase), &region, profile, costs);
        region_free(&region);
    }
    pool_free(&strings);
}

static void find_largest_costs(struct map *names, const struct profile *profile,
                               const struct accounting *accounting, const struct costs *costs)
{
    struct map sums = MAP_OF(struct cost_sum);
    sum_carried(&sums, names, profile, costs);
    if (has_uncarried_annotations(&profile->whole->pivot, accounting->is_sampled))
        sum_uncarried(&sums, names, profile, costs);
    map_each (struct cost_sum, sum, &sums) {
        struct named_phase *phase = (struct named_phase *)names->entries + sum->key.phase;
        phase->sampled_seconds += sum->seconds;
        if (sum->key.cost && sum->seconds > phase->largest_seconds) {
            phase->largest_seconds = sum->seconds;
            phase->summary.largest = sum->key.cost;
        }
    }
    map_each (struct named_phase, phase, names) {
        struct quantity share = quantity_ratio(
            "share", UNIT_RATIO, sampled_seconds(accounting, "seconds", phase->largest_seconds),
            sampled_seconds(accounting, "phase_seconds", phase->sampled_seconds));
        if (!(phase->sampled_seconds / profile->totals.weight * profile->totals.samples >=
              profile_floor(profile)))
            phase->summary.largest = NULL;
        phase->summary.largest_share =
            phase->summary.largest
                ? quantity_doubt(share, phase->is_matched_by_time
                                            ? "the samples are matched to the phase by their time"
                                            : NULL)
                : quantity_unavailable("share", UNIT_RATIO, "the phase has too few samples");
    }
    map_free(&sums);
}

static bool lies_within(const struct pivot *pivot, int64_t row, const char *name)
{
    for (int depth = 0; row != NO_ROW && depth < MOST_DEPTH;
         depth++, row = pivot->phases.items[row].parent)
        if (pivot->phases.items[row].name == name)
            return true;
    return false;
}

static bool is_always_within(const struct named_phase *phase, const struct pivot *pivot,
                             const char *name)
{
    for (size_t i = 0; i < phase->span_count; i++)
        if (!lies_within(pivot, phase->spans[i]->phase, name))
            return false;
    return true;
}

static const char *enclosing_phase(const struct named_phase *phase, const struct map *names,
                                   const struct pivot *pivot)
{
    int64_t row = phase->spans[0]->phase;
    for (int depth = 0; row != NO_ROW && depth < MOST_DEPTH;
         depth++, row = pivot->phases.items[row].parent) {
        const char *name = pivot->phases.items[row].name;
        if (name != phase->key && map_find(names, &name) && is_always_within(phase, pivot, name))
            return name;
    }
    return NULL;
}

static int by_start(const void *a_pointer, const void *b_pointer)
{
    const struct phase_summary *a = &(*(struct named_phase *const *)a_pointer)->summary,
                               *b = &(*(struct named_phase *const *)b_pointer)->summary;
    int order = COMPARE(a->start_seconds, b->start_seconds);
    return order ? order : strcmp(a->name, b->name);
}

static void list_with_inner(phase_list *list, struct named_phase *phase, int depth)
{
    phase->is_listed = true;
    phase->summary.depth = depth;
    *array_push(list) = phase->summary;
    for (struct named_phase *inner = phase->first_inner; inner && depth < MOST_DEPTH;
         inner = inner->next)
        if (!inner->is_listed)
            list_with_inner(list, inner, depth + 1);
}

static phase_list list_in_order(struct map *names)
{
    phase_list list = {0};
    ARRAY(struct named_phase *) phases = {0};
    map_each (struct named_phase, phase, names)
        *array_push(&phases) = phase;
    array_sort(&phases, by_start);
    for (size_t i = phases.count; i-- > 0;) {
        struct named_phase *outer = map_find(names, &phases.items[i]->summary.within);
        if (outer) {
            phases.items[i]->next = outer->first_inner;
            outer->first_inner = phases.items[i];
        }
    }
    for (int takes_inner = 0; takes_inner < 2; takes_inner++)
        array_each (phase, &phases)
            if (!(*phase)->is_listed && (takes_inner || !(*phase)->summary.within))
                list_with_inner(&list, *phase, 0);
    array_free(&phases);
    return list;
}

phase_list phases_summarise(const struct profile *profile, const struct accounting *accounting,
                            const struct costs *costs)
{
    const struct pivot *pivot = &profile->run->pivot;
    ARRAY(const struct span_row *) spans = {0};
    array_each (span, &pivot->spans)
        if (is_phase(span))
            *array_push(&spans) = span;
    if (!spans.count)
        return (phase_list){0};
    qsort_r(spans.items, spans.count, sizeof(void *), by_name_and_rank, (void *)pivot);
    struct map names = MAP_OF(struct named_phase);
    array_each (span, &spans) {
        struct named_phase *phase = map_add(&names, &(*span)->name, NULL);
        phase->spans = phase->span_count++ ? phase->spans : span;
    }
    map_each (struct named_phase, phase, &names) {
        measure(phase, pivot);
        phase->summary.within = enclosing_phase(phase, &names, pivot);
    }
    find_largest_costs(&names, profile, accounting, costs);
    phase_list list = list_in_order(&names);
    map_free(&names);
    array_free(&spans);
    return list;
}
