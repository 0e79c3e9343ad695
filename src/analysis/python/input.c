#include "analysis/python/input.h"

#include <math.h>

#include "analysis/profile/sums.h"
#include "base/clock.h"
#include "base/memory.h"

#define SHORTEST_TELLING_SECONDS 0.5

/* Ways of making a batch: a kind of wait, or CPU time of one part. */
enum {
    WAYS = WAIT_KIND_COUNT + PYTHON_PARTS
};

struct builder {
    const struct states *states;
    const struct threads *threads;
    double *of_track;
    struct place_tally askers, makers[WAYS];
    struct map workers;
};

/* Returns the seconds that a trainer has waited. */
static double add_samples(struct builder *builder, const state_sample_list *samples,
                          bool are_blocked)
{
    const struct states *states = builder->states;
    double seconds = 0;
    array_each (sample, samples) {
        struct python_context context = context_of(states, sample).python;
        const struct track_row *track = track_of(states->pivot, sample->track);
        if (context.role == PROCESS_LOADER) {
            *sum_for(&builder->workers, track->rank, track->pid, 0) = 1;
        } else if (context.loading && thread_is_in_front(builder->threads, track)) {
            builder->of_track[track->id] += sample->amount;
            seconds += sample->amount;
        }
        if (context.loading == LOADING_AWAITED)
            place_tally_add(&builder->askers, place_of_sample(states, sample), sample->amount);
        else if (context.loading == LOADING_FETCHED)
            place_tally_add(&builder->makers[are_blocked ? (int)wait_kind_of(states, sample)
                                                         : WAIT_KIND_COUNT + context.part],
                            place_of_location(states->pivot, context.line), sample->amount);
    }
    return seconds;
}

/* Each epoch has new workers, so this is how many a rank has at once, summed over the ranks. */
static int64_t count_workers(const struct builder *builder)
{
    static const enum state_kind life[] = {STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED};
    const struct pivot *pivot = builder->states->pivot;
    struct map alive = MAP_OF(struct keyed_sum), most = alive;
    for (size_t i = 0; i < COUNT_OF(life); i++) {
        array_each (sample, &builder->states->of_kind[life[i]]) {
            const struct track_row *track = track_of(pivot, sample->track);
            if (sum_at(&builder->workers, track->rank, track->tid, 0) > 0)
                *sum_for(&alive, track->rank, sample->bucket, 0) += sample->amount;
        }
    }
    map_each (struct keyed_sum, cell, &alive) {
        const struct bucket_row *bucket = &pivot->buckets.items[cell->key[1]];
        double seconds = (double)(bucket->end_ns - bucket->start_ns) / NS_PER_S,
               *workers = sum_for(&most, cell->key[0], 0, 0);
        *workers =
            fmax(*workers, fmax(1, round(cell->sum / fmax(seconds, SHORTEST_TELLING_SECONDS))));
    }
    double workers = 0;
    map_each (struct keyed_sum, rank, &most)
        workers += rank->sum;
    map_free(&alive);
    map_free(&most);
    return (int64_t)fmin(workers, (double)builder->workers.count);
}

static int by_falling_time(const void *a, const void *b)
{
    return COMPARE(((const struct batch_work *)b)->seconds,
                   ((const struct batch_work *)a)->seconds);
}

static void list_work(struct input_stall *stall, struct builder *builder)
{
    for (int way = 0; way < WAYS; way++) {
        placed_list functions = place_tally_by_function(&builder->makers[way]);
        bool waits = way < WAIT_KIND_COUNT;
        array_each (function, &functions) {
            *array_push(&stall->work) = (struct batch_work){
                function->place, function->amount, waits ? (enum wait_kind)way : WAIT_KIND_COUNT,
                waits ? PYTHON_NONE : (enum python_part)(way - WAIT_KIND_COUNT)};
            stall->work_seconds += function->amount;
        }
        array_free(&functions);
        place_tally_free(&builder->makers[way]);
    }
    array_sort(&stall->work, by_falling_time);
}

struct input_stall input_stall_of(const struct states *states, const struct threads *threads)
{
    const struct pivot *pivot = states->pivot;
    struct builder builder = {states, threads, memory_new(pivot->tracks.count, sizeof(double)),
                              place_tally_new(), .workers = MAP_OF(struct keyed_sum)};
    for (int way = 0; way < WAYS; way++)
        builder.makers[way] = place_tally_new();
    struct input_stall stall = {.blocked_seconds =
                                    add_samples(&builder, &states->of_kind[STATE_BLOCKED], true)};
    if (stall.blocked_seconds + add_samples(&builder, &states->on_cpu, false) > 0) {
        stall.by_rank = memory_new(pivot->ranks.count, sizeof *stall.by_rank);
        array_each (track, &pivot->tracks)
            stall.by_rank[track->rank] =
                fmax(stall.by_rank[track->rank], builder.of_track[track->id]);
    }
    stall.place = place_tally_top(&builder.askers).place;
    stall.workers = count_workers(&builder);
    list_work(&stall, &builder);
    place_tally_free(&builder.askers);
    map_free(&builder.workers);
    free(builder.of_track);
    return stall;
}

void input_stall_free(struct input_stall *stall)
{
    free(stall->by_rank);
    array_free(&stall->work);
}
