/* A working thread's sleep or I/O holds its rank up as long as no other thread has work for all
 * that time. Any other wait does so only while no thread runs at all, and that time goes to the
 * likeliest cause first: a thread that joins another, or an idle pool, gets what nobody else
 * explains. */
#include "analysis/waits/holding.h"

#include <math.h>

#include "analysis/profile/sums.h"
#include "base/memory.h"

enum claim {
    CLAIM_BATCH,     /* a trainer waits for its input, whatever its workers do meanwhile */
    CLAIM_OWN_DOING, /* a worker sleeps, or waits for a file or a GPU */
    CLAIM_MPI,
    CLAIM_HELPER_IO,
    CLAIM_WORKER_INPUT,
    CLAIM_HELPER_SLEEP,
    CLAIM_HELPER_INPUT,
    CLAIM_WORKER_IDLE,
    CLAIM_HELPER_IDLE,
};

/* One wait in one rank, among its workers or among its other threads. */
struct share {
    struct share_key {
        int64_t rank, claim, wait;
    } key;
    double seconds;
    double alone, longest_alone; /* while no thread ran: of all threads, and of the one with most */
    double held, shared;         /* as in struct wait */
    double counted_share;
};

/* The same in one bucket. */
struct in_bucket {
    int64_t key[2];      /* the share's index and the bucket */
    double longest, sum; /* of the threads' time in it */
    double in_call[2];   /* CPU time of the bucket's two busiest threads */
    double threads;
};

struct weighing {
    struct wait *waits;
    const struct profile *profile;
    const struct pivot *pivot;
    const struct threads *threads;
    struct map shares, buckets;
};

/* Such a wait keeps a worker from its work, whatever the others do. */
static bool is_for_a_peer(const struct wait *wait)
{
    return wait->key.kind == WAIT_LOCK || wait_is_at_barrier(wait);
}

static enum claim claim_of(const struct wait *wait, const struct stretch *stretch, bool is_worker)
{
    bool polls = wait->key.what && text_matches_any(wait->key.what, POLLING_CALLS);
    if (stretch->is_standing_by && stretch->is_blocked)
        return CLAIM_HELPER_IDLE;
    if (wait->key.part == PART_INPUT || wait->key.part == PART_COLLECTIVE)
        return wait->key.part == PART_INPUT ? CLAIM_BATCH : CLAIM_MPI;
    switch (wait->key.kind) {
    case WAIT_IO:
    case WAIT_GPU:
        return is_worker || !stretch->is_blocked ? CLAIM_OWN_DOING : CLAIM_HELPER_IO;
    case WAIT_SLEEP:
        return is_worker ? CLAIM_OWN_DOING : CLAIM_HELPER_SLEEP;
    case WAIT_PIPE:
    case WAIT_NETWORK:
        if (wait->key.part == PART_MPI)
            return wait->key.place.function ? CLAIM_MPI : CLAIM_HELPER_IDLE;
        return is_worker ? CLAIM_WORKER_INPUT : polls ? CLAIM_HELPER_IDLE : CLAIM_HELPER_INPUT;
    default:
        return is_worker ? CLAIM_WORKER_IDLE : CLAIM_HELPER_IDLE;
    }
}

static struct share *share_of(struct weighing *weighing, const struct stretch *stretch)
{
    const struct wait *wait = &weighing->waits[stretch->wait];
    const struct thread_time *thread = &weighing->threads->of_track[stretch->track];
    struct share_key key = {
        rank_in(weighing->pivot, stretch->bucket),
        claim_of(wait, stretch,
                 thread->is_worker || wait->feeds_loader ||
                     (thread->is_like_a_worker && is_for_a_peer(wait))),
        stretch->wait,
    };
    return map_add(&weighing->shares, &key, NULL);
}

static void sum_stretches(struct weighing *weighing, const stretch_list *stretches)
{
    struct map of_thread = MAP_OF(struct keyed_sum), alone = of_thread, seen = of_thread;
    array_each (stretch, stretches) {
        struct share *share = share_of(weighing, stretch);
        int64_t index = (int64_t)map_index(&weighing->shares, share);
        share->seconds += stretch->seconds;
        weighing->waits[stretch->wait].threads +=
            ++*sum_for(&seen, stretch->wait, stretch->track, 0) == 1;
        if (stretch->is_alone) {
            share->alone += stretch->seconds;
            share->longest_alone =
                fmax(share->longest_alone,
                     *sum_for(&alone, index, stretch->track, 0) += stretch->seconds);
        }
        if (share->key.claim != CLAIM_OWN_DOING && !is_for_a_peer(&weighing->waits[stretch->wait]))
            continue;
        struct in_bucket *bucket =
            map_add(&weighing->buckets, (int64_t[]){index, stretch->bucket}, NULL);
        double *own = sum_for(&of_thread, index, stretch->bucket, stretch->track);
        bucket->threads += *own == 0;
        bucket->longest = fmax(bucket->longest, *own += stretch->seconds);
        bucket->sum += stretch->seconds;
        for (int i = 0; i < 2; i++)
            if (!stretch->is_blocked &&
                weighing->threads->of_bucket[stretch->bucket].tracks[i] == stretch->track)
                bucket->in_call[i] += stretch->seconds;
    }
    map_free(&of_thread);
    map_free(&alone);
    map_free(&seen);
}

static double slack_of(const struct weighing *weighing, int64_t bucket, const double in_call[2])
{
    const struct busiest *busiest = &weighing->threads->of_bucket[bucket];
    return fmax(0, weighing->profile->by_bucket[bucket].seconds -
                       fmax(busiest->seconds[0] - in_call[0], busiest->seconds[1] - in_call[1]));
}

/* What each wait of a bucket could hold up by itself, summed. Together they have only its slack. */
struct demand {
    double held, in_call[2];
};

static double held_by_itself(const struct weighing *weighing, const struct in_bucket *bucket)
{
    return fmin(bucket->longest, slack_of(weighing, bucket->key[1], bucket->in_call));
}

static struct share *share_in(const struct weighing *weighing, const struct in_bucket *bucket)
{
    return (struct share *)weighing->shares.entries + bucket->key[0];
}

static void weigh_buckets(struct weighing *weighing)
{
    struct demand *demands =
        memory_new(weighing->buckets.count ? weighing->pivot->buckets.count : 0, sizeof *demands);
    map_each (struct in_bucket, bucket, &weighing->buckets) {
        struct demand *demand = &demands[bucket->key[1]];
        if (share_in(weighing, bucket)->key.claim != CLAIM_OWN_DOING)
            continue;
        demand->held += held_by_itself(weighing, bucket);
        for (int i = 0; i < 2; i++)
            demand->in_call[i] += bucket->in_call[i];
    }
    map_each (struct in_bucket, bucket, &weighing->buckets) {
        struct share *share = share_in(weighing, bucket);
        const struct demand *demand = &demands[bucket->key[1]];
        double length = weighing->profile->by_bucket[bucket->key[1]].seconds;
        if (share->key.claim == CLAIM_OWN_DOING) {
            share->held += held_by_itself(weighing, bucket) *
                           fmin(1, slack_of(weighing, bucket->key[1], demand->in_call) /
                                       fmax(demand->held, 1e-9));
        } else if (share->key.claim == CLAIM_WORKER_IDLE) {
            /* It is a lock, which one more thread may hold. */
            share->held += fmin(bucket->longest, length);
            share->shared +=
                bucket->sum / fmax(bucket->threads, 1 + bucket->sum / fmax(length, 1e-9));
        }
    }
    free(demands);
}

static int by_claim(const void *a_pointer, const void *b_pointer)
{
    const struct share *a = *(void *const *)a_pointer, *b = *(void *const *)b_pointer;
    return a->key.claim != b->key.claim ? COMPARE(a->key.claim, b->key.claim)
           : a->alone != b->alone       ? COMPARE(b->alone, a->alone)
                                        : COMPARE(a, b);
}

/* For each rank, the time in which no thread ran. The samples of states tell it, and the
 * scheduler's accounts bound it: on a busy machine, firn gets more samples while the job sleeps. */
static double *stalled_seconds(const struct weighing *weighing)
{
    struct most {
        double alone, life, busy;
    } *of_rank = memory_new(weighing->pivot->ranks.count, sizeof *of_rank);
    double *stalled = memory_new(weighing->pivot->ranks.count, sizeof *stalled);
    array_each (track, &weighing->pivot->tracks) {
        const struct thread_time *thread = &weighing->threads->of_track[track->id];
        struct most *most = &of_rank[track->rank];
        *most =
            (struct most){fmax(most->alone, thread->alone), fmax(most->life, thread_life(thread)),
                          fmax(most->busy, thread->running + thread->runnable)};
        stalled[track->rank] = fmin(most->alone, most->life - most->busy);
    }
    free(of_rank);
    return stalled;
}

static void share_out_stalls(struct weighing *weighing)
{
    double *stalled = stalled_seconds(weighing);
    ARRAY(struct share *) order = {0};
    map_each (struct share, share, &weighing->shares)
        *array_push(&order) = share;
    array_sort(&order, by_claim);
    array_each (entry, &order) {
        struct share *share = *entry;
        enum claim claim = (enum claim)share->key.claim;
        double *left = &stalled[share->key.rank], taken = fmin(*left, share->alone);
        bool always_counts =
            claim == CLAIM_WORKER_IDLE && is_for_a_peer(&weighing->waits[share->key.wait]);
        *left -= taken;
        if (claim == CLAIM_OWN_DOING)
            share->held = fmax(share->held, share->longest_alone);
        else if (claim == CLAIM_BATCH ||
                 weighing->waits[share->key.wait].key.part == PART_COLLECTIVE)
            share->held = share->seconds;
        else if (!always_counts)
            share->held = taken;
        share->counted_share =
            claim <= CLAIM_MPI || always_counts ? 1 : taken / fmax(share->seconds, 1e-9);
    }
    array_free(&order);
    free(stalled);
}

static void add_to_waits(struct weighing *weighing)
{
    struct map held = MAP_OF(struct keyed_sum);
    map_each (struct share, share, &weighing->shares) {
        struct wait *wait = &weighing->waits[share->key.wait];
        wait->shared_seconds = fmax(wait->shared_seconds, share->shared);
        *sum_for(&held, share->key.wait, share->key.rank, 0) += share->held;
    }
    map_each (struct keyed_sum, sum, &held) {
        struct wait *wait = &weighing->waits[sum->key[0]];
        wait->held_seconds = fmax(wait->held_seconds, sum->sum);
        if (sum->sum > 0)
            *array_push(&wait->held_by_rank) = (struct rank_amount){sum->key[1], sum->sum};
    }
    map_free(&held);
}

void weigh_waits(struct wait *waits, stretch_list *stretches, const struct profile *profile,
                 const struct threads *threads, const struct openmp *openmp)
{
    struct weighing weighing = {waits,
                                profile,
                                &profile->run->pivot,
                                threads,
                                MAP_OF(struct share),
                                MAP_OF(struct in_bucket)};
    sum_stretches(&weighing, stretches);
    weigh_buckets(&weighing);
    share_out_stalls(&weighing);
    add_to_waits(&weighing);
    array_each (stretch, stretches) {
        struct wait *wait = &waits[stretch->wait];
        bool is_of_team = wait->key.kind == WAIT_OPENMP && openmp->is_in_team[stretch->track];
        stretch->counted_share = is_of_team ? 1 : share_of(&weighing, stretch)->counted_share;
        wait->seconds += stretch->seconds;
        wait->counted_seconds += stretch->counted_share * stretch->seconds;
    }
    map_free(&weighing.shares);
    map_free(&weighing.buckets);
}
