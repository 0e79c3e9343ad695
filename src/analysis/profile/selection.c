#include "analysis/profile/selection.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"
#include "run/schema.h"

enum {
    MOST_NAMED_PHASES = 12
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

double region_overlap_ns(const struct region *region, int64_t rank, int64_t start_ns,
                         int64_t end_ns)
{
    const struct region_rank *own = &region->ranks[rank];
    return own->is_selected ? windows_overlap_ns(own->windows, later(start_ns, region->from_ns),
                                                 earlier(end_ns, region->to_ns))
                            : 0;
}

bool region_clip(const struct region *region, int64_t rank, int64_t *start_ns, int64_t *end_ns)
{
    *start_ns = later(*start_ns, region->from_ns);
    *end_ns = earlier(*end_ns, region->to_ns);
    return region->ranks[rank].is_selected &&
           windows_clip(region->ranks[rank].windows, start_ns, end_ns);
}

bool region_takes(const struct region *region, int64_t rank, int64_t issue_ns, int64_t *start_ns,
                  int64_t *end_ns)
{
    const struct region_rank *own = &region->ranks[rank];
    bool is_instant = *start_ns == *end_ns;
    *start_ns = later(*start_ns, region->from_ns);
    *end_ns = earlier(*end_ns, region->to_ns);
    return own->is_selected && *start_ns < *end_ns + is_instant &&
           windows_overlap_ns(own->windows, issue_ns, issue_ns + 1) > 0;
}

bool region_admits(const struct region *region, int64_t rank, int64_t phase)
{
    const struct region_rank *own = &region->ranks[rank];
    return own->is_selected &&
           (!own->carries_phase || (phase != NO_ROW && region->has_phase[phase]));
}

double region_share(const struct region *region, int64_t rank, int64_t start_ns, int64_t end_ns)
{
    const struct region_rank *own = &region->ranks[rank];
    end_ns = later(end_ns, start_ns + 1);
    double possible_ns = (double)(end_ns - start_ns);
    if (own->carries_phase)
        possible_ns = windows_overlap_ns(own->windows, start_ns, end_ns);
    if (!(possible_ns > 0))
        return own->is_selected && start_ns >= region->from_ns && start_ns < region->to_ns;
    return fmin(1, region_overlap_ns(region, rank, start_ns, end_ns) / possible_ns);
}

window_list region_windows(const struct region *region)
{
    window_list all = {0};
    const window_list *added = NULL;
    for (size_t rank = 0; rank < region->all_ranks; rank++) {
        const window_list *own = region->ranks[rank].windows;
        if (!region->ranks[rank].is_selected || own == added)
            continue;
        for (size_t i = 0; i + 1 < own->count; i++)
            if (own->items[i].density > 0)
                windows_add_times(&all, later(own->items[i].time_ns, region->first_ns),
                                  earlier(own->items[i + 1].time_ns, region->last_ns));
        added = own;
    }
    windows_finish(&all);
    return all;
}

static int refuse_phase(const struct run *run, const char *phase, struct error *err)
{
    struct known_name {
        const char *key; /* pooled */
    };
    struct map names = MAP_OF(struct known_name);
    struct buffer known = {0};
    array_each (span, &run->pivot.spans) {
        bool added;
        map_add(&names, &span->name, &added);
        if (added && names.count <= MOST_NAMED_PHASES)
            buffer_printf(&known, "%s'%.100s'", known.size ? ", " : "its phases are ", span->name);
    }
    error_set(err, "'%s' has no phase '%s'; %s%s", run->directory.text, phase,
              known.size ? known.data
                         : "mark phases with 'firn annotate', MPI_Pcontrol or NVTX ranges",
              names.count > MOST_NAMED_PHASES ? ", and more" : "");
    buffer_free(&known);
    map_free(&names);
    return -1;
}

/* Whether the first `size` bytes of `path` name the row: "forward", or "train/forward". */
static bool is_named(const struct pivot *pivot, int64_t row, const char *path, size_t size)
{
    for (; row != NO_ROW; row = pivot->phases.items[row].parent) {
        const char *name = pivot->phases.items[row].name;
        size_t length = strlen(name);
        if (length > size || memcmp(path + size - length, name, length) != 0)
            return false;
        if (length == size)
            return true;
        size -= length + 1;
        if (path[size] != '/')
            return false;
    }
    return false;
}

static bool is_of_phase(const struct pivot *pivot, const struct span_row *span, const char *path)
{
    return text_equal(span->name, path) || is_named(pivot, span->phase, path, strlen(path));
}

static void mark_phases(struct region *region, const struct pivot *pivot)
{
    const char *path = region->selection.phase;
    region->has_phase = memory_new(pivot->phases.count, sizeof *region->has_phase);
    region->holds_phase = memory_new(pivot->phases.count, sizeof *region->holds_phase);
    array_each (phase, &pivot->phases) {
        bool is_it = is_named(pivot, phase->id, path, strlen(path));
        region->has_phase[phase->id] =
            is_it || (phase->parent != NO_ROW && region->has_phase[phase->parent]);
        for (int64_t row = phase->id; is_it && row != NO_ROW && !region->holds_phase[row];
             row = pivot->phases.items[row].parent)
            region->holds_phase[row] = true;
    }
}

/* Often only one rank runs 'firn annotate', and speaks for the job. The ranks that never do take
 * the times of the first that has the phase. */
static void share_annotations(struct region *region, const struct pivot *pivot)
{
    bool *annotates = memory_new(pivot->ranks.count, sizeof *annotates);
    int64_t speaker = INT64_MAX;
    array_each (span, &pivot->spans) {
        int64_t rank = track_of(pivot, span->track)->rank;
        if (!text_equal(span->kind, SPAN_ANNOTATION))
            continue;
        annotates[rank] = true;
        if (is_of_phase(pivot, span, region->selection.phase))
            speaker = earlier(speaker, rank);
    }
    for (size_t rank = 0; speaker != INT64_MAX && rank < pivot->ranks.count; rank++)
        if (!annotates[rank] && !region->ranks[rank].windows)
            region->ranks[rank].windows = &region->ranks[speaker].own_windows;
    free(annotates);
}

static int find_phase(struct region *region, const struct run *run, struct error *err)
{
    const struct pivot *pivot = &run->pivot;
    const char *name = region->selection.phase;
    bool is_found = false;
    array_each (span, &pivot->spans) {
        if (!is_of_phase(pivot, span, name))
            continue;
        struct region_rank *rank = &region->ranks[track_of(pivot, span->track)->rank];
        windows_add(&rank->own_windows, span);
        rank->windows = &rank->own_windows;
        rank->carries_phase |= span->phase != NO_ROW;
        is_found = true;
    }
    if (!is_found)
        return refuse_phase(run, name, err);
    share_annotations(region, pivot);
    for (size_t rank = 0; rank < pivot->ranks.count; rank++) {
        windows_finish(&region->ranks[rank].own_windows);
        region->ranks[rank].is_selected &= region->ranks[rank].windows != NULL;
    }
    mark_phases(region, pivot);
    return 0;
}

static int choose_ranks(struct region *region, const struct run *run, struct error *err)
{
    const char *list = region->selection.ranks;
    if (list && !region->all_ranks)
        return error_set(err, "'%s' has no rank yet", run->directory.text);
    bool *chosen = memory_new(region->all_ranks, sizeof *chosen);
    int result = list ? ranges_parse(list, chosen, region->all_ranks, err) : 0;
    for (size_t rank = 0; rank < region->all_ranks; rank++) {
        region->ranks[rank].is_selected = !list || chosen[rank];
        region->ranks[rank].windows = region->selection.phase ? NULL : &region->always;
    }
    free(chosen);
    return result < 0 ? error_wrap(err, "--ranks, for '%s'", run->directory.text) : 0;
}

static int64_t ns_of(double seconds)
{
    return llround(fmin(fmax(0, seconds * NS_PER_S), (double)MAX_AMOUNT));
}

/* A limit that the user has not set is that of the sampling. */
static void choose_limits(struct region *region, const struct pivot *pivot)
{
    const struct selection *selection = &region->selection;
    int64_t from_ns = MAX_AMOUNT, to_ns = 0;
    array_each (agent, &pivot->collectors) {
        if (!sampler_traits(agent->sampler).takes_samples)
            continue;
        from_ns = earlier(from_ns, agent->from_ns);
        to_ns = later(to_ns, agent->until_ns ? agent->until_ns : MAX_AMOUNT);
    }
    region->sampled_from_ns = to_ns ? from_ns : 0;
    region->sampled_to_ns = to_ns ? to_ns : MAX_AMOUNT;
    if (selection->includes_unsampled || !to_ns ||
        seconds_of(from_ns) >= pivot_recorded_seconds(pivot)) {
        from_ns = 0;
        to_ns = MAX_AMOUNT;
    }
    region->from_ns = selection->has_from ? ns_of(selection->from_seconds) : from_ns;
    region->to_ns = selection->has_to ? ns_of(selection->to_seconds) : to_ns;
    if (region->from_ns >= region->to_ns && selection->has_from != selection->has_to) {
        region->from_ns = selection->has_from ? region->from_ns : 0;
        region->to_ns = selection->has_to ? region->to_ns : MAX_AMOUNT;
    }
    region->limits_time = selection->phase || region->from_ns > 0 || region->to_ns < MAX_AMOUNT;
}

/* A rank that is never in the region is no part of it. One that left nothing may have been. */
static void measure(struct region *region, const struct pivot *pivot)
{
    region->first_ns = MAX_AMOUNT;
    array_each (row, &pivot->ranks) {
        struct region_rank *rank = &region->ranks[row->id];
        int64_t start_ns = row->start_ns, end_ns = start_ns + row->wall_ns;
        rank->seconds = region_overlap_ns(region, row->id, start_ns, end_ns) / NS_PER_S;
        if (region_clip(region, row->id, &start_ns, &end_ns)) {
            region->first_ns = earlier(region->first_ns, start_ns);
            region->last_ns = later(region->last_ns, end_ns);
        } else if (region->limits_time && row->host) {
            rank->is_selected = false;
        }
        region->rank_count += rank->is_selected;
        region->seconds = fmax(region->seconds, rank->seconds);
    }
    region->first_ns = earlier(region->first_ns, region->last_ns);
}

bool region_exceeds_sampling(const struct region *region)
{
    return (region->sampled_from_ns && region->first_ns < region->sampled_from_ns) ||
           region->last_ns > region->sampled_to_ns;
}

struct path describe_times(int64_t from_ns, int64_t to_ns, const struct run *run)
{
    struct shown from = show_seconds(seconds_of(from_ns)), to = show_seconds(seconds_of(to_ns));
    if (seconds_of(to_ns) >= pivot_recorded_seconds(&run->pivot))
        return path_of("from %s to the end", from.text);
    return text_equal(from.text, to.text)
               ? path_of("from %.10g s to %.10g s", seconds_of(from_ns), seconds_of(to_ns))
               : path_of("from %s to %s", from.text, to.text);
}

static const char *describe(const struct region *region, const struct run *run,
                            struct pool *strings)
{
    struct buffer text = {0};
    if (region->selection.phase)
        buffer_printf(&text, ", phase `%s`", region->selection.phase);
    if (region->from_ns > 0 || region->to_ns < MAX_AMOUNT)
        buffer_printf(&text, ", %s", describe_times(region->from_ns, region->to_ns, run).text);
    struct ranges ranks = {0};
    for (size_t rank = 0; rank < region->all_ranks; rank++)
        if (region->ranks[rank].is_selected)
            ranges_add(&ranks, (int64_t)rank);
    if (ranks.count && (region->selection.ranks || region->rank_count < region->all_ranks))
        buffer_printf(&text, ", %s", ranges_phrase(&ranks, "rank"));
    ranges_free(&ranks);
    const char *kept = text.size ? pool_add(strings, text.data + 2) : NULL;
    buffer_free(&text);
    return kept;
}

int region_resolve(struct region *region, const struct run *run, const struct selection *selection,
                   struct pool *strings, struct error *err)
{
    const struct pivot *pivot = &run->pivot;
    *region = (struct region){
        .selection = *selection,
        .is_requested = selection_is_partial(selection),
        .ranks = memory_new(pivot->ranks.count, sizeof *region->ranks),
        .all_ranks = pivot->ranks.count,
    };
    windows_add_times(&region->always, 0, 2 * MAX_AMOUNT);
    windows_finish(&region->always);
    if (choose_ranks(region, run, err) < 0 ||
        (selection->phase && find_phase(region, run, err) < 0))
        return -1;
    choose_limits(region, pivot);
    measure(region, pivot);
    region->text = describe(region, run, strings);
    if (region->is_requested && region->text && !(region->seconds > 0))
        return error_set(
            err,
            "no time of '%s' lies in the selection (%s); its recording lasts %s, and 'firn "
            "report%s' lists its phases",
            run->directory.text, region->text, show_seconds(pivot_recorded_seconds(pivot)).text,
            region->sampled_from_ns || region->sampled_to_ns < MAX_AMOUNT ? " --from 0 --to end"
                                                                          : "");
    return 0;
}

void region_free(struct region *region)
{
    for (size_t rank = 0; rank < region->all_ranks; rank++)
        array_free(&region->ranks[rank].own_windows);
    array_free(&region->always);
    free(region->ranks);
    free(region->has_phase);
    free(region->holds_phase);
}
