#include "analysis/waits/waits.h"

#include <math.h>

#include "analysis/profile/sums.h"
#include "analysis/waits/files.h"
#include "analysis/waits/holding.h"
#include "base/clock.h"
#include "base/memory.h"

/* Other analyses tell these waits apart, and take their place. As keys, they need one address. */
static const char in_team[] = "in a team", in_mpi_io[] = "MPI-IO";
static const char serial_part[] = "serial part", at_barrier[] = WHAT_BARRIER, for_gil[] = WHAT_GIL;

struct builder {
    const struct states *states;
    const struct threads *threads;
    const struct openmp *openmp;
    struct map waits;
    stretch_list stretches; /* those of the blocked samples come first, in their order */
    double locking_seconds;
    struct map paths; /* seconds by wait and path */
};

static const char *what_of(const struct states *states, const struct state_sample *sample,
                           enum wait_kind kind)
{
    struct context context = context_of(states, sample);
    if (state_is_on(sample->state, OBJECT_GIL))
        return for_gil;
    if (kind == WAIT_NETWORK && is_collective(context.runtime))
        return "collective";
    if (kind == WAIT_PIPE && context.python.loading == LOADING_AWAITED)
        return "DataLoader";
    if (kind == WAIT_NETWORK && context.python.is_in_event_loop)
        return WHAT_EVENT_LOOP;
    if (kind == WAIT_LOCK)
        return context.purpose == PURPOSE_SPIN_LOCK          ? WHAT_SPIN_LOCK
               : state_calls(sample->state, FILE_LOCK_CALLS) ? "file lock"
                                                             : "mutex";
    if (kind == WAIT_OTHER && context.purpose == PURPOSE_BARRIER)
        return at_barrier;
    if (context.runtime == RUNTIME_MPI || context.runtime == RUNTIME_MPI_IO)
        return context.runtime == RUNTIME_MPI ? "MPI" : in_mpi_io;
    if (!state_calls(sample->state, "futex"))
        return sample->state->call;
    return kind == WAIT_CHILD ? "join" : kind == WAIT_OPENMP ? "idle pool" : "another thread";
}

static enum time_part part_of(const struct builder *builder, const struct state_sample *sample,
                              enum wait_kind kind)
{
    struct context context = context_of(builder->states, sample);
    enum runtime runtime = context.runtime;
    if (thread_is_in_front(builder->threads, track_of(builder->states->pivot, sample->track))) {
        if (kind == WAIT_NETWORK && is_collective(runtime))
            return PART_COLLECTIVE;
        if (kind == WAIT_PIPE && context.python.loading == LOADING_AWAITED)
            return PART_INPUT;
    }
    return kind == WAIT_IO          ? PART_IO
           : kind == WAIT_LOCK      ? PART_LOCK
           : kind == WAIT_OPENMP    ? PART_OPENMP_WAIT
           : runtime == RUNTIME_MPI ? PART_MPI
                                    : PART_OFF_CPU;
}

static struct wait *wait_for(struct builder *builder, enum wait_kind kind, enum time_part part,
                             struct source_place place, const char *what)
{
    return map_add(&builder->waits, &(struct wait_key){place, what, kind, part}, NULL);
}

/* A DataLoader's worker without an order, a backend's own thread, or a package's helper that wants
 * the GIL. */
static bool is_standing_by(const struct states *states, const struct state_sample *sample,
                           const struct wait *wait)
{
    struct context context = context_of(states, sample);
    return (context.python.role == PROCESS_LOADER && context.python.loading != LOADING_FETCHED) ||
           (is_collective(context.runtime) && wait->key.part == PART_OFF_CPU) ||
           (wait->key.what == for_gil && !context.python.has_users_line);
}

static void add_stretch(struct builder *builder, const struct state_sample *sample,
                        enum wait_kind kind, bool is_blocked)
{
    const struct states *states = builder->states;
    const struct state_row *state = sample->state;
    bool is_in_team = kind == WAIT_OPENMP && builder->openmp->is_in_team[sample->track];
    struct wait *wait =
        wait_for(builder, kind, part_of(builder, sample, kind), place_of_sample(states, sample),
                 is_in_team ? in_team : what_of(states, sample, kind));
    int32_t index = (int32_t)map_index(&builder->waits, wait);
    wait->feeds_loader |= context_of(states, sample).python.loading == LOADING_FETCHED;
    *array_push(&builder->stretches) =
        (struct stretch){index,
                         sample->track,
                         sample->bucket,
                         is_blocked,
                         is_blocked && state->is_alone,
                         .is_standing_by = is_standing_by(states, sample, wait),
                         .seconds = sample->amount};
    if (!is_blocked && kind == WAIT_LOCK)
        builder->locking_seconds += sample->amount;
    if (kind != WAIT_IO)
        return;
    wait->small_seconds +=
        state->size_bytes && state->size_bytes < SMALL_CALL_BYTES ? sample->amount : 0;
    double seconds = *sum_for(&builder->paths, index, (intptr_t)state->path, 0) += sample->amount;
    if (state->path &&
        (!wait->path || seconds > sum_at(&builder->paths, index, (intptr_t)wait->path, 0)))
        wait->path = state->path;
}

/* Taking a free lock costs CPU time too, so only the kernel's part of it, and spinning, are waits.
 */
static bool is_at_held_lock(const struct states *states, const struct state_sample *sample)
{
    const struct pivot *pivot = states->pivot;
    struct context context = context_of(states, sample);
    if (context.runtime != RUNTIME_NONE || !context_is_at_lock(context))
        return false;
    int64_t frame = sample->frame;
    if (is_kernel(pivot, function_at(pivot, sample->location)) &&
        pivot->frames.items[frame].parent != NO_ROW)
        frame = pivot->frames.items[frame].parent;
    return context.purpose == PURPOSE_SPIN_LOCK || state_calls(sample->state, "futex") ||
           text_matches_any(function_name_at(pivot, pivot->frames.items[frame].location),
                            "*lll_lock_wa* *futex*");
}

static void list_stretches(struct builder *builder)
{
    const struct states *states = builder->states;
    array_each (sample, &states->of_kind[STATE_BLOCKED])
        add_stretch(builder, sample, wait_kind_of(states, sample), true);
    array_each (sample, &states->of_kind[STATE_IN_KERNEL])
        if (wait_kind_of(states, sample) == WAIT_IO)
            add_stretch(builder, sample, WAIT_IO, false);
    array_each (sample, &states->on_cpu)
        if (is_at_held_lock(states, sample))
            add_stretch(builder, sample, WAIT_LOCK, false);
}

/* The MPI layer's clock has the whole of these calls, of which samples see only the kernel's part.
 */
static void add_mpi_io(struct builder *builder)
{
    const struct pivot *pivot = builder->states->pivot;
    array_each (call, &pivot->mpi_calls) {
        if (!is_mpi_io(call->function))
            continue;
        struct source_place place = place_of_location(pivot, call->location);
        const struct wait *sampled =
            map_find(&builder->waits, &(struct wait_key){place, in_mpi_io, WAIT_IO, PART_IO});
        const char *path = sampled ? sampled->path : NULL;
        struct wait *wait = wait_for(builder, WAIT_IO, PART_IO, place, call->function);
        double seconds = seconds_of(call->time_ns);
        wait->path = path;
        wait->counted_seconds = wait->seconds += seconds;
        wait->small_seconds +=
            call->bytes && call->bytes < call->count * SMALL_CALL_BYTES ? seconds : 0;
        wait->calls += (double)call->count;
        wait->bytes += (double)call->bytes;
        struct rank_amount *last = wait->held_by_rank.count
                                       ? &wait->held_by_rank.items[wait->held_by_rank.count - 1]
                                       : NULL;
        if (!last || last->rank != call->rank) {
            *(last = array_push(&wait->held_by_rank)) = (struct rank_amount){call->rank};
            wait->threads++;
        }
        wait->held_seconds = fmax(wait->held_seconds, last->seconds += seconds);
    }
}

static void add_summed(struct builder *builder, enum wait_kind kind, struct source_place place,
                       const char *what, double seconds, double held_seconds)
{
    if (!(seconds > 0))
        return;
    struct wait *wait =
        wait_for(builder, kind, kind == WAIT_CPU ? PART_CPU_WAIT : PART_OPENMP_WAIT, place, what);
    wait->counted_seconds = wait->seconds += seconds;
    wait->held_seconds += held_seconds;
    wait->threads = kind == WAIT_OPENMP ? builder->openmp->threads - (what == serial_part) : 0;
}

static void add_openmp(struct builder *builder)
{
    const struct openmp *openmp = builder->openmp;
    add_summed(builder, WAIT_OPENMP, openmp->serial_function.place, serial_part,
               openmp->idle_seconds, openmp->held_by_serial * (1 - 1 / (double)openmp->threads));
    array_each (region, &openmp->regions) {
        add_summed(builder, WAIT_OPENMP, region->place, "barrier", region->barrier_seconds,
                   region->held_by_barrier);
        add_summed(builder, WAIT_OPENMP, region->critical_place, "critical section",
                   region->critical_seconds, region->held_by_critical);
    }
}

/* Where the mutex does not name its owner, it is whatever the waiters' process does meanwhile. */
static placed_list find_lock_holders(const struct builder *builder)
{
    const struct states *states = builder->states;
    const struct pivot *pivot = states->pivot;
    struct place_tally holders = place_tally_new();
    array_each (sample, &states->holding) {
        /* Taking and leaving the lock is no work that could be done outside it. */
        bool is_locking = purpose_of(function_name_at(pivot, sample->location)) == PURPOSE_LOCK ||
                          is_kernel(pivot, function_at(pivot, sample->location));
        place_tally_add(&holders,
                        is_locking ? (struct source_place){0}
                                   : place_of_location(pivot, sample->location),
                        sample->amount);
    }
    array_each (sample, &states->of_kind[STATE_BLOCKED])
        if (sample->state->holds_lock)
            place_tally_add(&holders, place_of_sample(states, sample), sample->amount);

    struct map waiting = MAP_OF(struct keyed_sum);
    array_each (stretch, &builder->stretches)
        if (((struct wait *)builder->waits.entries)[stretch->wait].key.kind == WAIT_LOCK)
            *sum_for(&waiting, stretch->bucket, track_of(pivot, stretch->track)->pid, 0) +=
                stretch->counted_share * stretch->seconds;
    bool are_named = holders.lines.count;
    array_each (sample, &states->on_cpu)
        if (!are_named && waiting.count && context_of(states, sample).purpose == PURPOSE_NONE)
            place_tally_add(&holders, place_of_sample(states, sample),
                            sample->amount * sum_at(&waiting, sample->bucket,
                                                    track_of(pivot, sample->track)->pid, 0));
    placed_list list = place_tally_by_function(&holders);
    place_tally_free(&holders);
    map_free(&waiting);
    return list;
}

static void sum_blocked_time(struct waits *waits, const struct builder *builder)
{
    size_t count = builder->states->of_kind[STATE_BLOCKED].count;
    waits->counted_shares = memory_new(count, sizeof(double));
    for (size_t i = 0; i < count; i++) {
        const struct stretch *stretch = &builder->stretches.items[i];
        enum time_part part =
            (enum time_part)((struct wait *)builder->waits.entries)[stretch->wait].key.part;
        waits->counted_shares[i] = stretch->counted_share;
        waits->blocked[part] += stretch->counted_share * stretch->seconds;
        waits->idle_of_track[stretch->track] += (1 - stretch->counted_share) * stretch->seconds;
    }
}

static int by_weight(const void *a_pointer, const void *b_pointer)
{
    const struct wait *a = a_pointer, *b = b_pointer;
    int order = COMPARE(wait_is_idle(a), wait_is_idle(b));
    order = order || wait_is_idle(a) ? order : COMPARE(b->counted_seconds, a->counted_seconds);
    order = order ? order : COMPARE(b->seconds, a->seconds);
    return order ? order : COMPARE(a->key.place.line, b->key.place.line);
}

/* Threads that take turns at CPUs which are all busy hold nothing up. */
static double unused_seconds(const struct profile *profile, const struct neighbours *neighbours)
{
    double wall = 0;
    array_each (rank, &profile->run->pivot.ranks)
        wall = fmax(wall, seconds_of(rank->wall_ns));
    double cpus =
        fmin((double)neighbours->busy_threads, machine_cpus(&profile->run->manifest.machine));
    return fmax(0, wall - neighbours->useful_seconds / fmax(1, cpus));
}

struct waits waits_of(const struct profile *profile, const struct states *states,
                      const struct threads *threads, const struct neighbours *neighbours,
                      const struct openmp *openmp)
{
    struct waits waits = {.idle_of_track = memory_new(states->pivot->tracks.count, sizeof(double))};
    struct builder builder = {states, threads, openmp, MAP_OF(struct wait),
                              .paths = MAP_OF(struct keyed_sum)};
    list_stretches(&builder);
    weigh_waits(builder.waits.entries, &builder.stretches, profile, threads, openmp);
    sum_blocked_time(&waits, &builder);
    waits.locking_seconds = builder.locking_seconds;
    waits.lock_holders = find_lock_holders(&builder);
    size_t sampled = builder.waits.count;
    add_mpi_io(&builder);
    bool has_mpi_io = builder.waits.count > sampled;
    add_openmp(&builder);
    for (enum taker taker = 0; taker < TAKERS; taker++) {
        const struct cpu_waiting *behind = &neighbours->behind[taker];
        /* The scheduler's accounts may include the wait for the first time slice, before the
         * launch. */
        double within =
                   fmin(1, (profile->last_seconds - profile->first_seconds) / behind->held_seconds),
               held = within * behind->held_seconds;
        add_summed(&builder, WAIT_CPU, behind->place,
                   taker == TAKER_JOB ? "behind the job's threads" : "behind other jobs",
                   within * behind->seconds,
                   taker == TAKER_JOB ? fmin(held, unused_seconds(profile, neighbours)) : held);
    }
    map_each (struct wait, wait, &builder.waits) {
        if (wait->key.what == in_team || (has_mpi_io && wait->key.what == in_mpi_io))
            array_free(&wait->held_by_rank);
        else
            *array_push(&waits) = *wait;
    }
    array_sort(&waits, by_weight);
    map_free(&builder.waits);
    map_free(&builder.paths);
    array_free(&builder.stretches);
    return waits;
}

void waits_free(struct waits *waits)
{
    array_each (wait, waits)
        array_free(&wait->held_by_rank);
    array_free(waits);
    array_free(&waits->lock_holders);
    free(waits->counted_shares);
    free(waits->idle_of_track);
}
