/* Of a thread's waiting for one CPU, the job has taken as much as its other threads ran there at
 * about that time. Ranks have buckets of their own, so time is cut into slots of several. */
#include "analysis/waits/neighbours.h"

#include <math.h>

#include "analysis/profile/sums.h"
#include "base/clock.h"
#include "base/memory.h"

#define BUSY_SHARE 0.05 /* of a slot, in which a thread runs or wants to */
enum {
    BINS_PER_SLOT = 4,
};

typedef ARRAY(int64_t) edge_list;

struct census {
    const struct profile *profile;
    const struct pivot *pivot;
    double slot_seconds;
    edge_list edges;         /* of a script's launches, which cut a slot too */
    struct map on_cpu;       /* by host, slot and CPU: the job's running */
    struct map of_thread;    /* by track, slot and CPU: its running */
    struct map waiting;      /* likewise, its waiting */
    struct map demand;       /* by track and slot: both */
    struct map busy_threads; /* by host and slot */
};

static int64_t slot_of(const struct census *census, const struct state_sample *sample)
{
    const struct bucket_row *bucket = &census->pivot->buckets.items[sample->bucket];
    int64_t middle_ns = (bucket->start_ns + bucket->end_ns) / 2;
    size_t before = array_count_below(census->edges.items, census->edges.count, sizeof(int64_t),
                                      (uint64_t)middle_ns + 1);
    return (int64_t)(seconds_of(middle_ns) / census->slot_seconds) + (int64_t)before;
}

/* In rising order, as launches that overlap are joined. */
static edge_list find_edges(const struct pivot *pivot)
{
    edge_list edges = {0};
    array_each (launch, &pivot->launches) {
        if (!edges.count || launch->start_ns > edges.items[edges.count - 1]) {
            *array_push(&edges) = launch->start_ns;
            *array_push(&edges) = launch->end_ns;
        } else if (launch->end_ns > edges.items[edges.count - 1]) {
            edges.items[edges.count - 1] = launch->end_ns;
        }
    }
    return edges;
}

static int64_t host_of(const struct pivot *pivot, int64_t track)
{
    return (intptr_t)pivot->ranks.items[track_of(pivot, track)->rank].host; /* pooled */
}

static void take_census(struct census *census, const struct states *states)
{
    array_each (sample, &states->of_kind[STATE_RUNNING]) {
        int64_t slot = slot_of(census, sample), cpu = sample->state->cpu;
        *sum_for(&census->on_cpu, host_of(census->pivot, sample->track), slot, cpu) +=
            sample->amount;
        *sum_for(&census->of_thread, sample->track, slot, cpu) += sample->amount;
        *sum_for(&census->demand, sample->track, slot, 0) += sample->amount;
    }
    array_each (sample, &states->of_kind[STATE_RUNNABLE]) {
        int64_t slot = slot_of(census, sample);
        *sum_for(&census->waiting, sample->track, slot, sample->state->cpu) += sample->amount;
        *sum_for(&census->demand, sample->track, slot, 0) += sample->amount;
    }
    map_each (struct keyed_sum, demand, &census->demand)
        *sum_for(&census->busy_threads, host_of(census->pivot, demand->key[0]), demand->key[1],
                 0) += demand->sum >= BUSY_SHARE * census->slot_seconds;
}

static double busy_threads_around(const struct census *census, const struct state_sample *sample)
{
    return sum_at(&census->busy_threads, host_of(census->pivot, sample->track),
                  slot_of(census, sample), 0);
}

static double share_of_job(const struct census *census, const struct state_sample *sample)
{
    int64_t slot = slot_of(census, sample), cpu = sample->state->cpu;
    /* Threads that may run anywhere, and would all fit, share a CPU only if others hold the rest.
     */
    if (sample->state->allowed_cpus >= census->profile->run->manifest.machine.allowed_threads &&
        busy_threads_around(census, sample) <= (double)sample->state->allowed_cpus)
        return 0;
    double of_others = sum_at(&census->on_cpu, host_of(census->pivot, sample->track), slot, cpu) -
                       sum_at(&census->of_thread, sample->track, slot, cpu);
    return fmin(1, of_others / fmax(1e-9, sum_at(&census->waiting, sample->track, slot, cpu)));
}

/* A thread waits for a CPU wherever it runs. The spinning of an idle helper holds nothing up. */
static void find_place(struct cpu_waiting *waiting, const double *waiting_of_track,
                       const struct states *states, const struct threads *threads)
{
    struct place_tally working = place_tally_new(), spinning = place_tally_new();
    struct map of_runtime = MAP_OF(struct keyed_sum);
    enum runtime foremost = RUNTIME_NONE;
    array_each (sample, &states->on_cpu) {
        if (rank_in(states->pivot, sample->bucket) != waiting->rank)
            continue;
        enum runtime runtime = runtime_of_sample(states, sample);
        double weight = sample->amount * waiting_of_track[sample->track];
        if (runtime == RUNTIME_NONE || !is_spinning(states, sample)) {
            place_tally_add(&working, place_of_sample(states, sample), weight);
        } else if (thread_is_in_front(threads, track_of(states->pivot, sample->track))) {
            place_tally_add(&spinning, place_of_sample(states, sample), weight);
            double sum = *sum_for(&of_runtime, runtime, 0, 0) += weight;
            foremost = sum > sum_at(&of_runtime, foremost, 0, 0) ? runtime : foremost;
        }
    }
    struct placed_amount work = place_tally_top(&working);
    bool spins_more = sum_at(&of_runtime, foremost, 0, 0) > work.amount;
    waiting->spins_in = spins_more ? foremost : RUNTIME_NONE;
    waiting->place = spins_more ? place_tally_top(&spinning).place : work.place;
    map_free(&of_runtime);
    place_tally_free(&spinning);
    place_tally_free(&working);
}

/* `seconds` holds the waiting by track and bucket. The kernel tells of a wait at its end, so a
 * bucket may have more than its length. */
static void find_worst_rank(struct cpu_waiting *waiting, const struct map *seconds,
                            const struct profile *profile, const struct states *states,
                            const struct threads *threads)
{
    const struct pivot *pivot = states->pivot;
    double *longest = memory_new(pivot->buckets.count, sizeof *longest),
           *of_rank = memory_new(pivot->ranks.count, sizeof *of_rank),
           *of_track = memory_new(pivot->tracks.count, sizeof *of_track);
    map_each (struct keyed_sum, cell, seconds) {
        waiting->seconds += cell->sum;
        of_track[cell->key[0]] += cell->sum;
        if (threads->of_track[cell->key[0]].is_worker)
            longest[cell->key[1]] = fmax(longest[cell->key[1]],
                                         fmin(cell->sum, profile->by_bucket[cell->key[1]].seconds));
    }
    array_each (bucket, &pivot->buckets)
        if ((of_rank[bucket->rank] += longest[bucket->id]) > waiting->held_seconds)
            *waiting = (struct cpu_waiting){waiting->seconds, of_rank[bucket->rank], bucket->rank};
    find_place(waiting, of_track, states, threads);
    free(longest);
    free(of_rank);
    free(of_track);
}

struct neighbours neighbours_of(const struct profile *profile, const struct states *states,
                                const struct threads *threads, struct timeline timeline)
{
    const struct pivot *pivot = states->pivot;
    struct neighbours neighbours = {.behind_others =
                                        memory_new(pivot->tracks.count, sizeof(double))};
    if (!states->are_known)
        return neighbours;
    const struct map none = MAP_OF(struct keyed_sum);
    struct census census = {profile,
                            pivot,
                            fmax(1, BINS_PER_SLOT * timeline.bin_seconds),
                            find_edges(pivot),
                            none,
                            none,
                            none,
                            none,
                            none};
    struct map seconds[TAKERS] = {none, none};
    take_census(&census, states);
    double most = 0;
    array_each (sample, &states->of_kind[STATE_RUNNABLE]) {
        double own = sample->amount * share_of_job(&census, sample);
        *sum_for(&seconds[TAKER_JOB], sample->track, sample->bucket, 0) += own;
        *sum_for(&seconds[TAKER_OTHERS], sample->track, sample->bucket, 0) += sample->amount - own;
        neighbours.behind_others[sample->track] += sample->amount - own;
        if (own > most) {
            most = own;
            neighbours.busy_threads = (int64_t)busy_threads_around(&census, sample);
            neighbours.allowed_cpus = sample->state->allowed_cpus;
        }
    }
    for (enum taker taker = 0; taker < TAKERS; taker++) {
        find_worst_rank(&neighbours.behind[taker], &seconds[taker], profile, states, threads);
        map_free(&seconds[taker]);
    }
    array_each (track, &pivot->tracks)
        if (pivot->ranks.items[track->rank].host ==
            pivot->ranks.items[neighbours.behind[TAKER_JOB].rank].host)
            neighbours.useful_seconds += threads->of_track[track->id].useful;
    struct map *maps[] = {&census.on_cpu, &census.of_thread, &census.waiting, &census.demand,
                          &census.busy_threads};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    array_free(&census.edges);
    return neighbours;
}

void neighbours_free(struct neighbours *neighbours)
{
    free(neighbours->behind_others);
}
