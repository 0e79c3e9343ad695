#include "analysis/profile/profile.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"

#define BUSY_SHARE 0.05 /* of a bucket, from which a track counts as busy in it */

static void add(struct sample_sum *sum, const struct sample_row *sample,
                struct chosen_metric metric)
{
    sum->samples += (double)sample->count;
    sum->weight += metric_weight(metric, sample);
}

static struct sample_sum *sum_by_function(const struct pivot *pivot, struct chosen_metric metric)
{
    struct sample_sum *sums = memory_new(pivot->functions.count, sizeof *sums);
    each_sample (sample, &pivot->samples, metric)
        add(&sums[function_at(pivot, sample->location)], sample, metric);
    return sums;
}

struct sample_sum *profile_by_function(const struct pivot *pivot)
{
    return sum_by_function(pivot, find_metric(pivot, NULL));
}

double *profile_by_track(const struct profile *profile, const double *share_of_location)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct chosen_metric metric = find_metric(pivot, NULL);
    double *seconds = memory_new(pivot->tracks.count, sizeof *seconds);
    each_sample (sample, &pivot->samples, metric)
        seconds[sample->track] +=
            share_of_location[sample->location] * metric_weight(metric, sample);
    return seconds;
}

double *profile_shares_under(const struct profile *profile, const bool *is_meant)
{
    const struct call_node *nodes = profile->calls.nodes.items;
    double *shares = memory_new(profile->run->pivot.functions.count, sizeof *shares);
    bool *is_under = memory_new(profile->calls.nodes.count, sizeof *is_under);
    array_each (node, &profile->calls.nodes) {
        if (node->function == NO_ROW)
            continue;
        is_under[node - nodes] = is_meant[node->function] || is_under[node->parent];
        if (is_under[node - nodes] && node->own_weight > 0)
            shares[node->function] +=
                node->own_weight / profile->by_function[node->function].weight;
    }
    free(is_under);
    return shares;
}

static struct sample_sum *sum_by_location(const struct pivot *pivot, struct chosen_metric metric)
{
    struct sample_sum *sums = memory_new(pivot->locations.count, sizeof *sums);
    each_sample (sample, &pivot->samples, metric)
        add(&sums[sample->location], sample, metric);
    return sums;
}

static struct sample_totals sum_totals(const struct pivot *pivot, struct chosen_metric metric)
{
    struct sample_totals totals = {0};
    double squares = 0;
    each_sample (sample, &pivot->samples, metric) {
        double weight = metric_weight(metric, sample);
        totals.samples += (double)sample->count;
        totals.weight += weight;
        squares += sample->count ? weight * weight / (double)sample->count : 0;
    }
    /* Kish's formula. */
    totals.effective_samples =
        squares > 0 ? fmin(round(pow(totals.weight, 2) / squares), totals.samples) : totals.samples;
    each_sample (stack, &pivot->stacks, metric) {
        totals.stacks += (double)stack->count;
        totals.cut_stacks += stack->cut ? (double)stack->count : 0;
        totals.merged_stacks += (double)stack->merged;
    }
    array_each (bucket, &pivot->buckets) {
        totals.lost_samples += (double)bucket->lost_samples;
        totals.lost_stacks += (double)bucket->lost_stacks;
        totals.late_samples += (double)bucket->late_samples;
    }
    totals.lost_share = pivot_lost_share(pivot, totals.weight);
    return totals;
}

/* A running sum that starts anew with each bucket. */
struct in_bucket {
    int64_t after_bucket;
    double weight;
};

static double add_in_bucket(struct in_bucket *sum, int64_t bucket, double weight)
{
    if (sum->after_bucket != bucket + 1)
        *sum = (struct in_bucket){bucket + 1};
    return sum->weight += weight;
}

static struct bucket_sum *sum_by_bucket(const struct pivot *pivot, const struct region *region,
                                        struct chosen_metric metric)
{
    struct bucket_sum *sums = memory_new(pivot->buckets.count, sizeof *sums);
    struct in_bucket *functions = memory_new(pivot->functions.count, sizeof *functions),
                     *tracks = memory_new(pivot->tracks.count, sizeof *tracks);
    array_each (bucket, &pivot->buckets) {
        sums[bucket->id].leader = NO_ROW;
        sums[bucket->id].seconds =
            region_overlap_ns(region, bucket->rank, bucket->start_ns, bucket->end_ns) / NS_PER_S;
    }
    each_sample (sample, &pivot->samples, metric) {
        struct bucket_sum *sum = &sums[sample->bucket];
        int64_t function = function_at(pivot, sample->location);
        double weight = metric_weight(metric, sample), busy = BUSY_SHARE * sum->seconds,
               of_function = add_in_bucket(&functions[function], sample->bucket, weight),
               of_track = add_in_bucket(&tracks[sample->track], sample->bucket, weight);
        add(&sum->sum, sample, metric);
        sum->busy_tracks += of_track > busy && of_track - weight <= busy;
        if (sum->leader == NO_ROW || of_function > sum->leader_weight) {
            sum->leader = function;
            sum->leader_weight = of_function;
        }
    }
    free(functions);
    free(tracks);
    return sums;
}

static int by_falling_weight(const void *a_pointer, const void *b_pointer, void *sums_pointer)
{
    const struct sample_sum *sums = sums_pointer;
    int64_t a = *(const int64_t *)a_pointer, b = *(const int64_t *)b_pointer;
    int order = COMPARE(sums[b].weight, sums[a].weight);
    return order ? order : COMPARE(a, b);
}

static void rank_functions(struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    profile->hot_index = memory_new(pivot->functions.count, sizeof *profile->hot_index);
    array_each (function, &pivot->functions) {
        double samples = profile->by_function[function->id].samples;
        profile->hot_index[function->id] = NO_ROW;
        if (samples > 0 && samples >= function_floor(pivot, function->id, profile_floor(profile)))
            *array_push(&profile->hot_functions) = function->id;
    }
    if (profile->hot_functions.count)
        qsort_r(profile->hot_functions.items, profile->hot_functions.count, sizeof(int64_t),
                by_falling_weight, profile->by_function);
    array_each (function, &profile->hot_functions)
        profile->hot_index[*function] = function - profile->hot_functions.items;
}

static void sum_by_track(struct profile *profile, struct chosen_metric metric)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct map sums = MAP_OF(struct track_sum);
    each_sample (sample, &pivot->samples, metric) {
        const struct bucket_row *bucket = &pivot->buckets.items[sample->bucket];
        struct track_key key = {profile->hot_index[function_at(pivot, sample->location)],
                                sample->track};
        if (key.hot_index == NO_ROW)
            continue;
        bool added;
        struct track_sum *sum = map_add(&sums, &key, &added);
        sum->weight += metric_weight(metric, sample);
        sum->start_ns = added ? bucket->start_ns : sum->start_ns;
        sum->end_ns = bucket->end_ns;
    }
    map_each (struct track_sum, sum, &sums)
        *array_push(&profile->by_track) = *sum;
    map_free(&sums);
}

struct module_use {
    int64_t key[2]; /* a module and a rank */
};

static void note_use(int64_t *ranks, struct map *uses, const struct pivot *pivot, int64_t location,
                     int64_t bucket)
{
    bool added;
    int64_t module = module_of(pivot, function_at(pivot, location))->id;
    map_add(uses, (int64_t[]){module, rank_in(pivot, bucket)}, &added);
    ranks[module] += added;
}

/* In a job of several programs, a function is shared only by the ranks that run its module. A rank
 * that only waits is still below its main. */
static int64_t *count_ranks_by_module(const struct pivot *pivot, struct chosen_metric metric)
{
    int64_t *ranks = memory_new(pivot->modules.count, sizeof *ranks);
    struct map uses = MAP_OF(struct module_use);
    each_sample (sample, &pivot->samples, metric)
        note_use(ranks, &uses, pivot, sample->location, sample->bucket);
    each_sample (stack, &pivot->stacks, metric) {
        int64_t at = stack->frame;
        for (int depth = 0; pivot->ranks.count > 1 && at != NO_ROW && depth < MOST_FRAMES;
             depth++, at = pivot->frames.items[at].parent)
            note_use(ranks, &uses, pivot, pivot->frames.items[at].location, stack->bucket);
    }
    map_free(&uses);
    return ranks;
}

int profile_build(struct profile *profile, const struct run *run, const struct selection *selection,
                  struct error *err)
{
    *profile = (struct profile){.whole = run, .run = run};
    const struct region *region = &profile->region;
    struct chosen_metric metric = find_metric(&run->pivot, selection->metric);
    if (selection->metric && metric.row == NO_ROW)
        return error_set(err, "'%s' has no metric '%s'", run->directory.text, selection->metric);
    if (region_resolve(&profile->region, run, selection, &profile->strings, err) < 0) {
        profile_free(profile);
        return -1;
    }
    profile->last_seconds = pivot_recorded_seconds(&run->pivot);
    if (region->text) {
        profile->narrowed = narrow_run(run, region);
        profile->run = &profile->narrowed->run;
        profile->first_seconds = seconds_of(region->first_ns);
        profile->last_seconds = seconds_of(region->last_ns);
    }
    const struct pivot *pivot = &profile->run->pivot;
    profile->agent = pivot_sampling_agent(pivot);
    profile->totals = sum_totals(pivot, metric);
    profile->by_function = sum_by_function(pivot, metric);
    profile->by_location = sum_by_location(pivot, metric);
    profile->by_bucket = sum_by_bucket(pivot, region, metric);
    profile->ranks_by_module = count_ranks_by_module(pivot, metric);
    rank_functions(profile);
    sum_by_track(profile, metric);
    profile->calls = call_tree_build(pivot, metric, pivot_merged_slot_ns(&run->pivot));
    return 0;
}

void profile_free(struct profile *profile)
{
    call_tree_free(&profile->calls);
    array_free(&profile->by_track);
    array_free(&profile->hot_functions);
    free(profile->hot_index);
    free(profile->ranks_by_module);
    free(profile->by_bucket);
    free(profile->by_location);
    free(profile->by_function);
    narrowed_run_free(profile->narrowed, profile->whole);
    region_free(&profile->region);
    pool_free(&profile->strings);
    *profile = (struct profile){0};
}
