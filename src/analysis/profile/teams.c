/* The threads and ranks that ran each hotspot, and its balance among them. */
#include <math.h>
#include <string.h>

#include "analysis/steps.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"

#define PASSING_SHARE 0.05
#define SURE_DEVIATIONS 5

/* One thread's time in one hotspot. */
struct thread_share {
    struct thread_key {
        struct hotspot *hotspot;
        int64_t rank, pid, tid;
    } key;
    double seconds;
    int64_t start_ns, end_ns;
};

/* A sum for a pair of things, such as a hotspot and a rank. */
struct pair_sum {
    int64_t key[2];
    double sum;
};

struct team {
    int64_t ranks, processes;
    double seconds; /* of its members */
    int64_t last_to_start_ns, first_to_end_ns;
    int64_t busiest_rank;
    double busiest_rank_seconds;
};

static void gather_threads(const struct analysis *analysis, struct map *threads)
{
    const struct pivot *pivot = &analysis->run->pivot;
    array_each (sample, &pivot->samples) {
        const struct bucket_row *bucket = &pivot->buckets.items[sample->bucket];
        struct thread_key key = {analysis_hotspot(analysis, function_at(pivot, sample->location)),
                                 bucket->rank, track_of(pivot, sample->track)->pid,
                                 track_of(pivot, sample->track)->tid};
        if (!key.hotspot)
            continue;
        bool added;
        struct thread_share *thread = map_add(threads, &key, &added);
        thread->seconds += seconds_of(sample->weight);
        if (added)
            thread->start_ns = bucket->start_ns;
        thread->end_ns = bucket->end_ns;
        key.hotspot->busiest_thread_seconds =
            fmax(key.hotspot->busiest_thread_seconds, thread->seconds);
    }
}

/* Returns the pair's sum so far; `count` goes up if the pair is new. */
static double add_to_pair(struct map *sums, int64_t a, int64_t b, double amount, int64_t *count)
{
    bool added;
    struct pair_sum *entry = map_add(sums, (int64_t[]){a, b}, &added);
    *count += added;
    return entry->sum += amount;
}

/* In a job of several programs, a function is shared only by the ranks that run its module. */
static int64_t *ranks_by_module(const struct pivot *pivot)
{
    int64_t *ranks = memory_new(pivot->modules.count, sizeof *ranks);
    struct map seen = MAP_OF(struct pair_sum);
    array_each (sample, &pivot->samples) {
        int64_t module = module_of(pivot, function_at(pivot, sample->location))->id;
        add_to_pair(&seen, module, rank_in(pivot, sample->bucket), 0, &ranks[module]);
    }
    array_each (stack, &pivot->stacks) { /* a rank that only waits is still below its main */
        int64_t at = stack->frame;
        for (int depth = 0; pivot->ranks.count > 1 && at != NO_ROW && depth < MOST_FRAMES;
             depth++, at = pivot->frames.items[at].parent) {
            int64_t module =
                module_of(pivot, function_at(pivot, pivot->frames.items[at].location))->id;
            add_to_pair(&seen, module, rank_in(pivot, stack->bucket), 0, &ranks[module]);
        }
    }
    map_free(&seen);
    return ranks;
}

static struct quantity busiest_over_mean(const struct analysis *analysis, const char *busiest_name,
                                         double busiest, const char *mean_name, double mean)
{
    return quantity_ratio("imbalance", UNIT_RATIO, sampled_seconds(analysis, busiest_name, busiest),
                          sampled_seconds(analysis, mean_name, mean));
}

static void weigh_threads(const struct analysis *analysis, struct hotspot *hotspot,
                          const struct team *team)
{
    const char *reason = NULL;
    double mean = team->seconds / (double)hotspot->threads;
    if (hotspot->threads < 2)
        reason = "one thread ran it";
    else if (team->processes > team->ranks || hotspot->threads <= team->ranks)
        reason = "separate processes ran it";
    else if (team->last_to_start_ns >= team->first_to_end_ns)
        reason = "its threads ran one after another";
    else if (hotspot->samples / (double)hotspot->threads <
             analysis->run->manifest.thresholds.floor_samples)
        reason = "there are too few samples for each thread";
    hotspot->busiest_rank = NO_ROW;
    hotspot->excess_seconds = hotspot->busiest_thread_seconds - mean;
    hotspot->imbalance =
        reason ? quantity_unavailable("imbalance", UNIT_RATIO, reason)
               : busiest_over_mean(analysis, "busiest_thread_seconds",
                                   hotspot->busiest_thread_seconds, "mean_thread_seconds", mean);
}

/* The imbalance among ranks stands, unless that among threads is clearly worse. */
static void weigh_ranks(const struct analysis *analysis, struct hotspot *hotspot,
                        const struct team *team, double ranks)
{
    double mean = hotspot->seconds.value / ranks, ratio = team->busiest_rank_seconds / mean;
    double mean_samples = hotspot->samples / ranks;
    const char *reason = NULL;
    if (is_runtime(&analysis->run->pivot, hotspot->function->id))
        reason = "it belongs to a runtime, in which ranks also wait";
    else if (mean_samples < analysis->run->manifest.thresholds.floor_samples &&
             (ratio - 1) * mean_samples < SURE_DEVIATIONS * sqrt(mean_samples + 1))
        reason = "there are too few samples for each rank";
    if (reason && !quantity_known(hotspot->imbalance))
        hotspot->imbalance.reason = reason;
    if (reason || hotspot->imbalance.value > 1.1 * ratio)
        return;
    hotspot->busiest_rank = team->busiest_rank;
    hotspot->excess_seconds = hotspot->busiest_thread_seconds * (1 - 1 / ratio);
    hotspot->imbalance = busiest_over_mean(analysis, "busiest_rank_seconds",
                                           team->busiest_rank_seconds, "mean_rank_seconds", mean);
}

/* A thread with a stray sample in a function is no member of its team. In an OpenMP region, all
 * are. */
static bool is_passer_by(const struct thread_share *thread)
{
    const struct hotspot *hotspot = thread->key.hotspot;
    return thread->seconds < PASSING_SHARE * hotspot->busiest_thread_seconds &&
           !strstr(hotspot->function->name, "[OpenMP");
}

static void form_teams(struct analysis *analysis, const struct map *threads, struct team *teams)
{
    struct map ranks = MAP_OF(struct pair_sum), processes = ranks, hosts = ranks;
    map_each (struct thread_share, thread, threads) {
        if (is_passer_by(thread))
            continue;
        struct hotspot *hotspot = thread->key.hotspot;
        int64_t index = hotspot - analysis->hotspots.items, rank = thread->key.rank;
        struct team *team = &teams[index];
        const char *host = pool_add(&analysis->strings, analysis->ranks.items[rank].row->host);
        add_to_pair(&hosts, index, (intptr_t)host, 0, &hotspot->hosts);
        add_to_pair(&processes, index, rank << 32 ^ thread->key.pid, 0, &team->processes);
        team->seconds += thread->seconds;
        double seconds = add_to_pair(&ranks, index, rank, thread->seconds, &team->ranks);
        if (seconds > team->busiest_rank_seconds) {
            team->busiest_rank_seconds = seconds;
            team->busiest_rank = rank;
        }
        if (thread->start_ns > team->last_to_start_ns)
            team->last_to_start_ns = thread->start_ns;
        if (hotspot->threads++ == 0 || thread->end_ns < team->first_to_end_ns)
            team->first_to_end_ns = thread->end_ns;
    }
    map_free(&ranks);
    map_free(&processes);
    map_free(&hosts);
}

void analyse_teams(struct analysis *analysis)
{
    struct map threads = MAP_OF(struct thread_share);
    struct team *teams = memory_new(analysis->hotspots.count, sizeof *teams);
    int64_t *ranks = ranks_by_module(&analysis->run->pivot);
    gather_threads(analysis, &threads);
    form_teams(analysis, &threads, teams);
    array_each (hotspot, &analysis->hotspots) {
        const struct team *team = &teams[hotspot - analysis->hotspots.items];
        weigh_threads(analysis, hotspot, team);
        if (ranks[hotspot->function->module] > 1)
            weigh_ranks(analysis, hotspot, team, (double)ranks[hotspot->function->module]);
    }
    free(ranks);
    free(teams);
    map_free(&threads);
}
