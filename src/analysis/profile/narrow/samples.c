/* The samples and stacks of a region. A sample has no finer time than its bucket. Where the
 * region's edge cuts a bucket, the two neighbours tell on which side each function ran. */
#include "analysis/profile/narrow/subjects.h"

#include "analysis/profile/runtimes.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

#define WHOLE_SHARE 0.9999

enum side {
    INSIDE,
    OUTSIDE,
};

struct bucket_cut {
    double share;          /* by time */
    int64_t neighbours[2]; /* by side: the bucket next to it that lies wholly there, or NO_ROW */
    bool is_neighbour;
};

/* Something that ran in a bucket: a function, or a function below one frame. */
struct activity {
    struct activity_key {
        int64_t bucket, metric, function, caller;
    } key;
    double weight;
};

struct cutter {
    const struct narrowing *narrowing;
    struct bucket_cut *cuts;
    struct map activities; /* in the neighbours */
};

static bool is_cut(const struct bucket_cut *cut)
{
    return cut->share > 0 && cut->share < WHOLE_SHARE;
}

static void introduce(struct bucket_cut *cuts, int64_t bucket, int64_t neighbour)
{
    if (!is_cut(&cuts[bucket]) || is_cut(&cuts[neighbour]))
        return;
    cuts[bucket].neighbours[cuts[neighbour].share > 0 ? INSIDE : OUTSIDE] = neighbour;
    cuts[neighbour].is_neighbour = true;
}

static struct bucket_cut *cut_buckets(const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    struct bucket_cut *cuts = memory_new(whole->buckets.count, sizeof *cuts);
    int64_t *after_latest = memory_new(whole->ranks.count, sizeof *after_latest);
    array_each (bucket, &whole->buckets) {
        double share =
            narrowing->buckets[bucket->id] == NO_ROW
                ? 0
                : region_share(narrowing->region, bucket->rank, bucket->start_ns, bucket->end_ns);
        cuts[bucket->id] = (struct bucket_cut){share, {NO_ROW, NO_ROW}};
        if (after_latest[bucket->rank]) {
            introduce(cuts, bucket->id, after_latest[bucket->rank] - 1);
            introduce(cuts, after_latest[bucket->rank] - 1, bucket->id);
        }
        after_latest[bucket->rank] = bucket->id + 1;
    }
    free(after_latest);
    return cuts;
}

static struct activity_key key_of_sample(const struct pivot *pivot, const struct sample_row *sample)
{
    return (struct activity_key){sample->bucket, sample->metric,
                                 function_at(pivot, sample->location), INT64_MIN};
}

static struct activity_key key_of_stack(const struct pivot *pivot, const struct stack_row *stack)
{
    const struct frame_row *frame = &pivot->frames.items[stack->frame];
    return (struct activity_key){stack->bucket, stack->metric, function_at(pivot, frame->location),
                                 frame->parent};
}

static void note_activity(struct cutter *cutter, struct activity_key key, double weight)
{
    if (cutter->cuts[key.bucket].is_neighbour)
        ((struct activity *)map_add(&cutter->activities, &key, NULL))->weight += weight;
}

static double rate_on_side(const struct cutter *cutter, struct activity_key key, enum side side)
{
    key.bucket = cutter->cuts[key.bucket].neighbours[side];
    const struct activity *activity = map_find(&cutter->activities, &key);
    const struct bucket_row *bucket = &cutter->narrowing->whole->buckets.items[key.bucket];
    return activity ? activity->weight / fmax(1, (double)(bucket->end_ns - bucket->start_ns)) : 0;
}

static double share_of(const struct cutter *cutter, struct activity_key key, int64_t phase)
{
    const struct bucket_cut *cut = &cutter->cuts[key.bucket];
    if (!region_admits(cutter->narrowing->region, rank_in(cutter->narrowing->whole, key.bucket),
                       phase))
        return 0;
    if (!is_cut(cut))
        return cut->share > 0;
    if (cut->neighbours[INSIDE] == NO_ROW || cut->neighbours[OUTSIDE] == NO_ROW)
        return cut->share;
    double inside = cut->share * rate_on_side(cutter, key, INSIDE),
           outside = (1 - cut->share) * rate_on_side(cutter, key, OUTSIDE);
    return inside + outside > 0 ? inside / (inside + outside) : cut->share;
}

static int64_t scaled_by_count(int64_t amount, int64_t kept, int64_t count)
{
    return kept == count ? amount : llround((double)amount * (double)kept / (double)count);
}

static bool is_cpu_time(const struct pivot *pivot, int64_t metric)
{
    return text_equal(pivot->metrics.items[metric].name, METRIC_CPU_TIME);
}

/* Samples stay whole, and an amount without any is cut. Returns whether anything is left. */
static bool cut_amount(double share, double *carry, int64_t *count, int64_t *weight)
{
    if (share > 0 && share < 1) {
        int64_t kept = *count ? round_on(carry, share * (double)*count) : 0;
        *weight =
            *count ? scaled_by_count(*weight, kept, *count) : llround(share * (double)*weight);
        *count = kept;
    }
    return share > 0 && (*count || *weight);
}

static void keep_stacks(struct pivot *into, const struct cutter *cutter)
{
    const struct pivot *whole = cutter->narrowing->whole;
    double carry = 0;
    start_anew(&into->stacks);
    array_each (stack, &whole->stacks) {
        double share = share_of(cutter, key_of_stack(whole, stack), stack->phase);
        struct stack_row row = *stack;
        if (!cut_amount(share, &carry, &row.count, &row.weight))
            continue;
        row.bucket = cutter->narrowing->buckets[stack->bucket];
        row.merged = scaled_by_count(stack->merged, row.count, stack->count);
        *array_push(&into->stacks) = row;
    }
}

static void keep_samples(struct pivot *into, const struct cutter *cutter)
{
    const struct pivot *whole = cutter->narrowing->whole;
    double carry = 0;
    start_anew(&into->samples);
    array_each (sample, &whole->samples) {
        double share = share_of(cutter, key_of_sample(whole, sample), sample->phase);
        struct sample_row row = *sample;
        if (!cut_amount(share, &carry, &row.count, &row.weight))
            continue;
        row.bucket = (int32_t)cutter->narrowing->buckets[sample->bucket];
        *array_push(&into->samples) = row;
    }
}

static struct kept_samples sum_up(const struct pivot *into, const struct cutter *cutter)
{
    const struct narrowing *narrowing = cutter->narrowing;
    const struct pivot *whole = narrowing->whole;
    struct kept_samples kept = {memory_new(whole->functions.count, sizeof(double)),
                                memory_new(whole->loops.count, sizeof(double)),
                                memory_new(whole->ranks.count, sizeof *kept.ranks)};
    double *all = memory_new(whole->functions.count, sizeof *all), samples = 0, prorated = 0;
    bool *is_seen = memory_new(whole->tracks.count, sizeof *is_seen);
    array_each (sample, &whole->samples) {
        const struct bucket_row *bucket = &whole->buckets.items[sample->bucket];
        if (!is_cpu_time(whole, sample->metric))
            continue;
        all[function_at(whole, sample->location)] += (double)sample->count;
        if (narrowing->buckets[bucket->id] == NO_ROW)
            continue;
        kept.ranks[bucket->rank].is_sampled = true;
        kept.ranks[bucket->rank].surplus_seconds -=
            seconds_of(sample->weight) *
            region_overlap_ns(narrowing->region, bucket->rank, bucket->start_ns, bucket->end_ns) /
            (double)(bucket->end_ns - bucket->start_ns);
        if (is_cut(&cutter->cuts[bucket->id]))
            prorated += (double)sample->count *
                        share_of(cutter, key_of_sample(whole, sample), sample->phase);
    }
    array_each (sample, &into->samples) {
        const struct location_row *location = &whole->locations.items[sample->location];
        if (!is_cpu_time(whole, sample->metric))
            continue;
        samples += (double)sample->count;
        kept.function_shares[location->function] += (double)sample->count / all[location->function];
        struct kept_of_rank *rank = &kept.ranks[rank_in(into, sample->bucket)];
        rank->tracks += !is_seen[sample->track];
        is_seen[sample->track] = true;
        rank->seconds += seconds_of(sample->weight);
        rank->surplus_seconds += seconds_of(sample->weight);
        if (is_kernel(whole, location->function))
            rank->kernel_seconds += seconds_of(sample->weight);
        if (location->loop != NO_ROW)
            kept.loop_samples[location->loop] += (double)sample->count;
    }
    kept.prorated_share = fmin(1, prorated / fmax(1, samples));
    free(is_seen);
    free(all);
    return kept;
}

struct kept_samples narrow_samples(struct pivot *into, const struct narrowing *narrowing)
{
    const struct pivot *whole = narrowing->whole;
    struct cutter cutter = {narrowing, cut_buckets(narrowing), MAP_OF(struct activity)};
    array_each (sample, &whole->samples)
        note_activity(&cutter, key_of_sample(whole, sample), (double)sample->weight);
    array_each (stack, &whole->stacks)
        note_activity(&cutter, key_of_stack(whole, stack), stack_weight(stack));
    keep_samples(into, &cutter);
    keep_stacks(into, &cutter);
    struct kept_samples kept = sum_up(into, &cutter);
    free(cutter.cuts);
    map_free(&cutter.activities);
    return kept;
}

void kept_samples_free(struct kept_samples *kept)
{
    free(kept->function_shares);
    free(kept->loop_samples);
    free(kept->ranks);
}
