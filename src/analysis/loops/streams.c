#include "analysis/loops/streams.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/statistics.h"

#define WIDEST_GAP 8.0 /* times the median one; a wider gap lies between two arrays */
/* Two random places in a range lie 0.29 of it apart, in the median. */
#define RANGE_PER_DISTANCE 3.5
#define FASTEST_SWEEP 20e9 /* bytes a second, of all streams of one core */
#define USUAL_PRESENCE 0.75
#define STEADY_FACTOR 1.5
#define LEAST_STEADY_SHARE 0.6
#define LEAST_SPACING_NS 40000 /* the interrupts take too much of a shorter one */
#define CLOSE_SPACING_NS 400000
enum {
    LEAST_ADDRESSES = 4,
    ENOUGH_OF_ONE_THREAD = 10,
    LEAST_PAIRS = 5,
};

typedef ARRAY(double) value_list;

static double take_median(value_list *values)
{
    double median = lower_median(values->items, values->count);
    array_free(values);
    return median;
}

/* The least value but for one in `parts`. */
static double take_lowest(value_list *values, size_t parts)
{
    sort_values(values->items, values->count);
    double value = values->items ? values->items[values->count / parts] : 0;
    array_free(values);
    return value;
}

static double range_of(value_list *addresses)
{
    value_list gaps = {0};
    sort_values(addresses->items, addresses->count);
    for (size_t i = 1; i < addresses->count; i++)
        *array_push(&gaps) = addresses->items[i] - addresses->items[i - 1];
    double median = lower_median(gaps.items, gaps.count), sum = 0, count = (double)gaps.count;
    array_each (gap, &gaps)
        sum += *gap <= fmax(PAGE_BYTES, WIDEST_GAP * median) ? *gap : median;
    array_free(&gaps);
    return LINE_BYTES + sum * (count + 2) / fmax(1, count);
}

struct thread_count {
    int64_t key;
    size_t count;
};

/* From one thread's addresses if it has enough. Else the threads are taken to share the range out.
 * The second walk of a pair lies close to the first, and would hide how wide the gaps are. */
static double range_of_thread(const walk_list *walks, int64_t site, bool is_shared)
{
    struct map threads = MAP_OF(struct thread_count);
    struct thread_count busiest = {0};
    array_each (walked, walks) {
        if ((*walked)->previous || !access_at(*walked, site))
            continue;
        struct thread_count *thread = map_add(&threads, &(*walked)->row->track, NULL);
        busiest = ++thread->count > busiest.count ? *thread : busiest;
    }
    bool pools = busiest.count < ENOUGH_OF_ONE_THREAD;
    value_list addresses = {0};
    array_each (walked, walks) {
        const struct access_facts *access = access_at(*walked, site);
        if (access && !(*walked)->previous && (pools || (*walked)->row->track == busiest.key))
            *array_push(&addresses) = (double)access->address;
    }
    double range = addresses.count < LEAST_ADDRESSES
                       ? NAN
                       : range_of(&addresses) / (pools && !is_shared ? (double)threads.count : 1);
    array_free(&addresses);
    map_free(&threads);
    return range;
}

struct advances {
    value_list rates, distances;
    double mean_seconds;
};

static struct advances advances_of(const walk_list *walks, int64_t site, int64_t least_ns,
                                   int64_t most_ns)
{
    struct advances advances = {0};
    array_each (walked, walks) {
        int64_t spacing_ns = (*walked)->row->spacing_ns;
        const struct access_facts *later = access_at(*walked, site),
                                  *earlier = (*walked)->previous
                                                 ? access_at((*walked)->previous, site)
                                                 : NULL;
        if (!later || !earlier || spacing_ns < least_ns || spacing_ns > most_ns)
            continue;
        double distance = (double)later->address - (double)earlier->address;
        *array_push(&advances.rates) = distance / seconds_of(spacing_ns);
        *array_push(&advances.distances) = fabs(distance);
        advances.mean_seconds += seconds_of(spacing_ns);
    }
    advances.mean_seconds /= fmax(1, (double)advances.rates.count);
    return advances;
}

/* A stream that could come round between two samples might seem to advance steadily, but slowly. */
static double steady_rate(struct advances *advances, double range_bytes, size_t stream_count)
{
    value_list *rates = &advances->rates;
    double median = lower_median(rates->items, rates->count), steady = 0;
    array_each (rate, rates)
        steady += *rate / median > 1 / STEADY_FACTOR && *rate / median < STEADY_FACTOR;
    bool may_come_round =
        range_bytes < STEADY_FACTOR * advances->mean_seconds * FASTEST_SWEEP / (double)stream_count;
    bool is_steady = rates->count >= LEAST_PAIRS && !may_come_round &&
                     steady >= LEAST_STEADY_SHARE * (double)rates->count;
    array_free(rates);
    return is_steady ? fabs(median) : 0;
}

static void follow_advance(struct data_stream *stream, const walk_list *walks, int64_t site,
                           size_t stream_count)
{
    struct advances close = advances_of(walks, site, LEAST_SPACING_NS, CLOSE_SPACING_NS),
                    distant = advances_of(walks, site, CLOSE_SPACING_NS + 1, INT64_MAX);
    double close_rate = steady_rate(&close, stream->range_bytes, stream_count),
           distant_rate = steady_rate(&distant, stream->range_bytes, stream_count);
    stream->sweep_rate = distant_rate > close_rate / STEADY_FACTOR ? distant_rate : close_rate;
    bool knows_reach = distant.distances.count >= LEAST_PAIRS;
    double reach = RANGE_PER_DISTANCE * take_median(&distant.distances) + PAGE_BYTES;
    stream->reach_bytes = knows_reach ? fmin(reach, stream->range_bytes) : stream->range_bytes;
    array_free(&close.distances);
}

struct counted_location {
    int64_t key;
};

static double awaited_samples(const walk_list *walks, int64_t site, const struct profile *profile)
{
    struct map locations = MAP_OF(struct counted_location);
    double samples = 0;
    array_each (walked, walks) {
        const struct access_facts *access = access_at(*walked, site);
        bool is_new = false;
        if (access && access->is_awaited)
            map_add(&locations, &(*walked)->row->location, &is_new);
        samples += is_new ? profile->by_location[(*walked)->row->location].samples : 0;
    }
    map_free(&locations);
    return samples;
}

/* In how many of the passes it is made, if it lies on a path that only some walks take. */
static double presence_of(const walk_list *walks, int64_t site)
{
    double whole = 0, present = 0;
    array_each (walked, walks) {
        whole += !(*walked)->row->facts.lost_bytes;
        present += !(*walked)->row->facts.lost_bytes && access_at(*walked, site);
    }
    return whole >= LEAST_ADDRESSES && present < USUAL_PRESENCE * whole ? present / whole : 1;
}

/* By the walks that have the site's commonest pattern. */
static struct data_stream shape_of(const walk_list *walks, int64_t site, bool is_indirect)
{
    size_t votes[PATTERN_COUNT] = {0};
    array_each (walked, walks) {
        const struct access_facts *access = access_at(*walked, site);
        if (access && access->pattern < PATTERN_COUNT)
            votes[access->pattern]++;
    }
    struct data_stream stream = {0};
    for (enum access_pattern pattern = PATTERN_FIXED; pattern < PATTERN_COUNT; pattern++)
        if (votes[pattern] > (stream.pattern ? votes[stream.pattern] : 0))
            stream.pattern = pattern;
    value_list steps = {0}, used = {0}, fetched = {0};
    array_each (walked, walks) {
        const struct access_facts *access = access_at(*walked, site);
        if (!access || access->pattern != stream.pattern)
            continue;
        double per_pass = (double)access->count / fmax(1, (double)(*walked)->row->facts.passes);
        *array_push(&steps) = fabs((double)access->step);
        *array_push(&used) = per_pass * (double)access->used_bytes;
        *array_push(&fetched) = per_pass * (double)access->fetched_bytes;
        stream.is_written |= access->is_written;
    }
    stream.step_bytes = take_median(&steps);
    stream.used_bytes = take_median(&used) * presence_of(walks, site);
    stream.fetched_bytes = take_median(&fetched) * presence_of(walks, site);
    /* Made in every pass, but its addresses could not be followed. */
    if (stream.pattern == PATTERN_UNKNOWN && is_indirect && stream.fetched_bytes >= LINE_BYTES)
        stream.pattern = PATTERN_IRREGULAR;
    return stream;
}

static size_t count_moving(const struct walked *walked)
{
    size_t count = 0;
    array_each (access, &walked->accesses)
        count += access->facts.pattern >= PATTERN_REGULAR ||
                 (access->facts.is_awaited && access->facts.count >= walked->row->facts.passes);
    return count;
}

/* A sample that has copied little of the stack loses the streams whose bases are spilled. So the
 * streams are those of a full walk; not of the very fullest, which may have strayed. */
static const struct walked *full_walk(const walk_list *walks)
{
    value_list counts = {0};
    array_each (walked, walks)
        *array_push(&counts) = -(double)count_moving(*walked);
    double wanted = -take_lowest(&counts, 16);
    const struct walked *const *walked = walks->items;
    while ((double)count_moving(*walked) != wanted)
        walked++;
    return *walked;
}

/* Of the better walks: those whose samples have copied more of the stack. */
static double lost_bytes(const walk_list *walks)
{
    value_list lost = {0};
    array_each (walked, walks)
        *array_push(&lost) = (double)(*walked)->row->facts.lost_bytes /
                             fmax(1, (double)(*walked)->row->facts.passes);
    return take_lowest(&lost, 8);
}

double streams_find(stream_list *streams, const walk_list *walks, const struct profile *profile,
                    bool is_indirect)
{
    if (walks->count < LEAST_ADDRESSES)
        return 0;
    const struct walked *full = full_walk(walks);
    double known_bytes = 0, unknown_bytes = lost_bytes(walks);
    array_each (access, &full->accesses) {
        int64_t site = access->facts.site;
        struct data_stream stream = shape_of(walks, site, is_indirect);
        if (stream.pattern < PATTERN_REGULAR)
            continue;
        stream.range_bytes = range_of_thread(walks, site, stream.pattern == PATTERN_IRREGULAR);
        *(isnan(stream.range_bytes) ? &unknown_bytes : &known_bytes) += stream.used_bytes;
        if (isnan(stream.range_bytes))
            continue;
        stream.position = (double)access->facts.address;
        stream.awaited_samples = awaited_samples(walks, site, profile);
        follow_advance(&stream, walks, site, count_moving(full) + 1);
        *array_push(streams) = stream;
    }
    return unknown_bytes > 0 ? known_bytes / (known_bytes + unknown_bytes) : 1;
}
