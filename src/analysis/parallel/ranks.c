#include "analysis/parallel/ranks.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define POLLING_SHARE 0.05
#define LEAST_PREEMPTED_SHARE 0.05
#define LEAST_PREEMPTED_SECONDS 0.05
#define TELLING_SHARE 0.05 /* of the wall time */
#define NO_CALLS "no MPI call of this rank was counted"

struct mpi_sums {
    double span, busy, bytes, polling, calls, file_calls, overlap;
    int64_t launches;
    bool counted, lacks_bytes, threaded;
};

static struct mpi_sums *sum_mpi(const struct pivot *pivot)
{
    struct mpi_sums *sums = memory_new(pivot->ranks.count, sizeof *sums);
    array_each (mpi, &pivot->mpi_ranks) {
        struct mpi_sums *sum = &sums[mpi->rank];
        sum->span += fmax(0, seconds_of(mpi->until_ns - mpi->opened_ns));
        sum->busy += seconds_of(mpi->busy_ns);
        sum->counted = true;
        sum->launches += mpi->until_ns > mpi->opened_ns;
        sum->lacks_bytes |= !mpi->knows_bytes;
        sum->threaded |= mpi->threads > 1;
    }
    array_each (call, &pivot->mpi_calls) {
        struct mpi_sums *sum = &sums[call->rank];
        double seconds = seconds_of(call->time_ns);
        if (is_mpi_io(call->function))
            sum->file_calls += seconds;
        else
            sum->bytes += (double)call->bytes;
        sum->calls += is_mpi_start_or_end(call->function) ? 0 : seconds;
        sum->polling += text_matches_any(call->function, MPI_POLLS) ? seconds : 0;
    }
    for (struct mpi_sums *sum = sums; sum < sums + pivot->ranks.count; sum++) {
        sum->overlap = sum->threaded ? fmax(0, sum->calls - sum->busy) : 0;
        sum->busy = fmax(0, sum->busy - sum->file_calls);
    }
    return sums;
}

static struct quantity useful_seconds(const struct rank_summary *rank, const struct mpi_sums *mpi)
{
    return quantity_doubt(
        quantity_from("useful_seconds", fmax(0, mpi->span - mpi->busy), UNIT_SECONDS,
                      rank->mpi_seconds),
        mpi->polling > POLLING_SHARE * mpi->span
            ? "a rank polls, and the time between its polls counts as work"
        : mpi->threaded
            ? "several threads call MPI, and a rank counts as waiting while any of them does"
            : NULL);
}

static void doubt_part(struct rank_summary *rank, const struct narrowed_run *narrowed)
{
    struct prorated_totals prorated = narrowed->prorated_ranks[rank->row->id];
    rank->cpu_seconds = quantity_doubt(rank->cpu_seconds, prorated.cpu ? PRORATED_REASON : NULL);
    rank->mpi_seconds = quantity_doubt(rank->mpi_seconds, prorated.mpi ? PRORATED_REASON : NULL);
    rank->sent_bytes =
        narrowed->lacks_mpi_calls
            ? quantity_unavailable("sent_bytes", UNIT_BYTES,
                                   "the run does not tell when they were sent")
            : quantity_doubt(rank->sent_bytes, narrowed->prorated_calls > TOLERATED_PRORATED_SHARE
                                                   ? PRORATED_REASON
                                                   : NULL);
}

static void summarise_rank(struct rank_summary *rank, const struct profile *profile,
                           const struct mpi_sums *mpi, const char *mpi_doubt)
{
    const struct rank_row *row = rank->row;
    const char *cut = row->ended ? NULL : "the rank's end was not seen";
    const char *no_calls = row->host ? NO_CALLS : NO_RECORD;
    const char *degraded = manifest_doubt(&profile->run->manifest, FIGURES_MPI);
    rank->wall_seconds = quantity_doubt(
        known_if(row->host, "wall_seconds", seconds_of(row->wall_ns), UNIT_SECONDS, NO_RECORD),
        cut);
    rank->cpu_seconds =
        quantity_doubt(known_if(row->host && !profile->run->manifest.imported, "cpu_seconds",
                                seconds_of(row->user_ns + row->system_ns), UNIT_SECONDS,
                                row->host ? NOT_IN_TRACES : NO_RECORD),
                       cut);
    rank->mpi_seconds =
        quantity_doubt(known_if(mpi->counted, "mpi_seconds", mpi->busy, UNIT_SECONDS, no_calls),
                       cut        ? cut
                       : degraded ? degraded
                                  : mpi_doubt);
    rank->sent_bytes = known_if(mpi->counted && !mpi->lacks_bytes, "sent_bytes", mpi->bytes,
                                UNIT_BYTES, mpi->counted ? "no adapter fits its MPI" : no_calls);
    rank->sent_bytes = quantity_doubt(rank->sent_bytes, cut ? cut : degraded);
    if (profile->narrowed)
        doubt_part(rank, profile->narrowed);
    rank->useful_seconds = useful_seconds(rank, mpi);
    rank->mpi_span_seconds = mpi->span;
    rank->overlap_seconds = mpi->overlap;
    rank->launches = mpi->launches;
}

static void sum_launches(rank_list *ranks, const struct pivot *pivot)
{
    if (!ranks->items)
        return;
    array_each (rank, ranks) {
        rank->launched_seconds = rank->wall_seconds;
        if (pivot->launches.count)
            rank->launched_seconds.value = 0;
    }
    array_each (launch, &pivot->launches) {
        struct rank_summary *rank = &ranks->items[launch->rank];
        rank->launched_seconds.value += seconds_of(launch->end_ns - launch->start_ns);
        rank->launches += !pivot->mpi_ranks.count;
    }
}

/* Their idle threads show which backends a job has, even if it never waits for them. */
static enum runtime backend_of(const struct pivot *pivot)
{
    enum runtime backend = RUNTIME_NONE;
    array_each (function, &pivot->functions) {
        enum runtime runtime = runtime_of(pivot, function->id);
        if (runtime == RUNTIME_NCCL)
            return runtime;
        if (runtime == RUNTIME_C10D && (strcasestr(function->name, "gloo") ||
                                        strstr(module_of(pivot, function->id)->path, "libgloo")))
            backend = runtime;
    }
    return backend;
}

/* Returns the largest share of a rank's wall time. */
static double sum_collectives(rank_list *ranks, const struct pivot *pivot,
                              const struct threads *threads)
{
    double *seconds = memory_new(ranks->count, sizeof *seconds),
           *setup = memory_new(ranks->count, sizeof *setup), most = 0;
    bool *is_observed = memory_new(ranks->count, sizeof *is_observed);
    array_each (track, &pivot->tracks) {
        is_observed[track->rank] |= thread_life(&threads->of_track[track->id]) > 0;
        if (!thread_is_in_front(threads, track))
            continue;
        double own = threads->of_track[track->id].in_collectives;
        bool is_next_launch = pivot->launches.count && is_main_thread(track);
        seconds[track->rank] =
            is_next_launch ? seconds[track->rank] + own : fmax(seconds[track->rank], own);
        setup[track->rank] = fmax(setup[track->rank], threads->of_track[track->id].in_setup);
    }
    array_each (rank, ranks) {
        rank->setup_seconds = setup[rank->row->id];
        double own = fmin(seconds[rank->row->id], rank->launched_seconds.value);
        rank->collective_seconds = quantity_doubt(
            known_if(is_observed[rank->row->id], "collective_seconds", own, UNIT_SECONDS,
                     "the states of a rank's threads were not recorded"),
            "samples tell how long each rank waits in collectives");
        most = rank->is_selected ? fmax(most, own / rank->launched_seconds.value) : most;
    }
    free(seconds);
    free(setup);
    free(is_observed);
    return most;
}

/* A wait for the GPU may be one for a collective's kernel, or for any other. */
static bool waits_for_gpus(const struct pivot *pivot, const struct threads *threads)
{
    array_each (track, &pivot->tracks) {
        const struct thread_time *thread = &threads->of_track[track->id];
        if (thread_is_in_front(threads, track) &&
            thread->in_gpu_driver > TELLING_SHARE * thread_life(thread))
            return true;
    }
    return false;
}

static bool end_apart(const rank_list *ranks)
{
    double least = INFINITY, most = 0;
    array_each (rank, ranks) {
        if (!rank->is_selected)
            continue;
        least = fmin(least, rank->launched_seconds.value);
        most = fmax(most, rank->launched_seconds.value);
    }
    return most - least > fmax(TELLING_SHARE * most, LEAST_PREEMPTED_SECONDS);
}

/* Ranks that end together have done the same work, or have waited for each other unseen. */
static void find_work_without_mpi(rank_list *ranks, const struct profile *profile,
                                  const struct threads *threads, double most_waiting)
{
    enum runtime backend = backend_of(&profile->whole->pivot);
    bool is_hidden = backend == RUNTIME_NCCL && waits_for_gpus(&profile->run->pivot, threads),
         is_seen = backend == RUNTIME_C10D || (most_waiting >= TELLING_SHARE && !is_hidden);
    const char *lack =
        backend == RUNTIME_NCCL
            ? "NCCL's collectives wait on the GPU, where firn sees them only with --gpu"
        : profile->region.rank_count < 2 || end_apart(ranks)
            ? NULL
            : "the ranks end together, and firn has seen none of them wait in MPI, gloo or NCCL";
    array_each (rank, ranks) {
        struct quantity wall = rank->launched_seconds, waiting = rank->collective_seconds;
        if (!rank->is_selected)
            continue;
        rank->mpi_span_seconds = is_seen ? quantity_or_zero(wall) : 0;
        if (is_seen)
            rank->useful_seconds = quantity_from("useful_seconds", wall.value - waiting.value,
                                                 UNIT_SECONDS, wall, waiting);
        else if (lack)
            rank->useful_seconds = quantity_unavailable("useful_seconds", UNIT_SECONDS, lack);
        else
            rank->useful_seconds =
                quantity_doubt(quantity_from("useful_seconds", wall.value, UNIT_SECONDS, wall),
                               "no rank calls MPI, so all of its wall time counts as work");
    }
}

static void find_work_in_timeline(rank_list *ranks, const struct gpu_report *gpu)
{
    size_t next = 0;
    array_each (rank, ranks) {
        rank->is_of_timeline = true;
        rank->useful_seconds =
            quantity_unavailable("useful_seconds", UNIT_SECONDS, "a rank has no timeline");
        if (next == gpu->ranks.count || gpu->ranks.items[next].rank->id != rank->row->id)
            continue;
        const struct gpu_times *times = &gpu->ranks.items[next++].times;
        struct quantity span = gpu_seconds(gpu, "span_seconds", times->span);
        rank->collective_seconds =
            gpu_seconds(gpu, "collective_seconds", exposed_communication_seconds(times));
        rank->useful_seconds =
            quantity_from("useful_seconds", span.value - rank->collective_seconds.value,
                          UNIT_SECONDS, span, rank->collective_seconds);
        rank->mpi_span_seconds = span.value;
        rank->setup_seconds = 0;
    }
}

/* A rank that has lost its CPU takes longer, but has no more work. How much of that loss fell
 * outside MPI follows from what its busiest thread did there. */
static void allow_for_preemption(rank_list *ranks, const struct pivot *pivot,
                                 const struct threads *threads, const struct neighbours *neighbours)
{
    double *most_running = memory_new(ranks->count, sizeof *most_running);
    array_each (track, &pivot->tracks) {
        const struct thread_time *thread = &threads->of_track[track->id];
        struct rank_summary *rank = &ranks->items[track->rank];
        if (!(thread->running > most_running[track->rank]))
            continue;
        most_running[track->rank] = thread->running;
        double own = thread->running + thread->blocked - thread->in_mpi - thread->in_collectives;
        rank->preempted_seconds =
            fmin(neighbours->behind_others[track->id], fmax(0, rank->useful_seconds.value - own));
    }
    /* All ranks or none: a small loss may be most of the time of a rank that has little work. */
    bool is_notable = false;
    array_each (rank, ranks)
        is_notable |=
            rank->preempted_seconds >
            fmax(LEAST_PREEMPTED_SECONDS, LEAST_PREEMPTED_SHARE * rank->wall_seconds.value);
    array_each (rank, ranks) {
        if (!is_notable)
            rank->preempted_seconds = 0;
        rank->useful_seconds.value -= rank->preempted_seconds;
        if (rank->preempted_seconds > 0)
            rank->useful_seconds = quantity_doubt(
                rank->useful_seconds, "the time for which other jobs had the CPUs is left out");
    }
    free(most_running);
}

rank_list ranks_summarise(const struct profile *profile, const struct accounting *accounting,
                          const struct threads *threads, const struct neighbours *neighbours,
                          const struct gpu_report *gpu, const char *mpi_doubt)
{
    const struct pivot *pivot = &profile->run->pivot;
    struct mpi_sums *mpi = sum_mpi(pivot);
    rank_list ranks = {0};
    array_each (row, &pivot->ranks) {
        struct rank_summary *rank = array_push(&ranks);
        *rank = (struct rank_summary){row, profile_has_rank(profile, row->id),
                                      accounting->is_sampled[row->id]};
        if (rank->is_selected)
            summarise_rank(rank, profile, &mpi[row->id], mpi_doubt);
    }
    sum_launches(&ranks, pivot);
    double most_waiting = sum_collectives(&ranks, pivot, threads);
    bool goes_by_timeline =
        profile->run->manifest.imported || (gpu->knows_waits && !pivot->mpi_ranks.count);
    if (goes_by_timeline)
        find_work_in_timeline(&ranks, gpu);
    else if (!pivot->mpi_ranks.count && !run_is_degraded(profile->run, DEGRADED_MPI_UNAVAILABLE))
        find_work_without_mpi(&ranks, profile, threads, most_waiting);
    if (ranks.count > 1 && !goes_by_timeline)
        allow_for_preemption(&ranks, pivot, threads, neighbours);
    free(mpi);
    return ranks;
}
