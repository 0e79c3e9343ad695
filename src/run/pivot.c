#include "run/pivot.h"

#include <math.h>

#include "base/clock.h"
#include "run/schema.h"

enum {
    LEAST_MERGED_SLOTS = 32
};

double pivot_recorded_seconds(const struct pivot *pivot)
{
    double seconds = 0;
    array_each (bucket, &pivot->buckets)
        seconds = fmax(seconds, seconds_of(bucket->end_ns));
    array_each (rank, &pivot->ranks)
        seconds = fmax(seconds, seconds_of(rank->start_ns + rank->wall_ns));
    return seconds;
}

/* The densest, as a large job thins most ranks out. Of like ones, one that knows its own cost. */
static bool stands_better(const struct collector_row *one, const struct collector_row *other)
{
    if (one->period_ns < other->period_ns / 2)
        return true;
    return one->period_ns / 2 <= other->period_ns && one->interrupt_ns && !other->interrupt_ns;
}

struct collector_row pivot_sampling_agent(const struct pivot *pivot)
{
    struct collector_row agent = {0};
    array_each (collector, &pivot->collectors)
        if (sampler_traits(collector->sampler).takes_samples &&
            (!agent.sampler || stands_better(collector, &agent)))
            agent = *collector;
    return agent;
}

double pivot_lost_share(const struct pivot *pivot, double sampled_seconds)
{
    double lost_samples = 0, lost_seconds = 0;
    array_each (bucket, &pivot->buckets) {
        lost_samples += (double)bucket->lost_samples;
        lost_seconds += seconds_of(bucket->throttled_ns);
    }
    lost_seconds += lost_samples * seconds_of(pivot_sampling_agent(pivot).period_ns);
    return lost_seconds > 0 ? lost_seconds / (lost_seconds + sampled_seconds) : 0;
}

int64_t pivot_origin_ns(const struct pivot *pivot)
{
    array_each (rank, &pivot->ranks)
        if (rank->unix_ns > rank->start_ns)
            return rank->unix_ns - rank->start_ns;
    return 0;
}

int64_t pivot_merged_slot_ns(const struct pivot *pivot)
{
    int64_t width_ns = NS_PER_MS;
    array_each (bucket, &pivot->buckets)
        while (bucket->end_ns / width_ns > (int64_t)2 * LEAST_MERGED_SLOTS)
            width_ns *= 2;
    return width_ns;
}

struct path track_title(const struct track_row *track)
{
    return strcmp(track->kind, TRACK_STREAM) == 0
               ? path_of("GPU %lld, stream %lld", (long long)track->device,
                         (long long)track->stream)
               : path_of("thread %lld", (long long)track->tid);
}

void pivot_free(struct pivot *pivot)
{
    each_table (table)
        table_free(pivot, table);
}

const struct sim_rank_row *pivot_critical_rank(const struct pivot *pivot)
{
    const struct sim_rank_row *last = pivot->sim_ranks.items;
    array_each (rank, &pivot->sim_ranks)
        if (rank->last_node_ns > last->last_node_ns ||
            (rank->last_node_ns == last->last_node_ns &&
             rank->path_computing_ns > last->path_computing_ns))
            last = rank;
    return last;
}

int64_t pivot_path_computing_ns(const struct pivot *pivot)
{
    int64_t computing_ns = pivot_critical_rank(pivot)->path_computing_ns;
    array_each (rank, &pivot->sim_ranks)
        computing_ns = rank->computing_ns > computing_ns ? rank->computing_ns : computing_ns;
    return computing_ns;
}
