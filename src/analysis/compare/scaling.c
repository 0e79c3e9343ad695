#include "analysis/compare/scaling.h"

#include <math.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/schema.h"

/* One thread that hands over to another shares a bucket with it, and is no team. */
#define LEAST_TEAM_SHARE 0.05
enum {
    LEAST_TEAM_BUCKETS = 2
};
#define LEAST_BUSY_SECONDS 0.02 /* for a bucket to tell */

/* The most threads that were busy at once for more than a moment. NaN without samples. */
static double count_threads(const struct profile *profile)
{
    ARRAY(double) counts = {0};
    for (size_t i = 0; i < profile->run->pivot.buckets.count; i++) {
        const struct bucket_sum *bucket = &profile->by_bucket[i];
        if (bucket->sum.weight >= LEAST_BUSY_SECONDS)
            *array_push(&counts) = fmax((double)bucket->busy_tracks,
                                        floor(bucket->sum.weight / bucket->seconds + 0.2));
    }
    if (!counts.count)
        return NAN;
    sort_values(counts.items, counts.count);
    size_t passed_over =
        (size_t)fmax(LEAST_TEAM_BUCKETS, ceil(LEAST_TEAM_SHARE * (double)counts.count));
    double threads = counts.items[passed_over < counts.count ? counts.count - passed_over : 0];
    array_free(&counts);
    return fmax(1, threads);
}

/* The most threads that a rank has in one bucket, busy or not. */
static double count_living(const struct states *states)
{
    static const enum state_kind life[] = {STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED};
    struct sighting {
        int32_t key[2];
    };
    struct map seen = MAP_OF(struct sighting);
    for (size_t i = 0; i < COUNT_OF(life); i++)
        array_each (sample, &states->of_kind[life[i]])
            map_add(&seen, (int32_t[]){sample->bucket, sample->track}, NULL);
    double *counts = memory_new(states->pivot->buckets.count, sizeof *counts), most = 0;
    map_each (struct sighting, sighting, &seen)
        most = fmax(most, ++counts[sighting->key[0]]);
    free(counts);
    map_free(&seen);
    return most;
}

/* The most threads that a rank has ever had. */
static double count_started(const struct pivot *pivot)
{
    double *counts = memory_new(pivot->ranks.count, sizeof *counts), most = 0;
    array_each (track, &pivot->tracks)
        if (text_equal(track->kind, TRACK_THREAD))
            most = fmax(most, ++counts[track->rank]);
    free(counts);
    return most;
}

/* A cure may keep the same threads busier, or leave one idle, and that is no scaling. */
static bool has_more_threads(const struct analysis *busier, const struct analysis *other)
{
    return busier->states.are_known && other->states.are_known
               ? count_living(&busier->states) > count_living(&other->states)
               : count_started(&busier->run->pivot) > count_started(&other->run->pivot);
}

static struct path name_workers(const struct scaling *scaling, int side)
{
    bool ranks_differ = scaling->ranks[BASE] != scaling->ranks[NEW],
         threads_differ = scaling->threads[BASE] != scaling->threads[NEW];
    struct path ranks = path_of("%.0f rank%s", scaling->ranks[side],
                                scaling->ranks[side] == 1 ? "" : "s"),
                threads = path_of("%.0f thread%s", scaling->threads[side],
                                  scaling->threads[side] == 1 ? "" : "s");
    if (!threads_differ)
        return ranks;
    return ranks_differ || scaling->ranks[side] > 1 ? path_of("%s of %s", ranks.text, threads.text)
                                                    : threads;
}

struct scaling scaling_of(const struct side sides[SIDES], const double seconds[SIDES],
                          struct pool *strings)
{
    struct scaling scaling = {.speedup = seconds[BASE] / seconds[NEW]};
    for (int side = 0; side < SIDES; side++) {
        const struct analysis *measured = sides[side].measured;
        scaling.ranks[side] =
            fmax(1, (double)(measured ? measured->profile.whole->pivot.ranks.count
                                      : sides[side].simulated->run->pivot.sim_ranks.count));
        /* The same range of time holds different work in a faster run. */
        if (measured &&
            (measured->profile.region.from_ns || measured->profile.region.to_ns < MAX_AMOUNT))
            scaling.speedup = NAN;
        scaling.threads[side] = measured ? count_threads(&measured->profile) : NAN;
    }
    if (!isfinite(scaling.threads[BASE] + scaling.threads[NEW]))
        scaling.threads[BASE] = scaling.threads[NEW] = 1;
    int busier = scaling.threads[NEW] > scaling.threads[BASE] ? NEW : BASE;
    if (sides[BASE].measured && sides[NEW].measured &&
        scaling.threads[BASE] != scaling.threads[NEW] &&
        !has_more_threads(sides[busier].measured, sides[!busier].measured))
        scaling.threads[!busier] = scaling.threads[busier];
    scaling.efficiency = scaling.speedup * scaling.ranks[BASE] * scaling.threads[BASE] /
                         (scaling.ranks[NEW] * scaling.threads[NEW]);
    if (isfinite(scaling.speedup) && (scaling.ranks[BASE] != scaling.ranks[NEW] ||
                                      scaling.threads[BASE] != scaling.threads[NEW]))
        scaling.text =
            pool_printf(strings,
                        "From %s to %s, the speed-up is %.2f and the parallel efficiency %.0f%%, "
                        "if both do the same work.",
                        name_workers(&scaling, BASE).text, name_workers(&scaling, NEW).text,
                        scaling.speedup, 100 * scaling.efficiency);
    return scaling;
}
