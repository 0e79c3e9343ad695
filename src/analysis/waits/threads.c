#include "analysis/waits/threads.h"

#include <math.h>

#include "base/memory.h"

#define WORKER_SHARE 0.2 /* of the useful time of the rank's busiest thread */

/* One thread in one bucket. */
struct cell {
    int64_t key[2];
    double running, runnable;
    double sampled, spinning;
};

static struct cell *cell_of(struct map *cells, const struct state_sample *sample)
{
    return map_add(cells, (int64_t[]){sample->track, sample->bucket}, NULL);
}

static void rank_in_bucket(struct busiest *busiest, int32_t track, double seconds)
{
    if (seconds > busiest->seconds[0])
        *busiest = (struct busiest){{track, busiest->tracks[0]}, {seconds, busiest->seconds[0]}};
    else if (seconds > busiest->seconds[1])
        *busiest = (struct busiest){{busiest->tracks[0], track}, {busiest->seconds[0], seconds}};
}

static void add_time_in(struct thread_time *thread, struct context context,
                        bool waits_in_collective, double seconds)
{
    if (context.python.part == PYTHON_IMPORTS || context.python.is_joining)
        thread->in_setup += seconds;
    if (context.runtime == RUNTIME_MPI)
        thread->in_mpi += seconds;
    else if (context.runtime == RUNTIME_GPU)
        thread->in_gpu_driver += seconds;
    else if (waits_in_collective && !context.python.is_joining)
        thread->in_collectives += seconds;
}

static void sum_cpu_time(struct threads *threads, const struct states *states)
{
    struct map cells = MAP_OF(struct cell);
    array_each (sample, &states->of_kind[STATE_RUNNING])
        cell_of(&cells, sample)->running += sample->amount;
    array_each (sample, &states->of_kind[STATE_RUNNABLE])
        cell_of(&cells, sample)->runnable += sample->amount;
    array_each (sample, &states->on_cpu) {
        struct cell *cell = cell_of(&cells, sample);
        cell->sampled += sample->amount;
        cell->spinning += is_spinning(states, sample) ? sample->amount : 0;
        struct context context = context_of(states, sample);
        add_time_in(&threads->of_track[sample->track], context, context.runtime == RUNTIME_NCCL,
                    sample->amount);
    }
    map_each (struct cell, cell, &cells) {
        struct thread_time *thread = &threads->of_track[cell->key[0]];
        double useful_share = cell->sampled > 0 ? 1 - cell->spinning / cell->sampled : 1;
        thread->running += cell->running;
        thread->runnable += cell->runnable;
        thread->useful += useful_share * cell->running;
        rank_in_bucket(&threads->of_bucket[cell->key[1]], (int32_t)cell->key[0],
                       useful_share * (cell->running + cell->runnable));
    }
    map_free(&cells);
}

static void find_workers(struct threads *threads, const struct pivot *pivot)
{
    double *most = memory_new(pivot->ranks.count, sizeof *most);
    array_each (track, &pivot->tracks)
        most[track->rank] = fmax(most[track->rank], threads->of_track[track->id].useful);
    array_each (track, &pivot->tracks)
        threads->of_track[track->id].is_worker =
            threads->of_track[track->id].useful >= WORKER_SHARE * most[track->rank];
    free(most);
}

static void find_peers(struct threads *threads, const struct states *states)
{
    const struct pivot *pivot = states->pivot;
    bool *is_run = memory_new(pivot->functions.count, sizeof *is_run),
         *is_visited = memory_new(pivot->frames.count, sizeof *is_visited);
    array_each (sample, &states->on_cpu)
        for (int64_t at = threads->of_track[sample->track].is_worker ? sample->frame : NO_ROW;
             at != NO_ROW && !is_visited[at]; at = pivot->frames.items[at].parent)
            is_visited[at] = is_run[function_at(pivot, pivot->frames.items[at].location)] = true;
    array_each (sample, &states->of_kind[STATE_BLOCKED]) {
        int32_t entry = context_of(states, sample).entry;
        threads->of_track[sample->track].is_like_a_worker |= entry != NO_ROW && is_run[entry];
    }
    free(is_run);
    free(is_visited);
}

struct threads threads_of(const struct states *states)
{
    const struct pivot *pivot = states->pivot;
    struct threads threads = {
        memory_new(pivot->tracks.count, sizeof(struct thread_time)),
        memory_new(states->are_known ? pivot->buckets.count : 0, sizeof(struct busiest))};
    sum_cpu_time(&threads, states);
    array_each (sample, &states->of_kind[STATE_BLOCKED]) {
        struct thread_time *thread = &threads.of_track[sample->track];
        thread->blocked += sample->amount;
        thread->alone += sample->state->is_alone ? sample->amount : 0;
        struct context context = context_of(states, sample);
        add_time_in(thread, context,
                    is_collective(context.runtime) && wait_kind_of(states, sample) == WAIT_NETWORK,
                    sample->amount);
    }
    find_workers(&threads, pivot);
    if (states->are_known)
        find_peers(&threads, states);
    return threads;
}

void threads_free(struct threads *threads)
{
    free(threads->of_track);
    free(threads->of_bucket);
}
