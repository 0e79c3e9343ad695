#include "analysis/profile/teams.h"

#include <math.h>
#include <string.h>

#include "analysis/profile/runtimes.h"
#include "analysis/profile/sums.h"
#include "base/memory.h"

#define PASSING_SHARE 0.05
#define SURE_DEVIATIONS 5

struct members {
    const struct function_row *function;
    struct sample_sum all; /* including the threads with only stray samples */
    double seconds;        /* of the members alone */
    double busiest_thread_seconds, busiest_rank_seconds;
    int64_t threads, processes, ranks, hosts;
    int64_t busiest_rank;
    int64_t last_to_start_ns, first_to_end_ns;
};

/* Returns the pair's sum so far; `count` goes up if the pair is new. */
static double add_to_pair(struct map *sums, int64_t a, int64_t b, double amount, int64_t *count)
{
    *count += !map_find(sums, (int64_t[]){a, b, 0});
    return *sum_for(sums, a, b, 0) += amount;
}

/* A thread with a stray sample in a function is no member of its team. In an OpenMP region, all
 * are. */
static bool has_only_stray_samples(const struct track_sum *thread, const struct members *team)
{
    return thread->weight < PASSING_SHARE * team->busiest_thread_seconds &&
           !strstr(team->function->name, "[OpenMP");
}

static struct members *find_members(const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct members *teams = memory_new(profile->hot_functions.count, sizeof *teams);
    array_each (function, &profile->hot_functions)
        teams[profile->hot_index[*function]] =
            (struct members){&pivot->functions.items[*function], profile->by_function[*function]};
    array_each (thread, &profile->by_track) {
        double *busiest = &teams[thread->key.hot_index].busiest_thread_seconds;
        *busiest = fmax(*busiest, thread->weight);
    }
    struct map ranks = MAP_OF(struct keyed_sum), processes = ranks, hosts = ranks;
    array_each (thread, &profile->by_track) {
        const struct track_row *track = track_of(pivot, thread->key.track);
        int64_t index = thread->key.hot_index, rank = track->rank;
        struct members *team = &teams[index];
        if (has_only_stray_samples(thread, team))
            continue;
        add_to_pair(&hosts, index, (intptr_t)pivot->ranks.items[rank].host, 0, &team->hosts);
        add_to_pair(&processes, index, rank << 32 ^ track->pid, 0, &team->processes);
        team->seconds += thread->weight;
        double seconds = add_to_pair(&ranks, index, rank, thread->weight, &team->ranks);
        if (seconds > team->busiest_rank_seconds) {
            team->busiest_rank_seconds = seconds;
            team->busiest_rank = rank;
        }
        if (thread->start_ns > team->last_to_start_ns)
            team->last_to_start_ns = thread->start_ns;
        if (team->threads++ == 0 || thread->end_ns < team->first_to_end_ns)
            team->first_to_end_ns = thread->end_ns;
    }
    map_free(&ranks);
    map_free(&processes);
    map_free(&hosts);
    return teams;
}

static struct quantity busiest_over_mean(const struct accounting *accounting,
                                         const char *busiest_name, double busiest,
                                         const char *mean_name, double mean)
{
    return quantity_ratio("imbalance", UNIT_RATIO,
                          sampled_seconds(accounting, busiest_name, busiest),
                          sampled_seconds(accounting, mean_name, mean));
}

static struct team weigh_threads(const struct members *members, const struct accounting *accounting,
                                 double floor)
{
    const char *reason = NULL;
    double mean = members->seconds / (double)members->threads,
           busiest = members->busiest_thread_seconds;
    if (members->threads < 2)
        reason = "one thread ran it";
    else if (members->processes > members->ranks || members->threads <= members->ranks)
        reason = "separate processes ran it";
    else if (members->last_to_start_ns >= members->first_to_end_ns)
        reason = "its threads ran one after another";
    else if (members->all.samples / (double)members->threads < floor)
        reason = "there are too few samples for each thread";
    return (struct team){
        .threads = members->threads,
        .hosts = members->hosts,
        .imbalance = reason ? quantity_unavailable("imbalance", UNIT_RATIO, reason)
                            : busiest_over_mean(accounting, "busiest_thread_seconds", busiest,
                                                "mean_thread_seconds", mean),
        .busiest_thread_seconds = busiest,
        .busiest_rank = NO_ROW,
        .excess_seconds = busiest - mean,
    };
}

/* The imbalance among ranks stands, unless that among threads is clearly worse. */
static struct team weigh_ranks(struct team team, const struct members *members,
                               const struct profile *profile, const struct accounting *accounting)
{
    double ranks = (double)profile->ranks_by_module[members->function->module];
    double mean = members->all.weight / ranks, ratio = members->busiest_rank_seconds / mean;
    double mean_samples = members->all.samples / ranks;
    const char *reason = NULL;
    if (ranks <= 1)
        return team;
    if (is_runtime(&profile->run->pivot, members->function->id))
        reason = "it belongs to a runtime, in which ranks also wait";
    else if (mean_samples < profile_floor(profile) &&
             (ratio - 1) * mean_samples < SURE_DEVIATIONS * sqrt(mean_samples + 1))
        reason = "there are too few samples for each rank";
    if (reason && !quantity_known(team.imbalance))
        team.imbalance.reason = reason;
    if (reason || team.imbalance.value > 1.1 * ratio)
        return team;
    team.busiest_rank = members->busiest_rank;
    team.excess_seconds = team.busiest_thread_seconds * (1 - 1 / ratio);
    team.imbalance = busiest_over_mean(accounting, "busiest_rank_seconds",
                                       members->busiest_rank_seconds, "mean_rank_seconds", mean);
    return team;
}

/* The most CPUs that one rank kept busy in any bucket. */
static double peak_concurrency(const struct profile *profile)
{
    const double least_seconds = 0.1; /* a shorter time has too few samples to tell */
    double peak = 1, weight = 0, seconds = 0;
    for (size_t i = 0; i < profile->run->pivot.buckets.count; i++) {
        const struct bucket_sum *bucket = &profile->by_bucket[i];
        peak = fmax(peak, bucket->sum.weight / fmax(least_seconds, bucket->seconds));
        weight += bucket->sum.weight;
        seconds += bucket->seconds;
    }
    return ceil(fmax(peak, weight / fmax(least_seconds, seconds)) - 0.1);
}

struct team *teams_of(const struct profile *profile, const struct accounting *accounting)
{
    struct members *members = find_members(profile);
    struct team *teams = memory_new(profile->hot_functions.count, sizeof *teams);
    double concurrency = peak_concurrency(profile) *
                         fmax(1, ceil(accounting->sampled.ranks / accounting->sampled.hosts));
    for (size_t i = 0; i < profile->hot_functions.count; i++) {
        teams[i] = weigh_ranks(weigh_threads(&members[i], accounting, profile_floor(profile)),
                               &members[i], profile, accounting);
        teams[i].cores =
            fmax(1, fmin((double)teams[i].threads / (double)teams[i].hosts, concurrency));
    }
    free(members);
    return teams;
}
