/* The evidence of FLOPs and bytes in a region. */
#include "analysis/profile/narrow/subjects.h"

#include "base/memory.h"

/* Evidence without a time still speaks for a function that ran almost only in the region. */
#define NEARLY_ALL 0.95
/* A pair or an episode in a bucket that the region's edge cuts may have happened outside the
 * region. */
#define SURELY_INSIDE 0.9

struct work_cut {
    const struct narrowing *narrowing;
    const struct kept_samples *kept;
    bool lacks_times;
};

static double share_of(struct work_cut *cut, int64_t function, int64_t bucket, int64_t phase)
{
    double of_function = cut->kept->function_shares[function];
    if (bucket != NO_ROW)
        return narrowing_share(cut->narrowing, bucket, phase);
    cut->lacks_times |= of_function > 1 - NEARLY_ALL && of_function < NEARLY_ALL;
    return of_function >= NEARLY_ALL ? of_function : 0;
}

static bool is_kept(struct work_cut *cut, int64_t function, int64_t bucket, int64_t phase)
{
    double share = share_of(cut, function, bucket, phase);
    return share >= SURELY_INSIDE ||
           (share > 0 && cut->kept->function_shares[function] >= NEARLY_ALL);
}

static int64_t new_bucket(const struct work_cut *cut, int64_t bucket)
{
    return bucket == NO_ROW ? NO_ROW : cut->narrowing->buckets[bucket];
}

/* Appends the loop's ranges in the region, which begin at *next, and returns its footprint. */
static int64_t keep_ranges(struct pivot *into, struct work_cut *cut, const struct loop_row *loop,
                           size_t *next)
{
    const struct pivot *whole = cut->narrowing->whole;
    size_t first = into->loop_ranges.count;
    if (!whole->loop_ranges.count)
        return loop->footprint_bytes && is_kept(cut, loop->function, NO_ROW, NO_ROW)
                   ? loop->footprint_bytes
                   : 0;
    for (; *next < whole->loop_ranges.count && whole->loop_ranges.items[*next].loop == loop->id;
         ++*next) {
        struct loop_range_row row = whole->loop_ranges.items[*next];
        if (!is_kept(cut, loop->function, row.bucket, row.phase))
            continue;
        row.bucket = new_bucket(cut, row.bucket);
        *array_push(&into->loop_ranges) = row;
    }
    return into->loop_ranges.count > first
               ? loop_ranges_bytes(into->loop_ranges.items + first, into->loop_ranges.count - first)
               : 0;
}

static void keep_loops(struct pivot *into, struct work_cut *cut)
{
    const struct pivot *whole = cut->narrowing->whole;
    bool knows_locations = false;
    array_each (location, &whole->locations)
        knows_locations |= location->loop != NO_ROW;
    size_t next_range = 0;
    start_anew(&into->loops);
    start_anew(&into->loop_ranges);
    array_each (loop, &whole->loops) {
        struct loop_row row = *loop;
        row.samples = llround(knows_locations ? cut->kept->loop_samples[loop->id]
                                              : (double)loop->samples *
                                                    cut->kept->function_shares[loop->function]);
        row.footprint_bytes = keep_ranges(into, cut, loop, &next_range);
        *array_push(&into->loops) = row;
    }
    start_anew(&into->pairs);
    array_each (pair, &whole->pairs) {
        if (!is_kept(cut, whole->loops.items[pair->loop].function, pair->bucket, pair->phase))
            continue;
        struct pair_row row = *pair;
        row.bucket = new_bucket(cut, row.bucket);
        *array_push(&into->pairs) = row;
    }
}

/* A walk whose predecessor is left out has no spacing. */
static void keep_walks(struct pivot *into, struct work_cut *cut)
{
    const struct pivot *whole = cut->narrowing->whole;
    int64_t *rows = memory_new(whole->walks.count, sizeof *rows);
    bool *has_previous = memory_new(whole->tracks.count, sizeof *has_previous);
    start_anew(&into->walks);
    array_each (walk, &whole->walks) {
        struct walk_row row = *walk;
        row.id = (int64_t)into->walks.count;
        row.bucket = new_bucket(cut, row.bucket);
        row.spacing_ns = has_previous[row.track] ? row.spacing_ns : 0;
        has_previous[row.track] =
            is_kept(cut, function_at(whole, walk->location), walk->bucket, walk->phase);
        rows[walk->id] = has_previous[row.track] ? row.id : NO_ROW;
        if (has_previous[row.track])
            *array_push(&into->walks) = row;
    }
    start_anew(&into->accesses);
    array_each (access, &whole->accesses)
        if (rows[access->walk] != NO_ROW)
            *array_push(&into->accesses) = (struct access_row){rows[access->walk], access->facts};
    free(has_previous);
    free(rows);
}

/* An event's count goes with its samples. */
static void keep_events(struct pivot *into, struct work_cut *cut)
{
    const struct pivot *whole = cut->narrowing->whole;
    struct {
        double all, kept, carry;
    } *sums = memory_new(whole->work_events.count, sizeof *sums);
    start_anew(&into->work_samples);
    array_each (sample, &whole->work_samples) {
        double share =
            share_of(cut, function_at(whole, sample->location), sample->bucket, sample->phase);
        struct work_sample_row row = *sample;
        row.count = share > 0 ? round_on(&sums[row.event].carry, share * (double)row.count) : 0;
        row.bucket = new_bucket(cut, row.bucket);
        sums[row.event].all += (double)sample->count;
        sums[row.event].kept += (double)row.count;
        if (row.count)
            *array_push(&into->work_samples) = row;
    }
    start_anew(&into->work_events);
    array_each (event, &whole->work_events) {
        struct work_event_row row = *event;
        row.count =
            llround((double)row.count * fmin(1, sums[row.id].kept / fmax(1, sums[row.id].all)));
        *array_push(&into->work_events) = row;
    }
    free(sums);
}

/* An episode is kept or dropped whole, by the function that executes most instructions in it. */
static void keep_episodes(struct pivot *into, struct work_cut *cut)
{
    const struct pivot *whole = cut->narrowing->whole;
    struct {
        const struct count_row *largest;
        int64_t row;
    } *episodes = memory_new(whole->episodes.count, sizeof *episodes);
    array_each (count, &whole->counts) {
        const struct count_row **largest = &episodes[count->episode].largest;
        if (!*largest || count->counts.instructions > (*largest)->counts.instructions)
            *largest = count;
    }
    start_anew(&into->episodes);
    array_each (episode, &whole->episodes) {
        const struct count_row *largest = episodes[episode->id].largest;
        episodes[episode->id].row = NO_ROW;
        if (!largest ||
            !is_kept(cut, function_at(whole, largest->location), episode->bucket, episode->phase))
            continue;
        struct episode_row row = *episode;
        row.id = episodes[episode->id].row = (int64_t)into->episodes.count;
        row.bucket = new_bucket(cut, row.bucket);
        *array_push(&into->episodes) = row;
    }
    start_anew(&into->counts);
    array_each (count, &whole->counts)
        if (episodes[count->episode].row != NO_ROW)
            *array_push(&into->counts) =
                (struct count_row){episodes[count->episode].row, count->location, count->counts};
    free(episodes);
}

bool narrow_work(struct pivot *into, const struct narrowing *narrowing,
                 const struct kept_samples *kept)
{
    struct work_cut cut = {narrowing, kept};
    keep_loops(into, &cut);
    keep_walks(into, &cut);
    keep_events(into, &cut);
    keep_episodes(into, &cut);
    return !cut.lacks_times;
}
