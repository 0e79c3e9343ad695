#include "analysis/profile/kernel_time.h"

#include <math.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/memory.h"

#define BUCKET_SLACK_SECONDS 0.005

/* Seconds of one thread. */
struct sums {
    double running, sampled;
    double sampled_kernel;         /* by perf events that see it */
    double stopped, stopped_in_io; /* in the kernel, by stops */
    double blocked_in_io;
    double in_wrappers; /* the C library's functions around those calls */
    double yielding;    /* in sched_yield */

    double scale;    /* of the stops */
    double between;  /* of CPU time for each second that it is blocked in I/O */
    double to_yield; /* unseen time in the kernel, which goes to its calls of sched_yield */
};

static bool is_io(const struct state_sample *sample)
{
    return state_is_on(sample->state, OBJECT_FILE) || state_is_on(sample->state, OBJECT_DEVICE);
}

static bool yields(const struct pivot *pivot, const struct state_sample *sample)
{
    return sample->frame != NO_ROW &&
           text_ends_with(function_name_at(pivot, sample->location), "sched_yield");
}

static struct sums *sum_by_track(const struct states *states)
{
    const struct pivot *pivot = states->pivot;
    struct sums *sums = memory_new(pivot->tracks.count, sizeof *sums);
    bool *wraps_io = memory_new(pivot->functions.count, sizeof *wraps_io);
    array_each (function, &pivot->functions) {
        const struct library_activity *activity = activity_of(pivot, function->id);
        wraps_io[function->id] =
            activity && activity->part == PART_IO && !runtime_of(pivot, function->id);
    }
    array_each (sample, &states->of_kind[STATE_RUNNING])
        sums[sample->track].running += sample->amount;
    array_each (sample, &states->of_kind[STATE_BLOCKED])
        sums[sample->track].blocked_in_io += is_io(sample) ? sample->amount : 0;
    array_each (sample, &states->of_kind[STATE_IN_KERNEL]) {
        sums[sample->track].stopped += sample->amount;
        sums[sample->track].stopped_in_io += is_io(sample) ? sample->amount : 0;
    }
    array_each (sample, &states->on_cpu) {
        struct sums *sum = &sums[sample->track];
        int64_t function = function_at(pivot, sample->location);
        sum->sampled += sample->amount;
        sum->sampled_kernel += is_kernel(pivot, function) ? sample->amount : 0;
        sum->in_wrappers += wraps_io[function] ? sample->amount : 0;
        sum->yielding += yields(pivot, sample) ? sample->amount : 0;
    }
    free(wraps_io);
    return sums;
}

/* No evidence is stretched to more than twice itself. What is left then is the time of a loop
 * around sched_yield, if there is one: runtimes wait so, and are not stopped for it. */
static void share_out(struct sums *sum, double kernel_seconds)
{
    double missing = kernel_seconds - sum->stopped,
           growth =
               fmin(1, missing / fmax(1e-9, sum->stopped + (missing > 0 ? sum->blocked_in_io : 0)));
    sum->scale = 1 + growth;
    sum->between = fmax(0, growth);
    sum->to_yield = fmax(0, missing - growth * (sum->stopped + sum->blocked_in_io));
}

/* The kernel counts system time by its ticks, which is fair but for threads that block all the
 * time. The timer misses some time of those too, in the kernel and outside it, and each is given
 * half. */
static void share_out_system_time(struct sums *sums, const struct profile *profile)
{
    const struct pivot *pivot = &profile->run->pivot;
    double *stopped = memory_new(pivot->ranks.count, sizeof *stopped);
    array_each (track, &pivot->tracks)
        stopped[track->rank] += sums[track->id].stopped;
    array_each (track, &pivot->tracks) {
        const struct rank_row *rank = &pivot->ranks.items[track->rank];
        struct sums *sum = &sums[track->id];
        double missed = fmax(0, sum->running - sum->sampled) / 2,
               by_ticks = seconds_of(rank->system_ns) / fmax(1e-9, stopped[rank->id]);
        bool are_known = rank->ended && !profile->region.limits_time && by_ticks <= 2;
        sum->in_wrappers = fmax(0, sum->in_wrappers - sum->stopped);
        share_out(sum,
                  sum->stopped * (are_known ? by_ticks : 1) + fmin(sum->blocked_in_io, missed));
        sum->to_yield = sum->blocked_in_io > missed ? 0 : missed;
    }
    free(stopped);
}

static void add_kernel_samples(struct states *states, const struct sums *sums, bool are_unseen)
{
    state_sample_list *in_kernel = &states->of_kind[STATE_IN_KERNEL];
    array_each (sample, in_kernel)
        sample->amount *= sums[sample->track].scale;
    array_each (sample, &states->of_kind[STATE_BLOCKED]) {
        struct state_sample between = *sample;
        between.amount *= sums[sample->track].between;
        if (is_io(sample) && between.amount > 0)
            *array_push(in_kernel) = between;
    }
    array_each (sample, in_kernel) {
        const struct sums *sum = &sums[sample->track];
        sample->unseen_seconds = are_unseen ? sample->amount : 0;
        if (are_unseen)
            *array_push(&states->on_cpu) = *sample;
        if (is_io(sample) && sum->stopped_in_io > 0)
            sample->amount *=
                1 + fmin(1, sum->in_wrappers / (sum->stopped * sum->scale +
                                                sum->blocked_in_io * sum->between + 1e-9));
    }
}

/* A stop from another CPU finds a thread in the kernel too often. So in no bucket do the stops
 * stand for more than the time that the samples leave for the kernel. */
static void limit_by_bucket(struct states *states)
{
    struct cell {
        int64_t key[2];
        double stopped, left;
    } * cell;
    const struct pivot *pivot = states->pivot;
    struct map cells = MAP_OF(struct cell);
    array_each (sample, &states->of_kind[STATE_IN_KERNEL]) {
        cell = map_add(&cells, (int64_t[]){sample->track, sample->bucket}, NULL);
        cell->stopped += sample->amount;
    }
    array_each (sample, &states->of_kind[STATE_RUNNING])
        if ((cell = map_find(&cells, (int64_t[]){sample->track, sample->bucket})))
            cell->left += sample->amount;
    array_each (row, &pivot->samples)
        if ((cell = map_find(&cells, (int64_t[]){row->track, row->bucket})) &&
            text_equal(pivot->metrics.items[row->metric].name, METRIC_CPU_TIME) &&
            !is_kernel(pivot, function_at(pivot, row->location)))
            cell->left -= seconds_of(row->weight);
    array_each (sample, &states->of_kind[STATE_IN_KERNEL]) {
        cell = map_find(&cells, (int64_t[]){sample->track, sample->bucket});
        /* Both sums are rough, as they are read at different moments. */
        sample->amount *=
            fmin(1, (fmax(0, cell->left) + BUCKET_SLACK_SECONDS) / fmax(1e-9, cell->stopped));
    }
    map_free(&cells);
}

void weigh_kernel_time(struct states *states, const struct profile *profile)
{
    bool is_timer = sampler_traits(profile->agent.sampler).folds_kernel,
         is_unseen = !is_timer && !profile->agent.sees_kernel;
    if (!is_timer)
        limit_by_bucket(states);
    struct sums *sums = sum_by_track(states);
    if (is_timer)
        share_out_system_time(sums, profile);
    for (struct sums *sum = sums; !is_timer && sum < sums + states->pivot->tracks.count; sum++)
        share_out(sum, is_unseen ? fmax(0, sum->running - sum->sampled) : sum->sampled_kernel);
    array_each (sample, &states->on_cpu) {
        const struct sums *sum = &sums[sample->track];
        if (!profile->agent.sees_kernel && sum->yielding > 0 && yields(states->pivot, sample))
            sample->unseen_seconds = sum->to_yield * sample->amount / sum->yielding;
        sample->amount += sample->unseen_seconds;
    }
    add_kernel_samples(states, sums, is_unseen);
    free(sums);
}
